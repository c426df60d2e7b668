"""The second-order minimax risk, and the prior that attains it.

With λ = ω², the coefficient of ε⁴ is the Rayleigh quotient of 4Δ + |B|² − ⅔·scal at ω. Its largest
value is found by Galerkin's method, with Fourier series along the periodic coordinates and
Chebyshev series along the others.
"""

from __future__ import annotations

import math
from functools import cached_property, reduce
from typing import Any

import numpy as np
import scipy.linalg
import sympy
from numpy.polynomial import chebyshev, legendre

from symgeo._algebra.precision import Array, ratio
from symgeo.errors import SymgeoError
from symgeo.formula import Expansion
from symgeo.manifolds.algorithms.integration import Landscape, landscape
from symgeo.manifolds.atlas.descent import descend
from symgeo.manifolds.atlas.frame import Frame, Parametrisation
from symgeo.manifolds.atlas.model import ChartGeometry
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.manifold import Manifold
from symgeo.risk.bayes import risk_of
from symgeo.risk.intervals import NoClosedForm
from symgeo.risk.priors import Prior
from symgeo.risk.problem import Problem, flat_second_order

MAX_UNKNOWNS = 2200
TAIL = 1e-7
"""The size, relative to the largest, of the last coefficients of a resolved eigenfunction."""


class MinimaxRisk(Expansion):
    """The minimax risk through ε⁴, with the least favourable ``prior``."""

    def __init__(self, risk: Expansion, prior: Prior) -> None:
        conditions, symbols = risk._conditions, risk._symbols
        super().__init__(risk._terms, 4, "minimax_risk", conditions=conditions, symbols=symbols)
        self.prior = prior


def minimax_risk(M: Manifold) -> MinimaxRisk:
    """Return the largest Bayes risk over all priors, through ε⁴, with that prior as ``.prior``.

    On an orbit it is the flat prior, and the result is exact. On a closed `Embedded` curve or
    surface the coefficient of ε⁴ is the top eigenvalue of 4Δ + ‖B‖² − ⅔·scal, to about ten digits.

    >>> import symgeo as sg
    >>> t = sympy.Symbol("t")
    >>> ellipse = sg.Embedded([2 * sympy.cos(t), sympy.sin(t)], {t: (0, 2 * sympy.pi)})
    >>> minimax_risk(ellipse)
    ε² + 0.795091216043·ε⁴ + o(ε⁴)
    """
    if not isinstance(M, Manifold):
        raise SymgeoError(f"M must be a manifold, such as Sphere(3), not {M!r}")
    problem = Problem(M, None)
    if not isinstance(M, Embedded) or _has_constant_potential(M):
        return MinimaxRisk(risk_of(problem, 4), Prior(1))
    problem.require_numbers()
    if M.dim > 2:
        raise SymgeoError(f"minimax_risk takes a chart of 1 or 2 dimensions, not {M.dim}")
    counts = np.full(M.dim, 17)
    while True:
        value, series = _top_eigenpair(M, counts)
        sizes = abs(series) / abs(series).max()
        tails = np.array([np.moveaxis(sizes, i, 0)[-6:].max() for i in range(M.dim)])
        counts = np.where(tails > TAIL, counts * 3 // 4 * 2 + 1, counts)
        if tails.max() <= TAIL or counts.prod() > MAX_UNKNOWNS:
            break
    if tails.max() > 100 * TAIL:
        raise SymgeoError(f"the least favourable prior is not resolved by {MAX_UNKNOWNS} terms")
    risk = Expansion({2: M.dim, 4: sympy.Float(value, 12)}, 4)
    return MinimaxRisk(risk, SeriesPrior(M, series))


def _has_constant_potential(M: Embedded) -> bool:
    tensors = M._tensors
    return not tensors.field.to_sympy(flat_second_order(tensors)).has(*M._coordinates)


def _basis(chart: Parametrisation, axis: int, count: int, u: Array) -> Array:
    """Return the functions along one axis and their derivatives, of shape (2, count, items)."""
    t, width = (u - chart.low[axis]) / chart.width[axis], chart.width[axis]
    if chart.periodic[axis]:
        rates = 2 * np.pi * ((np.arange(count) + 1) // 2)[:, None]
        angles = rates * t - np.pi / 2 * (np.arange(count) % 2)[:, None]
        return np.stack([np.cos(angles), -np.sin(angles) * rates / width])
    values = chebyshev.chebvander(2 * t - 1, count - 1).T
    return np.stack([values, chebyshev.chebder(np.eye(count)).T @ values[:-1] * 2 / width])


def _products(chart: Parametrisation, counts: Any, u: Array) -> list[Array]:
    """Return the products of those functions in rows, and then each partial derivative of them."""
    bases = [_basis(chart, i, count, u[i]) for i, count in enumerate(counts)]
    return [
        reduce(scipy.linalg.khatri_rao, (basis[int(i == axis)] for i, basis in enumerate(bases)))
        for axis in range(-1, len(bases))
    ]


def _top_eigenpair(M: Embedded, counts: Array) -> tuple[float, Array]:
    survey = M._survey
    chart, rules = survey.chart, []
    for periodic, count in zip(chart.periodic, counts * 3 // 2 + 12, strict=True):
        even = np.linspace(-1, 1, count, endpoint=False), np.ones(count)
        rules.append(even if periodic else legendre.leggauss(count))
    t, weights = (np.reshape(np.meshgrid(*x), (M.dim, -1)) for x in zip(*rules, strict=True))
    frame = Frame(chart, chart.low + chart.width * (t + 1) / 2, order=2)
    potential = flat_second_order(ChartGeometry(M._model(), frame))  # type: ignore[arg-type]
    roots = np.sqrt(weights.prod(axis=0) * frame.volume / (weights.prod(axis=0) @ frame.volume))
    values, *partials = (x * roots for x in _products(chart, counts, frame.u))
    slopes = np.concatenate(np.einsum("ain,ikn->akn", frame.mixing, partials), axis=1)
    # A function must agree on glued faces. At a pole, its energy sees to that.
    span = np.eye(len(values))
    if len(survey.crossings.axis):
        u = survey.crossings.u
        twin = descend(chart, survey.crossings.beyond, chart.embedding(u)[0], survey.curvature).u
        jumps = _products(chart, counts, u)[0] - _products(chart, counts, twin)[0]
        span = scipy.linalg.null_space(jumps.T, rcond=1e-7)
    mass = span.T @ (values @ values.T) @ span
    gap = potential.max() - potential + 1 / chart.size**2
    energy = span.T @ (4 * slopes @ slopes.T + (values * gap) @ values.T) @ span
    top = [len(mass) - 4, len(mass) - 1]
    inverses, modes = scipy.linalg.eigh(mass, energy, subset_by_index=top)
    # Wells that rounding cannot tell apart are filled alike, which keeps the function positive.
    modes = span @ modes[:, inverses > inverses[-1] * (1 - 1e-9)]
    series = modes @ (modes.T @ values @ roots)
    series /= np.linalg.norm(series @ values)
    value = (series @ values) ** 2 @ potential - 4 * np.linalg.norm(series @ slopes) ** 2
    return float(value), series.reshape(counts)


class SeriesPrior(Prior):
    """The square of a series in the coordinates of one chart."""

    def __init__(self, M: Embedded, series: Any) -> None:
        self._manifold, self._series = M, np.array(series)
        self._record(M, tuple(map(tuple, self._series)) if M.dim > 1 else tuple(self._series))

    @cached_property
    def expr(self) -> sympy.Expr:
        """The density, without its negligible terms."""
        M, terms = self._manifold, []
        for index in map(tuple, np.argwhere(abs(self._series) > 1e-11 * abs(self._series).max())):
            factors = []
            for k, (u, lo, hi), periodic in zip(
                index, M._limits, M._survey.chart.periodic, strict=True
            ):
                t, wave = (u - lo) / (hi - lo), sympy.sin if k % 2 else sympy.cos
                if periodic:
                    factors.append(wave(2 * sympy.pi * ((k + 1) // 2) * t))
                elif k:
                    factors.append(sympy.cos(k * sympy.acos(2 * t - 1)))
            terms.append(sympy.Float(self._series[index], 12) * math.prod(factors))
        return sympy.Add(*terms) ** 2

    def __repr__(self) -> str:
        return f"<the least favourable prior on {self._manifold!r}>"

    def _on(self, M: Manifold) -> sympy.Expr:
        raise NoClosedForm

    def _check(self, M: Manifold) -> None:
        if self._manifold != M:
            raise SymgeoError(f"the prior belongs to {self._manifold!r}, not to {M!r}")

    def _landscape(self, M: Manifold, entries: tuple[sympy.Expr, ...] = ()) -> Landscape:
        return landscape(M, None, entries)  # The density has no detail that the chart lacks.

    def _log_weigh(self, M: Manifold, frame: Any) -> tuple[Array, Array]:
        root, gradient = frame.gradient(self._jets)
        return 2 * np.log(abs(root) + 1e-300), gradient * ratio(2, root)

    def _jets(self, u: Array, order: int) -> list[Array]:
        chart, shape = self._manifold._survey.chart, self._series.shape
        root, *partials = (
            self._series.ravel() @ x for x in _products(chart, shape, u.astype(float))
        )
        return [root[None], np.array(partials)[:, None]][: order + 1]
