"""What `Embedded` and `Metric` share: coordinates on a box, and Formulas in those coordinates."""

from __future__ import annotations

from functools import cached_property

import sympy

from symgeo.errors import SymgeoError
from symgeo.formula import Formula
from symgeo.manifolds.charts.symbolic.chart_fields import BoxChart, ChartField
from symgeo.manifolds.charts.symbolic.degeneracy import require_regular
from symgeo.manifolds.curvature_formulas import IntrinsicFormulas
from symgeo.manifolds.real_coordinates import abridged
from symgeo.manifolds.tensor_field import Signature


class Charted(IntrinsicFormulas):
    """A manifold that is given in one chart."""

    _chart: BoxChart

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return len(self._chart.limits)

    @cached_property
    def variables(self) -> sympy.ImmutableMatrix:
        """The coordinates, as a column. Maps and priors are written in them."""
        return sympy.ImmutableMatrix(self._chart.symbols)

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self._chart.symbols)

    @cached_property
    def metric(self) -> Formula:
        """The matrix gᵢⱼ. Call it as (p), or with the coordinates by name."""
        return self._formula(Signature("metric", value="components"))

    @cached_property
    def christoffel(self) -> Formula:
        """The array Γ[k, i, j] = Γᵏᵢⱼ. Call it as (p), or with the coordinates by name."""
        return self._formula(Signature("christoffel", value="components"))

    def _formula(self, signature: Signature) -> Formula:
        return ChartField(self, signature)

    def __repr__(self) -> str:
        box = ", ".join(f"{u}: ({lo}, {hi})" for u, lo, hi in self._chart.limits)
        return f"{type(self).__name__}({abridged(self.arguments[0])}, {{{box}}})"

    def _check(self, argument: str) -> None:
        """Raise if the metric is singular inside the box."""
        names = [symbol.name for symbol in (*self._chart.symbols, *self.free_symbols)]
        if repeated := {name for name in names if names.count(name) > 1}:
            reason = f"two different symbols are called {min(repeated)}: check their assumptions"
            raise SymgeoError(reason)
        require_regular(self._chart.determinant(), self._chart.limits, argument)
