"""A `MapFamily` as the solvers see it: its expression and two derivatives, compiled."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import sympy

from symgeo._core import Array, Shape, Space, broadcast_batches, precision, stored_in
from symgeo.errors import SymgeoError, require
from symgeo.formula import derivative, function_of
from symgeo.manifolds import Limits
from symgeo.manifolds.interface import Submanifold
from symgeo.regression.families.family import Family, Maps, PairLoss
from symgeo.regression.pairs import (
    Pairs,
    read_vectors,
    require_finite,
    variables_of,
    with_length,
    write_vectors,
)

PROBES = 32
"""The design points at which maps are compared."""


class Declaration(Protocol):
    """What a caller has declared of a family of maps."""

    source: Submanifold
    target: Submanifold
    parameters: tuple[sympy.Symbol, ...]
    _limits: Limits
    _image: list[sympy.Expr]


class Parametric(Family):
    """A point is a row of parameters. A design point is a row of the source's variables."""

    over: Declaration

    def __init__(self, over: Declaration) -> None:
        self.over, self.symbols, self.dim = over, over.parameters, len(over.parameters)
        self.source, self.target = over.source.backend.space, over.target.backend.space
        self.lo, self.hi = np.array([ends for _, *ends in over._limits], dtype=float).T
        self.radius = _radius(over.target)
        # Differentiation needs real symbols, where the caller's may assume nothing.
        given = *self.symbols, *over.source.backend.symbols
        self.originals = {sympy.Dummy(real=True): symbol for symbol in given}
        self.variables = list(self.originals)
        self._functions: dict[int, Callable[..., Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.over, "_family")

    @cached_property
    def jets(self) -> list[Array]:
        """The image, its derivatives by parameter, and its second ones by `np.triu_indices`."""
        real = {original: variable for variable, original in self.originals.items()}
        image = np.array([entry.xreplace(real) for entry in self.over._image])
        change = np.frompyfunc(derivative, 2, 1)
        symbols, (i, j) = np.array(self.variables)[:, None], np.triu_indices(self.dim)
        first = change(image, symbols[: self.dim])
        return [image, first, change(first[i], symbols[j])]

    def _compile(self, order: int) -> Callable[..., Any]:
        # The corner of an absolute value has no second derivative to speak of.
        spikes = sympy.Tuple(*self.jets[order].flat).atoms(sympy.DiracDelta)
        entries = [e.xreplace(dict.fromkeys(spikes, sympy.S.Zero)) for e in self.jets[order].flat]
        try:
            return self._function_of(entries)
        except (NotImplementedError, ValueError):
            reason = "expr holds a function that has no numerical derivatives"
            raise SymgeoError(reason, argument="expr") from None

    def _function_of(self, entries: list[sympy.Expr]) -> Callable[..., Any]:
        return function_of(self.variables, entries, cse=True)

    @np.errstate(all="ignore")
    def _evaluate(self, order: int, points: Array, x: Array) -> Array:
        """Return one of the `jets`, with entries on the first axis and then items and pairs.

        Unlike in `Compiled`, the arguments broadcast: what depends on the parameters alone is
        computed once for all the pairs.
        """
        if order not in self._functions:
            self._functions[order] = self._compile(order)
        results = self._functions[order](*points.T[..., None], *np.moveaxis(x, -1, 0).copy())
        table = np.empty((len(results), len(points), x.shape[1]))
        for row, result in zip(table, results, strict=True):
            row[...] = result
        return table.reshape(self.jets[order].shape + table.shape[1:])

    def images(self, points: Array, x: Array) -> Array:
        return self._evaluate(0, points, x).transpose(1, 2, 0).copy()

    def velocities(self, points: Array, basis: Array, x: Array) -> Array:
        return self._evaluate(1, points, x).transpose(2, 0, 3, 1).copy()

    def second_order_term(self, points: Array, basis: Array, x: Array, outer: Array) -> Array:
        sums = np.vecdot(self._evaluate(2, points, x), np.moveaxis(outer, -1, 0).copy()).sum(axis=1)
        hessian, (i, j) = np.empty((len(points), self.dim, self.dim)), np.triu_indices(self.dim)
        hessian[:, i, j] = hessian[:, j, i] = sums.T
        return hessian

    def designs(self, x: Array, batch: Shape, name: str = "x") -> Array:
        return variables_of(self.over.source, _on(self.over.source, x, name, batch))

    def admit(self, pairs: Pairs, batch: Shape, geodesic: bool) -> Pairs:
        x, y = self.designs(pairs.x, batch), _on(self.over.target, pairs.y, "y", batch)
        return Pairs(x, y, pairs.weights)

    def geodesic_loss(self) -> PairLoss:
        if self.over.target.backend.whole_space:
            return "chordal"
        return "geodesic" if self.radius else partial(squared_distance, self.over.target)

    def read(self, value: Maps, name: str) -> tuple[Array, Shape]:
        if isinstance(value, Mapping):
            named = {str(key): precision.read(entry, name) for key, entry in value.items()}
            if named.keys() != set(names := [*map(str, self.symbols)]):
                raise SymgeoError(f"{name} must give each of {', '.join(names)}", argument=name)
            shape = broadcast_batches({key: entry.shape for key, entry in named.items()})
            value = np.stack([np.broadcast_to(named[key], shape) for key in names], axis=-1)
        points, batch = Space(self.dim, None).read(value, name)
        if name == "start":
            inside = ((points[..., 0] >= self.lo) & (points[..., 0] <= self.hi)).all(axis=1)
            require(inside, batch, "start lies outside the ranges of the parameters", argument=name)
        return points[..., 0], batch

    def write(self, points: Array, batch: Shape) -> Array:
        return points.reshape(*batch, self.dim).copy()

    def matrices(self, points: Array, batch: Shape) -> Array:
        variables, image = self.variables[self.dim :], sympy.Matrix(self.jets[0])
        plain = all(s.columns is None and s.field == "real" for s in (self.source, self.target))
        offset = any(image.xreplace(dict.fromkeys(variables, 0)))
        charted = self.over.source.chart
        if not plain or charted or offset or image.jacobian(variables).has(*variables):
            raise SymgeoError("these maps are not linear; use .parameters or .predict, not .matrix")
        columns = self.images(points, np.eye(len(variables))[None])
        return columns.mT.reshape(*batch, len(image), len(variables))

    def centres(self, count: int) -> Array:
        with np.errstate(invalid="ignore"):
            middle = (self.lo + self.hi) / 2
        middle = np.where(np.isfinite(middle), middle, np.clip(0, self.lo + 1, self.hi - 1))
        return np.tile(middle, (count, 1))

    def scatter(self, centres: Array, units: Array, rng: np.random.Generator) -> Array:
        """Draw uniformly in a finite range. Otherwise draw widely, and reflect at any end."""
        # A free parameter may be an angle, whatever the data say of its scale.
        scales = np.where(rng.random((len(centres), 1)) < 0.5, units, 1)
        free = super().scatter(centres, 3 * scales, rng)
        with np.errstate(invalid="ignore"):
            free = np.minimum(np.maximum(free, 2 * self.lo - free), 2 * self.hi - free)
            uniform = self.lo + (self.hi - self.lo) * rng.random(centres.shape)
        return np.where(np.isfinite(uniform), uniform, free)

    def retract(self, points: Array, moves: Array) -> Array:
        return np.clip(points + moves, self.lo, self.hi)

    def active_bounds(self, points: Array, gradient: Array) -> Array:
        return ((points <= self.lo) & (gradient > 0)) | ((points >= self.hi) & (gradient < 0))

    def units(self, pairs: Pairs, points: Array) -> Array:
        return np.minimum(super().units(pairs, points), self.hi - self.lo)

    def uniform(self, count: int, rng: np.random.Generator) -> Array:
        """Return design points from all over the source, as one problem's."""
        source = self.over.source
        draw = source.compact.random_point if source.compact else source.random_noise
        return self.designs(read_vectors(draw((1, count), rng=rng), "x", self.source), (1,))

    @cached_property
    def probes(self) -> Array:
        """The design points at which maps are compared."""
        return self.uniform(PROBES, np.random.default_rng(0))

    def separation(self, first: Array, second: Array, units: Array) -> Array:
        """Compare the images, since different parameters may give one map."""
        a, b = (
            np.nan_to_num(self.images(p, self.probes), posinf=0, neginf=0) for p in (first, second)
        )
        return abs(a - b).max(axis=(1, 2)) / (abs(a).max(axis=(1, 2)) + 1e-300)

    def require_into_target(self) -> None:
        """Raise if some of the maps are seen to leave the target.

        A tenth of the images may be off, since an expression can cancel near its poles.
        """
        centres, target, model = self.centres(8), self.over.target, self.over.target.backend.model()
        if target.backend.whole_space:
            return
        points = self.scatter(centres, np.ones(centres.shape) / 10, np.random.default_rng(0))
        images = self.images(points, self.probes).reshape(-1, self.target.entries)
        images = self.target.from_reals(images[np.isfinite(images).all(axis=1)][::7])
        if not len(images):
            return
        defect = np.quantile(self.target.norm(model.project(images)[0] - images), 0.9)
        if defect > 1e-9 * model.size:
            reason = f"expr does not map into {target!r}: images lie {defect:.3g} from it"
            raise SymgeoError(reason, argument="expr")


def _radius(manifold: Submanifold) -> float | None:
    """Return the radius of a manifold that is a whole sphere, and None for any other."""
    model, space = manifold.backend.model(), manifold.backend.space
    whole = manifold.group_action and not space.symmetry and 0 < manifold.dim == space.entries - 1
    return model.size if whole else None


def _on(manifold: Submanifold, vectors: Array, name: str, batch: Shape) -> Array:
    """Return real vectors as points of a manifold, or raise."""
    if radius := _radius(manifold):
        return with_length(vectors, radius, name, batch, repr(manifold))
    space, batch = manifold.backend.space, (*batch, vectors.shape[1])
    require_finite(vectors, name, batch)
    if manifold.backend.whole_space:
        return vectors
    given = write_vectors(vectors.reshape(*batch, space.entries), space)
    points, _ = manifold.backend.read_points(given, name)
    return read_vectors(space.unpack(points, vectors.shape[:2]), name, space)


@stored_in("symgeo.storage")
def squared_distance(manifold: Submanifold, y: Array, images: Array) -> Array:
    """Return the geodesic loss of real vectors, on a target where it has no closed form."""
    values, finite = np.full(y.shape[:-1], np.nan), np.isfinite(images).all(axis=-1)
    ends = (write_vectors(v[finite], manifold.backend.space) for v in (y, images))
    values[finite] = manifold.dist(*ends) ** 2
    return values
