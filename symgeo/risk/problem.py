"""`Problem`: a manifold or a map with a prior, checked, and Theorem 1.1 at each of its points."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, Real, linalg, precision, stored_in
from symgeo.errors import SymgeoError, brief, require_numbers
from symgeo.formula import Declared
from symgeo.manifolds import (
    Jets,
    Landscape,
    Map,
    admissible_values,
    indices,
    require_any,
    require_smooth,
)
from symgeo.manifolds.interface import Frame, GroupAction, Submanifold, as_embedded
from symgeo.risk.priors import LinearPrior, Prior

UNIT_COST = 30
"""The products of entries that take about as long as the simplest point does."""


def second_order(jets: Jets, score: Array | None) -> list[Array]:
    """Return the terms of the coefficient of ε⁴ at a point. ``score`` is d log λ.

    They are ½‖∇d(γ∘π)‖², −‖τ(γ) + dγ(∇log λ)‖² and −⅔·K: Theorem 1.1(2) of Butler and Levit.
    """
    drift = jets.tension if score is None else jets.tension + jets.push(score)
    return [jets.extension_norm2, -indices.dot(drift, drift), jets.ricci_term * -2 / 3]


def flat_second_order(geometry: Any) -> Real:
    """Return ‖B‖² − ⅔·scal, the coefficient of ε⁴ for the identity map under the flat prior.

    ``geometry`` is a `Geometry` or the exact tensors of a chart, in any arithmetic.
    """
    return geometry.second_fundamental_form_norm2() - geometry.scalar_curvature() * 2 / 3


@lru_cache(maxsize=64)
def _why_not_closed(M: Submanifold) -> str | None:
    if M.compact is None:
        return f"and {M!r} {'has an infinite box' if M.chart else 'is unbounded'}"
    face = M.compact.boundary()
    return face and f"but this one has a boundary or a corner at {face}"


@stored_in("symgeo.storage")
class Problem(Declared):
    """To estimate γ(θ) from θ plus noise, where γ is the identity if ``map`` is None.

    ``name`` is what the caller's signature calls ``what``.
    """

    def __init__(self, what: Submanifold | Map, prior: Prior | None, name: str = "what") -> None:
        self.map: Map | None = None
        if isinstance(what, Map):
            self.map, self.source, self.target = what, what.source, what.target
        elif as_embedded(what):
            self.source = self.target = what
        else:
            reason = f"what must be a manifold, such as Sphere(3), or a Map, not {brief(what)}"
            raise SymgeoError(reason, argument=name)
        if prior is not None and not isinstance(prior, Prior):
            reason = f"prior must be None, a Prior or a LinearPrior, not {brief(prior)}"
            raise SymgeoError(reason, argument="prior")
        if fault := _why_not_closed(self.source):
            raise SymgeoError(f"a risk needs a closed manifold, {fault}", argument=name)
        if type(prior) is Prior:
            prior = Prior(prior._on(self.source))
            prior = None if prior.expr.is_number and prior.expr.is_positive else prior
        elif isinstance(prior, LinearPrior):
            prior._on(self.source)  # This checks the shape of v.
        self.prior: Prior | None = prior
        self._record(what, prior)
        if self.free_symbols:
            if type(prior) is Prior:
                self._require_smooth_somewhere("prior", prior.expr, ())
            if self.map:
                self._require_smooth_somewhere("map", None, self._image)
            return
        if prior:
            prior._check(self.source)
        if self.map:
            require_smooth(self.map.backend.landscape, "map")

    def _require_smooth_somewhere(
        self, name: str, density: sympy.Expr | None, image: tuple[sympy.Expr, ...]
    ) -> None:
        """Raise if a density or an image has a break at each of some values of the symbols."""

        def landscape(values: dict[sympy.Symbol, sympy.Expr]) -> Landscape:
            weight = None if density is None else density.xreplace(values)
            entries = tuple(x.xreplace(values) for x in image)
            return Landscape.of(self.source.xreplace(values), weight, entries)

        trials = admissible_values(self.free_symbols, self.source)
        require_any(map(landscape, trials), lambda found: require_smooth(found, name))

    @property
    def _image(self) -> tuple[sympy.Expr, ...]:
        """The real coordinates of γ, of which the identity needs none."""
        return tuple(self.map.backend.real_coordinates) if self.map else ()

    @cached_property
    def landscape(self) -> Landscape:
        """Where on the source the prior and the map have their detail."""
        if self.prior:
            return self.prior._landscape(self.source, self._image)
        return Landscape.of(self.source, None, self._image)

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self.source.backend.symbols) if self.prior else set()

    @property
    def symmetry(self) -> GroupAction | None:
        """The group that makes the problem look the same from every point, if there is one."""
        return None if self.map or self.prior else self.source.group_action

    def require_numbers(self) -> None:
        """Raise if a symbol is left."""
        what = self.arguments[0]
        require_numbers(what if what.free_symbols else self.prior, self.free_symbols)

    def require_known(self, order: int) -> None:
        """Raise for an order past Theorem 1.1, unless the problem has the symmetry of an orbit."""
        if order > 4 and not self.symmetry:
            reason = f"order must be at most 4, not {order}, except on an orbit with the flat prior"
            raise SymgeoError(reason, argument="order")

    def log_density(self, frame: Frame) -> tuple[Array, Array]:
        """Return the logarithm of the prior before it is normalised, and its gradient."""
        if not self.prior:
            return 0 * frame.x[0], np.zeros_like(frame.x)
        return self.prior._log_density(self.source, frame)

    @cached_property
    def cost(self) -> int:
        """The work of a point, relative to the simplest."""
        source, target = (M.backend.space.entries for M in (self.source, self.target))
        if self.map or self.source.chart:
            return 1 + (self.source.dim**2 + source) * (source + target) // UNIT_COST
        return 1 + source // UNIT_COST

    def estimate(self, x: Array, variance: Real, dps: int | None) -> tuple[Array, Array]:
        """Return the Bayes estimates for a batch, and the outcomes of projecting it."""
        source, target = self.source.backend, self.target.backend
        point, outcome = source.model(dps).project(x)
        if not self.map and not self.prior:
            return point, outcome
        frame = source.frame_at(point, dps)
        step = self.log_density(frame)[1]
        if self.map:
            jets, point = self.map.backend.jets(frame, dps), self.truth(frame)
            step = jets.tension / 2 + (jets.push(frame.along(step)) if self.prior else 0)
        if not precision.finite(step).all():
            raise SymgeoError("the map or the prior has no finite derivative at a nearest point")
        velocity = linalg.times(np.asarray(variance), target.space.from_reals(step.T))
        target.limit_length(velocity, (), dps)
        return target.model(dps).geodesics.exp(point, velocity), outcome

    def truth(self, frame: Frame) -> Array:
        """Return γ at the points of a frame."""
        if self.map:
            return self.map.backend.image(frame)
        return self.source.backend.space.from_reals(frame.x.T)
