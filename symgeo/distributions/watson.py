"""The real and complex Watson distributions."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np

from symgeo._algebra.precision import Array, Context, epsilon
from symgeo._algebra.space import UNITS
from symgeo.distributions import arguments, likelihood, samplers
from symgeo.distributions.bingham import Bingham, ComplexBingham, bingham_parameters
from symgeo.distributions.distribution import Distribution, Parameters
from symgeo.errors import SymgeoError
from symgeo.special.evaluate import Quantity, compute_like
from symgeo.special.hypergeometric import SHARES, match_share, two_groups
from symgeo.special.spectrum import Spectrum

Kind = Literal["bipolar", "girdle"] | None


def _lowered(along: Array, across: Array, kappa: Array) -> Spectrum:
    return two_groups(along, across, kappa)._replace(top=0 * kappa)


def _surprise(kappa: Array, along: Array, across: Array) -> Array:
    """Return max(κ, 0) − κ·along, for shares that add up to 1, without cancelling."""
    return abs(kappa) * np.where(kappa > 0, across, along)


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
    def _groups(cls, dim: int, kappa: Array) -> list[Array]:
        """Return the real dimensions along and across the axis, and κ, for a batch of κ."""
        units = 0 * kappa + UNITS[cls.field]
        return [units, units * (dim - 1), kappa]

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
        along, across, _ = self._shares
        projector = np.outer(self._axis, self._axis.conj())
        return along * projector + across / (self.dim - 1) * (np.eye(self.dim) - projector)

    def entropy(self) -> float:
        """Return the mean of minus the log density."""
        return float(self._reduced + _surprise(self._kappa, *self._shares[:2])[0])

    @cached_property
    def _axis(self) -> Array:
        return self.axis.astype(float if self.field == "real" else complex)

    @cached_property
    def _kappa(self) -> Array:
        return np.array([float(self.concentration)])

    @cached_property
    def _reduced(self) -> float:
        """The log constant less max(κ, 0)."""
        return compute_like(Quantity(_lowered, 0), self._groups(self.dim, self._kappa))[0]

    @cached_property
    def _shares(self) -> Array:
        return compute_like(SHARES, self._groups(self.dim, self._kappa))[:, 0]

    @cached_property
    def _sampler(self) -> samplers.Sampler:
        return samplers.AngularGaussian(two_groups(*self._groups(self.dim, self._kappa)))

    def _log_constant(self, ctx: Context) -> Any:
        kappa = self._parameters(ctx)("concentration").reshape(1)
        return compute_like(Quantity(two_groups, 0), self._groups(self.dim, kappa))[0]

    def _logpdf(self, points: Array) -> Array:
        along = points @ self._axis.conj()
        across = arguments.length(points - along[:, None] * self._axis)
        return -_surprise(self._kappa, arguments.squares(along), across**2) - self._reduced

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
        # On a circle the two cases are the same distributions.
        ends = [0] if kind == "girdle" else [-1] if kind or dim == 2 else [-1, 0]
        along, across = values[ends], np.array([np.delete(values, end).sum() for end in ends])
        a, c = (size / 2 for size in cls._groups(dim, along)[:2])
        kappa, best = match_share(a, c, along, across, along * c - across * a), 0
        unit, tied = 64 * epsilon(values), False
        if len(ends) == 2:
            loss = compute_like(Quantity(_lowered, 0), cls._groups(dim, kappa))
            loss += _surprise(kappa, along, across)
            # Near uniformity rounding hides the difference, which is then that of κ's sizes.
            weak = abs(kappa).max() < unit ** (1 / 4)
            loss = -abs(kappa) if weak else loss
            best, tied = int(loss.argmin()), abs(loss[0] - loss[1]) <= unit * (1 + abs(loss[0]))
        end, neighbour = (-1, -2) if ends[best] else (0, 1)
        if values[-1] - values[0] <= unit * values[-1]:
            kappa = 0 * kappa
        elif (
            tied or abs(values[end] - values[neighbour]) <= unit * (values[end] * values[-1]) ** 0.5
        ):
            raise SymgeoError("the maximum-likelihood estimate is not unique: several axes tie")
        axis = arguments.canonical(axes[:, [end]])[:, 0]
        return {"axis": axis, "concentration": np.asarray(kappa[best])}

    def _variances(self) -> dict[str, Any]:
        along, across, variance = self._shares
        values, moments = np.append(self._kappa, 0), np.array([along, across / (self.dim - 1)])
        turns = likelihood.axis_variances(values, moments, UNITS[self.field] * (self.dim - 1))
        return {"axis": turns[0], "concentration": 1 / variance}

    def _as_bingham(self) -> Parameters:
        kappa, axis = self._kappa[0], self._axis
        axes = np.linalg.qr(axis[:, None], mode="complete").Q
        values = np.append(kappa, np.zeros(self.dim - 1)) - max(kappa, 0)
        order = values.argsort()
        parameters = bingham_parameters(values[order], axes[:, order], max(kappa, 0))
        return parameters | {"A": likelihood.compose(axis[:, None], self._kappa)}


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
