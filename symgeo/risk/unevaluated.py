"""Coefficients that stay integrals, and the Expansions that hold them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy
from sympy.core.expr import AtomicExpr

from symgeo._core import broadcast_batches, precision, require_unmasked, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import Expansion, Program, display, eps, exact
from symgeo.risk.measured.coefficients import coefficient
from symgeo.risk.problem import Problem

FLOAT_BITS = 76
"""SymPy asks for up to this many bits on its way to a float."""


@stored_in("symgeo.storage")
class MeanSubject(AtomicExpr):
    """A problem, one of its coefficients and that coefficient's integrand, as a SymPy atom."""

    is_number = is_commutative = True

    def __new__(cls, problem: Problem, power: int, integrand: sympy.Expr | None) -> MeanSubject:
        self = super().__new__(cls)
        self.problem, self.power, self.integrand = problem, power, integrand
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.problem, self.power, self.integrand

    def _hashable_content(self) -> tuple[Any, ...]:
        return repr(self.problem), hash(self.problem), self.power

    def _sympystr(self, printer: Any) -> str:
        return f"I{self.power}"


@stored_in("symgeo")
class PriorMean(sympy.Expr):
    """An unevaluated mean under the prior. It takes ``subs``, ``evalf`` and ``float``.

    A float is right to `error`. More digits come from quadrature in mpmath, or the call raises.
    """

    is_commutative = is_extended_real = is_finite = True

    @classmethod
    def of(cls, problem: Problem, power: int, integrand: sympy.Expr | None) -> PriorMean:
        """Return a coefficient of a problem's risk, as a function of the problem's symbols."""
        return cls(MeanSubject(problem, power, integrand), *sorted(problem.free_symbols, key=str))

    @property
    def _values(self) -> dict[sympy.Symbol, sympy.Expr]:
        symbols = sorted(self.args[0].problem.free_symbols, key=str)
        return {
            s: exact(x, s.name, binary=True) for s, x in zip(symbols, self.args[1:], strict=True)
        }

    @property
    def integrand(self) -> sympy.Expr | None:
        """The function of the manifold's variables whose mean this is, if it is not too large."""
        return None if (expr := self.args[0].integrand) is None else expr.xreplace(self._values)

    def measured(self, dps: int | None = None) -> tuple[Any, float]:
        """Return the value and its estimated error."""
        return coefficient(self.args[0].problem.xreplace(self._values), self.args[0].power, dps)

    @property
    def error(self) -> float:
        """The estimated error of the float64 value."""
        return self.measured()[1]

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if self.free_symbols:
            return None
        value = self.measured(None if prec <= FLOAT_BITS else int(prec * 0.302) + 1)[0]
        return sympy.Float(precision.as_result(np.asarray(value)), precision=prec)

    def _name(self, printer: Any) -> str:
        name = sympy.Symbol(f"I_{self.args[0].power}")
        listed = ", ".join(map(printer._print, self.args[1:]))
        return printer._print(name) + (f"({listed})" if listed else "")

    _sympystr = _latex = _text = _name


@stored_in("symgeo")
class Risk(Expansion):
    """The Bayes risk of a problem. Values for its symbols are checked as the problem would be."""

    def __init__(self, problem: Problem, terms: Mapping[int, Any], name: str) -> None:
        conditions = problem.arguments[0].conditions
        symbols = problem.free_symbols
        super().__init__(terms, max(terms), name, conditions=conditions, symbols=symbols)
        self._problem = problem

    def error(self, power: int, **symbols: Any) -> float:
        """Return the estimated error of a coefficient in float64. It is 0 for a closed form."""
        means = self.coefficient(power).atoms(PriorMean)
        return coefficient(self._concrete(symbols)[0], power, None)[1] if means else 0.0

    def _concrete(self, given: Mapping[str, Any]) -> tuple[Problem, dict[Any, Any]]:
        values = self._bind_numbers(given, self.expr.free_symbols - {eps})
        return self._problem.xreplace(values), values

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        level = {eps.name: symbols.pop(eps.name)} if eps.name in symbols else {}
        for name, value in symbols.items():
            require_unmasked(value, name)
        given = {name: np.asarray(value, dtype=object) for name, value in symbols.items()}
        batch = broadcast_batches({name: value.shape for name, value in given.items()})
        arrays = [np.broadcast_to(value, batch) for value in given.values()]
        table = {power: np.empty(batch, dtype=object) for power in self._terms}
        for index in np.ndindex(batch):
            problem, values = self._concrete(
                {k: x[index] for k, x in zip(symbols, arrays, strict=True)}
            )
            for power, term in self._terms.items():
                # A closed form may be 0/0 where a symbol vanishes.
                if term.has(PriorMean) or (value := term.xreplace(values)).has(
                    sympy.nan, sympy.zoo
                ):
                    value = precision.as_result(np.asarray(coefficient(problem, power, dps)[0]))
                else:
                    value = Expansion({0: value}, 0)(dps=(dps or 15) + 5)
                table[power][index] = value
        names = {power: sympy.Symbol(f"a{power}") for power in table}
        given = {names[power].name: column for power, column in table.items()}
        return Expansion(names, self.order, self.name)(*arguments, dps=dps, **level, **given)

    def _program(self) -> Program:
        if self.expr.has(PriorMean):
            raise SymgeoError("the risk holds an unevaluated mean, so it exports only as LaTeX")
        return super()._program()

    def _typeset(self, printer: Any, separator: str) -> str:
        lines = [super()._typeset(printer, separator)]
        latex = printer is display.latex
        for mean in (term for term in self._terms.values() if isinstance(term, PriorMean)):
            text = "" if mean.integrand is None else printer(mean.integrand)
            text = text if 0 < len(text) < 300 else r"\ldots" if latex else "…"
            line = rf"\mathbb{{E}}\left[{text}\right]" if latex else f"E[{text}]"
            if not mean.free_symbols:
                value, error = mean.measured()
                digits = int(np.clip(np.log10(abs(value) / (error + 1e-300) + 1), 1, 12))
                line += (r" \approx " if latex else " ≈ ") + display.number(value, digits)
            lines.append(f"{printer(mean)} = {line}")
        return separator.join(lines)
