"""Families of linear maps (Butler and Levit, Definition 3.3).

A complex or quaternion matrix is held as the real matrix of the same map, so that the losses and
the solvers know one field only.
"""

from __future__ import annotations

from functools import cache, cached_property, lru_cache
from itertools import combinations

import numpy as np

from symgeo._core import UNITS, Array, Field, Shape, Space, linalg, ratio, stored_in
from symgeo._solvers import Outcome
from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.manifolds.interface import Submanifold
from symgeo.regression.families.family import Family, Maps
from symgeo.regression.pairs import Pairs, flat, with_length

MAX_ENTRIES = 2500
"""The real entries that a matrix may have where a tangent basis is needed."""


@cache
def _multiplication(field: Field) -> Array:
    """Return the real matrices by which the units of a field multiply from the left."""
    space = Space(1, 1, field)
    units = space.basis()
    return space.inner(units[None, :, None], units[:, None, None] @ units[None, None])


class Matrices(Family):
    """All the matrices of one shape."""

    def __init__(self, over: Submanifold) -> None:
        self.over, self.space, self.model = over, over.backend.space, over.backend.model()
        rows, columns = self.space.sizes
        self.source, self.target = (Space(n, None, self.space.field) for n in (columns, rows))
        self.dim = over.dim
        if not self.dim:
            raise SymgeoError(f"over has dimension 0: {over!r} has nothing to fit", argument="over")

    def __reduce__(self) -> tuple[object, ...]:
        return matrix_family, (self.over,)

    def real(self, packed: Array) -> Array:
        """Return the real matrices of a batch of the manifold's own."""
        if self.space.field == "real":
            return packed
        units = UNITS[self.space.field]
        entries = self.space.to_reals(packed).reshape(len(packed), *self.space.sizes, units)
        blocks = np.einsum("nijc,cab->niajb", entries, _multiplication(self.space.field))
        return blocks.reshape(len(packed), self.target.entries, self.source.entries)

    def packed(self, matrices: Array) -> Array:
        """Return the part of real matrices that is linear over the field, in the model's form."""
        if (units := UNITS[self.space.field]) == 1:
            return matrices
        blocks = matrices.reshape(len(matrices), self.target.rows, units, self.source.rows, units)
        entries = np.einsum("niajb,cab->nijc", blocks, _multiplication(self.space.field)) / units
        return self.space.from_reals(entries.reshape(len(matrices), self.space.entries))

    def read(self, value: Maps, name: str) -> tuple[Array, Shape]:
        points, batch = self.over.backend.read_points(value, name)
        return self.real(points), batch

    def write(self, points: Array, batch: Shape) -> Array:
        return self.space.unpack(self.space.symmetrise(self.packed(points)), batch).copy()

    def admit(self, pairs: Pairs, batch: Shape, geodesic: bool) -> Pairs:
        return self.on_spheres(pairs, batch, "the geodesic loss") if geodesic else pairs

    def require_spheres(self, purpose: str) -> float:
        """Return the radius of the unit sphere's image, or raise if that is not a sphere."""
        if self.radius is None:
            reason = f"over must map a sphere into a sphere for {purpose}; {self.over!r} does not"
            raise SymgeoError(reason, argument="over")
        return self.radius

    def on_spheres(self, pairs: Pairs, batch: Shape, purpose: str) -> Pairs:
        """Return the pairs as points of the unit sphere and of its image, or raise."""
        radius, x = self.require_spheres(purpose), with_length(pairs.x, 1, "x", batch, purpose)
        return Pairs(x, with_length(pairs.y, radius, "y", batch, purpose), pairs.weights)

    def centres(self, count: int) -> Array:
        return self.real(self.model.base).repeat(count, axis=0)

    def images(self, points: Array, x: Array) -> Array:
        return x @ linalg.adjoint(points)

    def velocities(self, points: Array, basis: Array, x: Array) -> Array:
        return x[:, None] @ linalg.adjoint(basis)

    def second_order_term(self, points: Array, basis: Array, x: Array, outer: Array) -> Array:
        return self.curvature_term(points, basis, outer.mT @ x)

    def curvature_term(self, points: Array, basis: Array, ambient_gradient: Array) -> Array:
        """Return ⟨ambient_gradient, B(eᵢ, eⱼ)⟩, where B is the family's second fundamental form."""
        return np.zeros((len(points), self.dim, self.dim))

    def basis(self, points: Array) -> Array:
        self._require_small()
        axes = self.real(self.space.basis())
        return np.broadcast_to(axes, (len(points), *axes.shape))

    def coordinates(self, centres: Array, points: Array) -> Array:
        return self.space.to_reals(self.packed(points - centres))

    def with_multiples(self, pairs: Pairs) -> Pairs:
        """Add the pairs (xq, yq) for each unit q, so that the best real matrix is one of ours."""
        table = _multiplication(self.space.field)

        def multiples(vectors: Array) -> Array:
            entries = vectors.reshape(*vectors.shape[:2], -1, len(table))
            products = np.einsum("nkib,baq->nkqia", entries, table)
            return products.reshape(len(vectors), -1, vectors.shape[2])

        return Pairs(multiples(pairs.x), multiples(pairs.y))

    def _require_small(self) -> None:
        if self.space.entries > MAX_ENTRIES:
            raise LimitExceeded(
                f"over has {self.space.entries} real entries, past the limit of {MAX_ENTRIES} for "
                "anything but the matrix, loss and residuals of a chordal fit in closed form",
                argument="over",
            )


class Orbits(Matrices):
    """An orbit of matrices, in orthonormal coordinates."""

    def __init__(self, over: Submanifold) -> None:
        super().__init__(over)
        base = self.real(self.model.base)[0]
        self.size = float(np.linalg.norm(base))
        stretch = self.size / base.shape[1] ** 0.5
        if stretch and abs(base.T @ base / stretch**2 - np.eye(base.shape[1])).max() < 1e-13:
            self.radius = 1.0 if abs(stretch - 1) < 1e-14 else stretch

    @cached_property
    def rigid(self) -> bool:
        """Whether |γx| is the same for every γ, so that least squares is a projection."""
        if self.radius:
            return True
        probes = self.random(4, np.random.default_rng(0)) / (self.size or 1)
        return bool(np.ptp(probes.mT @ probes, axis=0).max() < 1e-12)

    @cached_property
    def probe(self) -> Array:
        """A matrix of norm 1 in no special direction."""
        noise = self.real(self.space.noise(1, np.random.default_rng(0)))
        return noise / np.linalg.norm(noise)

    def nearest(self, matrices: Array) -> tuple[Array, Array]:
        """Return the points that maximise ⟨matrix, ·⟩, and an `Outcome` for each."""
        points, outcome = self.model.project(self.packed(matrices))
        return self.real(points), outcome

    def random(self, count: int, rng: np.random.Generator) -> Array:
        """Return points that are uniform in volume."""
        return self.real(self.model.random(count, rng))

    def scatter(self, centres: Array, units: Array, rng: np.random.Generator) -> Array:
        return self.random(len(centres), rng)

    def _stacked(self, vectors: list[Array]) -> Array:
        return np.stack([self.real(vector) for vector in vectors], axis=1)

    def basis(self, points: Array) -> Array:
        self._require_small()
        here, axes = self.model.at(self.packed(points)), self.space.basis()
        parts = flat(self._stacked([here.tangent(axis[None]) for axis in axes]))
        vectors = linalg.projector_range(parts @ parts.mT, self.dim) @ parts
        return vectors.reshape(len(points), self.dim, *points.shape[1:])

    def curvature_term(self, points: Array, basis: Array, ambient_gradient: Array) -> Array:
        here = self.model.at(self.packed(points))
        gradient = self.space.symmetrise(self.packed(ambient_gradient))
        normal = gradient - here.tangent(gradient)
        shaped = [here.shape_operator(normal, self.packed(e)) for e in basis.swapaxes(0, 1)]
        return flat(self._stacked(shaped)) @ flat(basis).mT

    def retract(self, points: Array, moves: Array) -> Array:
        return self.real(self.model.toward(self.packed(points), self.packed(points + moves)))

    def coordinates(self, centres: Array, points: Array) -> Array:
        """Return the direction of the chord's tangential part, times the length of the chord."""
        basis = self.basis(centres)
        along = np.vecdot(flat(basis), flat(points - centres)[:, None])
        along[~along.any(axis=1), :1] = 1  # A chord that is normal has no direction of its own.
        chords = linalg.norm(points - centres)[:, None] / linalg.norm(basis[:, :1])
        return along * ratio(chords, np.linalg.norm(along, axis=1, keepdims=True))

    def separation(self, first: Array, second: Array, units: Array) -> Array:
        return linalg.norm(first - second) / self.size

    def units(self, pairs: Pairs, points: Array) -> Array:
        return np.full((len(points), self.dim), self.size / self.source.entries**0.5)


class Rotations(Orbits):
    """SO(n) or O(n), in angles: γ = exp(Σ tᵢEᵢ)·centre, where Eᵢ turns a coordinate plane.

    In three dimensions t is the rotation vector.
    """

    @cached_property
    def proper(self) -> bool:
        """Whether the group is SO(n), in which a reflection has no component of its own."""
        model = self.model
        reflection = model.base * np.r_[-1, np.ones(self.source.entries - 1)]
        return bool(model.component(reflection) == model.component(model.base))

    @cached_property
    def generators(self) -> Array:
        """The Eᵢ."""
        self._require_small()
        n = self.source.entries
        planes = [(1, 2), (2, 0), (0, 1)] if n == 3 else combinations(range(n), 2)
        turns = np.zeros((self.dim, n, n))
        for turn, (i, j) in zip(turns, planes, strict=True):
            turn[j, i], turn[i, j] = 1, -1
        return turns

    def basis(self, points: Array) -> Array:
        moved = self.generators.reshape(-1, points.shape[1]) @ points
        return moved.reshape(len(points), *self.generators.shape)

    def curvature_term(self, points: Array, basis: Array, ambient_gradient: Array) -> Array:
        products = flat(self.basis(ambient_gradient)) @ flat(basis).mT
        return (products + products.mT) / -2

    def coordinates(self, centres: Array, points: Array) -> Array:
        """Return logarithms. For a half turn or a reflection, only the length means anything."""
        centres = np.broadcast_to(centres, points.shape)
        velocity, length, outcome = self.model.geodesics.shortest(centres, points)
        odd = outcome != Outcome.FOUND
        length = np.minimum(length[odd], np.pi * self.size)
        velocity[odd] = linalg.times(length / 2**0.5, self.generators[0] @ centres[odd])
        return np.vecdot(flat(self.basis(centres)), flat(velocity)[:, None]) / 2


@stored_in("symgeo.storage")
@lru_cache(maxsize=64)
def matrix_family(over: Submanifold) -> Matrices:
    """Return the solvers' view of an orbit of matrices, or of a Euclidean space of them."""
    if (action := over.group_action) is None:
        return Matrices(over)
    return (Rotations if action.is_group and over.backend.space.field == "real" else Orbits)(over)
