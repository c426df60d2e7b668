"""Coefficients that stay integrals, and the Expansions that hold them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy
from sympy.core.expr import AtomicExpr

from symgeo._core import Numbers, Real, broadcast_batches, precision, require_unmasked, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import Exact, Expansion, Program, display, eps, exact
from symgeo.risk.measured.coefficients import coefficient
from symgeo.risk.problem import Problem

FLOAT_BITS = 76
"""SymPy asks for up to this many bits on its way to a float."""
DIGITS_PER_BIT = 0.302
"""log₁₀ 2, rounded up."""


@stored_in("symgeo.storage")
class MeanSubject(AtomicExpr):
    """A problem, one of its coefficients and that coefficient's integrand, as a SymPy atom."""

    is_number = is_commutative = True

    def __new__(cls, problem: Problem, power: int, integrand: sympy.Expr | None) -> MeanSubject:
        self = super().__new__(cls)
        self.problem, self.power, self.integrand = problem, power, integrand
        return self

    @property
    def parameters(self) -> list[sympy.Symbol]:
        """The problem's symbols, in the order in which a `PriorMean` holds their values."""
        return sorted(self.problem.free_symbols, key=str)

    def __getnewargs__(self) -> tuple[object, ...]:
        return self.problem, self.power, self.integrand

    def _hashable_content(self) -> tuple[object, ...]:
        return repr(self.problem), hash(self.problem), self.power

    def _sympystr(self, printer: Any) -> str:
        return f"I{self.power}"


@stored_in("symgeo")
class PriorMean(sympy.Expr):
    """A coefficient of `bayes_risk` that has no closed form: a mean under the prior.

    It is a SymPy expression in the problem's symbols, and takes ``subs``, ``evalf`` and ``float``.
    A float is right to `error`. More digits come from quadrature in mpmath, or the call raises.

    Attributes
    ----------
    args : tuple
        An atom that stands for the integral, and then the values of the problem's symbols, in
        the order of their names.
    """

    is_commutative = is_extended_real = is_finite = True

    @property
    def _values(self) -> dict[sympy.Symbol, sympy.Expr]:
        pairs = zip(self.args[0].parameters, self.args[1:], strict=True)
        return {symbol: exact(x, symbol.name, binary=True) for symbol, x in pairs}

    @property
    def integrand(self) -> sympy.Expr | None:
        """The function of the manifold's variables whose mean this is, or None if it is long."""
        return None if (expr := self.args[0].integrand) is None else expr.xreplace(self._values)

    def measured(self, dps: int | None = None) -> tuple[Real, float]:
        """Return the value of the mean, by quadrature or sampling, with its error.

        Parameters
        ----------
        dps : int, optional
            Integrate in mpmath, to this many digits.

        Returns
        -------
        value : float or mpmath number
            The mean.
        error : float
            Its estimated absolute error.

        Raises
        ------
        NotConverged, LimitExceeded
            If the integral does not settle within its budget of points.
        SymgeoError
            If a symbol is left.

        Examples
        --------
        >>> M = sg.Sphere(3)
        >>> mean = sg.bayes_risk(M, sg.Prior(sympy.exp(3 * M.variables[0]))).coefficient(4)
        >>> value, error = mean.measured()
        >>> round(float(value), 9), error < 1e-12
        (-3.363152273, True)
        """
        return coefficient(self.args[0].problem.xreplace(self._values), self.args[0].power, dps)

    @property
    def error(self) -> float:
        """The estimated absolute error of the float64 value."""
        return self.measured()[1]

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if self.free_symbols:
            return None
        value = self.measured(None if prec <= FLOAT_BITS else int(prec * DIGITS_PER_BIT) + 1)[0]
        return sympy.Float(precision.as_result(np.asarray(value)), precision=prec)

    def _name(self, printer: Any) -> str:
        name = sympy.Symbol(f"I_{self.args[0].power}")
        listed = ", ".join(map(printer._print, self.args[1:]))
        return printer._print(name) + (f"({listed})" if listed else "")

    _sympystr = _latex = _text = _name


@stored_in("symgeo")
class Risk(Expansion):
    """The `Expansion` that `bayes_risk` returns for a map, a prior or a chart.

    A coefficient may be a `PriorMean`, and the risk then exports only as LaTeX. Values for its
    symbols are checked as the problem would be, so those that make the prior negative raise.

    Attributes
    ----------
    order : int
        The highest power of ε that is known: 2 or 4.
    """

    def __init__(self, problem: Problem, terms: Mapping[int, sympy.Expr]) -> None:
        conditions, symbols = problem.arguments[0].conditions, problem.free_symbols
        super().__init__(terms, max(terms), "bayes_risk", conditions=conditions, symbols=symbols)
        self._problem = problem

    def error(self, power: int, **symbols: Exact) -> float:
        """Return the estimated error of a coefficient in float64.

        Parameters
        ----------
        power : int
            The power of ε.
        **symbols : number or str
            A value for each of the risk's symbols, by name.

        Returns
        -------
        float
            The absolute error of the quadrature or the sampling. It is 0 for a closed form.

        Raises
        ------
        NotConverged, LimitExceeded
            If the integral does not settle within its budget of points.

        Examples
        --------
        >>> M = sg.Sphere(3)
        >>> risk = sg.bayes_risk(M, sg.Prior(sympy.exp(3 * M.variables[0])))
        >>> risk.error(2), risk.error(4) < 1e-12
        (0.0, True)
        """
        means = self.coefficient(power).atoms(PriorMean)
        return coefficient(self._concrete(symbols)[0], power, None)[1] if means else 0.0

    def _concrete(self, given: Mapping[str, Exact]) -> tuple[Problem, dict[sympy.Symbol, Exact]]:
        values = self._bind_numbers(given, self.expr.free_symbols - {eps})
        return self._problem.xreplace(values), values

    def __call__(self, *arguments: Numbers, dps: int | None = None, **symbols: Numbers) -> Real:
        """Evaluate the risk at noise levels, and at values of its symbols. Arrays broadcast.

        Parameters
        ----------
        *arguments : array_like
            The noise level, which may also be given by name as ``eps``.
        dps : int, optional
            The digits of the result, which is then in mpmath.
        **symbols : array_like
            The values of the other symbols, by name. Each set of values is integrated on its own.

        Returns
        -------
        float, mpmath number or ndarray
            The truncated series. The error of each unevaluated mean is estimated by `error`.

        Raises
        ------
        NotConverged, LimitExceeded
            If an integral does not settle within its budget of points.
        SymgeoError
            If a symbol has no value, or one for which the prior or the map would be refused.

        Examples
        --------
        >>> M, k = sg.Sphere(3), sympy.Symbol("k")
        >>> sg.bayes_risk(M, sg.Prior(sympy.exp(k * M.variables[0])))(0.1, k=[0, 3]).round(6)
        array([0.020067, 0.019664])
        """
        level = {eps.name: symbols.pop(eps.name)} if eps.name in symbols else {}
        for name, value in symbols.items():
            require_unmasked(value, name)
        given = {name: np.asarray(value, dtype=object) for name, value in symbols.items()}
        batch = broadcast_batches({name: value.shape for name, value in given.items()})
        given = {name: np.broadcast_to(value, batch) for name, value in given.items()}
        table = {power: np.empty(batch, dtype=object) for power in self._terms}
        for index in np.ndindex(batch):
            problem, values = self._concrete({name: x[index] for name, x in given.items()})
            for power, term in self._terms.items():
                # A closed form may be 0/0 where a symbol vanishes.
                if term.has(PriorMean) or (x := term.xreplace(values)).has(sympy.nan, sympy.zoo):
                    number = precision.as_result(np.asarray(coefficient(problem, power, dps)[0]))
                else:
                    number = Expansion({0: x}, 0)(dps=(dps or 15) + 5)
                table[power][index] = number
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
