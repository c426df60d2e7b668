"""The real and complex Watson distributions."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Literal, Self

import numpy as np

import symgeo.special.interface as special
from symgeo._core import UNITS, Array, Context, Numbers, Real, length, one_of, stored_in
from symgeo.distributions import inputs, likelihood
from symgeo.distributions.bingham import Axial, Bingham, bingham_parameters
from symgeo.distributions.complex_normal import ComplexBingham
from symgeo.distributions.distribution import Parameters
from symgeo.distributions.inputs import floats
from symgeo.distributions.likelihood import Variances
from symgeo.errors import NotUnique, SymgeoError

Kind = Literal["bipolar", "girdle"] | None
GUESS_LOSS = 0.05
"""Sra and Karp's estimate loses less than this times p of mean log likelihood.

derivations/constants_tuning.py measures the loss.
"""


def _eigenvalues(kappa: Real) -> Array:
    """Return the exponent's eigenvalues along and across the axis, less the larger."""
    return np.array([0 * kappa, -kappa] if kappa > 0 else [kappa, 0 * kappa])


class _Case:
    """The fit whose axis is the scatter's eigenvector at one end: 0 for a girdle, or −1."""

    def __init__(self, sizes: tuple[int, int], values: list[Real], end: int) -> None:
        self.sizes, self.end = sizes, end
        self.shares = values[end], sum(values[:-1] if end else values[1:])
        self.kappa = special.sra_karp_estimate(sizes[0] / 2, sizes[1] / 2, *self.shares)

    def refine(self) -> None:
        """Make the mean squares along and across the axis those of the data."""

        def score(kappa: Array) -> tuple[Array, Array]:
            (along, across), hessian = special.derivatives(self.sizes, _eigenvalues(kappa[0]))
            return np.array([self.shares[0] * across - self.shares[1] * along]), hessian[:1, :1]

        self.kappa = likelihood.newton(score, np.array([self.kappa]))[0]

    def value(self) -> Real:
        """Return the mean log likelihood."""
        values = _eigenvalues(self.kappa)
        return values @ self.shares - special.log_constant(self.sizes, values)


def _likelier(girdle: _Case, bipolar: _Case, dim: int, unit: Real) -> _Case:
    """Return the likelier case, refined. The first guesses often settle which that is."""
    if abs(lead := bipolar.value() - girdle.value()) > GUESS_LOSS * dim:
        (bipolar if lead > 0 else girdle).refine()
    else:
        bipolar.refine()
        girdle.refine()
        # Near uniformity rounding hides the lead, which then has the sign of the sum of the κ.
        weak = bipolar.kappa - girdle.kappa < unit ** (1 / 4)
        lead = bipolar.kappa + girdle.kappa if weak else bipolar.value() - girdle.value()
    if abs(lead) <= unit:
        reason = f"{likelihood.TIED}: the bipolar and girdle cases tie, so give kind"
        raise NotUnique(reason, argument="x")
    return bipolar if lead > 0 else girdle


def _fitted(points: Array, w: Array, axes: Array, end: int, kappa: Real) -> Parameters:
    """Return the attributes of a fit whose axis is the scatter's eigenvector at one end.

    `_spread` has the variance of the squared cosine to the axis, and the mean square angle of the
    axis, as in `likelihood.eigenvector_variances`.
    """
    y = axes.T.conj() @ points.T
    if y.dtype == object:
        y, w = floats(y), floats(w)
    squares = (y * y.conj()).real
    along, across = squares[end], squares[:-1] if end else squares[1:]
    # The squared sine has the same variance, and keeps its digits near the axis.
    small = across.sum(axis=0) if end else along
    gaps = along @ w - across @ w
    angle = across @ (w * along) @ gaps**-2 if gaps.all() else np.inf
    return {
        "axis": inputs.canonical(axes[:, end, None])[:, 0],
        "concentration": kappa,
        "_spread": (w @ (small - w @ small) ** 2, angle),
    }


class _Watson(Axial):
    """What the real and complex Watson distributions share."""

    _arguments = ("axis", "concentration")

    axis: Array
    """The axis of symmetry, with its largest entry real and positive."""
    concentration: float
    """The factor in the exponent: positive for a bipolar distribution, negative for a girdle."""

    def __init__(self, axis: Numbers, concentration: Numbers) -> None:
        super().__init__(axis, concentration)

    @classmethod
    def _derive(cls, given: tuple[Numbers, ...], ctx: Context) -> Parameters:
        axis = inputs.parameter(given[0], "axis", 1, cls.field, ctx)
        if len(axis) < 2:
            raise SymgeoError("axis must have at least 2 entries", argument="axis")
        axis = inputs.unit_vectors(axis, "axis", len(axis), cls.field, ctx)[0]
        kappa = inputs.parameter(given[1], "concentration", 0, "real", ctx)
        return {"axis": inputs.canonical(axis.T)[:, 0], "concentration": kappa}

    @classmethod
    def _sizes(cls, dim: int) -> tuple[int, int]:
        """Return the real dimensions along and across the axis."""
        return UNITS[cls.field], UNITS[cls.field] * (dim - 1)

    @property
    def mode(self) -> Array:
        """The axis of greatest density, of shape (p,).

        A uniform distribution has none, nor has a girdle unless p = 2. Those raise `NotUnique`.
        """
        if self.concentration > 0:
            return self.axis
        if self.concentration < 0 and self.dim == 2:
            return self._as_bingham()["axes"][:, -1]
        raise NotUnique("the mode is not unique, as the concentration is not positive")

    @property
    def second_moment(self) -> Array:
        """The mean of xx*, of shape (p, p). The mean of x is 0."""
        along, across = self._moments
        projector = np.outer(self._axis, self._axis.conj())
        return along * projector + across / (self.dim - 1) * (np.eye(self.dim) - projector)

    @cached_property
    def _axis(self) -> Array:
        return self.axis.astype(float if self.field == "real" else complex)

    @cached_property
    def _exponent(self) -> tuple[tuple[int, int], Array]:  # type: ignore[override]
        return self._sizes(self.dim), _eigenvalues(float(self.concentration))

    def _log_constant(self, ctx: Context) -> Real:
        kappa = self._parameters(ctx)("concentration")
        return special.log_constant(self._sizes(self.dim), np.array([kappa[()], 0 * kappa]))

    def _logpdf(self, points: Array) -> Array:
        along = points @ self._axis.conj()
        across = length(points - along[:, None] * self._axis)
        return self._exponent[1] @ [inputs.squares(along), across**2] - self._reduced

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        units, axis = UNITS[self.field], self._axis
        along, across = np.sqrt(self._sampler(count, rng))
        # Draw about the coordinate of the axis's largest entry, and reflect that onto the axis.
        x = rng.standard_normal((count, self.dim * units)).view(axis.dtype)
        pole = abs(axis).argmax()
        phase, x[:, pole] = x[:, pole] / abs(x[:, pole]), 0
        x *= (across / length(x))[:, None]
        x[:, pole] = along * phase
        mirror = axis.copy()
        mirror[pole] += axis[pole] / abs(axis[pole])
        x -= np.outer(x @ (mirror.conj() / abs(mirror[pole])), mirror)
        return x

    @classmethod
    def fit(
        cls,
        x: Numbers,
        weights: Numbers | None = None,
        dps: int | None = None,
        *,
        kind: Kind = None,
    ) -> Self:
        """Return the Watson distribution of greatest likelihood for a sample.

        The axis is the leading eigenvector of the scatter matrix in the bipolar case, and the last
        for a girdle. The concentration makes the mean squared cosine to the axis that of the data
        (Dryden and Mardia 2016, Result 10.7). Its relative error is max(1e-9, 1e-15·concentration),
        estimated.

        Parameters
        ----------
        x : array_like of shape (n, p)
            Unit vectors, which may have been rounded to float32 or three decimals.
        weights : array_like of shape (n,), optional
            None may be negative. The estimate depends only on their ratios, but in
            `standard_errors` and `log_likelihood` a weight counts as that many copies of its point.
        dps : int, optional
            The digits wanted, up to 200. The data are then read exactly, and the parameters are
            mpmath numbers with that many digits, relative to their largest entry.
        kind : {"bipolar", "girdle"}, optional
            The case to fit. By default it is the likelier. The points must span two dimensions for
            a bipolar fit, and otherwise all p.

        Returns
        -------
        fitted : Watson or ComplexWatson
            It also has `standard_errors`, `log_likelihood` and ``sample_size``.

        Raises
        ------
        SymgeoError
            If x or the weights are not valid, or if no maximum exists because the points span too
            few dimensions.
        NotUnique
            If several axes tie, or the two cases do.
        LimitExceeded
            If ``dps`` is given and p is past 100.

        Examples
        --------
        >>> from symgeo.distributions import Watson
        >>> x = Watson([0, 0, 1], -50).rvs(10_000, rng=1)
        >>> [Watson.fit(x, kind=kind).concentration > 0 for kind in (None, "bipolar")]
        [False, True]
        """
        kind = None if kind is None else one_of(kind, "kind", ("bipolar", "girdle"))
        return cls._fit(partial(cls._estimate, kind=kind), x, weights, dps)

    @classmethod
    def _estimate(cls, points: Array, w: Array, kind: Kind = None) -> Parameters:
        values, axes = likelihood.scatter(points, w)
        dim, values = len(values), values / values.sum()
        if dim < 2:
            raise SymgeoError("x must have shape (n, p) with p ≥ 2", argument="x")
        likelihood.require_rank(values, len(w), 2)
        if kind != "bipolar":
            advice = '. A girdle would be infinitely narrow, but kind="bipolar" can be fitted'
            likelihood.require_rank(values, len(w), dim, advice=advice)
        if values[-1] - values[0] <= (unit := 64 * special.rounding_unit(values)) * values[-1]:
            return _fitted(points, w, axes, -1, 0 * values[0])
        listed = values.tolist()
        ending = partial(_Case, cls._sizes(dim), listed)
        # On a circle the two cases are the same distributions.
        if kind or dim == 2:
            case = ending(0 if kind == "girdle" else -1)
            case.refine()
        else:
            case = _likelier(ending(0), ending(-1), dim, unit)
        gap = listed[-1] - listed[-2] if case.end else listed[1] - listed[0]
        if gap <= unit * (listed[case.end] * listed[-1]) ** 0.5:
            raise NotUnique(f"{likelihood.TIED}: several axes tie", argument="x")
        return _fitted(points, w, axes, case.end, case.kappa)

    @cached_property
    def _information(self) -> float:
        """Fisher's information for the concentration: the variance of the squared cosine."""
        return special.derivatives(*self._exponent)[1][0, 0]

    def _variances(self) -> Variances:
        (_, across), values = self._exponent
        turns = likelihood.axis_variances(values, self._moments / [1, self.dim - 1], across)
        return {"axis": turns[0], "concentration": 1 / self._information}

    def _sandwich(self) -> Variances:
        variance, angle = self._spread
        return {"axis": angle, "concentration": variance / self._information**2}

    def _as_bingham(self) -> Parameters:
        kappa, axis = float(self.concentration), self._axis
        axes = np.linalg.qr(axis[:, None], mode="complete").Q
        values = np.append(kappa, np.zeros(self.dim - 1)) - max(kappa, 0)
        order = values.argsort()
        A = likelihood.compose(axis[:, None], np.array([kappa]))
        return bingham_parameters(values[order], axes[:, order], max(kappa, 0), A)


@stored_in("symgeo.distributions")
class Watson(_Watson):
    """The Watson distribution of axes in ℝᵖ, which is symmetric about one axis.

    The density is exp(κ(μᵀx)²)/c(κ) on the unit sphere, for surface measure (Watson 1965).

    Parameters
    ----------
    axis : array_like of shape (p,)
        The unit vector μ, with p ≥ 2. It may have been rounded to three decimals.
    concentration : float
        κ. The distribution is bipolar, about ±μ, if it is positive, and a girdle across μ if it is
        negative.

    Attributes
    ----------
    axis : ndarray of shape (p,)
        μ, with its largest entry real and positive.
    concentration : float
        κ.

    Raises
    ------
    SymgeoError
        If ``axis`` is not a unit vector, or ``concentration`` is not one real number.

    Examples
    --------
    >>> fitted = Watson.fit(Watson([0.6, 0, 0.8], -50).rvs(10_000, rng=1))
    >>> fitted.axis.round(2) + 0, round(fitted.concentration, -1)
    (array([0.6, 0. , 0.8]), -50.0)
    """

    def to_bingham(self) -> Bingham:
        """Return this distribution as a member of the Bingham family.

        Returns
        -------
        distribution : Bingham
            With A = κμμᵀ.

        Examples
        --------
        >>> Watson([0, 0, 1], 5).to_bingham().eigenvalues
        array([-5., -5.,  0.])
        """
        return Bingham._from(self._as_bingham())


@stored_in("symgeo.distributions")
class ComplexWatson(_Watson):
    """The complex Watson distribution, the isotropic model of planar shapes.

    The density is exp(ξ·abs(μ*z)²)/c(ξ) on the unit sphere in ℂᵖ, for surface measure. This is
    (10.9) of Dryden and Mardia (2016), whose κ is ξ/2.

    Parameters
    ----------
    axis : array_like of shape (p,)
        The unit vector μ, with p ≥ 2. It may have been rounded to three decimals.
    concentration : float
        ξ. The points gather about the multiples of μ if it is positive, and across μ if it is
        negative.

    Attributes
    ----------
    axis : ndarray of shape (p,)
        μ, with its largest entry real and positive.
    concentration : float
        ξ.

    Raises
    ------
    SymgeoError
        If ``axis`` is not a unit vector, or ``concentration`` is not one real number.

    Examples
    --------
    >>> ComplexWatson([0.6, 0.8j], 10).mode
    array([0. -0.6j, 0.8+0.j ])
    """

    field = "complex"

    def to_complex_bingham(self) -> ComplexBingham:
        """Return this distribution as a member of the complex Bingham family.

        Returns
        -------
        distribution : ComplexBingham
            With A = ξμμ*.

        Examples
        --------
        >>> ComplexWatson([0.6, 0.8j], 5).to_complex_bingham().eigenvalues
        array([-5.,  0.])
        """
        return ComplexBingham._from(self._as_bingham())
