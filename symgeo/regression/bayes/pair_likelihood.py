"""`PairLikelihood`: that of one problem, and where in the family to look for its posterior."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from symgeo._core import Array
from symgeo._solvers import Outcome
from symgeo.regression.bayes.peaks import LogDensity
from symgeo.regression.bayes.sequential_monte_carlo import Reference
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.families.parametric import Parametric
from symgeo.regression.least_squares.solve import Solution, solve
from symgeo.regression.losses import Chordal, Differenced
from symgeo.regression.pairs import Pairs


@dataclass(frozen=True)
class PairLikelihood:
    """The function exp(total·the mean log-likelihood of the pairs)."""

    family: Family
    pairs: Pairs
    total: float
    function: Callable[[Array, Array], Array] | None
    """The logarithm of a response's density given the image. None is −½|y − γx|²."""
    flat_prior: bool
    """Whether the prior is flat, so that the data alone must determine the map."""

    @cached_property
    def density(self) -> LogDensity:
        """The logarithm of the likelihood."""
        family, pairs, total, function = self.family, self.pairs, self.total, self.function
        units = np.ones((1, family.dim))
        if function:
            negative = Differenced(family, pairs, units, lambda y, z: -function(y, z))
            return lambda points: -total * negative.value(np.zeros(len(points), int), points)
        if isinstance(family, Matrices):
            few = pairs.condensed()
            return partial(_quadratic, total, few.x[0].T, few.y[0].T)
        chordal = Chordal(family, pairs, units)
        return lambda points: -total / 2 * chordal.value(np.zeros(len(points), int), points)

    @cached_property
    def slope(self) -> Array | None:
        """The matrix F for which it is a multiple of exp⟨F, γ⟩, if there is one."""
        linear = isinstance(self.family, Orbits) and self.family.rigid and not self.function
        return self.total * self.pairs.moments[0][0] if linear else None

    @cached_property
    def fit(self) -> Solution:
        """The map of least squares."""
        return solve(self.family, self.pairs, "chordal")

    @property
    def _ranges(self) -> tuple[Array, Array]:
        family, endless = self.family, np.full(self.family.dim, np.inf)
        return (family.lo, family.hi) if isinstance(family, Parametric) else (-endless, endless)

    @property
    def bounded(self) -> bool:
        """Whether the family is compact."""
        return isinstance(self.family, Orbits) or bool(np.isfinite(self._ranges).all())

    @cached_property
    def _location(self) -> tuple[Array, Array]:
        """A map, and steps from it in each coordinate, within which to expect the posterior.

        A step is a third of a finite range, or else three standard errors where those are known.
        """
        family, centre, (lo, hi) = self.family, self.family.centres(1), self._ranges
        scales = family.units(self.pairs, centre)[0]
        if not self.bounded:
            if self.flat_prior:
                self.fit.checked(())
            if found := self.fit.outcome[0] == Outcome.FOUND:
                centre = self.fit.points
            if found and self.total and not self.function:
                information = self.total * family.gram(self.pairs, centre)[0]
                scales = 3 * np.sqrt(np.linalg.inv(information).diagonal())
        return centre, np.where(np.isinf(hi - lo), scales, (hi - lo) / 3)

    @cached_property
    def reference(self) -> Reference:
        """The uniform distribution or, in unbounded coordinates, a wide Student's t₃."""
        family = self.family
        if isinstance(family, Orbits):
            return Reference(family.random, lambda points: np.zeros(len(points)))
        (lo, hi), (centre, scales) = self._ranges, self._location
        free = np.isinf(hi - lo)
        if isinstance(family, Parametric):
            lo, hi = lo - centre, hi - centre

        def draw(count: int, rng: np.random.Generator) -> Array:
            wide = scales * rng.standard_t(3, (count, family.dim))
            uniform = np.where(free, 0, lo) + 3 * scales * rng.random(wide.shape)
            return centre + family.tangents(family.basis(centre), np.where(free, wide, uniform))

        def density(points: Array) -> Array:
            steps = family.coordinates(centre, points)
            logs = -2 * np.log1p((steps / scales)[:, free] ** 2 / 3).sum(axis=1)
            return np.where(((steps >= lo) & (steps <= hi)).all(axis=1), logs, -np.inf)

        return Reference(draw, density)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return maps from all over the family, each with a long step in each coordinate.

        In coordinates without bounds, half are near the fit and half on the scale of the data.
        """
        family, points = self.family, self.reference.draw(count, rng)
        scales = np.tile(self._location[1], (count, 1))
        if not self.bounded:
            centres = family.centres(len(points[::2]))
            scales[::2] = family.units(self.pairs, centres[:1])
            points[::2] = family.scatter(centres, scales[::2], rng)
        return points, scales


def _quadratic(total: float, x: Array, y: Array, points: Array) -> Array:
    """Return −½·total·|γx − y|², with the vectors as columns."""
    gaps = (points.reshape(-1, len(x)) @ x).reshape(len(points), y.size) - y.ravel()
    return -total / 2 * np.vecdot(gaps, gaps)
