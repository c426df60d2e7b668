"""`Landscape`: where on a manifold a density and some expressions have their detail."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo.errors import LimitExceeded
from symgeo.formula import Compiled
from symgeo.manifolds.algorithms.integration.cubes import ChartCover, Cover, Cube, GroupCover
from symgeo.manifolds.algorithms.integration.extremes import form_range, searched_range
from symgeo.manifolds.algorithms.integration.forms import Form, Reduction, total_degree
from symgeo.manifolds.algorithms.integration.levels import LevelCover
from symgeo.manifolds.algorithms.integration.mesh import MAX_DEGREE, Expressions, Mesh, resolve
from symgeo.manifolds.algorithms.integration.polar import PolarCover, UnitSphere
from symgeo.manifolds.algorithms.integration.sampling import REPLICATES, uniform_points
from symgeo.manifolds.algorithms.integration.tempering import Tempering
from symgeo.manifolds.algorithms.integration.weight import ExponentialSum
from symgeo.manifolds.interface import Submanifold

MAX_PLAIN_DEGREE = 12
"""A polynomial up to this degree has no narrow feature, and needs no enclosure."""
MAX_MESHED_AXES = 4
MAX_ANGLES = 16
GENTLE_RANGE, GENTLE_SPREAD = 16, 2
"""Uniform points serve for exp(a) if a has such a range or, when linear, such a deviation."""


class Box(NamedTuple):
    """The detail as functions on a unit cube, which holds all the values that it takes."""

    functions: Expressions
    attained: bool
    """Whether the manifold takes all the values in the cube."""
    angular: bool = False
    """Whether the axes are angles, which go on past the faces."""


class Landscape:
    """A density and further expressions in a manifold's variables. Build it with `of`.

    On an orbit they are held as functions of ``forms``. ``detail`` holds the density, and those
    expressions that are not plain polynomials.
    """

    def __init__(
        self, M: Submanifold, density: sympy.Expr | None, entries: Sequence[sympy.Expr]
    ) -> None:
        self.manifold, self.entries = M, tuple(entries)
        degrees = [*map(total_degree, entries)]
        self.polynomial_degree = max((n for n in degrees if n <= MAX_PLAIN_DEGREE), default=0)
        detailed = [x for x, n in zip(entries, degrees, strict=True) if n > MAX_PLAIN_DEGREE]
        weight = None if density is None else ExponentialSum.of(M.backend.symbols, density)
        self.detail = self.written = Expressions(M.backend.symbols, weight, detailed)
        self.forms: dict[sympy.Symbol, Form] = {}
        if M.group_action:
            self._reduction = reduction = Reduction(M)
            weight = weight and weight.rewritten((), reduction)
            detailed, self.forms = [*map(reduction, detailed)], dict(reduction.forms)
            self.detail = Expressions((), weight, detailed).substituted(list(self.forms), {})

    @staticmethod
    @lru_cache(maxsize=64)
    def of(
        M: Submanifold, density: sympy.Expr | None, entries: tuple[sympy.Expr, ...] = ()
    ) -> Landscape:
        """Return the landscape of a density, or of none, and of expressions in ``M.variables``."""
        return Landscape(M, density, entries)

    @cached_property
    def _all_forms(self) -> list[Form]:
        """The forms of the detail, and then those of the plain polynomials."""
        for entry in self.entries:
            self._reduction(entry)
        return list(self._reduction.forms.values())

    def log_density(self, values: Array, order: int = 0) -> list[Array]:
        """Return the logarithm and its derivatives at columns of the variables."""
        assert self.written.weight and self.detail.weight
        if not self.forms or values.dtype == object:
            return self.written.weight.log(values, order)
        x, forms = values.T, self._forms_of_variables
        value, *slopes = self.detail.weight.log(np.array([form(x) for form in forms]), order)
        for outer in slopes:
            chain = sum(rate * form.gradient(x).T for rate, form in zip(outer, forms, strict=True))
            return [value, np.expand_dims(chain, 1)]
        return [value]

    @cached_property
    def _forms_of_variables(self) -> list[Form]:
        return [form.restricted(self.manifold.backend.places) for form in self.forms.values()]

    def cover(self, dps: int | None = None) -> Cover | None:
        """Return coordinates for all that the functions can tell apart, if there are few enough."""
        return self._cover if dps is None else self._plain_cover(dps)

    def _plain_cover(self, dps: int | None) -> Cover | None:
        M = self.manifold
        if M.chart:
            return ChartCover(M, M.chart, dps)
        assert M.group_action
        turns = M.group_action.turns(precision.context(dps)) if M.dim <= MAX_ANGLES else None
        return None if turns is None else GroupCover(M, M.group_action, turns, dps)

    @cached_property
    def _cover(self) -> Cover | None:
        M = self.manifold
        if M.chart or not (sphere := UnitSphere.of(M, self._all_forms)):
            return self._plain_cover(None)
        directions = sphere.directions(self._all_forms)
        return PolarCover(sphere, directions) if len(directions) <= MAX_ANGLES else None

    def boxes(self) -> Iterator[Box]:
        """List ways to search the detail, the quickest first."""
        M = self.manifold
        if not M.group_action:
            yield Box(self._on_box(self._limits), attained=True)
            return
        yield Box(self._on_box(self._ranges), attained=False)
        sphere = UnitSphere.of(M, self.forms.values())
        cover = (
            PolarCover(sphere, sphere.directions(self.forms.values())) if sphere else self._cover
        )
        if cover and len(cover.axes) <= MAX_MESHED_AXES:
            yield Box(self._on_cover(cover), attained=True, angular=True)
        else:
            yield Box(self._on_box(self._searched_ranges), attained=len(self.forms) == 1)

    @property
    def _limits(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        M = self.manifold
        whole = [(x, -sympy.oo, sympy.oo) for x in M.backend.symbols]
        return [(lo, hi) for _, lo, hi in (M.chart.limits if M.chart else whole)]

    @cached_property
    def _ranges(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        return [form_range(self.manifold, form, search=False) for form in self.forms.values()]

    @cached_property
    def _searched_ranges(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        return [form_range(self.manifold, form, search=True) for form in self.forms.values()]

    def _on_box(self, limits: Sequence[tuple[sympy.Expr, sympy.Expr]]) -> Expressions:
        cube = Cube.plain(len(limits))
        values = [lo + (hi - lo) * t for t, (lo, hi) in zip(cube.variables, limits, strict=True)]
        return self.detail.substituted(
            cube.variables, dict(zip(self.detail.variables, values, strict=True))
        )

    def _on_cover(self, cover: Cover) -> Expressions:
        return self.detail.substituted(cover.variables, cover.substitution(self.forms))

    def _resolved(self, cover: Cover) -> tuple[Cover, Mesh] | None:
        mesh = resolve(cover, self._on_cover(cover), self.polynomial_degree)
        return None if mesh is None else (cover, mesh)

    def mesh(self, dps: int | None = None) -> tuple[Cover, Mesh] | None:
        """Return coordinates, and cells in them that hide no detail, if few enough cells do."""
        if dps is None:
            return self._mesh
        cover = self.cover(dps)
        return self._resolved(cover) if cover and self._meshable(cover) else self._uncut(cover)

    def _meshable(self, cover: Cover) -> bool:
        return isinstance(cover, ChartCover) or len(cover.axes) <= MAX_MESHED_AXES

    @cached_property
    def _mesh(self) -> tuple[Cover, Mesh] | None:
        M, forms = self.manifold, list(self.forms.values())
        sphere = UnitSphere.of(M, self._all_forms) if forms else None
        if sphere and len(forms) == 1 and not self.entries and sphere.size > 2:
            linear, quadratic = sphere.lifted(forms[0])
            if quadratic is not None and not linear.any() and len(sphere.directions(forms)) > 1:
                return self._resolved(LevelCover(sphere, quadratic))
        if self._cover and self._meshable(self._cover):
            return self._resolved(self._cover)
        if (
            sphere
            and not self.diffuse
            and len(directions := sphere.directions(forms)) < MAX_MESHED_AXES
        ):
            return self._resolved(PolarCover(sphere, directions, frames=REPLICATES))
        return self._uncut(self._cover)

    def _uncut(self, cover: Cover | None) -> tuple[Cover, Mesh] | None:
        if cover is None or not self.diffuse:
            return None
        # A form goes through its range in half a period at least.
        rate = max(self.polynomial_degree, (self._box_degree or 0) / 2)
        return cover, Mesh.uncut(cover, rate, self.log_scale)

    @cached_property
    def _box_degree(self) -> float | None:
        """The detail in the factors, the exponents and the entries, unless it is too much."""
        if not self.forms:
            return 0.0
        plain = Expressions(self.detail.variables, None, self.detail.parts)
        for name in ("_ranges", "_searched_ranges"):
            ends = np.array(getattr(self, name), dtype=float).T[..., None]
            if (degree := plain.enclosure.jet(*ends).degree.max()) <= MAX_DEGREE:
                return float(degree)
        return None

    def _is_gentle(self, exponent: sympy.Expr) -> bool:
        """Say whether uniform points see all that matters of exp(exponent), as it was written."""
        M, form = self.manifold, self._reduction.as_form(exponent)
        if form is None:
            function = Compiled(M.backend.symbols, [exponent])
            return bool(np.ptp(searched_range(M, function)) <= GENTLE_RANGE)
        deviation = np.linalg.norm(form.linear) * M.backend.model().size / np.sqrt(max(M.dim, 1))
        low, high = form_range(M, form, search=False)
        return bool(
            high - low <= GENTLE_RANGE or (form.quadratic is None and deviation <= GENTLE_SPREAD)
        )

    @cached_property
    def peaks(self) -> list[Form] | None:
        """The density's steep exponents, or None if other detail is too fine to sample."""
        if not self.manifold.group_action or self._box_degree is None:
            return None
        weight, inner = self.written.weight, sympy.Tuple(*self.written.parts)
        if not all(
            self._is_gentle(x.args[0]) for x in inner.atoms(sympy.exp, sympy.cosh, sympy.sinh)
        ):
            return None
        sharp = [a for a in weight.exponents if not self._is_gentle(a)] if weight else []
        forms = [form for a in sharp if (form := self._reduction.as_form(a)) is not None]
        return forms if len(forms) == len(sharp) else None

    @property
    def diffuse(self) -> bool:
        """Whether uniform points of an orbit see all the detail."""
        return self.peaks == []

    @cached_property
    def log_scale(self) -> float:
        """The rough size of the logarithm of a gentle density."""
        M = self.manifold
        values = M.backend.frame_at(M.backend.model().base).variables
        return float(self.log_density(values)[0].item()) if self.written.weight else 0.0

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
        M, detail = self.manifold, self.detail
        if not (detail.variables and detail.parts):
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
            bends = (
                2 * model.max_curvature * np.array([[space.norm(slope).max()] for slope in slopes])
            )
        ends = np.array(self._ranges if self.forms else self._limits, dtype=float).T[..., None]
        for length in model.reach * 4.0 ** -np.arange(16):
            change = length * (speeds + length * bends) / 2
            cell = [(centres + side * change).clip(*ends) for side in (-1, 1)]
            degrees = [detail.enclosure.jet(*cell).degree.max(axis=1, initial=0)]
            degrees += detail.weight.enclose(*cell)[2:] if detail.weight else []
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
        if sympy.Tuple(*self._limits).has(sympy.oo, -sympy.oo):
            return None
        mesh = resolve(Cube.plain(M.dim), self._on_box(self._limits))
        if mesh is None or mesh.broken.any():
            return None
        low, high = np.array(self._limits, dtype=float).T[..., None]
        return low + (high - low) * mesh.scattered(np.random.default_rng(0))[0]
