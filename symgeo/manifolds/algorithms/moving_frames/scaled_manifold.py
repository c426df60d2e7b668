"""Points and frames as real vectors, in the layout in which moving frames are computed.

Items come last, so that arithmetic on small frames runs along the batch: points have shape
(D, items) and frames (rank, D, items). Lengths are measured in units of 1/κ, the radius of the
manifold's tightest bend, so that no scale overflows and all tolerances are plain numbers.
"""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Numbers, Shape, broadcast, linalg, precision, ratio
from symgeo.errors import SymgeoError, brief, require
from symgeo.manifolds.indices import components, norm2
from symgeo.manifolds.interface import Curved, as_embedded


class ScaledManifold:
    """A manifold in the ``unit`` of length 1/κ, whose points are columns of real coordinates."""

    def __init__(self, M: Curved) -> None:
        if (manifold := as_embedded(M)) is None:
            raise SymgeoError(
                f"M must be an orbit or an embedded manifold, not {brief(M)}", argument="M"
            )
        self.manifold, self.model = manifold, manifold.backend.model()
        self.space, self.dim = self.model.space, int(manifold.dim)
        if not self.dim:
            raise SymgeoError(f"{manifold!r} has dimension 0, so it has no frames", argument="M")
        self.curved = not manifold.backend.whole_space
        self.backend = manifold.backend
        self.unit = 1 / self.model.max_curvature if self.curved else 1.0
        self._scale = self.unit * self.space.block**0.5

    def columns(self, batch: Array) -> Array:
        """Turn matrices of shape (..., items, rows, columns) into vectors, (..., D, items)."""
        return np.divide(linalg.reals(batch).mT, self._scale, order="C")

    def batch(self, vectors: Array) -> Array:
        """Turn real vectors, (..., D, items), into a model's matrices."""
        flat = np.multiply(vectors.mT, self._scale, order="C")
        if self.space.field != "real":
            real, imaginary = np.split(flat, 2, axis=-1)
            flat = real + 1j * imaginary
        return flat.reshape(*flat.shape[:-1], *self.model.base.shape[1:])

    def write(self, vectors: Array, batch: Shape) -> Array:
        """Turn vectors, (*axes, D, items), into a caller's array, (*batch, *axes, *shape)."""
        shape = (*batch, *vectors.shape[:-2])
        vectors = np.moveaxis(vectors, -1, 0)
        if self.space.field == "real":  # Long paths are not copied.
            scaled = vectors if self.unit == 1 else vectors * self.unit
            return scaled.reshape(shape + self.space.shape)
        return self.backend.write(self.batch(vectors.reshape(-1, vectors.shape[-1]).T), shape)

    def write_frames(self, frames: Array, batch: Shape) -> Array:
        """Turn frames, (*axes, rank, D, items), into a caller's array, with the rank last."""
        return np.moveaxis(self.write(frames, batch), -1 - len(self.space.shape), -1)

    def read_frame(self, points: tuple[Array, Shape], frame: Numbers) -> tuple[Array, Array, Shape]:
        """Return checked points and the frames at them, broadcast together, and their batch."""
        given, shape = precision.read(frame, "frame"), self.space.shape
        if given.shape[-len(shape) - 1 : -1] != shape or not 1 <= given.shape[-1] <= self.dim:
            raise SymgeoError(
                f"frame must have shape (..., {', '.join(map(str, shape))}, rank), with its 1 to "
                f"{self.dim} vectors along the last axis, not {given.shape}",
                argument="frame",
            )
        named = {f"frame[..., {a}]": given[..., a] for a in range(given.shape[-1])}
        read = (self.space.read(vector, name) for name, vector in named.items())
        (p, *columns), batch = broadcast(points, *read)
        for a, name in enumerate(named if len(p) else ()):
            tangent = self.backend.tangents(p, columns[a], name, batch, None)
            # A short vector passes the manifold's test whatever its direction.
            both = linalg.rescaled(np.concatenate([columns[a], columns[a] - tangent], axis=1))
            whole, normal = map(linalg.norm, np.split(both, 2, axis=1))
            reason = f"{name} is not tangent: it leaves the manifold"
            require(normal <= whole / 10, batch, reason, argument="frame")
            columns[a] = tangent
        return self.columns(p), self.columns(np.stack(columns)), batch

    def tangent(self, x: Array, frames: Array) -> Array:
        """Return the tangential part of each vector of each frame."""
        p = self.batch(x)
        return self.columns(np.stack([self.model.tangent(p, z) for z in self.batch(frames)]))

    def transport(self, p: Array, w: Array, frames: Array) -> Array:
        """Transport frames along the geodesics from a model's points p with velocities w."""
        vectors = self.batch(frames)
        p, w = (np.tile(z, (len(frames), 1, 1)) for z in (p, w))
        moved = self.model.geodesics.transport(p, w, vectors.reshape(p.shape))
        return self.columns(moved.reshape(vectors.shape))

    def basis(self, x: Array) -> Array:
        """Return an orthonormal tangent basis, of shape (dim, D), at a point of shape (D,)."""
        basis = linalg.reals(self.model.tangent_basis(self.batch(x[:, None])))
        return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def approximate_log(frames: Array, chords: Array) -> Array:
    """Return, in orthonormal frames, the velocity of the circular arc that spans each chord.

    This is the logarithm on a sphere, and agrees with it to second order on any manifold.
    """
    along = components(frames, chords)
    near, whole = norm2(along), norm2(chords)
    tangential, normal = np.sqrt(near), np.sqrt(abs(whole - near))
    length = whole * ratio(np.arctan2(normal, tangential), normal)
    along[0] += tangential == 0  # Straight across, any direction is as good as another.
    stretch = np.where(normal == 0, tangential, length) / np.where(near == 0, 1, tangential)
    return along * stretch
