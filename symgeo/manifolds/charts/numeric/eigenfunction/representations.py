"""Eigenfunctions as they are found: series in the coordinates of a chart."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from numpy.polynomial import legendre

from symgeo._core import Array, Numbers
from symgeo.manifolds.charts.numeric.chart_frame import Parametrisation
from symgeo.manifolds.charts.numeric.eigenfunction.operator import inverse_metric
from symgeo.manifolds.charts.numeric.eigenfunction.surfaces import basis
from symgeo.manifolds.interface import Submanifold

MAX_WAVES = 2048
"""The Fourier terms that the expression of a function on a curve may have."""


class Eigenfunction(ABC):
    """A function on a closed chart, known by the coefficients in ``series``."""

    def __init__(self, M: Submanifold, series: Numbers) -> None:
        self.manifold, self.series = M, np.array(series)

    @property
    def box(self) -> Parametrisation:
        """The embedding of the box."""
        assert self.manifold.chart is not None
        return self.manifold.chart.sampled.chart

    @property
    def detail(self) -> list[sympy.Expr]:
        """Expressions that have, with the embedding, as much detail as the function."""
        return [inverse_metric(self.manifold)]

    @property
    @abstractmethod
    def square(self) -> sympy.Expr:
        """The square of the function, as an expression in the coordinates."""

    @abstractmethod
    def jets(self, u: Array, order: int) -> list[Array]:
        """Return the function and its partial derivatives, as a `Compiled` would."""


class ProductSeries(Eigenfunction):
    """A series of Fourier terms and Chebyshev polynomials."""

    @property
    def detail(self) -> list[sympy.Expr]:
        # A wave along each axis, as quick as the last term that shows in the square.
        last = np.argwhere(abs(self.series) > 1e-6 * abs(self.series).max()).max(axis=0)
        axes = zip(last.tolist(), self.box.limits, strict=True)
        return [sympy.cos(sympy.pi * k * u / (hi - lo)) for k, (u, lo, hi) in axes]

    @cached_property
    def square(self) -> sympy.Expr:
        """The square, without its negligible terms."""
        box, terms = self.box, []
        for index in map(tuple, np.argwhere(abs(self.series) > 1e-11 * abs(self.series).max())):
            factors = []
            for k, (u, lo, hi), periodic in zip(index, box.limits, box.periodic, strict=True):
                t, wave = (u - lo) / (hi - lo), sympy.sin if k % 2 else sympy.cos
                if periodic:
                    factors.append(wave(2 * sympy.pi * ((k + 1) // 2) * t))
                elif k:
                    factors.append(sympy.cos(k * sympy.acos(2 * t - 1)))
            terms.append(sympy.Float(self.series[index], 12) * math.prod(factors))
        return sympy.Add(*terms) ** 2

    def jets(self, u: Array, order: int) -> list[Array]:
        chart, terms = self.box, [*map(np.unique, self.series.nonzero())]
        first, *rest = (basis(chart, i, own, u[i].astype(float)) for i, own in enumerate(terms))
        jets = self.series[np.ix_(*terms)].T @ first
        for second in rest:
            jets = np.stack([*(jets * second[0]), jets[0] * second[1]]).sum(axis=1)
        return [jets[:1], jets[1:, None]][: order + 1]


class PiecewiseSeries(Eigenfunction):
    """A function on a curve that has a Legendre series between each two edges."""

    def __init__(self, M: Submanifold, edges: Numbers, series: Numbers) -> None:
        super().__init__(M, series)
        self.edges = np.array(edges)

    @cached_property
    def square(self) -> sympy.Expr:
        """The square, of a Fourier series, or of polynomials where that would be too long."""
        edges, ((u, *_),) = self.edges, self.box.limits
        places = np.linspace(edges[0], edges[-1], 4 * MAX_WAVES, endpoint=False)
        waves = np.fft.rfft(self.jets(places[None], 0)[0][0]) / len(places)
        periodic = self.box.periodic.all()
        seen = np.diff(edges).min() > places[1] - places[0]
        if periodic and seen and abs(waves[MAX_WAVES:]).max() < 1e-12:
            pairs = 2 * np.column_stack([-waves.imag, waves.real])[1:MAX_WAVES]
            return ProductSeries(self.manifold, [waves[0].real, *pairs.flat]).square
        pieces: list[tuple[sympy.Expr, Any]] = []
        least = 1e-13 * abs(self.series).max()
        for low, high, series in zip(edges, edges[1:], self.series, strict=False):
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

    def jets(self, u: Array, order: int) -> list[Array]:
        edges, t = self.edges, self.box.inside(u.astype(float))[0]
        cell = edges[1:-1].searchsorted(t)
        half, series = np.diff(edges)[cell] / 2, self.series[cell].T
        x = (t - edges[cell]) / half - 1
        root, slope = (legendre.legval(x, c, False) for c in (series, legendre.legder(series)))
        return [root[None], (slope / half)[None, None]][: order + 1]
