"""Means over a closed manifold that miss no narrow peak, and checks of functions on all of it.

A `Landscape` learns from enclosures where some expressions have fine detail. `integrate` then takes
means by a method that resolves it, and `regularity` finds their jumps, poles and zeros.
"""
