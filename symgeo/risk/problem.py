"""`Problem`: a manifold or a map with a prior, checked, and Theorem 1.1 at each of its points."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array, rough
from symgeo.errors import SymgeoError
from symgeo.manifolds import indices
from symgeo.manifolds.atlas.frame import Frame
from symgeo.manifolds.box import trial_values
from symgeo.manifolds.declared import Declared
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.euclidean import Euclidean
from symgeo.manifolds.jets import Jets
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.maps import Map
from symgeo.manifolds.orbit import Homogeneous
from symgeo.risk.priors import LinearPrior, Prior
from symgeo.risk.quadrature import Mean, integrate, uniform_points

BUDGET = 1_500_000
"""The points at which the simplest integrand may be taken. Costlier ones get fewer."""
PRECISE_BUDGET = 12_000


def second_order(jets: Jets, score: Array | None) -> list[Any]:
    """Return the terms of the coefficient of ε⁴ at a point. ``score`` is d log λ."""
    drift = jets.tension if score is None else jets.tension + jets.push(score)
    return [jets.extension_norm2, -indices.dot(drift, drift), jets.ricci_term * -2 / 3]


def flat_second_order(geometry: Any) -> Any:
    """Return that coefficient for the identity map under the flat prior."""
    norm2, scalar = geometry.second_fundamental_form_norm2, geometry.scalar_curvature
    return norm2() - scalar() * 2 / 3 if callable(norm2) else norm2 - scalar * 2 / 3


class Problem(Declared):
    """To estimate γ(θ) from θ plus noise, where γ is the identity if ``map`` is None."""

    def __init__(self, what: Any, prior: Any) -> None:
        if not isinstance(what, Manifold | Map):
            raise SymgeoError(f"what must be a manifold, such as Sphere(3), or a Map, not {what!r}")
        if prior is not None and not isinstance(prior, Prior):
            raise SymgeoError(f"prior must be None, a Prior or a LinearPrior, not {prior!r}")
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
            _require_closed(self.source)
        if isinstance(prior, LinearPrior):
            prior._on(self.source)
        if not self.free_symbols:
            self._check_functions()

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

    def _check_functions(self) -> None:
        if self.prior:
            self.prior._check(self.source)
        if isinstance(self.source, Embedded):
            if self.map:
                _require_smooth(self.source, self.map._compiled, "map")
            for part in self.prior._parts(self.source) if self.prior else ():
                _require_smooth(self.source, part, "prior")

    def density(self, frame: Any) -> tuple[Any, Array | None]:
        """Return the prior before it is normalised, and the gradient of its logarithm."""
        if not self.prior:
            return 0 * frame.x[0] + 1, None
        return self.prior._weigh(self.source, frame)

    @cached_property
    def _cost(self) -> int:
        """The work of a point, relative to the simplest."""
        size = self.source._space.entries
        axes = self.source.dim if isinstance(self.source, Embedded) else size
        if self.map or isinstance(self.source, Embedded):
            return 1 + axes**2 * (size + self.target._space.entries) // 30
        return 1 + size // 30

    def _integral(self, function: Any, dps: int | None) -> Mean:
        budget = (BUDGET if dps is None else PRECISE_BUDGET) // self._cost
        block = max(16, 4096 // self._cost)
        return integrate(self.source, function, budget, block, dps)

    def _terms(self, geometry: Any, dps: int | None, order: int) -> tuple[Array, Array]:
        """Return λ, and λ times the coefficients up to an order, with their rounding."""
        source = self.source
        frame = source._frame(geometry)
        weight, score = self.density(frame)
        rows: list[list[Any]] = [[1]]
        if order and self.map:
            jets = self.map._jets(frame, dps, order // 2)
            rows.append([jets.energy_density])
            if order > 2:
                rows.append(second_order(jets, None if score is None else frame.along(score)))
        elif order:
            rows.append([source.dim])
            if order > 2:
                flat = (
                    self._flat(dps)
                    if isinstance(source, Homogeneous)
                    else flat_second_order(geometry)
                )
                rows.append([flat, 0 if score is None else -indices.dot(score, score)])
        unit = source._model(dps).epsilon * (
            1e2 if dps is None else 10.0 ** (precision.GUARD_DIGITS - 3)
        )
        sizes = [sum(map(abs, row)) for row in rows]
        if order > 2:  # Terms that cancel to zero leave the rounding of the source's curvature.
            sizes[2] = sizes[2] + sizes[1] / source._model().size ** 2 / 100
        return (
            np.stack([weight * sum(row) for row in rows]),
            np.stack([abs(weight) * size * unit for size in sizes]),
        )

    def _flat(self, dps: int | None) -> Any:
        value = self.source._derive(flat_second_order)
        return precision.read(value, "a₄", precision.context(dps)).item()

    @cached_property
    def mass(self) -> tuple[float, float]:
        """The mean of the prior as it was given, and the error of that."""
        if not self.prior or isinstance(self.prior, LinearPrior):
            return 1.0, 0.0
        found = self._integral(lambda geometry: self._terms(geometry, None, 0), None)
        return found.value.item(), found.error.item()

    @lru_cache(maxsize=256)  # noqa: B019  Equal problems share their results.
    def coefficient(self, power: int, dps: int | None = None) -> tuple[Any, float]:
        """Return a coefficient of the Bayes risk by quadrature, and its estimated error."""
        self.require_numbers()
        M = self.source
        pilot = M._model().at(uniform_points(M, 64, np.random.default_rng(0)))
        with np.errstate(all="ignore"):
            typical = np.nan_to_num(self._terms(pilot, None, power)[0].mean(axis=1))
        guess = float(precision.ratio(typical[-1], typical[0]))

        def centred(geometry: Any) -> tuple[Array, Array]:
            """Less a guess, the coefficient hardly feels the error in the prior's mass."""
            values, noise = self._terms(geometry, dps, power)
            return np.stack([values[0], values[-1] - guess * values[0]]), noise[[0, -1]]

        (mass, excess), errors, _ = self._integral(centred, dps)
        value = guess + excess / mass
        error = float((errors[1] + abs(excess / mass) * errors[0]) / mass)
        scale = abs(value) + abs(typical[1] / typical[0]) / M._model().size ** (power - 2)
        if error > 0.01 * scale:
            raise SymgeoError(
                f"the integral for eps**{power} does not converge: it stands at {float(value):.3g} "
                f"± {error:.2g}. The map or the prior may be singular, or too sharply peaked"
            )
        return value, error

    def estimate(self, x: Array, variance: Any, dps: int | None) -> tuple[Array, Array]:
        """Return the Bayes estimates for a batch, and the outcomes of projecting it."""
        model, space = self.source._model(dps), self.target._space
        point, outcome = model.project(x)
        if not self.map and not self.prior:
            return point, outcome
        frame = self.source._frame(model.at(point))
        step = self.density(frame)[1]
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


@lru_cache(maxsize=64)
def _require_closed(M: Embedded) -> None:
    """Raise for a boundary. With symbols, the first values that give a manifold decide."""
    if sympy.Tuple(*M._limits).has(sympy.oo, -sympy.oo):
        raise SymgeoError(f"a risk needs a closed manifold, and the box of {M!r} is infinite")
    refusal = None
    for values in trial_values(M.free_symbols):
        try:
            survey = M._at(values)._model().survey  # type: ignore[attr-defined]
        except SymgeoError as error:
            refusal = refusal or error
            continue
        if survey.closed:
            return
        first = survey.crossings.closed.argmin()
        u, *ends = M._limits[survey.crossings.axis[first]]
        raise SymgeoError(
            f"a risk needs a closed manifold, but this one has a boundary or a corner at "
            f"{u} = {ends[survey.crossings.side[first]]}"
        )
    raise refusal or AssertionError


def _require_smooth(M: Embedded, function: Any, name: str) -> None:
    """Raise if functions of the coordinates jump or kink across a seam or a pole."""
    survey = M._survey
    chart, crossings = survey.chart, survey.crossings
    places = survey.samples.u[:, :: 1 + survey.tree.n // 200]
    value, first = Frame(chart, places).jets(function, 1)
    size, slope = abs(value).max(), abs(first).max()
    defects = [0.0]
    for i in np.flatnonzero(chart.periodic):
        sides = [places.copy(), places.copy()]
        sides[0][i], sides[1][i] = chart.low[i], chart.high[i]
        a, b = (Frame(chart, side).jets(function, 1) for side in sides)
        defects += [abs(a[0] - b[0]).max() / chart.size, abs(a[1] - b[1]).max()]
    if len(crossings.axis):
        there = Frame(chart, crossings.beyond)
        value, first = there.jets(function, 1)
        change = np.einsum("an,atn->tn", there.along(crossings.step), first)
        length = np.linalg.norm(crossings.step, axis=0)
        # The same step taken inwards shows a kink, which the step outwards alone would not.
        inner = survey.search(chart.embedding(crossings.u)[0] - crossings.step, length[0] / 100)[0]
        miss = (value - function(inner.u, 0)[0] - 2 * change) / length
        defects.append(rough(abs(miss)).max() * 1e-7)
    if not max(defects) <= 1e-9 * slope + 1e-11 * size / chart.size:
        raise SymgeoError(
            f"the {name} is not a smooth function on the manifold: it jumps or kinks across a "
            "seam or a pole of the chart"
        )
