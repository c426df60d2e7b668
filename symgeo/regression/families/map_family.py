"""`MapFamily`: maps that a caller writes in SymPy (Butler and Levit, Propositions 3.1 and 3.7)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy

from symgeo._core import stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief
from symgeo.formula import Exact, Exacts, Formula
from symgeo.manifolds import Limits, read_limits, real_coordinates
from symgeo.manifolds.interface import Submanifold, as_embedded
from symgeo.regression.families.family import LossName
from symgeo.regression.families.pair_formulas import PairFormula
from symgeo.regression.families.parametric import Parametric

MAX_PARAMETERS = 30
Symbols: TypeAlias = sympy.Symbol | Sequence[sympy.Symbol] | sympy.MatrixBase | np.ndarray[Any, Any]
Ranges: TypeAlias = Mapping[sympy.Symbol, Sequence[Exact] | None]


@stored_in("symgeo.regression")
class MapFamily:
    """A family of maps between manifolds, written as one SymPy expression with parameters.

    Give it to `regress` or `bayes_regress` as ``over``. Its derivatives are taken symbolically.

    Parameters
    ----------
    source, target : manifold
        Where the design points and the responses lie: orbits, embeddings or Euclidean spaces, with
        numbers for their own parameters.
    expr : SymPy expression, matrix or nested list
        The image of ``source.variables``, shaped like a point of the target.
    parameters : symbol, sequence of symbols, or mapping
        At most 30 real symbols. A mapping gives each its range ``(lo, hi)``, or None. A range makes
        the search for the global minimum more thorough, so give one where there is one.

    Attributes
    ----------
    source, target : manifold
        The manifolds as they were given.
    expr : SymPy matrix or array
        The image of the source's variables.
    parameters : tuple of Symbol
        The parameters, in the order of a fit's coordinates.
    responses : tuple of Symbol
        ``Y_0``, ``Y_1``, …, which stand for the real coordinates of a response in the Formulas.

    Raises
    ------
    SymgeoError
        If ``expr`` holds another symbol, lacks a parameter, or is seen to leave the target at
        random parameters.

    Examples
    --------
    >>> from symgeo.regression import regress
    >>> circle, t = sg.Sphere(2), sympy.Symbol("t", real=True)
    >>> turned = sympy.rot_ccw_axis3(t)[:2, :2] * circle.variables
    >>> turns = MapFamily(circle, circle, turned, {t: (-3, 3)})
    >>> turns.first_order().expr[0].subs(t, 0).expand()
    2*Y_0*x_1 - 2*Y_1*x_0
    >>> round(regress([[1, 0]], [[0, 1]], turns, loss="geodesic").parameters[t], 12)
    1.570796326795
    """

    def __init__(
        self, source: Submanifold, target: Submanifold, expr: Exacts, parameters: Symbols | Ranges
    ) -> None:
        for name, manifold in (("source", source), ("target", target)):
            if not as_embedded(manifold):
                reason = f"{name} must be a manifold, such as Sphere(3), not {brief(manifold)}"
                raise SymgeoError(reason, argument=name)
            manifold.backend.model()
        self.source, self.target, self._limits = source, target, _limits(parameters)
        self.parameters = tuple(symbol for symbol, _, _ in self._limits)
        scalar = isinstance(expr, sympy.Expr) and not expr.is_Matrix
        point, space = [expr] if scalar else expr, target.backend.space
        entries = real_coordinates.of_point(space, point, "expr")
        self._image = list(source.backend.in_variables(entries))
        self.expr = real_coordinates.arranged(space, self._image)
        self.responses = sympy.symbols(f"Y_:{len(self._image)}", real=True, seq=True)
        known = [*source.backend.symbols, *self.parameters]
        names = [symbol.name for symbol in (*known, *self.responses)]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise SymgeoError(f"parameters reuse the name {min(repeated)}", argument="parameters")
        if strangers := self.expr.free_symbols - set(known):
            raise SymgeoError(
                f"expr holds {min(map(str, strangers))}, which is neither a parameter nor one of "
                "source.variables; symbols with different assumptions are different",
                argument="expr",
            )
        if idle := set(self.parameters) - self.expr.free_symbols:
            reason = f"expr does not depend on the parameter {min(map(str, idle))}"
            raise SymgeoError(reason, argument="expr")
        self._family.require_into_target()

    @cached_property
    def _family(self) -> Parametric:
        return Parametric(self)

    def loss(self, loss: LossName = "chordal") -> Formula:
        """Return the loss of one pair, whose weighted mean is (64) of Butler and Levit.

        Parameters
        ----------
        loss : {"chordal", "geodesic"}, default "chordal"
            The squared length of y − γ(x), or the squared distance in the target.

        Returns
        -------
        Formula
            Exact, in the source's variables, `responses` and the parameters. Called with points
            (x, y), and the parameters by name, it gives values of shape (...).

        Raises
        ------
        SymgeoError
            For the geodesic loss, unless the target is a sphere or a Euclidean space.

        Examples
        --------
        >>> from symgeo.regression import MapFamily
        >>> line, a = sg.Euclidean(1), sympy.Symbol("a")
        >>> MapFamily(line, line, a * line.variables, [a]).loss()([2], [5], a=1)
        9.0
        """
        return PairFormula(self, loss, 0)

    def first_order(self, loss: LossName = "chordal") -> Formula:
        """Return the gradient of one pair's loss in the parameters.

        At a minimum its weighted mean vanishes. That is the first-order condition (73) of Butler
        and Levit, or (88) for the geodesic loss.

        Parameters
        ----------
        loss : {"chordal", "geodesic"}, default "chordal"
            The squared length of y − γ(x), or the squared distance in the target.

        Returns
        -------
        Formula
            Exact, in the source's variables, `responses` and the parameters. Called with points
            (x, y), and the parameters by name, it gives values of shape (..., dim).

        Raises
        ------
        SymgeoError
            For the geodesic loss, unless the target is a sphere or a Euclidean space.

        Examples
        --------
        >>> from symgeo.regression import MapFamily
        >>> line, a = sg.Euclidean(1), sympy.Symbol("a")
        >>> MapFamily(line, line, a * line.variables, [a]).first_order()([2], [5], a=1)
        array([-12.])
        """
        return PairFormula(self, loss, 1)

    def hessian(self, loss: LossName = "chordal") -> Formula:
        """Return the Hessian of one pair's loss in the parameters, (89) of Butler and Levit.

        Parameters
        ----------
        loss : {"chordal", "geodesic"}, default "chordal"
            The squared length of y − γ(x), or the squared distance in the target.

        Returns
        -------
        Formula
            Exact, in the source's variables, `responses` and the parameters. Called with points
            (x, y), and the parameters by name, it gives values of shape (..., dim, dim).

        Raises
        ------
        SymgeoError
            For the geodesic loss, unless the target is a sphere or a Euclidean space.

        Examples
        --------
        >>> from symgeo.regression import MapFamily
        >>> line, a = sg.Euclidean(1), sympy.Symbol("a")
        >>> MapFamily(line, line, a * line.variables, [a]).hessian()([2], [5], a=1)
        array([[8.]])
        """
        return PairFormula(self, loss, 2)

    def __reduce__(self) -> tuple[Any, ...]:
        ranges = {symbol: (lo, hi) for symbol, lo, hi in self._limits}
        return MapFamily, (self.source, self.target, self.expr, ranges)

    def __repr__(self) -> str:
        names = ", ".join(map(str, self.parameters))
        return f"MapFamily({self.source!r} → {self.target!r}, in {names})"


def _limits(parameters: Symbols | Ranges) -> Limits:
    """Return each parameter with the ends of its range, which its assumptions may narrow."""
    if not isinstance(parameters, Mapping):
        ordered = isinstance(parameters, list | tuple | np.ndarray | sympy.MatrixBase | sympy.Tuple)
        symbols = sympy.flatten([parameters]) if ordered else [parameters]
        parameters = dict.fromkeys(symbols) if len(set(map(str, symbols))) == len(symbols) else {}
    if not parameters or not all(isinstance(symbol, sympy.Symbol) for symbol in parameters):
        reason = "parameters must list distinct symbols, or map each to (lo, hi)"
        raise SymgeoError(reason, argument="parameters")
    if len(parameters) > MAX_PARAMETERS:
        raise LimitExceeded(f"the limit is {MAX_PARAMETERS} parameters", argument="parameters")
    limits: Limits = ()
    for symbol, ends in parameters.items():
        ((_, lo, hi),) = read_limits({symbol: (-sympy.oo, sympy.oo) if ends is None else ends})
        if symbol.is_integer or symbol.is_real is False or not (lo.is_number and hi.is_number):
            raise SymgeoError(f"{symbol} must range over real numbers", argument="parameters")
        lo = max(lo, 0) if symbol.is_nonnegative else lo
        hi = min(hi, 0) if symbol.is_nonpositive else hi
        limits += read_limits({symbol: (lo, hi)})
    return limits
