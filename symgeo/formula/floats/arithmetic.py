"""`RunningError`: writes straight-line code that carries a bound on the error beside each value.

This is running error analysis (Higham 2002, §3.3). Errors are counted in rounding units u. The
true value of a `Tracked` number lies within u·(units·abs(value) + error) of the computed one.
``units`` is known as the code is written, so products, powers and sums of one sign cost nothing
more to bound. An error that is NaN or infinite means that nothing is known.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy
import sympy

from symgeo.formula.floats.slopes import LIBRARY_UNITS, REAL_VALUED, error_model

LINEAR = 1e-4
"""An error counts to first order only while it is below this fraction of `ErrorModel.radius`."""
MAX_UNITS = 1e6
"""Past this, a relative error is no longer taken to first order."""
UNDERFLOW_UNITS = 4
"""What an operation may lose in underflow, in halves of the smallest subnormal number."""
COMPLEX_UNITS = 8
"""The rounding units of a complex product or quotient."""

_NAME = re.compile(r"\bt\d+\b")


class Tracked(NamedTuple):
    """The names of a value and of its error in the code, and what is known of it beforehand."""

    value: str
    units: float = 0
    error: str | None = None
    complex: bool = False
    nonnegative: bool = False


class RunningError:
    """Code for one floating-point type.

    Unless it is ``careful``, the code must run with floating-point errors raised, and its bounds
    hold only if none is. Careful code counts each overflow and underflow in its item's error.
    """

    def __init__(self, dtype: type[np.floating[Any]], careful: bool) -> None:
        self.dtype, self.careful = dtype, careful
        self.unit = float(np.finfo(dtype).eps) / 2
        self.names: dict[str, Any] = {"np": np, "numpy": np, "scipy": scipy}
        self.lines: dict[str, str] = {}
        self.tiny, self.nan = self.name(np.finfo(dtype).tiny), self.name(dtype("nan"))
        self.unknown = Tracked(self.nan, error=self.nan)

    def name(self, constant: Any) -> str:
        """Return a name by which the code knows a constant."""
        self.names[name := f"c{len(self.names)}"] = constant
        return name

    def emit(self, source: str) -> str:
        """Return a name for the result of some code. The same code is run only once."""
        if source.isidentifier():
            return source
        return self.lines.setdefault(source, f"t{len(self.lines)}")

    def function(self, arguments: Sequence[str], results: Sequence[str]) -> Callable[..., Any]:
        """Compile the code. Each array is freed after its last use, so the work stays in cache."""
        body, seen = [f"return [{', '.join(results)}]"], set(_NAME.findall(" ".join(results)))
        for source, name in reversed(self.lines.items()):
            last_used = {name, *_NAME.findall(source)} - seen
            seen |= last_used
            body += [f"del {', '.join(sorted(last_used))}"] * bool(last_used)
            body.append(f"{name} = {source}")
        # The code holds only names and numbers of our own making, and none of the caller's.
        exec("\n ".join([f"def run({', '.join(arguments)}):", *reversed(body)]), self.names)
        return self.names.pop("run")

    def size(self, x: Tracked) -> str:
        """Return the absolute value."""
        return x.value if x.nonnegative else self.emit(f"abs({x.value})")

    def total(self, *errors: str | None) -> str | None:
        """Return the sum of errors, any of which may be absent."""
        present = [error for error in errors if error]
        while len(present) > 1:
            present.append(self.emit(f"{present.pop()} + {present.pop()}"))
        return self.emit(present[0]) if present else None

    def whole_error(self, x: Tracked) -> str | None:
        """Return the absolute error of a term, with its relative part."""
        return self.total(f"{x.units} * {self.size(x)}" if x.units else None, x.error)

    def within(self, error: str, radius: str) -> str:
        """Return an error where it is small beside a distance, and NaN or infinity elsewhere."""
        return self.emit(f"({error}) / (({radius}) * {LINEAR / self.unit} - ({error}) >= 0)")

    def in_range(self, x: Tracked, always: bool = False) -> Tracked:
        """Add what a result may have lost by overflow or underflow."""
        if x.units > MAX_UNITS:
            return self.unknown._replace(complex=x.complex)
        if not (self.careful or always):
            return x
        size = self.size(x)
        lost = f"({size} < {self.tiny}) * ({UNDERFLOW_UNITS} * {self.tiny}) + 0 * {size}"
        return x._replace(error=self.total(x.error, lost))

    def range_checked(self, x: Tracked) -> Tracked:
        """Add what a library's function lost by overflow or underflow, which it may not signal."""
        if not self.careful:
            # The first raises if the value is 0 or subnormal, and the second if it is infinite.
            self.emit(f"4 / {x.value}, 0 * {x.value}")
        return self.in_range(x)

    def add(self, terms: Sequence[Tracked]) -> Tracked:
        """Return a sum, taken in pairs so that each term meets few roundings."""
        values, depth = [x.value for x in terms], math.ceil(math.log2(len(terms)))
        while len(values) > 1:
            pairs = (values[i : i + 2] for i in range(0, len(values), 2))
            values = [self.emit(" + ".join(pair)) for pair in pairs]
        errors, is_complex = [x.error for x in terms], any(x.complex for x in terms)
        if all(x.nonnegative for x in terms):
            units = max(x.units for x in terms) + depth
            return self.in_range(Tracked(values[0], units, self.total(*errors), nonnegative=True))
        # The last rounding is relative to the sum, and the others to no more than the terms.
        sizes = [self.size(x) for x in terms if x.units or depth > 1]
        if sizes:
            errors.append(f"{max(x.units for x in terms) + depth - 1} * {self.total(*sizes)}")
        result = Tracked(values[0], 1, self.total(*errors), is_complex)
        if not self.careful:
            return result
        # A sum cannot underflow.
        return result._replace(error=self.total(result.error, f"0 * {self.size(result)}"))

    def multiply(self, a: Tracked, b: Tracked, exact: bool = False) -> Tracked:
        """Return a product, which is ``exact`` if a factor is a power of two."""
        error = self.total(
            a.error and f"{a.error} * {self.size(b)}",
            b.error and f"{b.error} * {self.size(a)}",
            a.error and b.error and f"{a.error} * {b.error} * {self.unit}",
        )
        own = 0 if exact else COMPLEX_UNITS if a.complex and b.complex else 1
        nonnegative = (a.nonnegative and b.nonnegative) or (a == b and not a.complex)
        value, units = self.emit(f"{a.value} * {b.value}"), a.units + b.units + own
        return self.in_range(Tracked(value, units, error, a.complex or b.complex, nonnegative))

    def divide(self, a: Tracked, b: Tracked) -> Tracked:
        """Return a quotient."""
        is_complex = a.complex or b.complex
        units = a.units + b.units + (COMPLEX_UNITS if is_complex else 1)
        value = self.emit(f"{a.value} / {b.value}")
        result = Tracked(value, units, None, is_complex, a.nonnegative and b.nonnegative)
        above = self.total(
            a.error,
            b.error and f"{self.within(b.error, self.size(b))} * {self.size(result)}",
            # Near the ends of the range, a complex quotient can overflow on its way.
            f"0 * (4 * {self.size(b)} + 4 / {self.size(b)})" if is_complex else None,
        )
        error = above and self.emit(f"{above} / {self.size(b)}")
        return self.in_range(result._replace(error=error))

    def whole_power(self, x: Tracked, n: int) -> Tracked:
        """Return a positive whole power, by squaring."""
        if n == 1:
            return x
        half = self.whole_power(x, n // 2)
        square = self.multiply(half, half)
        return self.multiply(square, x) if n % 2 else square

    def power(self, base: Tracked, exponent: Tracked, known: float | None) -> Tracked:
        """Return a real power. ``known`` is the exponent's value, if it is a constant."""
        root = known == 0.5 and not exponent.units
        call = f"np.sqrt({base.value})" if root else f"np.power({base.value}, {exponent.value})"
        whole = known is None or known % 1 == 0
        units = 1 if root else LIBRARY_UNITS
        result = Tracked(self.emit(call), units, nonnegative=base.nonnegative or not whole)
        if known is not None and not base.error:
            result, base_error = result._replace(units=result.units + abs(known) * base.units), None
        else:
            base_error = self.whole_error(base)
        # Both parts are errors of the logarithm of the result.
        size, exponent_error = self.size(base), self.whole_error(exponent)
        relative = self.total(
            base_error and f"{self.size(exponent)} * {self.within(base_error, size)} / {size}",
            exponent_error and f"{exponent_error} * abs(np.log({base.value}))",
        )
        error = relative and self.emit(f"{self.within(relative, '1')} * {self.size(result)}")
        result = result._replace(error=error)
        return self.in_range(result) if root else self.range_checked(result)

    def apply(self, function: type, x: Tracked, orders: Sequence[sympy.Expr] = ()) -> Tracked:
        """Return function(*orders, x), or `unknown` if it has no error model."""
        model = error_model(function, orders, x.complex, self.dtype is np.float64)
        if model is None:
            return self.unknown

        def filled(source: str) -> str:
            a = self.size(x) if "{a}" in source else ""
            return source.format(x=x.value, a=a, v=self.size(result) if "{v}" in source else "")

        value, is_complex = self.emit(filled(model.call)), x.complex and function not in REAL_VALUED
        result = Tracked(value, model.units, None, is_complex, model.nonnegative)
        if model.slope is None:
            result, error = result._replace(units=model.units + x.units), x.error
        elif error := self.whole_error(x):
            error = self.within(error, filled(model.radius)) if model.radius else error
            error = error if model.slope == "1" else f"({filled(model.slope)}) * {error}"
        result = result._replace(error=self.total(error, model.absolute and filled(model.absolute)))
        if model.steep:
            return self.range_checked(result)
        return self.in_range(result) if model.units else result

    def angle(self, y: Tracked, x: Tracked) -> Tracked:
        """Return atan2(y, x), which jumps across the negative x-axis and has no value at 0."""
        size = self.emit(f"np.maximum({self.size(x)}, {self.size(y)})")
        error = self.total(self.whole_error(x), self.whole_error(y))
        to_cut = f"np.where({x.value} > 0, {size}, {self.size(y)})"
        error = self.emit(f"{self.within(error, to_cut) if error else 0} / {size}")
        # Adding 0 turns −0.0, which numpy puts below the cut, into 0.0.
        value = self.emit(f"np.arctan2({y.value} + 0, {x.value})")
        return self.in_range(Tracked(value, LIBRARY_UNITS, error))

    def extreme(self, pick: str, a: Tracked, b: Tracked) -> Tracked:
        """Return the maximum or the minimum, which magnifies no error."""
        value, units = self.emit(f"np.{pick}({a.value}, {b.value})"), max(a.units, b.units)
        return Tracked(value, units, self.total(a.error, b.error))

    def choose(self, truth: str, sure: str | None, a: Tracked, b: Tracked) -> Tracked:
        """Return a where a condition is true, and b elsewhere."""
        error = None
        if a.error or b.error or sure:
            error = self.emit(f"np.where({truth}, {a.error or 0.0}, {b.error or 0.0})")
            error = self.emit(f"{error} / {sure}") if sure else error
        value = self.emit(f"np.where({truth}, {a.value}, {b.value})")
        nonnegative = a.nonnegative and b.nonnegative
        return Tracked(value, max(a.units, b.units), error, a.complex or b.complex, nonnegative)

    def sure_of_sign(self, x: Tracked) -> str | None:
        """Return where a term is exactly zero or is known not to be. None means everywhere."""
        return x.error and self.emit(f"{self.size(x)} * {0.5 / self.unit} - {x.error} >= 0")
