"""`Fit`: what `regress` returns. All but the map itself is computed when it is first asked for."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array, Shape, ratio, read_level, stored_in
from symgeo.errors import SymgeoError, require
from symgeo.regression.estimate import Estimate
from symgeo.regression.families.family import Family
from symgeo.regression.least_squares import corners
from symgeo.regression.least_squares.sandwich import hotelling, sandwich
from symgeo.regression.least_squares.solve import Loss, Solution, objective_of
from symgeo.regression.losses import Differenced, Jet, Objective
from symgeo.regression.pairs import SMALL, Pairs, squares, write_vectors
from symgeo.regression.region import Region, unbatched


@stored_in("symgeo.regression")
class Fit(Estimate):
    """A least-loss map. Each attribute leads with the batch axes of the problems.

    Derivatives and the covariance are in the coordinates of `basis`. ``certified`` says whether
    the minimum is proved to be global, rather than the lowest that a search has found.
    """

    def __init__(
        self,
        family: Family,
        solution: Solution,
        batch: Shape,
        loss: Loss,
        pairs: Pairs,
        moments: list[Array],
    ) -> None:
        super().__init__(family, solution.points, batch)
        self.certified, self._loss = unbatched(solution.certified.copy(), batch), loss
        # Copying large data would cost more than the fit, so their moments are watched instead.
        self._kept, self._moments = (pairs.copy(), []) if pairs.small else (pairs, moments)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": self._pairs, "_moments": []}

    @property
    def _pairs(self) -> Pairs:
        if self._moments and not all(
            np.array_equal(now, then, equal_nan=True)
            for now, then in zip(self._kept.moments(), self._moments, strict=True)
        ):
            raise SymgeoError(
                f"x or y has changed since the fit, which copies at most {SMALL} entries; "
                "read its attributes first, or pass copies"
            )
        return self._kept

    @property
    def _objective(self) -> Objective:
        return objective_of(self._family, self._pairs, self._loss, self._points)

    def _finite(self, array: Array, name: str) -> Any:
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
        """y − γx for each pair. Under the geodesic loss on a sphere, the logarithm of y at γx."""
        (found,) = self._pairs.total(
            self._residuals, self._points, join=lambda parts: np.concatenate(parts, axis=1)
        )
        return self._finite(write_vectors(found, self._family.target), "residual")

    @cached_property
    def loss(self) -> Any:
        """The weighted mean of the pairs' losses, (64) of Butler and Levit."""
        objective = objective_of(self._family, self._pairs, self._loss, None)
        return self._finite(objective.value(np.arange(len(self._points)), self._points), "loss")

    @cached_property
    @np.errstate(all="ignore")
    def _jet(self) -> Jet:
        objective, points = self._objective, self._points
        if isinstance(objective, Differenced) and len(points):
            message = "loss has a corner at the minimum, so no derivatives or covariance there"
            require(~corners.at_corner(objective, points), self._batch, message)
        return objective.jet(np.arange(len(points)), points, self._family.basis(points))

    @property
    def defect(self) -> Any:
        """The norm of the gradient of `loss`, which the first-order condition sets to zero."""
        return self._finite(np.hypot.reduce(self._jet.gradient, axis=1, initial=0), "gradient")

    @property
    def hessian(self) -> Array:
        """The Hessian (89) of `loss`."""
        return self._finite((self._jet.hessian + self._jet.hessian.mT) / 2, "Hessian")

    @property
    def hessian_eigenvalues(self) -> Array:
        """The eigenvalues of `hessian`, ascending. They are all positive."""
        return np.linalg.eigvalsh(self.hessian)

    @cached_property
    @np.errstate(all="ignore")
    def _sandwich(self) -> tuple[Array, Array]:
        hessian = self.hessian.reshape(self._jet.hessian.shape)
        return sandwich(self._objective, self._points, hessian, self._batch)

    @property
    def covariance(self) -> Array:
        """The sandwich covariance of the estimate. It assumes only that pairs are independent."""
        return self._finite(self._sandwich[0].copy(), "covariance")

    def region(self, level: float = 0.95) -> Region:
        """Return a confidence region, with Hotelling's radius for the covariance's own error."""
        level, dim, (covariance, freedom) = read_level(level), self._family.dim, self._sandwich
        enough = (np.count_nonzero(self._kept.w, axis=1) > dim) & (freedom > dim - 0.5)
        message = f"x has too few pairs, or too few with weight, for a region in {dim} dimensions"
        require(enough, self._batch, message)
        covariance = self.covariance.reshape(covariance.shape)
        radius = hotelling(level, dim, freedom)
        return Region(self._family, self._points, covariance, radius, level, self._batch)
