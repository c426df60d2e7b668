"""Prior densities, with respect to the uniform probability on a manifold."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, precision, stored_in
from symgeo._solvers import Outcome
from symgeo.errors import SymgeoError, brief, require
from symgeo.formula import Declared, exact, exact_array, frozen, real_and_imaginary
from symgeo.manifolds import (
    Landscape,
    find_nonpositive,
    log_mean_density,
    mean_point,
    real_coordinates,
    require_smooth,
)
from symgeo.manifolds.interface import Frame, Submanifold, as_embedded

LOG_LARGEST = float(np.log(np.finfo(float).max))


@stored_in("symgeo")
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

    def _on(self, M: Submanifold) -> sympy.Expr:
        """Return the density on a manifold, up to a factor."""
        return M.backend.in_variables(self.expr)

    def _landscape(self, M: Submanifold, entries: tuple[sympy.Expr, ...] = ()) -> Landscape:
        """Return where on a manifold the density, and further expressions, have their detail."""
        return Landscape.of(M, self._on(M), entries)

    def _log_weigh(self, M: Submanifold, frame: Frame) -> tuple[Array, Array]:
        """Return the log density at a frame's points, up to a constant, and its gradient."""
        return frame.gradient(_own_landscape(M, self).log_density)

    def density(self, M: Submanifold, p: Any) -> Any:
        """Return the normalised density at points of a manifold."""
        if not as_embedded(M) or M.backend.whole_space:
            raise SymgeoError(f"M must be an orbit or an Embedded manifold, not {brief(M)}")
        points, batch = M.backend.read_points(p, "p")
        mass = log_mass(M, self)
        logs = self._log_weigh(M, M.backend.frame_at(points))[0] if len(points) else np.zeros(0)
        require(logs - mass < LOG_LARGEST, batch, "the density at p is beyond float64")
        return precision.as_result(np.exp(logs - mass).reshape(batch))

    def _check(self, M: Submanifold) -> None:
        """Raise unless the density is continuous and positive everywhere."""
        if symbols := sorted(map(str, self._on(M).free_symbols - set(M.backend.symbols))):
            raise SymgeoError(f"{self!r} needs a number for {', '.join(symbols)} to do this")
        self._check_sign(M)
        require_smooth(_own_landscape(M, self), "prior")

    def _check_sign(self, M: Submanifold) -> None:
        if (value := find_nonpositive(_own_landscape(M, self))) is not None:
            raise SymgeoError(_complaint(M, value), argument="prior")


@stored_in("symgeo")
class LinearPrior(Prior):
    """The density 1 + α·(⟨v, x⟩ − its mean), as in (11) of Butler and Levit.

    ``v`` is shaped like a point. It and ``alpha`` may hold symbols.
    """

    def __init__(self, v: Any, alpha: Any = 1) -> None:
        self.v, self.alpha = exact_array(v, "v")[0], exact(alpha, "alpha")
        if self.alpha.is_extended_real is False:
            raise SymgeoError(f"alpha must be real, not {alpha}")
        self._record(frozen(np.atleast_1d(self.v)), self.alpha)

    def _on(self, M: Submanifold) -> sympy.Expr:
        return _linear(M, self)

    def _check_sign(self, M: Submanifold) -> None:
        if not M.group_action:
            return super()._check_sign(M)
        # All points have one norm, so the density is least at the point nearest to −αv.
        model, slope = (
            M.backend.model(),
            [self.alpha * x for x in real_coordinates.of_point(M.backend.space, self.v, "v")],
        )
        direction = M.backend.space.from_reals(precision.read([slope], "v"))
        point, outcome = model.project(-direction)
        if outcome == Outcome.UNKNOWN or model.component(point) != model.component(model.base):
            return super()._check_sign(M)
        mean = M.backend.space.from_reals(precision.read([mean_point(M)], "the mean"))
        least = 1 + M.backend.space.inner(direction, point - mean).item()
        if not least > 1e-14:
            raise SymgeoError(_complaint(M, round(least, 13) + 0))
        return None


def density_expression(M: Submanifold, prior: Prior) -> sympy.Expr:
    """Return a prior's density in the variables of a manifold, up to a factor."""
    return prior._on(M)


def _complaint(M: Submanifold, least: float) -> str:
    fault = f"it falls to {least:.3g}" if np.isfinite(least) else "it has no real value somewhere"
    return f"the prior is not positive on {M!r}: {fault}"


@lru_cache(maxsize=64)
def _own_landscape(M: Submanifold, prior: Prior) -> Landscape:
    """Return a prior's landscape, without rewriting its expression on each call."""
    return prior._landscape(M)


@lru_cache(maxsize=64)
def require_density(M: Submanifold, prior: Prior) -> None:
    """Raise unless a prior is a density on a manifold."""
    prior._check(M)


@lru_cache(maxsize=64)
def log_mass(M: Submanifold, prior: Prior) -> float:
    """Check a prior, and return the constant that `Prior._log_weigh` leaves in."""
    require_density(M, prior)
    if isinstance(prior, LinearPrior):
        return 0.0
    return log_mean_density(
        _own_landscape(M, prior), lambda at: prior._log_weigh(M, M.backend.frame(at))[0]
    )


@lru_cache(maxsize=64)
def _linear(M: Submanifold, prior: LinearPrior) -> sympy.Expr:
    x, v = M.backend.real_coordinates, real_coordinates.of_point(M.backend.space, prior.v, "v")
    terms = (a * (b - c) for a, b, c in zip(v, x, mean_point(M), strict=True))
    return 1 + prior.alpha * sympy.Add(*terms)
