"""`Estimate`: what a least-loss map and a Bayes estimate have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from symgeo._core import Array, Shape, broadcast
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
        """The matrix γ, with y ≈ γx. A `MapFamily` has one only if it is linear in x."""
        return self._family.matrices(self._points, self._batch)

    @property
    def parameters(self) -> dict[Any, Any]:
        """The value of each symbol of a `MapFamily`, in the order of the covariance's rows."""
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
        return self._family.write(
            basis.reshape(-1, *basis.shape[2:]), (*self._batch, basis.shape[1])
        )

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """The covariance of the coordinates, of shape (..., dim, dim)."""

    @abstractmethod
    def region(self, level: float = 0.95) -> Region:
        """Return a region that holds the true map with this probability."""

    @property
    def standard_errors(self) -> Array:
        """The roots of the covariance's diagonal."""
        return np.sqrt(np.diagonal(self.covariance, axis1=-2, axis2=-1))

    @within_memory
    def predict(self, x: Any) -> Array:
        """Return γ(x) for one vector x, or for vectors that are shaped like the fitted ones."""
        family, vectors = self._family, read_vectors(x, "x", self._family.source)
        require_finite(vectors, "x", vectors.shape[:-1])
        rows = np.atleast_2d(vectors)
        own, given = (
            np.arange(np.prod(shape, dtype=int)) for shape in (self._batch, rows.shape[:-2])
        )
        (i, j), batch = broadcast((own, self._batch), (given, rows.shape[:-2]))
        points, rows = self._points[i], rows.reshape(len(given), *rows.shape[-2:])[j]
        with np.errstate(all="ignore"):
            images = family.images(points, family.designs(rows, batch))
        images = images.reshape(*batch, *vectors.shape[-2:-1], family.target.entries)
        require(np.isfinite(images).all(axis=-1), images.shape[:-1], "the map is not finite at x")
        return write_vectors(images, family.target)

    def __repr__(self) -> str:
        head = f"{type(self).__name__} over {self._family.over!r}"
        if self._batch:
            return f"<{head}, for problems of shape {self._batch}>"
        if self._family.symbols:
            return f"<{head}: {', '.join(f'{s} = {v:.6g}' for s, v in self.parameters.items())}>"
        return f"<{head}:\n{np.array2string(self.matrix, precision=6, suppress_small=True)}>"
