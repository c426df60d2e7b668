"""Probability models for shape, and for size-and-shape."""
