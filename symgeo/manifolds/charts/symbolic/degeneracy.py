"""The search of a box for a place where a chart is undefined, not smooth or degenerate.

Each such place is a zero of some expression: a denominator, what stands under a root or an absolute
value, a factor of the metric's determinant. Enclosures clear the cells that hold no zero, and
bisection closes in on the rest, so a fault is found however narrow it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import mpmath
import numpy as np
import sympy
from sympy.core.function import Application, AppliedUndef

from symgeo._core import EPSILON, Array
from symgeo._solvers import DROP, KEEP, Cells, refine
from symgeo.errors import NotConverged, SymgeoError
from symgeo.formula import Enclosure, Interval, NormalisedBessel, to_digits
from symgeo.manifolds.charts.box import Limits, cells_between, spread
from symgeo.manifolds.charts.symbolic.stable_forms import without_removable

SUBJECTS = {"embedding": "embedding", "g": "metric"}
"""What messages call the argument that defines a chart."""
MARGINS = 1e-9, 1e-3
"""A zero within the first part of the box's width from a face lies on that face. The second keeps
a search away from the faces, where the zeros on them have used up the first search."""
MAX_DENOMINATOR = 1000
"""An exponent that is the float nearest to a fraction with such a denominator is that fraction."""
DEPTH = 1e-6
"""A zero is a dip to below this part of the values nearby. Mere rounding makes none."""


class _Effort(NamedTuple):
    """The cells that a search starts with, and those that it examines in each of some rounds.

    After the first round it follows only so many of the likeliest cells of each kind.
    """

    first: int
    budgets: tuple[int, ...]
    followed: int


_ELEMENTARY, _SPECIAL = _Effort(256, (40_000, *[1600] * 24), 16), _Effort(16, (60, 240), 1)
"""Special functions are enclosed one cell at a time, which is hundreds of times slower."""

_SMOOTH = (
    sympy.exp, sympy.sin, sympy.cos, sympy.sinh, sympy.cosh, sympy.tanh,
    sympy.sech, sympy.atan, sympy.asinh, sympy.erf, sympy.erfc, NormalisedBessel,
)  # fmt: skip
"""Functions that are smooth on the whole real line."""

Guards = Callable[..., list[sympy.Expr]]
_NONZERO: dict[tuple[type, ...], Guards] = {
    (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.DiracDelta, sympy.arg): lambda x, *_: [x],
    (sympy.coth, sympy.csch, sympy.acot, sympy.acsch): lambda x: [x],
    (sympy.tan, sympy.sec): lambda x: [sympy.cos(x)],
    (sympy.cot, sympy.csc): lambda x: [sympy.sin(x)],
    (sympy.floor, sympy.ceiling, sympy.frac): lambda x: [sympy.sin(sympy.pi * x)],
    (sympy.Mod,): lambda x, y: [y, sympy.sin(sympy.pi * x / y)],
    (sympy.Max, sympy.Min): lambda *x: [a - b for a, b in combinations(x, 2)],
    (sympy.atan2,): lambda y, x: [abs(y) + abs(x) + x],
}
"""Functions, and what must not vanish for them to be smooth."""
_POSITIVE: dict[tuple[type, ...], Guards] = {
    (sympy.log, sympy.Pow): lambda x, *_: [x],
    (sympy.asin, sympy.acos, sympy.atanh): lambda x: [1 - x, 1 + x],
    (sympy.acosh,): lambda x: [x - 1],
    (sympy.asec, sympy.acsc, sympy.acoth): lambda x: [x**2 - 1],
    (sympy.asech,): lambda x: [x, 1 - x],
}
"""Functions, and what must be positive for them to be real and smooth."""


def smooth_entries(entries: Sequence[sympy.Expr], limits: Limits, name: str) -> list[sympy.Expr]:
    """Return a chart's entries, or raise if one has a pole, a jump, a kink or no real value.

    Exponents that Python has rounded, as in ``x**(2/3)``, are restored. An absolute value that has
    no kink in the box is written without its bars, which SymPy cannot differentiate.
    """
    given = sympy.Tuple(*entries).replace(_has_rounded_exponent, _with_simple_exponent)
    if given.has(sympy.Piecewise):
        reason = f"the {SUBJECTS[name]} must be one smooth formula, not Piecewise"
        raise SymgeoError(reason, argument=name)
    calls = dict.fromkeys(sympy.postorder_traversal(without_removable(given)))
    for guard, kind in dict.fromkeys(guard for call in calls for guard in _guards(call)):
        if place := _search(guard, limits, kind):
            reason = f"the {SUBJECTS[name]} is undefined or not smooth inside the box, at {place}"
            raise SymgeoError(reason, argument=name)

    def unbarred(x: sympy.Expr) -> sympy.Expr:
        if not (own := _own_limits(x, limits)):
            return abs(x)
        middle = spread(own, np.full((len(own), 1), 0.5))[:, 0].tolist()
        place = {u: z for (u, *_), z in zip(own, middle, strict=True)}
        return x if to_digits(x, place, 3) > 0 else -x

    return list(given.replace(sympy.Abs, unbarred))


def _has_rounded_exponent(expr: sympy.Basic) -> bool:
    return expr.is_Pow and expr.exp.is_Rational and expr.exp.q > 10**12


def _with_simple_exponent(power: sympy.Pow) -> sympy.Expr:
    fraction = power.exp.limit_denominator(MAX_DENOMINATOR)
    return power.base**fraction if abs(fraction / power.exp - 1) < 4 * EPSILON else power


def require_regular(determinant: sympy.Expr, limits: Limits, name: str) -> None:
    """Raise if the determinant of a smooth metric vanishes anywhere inside the box."""
    if determinant == 0:
        reason = f"the {SUBJECTS[name]} is degenerate: the metric is singular everywhere"
        raise SymgeoError(reason, argument=name)
    for base, power in (factor.as_base_exp() for factor in sympy.Mul.make_args(determinant)):
        if not power.is_negative and (place := _search(base, limits, _Zero)):
            reason = f"the {SUBJECTS[name]} is degenerate inside the box, at {place}"
            raise SymgeoError(reason, argument=name)


def _guards(call: sympy.Expr) -> Iterator[tuple[sympy.Expr, type[_Zero]]]:
    """List the expressions that show where a function is not smooth, and what to seek in each."""
    if call.is_Pow and call.exp.is_Integer:
        yield from [(call.base, _Zero)] if call.exp < 0 else []
    elif call.is_Pow or isinstance(call, Application):
        found = [
            (guard, kind)
            for table, kind in ((_NONZERO, _Zero), (_POSITIVE, _NotPositive))
            for functions, guards in table.items()
            if issubclass(call.func, functions)
            for guard in guards(*call.args)
        ]
        yield from found if found or isinstance(call, _SMOOTH) else [(call, _Undefined)]


class _Zero:
    """The search for a zero of an expression."""

    sense = 1
    """The search follows the cells where this times the absolute value is least."""

    def __init__(self, expr: sympy.Expr, limits: Limits) -> None:
        self.expr, self.variables = expr, [u for u, _, _ in limits]
        self.enclosure = Enclosure(self.variables, [expr])
        self.low, self.high = np.array([[float(end) for end in ends] for _, *ends in limits]).T
        kinds = {kind for call in expr.atoms(sympy.Function) for _, kind in _guards(call)}
        self.effort = _SPECIAL if _Undefined in kinds else _ELEMENTARY
        self._usual = spread(limits, np.random.default_rng(0).uniform(0.2, 0.8, (len(limits), 3)))

    def suspect(self, low: Array, high: Array) -> Array:
        """Say which cells may hold what is sought."""
        return ~self._cleared(self.enclosure(low, high)[0])

    def confirms(self, value: mpmath.mpf, around: mpmath.mpf) -> bool:
        """Say whether the exact value at a suspect point shows what is sought."""
        return bool(abs(value) <= DEPTH * around)

    def decide(self, cells: Cells) -> Array:
        """Drop the cells that are clear, keep those that halving cannot clear, halve the rest."""
        decision = np.full(cells.size, DROP)
        doubtful = np.flatnonzero(self.suspect(cells.low, cells.high))
        if not (cells := cells.take(doubtful)).size:
            return decision
        change = relative = cells.width / self._room(cells.centre)
        room = (cells.width > 4 * EPSILON * abs(cells.centre)) & (relative > EPSILON)
        cleared = np.zeros(cells.size, dtype=bool)
        if self.effort is _ELEMENTARY:  # Halve the side along which the value may change most.
            jet = self.enclosure.jet(cells.low, cells.high)
            change, cleared = jet.gradient.largest[:, 0] * cells.width, self._cleared(jet.value[0])
            change = np.where(np.isfinite(change).all(axis=0), change, relative)
        stuck = self.suspect(cells.centre, cells.centre) | ~(room & (change > 0)).any(axis=0)
        axes = np.where(stuck, KEEP, np.where(room, change, -1).argmax(axis=0))
        decision[doubtful] = np.where(cleared, DROP, axes)
        return decision

    def _cleared(self, value: Interval) -> Array:
        return ~value.may_be(0)

    def _room(self, places: Array) -> Array:
        """Return the distances to the nearest faces, or for an infinite range the scale."""
        room = np.minimum(places - self.low[:, None], self.high[:, None] - places)
        return np.where(np.isfinite(room), room, 1 + abs(places))

    def _exact(self, place: Array) -> mpmath.mpf:
        try:
            return to_digits(self.expr, dict(zip(self.variables, place.tolist(), strict=True)), 3)
        except NotConverged:  # No precision tells it from zero.
            return mpmath.mpf(0)

    def _witness(self, cells: Cells) -> Array | None:
        """Return the centre of a cell at which exact values confirm the suspicion."""
        room = self._room(cells.centre)
        inmost = (room / (room + abs(cells.centre))).min(axis=0).argsort()[::-1]
        for i in inmost[np.unique(np.linspace(0, cells.size - 1, min(cells.size, 4)).astype(int))]:
            place, steps = cells.centre[:, i], np.diag(room[:, i] / 7)
            # A dip has higher ground on both sides. Far out, so has any valley that cancels.
            sides = max(min(abs(self._exact(place + z)) for z in (step, -step)) for step in steps)
            usual = max(abs(self._exact(x)) for x in self._usual.T)
            if self.confirms(self._exact(place), min(sides, usual)):
                return place
        return None

    def place(self) -> Array | None:
        """Return a point with what is sought, or None if the search finds none."""
        for margin in MARGINS:
            if not self.suspect(*self._cells(margin, 1)[:2]).any():
                return None
            cells, complete = self._cells(margin, self.effort.first), True
            for budget in self.effort.budgets:
                kept, cells = refine(cells, self.decide, budget)
                if (place := self._witness(kept)) is not None:
                    return place
                if not cells.size:
                    break
                cells, complete = self._likeliest(cells), False
            if complete or self.effort is _SPECIAL:
                break
        return None

    def _likeliest(self, cells: Cells) -> Cells:
        """Return the cells with the least values, and those that may hide the most detail."""
        ranks = [self.sense * self.enclosure(cells.centre, cells.centre).largest[0]]
        if self.effort is _ELEMENTARY:
            ranks.append(-self.enclosure.jet(cells.low, cells.high).degree.max(axis=(0, 1)))
        return cells.take(np.unique(np.argsort(ranks)[:, : self.effort.followed]))

    def _cells(self, margin: float, count: int) -> Cells:
        """Return about so many cells that fill the box, less a margin. They shrink to the faces."""
        steps = np.linspace(-1, 1, 1 + int(count ** (1 / len(self.low))))
        # An infinite range is searched out to the cube of the reciprocal of the margin.
        near, far = margin**-steps, margin ** -(1 + 2 * steps)
        edges = []
        for low, high in zip(self.low, self.high, strict=True):
            if np.isfinite(high - low):
                gaps = np.maximum((high - low) * near / (1 + near), 64 * EPSILON * abs(low))
                edges.append(np.minimum(low + gaps, high - 64 * EPSILON * abs(high)))
            elif np.isfinite(low):
                edges.append(low + (abs(low) or 1) * far)
            elif np.isfinite(high):
                edges.append(high - (abs(high) or 1) * far[::-1])
            else:
                edges.append(np.sinh(-3 * np.log(margin) * steps))
        return cells_between(edges)


class _NotPositive(_Zero):
    """The search for a zero or a negative value."""

    def _cleared(self, value: Interval) -> Array:
        return value.low > 0

    def confirms(self, value: mpmath.mpf, around: mpmath.mpf) -> bool:
        return value.real < 0 or super().confirms(value, around)


class _Undefined(_Zero):
    """The search for a pole or a complex value of a special function."""

    sense = -1

    def _cleared(self, value: Interval) -> Array:
        return ~value.undefined

    def confirms(self, value: mpmath.mpf, around: mpmath.mpf) -> bool:
        return bool(value.imag) or not DEPTH * abs(value) <= around


def _own_limits(expr: sympy.Expr, limits: Limits) -> Limits:
    """Return the ranges of an expression's coordinates, or none if any parameter is involved."""
    own = tuple(limit for limit in limits if expr.has(limit[0]))
    concrete = len(sympy.Tuple(expr, *own).free_symbols) == len(own)
    return own if concrete and not expr.has(AppliedUndef) else ()


def _search(expr: sympy.Expr, limits: Limits, kind: type[_Zero]) -> str | None:
    """Search an expression, unless it or the ranges of its coordinates hold parameters."""
    if not (own := _own_limits(expr, limits)):
        return None
    try:
        search = kind(expr, own)
    except SymgeoError:  # It holds a function without bounds, which only Formulas can serve.
        return None
    with np.errstate(all="ignore"):
        place = search.place()
    if place is None:
        return None
    rounded = np.where(abs(place) < 1e-7 * search._room(place[:, None])[:, 0], 0, place)
    return ", ".join(f"{u} = {x:.5g}" for u, x in zip(search.variables, rounded, strict=True))
