"""The loss of a pair under a `MapFamily`, and its derivatives (73), (88) and (89), as Formulas."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, broadcast, one_of, stored_in
from symgeo.errors import SymgeoError, require, within_memory
from symgeo.formula import ArrayFormula, Checked, Formula
from symgeo.regression.families.parametric import Declaration, Parametric
from symgeo.regression.least_squares.solve import objective_of
from symgeo.regression.pairs import Pairs, read_vectors
from symgeo.regression.region import unbatched


class _CheckedFamily(Parametric):
    """A family whose image and derivatives stay accurate where their expressions cancel.

    Each of its problems has one pair.
    """

    def _function_of(self, entries: list[sympy.Expr]) -> Callable[..., Any]:
        checked = Checked(self.variables, entries)
        return lambda *columns: checked(np.hstack(columns).T)[0][..., None]


@stored_in("symgeo.storage")
class PairFormula(Formula):
    """A derivative of one pair's loss, in the source's variables, the responses and parameters."""

    def __init__(self, owner: Declaration, loss: str, order: int) -> None:
        loss = one_of(loss, "loss", ("chordal", "geodesic"))
        self._loss = owner._family.geodesic_loss() if loss == "geodesic" else loss
        if callable(self._loss):
            reason = f"the distance in {owner.target!r} has no closed form to differentiate"
            raise SymgeoError(reason, argument="loss")
        self._owner, self._order = owner, order
        self.name = ("loss", "first_order", "hessian")[order]

    def __reduce__(self) -> tuple[Any, ...]:
        return PairFormula, (self._owner, self._loss, self._order)

    @cached_property
    def expr(self) -> Any:
        """The chain rule, from the loss as a function of the image z."""
        family, y = self._owner._family, np.array(self._owner.responses)
        z = np.array([sympy.Dummy(real=True) for _ in y])
        if self._loss == "chordal":
            loss = (y - z) @ (y - z)
        else:
            sphere = self._owner.target.group_action
            assert sphere is not None
            squared_radius = sphere.squared_radius
            loss = squared_radius * sympy.acos(y @ z / squared_radius) ** 2
        image, first, second = (_replaced(jet, family.originals) for jet in family.jets)
        at_image = dict(zip(z, image, strict=True))
        if self._order == 0:
            return loss.xreplace(at_image)
        outer = np.array([loss.diff(entry) for entry in z])
        if self._order == 1:
            return sympy.Array(first @ _replaced(outer, at_image))
        outer_hessian = _replaced(np.array(sympy.Matrix(outer).jacobian(list(z))), at_image)
        hessian, (i, j) = first @ outer_hessian @ first.T, np.triu_indices(family.dim)
        hessian[i, j] = hessian[j, i] = hessian[i, j] + second @ _replaced(outer, at_image)
        return sympy.ImmutableMatrix(hessian)

    @cached_property
    def _plain(self) -> Formula:
        symbols = [*self._owner._family.originals.values(), *self._owner.responses]
        return (ArrayFormula if self._order else Formula)(self.expr, self.name, symbols=symbols)

    @cached_property
    def _family(self) -> Parametric:
        return _CheckedFamily(self._owner)

    @property
    def definitions(self) -> dict[Any, Any]:
        return {}

    def code(self, language: str) -> str:
        return self._plain.code(language)

    @within_memory
    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        """Evaluate at points (x, y) with the parameters by name, or with all symbols by name."""
        if not arguments:
            return self._plain(dps=dps, **symbols)
        if len(arguments) != 2 or dps is not None:
            raise SymgeoError(f"{self.name} takes (x, y) by position; for dps, name every symbol")
        family = self._family
        x, y = map(read_vectors, arguments, "xy", (family.source, family.target))
        given = ((v.reshape(-1, 1, v.shape[-1]), v.shape[:-1]) for v in (x, y))
        (x, y, points), batch = broadcast(*given, family.read(symbols, "the call"))
        # Each pair is a problem of its own, so that the solvers' chain rule gives its term.
        objective = objective_of(family, family.admit(Pairs(x, y), batch, False), self._loss, None)
        with np.errstate(all="ignore"):
            result = objective.jet(np.arange(len(x)), points, family.basis(points))[self._order]
        finite = np.isfinite(result).all(axis=tuple(range(1, result.ndim)))
        require(finite, batch, f"{self.name} has no finite value here")
        return unbatched(result, batch)


def _replaced(array: Array, values: dict[Any, Any]) -> Array:
    return np.frompyfunc(lambda entry: entry.xreplace(values), 1, 1)(array)
