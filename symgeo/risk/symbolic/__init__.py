"""Exact coefficients of the risk on orbits."""
