"""`Estimate`: what a least-loss map and a Bayes estimate have in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np
import sympy

from symgeo._core import Array, Numbers, Real, Shape, broadcast
from symgeo.errors import SymgeoError, require, within_memory
from symgeo.regression.families.family import Family
from symgeo.regression.pairs import read_vectors, require_finite, write_vectors
from symgeo.regression.region import Region, unbatched


class Estimate(ABC):
    """An estimated map for each problem of a batch."""

    def __init__(self, family: Family, points: Array, batch: Shape) -> None:
        self._family, self._points, self._batch = family, points, batch

    @property
    def matrix(self) -> Array:
        """The matrix γ with y ≈ γx, of shape (..., rows, columns).

        A `MapFamily` has one only if it is linear in x. Otherwise this raises `SymgeoError`.
        """
        return self._family.matrices(self._points, self._batch)

    @property
    def parameters(self) -> dict[sympy.Symbol, Real]:
        """The value of each symbol of a `MapFamily`, in the order of the covariance's rows.

        Each is a float, or an array for a batch. Over a manifold this raises `SymgeoError`.
        """
        if not self._family.symbols:
            raise SymgeoError("only a MapFamily has parameters; this estimate is its .matrix")
        columns = (unbatched(column, self._batch) for column in self._points.T.copy())
        return dict(zip(self._family.symbols, columns, strict=True))

    @property
    def _origins(self) -> Array:
        """The points about which coordinates are taken."""
        return self._points

    @property
    def basis(self) -> Array:
        """The tangent vectors that define coordinates, of shape (..., dim, *point).

        On SO(3) the coordinates are the rotation vector ω in exp(ω)·γ; on SO(n) and O(n), angles
        in the planes (0, 1), (0, 2), …; on other orbits, orthonormal; otherwise the entries of
        the matrix by rows, or the parameters.
        """
        basis = self._family.basis(self._origins)
        batch = (*self._batch, self._family.dim)
        return self._family.write(basis.reshape(-1, *basis.shape[2:]), batch)

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """The covariance of the coordinates, of shape (..., dim, dim)."""

    @abstractmethod
    def region(self, level: float = 0.95) -> Region:
        """Return a region that holds the true map with this probability."""

    @property
    def standard_errors(self) -> Array:
        """The roots of the diagonal of `covariance`, of shape (..., dim)."""
        return np.sqrt(np.diagonal(self.covariance, axis1=-2, axis2=-1))

    @within_memory
    def predict(self, x: Numbers) -> Array:
        """Apply the estimated map to design points.

        Parameters
        ----------
        x : array_like of shape (columns,) or (..., points, columns)
            One design point, or several for each problem. The leading axes broadcast with those of
            the problems. For a `MapFamily` they are points of its source.

        Returns
        -------
        ndarray of shape (..., rows) or (..., points, rows)
            The images γ(x).

        Raises
        ------
        SymgeoError
            If x is not finite or is off a `MapFamily`'s source, or an image is not finite.

        Examples
        --------
        >>> from symgeo.regression import regress
        >>> regress([[1], [2]], [[3], [6]], sg.Euclidean(1, 1)).predict([[5], [10]])
        array([[15.],
               [30.]])
        """
        family, vectors = self._family, read_vectors(x, "x", self._family.source)
        require_finite(vectors, "x", vectors.shape[:-1])
        rows = np.atleast_2d(vectors)
        given = np.arange(math.prod(rows.shape[:-2]))
        (points, index), batch = broadcast((self._points, self._batch), (given, rows.shape[:-2]))
        rows = rows.reshape(len(given), *rows.shape[-2:])[index]
        with np.errstate(all="ignore"):
            images = family.images(points, family.designs(rows, batch))
        images = images.reshape(*batch, *vectors.shape[-2:-1], family.target.entries)
        finite = np.isfinite(images).all(axis=-1)
        require(finite, finite.shape, "the map is not finite at x", argument="x")
        return write_vectors(images, family.target)

    def __repr__(self) -> str:
        head = f"{type(self).__name__} over {self._family.over!r}"
        if self._batch:
            return f"<{head}, for problems of shape {self._batch}>"
        if self._family.symbols:
            return f"<{head}: {', '.join(f'{s} = {v:.6g}' for s, v in self.parameters.items())}>"
        return f"<{head}:\n{np.array2string(self.matrix, precision=6, suppress_small=True)}>"
