"""Means over a closed manifold that miss no narrow peak, and checks of functions on all of it.

A `Landscape` learns from enclosures where expressions have fine detail. `weighted_means` then takes
means by a method that resolves it, and `regularity` finds their jumps, poles and zeros.
"""
