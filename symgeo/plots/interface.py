"""What `symgeo.plots` offers to the other packages, beside its public names."""

from symgeo.plots.canvas import save

__all__ = ["save"]
