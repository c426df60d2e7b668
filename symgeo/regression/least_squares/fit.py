"""`Fit`: what `regress` returns. All but the map itself is computed when it is first asked for."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array, Real, Shape, linalg, ratio, read_level, stored_in
from symgeo.errors import SymgeoError, require
from symgeo.regression.estimate import Estimate
from symgeo.regression.families.family import Family, PairLoss
from symgeo.regression.least_squares import corners
from symgeo.regression.least_squares.solve import objective_of
from symgeo.regression.losses import Differenced, Jet, Objective, in_units
from symgeo.regression.pairs import SMALL, Pairs, flat, squares, write_vectors
from symgeo.regression.region import Region, unbatched


@stored_in("symgeo.regression")
class Fit(Estimate):
    """The map of least mean loss for each problem, as `regress` returns it.

    Each attribute leads with the batch axes of the problems, written ``...`` below. All but the map
    itself are computed when they are first read. Derivatives and the covariance are in the
    coordinates of `basis`, and ``dim`` is the dimension of the family of maps.

    Attributes
    ----------
    matrix : ndarray of shape (..., rows, columns)
        The matrix γ, with y ≈ γx.
    parameters : dict
        The value of each symbol of a `MapFamily`.
    certified : bool or ndarray of bool
        Whether the minimum is proved to be global, and not only the lowest that a search found.
    loss : float or ndarray
        The weighted mean of the pairs' losses.
    residuals : ndarray of shape (..., pairs, rows)
        The way from each fitted response to the observed one.
    defect : float or ndarray
        The norm of the gradient of the loss.
    hessian, covariance : ndarray of shape (..., dim, dim)
        The Hessian of the loss, and the sandwich covariance of the estimate.
    hessian_eigenvalues, standard_errors : ndarray of shape (..., dim)
        The eigenvalues of that Hessian, and the roots of that covariance's diagonal.
    basis : ndarray
        The tangent vectors that define the coordinates.

    Notes
    -----
    A fit does not copy data of more than 10⁶ entries. If they are changed, an attribute that still
    needs them raises `SymgeoError`.

    Examples
    --------
    >>> from symgeo.regression import regress
    >>> fit = regress([[1], [2], [3], [4]], [[2.1], [3.9], [6.2], [7.8]], sg.Euclidean(1, 1))
    >>> fit.matrix.round(2), fit.standard_errors.round(3), round(fit.loss, 5)
    (array([[1.99]]), array([0.042]), 0.02425)
    """

    def __init__(
        self,
        family: Family,
        points: Array,
        certified: Array,
        batch: Shape,
        loss: PairLoss,
        pairs: Pairs,
    ) -> None:
        super().__init__(family, points, batch)
        self.certified, self._loss = unbatched(certified, batch), loss
        # Copying large data would cost more than the fit, so their moments are watched instead.
        self._kept, self._moments = (pairs.copy(), []) if pairs.small else (pairs, pairs.moments)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": self._pairs, "_moments": []}

    @property
    def _pairs(self) -> Pairs:
        """The data, unless the caller has written to them since the fit."""
        fresh = replace(self._kept)  # The same arrays, whose moments are summed anew.
        if self._moments and not all(
            np.array_equal(now, then, equal_nan=True)
            for now, then in zip(fresh.moments, self._moments, strict=True)
        ):
            raise SymgeoError(
                f"x or y has changed since the fit, which copies at most {SMALL} entries; "
                "read its attributes first, or pass copies"
            )
        return self._kept

    @property
    def _objective(self) -> Objective:
        return objective_of(self._family, self._pairs, self._loss, self._points)

    def _finite(self, array: Array, name: str) -> Real:
        finite = np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
        require(finite, self._batch, f"the {name} overflows float64; rescale x and y")
        return unbatched(array, self._batch)

    def _residuals(self, block: Pairs, points: Array) -> list[Array]:
        images = self._family.images(points, block.x)
        gaps, radius = block.y - images, self._family.radius
        if self._loss != "geodesic" or not radius:
            return [gaps]
        # The gap and the sum are orthogonal, so this is the part of y across the image.
        sums = block.y + images
        near, far = squares(gaps)[..., None], squares(sums)[..., None]
        across, angles = far * gaps + near * sums, 2 * np.arctan2(np.sqrt(near), np.sqrt(far))
        return [across * ratio(radius * angles, np.sqrt(squares(across))[..., None])]

    @cached_property
    @np.errstate(all="ignore")
    def residuals(self) -> Array:
        """The way from γx to y for each pair, in an array that is shaped like y.

        It is y − γx or, under the geodesic loss on a sphere, the logarithm of y at γx.
        """
        (found,) = self._pairs.total(
            self._residuals, self._points, join=lambda parts: np.concatenate(parts, axis=1)
        )
        return self._finite(write_vectors(found, self._family.target), "residual")

    @cached_property
    def loss(self) -> Real:
        """The weighted mean of the pairs' losses, (64) of Butler and Levit, of shape (...)."""
        objective = objective_of(self._family, self._pairs, self._loss, None)
        return self._finite(objective.value(np.arange(len(self._points)), self._points), "loss")

    @cached_property
    @np.errstate(all="ignore")
    def _jet(self) -> Jet:
        objective, points, items = self._objective, self._points, np.arange(len(self._points))
        if isinstance(objective, Differenced) and len(points):
            message = "loss has a corner at the minimum, so no derivatives or covariance there"
            require(~(corners.depth(objective, items, points) > 0), self._batch, message)
        return objective.jet(items, points, self._family.basis(points))

    @property
    def defect(self) -> Real:
        """The norm of the gradient of `loss`, of shape (...).

        The first-order condition sets it to zero, so what is left shows the error of the minimum.
        """
        return self._finite(np.hypot.reduce(self._jet.gradient, axis=1, initial=0), "gradient")

    @property
    def hessian(self) -> Array:
        """The Hessian of `loss`, (89) of Butler and Levit, of shape (..., dim, dim).

        For a function as the loss it comes from differences, to about 1e-6 of its size (estimated).
        Reading it raises `SymgeoError` if that function has a corner at the minimum.
        """
        return self._finite((self._jet.hessian + self._jet.hessian.mT) / 2, "Hessian")

    @property
    def hessian_eigenvalues(self) -> Array:
        """The eigenvalues of `hessian`, of shape (..., dim). They are positive and ascending."""
        return np.linalg.eigvalsh(self.hessian)

    @cached_property
    @np.errstate(all="ignore")
    def _sandwich(self) -> tuple[Array, Array]:
        """The covariance H⁻¹(Σw²ggᵀ/(1 − h))H⁻¹, and its degrees of freedom as a Wishart matrix.

        The leverage h makes up for what the fit takes from each residual. It is tr P²/tr P, where P
        is the pair's block of the hat matrix; in ordinary least squares this is the estimator HC2.

        The degrees of freedom approximate a match of variances, as in Satterthwaite's rule. They
        are d(d + 1)/Σ((tr P)² + tr P²)/√(1 − h) in dimension d.
        """
        objective, points = self._objective, self._points
        hessian = self.hessian.reshape(self._jet.hessian.shape)
        family, pairs, units = objective.family, objective.pairs, objective.units
        values, axes = np.linalg.eigh(in_units(family.gram(pairs, points), units))
        whitening = (axes * units[..., None]).mT / np.sqrt(values)[..., None]
        inverse = np.linalg.inv(in_units(hessian, units))

        def sums(block: Pairs, points: Array, basis: Array, *own: Array) -> list[Array]:
            units, whitening, inverse = own
            velocities = family.velocities(points, basis, block.x)
            white = (whitening @ flat(velocities)).reshape(velocities.shape).transpose(0, 2, 3, 1)
            white = np.ascontiguousarray(white)
            hat = linalg.times(block.w, white @ linalg.adjoint(white))
            first, second = np.einsum("nkii->nk", hat), linalg.dot(hat, hat)
            exact = np.zeros(first.shape)
            exact[first > 0.999] = np.linalg.eigvalsh(hat[first > 0.999])[:, -1] > 1 - 1e-10
            inflation = 1 / np.sqrt(1 - second / (first + 1e-300))
            scores = objective.scores(block, points, basis, units) * units[..., None]
            shifts = inverse @ (scores * (block.w * inflation)[:, None])
            return [shifts @ shifts.mT, np.vecdot(first**2 + second, inflation), exact.sum(axis=1)]

        own = points, family.basis(points), units, whitening, inverse
        spread, variance, exact = pairs.total(sums, *own, width=family.width)
        require(
            exact == 0,
            self._batch,
            "x has too few pairs for a covariance: some part of the map rests on one pair alone, "
            "so no residual shows its error",
            argument="x",
        )
        covariance = in_units(spread, units)
        lost = (covariance.diagonal(0, 1, 2) < 1e-307) & (spread.diagonal(0, 1, 2) > 1e-30)
        message = "the covariance underflows float64; rescale x and y"
        require(~lost.any(axis=1), self._batch, message)
        return covariance, family.dim * (family.dim + 1) / variance

    @property
    def covariance(self) -> Array:
        """The sandwich covariance of the estimate, of shape (..., dim, dim).

        It is H⁻¹(Σw²ggᵀ/(1 − h))H⁻¹, where H is `hessian`, g is the gradient of a pair's loss, h is
        the pair's leverage, and the weights sum to one. It assumes only that the pairs are
        independent. Reading it raises `SymgeoError` if a part of the map rests on one pair alone.
        """
        return self._finite(self._sandwich[0].copy(), "covariance")

    def region(self, level: float = 0.95) -> Region:
        """Return a confidence region for the true map.

        It is an ellipsoid of `covariance`. Its radius is from Hotelling's T², which allows for the
        error of that covariance. The coverage is approximate: with equal weights on SO(3), that of
        a 95% region is right within sampling error from ten pairs up.

        Parameters
        ----------
        level : float, default 0.95
            The probability that the region covers the true map, from 1e-6 to 1 − 1e-9.

        Returns
        -------
        Region
            One ellipsoid for each problem.

        Raises
        ------
        SymgeoError
            If too few pairs have weight, or the loss has a corner at the minimum.

        Examples
        --------
        >>> from symgeo.regression import regress
        >>> fit = regress([[1], [2], [3], [4]], [[2.1], [3.9], [6.2], [7.8]], sg.Euclidean(1, 1))
        >>> fit.region(0.9).contains([[[2]], [[3]]])
        array([ True, False])
        """
        from scipy.special import fdtri

        level, dim, (covariance, freedom) = read_level(level), self._family.dim, self._sandwich
        enough = (np.count_nonzero(self._kept.w, axis=1) > dim) & (freedom > dim - 0.5)
        message = f"x has too few pairs, or too few with weight, for a region in {dim} dimensions"
        require(enough, self._batch, message, argument="x")
        covariance = self.covariance.reshape(covariance.shape)
        # Hotelling's T² is a multiple of an F variable.
        radius = np.sqrt(dim * freedom / (freedom - dim + 1) * fdtri(dim, freedom - dim + 1, level))
        return Region(self._family, self._points, covariance, radius, level, self._batch)
