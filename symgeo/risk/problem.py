"""`Problem`: a manifold or a map with a prior, checked, and Theorem 1.1 at each of its points."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, linalg, precision, stored_in
from symgeo.errors import SymgeoError, brief
from symgeo.formula import Declared, trial_values
from symgeo.manifolds import (
    Jets,
    Landscape,
    Map,
    indices,
    require_smooth,
)
from symgeo.manifolds.interface import Compact, Frame, Submanifold, as_embedded
from symgeo.risk.priors import LinearPrior, Prior, require_density


def second_order(jets: Jets, score: Array | None) -> list[Any]:
    """Return the terms of the coefficient of ε⁴ at a point. ``score`` is d log λ."""
    drift = jets.tension if score is None else jets.tension + jets.push(score)
    return [jets.extension_norm2, -indices.dot(drift, drift), jets.ricci_term * -2 / 3]


def flat_second_order(geometry: Any) -> Any:
    """Return that coefficient for the identity map under the flat prior."""
    return geometry.second_fundamental_form_norm2() - geometry.scalar_curvature() * 2 / 3


@lru_cache(maxsize=64)
def _boundary(M: Compact) -> str | None:
    return M.boundary()


@stored_in("symgeo.storage")
class Problem(Declared):
    """To estimate γ(θ) from θ plus noise, where γ is the identity if ``map`` is None."""

    def __init__(self, what: Any, prior: Any) -> None:
        self.map = what if isinstance(what, Map) else None
        if not self.map and not as_embedded(what):
            raise SymgeoError(
                f"what must be a manifold, such as Sphere(3), or a Map, not {brief(what)}"
            )
        if prior is not None and not isinstance(prior, Prior):
            raise SymgeoError(f"prior must be None, a Prior or a LinearPrior, not {brief(prior)}")
        self.source: Submanifold = self.map.source if self.map else what
        self.target: Submanifold = self.map.target if self.map else what
        if (compact := self.source.compact) is None:
            fault = "has an infinite box" if self.source.chart else "is unbounded"
            raise SymgeoError(f"a risk needs a closed manifold, and {self.source!r} {fault}")
        if type(prior) is Prior:
            prior = Prior(prior._on(self.source))
            prior = None if prior.expr.is_number and prior.expr.is_positive else prior
        self.prior: Prior | None = prior
        self._record(what, prior)
        if face := _boundary(compact):
            raise SymgeoError(
                f"a risk needs a closed manifold, but this one has a boundary or a corner at {face}"
            )
        if isinstance(prior, LinearPrior):
            prior._on(self.source)
        if self.free_symbols:
            self._check_with_trial_values()
            return
        if prior:
            require_density(self.source, prior)
        if self.map:
            require_smooth(self.map.backend.landscape, "map")

    def _check_with_trial_values(self) -> None:
        """Raise if the map or the prior has a break at all of some arbitrary values."""
        given = [("prior", self.prior._on(self.source))] if type(self.prior) is Prior else []
        for name, expr in given + (
            [("map", sympy.Tuple(*self.map.backend.real_coordinates))] if self.map else []
        ):
            refusal = None
            for values in trial_values(self.free_symbols):
                try:
                    M, concrete = self.source.xreplace(values), expr.xreplace(values)
                    M.backend.model()
                except SymgeoError:
                    continue
                scene = (
                    Landscape.of(M, concrete)
                    if name == "prior"
                    else Landscape.of(M, None, concrete.args)
                )
                try:
                    require_smooth(scene, name)
                    refusal = None
                    break
                except SymgeoError as error:
                    refusal = refusal or error
            if refusal:
                raise refusal

    @cached_property
    def landscape(self) -> Landscape:
        """Where on the source the prior and the map have their detail."""
        entries = tuple(self.map.backend.real_coordinates) if self.map else ()
        return (
            self.prior._landscape(self.source, entries)
            if self.prior
            else Landscape.of(self.source, None, entries)
        )

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self.source.backend.symbols) if self.prior else set()

    @property
    def homogeneous(self) -> bool:
        """Whether the problem looks the same from every point."""
        return bool(self.source.group_action) and not self.map and not self.prior

    def require_numbers(self) -> None:
        """Raise if a symbol is left."""
        if symbols := ", ".join(sorted(map(str, self.free_symbols))):
            owner = self.arguments[0] if self.arguments[0].free_symbols else self.prior
            raise SymgeoError(f"{owner!r} needs a number for {symbols} to do this")

    def log_density(self, frame: Frame) -> tuple[Array, Array | None]:
        """Return the logarithm of the prior before it is normalised, and its gradient."""
        if not self.prior:
            return 0 * frame.x[0], None
        return self.prior._log_weigh(self.source, frame)

    @cached_property
    def cost(self) -> int:
        """The work of a point, relative to the simplest."""
        size = self.source.backend.space.entries
        if self.map or self.source.chart:
            return (
                1 + (self.source.dim**2 + size) * (size + self.target.backend.space.entries) // 30
            )
        return 1 + size // 30

    def estimate(self, x: Array, variance: Any, dps: int | None) -> tuple[Array, Array]:
        """Return the Bayes estimates for a batch, and the outcomes of projecting it."""
        model, space = self.source.backend.model(dps), self.target.backend.space
        point, outcome = model.project(x)
        if not self.map and not self.prior:
            return point, outcome
        frame = self.source.backend.frame(model.at(point))
        step = self.log_density(frame)[1]
        if self.map:
            jets = self.map.backend.jets(frame, dps)
            point = self.map.backend.image(frame)
            step = jets.tension / 2 + (0 if step is None else jets.push(frame.along(step)))
        assert step is not None
        if not precision.finite(step).all():
            raise SymgeoError("the map or the prior has no finite derivative at a nearest point")
        velocity = linalg.times(np.asarray(variance), space.from_reals(step.T))
        self.target.backend.limit_length(velocity, (), dps)
        return self.target.backend.model(dps).geodesics.exp(point, velocity), outcome

    def truth(self, frame: Frame) -> Array:
        """Return γ at the points of a frame."""
        return (
            self.map.backend.image(frame)
            if self.map
            else self.source.backend.space.from_reals(frame.x.T)
        )
