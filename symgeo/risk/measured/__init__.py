"""Numerical measurements, which check formulas without using them."""
