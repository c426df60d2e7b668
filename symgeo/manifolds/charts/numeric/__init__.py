"""Numerical geometry of a parametrised manifold, in ambient coordinates, across poles and seams."""
