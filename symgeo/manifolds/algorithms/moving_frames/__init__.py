"""Carrying a point and a frame along a manifold, by parallel transport."""
