"""Prior densities, with respect to the uniform probability on a manifold."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError
from symgeo.formula.compiled import Compiled
from symgeo.formula.parse import exact
from symgeo.manifolds import entries
from symgeo.manifolds.action import real_and_imaginary
from symgeo.manifolds.declared import Declared
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.families.base_points import exact_array, frozen
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.maps import in_variables
from symgeo.manifolds.numeric.geodesics import Outcome
from symgeo.manifolds.orbit import Homogeneous
from symgeo.risk.means import centre
from symgeo.risk.quadrature import BUDGET, integrate, rounding, uniform_points
from symgeo.risk.seams import require_smooth


class Prior(Declared):
    """The density that is proportional to ``expr``, a positive function of ``M.variables``.

    >>> import symgeo as sg
    >>> M = sg.Sphere(3)
    >>> round(Prior(3 + M.variables[2]).density(M, [0, 0, 1]), 12)
    1.333333333333
    """

    def __init__(self, expr: Any) -> None:
        self.expr = exact(expr, "expr")
        if self.expr.has(sympy.I):
            self.expr, imaginary = real_and_imaginary(self.expr)
            if sympy.expand(imaginary) != 0:
                raise SymgeoError("a prior must be real")
        self._record(self.expr)

    def _on(self, M: Manifold) -> sympy.Expr:
        """Return the density on a manifold, up to a factor."""
        return in_variables(M, self.expr)

    def _weigh(self, M: Manifold, frame: Any) -> tuple[Array, Array]:
        """Return the density at a frame's points, up to a factor, and the gradient of its log."""
        factor, exponent = _split(M, self)
        value, gradient = frame.gradient(factor)
        score = gradient * precision.ratio(1, value)
        if exponent is None:
            return value, score
        power, slope = frame.gradient(exponent)
        return value * precision.exp(power - _peak(M, exponent)), score + slope

    def density(self, M: Manifold, p: Any) -> Any:
        """Return the normalised density at points of a manifold."""
        if not isinstance(M, Homogeneous | Embedded):
            raise SymgeoError(f"M must be an orbit or an Embedded manifold, not {M!r}")
        points, batch = M._points(p, "p", None)
        mass = _mass(M, self)
        values = self._weigh(M, M._frame(M._model().at(points)))[0] if len(points) else np.zeros(0)
        return precision.publish(values.reshape(batch) / mass)

    def _check(self, M: Manifold) -> None:
        """Raise unless the density is smooth and positive everywhere."""
        if symbols := sorted(map(str, self._on(M).free_symbols - set(M._coordinates))):
            raise SymgeoError(f"{self!r} needs a number for {', '.join(symbols)} to do this")
        self._check_sign(M)
        if isinstance(M, Embedded):
            for part in filter(None, _split(M, self)):
                require_smooth(M, part, "prior")

    def _check_sign(self, M: Manifold) -> None:
        factors = sympy.Mul.make_args(_split(M, self)[0].entries[0])
        if doubtful := [x for x in factors if not x.is_positive]:
            least, typical = _lowest(M, Compiled(M._coordinates, [sympy.Mul(*doubtful)]))
            if not least > 1e-10 * typical:
                raise SymgeoError(_complaint(M, least if least < -1e-10 * typical else least * 0))


class LinearPrior(Prior):
    """The density 1 + α·(⟨v, x⟩ − its mean), as in (11) of Butler and Levit.

    ``v`` is shaped like a point. It and ``alpha`` may hold symbols.
    """

    def __init__(self, v: Any, alpha: Any = 1) -> None:
        self.v, self.alpha = exact_array(v, "v")[0], exact(alpha, "alpha")
        if self.alpha.is_extended_real is False:
            raise SymgeoError(f"alpha must be real, not {alpha}")
        self._record(frozen(np.atleast_1d(self.v)), self.alpha)

    def _on(self, M: Manifold) -> sympy.Expr:
        return _linear(M, self)

    def _check_sign(self, M: Manifold) -> None:
        if not isinstance(M, Homogeneous):
            return super()._check_sign(M)
        # All points have one norm, so the density is least at the point nearest to −αv.
        model, slope = M._model(), [self.alpha * x for x in entries.spelt(M._space, self.v, "v")]
        direction = M._space.from_reals(precision.read([slope], "v"))
        point, outcome = model.project(-direction)
        if outcome == Outcome.UNKNOWN or model.component(point) != model.component(model.base):
            return super()._check_sign(M)
        mean = M._space.from_reals(precision.read([centre(M)], "the mean"))
        least = 1 + M._space.inner(direction, point - mean).item()
        if not least > 1e-14:
            raise SymgeoError(_complaint(M, round(least, 13) + 0))
        return None


def _complaint(M: Manifold, least: float) -> str:
    fault = f"it falls to {least:.3g}" if np.isfinite(least) else "it has no real value somewhere"
    return f"the prior is not positive on {M!r}: {fault}"


def factor_and_exponent(density: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Write a density as factor·exp(exponent), so that a sharp peak does not overflow."""
    factors = sympy.Mul.make_args(density)
    exponent = sympy.Add(*(x.exp for x in factors if x.func is sympy.exp))
    return sympy.Mul(*(x for x in factors if x.func is not sympy.exp)), exponent


@lru_cache(maxsize=64)
def _split(M: Manifold, prior: Prior) -> tuple[Compiled, Compiled | None]:
    """Return those two parts of a prior, compiled. An exponent of zero is None."""
    factor, exponent = factor_and_exponent(prior._on(M))
    compiled = (Compiled(M._coordinates, [x]) for x in (factor, exponent))
    return next(compiled), next(compiled) if exponent != 0 else None


@lru_cache(maxsize=64)
def _mass(M: Manifold, prior: Prior) -> float:
    """Check a prior, and return the mean of what `Prior._weigh` gives."""
    prior._check(M)
    if isinstance(prior, LinearPrior):
        return 1.0

    def weights(geometry: Any) -> tuple[Array, Array]:
        values = prior._weigh(M, M._frame(geometry))[0][None]
        return values, values * rounding(None)

    return float(integrate(M, weights, BUDGET // (1 + M._space.entries // 30), 4096).value[0])


@lru_cache(maxsize=64)
def _peak(M: Manifold, exponent: Compiled) -> float:
    negated = Compiled(M._coordinates, [-exponent.entries[0]])
    return -_lowest(M, negated, floor=-np.inf)[0]


@lru_cache(maxsize=64)
def _linear(M: Manifold, prior: LinearPrior) -> sympy.Expr:
    x, v = M._spelling, entries.spelt(M._space, prior.v, "v")
    terms = (a * (b - c) for a, b, c in zip(v, x, centre(M), strict=True))
    return 1 + prior.alpha * sympy.Add(*terms)


def _lowest(M: Manifold, function: Any, floor: float = 1e-10) -> tuple[float, float]:
    """Return the least value that descents from random points find, and a typical size.

    They stop at ``floor`` times that size.
    """
    model, rng = M._model(), np.random.default_rng(0)

    def measured(points: Array) -> tuple[Array, Array]:
        value, slope = M._frame(model.at(points)).gradient(function)
        return value, M._space.from_reals(np.nan_to_num(slope).T)

    points = uniform_points(M, min(4096, 64 + 200_000 // M._space.entries), rng)
    values, slopes = measured(points)
    typical, chosen = float(abs(values).mean()), values.argsort()[:12]
    points, slopes, lengths = points[chosen], slopes[chosen], np.full(len(chosen), model.reach / 2)
    ladder, items = 2.0 ** np.arange(2, -5, -1), np.arange(len(chosen))
    least = np.where(np.isfinite(typical), values[chosen], np.nan)
    for _ in range(80):
        if not least.min() > floor * typical:
            break
        steps = np.minimum(lengths[:, None] * ladder, model.reach / 2)
        unit = linalg.times(precision.ratio(1, M._space.norm(slopes)), slopes)
        targets = (points[:, None] - linalg.times(steps, unit[:, None])).reshape(
            -1, *unit.shape[1:]
        )
        trials = model.toward(points.repeat(len(ladder), axis=0), targets)
        values, gradients = measured(trials)
        best = items * len(ladder) + values.reshape(len(items), -1).argmin(axis=1)
        gain, least = least - values[best], values[best]
        points, slopes, lengths = trials[best], gradients[best], steps.ravel()[best]
        if (abs(gain) < 1e-4 * abs(least)).all():
            break
    return float(least.min()), typical
