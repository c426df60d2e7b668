"""`Diffusion`: the parameters of an anisotropic normal law, as the solvers use them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import expm

from symgeo._core import Array
from symgeo.manifolds import Ambient, Motion, Roller, aim, motion, roller


@dataclass(frozen=True)
class Diffusion:
    """Brownian motion W, developed from the point x with the velocity frame·root·dW.

    ``frame`` is orthonormal, of shape (rank, D), and the covariance in it is root·rootᵀ.
    """

    ambient: Ambient
    x: Array
    frame: Array
    root: Array

    @cached_property
    def spread(self) -> float:
        """The largest standard deviation."""
        return float(np.linalg.norm(self.root, 2))

    @cached_property
    def inverse(self) -> Array:
        """The matrix that turns velocities in the frame into standard deviations."""
        return np.linalg.inv(self.root)

    @cached_property
    def log_peak(self) -> float:
        """The logarithm of the density that a flat space would have at the mean."""
        flat = math.log(2 * math.pi) / 2 + math.log(self.ambient.unit)
        return -len(self.root) * flat - float(np.linalg.slogdet(self.root)[1])

    @cached_property
    def motion(self) -> Motion:
        """The equations of the moving frame."""
        return motion(self.ambient, self.x, self.frame, tolerance=1e-9)

    @cached_property
    def walker(self) -> Roller:
        """The fastest way to roll the frame."""
        return roller(self.ambient, self.x[:, None], self.frame[..., None])

    def rays(self, *legs: Array) -> tuple[Array, Array]:
        """Return the points and frames at the ends of broken geodesics from the mean."""
        return self.walker.place(
            reduce(self.walker.roll, legs, self.walker.start(legs[0].shape[1]))
        )

    def aim(self, targets: Array) -> Array:
        """Return velocities whose geodesics end near the targets."""
        return aim(self.frame[..., None], targets - self.x[:, None])

    def reaches(self, targets: Array) -> Array:
        """Say which points lie in the component of the mean."""
        label = self.ambient.model.component(self.ambient.batch(np.c_[self.x, targets]))
        return label[1:] == label[0]

    def moved(self, step: Array) -> Diffusion:
        """Return a nearby law: the mean rolls by root·δ, and the root is multiplied by exp(S).

        ``step`` lists δ, and then the upper triangle of the symmetric matrix S.
        """
        dim, x, frame = len(self.root), self.x[:, None], self.frame[..., None]
        stretch = np.zeros((dim, dim))
        stretch[np.triu_indices(dim)] = step[dim:]
        if step[:dim].any():
            walker = roller(self.ambient, x, frame, exact=True)
            x, frame = walker.place(walker.roll(walker.start(1), self.root @ step[:dim, None]))
        root = self.root @ expm(stretch + np.triu(stretch, 1).T)
        return Diffusion(self.ambient, x[:, 0], frame[..., 0], root)
