"""What `symgeo.regression` offers to the other packages, beside its public names."""

from symgeo.regression.estimate import Estimate
from symgeo.regression.families.family import LossName

__all__ = ["Estimate", "LossName"]
