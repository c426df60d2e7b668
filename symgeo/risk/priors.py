"""Prior densities, with respect to the uniform probability on a manifold."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import sympy

from symgeo._core import Array, Numbers, Real, precision, stored_in
from symgeo._solvers import Outcome
from symgeo.errors import SymgeoError, brief, require, require_numbers
from symgeo.formula import Declared, Exact, Exacts, exact, exact_array, frozen, real_and_imaginary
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
remembered = lru_cache(maxsize=64)
"""Keeps a method's results by prior and manifold, both of which compare by their arguments."""


@stored_in("symgeo")
class Prior(Declared):
    """A density on a manifold, with respect to the uniform probability, given up to a factor.

    It is checked when it first meets a manifold, where it must be positive and must not jump.

    Parameters
    ----------
    expr : SymPy expression, number or str
        A real function of ``M.variables``. Any other symbols in it are parameters.

    Raises
    ------
    SymgeoError
        If ``expr`` is not real.

    Examples
    --------
    >>> M = sg.Sphere(3)
    >>> round(Prior(3 + M.variables[2]).density(M, [0, 0, 1]), 12)
    1.333333333333
    """

    def __init__(self, expr: Exact) -> None:
        self.expr = exact(expr, "expr")
        if self.expr.has(sympy.I):
            self.expr, imaginary = real_and_imaginary(self.expr)
            if sympy.expand(imaginary) != 0:
                raise SymgeoError("a prior must be real", argument="expr")
        self._record(self.expr)

    def density(self, M: Submanifold, p: Numbers) -> Real:
        """Return the normalised density at points of a manifold.

        Parameters
        ----------
        M : Manifold
            An orbit or an `Embedded` manifold, with numbers for its sizes.
        p : array_like, shape (..., *M.shape)
            Points of ``M``.

        Returns
        -------
        float or ndarray, shape (...)
            The density, whose mean over ``M`` is 1. Its accuracy is estimated, and is that of
            the quadrature that finds the constant. A `LinearPrior` needs none.

        Raises
        ------
        SymgeoError
            If a symbol is left, the prior is no density on ``M``, or a value is beyond float64.

        Examples
        --------
        >>> sg.LinearPrior([0, 1], 0.5).density(sg.Sphere(2), [[0, 1], [0, -1]])
        array([1.5, 0.5])
        """
        if not as_embedded(M) or M.backend.whole_space:
            reason = f"M must be an orbit or an Embedded manifold, not {brief(M)}"
            raise SymgeoError(reason, argument="M")
        points, batch = M.backend.read_points(p, "p")
        self._check(M)
        logs = self._log_density(M, M.backend.frame_at(points))[0] if len(points) else np.zeros(0)
        logs = logs - self._log_mass(M)
        require(logs < LOG_LARGEST, batch, "the density at p is beyond float64", argument="p")
        return precision.as_result(np.exp(logs).reshape(batch))

    def _on(self, M: Submanifold) -> sympy.Expr:
        """Return the density on a manifold, up to a factor."""
        return M.backend.in_variables(self.expr)

    @remembered
    def _landscape(self, M: Submanifold, entries: tuple[sympy.Expr, ...] = ()) -> Landscape:
        """Return where on a manifold the density, and further expressions, have their detail."""
        return Landscape.of(M, self._on(M), entries)

    def _log_density(self, M: Submanifold, frame: Frame) -> tuple[Array, Array]:
        """Return the log density at a frame's points, up to a constant, and its gradient."""
        return frame.gradient(self._landscape(M).log_density)

    @remembered
    def _log_mass(self, M: Submanifold) -> float:
        """Return the constant that `_log_density` leaves in."""
        return log_mean_density(
            self._landscape(M), lambda at: self._log_density(M, M.backend.frame(at))[0]
        )

    @remembered
    def _check(self, M: Submanifold) -> None:
        """Raise unless the density is continuous and positive everywhere."""
        require_numbers(self, self._on(M).free_symbols - set(M.backend.symbols))
        if (least := self._nonpositive_value(M)) is not None:
            fault = f"falls to {least:.3g}" if np.isfinite(least) else "has no real value somewhere"
            raise SymgeoError(f"the prior is not positive on {M!r}: it {fault}", argument="prior")
        require_smooth(self._landscape(M), "prior")

    def _nonpositive_value(self, M: Submanifold) -> float | None:
        """Return a value of the density that is not positive, or None if it has none."""
        return find_nonpositive(self._landscape(M))


@stored_in("symgeo")
class LinearPrior(Prior):
    """The density 1 + α·(⟨v, x⟩ − its mean), equation (11) of Butler and Levit (2009).

    Parameters
    ----------
    v : array_like, shape M.shape
        The direction in which the density grows. It may hold symbols.
    alpha : number, str or SymPy expression, default 1
        The real slope α. It must be small enough for the density to stay positive.

    Raises
    ------
    SymgeoError
        If ``alpha`` is not real.

    Examples
    --------
    >>> LinearPrior([0, 0, 1], 0.5).density(sg.Sphere(3), [0, 0, -1])
    0.5
    """

    def __init__(self, v: Exacts, alpha: Exact = 1) -> None:
        self.v, self.alpha = exact_array(v, "v")[0], exact(alpha, "alpha")
        if self.alpha.is_extended_real is False:
            raise SymgeoError(f"alpha must be real, not {alpha}", argument="alpha")
        self._record(frozen(np.atleast_1d(self.v)), self.alpha)

    @remembered
    def _on(self, M: Submanifold) -> sympy.Expr:
        x, v = M.backend.real_coordinates, real_coordinates.of_point(M.backend.space, self.v, "v")
        terms = (a * (b - c) for a, b, c in zip(v, x, mean_point(M), strict=True))
        return 1 + self.alpha * sympy.Add(*terms)

    def _log_mass(self, M: Submanifold) -> float:  # type: ignore[override]
        return 0.0

    def _nonpositive_value(self, M: Submanifold) -> float | None:
        if not M.group_action:
            return super()._nonpositive_value(M)
        # All points of an orbit have one norm, so the density is least at the one nearest to −αv.
        model, space = M.backend.model(), M.backend.space
        slope = [self.alpha * x for x in real_coordinates.of_point(space, self.v, "v")]
        direction = space.from_reals(precision.read([slope], "v"))
        point, outcome = model.project(-direction)
        if outcome == Outcome.UNKNOWN or model.component(point) != model.component(model.base):
            return super()._nonpositive_value(M)
        mean = space.from_reals(precision.read([mean_point(M)], "the mean"))
        least = 1 + space.inner(direction, point - mean).item()
        # The sum of terms near 1 has a rounding error near 1e-14, within which it counts as 0.
        return None if least > 1e-14 else round(least, 13) + 0


def density_expression(M: Submanifold, prior: Prior) -> sympy.Expr:
    """Return a prior's density in the variables of a manifold, up to a factor."""
    return prior._on(M)
