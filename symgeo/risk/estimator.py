"""The estimator that attains the Bayes risk through ε⁴."""

from __future__ import annotations

from symgeo._core import Array, Numbers, broadcast, precision, stored_in
from symgeo.errors import require, within_memory
from symgeo.manifolds import Map
from symgeo.manifolds.interface import Submanifold
from symgeo.risk.priors import Prior
from symgeo.risk.problem import Problem


@stored_in("symgeo")
class Estimator:
    """The function of observations and of the noise level that `bayes_estimator` returns.

    Parameters
    ----------
    what : Manifold or Map
        What is estimated: a point of a closed manifold, or its image under a map γ.
    prior : Prior, optional
        The density λ of the true point. By default it is uniform.

    Examples
    --------
    >>> Estimator(sg.Sphere(2))([0, 3], 0.1)
    array([0., 1.])
    """

    def __init__(self, what: Submanifold | Map, prior: Prior | None = None) -> None:
        self._problem = Problem(what, prior)
        self._problem.require_numbers()

    @within_memory
    def __call__(self, x: Numbers, eps: Numbers, *, dps: int | None = None) -> Array:
        """Return the estimates exp(γ(p), ε²·[½τ(γ) + dγ(∇log λ)]), with p the point nearest to x.

        Parameters
        ----------
        x : array_like, shape (..., *source.shape)
            Observations, anywhere in the ambient space.
        eps : array_like, shape (...)
            The standard deviation of the noise, from 0 to 1e150. The batch axes broadcast.
        dps : int, optional
            Work in mpmath, with this many digits.

        Returns
        -------
        ndarray, shape (..., *target.shape)
            Points of the manifold, or of the map's target. They are as accurate as ``project``
            and ``exp`` are there.

        Raises
        ------
        NotUnique
            If an observation has several nearest points.
        NotConverged
            If the search for a nearest point does not settle.

        Examples
        --------
        >>> estimator = sg.bayes_estimator(sg.Sphere(2), sg.LinearPrior([1, 0], 0.5))
        >>> estimator([0, 1], [0, 0.2]).round(4)
        array([[0.    , 1.    ],
               [0.02  , 0.9998]])
        """
        problem, ctx = self._problem, precision.context(dps)
        source, target = problem.source.backend, problem.target.backend
        level = precision.read(eps, "eps", ctx)
        usable = precision.finite(level) & (precision.imag(level) == 0)
        require(usable, level.shape, "eps must be real and finite", argument="eps")
        usable = (level >= 0) & (level < 1e150)  # Its square must be a float.
        require(usable, level.shape, "eps must lie from 0 to 1e150", argument="eps")
        (x, level), batch = broadcast(source.space.read(x, "x", ctx), (level.ravel(), level.shape))
        if not len(x):
            return target.write(target.model(dps).base[:0], batch)
        estimates, outcome = problem.estimate(x, level**2, dps)
        source.require_found(outcome, batch, "the nearest point to x", argument="x")
        return target.write(estimates, batch)

    def __repr__(self) -> str:
        return "bayes_estimator({!r}, {!r})".format(*self._problem.arguments)


def bayes_estimator(what: Submanifold | Map, prior: Prior | None = None) -> Estimator:
    """Return the estimator that attains the Bayes risk through ε⁴.

    It is (x, ε) ↦ exp(γ(p), ε²·[½τ(γ) + dγ(∇log λ)]), with p the point nearest to x and τ the
    tension field: Theorem 1.1(1) of Butler and Levit (2009). It is within O(ε⁴) of the exact
    posterior answer for x on the manifold, and within O(ε²·|x − p|) off it, which does not change
    the risk through ε⁴.

    Parameters
    ----------
    what : Manifold or Map
        What is estimated: a point of a closed manifold, or its image under a map γ.
    prior : Prior, optional
        The density λ of the true point. By default it is uniform.

    Returns
    -------
    Estimator
        A function of ``(x, eps)``, whose batch axes broadcast.

    Raises
    ------
    SymgeoError
        If a symbol is left, the manifold is not closed, the prior is not positive, or the prior or
        the map is not smooth.

    Examples
    --------
    >>> estimator = bayes_estimator(sg.Sphere(2), sg.LinearPrior([1, 0], 0.5))
    >>> estimator([0, 1], 0.2).round(6)
    array([0.019999, 0.9998  ])
    """
    return Estimator(what, prior)
