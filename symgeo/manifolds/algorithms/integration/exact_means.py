"""Means over a manifold in closed form, for the integrands whose means a finite method gives.

These are polynomials on any orbit; on a sphere, polynomials over functions of one height; and on
a chart, polynomials in sines and cosines over linear functions of them. Nothing here searches.
"""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from typing import Any, cast

import numpy as np
import sympy

from symgeo._core import EPSILON, Array
from symgeo.errors import NotConverged, SymgeoError
from symgeo.formula import Functions, Number, Ratio
from symgeo.manifolds.algorithms.integration.choice_of_rule import weighted_means
from symgeo.manifolds.algorithms.integration.exact_integrals import NoClosedForm, Pole, separable
from symgeo.manifolds.algorithms.integration.landscape import Landscape
from symgeo.manifolds.charts.symbolic.tensors import Extrinsic, converted, partials
from symgeo.manifolds.exact_calculus import calculus, minimal_polynomial
from symgeo.manifolds.interface import Calculus, Chart, GroupAction, Submanifold
from symgeo.manifolds.model import ArrayGeometry
from symgeo.manifolds.real_coordinates import of_packed


def exact_mean(M: Submanifold, here: Calculus, value: Number) -> sympy.Expr:
    """Return the mean of an element of a calculus on M, or raise `NoClosedForm`."""
    field = here.field
    value = field.lift(value)
    moving = [atom for atom in field.atoms_of(value) if atom.has(*M.backend.symbols)]
    if not moving:
        return field.to_sympy(value)
    if M.chart:
        density = _volume_element(M.chart, cast(Extrinsic, here))
        return _over_box(M.chart, field, value * density) / _over_box(M.chart, field, density)
    if not M.group_action or not set(moving) <= set(M.backend.symbols):
        raise NoClosedForm
    if (radius := M.group_action.squared_radius) is not None:
        return _over_sphere(M, field, value, radius)
    if field.expanded(value.bottom).has(*M.backend.symbols):
        raise NoClosedForm
    return _over_group(M, M.group_action, field, value)


@lru_cache(maxsize=32)
def mean_point(M: Submanifold) -> list[sympy.Expr]:
    """Return the real entries of the mean point."""
    space, group = M.backend.space, M.group_action
    if group and not M.dim:
        return group.real_point
    if group and group.blocks:
        # Of these families, only conjugation of Hermitian matrices fixes a line.
        level = group.point.trace() / len(group.point) if space.symmetry == "hermitian" else 0
        return of_packed(space, np.eye(*group.point.shape).astype(int) * sympy.S(level))
    try:
        here = calculus(M, M.backend.real_coordinates)
        return [exact_mean(M, here, here.field(x)) for x in M.backend.real_coordinates]
    except (NoClosedForm, SymgeoError):
        size = M.backend.model().size

    def coordinates(geometry: ArrayGeometry) -> tuple[Array, Array, Array]:
        x = space.to_reals(geometry.point).T
        return 0 * x[0], x, np.full(x.shape, 64 * EPSILON * size)

    landscape = Landscape.of(M, None, tuple(M.backend.real_coordinates))
    found = weighted_means(landscape, coordinates, 10**6, 4096)
    if not found.converged:
        reason = f"the mean point of {M!r} could not be found; write the prior with Prior"
        raise NotConverged(reason, argument="prior")
    return [sympy.Float(x if abs(x) > e else 0, 15) for x, e in zip(*found[:2], strict=True)]


def _over_group(M: Submanifold, group: GroupAction, field: Functions, value: Ratio) -> sympy.Expr:
    """Project a polynomial on the kernel of the Casimir operator, whose elements are invariant."""
    columns = [field.atoms.index(x) for x in M.backend.symbols]
    fields = [
        converted(field, [1 / norm, *np.array(v)[M.backend.places]])
        for norm, v in group.killing_fields
    ]
    if not all(x.bottom.is_one() for row in fields for x in row):
        raise NoClosedForm

    def casimir(polynomial: Any) -> Any:
        total = 0 * polynomial
        for weight, *velocity in fields:
            moved = polynomial
            for _ in range(2):
                field.spend(10 * len(moved) * len(velocity))
                terms = (
                    moved.derivative(i) * v.top for i, v in zip(columns, velocity, strict=True) if v
                )
                moved = sum(terms, 0 * moved)
            total += moved * weight.top
        return field.reduce(total)

    iterates, relation = minimal_polynomial(
        value.top, casimir, lambda p: None if p.is_zero() else p.monomial(0)
    )
    if relation[0]:
        return sympy.S.Zero
    invariant = sum(p * c for p, c in zip(iterates, relation[1:], strict=True)) / relation[1]
    base = converted(field, np.array(group.real_point)[M.backend.places])
    if not all(x.bottom.is_one() for x in base):
        raise NoClosedForm
    images = list(field.ring.gens())
    for i, x in zip(columns, base, strict=True):
        images[i] = x.top
    top = Ratio(field, invariant.compose(*images), field.one)
    return field.to_sympy(top / Ratio(field, value.bottom, field.one))


def _over_sphere(M: Submanifold, field: Functions, value: Ratio, radius: sympy.Expr) -> sympy.Expr:
    """Average over each circle of latitude by Pizzetti's formula, and then over the height."""
    x, t = M.backend.symbols, sympy.Dummy("t")
    content, factors = value.bottom.factor()
    linear = [(field.expanded(base), power) for base, power in factors]
    scale = 1 / sympy.Mul(field.to_sympy(content), *(f**m for f, m in linear if not f.has(*x)))
    linear = [(f, m) for f, m in linear if f.has(*x)]
    slopes = sympy.Matrix([[f.diff(u) for u in x] for f, _ in linear] or [[1] + [0] * (len(x) - 1)])
    v = converted(field, list(slopes[0, :]))
    rows = converted(field, slopes.tolist())
    if slopes.has(*x) or any(np.ravel([np.outer(row, v) - np.outer(v, row) for row in rows])):
        raise NoClosedForm
    norm2 = field.to_sympy(v @ v)
    on_axis = {u: t * c * sympy.sqrt(radius / norm2) for u, c in zip(x, slopes[0, :], strict=True)}
    terms: dict[Any, Any] = defaultdict(int)
    layer, k = Ratio(field, value.top, field.one), 0
    while layer:
        height = sympy.Poly(field.as_fraction(layer).xreplace(on_axis), t, domain="EX")
        weight = radius**k / (4**k * sympy.factorial(k) * sympy.rf(sympy.S(len(x) - 1) / 2, k))
        for (power,), c in height.terms():
            terms[(power, len(x) - 3 + 2 * k),] += scale * weight * c
        second = partials(field, x, partials(field, x, np.array([layer])))[..., 0]
        layer, k = second.trace() - v @ second @ v / (v @ v), k + 1
    heights = [(sympy.expand(f.xreplace(on_axis)), m) for f, m in linear]
    poles = [Pole(f.subs(t, 0), f.diff(t), m) for f, m in heights]
    return separable(terms, [poles]) / separable({((0, len(x) - 3),): 1}, [[]])


def _volume_element(chart: Chart, here: Extrinsic) -> Number:
    """Return the root of the metric's determinant, up to a constant, if the field holds it."""
    field, root = here.field, here.field.lift(1)
    for base, power in field.factors(here.determinant)[1]:
        if field.expanded(base).has(*chart.symbols):
            if power % 2:
                raise NoClosedForm
            root *= Ratio(field, field.reduce(base), field.one) ** (power // 2)
    return root


def _over_box(chart: Chart, field: Functions, value: Ratio) -> sympy.Expr:
    """Integrate, up to a constant factor, where the denominator separates the coordinates."""
    content, factors = field.factors(value)
    top = field.one * content
    for base, power in factors:
        top *= base ** max(power, 0)
    below = [(field.expanded(base), -power) for base, power in factors if power < 0]
    scale = 1 / sympy.Mul(*(f**m for f, m in below if not f.has(*chart.symbols)))
    moving = {atom for atom in field.atoms if atom.has(*chart.symbols)}
    used = set(field.atoms_of(Ratio(field, top, field.one))) & moving
    axes = [_Height(limit, used, below, chart.symbols) for limit in chart.limits]
    if used - {atom for axis in axes for atom in (axis.height, axis.width)}:
        raise NoClosedForm
    terms: dict[Any, Any] = defaultdict(int)
    for exponents, c in top.terms():
        powers = dict(zip(field.atoms, map(int, exponents), strict=False))
        pairs = [(powers.get(a.height, 0), powers.get(a.width, 0)) for a in axes]
        c = field.to_sympy(c) * sympy.Mul(*(a**n for a, n in powers.items() if a not in moving))
        for axis, (_, width) in zip(axes, pairs, strict=True):
            c *= axis.weight(width)
        key = tuple((p, w - a.is_angle) for a, (p, w) in zip(axes, pairs, strict=True))
        terms[key] += c * scale
    return separable(terms, [axis.poles for axis in axes])


class _Height:
    """One coordinate, seen as a height t in (−1, 1): itself, or its sine or cosine.

    The width is the other of those two, ±√(1 − t²).
    """

    def __init__(self, limit: Any, used: set[Any], below: list[Any], coordinates: Any) -> None:
        u, lo, hi = limit
        own = [(f, m) for f, m in below if f.has(u)]
        waves = sympy.Tuple(*used, *(f for f, _ in own)).atoms(sympy.sin, sympy.cos)
        angles = {wave.args[0] for wave in waves if wave.has(u)}
        self.is_angle, self.height, self.width = bool(angles), u, None
        self.signs = [1]
        if len(angles) > 1 or any(angle.diff(u).has(*coordinates) for angle in angles):
            raise NoClosedForm
        if angles:
            self._choose(angles.pop(), u, lo, hi, own)
        elif (lo, hi) != (-1, 1) and (own or u in used):
            raise NoClosedForm
        t = sympy.Dummy()
        lines = [(f.xreplace({self.height: t}), m) for f, m in own]
        if any(f.has(*coordinates) or f.diff(t).has(t) for f, _ in lines):
            raise NoClosedForm
        self.poles = [Pole(f.subs(t, 0), f.diff(t), m) for f, m in lines]

    def _choose(self, angle: sympy.Expr, u: sympy.Symbol, lo: Any, hi: Any, own: list[Any]) -> None:
        """Take the height that sweeps (−1, 1) a whole number of times, as the poles allow."""
        start, halves = angle.subs(u, lo) / sympy.pi, angle.diff(u) * (hi - lo) / sympy.pi
        pair = [sympy.cos(angle), sympy.sin(angle)]
        for shift in (0, 1):
            self.height, self.width = pair[shift], pair[1 - shift]
            first = sympy.S.Zero if halves.is_even else start + sympy.S(shift) / 2
            fits = first.is_Integer and halves.is_Integer and 0 < halves < 1000
            if fits and not any(f.has(self.width) for f, _ in own):
                self.signs = [(-1) ** int(first + shift + k) for k in range(halves)]
                return
        raise NoClosedForm

    def weight(self, power: int) -> sympy.Expr:
        """Return what turns an integral over the height into a mean over the coordinate."""
        whole = sympy.pi if self.is_angle else 2
        return sympy.Rational(sum(sign**power for sign in self.signs), len(self.signs)) / whole
