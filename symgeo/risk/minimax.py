"""The second-order minimax risk, and the prior that attains it.

With λ = ω², the coefficient of ε⁴ is the Rayleigh quotient of 4Δ + |B|² − ⅔·scal at ω. So its
largest value is the top eigenvalue, and the least favourable prior is the eigenfunction squared.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from numpy.polynomial import legendre

from symgeo._algebra.precision import Array, ratio
from symgeo.errors import Progress, SymgeoError, brief
from symgeo.formula import Expansion
from symgeo.manifolds.algorithms.integration import Landscape, landscape
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.manifold import Manifold
from symgeo.risk.bayes import risk_of
from symgeo.risk.eigenfunction.coefficients import potential_at, slowness
from symgeo.risk.eigenfunction.curves import on_curve
from symgeo.risk.eigenfunction.surfaces import basis, on_surface
from symgeo.risk.intervals import NoClosedForm
from symgeo.risk.priors import Prior
from symgeo.risk.problem import Problem, flat_second_order

MAX_WAVES = 2048
"""The Fourier terms that the expression of a prior on a curve may have."""


class MinimaxRisk(Expansion):
    """The minimax risk through ε⁴, with the least favourable ``prior``.

    ``error`` estimates the absolute error of the coefficient of ε⁴. It is zero for an exact result.
    """

    error = math.nan

    def __init__(self, risk: Expansion, prior: Prior, error: float = 0.0) -> None:
        conditions, symbols = risk._conditions, risk._symbols
        super().__init__(risk._terms, 4, "minimax_risk", conditions=conditions, symbols=symbols)
        self.prior, self.error = prior, error


def minimax_risk(M: Manifold, *, progress: Progress | None = None) -> MinimaxRisk:
    """Return the largest Bayes risk over all priors, through ε⁴, with that prior as ``.prior``.

    On an orbit it is the flat prior, and the result is exact. On a closed `Embedded` curve or
    surface the coefficient of ε⁴ is the top eigenvalue of 4Δ + ‖B‖² − ⅔·scal, to about ten digits.

    Parameters
    ----------
    M : Manifold
        An orbit, or a closed `Embedded` manifold. Unless ‖B‖² − ⅔·scal is constant on it, that
        must be a curve or a surface with no symbols.
    progress : callable, optional
        Called with the rounds of refinement that are done, and the most that there can be.

    Returns
    -------
    MinimaxRisk
        An `Expansion` with ``prior`` and ``error``.

    Raises
    ------
    NotConverged, LimitExceeded
        If the manifold has more detail than 40,000 cells of a curve, or 2200 terms on a surface,
        resolve.

    Examples
    --------
    >>> import symgeo as sg
    >>> t = sympy.Symbol("t")
    >>> ellipse = sg.Embedded([2 * sympy.cos(t), sympy.sin(t)], {t: (0, 2 * sympy.pi)})
    >>> minimax_risk(ellipse)
    ε² + 0.795091216043·ε⁴ + o(ε⁴)
    """
    if not isinstance(M, Manifold):
        raise SymgeoError(f"M must be a manifold, such as Sphere(3), not {brief(M)}", argument="M")
    problem = Problem(M, None)
    if not isinstance(M, Embedded) or _has_constant_potential(M):
        return MinimaxRisk(risk_of(problem, 4), Prior(1))
    problem.require_numbers()
    if M.dim > 2:
        raise SymgeoError(
            f"minimax_risk takes a chart of 1 or 2 dimensions, not {M.dim}", argument="M"
        )
    prior: Prior
    if M.dim == 1:
        pair, edges = on_curve(M, progress)
        prior = PiecewisePrior(M, edges, pair.series)
    else:
        pair = on_surface(M, progress)
        prior = SeriesPrior(M, pair.series)
    risk = Expansion({2: M.dim, 4: sympy.Float(pair.value, 12)}, 4)
    return MinimaxRisk(risk, prior, float(pair.error))


def _has_constant_potential(M: Embedded) -> bool:
    """Decide that exactly. Two values that differ settle it without the algebra."""
    if not M.free_symbols:
        chart = M._survey.chart
        places = np.random.default_rng(0).uniform(0.2, 0.8, (M.dim, 64))
        potential = potential_at(M, chart.low + chart.width * places)[0]
        if np.ptp(potential) > 1e-9 * (abs(potential).max() + 1 / chart.size**2):
            return False
    tensors = M._tensors
    return not tensors.field.to_sympy(flat_second_order(tensors)).has(*M._coordinates)


class _LeastFavourable(Prior):
    """The square of an eigenfunction, which is known numerically in the coordinates of a chart."""

    _manifold: Embedded

    @property
    def _detail(self) -> list[sympy.Expr]:
        """Expressions that have, with the embedding, as much detail as the eigenfunction."""
        return [slowness(self._manifold)]

    def _jets(self, u: Array, order: int) -> list[Array]:
        """Return the eigenfunction and its partial derivatives, as a `Compiled` would."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<the least favourable prior on {self._manifold!r}>"

    def _on(self, M: Manifold) -> sympy.Expr:
        raise NoClosedForm

    def _check(self, M: Manifold) -> None:
        if self._manifold != M:
            raise SymgeoError(f"the prior belongs to {self._manifold!r}, not to {M!r}")

    def _landscape(self, M: Manifold, entries: tuple[sympy.Expr, ...] = ()) -> Landscape:
        return landscape(M, None, (*entries, *self._detail))

    def _log_weigh(self, M: Manifold, frame: Any) -> tuple[Array, Array]:
        root, gradient = frame.gradient(self._jets)
        return 2 * np.log(abs(root) + 1e-300), gradient * ratio(2, root)


class SeriesPrior(_LeastFavourable):
    """The square of a series of Fourier terms and Chebyshev polynomials."""

    def __init__(self, M: Embedded, series: Any) -> None:
        self._manifold, self._series = M, np.array(series)
        self._record(M, tuple(map(tuple, self._series)) if M.dim > 1 else tuple(self._series))

    @property
    def _detail(self) -> list[sympy.Expr]:
        # A wave along each axis, as quick as the last term that shows in the square.
        last = np.argwhere(abs(self._series) > 1e-6 * abs(self._series).max()).max(axis=0)
        axes = zip(last.tolist(), self._manifold._limits, strict=True)
        return [sympy.cos(sympy.pi * k * u / (hi - lo)) for k, (u, lo, hi) in axes]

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

    def _jets(self, u: Array, order: int) -> list[Array]:
        chart, terms = self._manifold._survey.chart, [*map(np.unique, self._series.nonzero())]
        first, *rest = (basis(chart, i, own, u[i].astype(float)) for i, own in enumerate(terms))
        jets = self._series[np.ix_(*terms)].T @ first
        for second in rest:
            jets = np.stack([*(jets * second[0]), jets[0] * second[1]]).sum(axis=1)
        return [jets[:1], jets[1:, None]][: order + 1]


class PiecewisePrior(_LeastFavourable):
    """The square of a function on a curve that has a Legendre series between each two edges."""

    def __init__(self, M: Embedded, edges: Any, series: Any) -> None:
        self._manifold, self._edges, self._series = M, np.array(edges), np.array(series)
        self._record(M, tuple(self._edges), tuple(map(tuple, self._series)))

    @cached_property
    def expr(self) -> sympy.Expr:
        """The density: the square of a Fourier series, or of polynomials where that is too long."""
        edges, ((u, *_),) = self._edges, self._manifold._limits
        places = np.linspace(edges[0], edges[-1], 4 * MAX_WAVES, endpoint=False)
        waves = np.fft.rfft(self._jets(places[None], 0)[0][0]) / len(places)
        periodic = self._manifold._survey.chart.periodic.all()
        seen = np.diff(edges).min() > places[1] - places[0]
        if periodic and seen and abs(waves[MAX_WAVES:]).max() < 1e-12:
            pairs = 2 * np.column_stack([-waves.imag, waves.real])[1:MAX_WAVES]
            return SeriesPrior(self._manifold, [waves[0].real, *pairs.flat]).expr
        pieces: list[tuple[sympy.Expr, Any]] = []
        least = 1e-13 * abs(self._series).max()
        for low, high, series in zip(edges, edges[1:], self._series, strict=False):
            x = sympy.Rational(2 / (high - low)) * (u - sympy.Rational((low + high) / 2))
            powers = enumerate(legendre.leg2poly(legendre.legtrim(series, least)))
            terms = (
                sympy.Mul(c, sympy.Pow(x, k, evaluate=False), evaluate=False) for k, c in powers
            )
            piece = sympy.Add(*terms, evaluate=False) if abs(series).max() > least else sympy.S.Zero
            if pieces and piece == pieces[-1][0]:
                pieces.pop()
            pieces.append((piece, sympy.Le(u, high, evaluate=False)))
        root = sympy.Piecewise(*pieces[:-1], (pieces[-1][0], True), evaluate=False)
        return sympy.Pow(root, 2, evaluate=False)

    def _jets(self, u: Array, order: int) -> list[Array]:
        edges, t = self._edges, self._manifold._survey.chart.inside(u.astype(float))[0]
        cell = edges[1:-1].searchsorted(t)
        half, series = np.diff(edges)[cell] / 2, self._series[cell].T
        x = (t - edges[cell]) / half - 1
        root, slope = (legendre.legval(x, c, False) for c in (series, legendre.legder(series)))
        return [root[None], (slope / half)[None, None]][: order + 1]
