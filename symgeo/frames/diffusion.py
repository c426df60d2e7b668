"""`Diffusion`: the parameters of an anisotropic normal distribution, as the solvers use them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import expm

from symgeo._core import Array
from symgeo.manifolds import (
    FrameMotion,
    Roller,
    ScaledManifold,
    approximate_log,
    fastest_roller,
    frame_motion,
    indices,
)


@dataclass(frozen=True)
class Diffusion:
    """Brownian motion W, developed from the point x with the velocity frame·root·dW.

    ``frame`` is orthonormal, of shape (rank, D), and the covariance in it is root·rootᵀ.
    """

    scaled: ScaledManifold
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
    def squared_turn(self) -> float:
        """κ²·tr Σ, the square of the angle through which a path turns. It is 0 in a flat space."""
        return float((self.root**2).sum()) if self.scaled.curved else 0.0

    @cached_property
    def log_peak(self) -> float:
        """The logarithm of the density that a flat space would have at the mean."""
        flat = math.log(2 * math.pi) / 2 + math.log(self.scaled.unit)
        return -len(self.root) * flat - float(np.linalg.slogdet(self.root)[1])

    @cached_property
    def motion(self) -> FrameMotion:
        """The equations of the moving frame."""
        return frame_motion(self.scaled, self.x, self.frame, tolerance=1e-9)

    @cached_property
    def roller(self) -> Roller:
        """The fastest way to roll the frame."""
        return fastest_roller(self.scaled, self.x[:, None], self.frame[..., None])

    def broken_geodesics(self, *legs: Array) -> tuple[Array, Array]:
        """Return the points and frames at the ends of broken geodesics from the mean."""
        start = self.roller.start(legs[0].shape[1])
        return self.roller.place(reduce(self.roller.roll, legs, start))

    def approximate_log(self, targets: Array) -> Array:
        """Return velocities, in the frame, whose geodesics end near the targets."""
        return approximate_log(self.frame[..., None], targets - self.x[:, None])

    def mahalanobis(self, targets: Array) -> Array:
        """Return the squared Mahalanobis distances of the targets' approximate logarithms."""
        return indices.norm2(self.inverse @ self.approximate_log(targets))

    def reaches(self, targets: Array) -> Array:
        """Say which points lie in the component of the mean."""
        label = self.scaled.model.component(self.scaled.batch(np.c_[self.x, targets]))
        return label[1:] == label[0]

    def moved(self, step: Array) -> Diffusion:
        """Return a nearby process: the mean rolls by root·δ, and the root is multiplied by exp(S).

        ``step`` lists δ, and then the upper triangle of the symmetric matrix S.
        """
        dim, x, frame = len(self.root), self.x[:, None], self.frame[..., None]
        stretch = np.zeros((dim, dim))
        stretch[np.triu_indices(dim)] = step[dim:]
        if step[:dim].any():
            roller = fastest_roller(self.scaled, x, frame, exact=True)
            x, frame = roller.place(roller.roll(roller.start(1), self.root @ step[:dim, None]))
        root = self.root @ expm(stretch + np.triu(stretch, 1).T)
        return Diffusion(self.scaled, x[:, 0], frame[..., 0], root)
