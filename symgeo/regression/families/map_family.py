"""`MapFamily`: maps that a caller writes in SymPy (Butler and Levit, Propositions 3.1 and 3.7)."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._core import stored_in
from symgeo.errors import SymgeoError, brief
from symgeo.formula import Formula
from symgeo.manifolds import Limits, read_limits, real_coordinates
from symgeo.manifolds.interface import Submanifold, as_embedded
from symgeo.regression.families.pair_formulas import PairFormula
from symgeo.regression.families.parametric import Parametric

MAX_PARAMETERS = 30


@stored_in("symgeo.regression")
class MapFamily:
    """Maps from ``source`` to ``target``, given by one expression with some parameters.

    ``expr`` is the image of ``source.variables``, as a point of the target's ambient space.
    ``parameters`` lists real symbols, or maps each to its range ``(lo, hi)``. A range makes the
    search for the global minimum more thorough, so give one where there is one.

    >>> from symgeo import Sphere
    >>> from symgeo.regression import regress
    >>> circle, t = Sphere(2), sympy.Symbol("t", real=True)
    >>> turned = sympy.rot_ccw_axis3(t)[:2, :2] * circle.variables
    >>> turns = MapFamily(circle, circle, turned, {t: (-3, 3)})
    >>> turns.first_order().expr[0].subs(t, 0).expand()
    2*Y_0*x_1 - 2*Y_1*x_0
    >>> round(regress([[1, 0]], [[0, 1]], turns, loss="geodesic").parameters[t], 12)
    1.570796326795
    """

    def __init__(
        self, source: Submanifold, target: Submanifold, expr: Any, parameters: Any
    ) -> None:
        for name, manifold in (("source", source), ("target", target)):
            if not as_embedded(manifold):
                raise SymgeoError(
                    f"{name} must be a manifold, such as Sphere(3), not {brief(manifold)}"
                )
            manifold.backend.model()
        self.source, self.target, self._limits = source, target, _limits(parameters)
        self.parameters = tuple(symbol for symbol, _, _ in self._limits)
        scalar = isinstance(expr, sympy.Expr) and not expr.is_Matrix
        entries = real_coordinates.of_point(
            target.backend.space, [expr] if scalar else expr, "expr"
        )
        self._image = list(source.backend.in_variables(entries))
        self.expr = real_coordinates.arranged(target.backend.space, self._image)
        self.responses = sympy.symbols(f"Y_:{len(self._image)}", real=True, seq=True)
        """The real numbers that spell a response y, in the Formulas."""
        known = [*source.backend.symbols, *self.parameters]
        names = [symbol.name for symbol in (*known, *self.responses)]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise SymgeoError(f"parameters must not reuse the name {min(repeated)}")
        if strangers := self.expr.free_symbols - set(known):
            raise SymgeoError(
                f"expr holds {min(map(str, strangers))}, which is neither a parameter nor one of "
                "source.variables; symbols with different assumptions are different"
            )
        if idle := set(self.parameters) - self.expr.free_symbols:
            raise SymgeoError(f"expr does not depend on the parameter {min(map(str, idle))}")
        self._family.require_into_target()

    @cached_property
    def _family(self) -> Parametric:
        return Parametric(self)

    def loss(self, loss: str = "chordal") -> Formula:
        """Return the loss of one pair. Call it as (x, y), with the parameters by name."""
        return PairFormula(self, loss, 0)

    def first_order(self, loss: str = "chordal") -> Formula:
        """Return one pair's term of the first-order condition: (73), or (88) for ``"geodesic"``.

        It is the gradient of `loss` in the parameters. At a minimum its weighted mean vanishes.
        """
        return PairFormula(self, loss, 1)

    def hessian(self, loss: str = "chordal") -> Formula:
        """Return one pair's term of the Hessian (89), in the parameters."""
        return PairFormula(self, loss, 2)

    def __reduce__(self) -> tuple[Any, ...]:
        ranges = {symbol: (lo, hi) for symbol, lo, hi in self._limits}
        return MapFamily, (self.source, self.target, self.expr, ranges)

    def __repr__(self) -> str:
        names = ", ".join(map(str, self.parameters))
        return f"MapFamily({self.source!r} → {self.target!r}, in {names})"


def _limits(parameters: Any) -> Limits:
    """Return each parameter with the ends of its range, which its assumptions may narrow."""
    if not isinstance(parameters, Mapping):
        ordered = isinstance(parameters, list | tuple | np.ndarray | sympy.MatrixBase | sympy.Tuple)
        symbols = sympy.flatten([parameters]) if ordered else [parameters]
        parameters = dict.fromkeys(symbols) if len(set(map(str, symbols))) == len(symbols) else {}
    if not parameters or not all(isinstance(symbol, sympy.Symbol) for symbol in parameters):
        raise SymgeoError("parameters must list distinct symbols, or map each to (lo, hi)")
    if len(parameters) > MAX_PARAMETERS:
        raise SymgeoError(f"parameters has more symbols than the limit of {MAX_PARAMETERS}")
    limits: Limits = ()
    for symbol, ends in parameters.items():
        ((_, lo, hi),) = read_limits({symbol: (-sympy.oo, sympy.oo) if ends is None else ends})
        if symbol.is_integer or symbol.is_real is False or not (lo.is_number and hi.is_number):
            raise SymgeoError(f"the parameter {symbol} must range over real numbers")
        lo, hi = (
            max(lo, 0) if symbol.is_nonnegative else lo,
            min(hi, 0) if symbol.is_nonpositive else hi,
        )
        limits += read_limits({symbol: (lo, hi)})
    return limits
