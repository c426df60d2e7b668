"""`Problem`: a manifold or a map with a prior, checked, and Theorem 1.1 at each of its points."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError, brief
from symgeo.manifolds import indices
from symgeo.manifolds.algorithms.integration import Landscape, landscape
from symgeo.manifolds.box import trial_values
from symgeo.manifolds.declared import Declared
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.euclidean import Euclidean
from symgeo.manifolds.jets import Jets
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.maps import Map
from symgeo.manifolds.orbit import Homogeneous
from symgeo.risk.priors import LinearPrior, Prior, require_density
from symgeo.risk.seams import require_closed, require_smooth


def second_order(jets: Jets, score: Array | None) -> list[Any]:
    """Return the terms of the coefficient of ε⁴ at a point. ``score`` is d log λ."""
    drift = jets.tension if score is None else jets.tension + jets.push(score)
    return [jets.extension_norm2, -indices.dot(drift, drift), jets.ricci_term * -2 / 3]


def flat_second_order(geometry: Any) -> Any:
    """Return that coefficient for the identity map under the flat prior."""
    return geometry.second_fundamental_form_norm2() - geometry.scalar_curvature() * 2 / 3


class Problem(Declared):
    """To estimate γ(θ) from θ plus noise, where γ is the identity if ``map`` is None."""

    def __init__(self, what: Any, prior: Any) -> None:
        if not isinstance(what, Manifold | Map):
            raise SymgeoError(
                f"what must be a manifold, such as Sphere(3), or a Map, not {brief(what)}"
            )
        if prior is not None and not isinstance(prior, Prior):
            raise SymgeoError(f"prior must be None, a Prior or a LinearPrior, not {brief(prior)}")
        self.map = what if isinstance(what, Map) else None
        self.source: Any = getattr(what, "source", what)
        self.target: Any = getattr(what, "target", what)
        if isinstance(self.source, Euclidean):
            raise SymgeoError(f"a risk needs a closed manifold, and {self.source!r} is unbounded")
        if type(prior) is Prior:
            prior = Prior(prior._on(self.source))
            prior = None if prior.expr.is_number and prior.expr.is_positive else prior
        self.prior: Prior | None = prior
        self._record(what, prior)
        if isinstance(self.source, Embedded):
            require_closed(self.source)
        if isinstance(prior, LinearPrior):
            prior._on(self.source)
        if self.free_symbols:
            self._check_with_trial_values()
            return
        if prior:
            require_density(self.source, prior)
        if self.map:
            require_smooth(self.map._landscape, "map")

    def _check_with_trial_values(self) -> None:
        """Raise if the map or the prior has a break at all of some arbitrary values."""
        given = [("prior", self.prior._on(self.source))] if type(self.prior) is Prior else []
        for name, expr in given + ([("map", sympy.Tuple(*self.map._spelling))] if self.map else []):
            refusal = None
            for values in trial_values(self.free_symbols):
                try:
                    M, concrete = self.source._at(values), expr.xreplace(values)
                    M._model()
                except SymgeoError:
                    continue
                scene = (
                    landscape(M, concrete) if name == "prior" else landscape(M, None, concrete.args)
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
        entries = tuple(self.map._spelling) if self.map else ()
        return (
            self.prior._landscape(self.source, entries)
            if self.prior
            else landscape(self.source, None, entries)
        )

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self.source._coordinates) if self.prior else set()

    @property
    def homogeneous(self) -> bool:
        """Whether the problem looks the same from every point."""
        return isinstance(self.source, Homogeneous) and not self.map and not self.prior

    def require_numbers(self) -> None:
        """Raise if a symbol is left."""
        if symbols := ", ".join(sorted(map(str, self.free_symbols))):
            owner = self._arguments[0] if self._arguments[0].free_symbols else self.prior
            raise SymgeoError(f"{owner!r} needs a number for {symbols} to do this")

    def log_density(self, frame: Any) -> tuple[Array, Array | None]:
        """Return the logarithm of the prior before it is normalised, and its gradient."""
        if not self.prior:
            return 0 * frame.x[0], None
        return self.prior._log_weigh(self.source, frame)

    @cached_property
    def cost(self) -> int:
        """The work of a point, relative to the simplest."""
        size = self.source._space.entries
        if self.map or isinstance(self.source, Embedded):
            return 1 + (self.source.dim**2 + size) * (size + self.target._space.entries) // 30
        return 1 + size // 30

    def estimate(self, x: Array, variance: Any, dps: int | None) -> tuple[Array, Array]:
        """Return the Bayes estimates for a batch, and the outcomes of projecting it."""
        model, space = self.source._model(dps), self.target._space
        point, outcome = model.project(x)
        if not self.map and not self.prior:
            return point, outcome
        frame = self.source._frame(model.at(point))
        step = self.log_density(frame)[1]
        if self.map:
            jets = self.map._jets(frame, dps)
            point = self.map._image(frame)
            step = jets.tension / 2 + (0 if step is None else jets.push(frame.along(step)))
        assert step is not None
        if not precision.finite(step).all():
            raise SymgeoError("the map or the prior has no finite derivative at a nearest point")
        velocity = linalg.times(np.asarray(variance), space.from_reals(step.T))
        self.target._limit_length(velocity, (), dps)
        return self.target._model(dps).geodesics.exp(point, velocity), outcome

    def truth(self, frame: Any) -> Array:
        """Return γ at the points of a frame."""
        return self.map._image(frame) if self.map else self.source._space.from_reals(frame.x.T)
