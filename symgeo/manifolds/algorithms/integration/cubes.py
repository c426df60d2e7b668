"""Coordinates in which a manifold is a unit cube: those of a chart, or the angles of a group."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
import sympy

from symgeo._core import Array, Context, precision
from symgeo._solvers import Cells, gauss_jacobi, trapezoid
from symgeo.formula import Enclosure, Interval
from symgeo.manifolds.algorithms.integration.forms import Form
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.chart_points import ChartGeometry
from symgeo.manifolds.interface import EmbeddedChart, GroupAction, Submanifold
from symgeo.manifolds.model import ArrayGeometry
from symgeo.manifolds.orbits.angles import Turn

Substitution = dict[sympy.Symbol, sympy.Expr]

POLE_WIDTH = 2.0**-14
"""Nearer than this to a pole, the derivatives of such as √(1 − z²) would lose too many digits."""


class CubeAxis(NamedTuple):
    """A coordinate t in [0, 1]. ``powers`` (a, b) give it the density ∝ sinᵃθ·cosᵇθ, θ = πt/2."""

    periodic: bool = False
    powers: tuple[int, int] | None = None

    @property
    def _beta(self) -> tuple[float, float]:
        """The parameters of the beta distribution of sin²θ."""
        assert self.powers
        return (self.powers[0] + 1) / 2, (self.powers[1] + 1) / 2

    def angle(self, t: Array) -> Array:
        """Return a full turn on a periodic axis, and θ on any other."""
        return precision.pi(t) * (2 if self.periodic else 0.5) * t

    def log_density(self, t: Array) -> Array:
        """Return the logarithm of the probability density."""
        if not self.powers:
            return 0 * t
        pairs = zip(self.powers, (t, 1 - t), strict=True)
        logs = (n * precision.log(precision.sin(self.angle(x))) for n, x in pairs if n)
        return sum(logs, 0 * t + (np.log(np.pi) - scipy.special.betaln(*self._beta)))

    def quantile(self, levels: Array) -> Array:
        """Return the coordinates below which these probabilities lie."""
        if not self.powers:
            return levels
        return _from_square(scipy.special.betaincinv(*self._beta, levels))

    def whole_rule(self, count: int, ctx: Context) -> tuple[Array, Array]:
        """Return the best nodes and weights for means over a cube that is not cut into cells."""
        if not self.powers:
            return trapezoid(count, ctx) if self.periodic else gauss_jacobi(count, ctx=ctx)
        squares, weights = gauss_jacobi(count, self._beta[0] - 1, self._beta[1] - 1, ctx)
        return _from_square(squares), weights


def _from_square(square: Array) -> Array:
    """Return t, given sin²(πt/2)."""
    angle = precision.atan2(precision.sqrt(square), precision.sqrt(1 - square))
    return angle * 2 / precision.pi(square)


class Cube:
    """The unit cube, with a symbol for each axis."""

    def __init__(self, axes: Sequence[CubeAxis], ctx: Context = None) -> None:
        self.axes, self.ctx = tuple(axes), ctx
        self.variables = tuple(sympy.Dummy(real=True) for _ in self.axes)
        self.root = Cells.of(np.zeros((len(axes), 1)), np.ones((len(axes), 1)))
        self.frequencies = np.array([2 * np.pi if x.periodic else np.pi for x in self.axes])
        """The radians that a point's entries go through along each axis."""

    @staticmethod
    def plain(dimension: int) -> Cube:
        """Return the cube with even density and no periodic axis."""
        return Cube([CubeAxis()] * dimension)

    def at_pole(self, cells: Cells) -> Array:
        """Say which cells are thin and touch a face, where smooth functions may look singular."""
        touching = ((cells.low == 0) | (cells.high == 1)) & (cells.width <= POLE_WIDTH)
        return touching[[not axis.periodic for axis in self.axes]].any(axis=0)

    def ranges(self, cells: Cells) -> tuple[Array, Array]:
        """Return the least and greatest values of ``variables`` in each cell."""
        return cells.low, cells.high

    @np.errstate(all="ignore")
    def enclose(self, cells: Cells) -> tuple[Interval, Array]:
        """Bound the log volume element over cells, and give the geometry's `CellBounds.degree`."""
        logs, degree = Interval(np.zeros(cells.size)), 0 * cells.low
        for i, axis in enumerate(self.axes):
            if axis.powers:
                mode = np.arctan2(*np.sqrt(axis.powers)) * 2 / np.pi
                ends = axis.log_density(np.stack([cells.low[i], cells.high[i]]))
                peak = axis.log_density(np.clip(mode, cells.low[i], cells.high[i]))
                logs += Interval(ends.min(axis=0), peak)
                degree[i] = sum(axis.powers) * np.pi / 2 * cells.width[i]
        # The rule for an uncut cube has the density built in.
        return logs, degree * (cells.width < 1).any(axis=0)


class Cover(Cube, ABC):
    """Coordinates that cover a manifold, or as much of it as some functions can tell apart."""

    copies = 1
    """How many times each cell is to be taken. A cell's owner says which copy it is."""

    @abstractmethod
    def substitution(self, forms: Mapping[sympy.Symbol, Form]) -> Substitution:
        """Return the value, in ``variables``, of each symbol in which functions are written."""

    @abstractmethod
    def at(self, t: Array, owner: Array) -> tuple[ArrayGeometry, Array]:
        """Return the geometry at columns t, and the log volume element beyond the axes' own."""


class ChartCover(Cover):
    """The box of a chart."""

    def __init__(self, M: Submanifold, chart: EmbeddedChart, dps: int | None) -> None:
        self.manifold, self.model, self.chart = M, M.backend.model(dps), chart.sampled.chart
        axes = [CubeAxis(bool(x)) for x in self.chart.periodic[:, 0]]
        super().__init__(axes, precision.context(dps))

    def substitution(self, forms: Mapping[sympy.Symbol, Form]) -> Substitution:
        limits = zip(self.chart.limits, self.variables, strict=True)
        return {u: lo + (hi - lo) * t for (u, lo, hi), t in limits}

    def at(self, t: Array, owner: Array) -> tuple[ArrayGeometry, Array]:
        low, high = self.chart.ranges(self.ctx)
        frame = ChartFrame(self.chart, low + (high - low) * t, order=2)
        volume = frame.volume / self.chart.speed.prod()
        return ChartGeometry(self.model.space, frame), precision.log(volume)

    @cached_property
    def _tangents(self) -> Enclosure:
        M = self.manifold
        return Enclosure(M.backend.symbols, M.backend.real_coordinates).derivatives

    @np.errstate(all="ignore")
    def enclose(self, cells: Cells) -> tuple[Interval, Array]:
        chart = self.chart
        jet = self._tangents.jet(*(chart.low + chart.width * t for t in (cells.low, cells.high)))
        speeds = np.linalg.norm(jet.value.largest.reshape(chart.dim, -1, cells.size), axis=1)
        # The volume element is at most the product of the speeds (Hadamard). The lower bound only
        # tells which cells are negligible, by a wide margin, so the central value serves for it.
        central = ChartFrame(chart, chart.low + chart.width * cells.centre).volume
        logs = np.log(np.stack([central, speeds.prod(axis=0)]) / chart.speed.prod())
        return Interval(*logs), jet.joint_degree(chart.speed.min())


class GroupCover(Cover):
    """The angles of turns whose product sweeps an orbit uniformly."""

    def __init__(
        self, M: Submanifold, group: GroupAction, turns: list[Turn], dps: int | None
    ) -> None:
        super().__init__([CubeAxis(not x.powers, x.powers) for x in turns], precision.context(dps))
        self.manifold, self.group, self.turns, self.model = M, group, turns, M.backend.model(dps)
        for i, turn in enumerate(turns):
            spectrum = np.linalg.eigvalsh(precision.read(turn.generator, "a turn") * 1j)
            fastest = abs(spectrum).max() * (2 if M.backend.space.symmetry else 1)
            self.frequencies[i] = fastest * self.axes[i].angle(np.ones(1))[0]

    def substitution(self, forms: Mapping[sympy.Symbol, Form]) -> Substitution:
        M = self.manifold
        x = [sympy.Rational(entry) for entry in M.backend.space.to_reals(self.model.coarse.base)[0]]
        for turn, axis, t in [*zip(self.turns, self.axes, self.variables, strict=True)][::-1]:
            # exp(θξ) = Σ cos(ωθ)·Re P + sin(ωθ)·Im P, over the spectral projectors P of iξ.
            matrix = self.group.real_matrix(precision.read(turn.generator, "a turn"), turn.right)
            spectrum, vectors = np.linalg.eigh(matrix * (-1j if turn.right else 1j))
            span = axis.angle(np.ones(1))[0]
            moved: list[list[sympy.Expr]] = [[] for _ in x]
            for frequency in np.unique(spectrum.round(9)):
                own = abs(spectrum - frequency) < 1e-8
                projector = vectors[:, own] @ vectors[:, own].conj().T
                angle = t * sympy.Rational(spectrum[own].mean() * span * bool(frequency))
                for part, wave in ((projector.real, sympy.cos), (projector.imag, sympy.sin)):
                    for terms, row in zip(moved, part, strict=True):
                        terms.append(wave(angle) * Form(row, None).written(x))
            x = [sympy.Add(*terms) for terms in moved]
        return {symbol: form.written(x) for symbol, form in forms.items()}

    def at(self, t: Array, owner: Array) -> tuple[ArrayGeometry, Array]:
        angles = [axis.angle(row) for axis, row in zip(self.axes, t, strict=True)]
        points = self.group.sweep(self.turns, np.reshape(angles, t.shape))
        points = points if self.ctx else points.astype(self.model.base.dtype)
        return self.model.at(points), np.zeros(len(owner))
