"""Spheres (Butler and Levit, §2.3.1)."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array, Context, Space, stored_in
from symgeo.manifolds.orbits.base_points import base_point
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.polar_factor import StiefelModel
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


@stored_in("symgeo")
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
        self._action = UnitaryAction(self.backend, Blocks.diagonal(self._space, [radius], [1]))

    def _build_model(self, ctx: Context) -> StiefelModel:
        return StiefelModel(
            self._space, base_point(self._space, [self.options.get("radius", 1)], [1], ctx)
        )

    @cached_property
    def _radius(self) -> float:
        return self.backend.model().size

    def project(self, x: Any, *, dps: int | None = None) -> Array:
        """Return the nearest point, radius·x/|x|."""
        plain = dps is None and type(x) is np.ndarray and x.dtype == float
        if plain and x.shape == self._space.shape and 1e-100 < (square := np.vdot(x, x)) < 1e100:
            return x * (self._radius / math.sqrt(square))
        return super().project(x, dps=dps)
