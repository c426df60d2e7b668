"""Bounds on SymPy expressions that hold over whole cells, where samples could miss something."""

from symgeo.formula.enclosure.enclosure import Enclosure, Jet
from symgeo.formula.enclosure.interval import Interval
from symgeo.formula.enclosure.interval_functions import Held, Ripple, Softplus

__all__ = ["Enclosure", "Held", "Interval", "Jet", "Ripple", "Softplus"]
