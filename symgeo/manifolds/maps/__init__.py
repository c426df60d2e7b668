"""Smooth maps between manifolds, and their Formulas."""
