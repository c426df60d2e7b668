"""The motion of a frame on an orbit, as seen from a group element that moves with it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array, linalg
from symgeo.manifolds.algorithms.moving_frames.motion import FrameMotion, polar_step
from symgeo.manifolds.algorithms.moving_frames.scaled_manifold import ScaledManifold
from symgeo.manifolds.curvature import act
from symgeo.manifolds.indices import combine, matmul


class OrbitMotion(FrameMotion):
    """On an orbit, the point is L·x·R and the frame is L·(Qe)·R, for a fixed basis e at x.

    Seen from the group element (L, R) the geometry never changes, so it is computed once. With ξ
    the lift of the velocity, (L, R) moves by ξ, and Q against the tangential part of ξ·e. That
    part vanishes on a symmetric space, and then the state leaves Q out.
    """

    def __init__(self, scaled: ScaledManifold, x: Array, frame: Array) -> None:
        self.scaled, self.x, self.rank, dim = scaled, x, len(frame), scaled.dim
        self.basis = frame
        if self.rank < dim:
            whole = scaled.basis(x)
            self.basis = np.vstack([frame, linalg.complement(whole @ frame.T).T @ whole])
        self.geometry = scaled.model.at(scaled.batch(x[:, None]))
        basis = scaled.batch(self.basis.T)
        left, right = self.geometry.lift(basis)
        pushed = act((left, right), basis[:, None])
        self.connection = np.einsum("jc,kci->kji", self.basis, scaled.columns(pushed))
        # The right factor is held transposed, so that both factors move alike.
        sides = [left] if right is None else [left, right]
        if scaled.space.field != "real":
            sides = [_real(side) for side in sides]
        sides[1:] = [side.mT for side in sides[1:]]
        self.sides = [np.ascontiguousarray(np.moveaxis(side, 0, -1)) for side in sides]
        self.rate = sum(float(np.linalg.norm(side, 2, axis=(1, 2)).max()) for side in sides)
        self.turns = bool(abs(self.connection).max() > 1e-12)
        self.uniform = not self.turns
        parts = [np.eye(len(side)) for side in self.sides] + [np.eye(self.rank, dim)] * self.turns
        self.origin = np.concatenate([part.ravel() for part in parts])
        ends = np.cumsum([part.size for part in parts])
        self.layout = [
            (slice(end - part.size, end), (*part.shape, -1))
            for part, end in zip(parts, ends, strict=True)
        ]
        self.generators = np.vstack(
            [side.reshape(-1, dim) for side in self.sides]
            + [-self.connection.reshape(-1, dim)] * self.turns
        )

    def _parts(self, state: Array) -> list[Array]:
        return [state[rows].reshape(shape) for rows, shape in self.layout]

    @cached_property
    def tensor(self) -> Array:
        """The curvature in the basis."""
        dim, basis = len(self.basis), self.scaled.batch(self.basis.T)
        images = self.geometry.riemann(*basis[np.indices((dim, dim, dim)).reshape(3, -1)])
        products = self.basis @ self.scaled.columns(images)
        return np.ascontiguousarray(products.reshape(dim, dim, dim, dim).transpose(0, 3, 1, 2))

    @cached_property
    def root_curvature(self) -> float:  # type: ignore[override]
        return (float(np.linalg.norm(self.tensor.reshape(len(self.basis) ** 2, -1), 2)) / 2) ** 0.5

    def field(self, state: Array, v: Array, chi: Array | None = None) -> tuple[Array, Any]:
        parts, dim = self._parts(state), len(self.basis)
        if self.turns:
            v = combine(parts[-1], v)
        generators, slope = self.generators[:, : len(v)] @ v, np.empty_like(state)
        for part, result, (rows, _) in zip(parts, self._parts(slope), self.layout, strict=True):
            size = part.shape[1]
            generator = generators[rows.start : rows.start + size * size].reshape(size, size, -1)
            np.einsum("ijn,jkn->ikn", part, generator, out=result)
        if chi is None:
            return slope, None
        if self.turns:
            chi = matmul(parts[-1].swapaxes(0, 1), matmul(chi, parts[-1]))
        # R is symmetric under the exchange of its two pairs.
        twist = self.tensor.reshape(dim * dim, -1) @ chi.reshape(dim * dim, -1)
        force = combine(twist.reshape(dim, dim, -1), v / 2)
        return slope, np.einsum("aj...,j...->a...", parts[-1], force) if self.turns else force

    def place(self, state: Array) -> tuple[Array, Array]:
        parts, (rows, columns) = self._parts(state), self.scaled.model.base.shape[1:]
        fixed = np.vstack([self.x, self.basis if self.turns else self.basis[: self.rank]])
        matrices = fixed.reshape(len(fixed), -1, columns)  # Real parts lie above imaginary ones.
        if len(self.sides) == 1:
            turned = matrices[..., None]
        else:
            if matrices.shape[1] > rows:
                matrices = _real(matrices[:, :rows] + 1j * matrices[:, rows:])
            turned = np.tensordot(matrices, parts[1][:columns], (2, 1))
        moved = np.einsum("ij...,ajk...->aik...", parts[0], turned)
        moved = moved.reshape(len(fixed), len(self.x), -1)
        return moved[0], matmul(parts[-1], moved[1:]) if self.turns else moved[1:]

    def settle(self, state: Array) -> Array:
        parts = map(polar_step, self._parts(state))
        return np.concatenate([part.reshape(-1, state.shape[1]) for part in parts])

    def curvature(self, state: Array) -> Array:
        result = self.tensor[..., None]
        for _ in range(4 * self.turns):
            result = np.einsum("i...n,ain->...an", result, self._parts(state)[-1])
        return result


def _real(z: Array) -> Array:
    """Return real matrices of twice the size that multiply as complex ones do."""
    return np.block([[z.real, -z.imag], [z.imag, z.real]])
