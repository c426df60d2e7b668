"""`Region`: an ellipsoid of maps, which is a confidence region or a credible one."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Real, Shape, broadcast, precision, stored_in
from symgeo.errors import within_memory
from symgeo.regression.families.family import Family, Maps


@stored_in("symgeo.regression")
class Region:
    """An ellipsoid of maps: a confidence region of a `Fit`, or a credible one of a `BayesFit`.

    It holds the maps whose coordinates t about ``centre`` satisfy tᵀ·covariance⁻¹·t ≤ radius².
    The coordinates are those of the fit's ``basis``. On SO(3), t is the rotation vector of
    γ·centreᵀ, in radians. The arrays lead with the batch axes of the problems.

    Attributes
    ----------
    level : float
        The probability of the region.
    centre : ndarray of shape (..., rows, columns) or (..., dim)
        The matrix, or the parameters of a `MapFamily`, in the middle.
    covariance : ndarray of shape (..., dim, dim)
        The covariance of the coordinates.
    radius : float or ndarray
        The Mahalanobis distance from the centre to the boundary.
    axes : ndarray of shape (..., dim, dim)
        The principal directions, as columns.
    semi_axes : ndarray of shape (..., dim)
        The half-lengths along those directions, from the longest down.

    Examples
    --------
    >>> from symgeo.regression import bayes_regress
    >>> region = bayes_regress(np.eye(3), np.eye(3), sg.SO(3), 5000).region(0.95)
    >>> np.degrees(region.semi_axes).round(2)
    array([1.6, 1.6, 1.6])
    """

    def __init__(
        self,
        family: Family,
        points: Array,
        covariance: Array,
        radius: Array,
        level: float,
        batch: Shape,
    ) -> None:
        self._family, self._points, self._batch, self.level = family, points, batch, level
        # The factor is taken from the correlations, so that coordinates may differ in scale.
        self._scales = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)) + 1e-300
        correlations = covariance / self._scales[..., None] / self._scales[:, None]
        values, self._turn = np.linalg.eigh(correlations)
        self._reach = radius[:, None] * np.sqrt(np.maximum(values, precision.EPSILON))
        """The semi-axes in the scaled coordinates, along the columns of ``_turn``."""
        factor = self._scales[..., None] * self._turn * self._reach[:, None]
        axes, lengths, _ = np.linalg.svd(factor)
        largest = np.take_along_axis(axes, abs(axes).argmax(axis=1)[:, None], axis=1)
        self.axes = unbatched(axes * np.sign(largest), batch)
        self.semi_axes, self.radius = unbatched(lengths, batch), unbatched(radius, batch)
        self.centre, self.covariance = family.write(points, batch), unbatched(covariance, batch)

    @within_memory
    def contains(self, maps: Maps) -> Array | bool:
        """Say whether maps lie in the region.

        Parameters
        ----------
        maps : array_like or mapping
            Matrices of shape (..., rows, columns). For a `MapFamily`, parameters of shape
            (..., dim), or by their symbols or names. The leading axes broadcast with the region's.

        Returns
        -------
        bool or ndarray of bool
            One answer for each map.

        Raises
        ------
        SymgeoError
            If a matrix is not on the manifold that was fitted, or a parameter is missing.

        Examples
        --------
        >>> from symgeo.regression import bayes_regress
        >>> region = bayes_regress(np.eye(3), np.eye(3), sg.SO(3), 5000).region(0.95)
        >>> region.contains([np.eye(3), np.diag([-1, -1, 1])])
        array([ True, False])
        """
        own = np.arange(len(self._points)), self._batch
        (items, points), batch = broadcast(own, self._family.read(maps, "maps"))
        if not len(points):
            return np.zeros(batch, dtype=bool)
        centres = self._points[items]
        offsets = self._family.coordinates(centres, points)
        # Exact data give a region that is narrower than the rounding of its centre.
        gap, size = (abs(x).reshape(len(x), -1).max(axis=1) for x in (points - centres, centres))
        with np.errstate(all="ignore"):
            along = ((offsets / self._scales[items])[:, None] @ self._turn[items])[:, 0]
            inside = np.linalg.norm(along / self._reach[items], axis=1) <= 1
        return unbatched(inside | (gap <= 1e-14 * size), batch)

    def __repr__(self) -> str:
        lengths = np.array2string(self.semi_axes, precision=3, threshold=12)
        return f"<{100 * self.level:.10g}% region with semi-axes {lengths}>"


def unbatched(array: Array, batch: Shape) -> Real:
    """Give an array the caller's batch axes in place of its first one."""
    return precision.as_result(array.reshape(batch + array.shape[1:]))
