"""Bounds on SymPy expressions that hold over whole cells, where samples could miss something."""

from symgeo.formula.enclosure.enclosure import Enclosure, Jet
from symgeo.formula.enclosure.functions import Held, Ripple, Softplus
from symgeo.formula.enclosure.interval import Interval

__all__ = ["Enclosure", "Held", "Interval", "Jet", "Ripple", "Softplus"]
