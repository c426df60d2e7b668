"""What `symgeo.regression` offers to the other packages, beside its public names."""

from symgeo.regression.estimate import Estimate

__all__ = ["Estimate"]
