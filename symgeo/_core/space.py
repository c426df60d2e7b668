"""Ambient spaces: how callers' arrays become batches of matrices, and back."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from symgeo._core import linalg
from symgeo._core.naming import stored_in
from symgeo._core.precision import Array, Context, finite, imag, read, real, sqrt
from symgeo._core.sizes import Shape, broadcast_batches
from symgeo.errors import LimitExceeded, SymgeoError, require

Field = Literal["real", "complex", "quaternion"]
Symmetry = Literal["hermitian", "skew-hermitian", "symmetric", "skew"]

UNITS: dict[Field, int] = {"real": 1, "complex": 2, "quaternion": 4}
"""The real dimension of each field."""
LARGEST = 1e303


@stored_in("symgeo.storage")
@dataclass(frozen=True)
class Space:
    """Matrices over a field, perhaps with a symmetry, under the inner product Re tr(x*y).

    The sizes may be symbols until an array is read. ``columns=None`` means vectors.
    """

    rows: Any
    columns: Any
    field: Field = "real"
    symmetry: Symmetry | None = None

    @property
    def sizes(self) -> tuple[Any, Any]:
        """The rows and columns, with a vector as one column."""
        return self.rows, 1 if self.columns is None else self.columns

    @cached_property
    def shape(self) -> tuple[Any, ...]:
        """The shape of a point as callers write it."""
        sizes = (self.rows,) if self.columns is None else self.sizes
        return (*sizes, 4) if self.field == "quaternion" else sizes

    @property
    def block(self) -> int:
        """The rows that one entry takes in a batch."""
        return 2 if self.field == "quaternion" else 1

    @property
    def entries(self) -> Any:
        """The count of real coordinates of a point."""
        return math.prod(self.sizes) * UNITS[self.field]

    @property
    def conjugates(self) -> bool:
        """Whether the symmetry uses the adjoint rather than the plain transpose."""
        return self.symmetry in ("hermitian", "skew-hermitian")

    @property
    def sign(self) -> int:
        """The sign that the symmetry gives a point."""
        return -1 if self.symmetry in ("skew", "skew-hermitian") else 1

    @property
    def dim(self) -> Any:
        """The real dimension."""
        if self.symmetry is None:
            return self.entries
        units = UNITS[self.field]
        kept = 1 if self.conjugates else units
        diagonal = kept if self.sign > 0 else units - kept
        return units * self.rows * (self.rows - 1) // 2 + diagonal * self.rows

    def batch_of(self, shape: Shape, name: str) -> Shape:
        """Return the batch axes of a caller's array."""
        if shape[-len(self.shape) :] != self.shape:
            wanted = ", ".join(map(str, self.shape))
            raise SymgeoError(f"{name} must have shape (..., {wanted}), not {shape}", argument=name)
        return shape[: -len(self.shape)]

    def read(self, value: Any, name: str, ctx: Context = None) -> tuple[Array, Shape]:
        """Return a caller's array as a checked batch, and the shape of its batch axes."""
        x = read(value, name, ctx)
        batch = self.batch_of(x.shape, name)
        x = x.reshape(-1, *self.shape)
        entries = tuple(range(1, x.ndim))
        if x.dtype == object or not abs(np.vdot(x, x)) < np.inf:
            require(
                finite(x).all(axis=entries), batch, f"{name} holds NaN or infinity", argument=name
            )
            moderate = (abs(x / 2) < LARGEST / 2).all(axis=entries)
            require(
                moderate,
                batch,
                f"{name} has an entry past the limit of {LARGEST}",
                LimitExceeded,
                name,
            )
        if self.field != "complex" and x.dtype != float:
            message = f"{name} must hold real numbers, as the field is {self.field}"
            require((imag(x) == 0).all(axis=entries), batch, message, argument=name)
            x = real(x)
        return self.pack(x), batch

    def pack(self, x: Array) -> Array:
        """Turn arrays of shape (items, *shape) into a batch."""
        if self.field != "quaternion":
            x = x.reshape(-1, *self.sizes)
            return x.astype(complex) if self.field == "complex" and x.dtype == float else x
        a, b = x[..., 0] + 1j * x[..., 1], x[..., 2] + 1j * x[..., 3]
        blocks = np.stack([np.stack([a, b], -1), np.stack([-b.conj(), a.conj()], -1)], axis=2)
        return blocks.reshape(-1, 2 * self.rows, 2 * self.columns)

    def unpack(self, x: Array, batch: Shape) -> Array:
        """Turn a batch into an array of shape (*batch, *shape)."""
        if self.field == "quaternion":
            a = (x[:, ::2, ::2] + x[:, 1::2, 1::2].conj()) / 2
            b = (x[:, ::2, 1::2] - x[:, 1::2, ::2].conj()) / 2
            x = np.stack([real(a), imag(a), real(b), imag(b)], axis=-1)
        elif self.field == "real":
            x = real(x)
        return x.reshape(batch + self.shape)

    def symmetrise(self, x: Array) -> Array:
        """Return the part of x that has the space's symmetry."""
        if self.symmetry is None:
            return x
        mirrored = x.mT.conj() if self.conjugates else x.mT
        return (x + mirrored if self.sign > 0 else x - mirrored) / 2

    def clean(self, x: Array) -> Array:
        """Return the nearest point of the space to any complex matrix of the right size."""
        if self.field != "complex":
            x = self.pack(self.unpack(x, (len(x),)))
        return self.symmetrise(x)

    def inner(self, x: Array, y: Array) -> Array:
        """Return Re tr(x*y), in which a quaternion entry counts once."""
        return linalg.dot(x, y) / self.block

    def norm(self, x: Array) -> Array:
        """Return the norm of the inner product."""
        return sqrt(self.inner(x, x))

    def from_reals(self, numbers: Array) -> Array:
        """Return the batch whose items have these rows of real coordinates."""
        if self.field == "complex":
            numbers = numbers[:, ::2] + 1j * numbers[:, 1::2]
        return self.pack(numbers.reshape(-1, *self.shape))

    def to_reals(self, x: Array) -> Array:
        """Return a row of real coordinates for each item of a batch."""
        x = self.unpack(x, (len(x),))
        x = np.stack([real(x), imag(x)], axis=-1) if self.field == "complex" else x
        return x.reshape(len(x), self.entries)

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Return standard normal items."""
        return self.symmetrise(self.from_reals(rng.standard_normal((count, self.entries))))

    def basis(self, ctx: Context = None) -> Array:
        """Return an orthonormal basis."""
        units = self.symmetrise(self.from_reals(read(np.eye(self.entries), "a basis", ctx)))
        if self.symmetry is not None:
            row, column, _ = np.indices((*self.sizes, UNITS[self.field])).reshape(3, -1)
            units = units[(row <= column) & (units != 0).any(axis=(1, 2))]
        return linalg.times(1 / self.norm(units), units)


def broadcast(*batches: tuple[Array, Shape]) -> tuple[list[Array], Shape]:
    """Stretch batches to one length, as numpy would broadcast their batch axes."""
    shapes = [shape for _, shape in batches]
    common = broadcast_batches(shapes, max(math.prod(x.shape[1:]) for x, _ in batches))
    stretched = [
        x
        if shape == common
        else np.broadcast_to(x.reshape(shape + x.shape[1:]), common + x.shape[1:]).reshape(
            -1, *x.shape[1:]
        )
        for x, shape in batches
    ]
    return stretched, common


def _rotation_forms() -> Array:
    """Return the 16×9 matrix that takes qqᵀ to the rotation x ↦ q·x·q̄."""
    eye, forms = np.eye(3, dtype=int), np.zeros((4, 4, 3, 3), dtype=int)
    forms[0, 0] = eye
    forms[0, 1:] = forms[1:, 0] = np.cross(eye, eye[:, None])
    outer = np.einsum("ia,jb->ijab", eye, eye)
    forms[1:, 1:] = outer + outer.mT - np.multiply.outer(eye, eye)
    return forms.reshape(16, 9)


ROTATION_FORMS = _rotation_forms()
"""The entries of a rotation of ℝ³, as quadratic forms in its unit quaternion (1, i, j, k)."""
