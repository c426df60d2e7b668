"""The gateway from SymPy to numbers and to code."""

from symgeo.formula.expansion import Expansion, eps
from symgeo.formula.formula import Formula

__all__ = ["Expansion", "Formula", "eps"]
