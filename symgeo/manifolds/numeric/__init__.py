"""Numerical models of manifolds, on batches that are already checked and packed."""
