"""The frame bundle in a chart: its fields, its cometric and its Hamiltonian flow, as Formulas."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import sympy

from symgeo._core import Array, precision, stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, whole_number
from symgeo.formula import ArrayFormula, Formula, Functions, TooLarge
from symgeo.manifolds import Extrinsic, Intrinsic, as_sympy, real_coordinates, spread
from symgeo.manifolds.interface import Curved, is_manifold

ARGUMENTS = "x", "frame", "xi", "eta"
MAX_DIM = 8


@stored_in("symgeo.storage")
class BundleFormula(Formula):
    """A Formula that also takes its symbols by position, in arrays."""

    groups: list[Array]

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        if arguments and len(arguments) != len(self.groups):
            wanted = ", ".join(ARGUMENTS[: len(self.groups)])
            raise SymgeoError(f"{self.name} takes ({wanted}) by position, or all symbols by name")
        for name, group, value in zip(ARGUMENTS, self.groups, arguments, strict=False):
            if (shape := precision.read(value, name).shape)[-group.ndim :] != group.shape:
                wanted = ", ".join(map(str, group.shape))
                raise SymgeoError(
                    f"{name} must have shape (..., {wanted}), not {shape}", argument=name
                )
            array = np.asarray(value, dtype=None if dps is None else object)
            for index, symbol in np.ndenumerate(group):
                if symbol.name in symbols:
                    raise SymgeoError(f"{symbol} is given both by position and by name")
                symbols[symbol.name] = array[..., *index]
        return super().__call__(dps=dps, **symbols)


@stored_in("symgeo.storage")
class BundleArrayFormula(BundleFormula, ArrayFormula):
    """A Formula of the bundle whose value is an array."""


class BundleFormulas:
    """The Formulas of a `FrameBundle`.

    The bundle has the coordinates xⁱ and then uᵏₐ, the k-th component of the a-th vector, row by
    row. Their momenta are ξᵢ and ηₖᵃ. Each Formula is exact, and evaluates as any Formula does.
    """

    def __init__(self, M: Curved, chart: Curved | None = None, rank: int | None = None) -> None:
        self.manifold = M
        if not is_manifold(M):
            raise SymgeoError(f"M must be a manifold, not {brief(M)}", argument="M")
        most = self.manifold.dim if isinstance(self.manifold.dim, int) else np.inf
        self.rank = self.manifold.dim if rank is None else whole_number(rank, "rank", most)
        self._given = chart

    def __reduce__(self) -> tuple[Any, ...]:
        rank = None if self.rank == self.manifold.dim else self.rank
        return partial(type(self), chart=self._given, rank=rank), (self.manifold,)

    def __repr__(self) -> str:
        chart = "" if self._given is None else f", chart={self._given!r}"
        rank = "" if self.rank == self.manifold.dim else f", rank={self.rank}"
        return f"{type(self).__name__}({self.manifold!r}{chart}{rank})"

    @cached_property
    def _chart(self) -> _BundleChart:
        return _chart_of(self.manifold, self._given)

    @cached_property
    def _parameters(self) -> set[sympy.Symbol]:
        return (self.manifold if self._given is None else self._given).free_symbols

    @cached_property
    def _groups(self) -> list[Array]:
        """The symbols x, u, ξ and η, in arrays. A name that the chart has taken gains a letter."""
        x = np.array(self._chart.tensors.variables, dtype=object)
        taken = {symbol.name for symbol in (*x, *self._parameters)}

        def fresh(stem: str, *shape: int) -> Array:
            names = [stem + "_" + "".join(str(i + 1) for i in index) for index in np.ndindex(shape)]
            if taken.intersection(names):
                return fresh(stem + "f", *shape)
            return np.reshape(sympy.symbols(names, real=True), shape)

        dim, rank = len(x), self.rank
        return [x, fresh("u", dim, rank), fresh("xi", dim), fresh("eta", dim, rank)]

    @property
    def variables(self) -> sympy.ImmutableMatrix:
        """The bundle's coordinates (x, u), as a column."""
        return sympy.ImmutableMatrix([*self._groups[0], *self._groups[1].flat])

    @property
    def momenta(self) -> sympy.ImmutableMatrix:
        """The momenta (ξ, η) of the bundle's coordinates, as a column."""
        return sympy.ImmutableMatrix([*self._groups[2], *self._groups[3].flat])

    def _formula(self, name: str, expr: Any, arguments: int) -> Formula:
        groups = self._groups[:arguments]
        symbols = [*self._parameters, *(symbol for group in groups for symbol in group.flat)]
        kind = BundleArrayFormula if hasattr(expr, "shape") else BundleFormula
        conditions = self.manifold.conditions if self._given is None else ()
        formula = kind(expr, name, symbols=symbols, conditions=conditions)
        formula.groups = groups
        return formula

    @cached_property
    def embedding(self) -> Formula:
        """The point of the manifold that the chart's coordinates name. Call it as (x)."""
        if self._chart.point is None:
            raise SymgeoError("a Metric has no embedding")
        return self._formula("embedding", self._chart.point, 1)

    @cached_property
    def christoffel(self) -> Formula:
        """The array Γ[k, i, j] = Γᵏᵢⱼ. Call it as (x)."""
        return self._formula("christoffel", sympy.Array(self._gamma), 1)

    @cached_property
    def _gamma(self) -> Array:
        try:
            return as_sympy(self._chart.tensors.field, self._chart.tensors.christoffel)
        except TooLarge:
            reason = "Γ is too large to derive in this chart; pass another"
            raise LimitExceeded(reason, argument="chart") from None

    @cached_property
    def horizontal(self) -> Formula:
        """The horizontal fields Hₐ = uⁱₐ(∂ᵢ − Γᵏᵢⱼuʲ_b·∂/∂uᵏ_b), as columns. Call it as (x, frame).

        Hₐ moves the point along the a-th vector, and the frame in parallel (Sommer 2016, §2.1).
        """
        u = self._groups[1]
        turning = np.einsum("kjb,ja->kba", self._gamma @ u, u)
        fields = sympy.ImmutableMatrix(np.vstack([u, -turning.reshape(u.size, -1)]))
        return self._formula("horizontal", fields, 2)

    @cached_property
    def vertical(self) -> Formula:
        """The vertical fields Vₐ_b = uᵏₐ·∂/∂uᵏ_b, as columns, row by row. Call it as (x, frame).

        They generate the changes of basis, which leave the point and the frame's span in place.
        """
        u = self._groups[1]
        columns = np.vstack(
            [np.zeros((len(u), self.rank**2), int), np.kron(u, np.eye(self.rank, dtype=int))]
        )
        return self._formula("vertical", sympy.ImmutableMatrix(columns), 2)

    @cached_property
    def cometric(self) -> Formula:
        """The sub-Riemannian cometric ΣHₐHₐᵀ. Call it as (x, frame)."""
        return self._formula("cometric", self.horizontal.expr * self.horizontal.expr.T, 2)

    @cached_property
    def _control(self) -> sympy.Matrix:
        """The velocity hₐ = ⟨(ξ, η), Hₐ⟩ of the driving path."""
        return self.horizontal.expr.T * self.momenta

    @cached_property
    def hamiltonian(self) -> Formula:
        """H = ½Σ⟨(ξ, η), Hₐ⟩², half the energy of its flow. Call it as (x, frame, xi, eta)."""
        return self._formula("hamiltonian", self._control.dot(self._control) / 2, 4)

    @cached_property
    def hamiltonian_equations(self) -> Formula:
        """The rates of (x, u, ξ, η) under Hamilton's equations. Call it as (x, frame, xi, eta).

        A solution with η(1) = 0 is a most probable path.
        """
        tensors, (_, u, xi, eta), h = self._chart.tensors, self._groups, self._control
        slopes = as_sympy(tensors.field, tensors.partials(tensors.christoffel))
        # With Wₖʲ = Σηₖᵇuʲ_b, the control is hₐ = (ξᵢ − ΓᵏᵢⱼWₖʲ)uⁱₐ. Here are its derivatives.
        along_x = -np.einsum("mkij,kj->mi", slopes, eta @ u.T) @ u
        covector = xi - np.einsum("kij,kj->i", self._gamma, eta @ u.T)
        along_u = np.multiply.outer(covector, np.eye(self.rank, dtype=int))
        along_u -= np.einsum("kb,kma->mba", eta, self._gamma @ u)
        forces = -sympy.Matrix(np.vstack([along_x, along_u.reshape(u.size, -1)])) * h
        rates = sympy.Array([*self.horizontal.expr * h, *forces])
        return self._formula("hamiltonian_equations", rates, 4)


class _BundleChart(NamedTuple):
    """The exact geometry in some coordinates, and the point that they name, if that is known."""

    tensors: Intrinsic
    point: Any


def _chart_of(manifold: Curved, given: Curved | None) -> _BundleChart:
    """Return the caller's chart, or the manifold's own, or one of angles about its base point."""
    if not isinstance(manifold.dim, int) or not 1 <= manifold.dim <= MAX_DIM:
        reason = f"Formulas in a chart need a dimension from 1 to {MAX_DIM}, not {manifold.dim}"
        raise SymgeoError(reason, argument="M")
    if given is not None:
        _require_fit(manifold, given)
    own = manifold if given is None else given
    embedded = own.embedded
    if own.chart:
        point = embedded.chart.embedding.expr if embedded and embedded.chart else None
        return _BundleChart(own.chart.tensors, point)
    assert embedded is not None
    q = sympy.symbols(f"q_1:{manifold.dim + 1}", real=True, seq=True)
    entries = own.group_action.exponential_chart(q) if own.group_action else list(q)
    point = real_coordinates.arranged(embedded.backend.space, entries)
    point = sympy.Array(sympy.flatten(point), embedded.shape)
    return _BundleChart(Extrinsic(Functions(entries, q), q, entries), point)


def _require_fit(manifold: Curved, given: Curved) -> None:
    """Raise unless a chart has the manifold's dimension and, where that can be told, lies on it."""
    if not is_manifold(given) or not given.chart or given.dim != manifold.dim:
        wanted = f"an Embedded or a Metric of dimension {manifold.dim}"
        raise SymgeoError(f"chart must be {wanted}, not {brief(given)}", argument="chart")
    outer, inner = manifold.embedded, given.embedded
    if manifold.free_symbols | given.free_symbols or not (outer and inner and inner.chart):
        return
    if inner.shape == outer.shape:
        places = spread(inner.chart.limits, np.linspace([0.2], [0.9], 3 * inner.dim).reshape(-1, 3))
        named = {u.name: place for u, place in zip(inner.chart.symbols, places, strict=True)}
        outer.backend.read_points(inner.chart.embedding(**named), "chart")
