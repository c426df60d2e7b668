"""`MapFamily`: maps that a caller writes in SymPy (Butler and Levit, Propositions 3.1 and 3.7)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy

from symgeo._core import Array, broadcast, one_of, stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, require, within_memory
from symgeo.formula import ArrayFormula, Checked, Exact, Exacts, Formula
from symgeo.manifolds import Limits, read_limits, real_coordinates
from symgeo.manifolds.interface import Submanifold, as_embedded
from symgeo.regression.families.family import LossName
from symgeo.regression.families.parametric import Parametric
from symgeo.regression.least_squares.solve import objective_of
from symgeo.regression.pairs import Pairs, read_vectors
from symgeo.regression.region import unbatched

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


class _CheckedFamily(Parametric):
    """A family whose image and derivatives stay accurate where their expressions cancel.

    Each of its problems has one pair.
    """

    def _function_of(self, entries: list[sympy.Expr]) -> Callable[..., Any]:
        checked = Checked(self.variables, entries)
        return lambda *columns: checked(np.hstack(columns).T)[0][..., None]


@stored_in("symgeo.storage")
class PairFormula(Formula):
    """A derivative of one pair's loss, in the source's variables, the responses and parameters."""

    def __init__(self, owner: MapFamily, loss: str, order: int) -> None:
        loss = one_of(loss, "loss", ("chordal", "geodesic"))
        self._loss = owner._family.geodesic_loss() if loss == "geodesic" else loss
        if callable(self._loss):
            reason = f"the distance in {owner.target!r} has no closed form to differentiate"
            raise SymgeoError(reason, argument="loss")
        self._owner, self._order = owner, order
        self.name = ("loss", "first_order", "hessian")[order]

    def __reduce__(self) -> tuple[Any, ...]:
        return PairFormula, (self._owner, self._loss, self._order)

    @cached_property
    def expr(self) -> Any:
        """The chain rule, from the loss as a function of the image z."""
        family, y = self._owner._family, np.array(self._owner.responses)
        z = np.array([sympy.Dummy(real=True) for _ in y])
        if self._loss == "chordal":
            loss = (y - z) @ (y - z)
        else:
            sphere = self._owner.target.group_action
            assert sphere is not None
            squared_radius = sphere.squared_radius
            loss = squared_radius * sympy.acos(y @ z / squared_radius) ** 2
        image, first, second = (_replaced(jet, family.originals) for jet in family.jets)
        at_image = dict(zip(z, image, strict=True))
        if self._order == 0:
            return loss.xreplace(at_image)
        outer = np.array([loss.diff(entry) for entry in z])
        if self._order == 1:
            return sympy.Array(first @ _replaced(outer, at_image))
        outer_hessian = _replaced(np.array(sympy.Matrix(outer).jacobian(list(z))), at_image)
        hessian, (i, j) = first @ outer_hessian @ first.T, np.triu_indices(family.dim)
        hessian[i, j] = hessian[j, i] = hessian[i, j] + second @ _replaced(outer, at_image)
        return sympy.ImmutableMatrix(hessian)

    @cached_property
    def _plain(self) -> Formula:
        symbols = [*self._owner._family.originals.values(), *self._owner.responses]
        return (ArrayFormula if self._order else Formula)(self.expr, self.name, symbols=symbols)

    @cached_property
    def _family(self) -> Parametric:
        return _CheckedFamily(self._owner)

    @property
    def definitions(self) -> dict[Any, Any]:
        return {}

    def code(self, language: str) -> str:
        return self._plain.code(language)

    @within_memory
    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        """Evaluate at points (x, y) with the parameters by name, or with all symbols by name."""
        if not arguments:
            return self._plain(dps=dps, **symbols)
        if len(arguments) != 2 or dps is not None:
            raise SymgeoError(f"{self.name} takes (x, y) by position; for dps, name every symbol")
        family = self._family
        x, y = map(read_vectors, arguments, "xy", (family.source, family.target))
        given = ((v.reshape(-1, 1, v.shape[-1]), v.shape[:-1]) for v in (x, y))
        (x, y, points), batch = broadcast(*given, family.read(symbols, "the call"))
        # Each pair is a problem of its own, so that the solvers' chain rule gives its term.
        objective = objective_of(family, family.admit(Pairs(x, y), batch, False), self._loss, None)
        with np.errstate(all="ignore"):
            result = objective.jet(np.arange(len(x)), points, family.basis(points))[self._order]
        finite = np.isfinite(result).all(axis=tuple(range(1, result.ndim)))
        require(finite, batch, f"{self.name} has no finite value here")
        return unbatched(result, batch)


def _replaced(array: Array, values: dict[Any, Any]) -> Array:
    return np.frompyfunc(lambda entry: entry.xreplace(values), 1, 1)(array)
