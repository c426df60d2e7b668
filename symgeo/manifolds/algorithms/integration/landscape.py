"""`Landscape`: where on a manifold a density and some expressions have their detail."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo.errors import LimitExceeded
from symgeo.formula import Compiled
from symgeo.manifolds.algorithms.integration.cubes import ChartCover, Cover, Cube, GroupCover
from symgeo.manifolds.algorithms.integration.extremes import form_range, searched_range
from symgeo.manifolds.algorithms.integration.forms import Form, Reduction, total_degree
from symgeo.manifolds.algorithms.integration.levels import LevelCover
from symgeo.manifolds.algorithms.integration.mesh import MAX_DEGREE, Expressions, Partition, resolve
from symgeo.manifolds.algorithms.integration.polar import PolarCover, UnitSphere
from symgeo.manifolds.algorithms.integration.sampling import REPLICATES, uniform_points
from symgeo.manifolds.algorithms.integration.tempering import Tempering
from symgeo.manifolds.algorithms.integration.weight import ExponentialSum
from symgeo.manifolds.interface import Submanifold

MAX_MESHED_AXES = 4
"""The most angles whose cube is cut into cells."""
MAX_ANGLES = 16
"""The most angles of a cover. With more, Sobol' points do no better than random ones."""
MAX_PLAIN_DEGREE = 12
"""A polynomial up to this degree has no narrow feature, and needs no enclosure."""
DIFFUSE_RANGE, DIFFUSE_SPREAD = 16, 2
"""Uniform points serve for exp(a) if a has such a range or, when linear, such a deviation."""

Ranges = Sequence[tuple[sympy.Expr, sympy.Expr]]


class Landscape:
    """Where on a manifold a density and some expressions have their narrow features.

    It writes them in few variables (`reduced`), and finds cells that resolve them (`mesh`), or else
    samplers for the peaks (`temperings`), and points on every feature (`probes`). `of` builds one,
    and keeps it.

    Attributes
    ----------
    written : Expressions
        The density and those expressions that may have narrow features, as they were written.
    reduced : Expressions
        On an orbit, the same as functions of the symbols of ``forms``. Elsewhere, ``written``.
    forms : dict of Symbol to Form
        The forms on which those depend.
    polynomial_degree : int
        The highest degree of the other expressions, which are polynomials.
    """

    def __init__(
        self, M: Submanifold, density: sympy.Expr | None, entries: Sequence[sympy.Expr]
    ) -> None:
        self.manifold, self.entries = M, tuple(entries)
        degrees = [*map(total_degree, entries)]
        self.polynomial_degree = max((n for n in degrees if n <= MAX_PLAIN_DEGREE), default=0)
        detailed = [x for x, n in zip(entries, degrees, strict=True) if n > MAX_PLAIN_DEGREE]
        weight = None if density is None else ExponentialSum.of(M.backend.symbols, density)
        self.reduced = self.written = Expressions(M.backend.symbols, weight, detailed)
        self.forms: dict[sympy.Symbol, Form] = {}
        if M.group_action:
            self._reduction = reduction = Reduction(M)
            weight = weight and weight.rewritten((), reduction)
            detailed, self.forms = [*map(reduction, detailed)], dict(reduction.forms)
            self.reduced = Expressions((), weight, detailed).substituted(list(self.forms), {})

    @staticmethod
    @lru_cache(maxsize=64)
    def of(
        M: Submanifold, density: sympy.Expr | None = None, entries: tuple[sympy.Expr, ...] = ()
    ) -> Landscape:
        """Return the landscape of a density, or of none, and of expressions in ``M.variables``."""
        return Landscape(M, density, entries)

    @cached_property
    def all_forms(self) -> list[Form]:
        """The ``forms``, and then those of the polynomials."""
        for entry in self.entries:
            self._reduction(entry)
        return list(self._reduction.forms.values())

    def log_density(self, values: Array, order: int = 0) -> list[Array]:
        """Return the logarithm, and with ``order=1`` its gradient, at columns of the variables.

        It is evaluated by way of the forms, which is far quicker where there are many variables.
        """
        assert self.written.weight and self.reduced.weight
        if not self.forms or values.dtype == object:
            return self.written.weight.log(values, order)
        x, forms = values.T, self._forms_of_variables
        logs = self.reduced.weight.log(np.array([form(x) for form in forms]), order)
        if order:
            rates = zip(logs[1], forms, strict=True)
            logs[1] = np.expand_dims(sum(rate * form.gradient(x).T for rate, form in rates), 1)
        return logs

    @cached_property
    def _forms_of_variables(self) -> list[Form]:
        return [form.restricted(self.manifold.backend.places) for form in self.forms.values()]

    @cached_property
    def ranges(self) -> Ranges:
        """Bounds on each variable of ``reduced``: a form, or a coordinate of a chart or of ℝⁿ."""
        M = self.manifold
        if M.group_action:
            return [form_range(M, form, search=False) for form in self.forms.values()]
        whole = [(x, -sympy.oo, sympy.oo) for x in M.backend.symbols]
        return [(lo, hi) for _, lo, hi in (M.chart.limits if M.chart else whole)]

    @cached_property
    def searched_ranges(self) -> Ranges:
        """Bounds on each form that a search has tightened."""
        return [form_range(self.manifold, form, search=True) for form in self.forms.values()]

    def on_box(self, ranges: Ranges) -> Expressions:
        """Return the functions on a unit cube, whose axes run through ranges of their variables."""
        axes = Cube.plain(len(ranges)).variables
        columns = zip(self.reduced.variables, axes, ranges, strict=True)
        return self.reduced.substituted(axes, {x: lo + (hi - lo) * t for x, t, (lo, hi) in columns})

    def on_cover(self, cover: Cover) -> Expressions:
        """Return the functions in the coordinates of a cover."""
        return self.reduced.substituted(cover.variables, cover.substitution(self.forms))

    @cached_property
    def _box_degree(self) -> float | None:
        """The detail in the factors, the exponents and the entries, unless it is too much."""
        if not self.forms:
            return 0.0
        plain = Expressions(self.reduced.variables, None, self.reduced.parts)
        for name in ("ranges", "searched_ranges"):  # The second is found only if it is needed.
            ends = np.array(getattr(self, name), dtype=float).T[..., None]
            if (degree := plain.enclosure.jet(*ends).degree.max()) <= MAX_DEGREE:
                return float(degree)
        return None

    def _is_diffuse(self, exponent: sympy.Expr) -> bool:
        """Say whether uniform points see all that matters of exp(exponent), as it was written."""
        M, form = self.manifold, self._reduction.as_form(exponent)
        if form is None:
            function = Compiled(M.backend.symbols, [exponent])
            return bool(np.ptp(searched_range(M, function)) <= DIFFUSE_RANGE)
        deviation = np.linalg.norm(form.linear) * M.backend.model().size / np.sqrt(max(M.dim, 1))
        low, high = form_range(M, form, search=False)
        concentrated = form.quadratic is not None or deviation > DIFFUSE_SPREAD
        return bool(high - low <= DIFFUSE_RANGE or not concentrated)

    @cached_property
    def peaks(self) -> list[Form] | None:
        """The forms q of the density's sharp terms exp(q), or None if other detail is as fine."""
        if not self.manifold.group_action or self._box_degree is None:
            return None
        weight, inner = self.written.weight, sympy.Tuple(*self.written.parts)
        nested = inner.atoms(sympy.exp, sympy.cosh, sympy.sinh)
        if not all(self._is_diffuse(x.args[0]) for x in nested):
            return None
        sharp = [a for a in weight.exponents if not self._is_diffuse(a)] if weight else []
        forms = [form for a in sharp if (form := self._reduction.as_form(a)) is not None]
        return forms if len(forms) == len(sharp) else None

    @property
    def diffuse(self) -> bool:
        """Whether uniform points of an orbit see all the detail."""
        return self.peaks == []

    @cached_property
    def log_scale(self) -> float:
        """The rough size of the logarithm of a diffuse density."""
        M = self.manifold
        values = M.backend.frame_at(M.backend.model().base).variables
        return float(self.log_density(values)[0].item()) if self.written.weight else 0.0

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
