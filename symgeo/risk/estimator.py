"""The estimator that attains the Bayes risk through ε⁴."""

from __future__ import annotations

from typing import Any

from symgeo._core import Array, broadcast, precision, stored_in
from symgeo.errors import require, within_memory
from symgeo.risk.problem import Problem


@stored_in("symgeo")
class Estimator:
    """A function of observations x and of the noise level eps, whose batch axes broadcast."""

    def __init__(self, problem: Problem) -> None:
        problem.require_numbers()
        self._problem = problem

    @within_memory
    def __call__(self, x: Any, eps: Any, *, dps: int | None = None) -> Array:
        problem, ctx = self._problem, precision.context(dps)
        level = precision.read(eps, "eps", ctx)
        usable = precision.finite(level) & (precision.imag(level) == 0)
        require(usable, level.shape, "eps must be real and finite")
        require((level >= 0) & (level < 1e150), level.shape, "eps must lie from 0 to 1e150")
        observed = problem.source.backend.space.read(x, "x", ctx)
        (x, level), batch = broadcast(observed, (level.ravel(), level.shape))
        if not len(x):
            return problem.target.backend.write(problem.target.backend.model(dps).base[:0], batch)
        estimates, outcome = problem.estimate(x, level**2, dps)
        problem.source.backend.require_found(outcome, batch, "the nearest point to x")
        return problem.target.backend.write(estimates, batch)

    def __repr__(self) -> str:
        return "bayes_estimator({!r}, {!r})".format(*self._problem.arguments)


def bayes_estimator(what: Any, prior: Any = None) -> Estimator:
    """Return the function (x, eps) ↦ exp(γ(p), ε²·[½τ(γ) + dγ(∇log λ)]), with p nearest to x.

    ``what`` is a manifold, for its identity map, or a `Map` γ. This is Theorem 1.1(1) of Butler
    and Levit. It is within O(ε⁴) of the exact posterior answer for x on the manifold, and within
    O(ε²·|x − p|) off it, which does not change the risk through ε⁴.

    >>> import symgeo as sg
    >>> estimator = bayes_estimator(sg.Sphere(2), sg.LinearPrior([1, 0], 0.5))
    >>> estimator([0, 1], 0.2).round(6)
    array([0.019999, 0.9998  ])
    """
    return Estimator(Problem(what, prior))
