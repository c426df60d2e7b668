"""`Homogeneous`: what every orbit derives from the few things that its family declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import sympy

from symgeo._core import Array, Context, Space
from symgeo.errors import LimitExceeded, SymgeoError, whole_number
from symgeo.formula import (
    Condition,
    Exact,
    Formula,
    exact,
    require_admitted,
    require_expandable,
    size_of,
    unified,
    whole,
)
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.interface import Compact, GroupAction
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.base_points import base_point
from symgeo.manifolds.orbits.group_action import OrbitAction
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.symbolic.components import ComponentGeometry
from symgeo.manifolds.orbits.symbolic.orbit_fields import Invariant, Tensor
from symgeo.manifolds.orbits.unitary_action import UnitaryAction
from symgeo.manifolds.tensor_field import Signature

MAX_SIZE = 10**9
"""The most rows or columns, in closed forms."""
MAX_PARAMETER_TERMS, MAX_PARAMETER_ATOMS = 64, 12
"""Exact arithmetic on a longer parameter would take minutes."""
MAGNITUDES = (1e-100, 1e100)
"""The range of a parameter other than zero, in which its cube still fits float64."""


class Homogeneous(Manifold):
    """The orbit of a point under a compact group of linear isometries.

    A family checks its arguments and passes them to `_record`. If its base point is diagonal and
    its group is a whole unitary group, it names its ``_model`` and calls `_declare`. Otherwise it
    sets its ambient ``_space`` and its ``_action``, and overrides `_build_model`.
    """

    _space: Space
    _action: OrbitAction
    _model: Callable[[Space, Array], Model]

    def _declare(self, space: Space, values: list[Any], counts: list[Any], **action: Any) -> None:
        """Declare the orbit of the diagonal point that repeats each value so many times."""
        self._space, self._diagonal = space, (values, counts)
        self._action = UnitaryAction(self.backend, Blocks.diagonal(space, values, counts), **action)

    def _build_model(self, ctx: Context) -> Model:
        """Return the numerical model in a working precision."""
        base = base_point(self._space, *self._diagonal, ctx)
        exact_values = cast(Blocks, self._action.blocks).entries.values()
        if len(set(base[0].diagonal()) - {0}) < len(set(exact_values) - {0}):
            raise SymgeoError("two distinct values are equal in float64, so there are no numerics")
        return self._model(self._space, base)

    @cached_property
    def backend(self) -> Backend:  # type: ignore[override]
        """The numerical side of the manifold, for code that extends this package."""
        return Backend(self, self._space, self._build_model)

    @property
    def group_action(self) -> GroupAction:
        """The action of which the manifold is an orbit."""
        return self._action

    @property
    def compact(self) -> Compact:
        """The manifold itself, since an orbit is compact."""
        return self

    @property
    def dim(self) -> int | sympy.Expr:
        return self._action.dim

    def boundary(self) -> None:
        """Return None, since an orbit has no boundary to describe."""

    def _formula(self, signature: Signature) -> Formula:
        invariant = signature.value == "scalar" and not signature.vectors
        return (Invariant if invariant else Tensor)(self, signature)

    @cached_property
    def _conditions(self) -> list[Condition]:
        return []

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions on the symbols under which the closed forms hold."""
        if self._action.blocks is not None or not self.free_symbols:
            return tuple(self._conditions)
        # The dimension can drop only where a vector of the tangent basis vanishes.
        geometry = cast(ComponentGeometry, self._action.geometry)
        volume = sympy.Mul(*(geometry.numbers.to_sympy(norm2) for *_, norm2 in geometry.basis))
        message = f"the orbit has fewer than {self.dim} dimensions at these values"
        factors = sympy.Mul.make_args(sympy.numer(volume))
        bases = dict.fromkeys(factor.as_base_exp()[0] for factor in factors if factor.free_symbols)
        vanishing = (sympy.Ne(base, 0, evaluate=False) for base in bases)
        return *self._conditions, *(Condition(r, message, self._keeps_dim) for r in vanishing)

    def _keeps_dim(self, values: Mapping[sympy.Symbol, Any]) -> bool:
        return self.xreplace(values).dim == self.dim

    def _require(self, lhs: Any, kind: str, rhs: Any, message: str) -> None:
        """Check a relation now if it is decided, and otherwise when a formula is evaluated.

        One that follows from a symbol's assumptions is kept too, as a positive symbol may reach 0.
        """
        relation = sympy.Rel(lhs, rhs, kind, evaluate=False)
        condition = Condition(relation, f"{type(self).__name__}: {message}")
        if not relation.free_symbols:
            require_admitted({}, [condition])
        elif sympy.Rel(lhs, rhs, kind) == sympy.false:
            raise condition.refusal()
        else:
            self._conditions.append(condition)

    def _real(self, value: Exact, name: str) -> sympy.Expr:
        require_expandable(given := exact(value, name), name, MAX_PARAMETER_TERMS)
        if len(size_of(given).atoms) > MAX_PARAMETER_ATOMS:
            limit = f"the limit of {MAX_PARAMETER_ATOMS} distinct roots, denominators and symbols"
            raise LimitExceeded(f"{name} is past {limit}", argument=name)
        (number,) = unified([given], "values")
        if number.is_extended_real is False or (number.is_number and not number.is_real):
            raise SymgeoError(f"{name} must be real, not {value}", argument=name)
        if number.is_number and number and not MAGNITUDES[0] <= abs(number) <= MAGNITUDES[1]:
            reason = f"{name} is {number.evalf(3)}, outside the limits of 1e-100 to 1e100"
            raise LimitExceeded(reason, argument=name)
        if not number.is_real:
            self._require(sympy.im(number, evaluate=False), "==", 0, f"{name} must be real")
        return number

    def _size(self, value: Exact, name: str, least: int = 1) -> Any:
        size = exact(value, name)
        if size.is_number:
            return whole_number(size, name, MAX_SIZE, least)
        if size.is_integer is False or size.is_extended_real is False:
            raise SymgeoError(f"{name} must be a whole number, not {size}", argument=name)
        self._require(size, ">=", least, f"{name} must be at least {least}")
        self._conditions.append(whole(size, f"{name} must be a whole number"))
        return size

    def _sizes(self, n: Exact, k: Exact, least: int = 1) -> tuple[Any, Any]:
        n, k = self._size(n, "n"), self._size(k, "k", least)
        given = f", but k = {k} and n = {n}" if isinstance(n - k, int) else ""
        self._require(sympy.expand(n - k), ">=", 0, f"k must not exceed n{given}")
        return n, k

    def _positive(self, value: Exact, name: str) -> sympy.Expr:
        number = self._real(value, name)
        given = f", not {value}" if number.is_number else ""
        self._require(number, ">", 0, f"{name} must be positive{given}")
        return number

    def _distinct(self, values: Sequence[sympy.Expr], name: str) -> list[sympy.Expr]:
        """Write equal values alike. The others must not coincide, as the dimension would drop."""
        values = unified(values, name)
        distinct = list(dict.fromkeys(map(sympy.expand, values)))
        for i, a in enumerate(distinct):
            for b in distinct[:i]:
                if a.free_symbols or b.free_symbols:
                    self._require(a, "!=", b, f"the {name} {b} and {a} must differ")
        return values
