"""Kendall's shape space: pre-shapes, Procrustes matching, means and tangent coordinates."""
