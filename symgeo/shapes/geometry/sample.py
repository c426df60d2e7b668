"""`Sample`: a caller's specimens and their weights, with a mean that is found only once."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from symgeo._core import Array, Numbers, read_weights, shares
from symgeo.shapes.geometry.configurations import Configurations, Coordinates
from symgeo.shapes.geometry.mean import unique_mean, weighted
from symgeo.shapes.geometry.procrustes import aligned


class Sample(Configurations):
    """Configurations of shape (n, k, m), as pre-shapes ``z`` and centroid ``sizes``.

    ``weights`` is None if none were given. Specimens of no weight are checked, and then left out.
    The options are those of `Configurations`.
    """

    def __init__(
        self, x: Coordinates, argument: str, weights: Numbers | None = None, **options: Any
    ) -> None:
        super().__init__(x, argument, axes="n", **options)
        self.z, self.sizes = self.factors()
        self.weights: Array | None = None
        if weights is not None:
            weights = read_weights(weights, "weights", batch=self.sizes.shape)
            used = shares(weights) > 0
            self.z, self.sizes, self.weights = self.z[used], self.sizes[used], weights[used]

    @cached_property
    def mean(self) -> Array:
        """The pre-shape of the full Procrustes mean."""
        return unique_mean(weighted(self.z, self.weights), self.name, self.argument)

    @cached_property
    def aligned(self) -> Array:
        """The pre-shapes, rotated onto their mean."""
        return aligned(self, self.z, self.mean)
