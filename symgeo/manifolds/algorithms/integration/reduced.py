"""`ReducedFunctions`: a density and expressions in few variables, and how sharp they are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.formula import Compiled
from symgeo.manifolds.algorithms.integration.cubes import Cover, Cube
from symgeo.manifolds.algorithms.integration.extremes import form_range, searched_range
from symgeo.manifolds.algorithms.integration.forms import Form, Reduction, total_degree
from symgeo.manifolds.algorithms.integration.mesh import MAX_DEGREE, Expressions
from symgeo.manifolds.algorithms.integration.weight import ExponentialSum
from symgeo.manifolds.interface import Submanifold

MAX_PLAIN_DEGREE = 12
"""A polynomial up to this degree has no narrow feature, and needs no enclosure."""
DIFFUSE_RANGE, DIFFUSE_SPREAD = 16, 2
"""Uniform points serve for exp(a) if a has such a range or, when linear, such a deviation."""

Ranges = Sequence[tuple[sympy.Expr, sympy.Expr]]


class ReducedFunctions:
    """A density, or none, and further expressions in a manifold's variables.

    Attributes
    ----------
    written : Expressions
        The density and those expressions that may have narrow features, as they were written.
    reduced : Expressions
        On an orbit, the same as functions of the symbols of ``forms``. Elsewhere, ``written``.
    forms : dict of Symbol to Form
        The forms on which those depend.
    polynomial_degree : int
        The highest degree of the other expressions, which are polynomials.
    """

    def __init__(
        self, M: Submanifold, density: sympy.Expr | None, entries: Sequence[sympy.Expr]
    ) -> None:
        self.manifold, self.entries = M, tuple(entries)
        degrees = [*map(total_degree, entries)]
        self.polynomial_degree = max((n for n in degrees if n <= MAX_PLAIN_DEGREE), default=0)
        detailed = [x for x, n in zip(entries, degrees, strict=True) if n > MAX_PLAIN_DEGREE]
        weight = None if density is None else ExponentialSum.of(M.backend.symbols, density)
        self.reduced = self.written = Expressions(M.backend.symbols, weight, detailed)
        self.forms: dict[sympy.Symbol, Form] = {}
        if M.group_action:
            self._reduction = reduction = Reduction(M)
            weight = weight and weight.rewritten((), reduction)
            detailed, self.forms = [*map(reduction, detailed)], dict(reduction.forms)
            self.reduced = Expressions((), weight, detailed).substituted(list(self.forms), {})

    @cached_property
    def all_forms(self) -> list[Form]:
        """The ``forms``, and then those of the polynomials."""
        for entry in self.entries:
            self._reduction(entry)
        return list(self._reduction.forms.values())

    def log_density(self, values: Array, order: int = 0) -> list[Array]:
        """Return the logarithm, and with ``order=1`` its gradient, at columns of the variables.

        It is evaluated by way of the forms, which is far quicker where there are many variables.
        """
        assert self.written.weight and self.reduced.weight
        if not self.forms or values.dtype == object:
            return self.written.weight.log(values, order)
        x, forms = values.T, self._forms_of_variables
        logs = self.reduced.weight.log(np.array([form(x) for form in forms]), order)
        if order:
            rates = zip(logs[1], forms, strict=True)
            logs[1] = np.expand_dims(sum(rate * form.gradient(x).T for rate, form in rates), 1)
        return logs

    @cached_property
    def _forms_of_variables(self) -> list[Form]:
        return [form.restricted(self.manifold.backend.places) for form in self.forms.values()]

    @cached_property
    def ranges(self) -> Ranges:
        """Bounds on each variable of ``reduced``: a form, or a coordinate of a chart or of ℝⁿ."""
        M = self.manifold
        if M.group_action:
            return [form_range(M, form, search=False) for form in self.forms.values()]
        whole = [(x, -sympy.oo, sympy.oo) for x in M.backend.symbols]
        return [(lo, hi) for _, lo, hi in (M.chart.limits if M.chart else whole)]

    @cached_property
    def searched_ranges(self) -> Ranges:
        """Bounds on each form that a search has tightened."""
        return [form_range(self.manifold, form, search=True) for form in self.forms.values()]

    def on_box(self, ranges: Ranges) -> Expressions:
        """Return the functions on a unit cube, whose axes run through ranges of their variables."""
        axes = Cube.plain(len(ranges)).variables
        columns = zip(self.reduced.variables, axes, ranges, strict=True)
        return self.reduced.substituted(axes, {x: lo + (hi - lo) * t for x, t, (lo, hi) in columns})

    def on_cover(self, cover: Cover) -> Expressions:
        """Return the functions in the coordinates of a cover."""
        return self.reduced.substituted(cover.variables, cover.substitution(self.forms))

    @cached_property
    def _box_degree(self) -> float | None:
        """The detail in the factors, the exponents and the entries, unless it is too much."""
        if not self.forms:
            return 0.0
        plain = Expressions(self.reduced.variables, None, self.reduced.parts)
        for name in ("ranges", "searched_ranges"):  # The second is found only if it is needed.
            ends = np.array(getattr(self, name), dtype=float).T[..., None]
            if (degree := plain.enclosure.jet(*ends).degree.max()) <= MAX_DEGREE:
                return float(degree)
        return None

    def _is_diffuse(self, exponent: sympy.Expr) -> bool:
        """Say whether uniform points see all that matters of exp(exponent), as it was written."""
        M, form = self.manifold, self._reduction.as_form(exponent)
        if form is None:
            function = Compiled(M.backend.symbols, [exponent])
            return bool(np.ptp(searched_range(M, function)) <= DIFFUSE_RANGE)
        deviation = np.linalg.norm(form.linear) * M.backend.model().size / np.sqrt(max(M.dim, 1))
        low, high = form_range(M, form, search=False)
        concentrated = form.quadratic is not None or deviation > DIFFUSE_SPREAD
        return bool(high - low <= DIFFUSE_RANGE or not concentrated)

    @cached_property
    def peaks(self) -> list[Form] | None:
        """The forms q of the density's sharp terms exp(q), or None if other detail is as fine."""
        if not self.manifold.group_action or self._box_degree is None:
            return None
        weight, inner = self.written.weight, sympy.Tuple(*self.written.parts)
        nested = inner.atoms(sympy.exp, sympy.cosh, sympy.sinh)
        if not all(self._is_diffuse(x.args[0]) for x in nested):
            return None
        sharp = [a for a in weight.exponents if not self._is_diffuse(a)] if weight else []
        forms = [form for a in sharp if (form := self._reduction.as_form(a)) is not None]
        return forms if len(forms) == len(sharp) else None

    @property
    def diffuse(self) -> bool:
        """Whether uniform points of an orbit see all the detail."""
        return self.peaks == []

    @cached_property
    def log_scale(self) -> float:
        """The rough size of the logarithm of a diffuse density."""
        M = self.manifold
        values = M.backend.frame_at(M.backend.model().base).variables
        return float(self.log_density(values)[0].item()) if self.written.weight else 0.0
