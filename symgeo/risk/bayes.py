"""The Bayes risk and estimator of a point, or its image, from the point plus Gaussian noise."""

from __future__ import annotations

import sympy

from symgeo._core import Array, Numbers, broadcast, precision, stored_in
from symgeo.errors import SymgeoError, require, within_memory
from symgeo.formula import Expansion, Ratio, TooLarge
from symgeo.manifolds import (
    Geometry,
    Map,
    NoClosedForm,
    calculus,
    collect_irrationals,
    converted,
    exact_mean,
    indices,
)
from symgeo.manifolds.interface import Calculus, Submanifold
from symgeo.risk.priors import LinearPrior, Prior
from symgeo.risk.problem import Problem, flat_second_order, second_order
from symgeo.risk.projection import in_lowest_terms, projection_risk, projection_terms, read_order
from symgeo.risk.unevaluated import MeanSubject, PriorMean, Risk

WORK = 6e7
"""The products of terms that the search for a closed form may spend: a few seconds."""
MAX_SHOWN_TERMS = 200
"""An integrand with more terms is too long to read, and is not converted to SymPy."""


def bayes_risk(what: Submanifold | Map, prior: Prior | None = None, order: int = 4) -> Expansion:
    """Return the Bayes risk under squared geodesic distance, as an expansion in the noise level.

    A point θ is observed as θ + εξ, with ξ standard normal in the ambient space. By Theorem 1.1(2)
    of Butler and Levit (2009), the least mean loss in estimating θ is
    dim·ε² + E[‖B‖² − ⅔·scal − ‖∇log λ‖²]·ε⁴ + O(ε⁶), where E is the mean under the prior. The same
    theorem gives it for γ(θ). At ε⁶ it is less than `projection_risk` by a quarter of the squared
    normal derivative of the tension field H.

    Parameters
    ----------
    what : Manifold or Map
        What is estimated: a point of a closed manifold, or its image under a map γ.
    prior : Prior, optional
        The density λ of the true point. By default it is uniform.
    order : int, default 4
        The highest power of ε: 2 or 4, and also 6 on an orbit with the flat prior.

    Returns
    -------
    Expansion
        Closed forms are exact, and may hold symbols. Except on an orbit with the flat prior it is
        a `Risk`: a mean without a closed form stays in it as a `PriorMean`, whose error is
        estimated.

    Raises
    ------
    SymgeoError
        If the manifold is not closed, the prior is not positive, the prior or the map is not
        smooth, or the risk is not known to that order.
    LimitExceeded
        If order 6 is past the orbit's limit for `projection_risk`.

    Examples
    --------
    >>> bayes_risk(sg.Sphere(sympy.Symbol("n")))
    (n - 1)·ε² - (n - 1)·(2·n - 7)/3·ε⁴ + o(ε⁴)
    """
    order, problem = read_order(order), Problem(what, prior)
    problem.require_known(order)
    M = problem.source
    if not (action := problem.symmetry):
        powers = range(2 if problem.map else 4, order + 1, 2)
        return Risk(problem, {2: sympy.S(M.dim)} | {p: _coefficient(problem, p) for p in powers})
    if order > 6:
        reason = f"order must be at most 6, not {order}; projection_risk goes further"
        raise SymgeoError(reason, argument="order")
    terms = {2: action.derive(Geometry.dim)}
    if order >= 4:
        terms[4] = action.derive(flat_second_order)
    if order == 6:
        gain = action.derive(lambda g: g.trace(lambda e: g.norm2(g.tension_derivative(e))) / 4)
        terms[6] = in_lowest_terms(action, projection_terms(M, action, 6)[6] - gain)
    return Expansion(terms, order, "bayes_risk", conditions=M.conditions, symbols=M.free_symbols)


def _coefficient(problem: Problem, power: int) -> sympy.Expr:
    """Return a coefficient in closed form if that is found quickly, and otherwise as a mean."""
    M, integrand = problem.source, None
    try:
        density = problem.prior._on(M) if problem.prior else sympy.S.One
        pieces = sympy.Tuple(density, *problem._image)
        # Whether the pieces of a Piecewise meet may depend on the values of its symbols.
        may_jump = problem.free_symbols and pieces.has(sympy.Piecewise)
        if density.has(sympy.Float) or _too_long(pieces) or may_jump:
            raise NoClosedForm
        if problem.map:
            here, value = _of_map(problem.map, density, power)
        else:
            here, value = _of_identity(M, density)
        if len(value.top) + len(value.bottom) <= MAX_SHOWN_TERMS:
            integrand = here.field.to_sympy(value)
            if not integrand.has(*M.backend.symbols):
                return integrand
        weight = here.field(density)
        mass = 1 if isinstance(problem.prior, LinearPrior) else exact_mean(M, here, weight)
        return collect_irrationals(exact_mean(M, here, value * weight) / mass)
    except (NoClosedForm, TooLarge):
        subject = MeanSubject(problem, power, integrand)
        return PriorMean(subject, *subject.parameters)


def _too_long(expressions: sympy.Tuple) -> bool:
    """Tell a power too high to factor, or a long exponential, whose mean has no closed form."""
    sums = sympy.Tuple(*expressions.atoms(sympy.exp)).atoms(sympy.Add)
    powers = (abs(x.exp) for x in expressions.atoms(sympy.Pow) if x.exp.is_Integer)
    return max(sum(len(x.args) for x in sums), max(powers, default=0)) > MAX_SHOWN_TERMS / 2


def _score(here: Calculus, density: sympy.Expr) -> Array:
    """Return d log λ."""
    weight = converted(here.field, [density])
    return here.partials(weight)[:, 0] / weight[0]


def _of_map(gamma: Map, density: sympy.Expr, power: int) -> tuple[Calculus, Ratio]:
    """Return a calculus on the source, and in it the coefficient at a point."""
    if power > 2 and any(new != old for old, new in gamma.backend.primed.items()):
        raise NoClosedForm
    here, jets = gamma.backend.exact_jets([density], WORK, power // 2)
    if power == 2:
        return here, jets.energy_density
    score = None if density == 1 else _score(here, density)
    return here, here.field.lift(sum(second_order(jets, score)))


def _of_identity(M: Submanifold, density: sympy.Expr) -> tuple[Calculus, Ratio]:
    """Return a calculus on the manifold, and in it the identity map's coefficient of ε⁴."""
    flat = [M.group_action.derive(flat_second_order)] if M.group_action else []
    here = calculus(M, [density, *flat], work=WORK)
    value, score = here.field(flat[0]) if flat else flat_second_order(here), _score(here, density)
    return here, value - indices.dot(indices.raised(here.cometric, score), score)


def best_known_risk(what: Submanifold | Map, order: int, prior: Prior | None = None) -> Expansion:
    """Return the Bayes risk as far as it is known, and beyond that the projection's."""
    if order > 6 and (problem := Problem(what, prior)).symmetry:
        return projection_risk(problem.source, order)
    return bayes_risk(what, prior, order)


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
