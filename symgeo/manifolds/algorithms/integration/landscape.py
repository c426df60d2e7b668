"""`Landscape`: where on a manifold a density and some expressions have their detail."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo.errors import LimitExceeded
from symgeo.manifolds.algorithms.integration.cubes import ChartCover, Cover, Cube, GroupCover
from symgeo.manifolds.algorithms.integration.levels import LevelCover
from symgeo.manifolds.algorithms.integration.mesh import MAX_DEGREE, Partition, resolve
from symgeo.manifolds.algorithms.integration.polar import PolarCover, UnitSphere
from symgeo.manifolds.algorithms.integration.reduced import ReducedFunctions
from symgeo.manifolds.algorithms.integration.sampling import REPLICATES, uniform_points
from symgeo.manifolds.algorithms.integration.tempering import Tempering
from symgeo.manifolds.interface import Submanifold

MAX_MESHED_AXES = 4
"""The most angles whose cube is cut into cells."""
MAX_ANGLES = 16
"""The most angles of a cover. With more, Sobol' points do no better than random ones."""


class Landscape(ReducedFunctions):
    """Where on a manifold a density and some expressions have their narrow features.

    It finds coordinates and cells that resolve them (`mesh`), or else samplers for the peaks
    (`temperings`), and points on every feature (`probes`). `of` builds one, and keeps it.
    """

    @staticmethod
    @lru_cache(maxsize=64)
    def of(
        M: Submanifold, density: sympy.Expr | None = None, entries: tuple[sympy.Expr, ...] = ()
    ) -> Landscape:
        """Return the landscape of a density, or of none, and of expressions in ``M.variables``."""
        return Landscape(M, density, entries)

    @cached_property
    def cover(self) -> Cover | None:
        """Coordinates for all that the functions can tell apart, if there are few enough."""
        M = self.manifold
        if M.chart or not (sphere := UnitSphere.of(M, self.all_forms)):
            return self._whole_cover(None)
        directions = sphere.directions(self.all_forms)
        return PolarCover(sphere, directions) if len(directions) <= MAX_ANGLES else None

    def _whole_cover(self, dps: int | None) -> Cover | None:
        """Return coordinates for all of the manifold, which serve at any precision."""
        M = self.manifold
        if M.chart:
            return ChartCover(M, M.chart, dps)
        assert M.group_action
        turns = M.group_action.turns(precision.context(dps)) if M.dim <= MAX_ANGLES else None
        return None if turns is None else GroupCover(M, M.group_action, turns, dps)

    def mesh(self, dps: int | None = None) -> tuple[Cover, Partition] | None:
        """Return coordinates, and cells in them that hide no detail, if few enough cells do."""
        return self._mesh if dps is None else self._partitioned(self._whole_cover(dps))

    @cached_property
    def _mesh(self) -> tuple[Cover, Partition] | None:
        """The `mesh` in float64, where a sphere also has covers by levels and by random frames."""
        forms = list(self.forms.values())
        if not (forms and (sphere := UnitSphere.of(self.manifold, self.all_forms))):
            return self._partitioned(self.cover)
        if len(forms) == 1 and not self.entries and sphere.size > 2:
            linear, quadratic = sphere.lifted(forms[0])
            if quadratic is not None and not linear.any() and len(sphere.directions(forms)) > 1:
                return self._partitioned(LevelCover(sphere, quadratic))
        many = not self.cover or len(self.cover.axes) > MAX_MESHED_AXES
        if many and not self.diffuse and len(own := sphere.directions(forms)) < MAX_MESHED_AXES:
            return self._partitioned(PolarCover(sphere, own, frames=REPLICATES))
        return self._partitioned(self.cover)

    def _partitioned(self, cover: Cover | None) -> tuple[Cover, Partition] | None:
        """Cut a cover of few axes into cells. One of many serves whole for diffuse functions."""
        if cover and (self.manifold.chart or len(cover.axes) <= MAX_MESHED_AXES):
            partition = resolve(cover, self.on_cover(cover), self.polynomial_degree)
            return partition and (cover, partition)
        if cover is None or not self.diffuse:
            return None
        # A form goes through its range in half a period at least.
        rate = max(self.polynomial_degree, (self._box_degree or 0) / 2)
        return cover, Partition.uncut(cover, rate, self.log_scale)

    @cached_property
    def temperings(self) -> list[Tempering]:
        """A sampler for each of `peaks`. This raises if those do not account for the detail."""
        if self.peaks is None:
            raise LimitExceeded(
                f"the map or the prior has detail too fine to resolve on {self.manifold!r}: past "
                f"{MAX_MESHED_AXES} angles, a peak must be a term exp(q), q linear or quadratic"
            )
        return [Tempering(self.manifold, form, seed) for seed, form in enumerate(self.peaks)]

    @cached_property
    def probes(self) -> Array:
        """Points among which some lie on every feature: a few in each cell, or on each peak."""
        M, rng = self.manifold, np.random.default_rng(0)
        found = [uniform_points(M, 256, rng)]
        if self._mesh is None:
            found += [M.backend.space.from_reals(x.particles[::8]) for x in self.temperings]
        elif not self._mesh[1].whole:
            cover, mesh = self._mesh
            t, owner = mesh.scattered(rng)
            found.append(cover.at(t, owner + rng.integers(cover.copies, size=len(owner)))[0].point)
        return np.concatenate(found)

    @cached_property
    def finest_rate(self) -> float:
        """The radians, or powers of e, that the detail goes through in a unit of length, at most.

        It is read from the degrees of cells about the probes, which shrink until those are small.
        """
        M, reduced = self.manifold, self.reduced
        if not (reduced.variables and reduced.parts):
            return 0.0
        model = M.backend.model()
        frame = M.backend.frame(geometry := model.at(self.probes))
        if M.chart:
            centres, speeds, bends = frame.variables, 1 / M.chart.sampled.chart.speed, np.zeros(1)
        else:
            x, space, forms = frame.x.T, M.backend.space, self.forms.values()
            centres = np.array([form(x) for form in forms])
            slopes = [space.symmetrise(space.from_reals(form.gradient(x))) for form in forms]
            speeds = np.array([space.norm(geometry.tangent(slope)) for slope in slopes])
            bends = 2 * model.max_curvature * np.c_[[space.norm(slope).max() for slope in slopes]]
        ends = np.array(self.ranges, dtype=float).T[..., None]
        for length in model.reach * 4.0 ** -np.arange(16):
            # By Taylor's theorem, a variable changes by about this within half of that length.
            change = length * (speeds + length * bends) / 2
            cell = [(centres + side * change).clip(*ends) for side in (-1, 1)]
            degrees = [reduced.enclosure.jet(*cell).degree.max(axis=1, initial=0)]
            degrees += reduced.weight.enclose(*cell)[2:] if reduced.weight else []
            if (degree := np.nan_to_num(degrees, posinf=0).max()) <= MAX_DEGREE / 4:
                break
        return float(degree / length)

    def probe_variables(self) -> Array | None:
        """Return the variables, as columns, at points on every feature; None if that is too hard.

        Unlike `probes`, this serves a flat space and a chart that is open or crosses itself.
        """
        M = self.manifold
        if M.group_action:
            if self._mesh[1].broken.any() if self._mesh else not self.diffuse:
                return None
            return M.backend.frame_at(self.probes).variables
        if sympy.Tuple(*self.ranges).has(sympy.oo, -sympy.oo):
            return None
        mesh = resolve(Cube.plain(M.dim), self.on_box(self.ranges))
        if mesh is None or mesh.broken.any():
            return None
        low, high = np.array(self.ranges, dtype=float).T[..., None]
        return low + (high - low) * mesh.scattered(np.random.default_rng(0))[0]
