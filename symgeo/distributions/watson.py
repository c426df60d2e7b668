"""The real and complex Watson distributions."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np

from symgeo._algebra.precision import Array, Context, epsilon
from symgeo._algebra.space import UNITS
from symgeo.distributions import arguments, constants, likelihood, samplers
from symgeo.distributions.bingham import Bingham, ComplexBingham, bingham_parameters
from symgeo.distributions.distribution import Distribution, Parameters
from symgeo.errors import SymgeoError
from symgeo.special.hypergeometric import first_guess

Kind = Literal["bipolar", "girdle"] | None
GUESS_LOSS = 0.05
"""`first_guess` was measured to lose up to 0.027·p of mean log likelihood. This is safely more."""


def _eigenvalues(kappa: Any) -> Array:
    """Return those along and across the axis, less the larger."""
    return np.array([0 * kappa, -kappa] if kappa > 0 else [kappa, 0 * kappa])


def _match(sizes: tuple[int, int], shares: Array, start: Any) -> Any:
    """Return the κ that gives these mean squares along and across the axis."""

    def score(kappa: Array) -> tuple[Array, Array]:
        (along, across), hessian = constants.derivatives(sizes, _eigenvalues(kappa[0]))
        return np.array([shares[0] * across - shares[1] * along]), hessian[:1, :1]

    return likelihood.newton(score, np.array([start]))[0]


def _loss(sizes: tuple[int, int], shares: Array, kappa: Any) -> Any:
    """Return the mean of minus the log density, over points with these mean squares."""
    values = _eigenvalues(kappa)
    return constants.log_constant(sizes, values) - values @ shares


class _Watson(Distribution):
    _arguments = ("axis", "concentration")

    axis: Array
    """The axis of symmetry, with its largest entry real and positive."""
    concentration: float
    """The factor in the exponent: positive for a bipolar distribution, negative for a girdle."""

    def __init__(self, axis: Any, concentration: Any) -> None:
        super().__init__(axis, concentration)

    @classmethod
    def _derive(cls, given: tuple[Any, ...], ctx: Context) -> Parameters:
        axis = arguments.parameter(given[0], "axis", 1, cls.field, ctx)
        if len(axis) < 2:
            raise SymgeoError("axis must have at least 2 entries")
        axis = arguments.unit_vectors(axis, "axis", len(axis), cls.field, ctx)[0]
        kappa = arguments.parameter(given[1], "concentration", 0, "real", ctx)
        return {"axis": arguments.canonical(axis.T)[:, 0], "concentration": kappa}

    @classmethod
    def _sizes(cls, dim: int) -> tuple[int, int]:
        """Return the real dimensions along and across the axis."""
        return UNITS[cls.field], UNITS[cls.field] * (dim - 1)

    @property
    def mode(self) -> Array:
        """The axis of greatest density. It raises for a girdle, unless p = 2."""
        if self.concentration > 0:
            return self.axis
        if self.concentration < 0 and self.dim == 2:
            return self._as_bingham()["axes"][:, -1]
        raise SymgeoError("the mode is not unique, as the concentration is not positive")

    @property
    def second_moment(self) -> Array:
        """The mean of xx*. The mean of x is 0."""
        along, across = self._shares
        projector = np.outer(self._axis, self._axis.conj())
        return along * projector + across / (self.dim - 1) * (np.eye(self.dim) - projector)

    def entropy(self) -> float:
        """Return the mean of minus the log density."""
        return float(self._reduced - self._values @ self._shares)

    @cached_property
    def _axis(self) -> Array:
        return self.axis.astype(float if self.field == "real" else complex)

    @cached_property
    def _values(self) -> Array:
        return _eigenvalues(float(self.concentration))

    @cached_property
    def _reduced(self) -> float:
        """The log constant less max(κ, 0)."""
        return constants.log_constant(self._sizes(self.dim), self._values)

    @cached_property
    def _shares(self) -> Array:
        return constants.moments(self._sizes(self.dim), self._values)

    @cached_property
    def _sampler(self) -> samplers.Sampler:
        spectrum = constants.spectrum(self._sizes(self.dim), self._values[:, None])
        return samplers.AngularGaussian(spectrum)

    def _log_constant(self, ctx: Context) -> Any:
        kappa = self._parameters(ctx)("concentration")
        return constants.log_constant(self._sizes(self.dim), np.array([kappa[()], 0 * kappa]))

    def _logpdf(self, points: Array) -> Array:
        along = points @ self._axis.conj()
        across = arguments.length(points - along[:, None] * self._axis)
        return self._values @ [arguments.squares(along), across**2] - self._reduced

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        units, axis = UNITS[self.field], self._axis
        along, across = np.sqrt(self._sampler(count, rng))
        # Draw about the coordinate of the axis's largest entry, and reflect that onto the axis.
        x, pole = (
            rng.standard_normal((count, self.dim * units)).view(axis.dtype),
            abs(axis).argmax(),
        )
        phase, x[:, pole] = x[:, pole] / abs(x[:, pole]), 0
        x *= (across / arguments.length(x))[:, None]
        x[:, pole] = along * phase
        mirror = axis.copy()
        mirror[pole] += axis[pole] / abs(axis[pole])
        x -= np.outer(x @ (mirror.conj() / abs(mirror[pole])), mirror)
        return x

    @classmethod
    def fit(cls, x: Any, weights: Any = None, dps: int | None = None, *, kind: Kind = None) -> Self:
        """Return the distribution of greatest likelihood, as `Distribution.fit` does.

        The axis is the scatter's first eigenvector in the bipolar case, and its last for a girdle.
        The likelier case is taken, unless ``kind`` is "bipolar" or "girdle". A bipolar fit needs
        only two points.
        """
        if kind not in (None, "bipolar", "girdle"):
            raise SymgeoError(f'kind must be "bipolar", "girdle" or None, not {kind!r}')
        return cls._fit(partial(cls._estimate, kind=kind), x, weights, dps)

    @classmethod
    def _estimate(cls, points: Array, w: Array, kind: Kind = None) -> Parameters:
        """Match the mean of the squared cosine, for either end of the scatter (Result 10.7)."""
        values, axes = likelihood.scatter(points, w)
        dim, values = len(values), values / values.sum()
        if dim < 2:
            raise SymgeoError("x must have shape (n, p) with p ≥ 2")
        likelihood.require_rank(values, len(w), 2)
        if kind != "bipolar":
            advice = '. A girdle would be infinitely narrow, but kind="bipolar" can be fitted'
            likelihood.require_rank(values, len(w), dim, advice=advice)
        if values[-1] - values[0] <= (unit := 64 * epsilon(values)) * values[-1]:
            return {"axis": arguments.canonical(axes[:, -1:])[:, 0], "concentration": 0 * values[0]}
        # On a circle the two cases are the same distributions.
        ends = [0] if kind == "girdle" else [-1] if kind or dim == 2 else [-1, 0]
        sizes, listed = cls._sizes(dim), values.tolist()
        shares = {
            0: np.array([listed[0], sum(listed[1:])]),
            -1: np.array([listed[-1], sum(listed[:-1])]),
        }
        kappas = {
            end: first_guess(sizes[0] / 2, sizes[1] / 2, *shares[end].tolist()) for end in ends
        }

        def lead() -> Any:
            """Return how much likelier the bipolar case is."""
            return _loss(sizes, shares[0], kappas[0]) - _loss(sizes, shares[-1], kappas[-1])

        if len(ends) == 2 and abs(margin := lead()) > GUESS_LOSS * dim:
            ends = [-1 if margin > 0 else 0]
        kappas = {end: _match(sizes, shares[end], kappas[end]) for end in ends}
        end, tied = ends[0], False
        if len(ends) == 2:
            # Near uniformity rounding hides the lead, which then has the sign of the sum of the κ.
            weak = kappas[-1] - kappas[0] < unit ** (1 / 4)
            margin = kappas[-1] + kappas[0] if weak else lead()
            end, tied = -1 if margin > 0 else 0, abs(margin) <= unit
        gap = listed[-1] - listed[-2] if end else listed[1] - listed[0]
        if tied or gap <= unit * (listed[end] * listed[-1]) ** 0.5:
            raise SymgeoError("the maximum-likelihood estimate is not unique: several axes tie")
        return {"axis": arguments.canonical(axes[:, end, None])[:, 0], "concentration": kappas[end]}

    def _variances(self) -> dict[str, Any]:
        sizes = self._sizes(self.dim)
        variance = constants.derivatives(sizes, self._values)[1][0, 0]
        turns = likelihood.axis_variances(self._values, self._shares / [1, self.dim - 1], sizes[1])
        return {"axis": turns[0], "concentration": 1 / variance}

    def _as_bingham(self) -> Parameters:
        kappa, axis = float(self.concentration), self._axis
        axes = np.linalg.qr(axis[:, None], mode="complete").Q
        values = np.append(kappa, np.zeros(self.dim - 1)) - max(kappa, 0)
        order = values.argsort()
        parameters = bingham_parameters(values[order], axes[:, order], max(kappa, 0))
        return parameters | {"A": likelihood.compose(axis[:, None], np.array([kappa]))}


class Watson(_Watson):
    """The density exp(κ(μᵀx)²)/c(κ) on the unit sphere in ℝᵖ, for surface measure (Watson 1965).

    ``axis`` is the unit vector μ, and ``concentration`` is κ, of either sign.

    >>> fitted = Watson.fit(Watson([0.6, 0, 0.8], -50).rvs(10_000, rng=1))
    >>> fitted.axis.round(2) + 0, round(fitted.concentration, -1)
    (array([0.6, 0. , 0.8]), -50.0)
    """

    def to_bingham(self) -> Bingham:
        """Return the same distribution, with A = κμμᵀ."""
        return Bingham._from(self._as_bingham())


class ComplexWatson(_Watson):
    """The density exp(ξ·abs(μ*z)²)/c(ξ) on the unit sphere in ℂᵖ, for surface measure.

    This is (10.9) of Dryden and Mardia (2016). ``axis`` is the unit vector μ, and
    ``concentration`` is ξ, which is twice their κ.

    >>> ComplexWatson([0.6, 0.8j], 10).mode
    array([0. -0.6j, 0.8+0.j ])
    """

    field = "complex"

    def to_complex_bingham(self) -> ComplexBingham:
        """Return the same distribution, with A = ξμμ*."""
        return ComplexBingham._from(self._as_bingham())
