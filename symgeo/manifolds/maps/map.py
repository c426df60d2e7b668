"""`Map`: a smooth map between two manifolds, written in the variables of the first."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, precision, stored_in
from symgeo.errors import SymgeoError, brief, require, within_memory
from symgeo.formula import Condition, Declared, Formula, exact_array, frozen, trial_values
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.interface import Submanifold, as_embedded
from symgeo.manifolds.maps.map_backend import MapBackend
from symgeo.manifolds.maps.map_fields import ChartMapField, OrbitMapField
from symgeo.manifolds.tensor_field import Signature


@stored_in("symgeo")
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

    def __init__(self, source: Submanifold, target: Submanifold, expr: Any) -> None:
        for name, M in (("source", source), ("target", target)):
            if not as_embedded(M):
                raise SymgeoError(f"{name} must be a manifold of ambient points, not {brief(M)}")
            M.variables  # noqa: B018  This raises unless the sizes are numbers.
        self.source, self.target = source, target
        given = source.backend.in_variables(exact_array(expr, "expr")[0])
        entries = real_coordinates.of_point(target.backend.space, given, "expr")
        self.backend = MapBackend(source, target, entries)
        """The numerical and exact derivatives, for code that extends this package."""
        self.expr = real_coordinates.arranged(target.backend.space, entries)
        """The image of ``source.variables``."""
        self._record(source, target, frozen(np.atleast_1d(given)))
        if not self.free_symbols:
            self.backend.check_landing()
        else:
            next(concrete_instances(self), None)

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self.source.backend.symbols)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions on the symbols under which the closed forms hold."""
        return *self.source.conditions, *self.target.conditions

    def __repr__(self) -> str:
        image = real_coordinates.abridged(self.expr.tolist())
        return f"Map({self.source!r}, {self.target!r}, {image})"

    @within_memory
    def __call__(self, p: Any, *, dps: int | None = None) -> Array:
        """Return the images of points."""
        if symbols := sorted(map(str, self.free_symbols)):
            raise SymgeoError(f"{self!r} needs a number for {', '.join(symbols)}: use subs")
        points, batch = self.source.backend.read_points(p, "p", dps)
        if not len(points):
            return np.zeros(batch + self.target.shape)
        image = self.backend.image(self.source.backend.frame_at(points, dps))
        require(precision.finite(image).all(axis=(1, 2)), batch, "the map has no value at p")
        return self.target.backend.write(image, batch)

    def _formula(self, signature: Signature) -> Formula:
        kind = ChartMapField if self.source.chart else OrbitMapField
        return kind(self, signature)

    @cached_property
    def differential(self) -> Formula:
        """dγ(u) at p, an ambient vector of the target. Call it as (p, u)."""
        return self._formula(Signature("differential", "U", "ambient", order=1))

    @cached_property
    def hessian(self) -> Formula:
        """∇dγ(u, v) at p, which is tangent to the target. Call it as (p, u, v)."""
        return self._formula(Signature("hessian", "UV", "ambient"))

    @cached_property
    def tension(self) -> Formula:
        """τ(γ), the trace of the Hessian. It is zero for a harmonic map. Call it as (p)."""
        return self._formula(Signature("tension", "", "ambient"))

    @cached_property
    def energy_density(self) -> Formula:
        """The squared norm of dγ, without a factor ½. Call it as (p)."""
        return self._formula(Signature("energy_density", order=1))

    @cached_property
    def ricci_term(self) -> Formula:
        """Σᵢⱼ⟨R(dγeᵢ, dγeⱼ)dγeⱼ, dγeᵢ⟩, with R the target's curvature. Call it as (p)."""
        return self._formula(Signature("ricci_term"))


def concrete_instances(declared: Any) -> Iterator[Any]:
    """List an object at arbitrary values of its symbols, wherever those make its manifolds.

    If it refuses all of them although the manifolds exist, the refusal is raised.
    """
    manifolds, refusal = [x for x in declared.arguments if as_embedded(x)], None
    for values in trial_values(declared.free_symbols):
        try:
            for M in manifolds:
                M.xreplace(values).backend.model()
        except SymgeoError:
            continue
        try:
            yield declared.xreplace(values)
        except SymgeoError as error:
            refusal = refusal or error
    if refusal:
        raise refusal
