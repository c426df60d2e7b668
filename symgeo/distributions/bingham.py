"""The real and complex Bingham distributions."""

from __future__ import annotations

from functools import cached_property

import numpy as np

import symgeo.special.interface as special
from symgeo._core import EPSILON, UNITS, Array, Context, Numbers, Real, stored_in
from symgeo.distributions import inputs, likelihood, samplers
from symgeo.distributions.distribution import Distribution, Parameters
from symgeo.distributions.inputs import floats
from symgeo.distributions.likelihood import Variances
from symgeo.errors import NotUnique

TIE = 64 * EPSILON
"""Eigenvalues nearer than this, against the largest in size, are taken as equal."""


def bingham_parameters(
    eigenvalues: Array, axes: Array, top: Real = 0, A: Real = None
) -> Parameters:
    """Return the attributes for eigenvalues that ascend to 0, with ``top`` added to each in A."""
    return {
        "A": likelihood.compose(axes, eigenvalues + top) if A is None else A,
        "eigenvalues": eigenvalues,
        "axes": inputs.canonical(axes),
        "_top": np.asarray(top + 0 * eigenvalues[-1]),
    }


class Axial(Distribution):
    """A density exp(Σλᵢ‖xᵢ‖²) on a sphere, where xᵢ is the part of x in an eigenspace."""

    _exponent: tuple[int | tuple[int, int], Array]
    """The real dimensions of the eigenspaces, and their eigenvalues less the largest."""

    def entropy(self) -> float:
        return float(self._reduced - self._exponent[1] @ self._moments)

    @cached_property
    def _reduced(self) -> float:
        """The log constant less the largest eigenvalue."""
        return special.log_constant(*self._exponent)

    @cached_property
    def _moments(self) -> Array:
        """The mean of each ‖xᵢ‖²."""
        return special.moments(*self._exponent)

    @cached_property
    def _sampler(self) -> samplers.Sampler:
        return samplers.AngularGaussian(*self._exponent)


class BinghamFamily(Axial):
    """What the real and complex Bingham distributions share."""

    _arguments = ("A",)

    A: Array
    """The matrix in the exponent."""
    eigenvalues: Array
    """The eigenvalues of A less the largest, so that they ascend to 0."""
    axes: Array
    """The eigenvectors, as columns in the same order."""
    _top: float

    def __init__(self, A: Numbers) -> None:
        super().__init__(A)

    @classmethod
    def _derive(cls, given: tuple[Numbers, ...], ctx: Context) -> Parameters:
        A = inputs.hermitian(given[0], "A", cls.field, ctx)
        values, axes = likelihood.eigh(A)
        return bingham_parameters(values - values[-1], axes, values[-1], A)

    @property
    def mode(self) -> Array:
        """The axis of greatest density, of shape (p,), with its largest entry real and positive.

        It belongs to the largest eigenvalue. If that is repeated, `NotUnique` is raised.
        """
        values = floats(self.eigenvalues)
        # A fitted eigenvalue is a difference of terms that are about p in size, or larger.
        size = abs(self._top) - values[0] + (4 * self.dim if self.sample_size else 0)
        if self.dim > 1 and -values[-2] <= TIE * size:
            raise NotUnique("the mode is not unique: the largest eigenvalue of A is repeated")
        return self.axes[:, -1]

    @property
    def second_moment(self) -> Array:
        """The mean of xx*, of shape (p, p). The mean of x is 0."""
        return likelihood.compose(self._frame, self._moments)

    @cached_property
    def _frame(self) -> Array:
        return self.axes.astype(float if self.field == "real" else complex)

    @cached_property
    def _exponent(self) -> tuple[int, Array]:  # type: ignore[override]
        return UNITS[self.field], floats(self.eigenvalues)

    def _log_constant(self, ctx: Context) -> Real:
        if (values := inputs.diagonal(self._given[0], self.field, ctx)) is None:
            get = self._parameters(ctx)
            values = get("eigenvalues") + get("_top")
        return special.log_constant(UNITS[self.field], values)

    def _logpdf(self, points: Array) -> Array:
        return inputs.squares(points @ self._frame.conj()) @ self._exponent[1] - self._reduced

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        moduli = np.sqrt(self._sampler(count, rng))
        return (moduli * samplers.phases(moduli.shape, UNITS[self.field], rng)).T @ self._frame.T

    @classmethod
    def _estimate(cls, points: Array, w: Array) -> Parameters:
        """The axes are those of the scatter, and its eigenvalues are the moments (Bingham 1974)."""
        target, axes = likelihood.scatter(points, w)
        likelihood.require_rank(target, len(w), len(target))
        units, target, zero = UNITS[cls.field], target / target.sum(), 0 * target[:1]

        def score(free: Array) -> tuple[Array, Array]:
            moments, hessian = special.derivatives(units, np.concatenate([free, zero]))
            return (target - moments / moments.sum())[:-1], hessian[:-1, :-1]

        # At high concentration the minor coordinates are normal, which gives this start.
        free = (1 / target[-1] - 1 / target[:-1]) * (units / 2)
        if len(free):
            free = likelihood.newton(score, free)
        values = np.sort(np.concatenate([free, zero]))
        squares = inputs.squares(floats(points @ axes.conj()))
        fourth = (squares.T * floats(w)) @ squares
        return bingham_parameters(values - values[-1], axes) | {"_spread": (floats(target), fourth)}

    def _covariance(self) -> Array:
        """Return the model's covariance of the fitted eigenvalues, times the sample's size."""
        hessian = special.derivatives(*self._exponent)[1]
        return likelihood.covariance(hessian, np.eye(self.dim)[:, :-1])

    def _sandwich_covariance(self) -> Array:
        """Return the eigenvalues' sandwich covariance, from the data's moments along the axes."""
        (second, fourth), response = self._spread, self._covariance()
        return response @ (fourth - np.outer(second, second)) @ response

    def _variances(self) -> Variances:
        axes = likelihood.axis_variances(floats(self.eigenvalues), self._moments, UNITS[self.field])
        return {"eigenvalues": self._covariance().diagonal(), "axes": axes, "mode": axes[-1]}

    def _sandwich(self) -> Variances:
        axes = likelihood.eigenvector_variances(*self._spread)
        values = self._sandwich_covariance().diagonal()
        return {"eigenvalues": values, "axes": axes, "mode": axes[-1]}


@stored_in("symgeo.distributions")
class Bingham(BinghamFamily):
    """The Bingham distribution of axes, which are unit vectors in ℝᵖ up to sign.

    The density is exp(xᵀAx)/c(A), for surface measure (Bingham 1974). Adding a multiple of I to A
    changes only c.

    Parameters
    ----------
    A : array_like of shape (p, p)
        Symmetric, within 1e-6 of its largest entry.

    Attributes
    ----------
    A : ndarray of shape (p, p)
        The matrix in the exponent.
    eigenvalues : ndarray of shape (p,)
        Those of A less the largest, so that they ascend to 0.
    axes : ndarray of shape (p, p)
        The eigenvectors, as columns in the same order.

    Raises
    ------
    SymgeoError
        If A is not a finite symmetric matrix.

    Notes
    -----
    `fit` takes the axes of the data's scatter matrix, and matches its eigenvalues by Newton's
    method. The points must span all p dimensions. Its relative error is
    max(1e-9, 1e-15·concentration), estimated. Draws use the envelope of Kent, Ganeiber and Mardia
    (2013).

    Examples
    --------
    >>> model = Bingham(np.diag([-20, -5, 0]))
    >>> model.mode, round(model.logpdf([0, 0, 1]), 10)
    (array([0., 0., 1.]), 0.3811324151)
    >>> fitted = Bingham.fit(model.rvs(10_000, rng=1))
    >>> bool(abs(fitted.eigenvalues[0] + 20) < 4 * fitted.standard_errors["eigenvalues"][0])
    True
    """
