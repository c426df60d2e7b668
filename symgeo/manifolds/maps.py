"""`Map`: a smooth map between two manifolds, written in the variables of the first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError, brief, require, within_memory
from symgeo.formula import Formula
from symgeo.formula.checked import Checked
from symgeo.manifolds import entries
from symgeo.manifolds.algorithms.integration import Landscape, landscape
from symgeo.manifolds.box import spread, trial_values
from symgeo.manifolds.declared import Declared
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.euclidean import Euclidean
from symgeo.manifolds.exact.calculus import calculus, needs, projector
from symgeo.manifolds.exact.charts import Extrinsic, converted
from symgeo.manifolds.families.base_points import exact_array, frozen
from symgeo.manifolds.jets import Jets
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.map_fields import ChartMapField, OrbitMapField


class Map(Declared):
    """The map that takes a point of ``source`` to ``expr``, an ambient point of ``target``.

    ``expr`` is written in ``source.variables``, and may hold further symbols. Calling the map
    gives images. The sizes of both manifolds must be numbers.

    >>> import symgeo as sg
    >>> sphere = sg.Sphere(3)
    >>> height = Map(sphere, sg.Euclidean(1), sphere.variables[2])
    >>> height.tension
    [-2·x₂]
    >>> height.energy_density([1, 0, 0])
    1.0
    """

    def __init__(self, source: Manifold, target: Manifold, expr: Any) -> None:
        for name, M in (("source", source), ("target", target)):
            if not isinstance(M, Manifold):
                raise SymgeoError(f"{name} must be a manifold of ambient points, not {brief(M)}")
            M.variables  # noqa: B018  This raises unless the sizes are numbers.
        self.source, self.target = source, target
        given = in_variables(source, exact_array(expr, "expr")[0])
        self._spelling = entries.spelt(target._space, given, "expr")
        self.expr = entries.arranged(target._space, self._spelling)
        """The image of ``source.variables``."""
        self._record(source, target, frozen(np.atleast_1d(given)))
        if not self.free_symbols:
            self._check_landing()
        else:
            next(concrete_instances(self), None)

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self.source._coordinates)

    @property
    def _domain(self) -> tuple[Any, ...]:
        return *self.source._domain, *self.target._domain

    def __repr__(self) -> str:
        return f"Map({self.source!r}, {self.target!r}, {entries.abridged(self.expr.tolist())})"

    @cached_property
    def _compiled(self) -> Checked:
        return Checked(self.source._coordinates, self._spelling)

    @property
    def _landscape(self) -> Landscape:
        return landscape(self.source, None, tuple(self._spelling))

    @cached_property
    def _probes(self) -> Array | None:
        """Columns of variables on each narrow feature, or None if some may be missed."""
        if not self._landscape.written.entries:
            return np.zeros((len(self.source._coordinates), 0))
        return self._landscape.probe_variables()

    def _check_landing(self) -> None:
        source, rng = self.source, np.random.default_rng(0)
        if isinstance(source, Embedded):
            values = spread(source._limits, rng.uniform(0.001, 0.999, (source.dim, 64)))
        else:
            draw = source.random_noise if isinstance(source, Euclidean) else source.random_point
            points = source._points(draw(64, rng=rng), "p", None)[0]
            values = source._frame(source._model().at(points)).variables
        if not isinstance(self.target, Euclidean) and self._probes is not None:
            values = np.hstack([values, self._probes])
        image = self._compiled(values)[0]
        if not (defined := np.isfinite(image).all(axis=0)).all() and (
            not isinstance(source, Euclidean) or not defined.any()
        ):
            raise SymgeoError("expr has no finite real value on part of the source")
        self._require_on_target(image[:, defined])

    def _require_on_target(self, image: Array) -> None:
        model = self.target._model()
        points = model.space.from_reals(image.T)
        with np.errstate(all="ignore"):
            defect = model.space.norm(model.project(points)[0] - points).max()
        if not defect <= 1e-10 * model.size:
            raise SymgeoError(
                f"the map does not land in {self.target!r}: an image lies {defect:.3g} from it"
            )

    def _evaluated(self, frame: Any, order: int) -> list[Array]:
        """Return the image and its derivatives. Where probes could not vouch for it, check it."""
        jets = frame.jets(self._compiled, order)
        if not isinstance(self.target, Euclidean) and self._probes is None:
            image = precision.rough(jets[0])
            if (defined := np.isfinite(image).all(axis=0)).any():
                self._require_on_target(image[:, defined])
        return jets

    @within_memory
    def __call__(self, p: Any, *, dps: int | None = None) -> Array:
        """Return the images of points."""
        if symbols := sorted(map(str, self.free_symbols)):
            raise SymgeoError(f"{self!r} needs a number for {', '.join(symbols)}: use subs")
        points, batch = self.source._points(p, "p", dps)
        if not len(points):
            return np.zeros(batch + self.target.shape)
        image = self._image(self.source._frame(self.source._model(dps).at(points)))
        require(precision.finite(image).all(axis=(1, 2)), batch, "the map has no value at p")
        return self.target._result(image, batch)

    def _image(self, frame: Any) -> Array:
        return self.target._space.from_reals(self._evaluated(frame, 0)[0].T)

    def _jets(self, frame: Any, dps: int | None, order: int = 2) -> Jets:
        """Return the numerical jets along the axes of a frame."""
        space = self.target._space
        image, first, *second = self._evaluated(frame, order)

        def tangent(z: Array) -> Array:
            there = self.target._model(dps).at(space.from_reals(np.nan_to_num(image).T))
            parts = (there.tangent(space.from_reals(x.T)) for x in z.reshape(-1, *image.shape))
            return np.reshape([space.to_reals(part).T for part in parts], z.shape)

        return Jets(None, first, lambda: second[0], lambda: frame.form, tangent)

    @cached_property
    def _primed(self) -> dict[sympy.Symbol, sympy.Symbol]:
        """New symbols for the coordinates of the image, if the target is a chart and needs them."""
        if not isinstance(self.target, Embedded):
            return {}
        same = self._spelling == self.target._spelling
        return {u: u if same else sympy.Symbol(f"{u.name}′") for u in self.target._coordinates}

    def _exact(
        self, more: Sequence[sympy.Expr] = (), work: float = 3e8, order: int = 2
    ) -> tuple[Any, Jets]:
        """Return the source's calculus, in a field that also holds ``more``, and the exact jets."""
        target, primed = self.target, list(self._primed.values())
        chart = [x.xreplace(self._primed) for x in target._spelling] if primed else []
        needed = needs(target) if order > 1 else []
        others = [*primed, *(() if primed else target._coordinates)]
        here = calculus(self.source, [*self._spelling, *more, *chart, *needed], others, work)
        first = here.partials(converted(here.field, self._spelling))

        def tangent(z: Array) -> Array:
            if primed:
                return Extrinsic(here.field, primed, chart).tangent(z)
            return z @ projector(here.field, target, self._spelling)

        return here, Jets(
            here.cometric,
            first,
            lambda: here.hessian(first),
            lambda: here.second_fundamental_form,
            tangent,
        )

    @lru_cache(maxsize=8)  # noqa: B019  The Formulas of one map share their work.
    def _derived(self, order: int) -> tuple[Any, Jets]:
        return self._exact(order=order)

    def _formula(self, name: str, vectors: str, scalar: bool) -> Formula:
        kind = ChartMapField if isinstance(self.source, Embedded) else OrbitMapField
        return kind(self, name, vectors, scalar)

    @cached_property
    def differential(self) -> Formula:
        """dγ(u) at p, an ambient vector of the target. Call it as (p, u)."""
        return self._formula("differential", "U", scalar=False)

    @cached_property
    def hessian(self) -> Formula:
        """∇dγ(u, v) at p, which is tangent to the target. Call it as (p, u, v)."""
        return self._formula("hessian", "UV", scalar=False)

    @cached_property
    def tension(self) -> Formula:
        """τ(γ), the trace of the Hessian. It is zero for a harmonic map. Call it as (p)."""
        return self._formula("tension", "", scalar=False)

    @cached_property
    def energy_density(self) -> Formula:
        """The squared norm of dγ, without a factor ½. Call it as (p)."""
        return self._formula("energy_density", "", scalar=True)

    @cached_property
    def ricci_term(self) -> Formula:
        """Σᵢⱼ⟨R(dγeᵢ, dγeⱼ)dγeⱼ, dγeᵢ⟩, with R the target's curvature. Call it as (p)."""
        return self._formula("ricci_term", "", scalar=True)


def in_variables(M: Manifold, expr: Any) -> Any:
    """Read the symbols that are named like a manifold's variables as those variables."""
    known = {symbol.name: symbol for symbol in (*M._coordinates, *M.free_symbols)}

    def renamed(x: sympy.Expr) -> sympy.Expr:
        return x.xreplace({s: known[s.name] for s in x.free_symbols if s.name in known})

    return np.frompyfunc(renamed, 1, 1)(expr)


def concrete_instances(declared: Any) -> Iterator[Any]:
    """List an object at arbitrary values of its symbols, wherever those make its manifolds.

    If it refuses all of them although the manifolds exist, the refusal is raised.
    """
    manifolds, refusal = [x for x in declared._arguments if isinstance(x, Manifold)], None
    for values in trial_values(declared.free_symbols):
        try:
            for M in manifolds:
                M._at(values)._model()
        except SymgeoError:
            continue
        try:
            yield declared._at(values)
        except SymgeoError as error:
            refusal = refusal or error
    if refusal:
        raise refusal
