"""Numerical methods that serve every kind of manifold."""
