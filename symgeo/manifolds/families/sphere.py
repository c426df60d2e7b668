"""Spheres (Butler and Levit, §2.3.1)."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._algebra.precision import Array, Context
from symgeo._algebra.space import Space
from symgeo.manifolds.exact.blocks import Blocks
from symgeo.manifolds.families.base_points import base_point
from symgeo.manifolds.numeric.frames import FrameModel
from symgeo.manifolds.orbit import Homogeneous


class Sphere(Homogeneous):
    """The vectors of length ``radius`` in ℝⁿ. ``n`` counts coordinates: the dimension is n − 1.

    >>> import sympy
    >>> n, r = sympy.symbols("n r", positive=True)
    >>> Sphere(n, r).scalar_curvature
    (n - 2)·(n - 1)/r²
    >>> Sphere(3).dist([1, 0, 0], [0, 1, 0])
    1.5707963267948966
    """

    def __init__(self, n: Any, radius: Any = 1) -> None:
        n, radius = self._size(n, "n"), self._positive(radius, "radius")
        self._record(n, **({} if radius == 1 else {"radius": radius}))
        self._space = Space(n, None)
        self._blocks = Blocks.diagonal(self._space, [radius], [1])

    def _build_model(self, ctx: Context) -> FrameModel:
        return FrameModel(
            self._space, base_point(self._space, [self._options.get("radius", 1)], [1], ctx)
        )

    @cached_property
    def _radius(self) -> float:
        return self._model().size

    def project(self, x: Any, *, dps: int | None = None) -> Array:
        """Return the nearest point, radius·x/|x|."""
        plain = dps is None and type(x) is np.ndarray and x.dtype == float
        if plain and x.shape == self._space.shape and 1e-100 < (square := np.vdot(x, x)) < 1e100:
            return x * (self._radius / math.sqrt(square))
        return super().project(x, dps=dps)
