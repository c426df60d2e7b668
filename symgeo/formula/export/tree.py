"""Scalar expressions as trees of machine operations, and what is known of their rounding."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from typing import NamedTuple

EXACT_BELOW = 2**53
"""Whole numbers below this are exact in float64, so their sums lose nothing by cancelling."""
ORDINARY_DECADES = 19
"""An ordinary argument is zero, or within this many powers of ten of 1."""
MAX_DEGREE = 16
"""A product of this many ordinary arguments neither overflows nor underflows."""
MAX_UNITS = 10_000
"""The roundings that an accurate expression may gather, which make about 2e-12."""
FUNCTION_UNITS = 4
"""The error of an elementary function of a mathematical library, in units of the last place."""
LARGEST_EXPONENT = 745
"""Beyond this, exp leaves float64. So this bounds the factor by which it magnifies an error."""

RELATIONS = frozenset(["lt", "le", "eq", "ne"])
CONNECTIVES = frozenset(["and", "or", "not"])
_ANY, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf)
_RANGES = {
    **dict.fromkeys(["sin", "cos", "tanh", "erf", "sign"], (-1.0, 1.0)),
    **dict.fromkeys(["Abs", "exp", "erfc"], _POSITIVE),
    **dict.fromkeys(["tan", "atan", "atan2", "sinh", "asinh", "floor", "Mod"], _ANY),
    "cosh": (1.0, math.inf),
}
"""The range of each function that is real on all of the real line."""
_PARTIAL = frozenset(["log", "gamma", "asin", "acos", "acosh", "atanh"])
_WELL_CONDITIONED = frozenset(["Abs", "atan", "tanh", "asinh", "erf"])
_EXPONENTIAL = frozenset(["exp", "sinh", "cosh", "erfc", "gamma"])


class StaticBound(NamedTuple):
    """What holds of a float64 value at all ordinary real arguments."""

    units: float = 0
    """A bound on the relative error, in units of the last place. It is infinite if unknown."""
    low: float = -math.inf
    high: float = math.inf
    degree: float = 1
    """The value is zero or within degree·`ORDINARY_DECADES` powers of ten of 1."""
    whole: float = math.inf
    """A bound on the size of a whole number. It is infinite for other values."""
    real: bool = True


_UNKNOWN = StaticBound(math.inf, degree=math.inf, real=False)


@dataclass(frozen=True, eq=False)
class Node:
    """An operation on other nodes: "add", "mul", "power", "where", a relation or a function.

    A "name" has its ``text``, a "number" its ``value``, and a "power" a whole ``value``.
    """

    op: str
    args: tuple[Node, ...] = ()
    value: Fraction = Fraction(0)
    text: str = ""
    given: StaticBound | None = None

    def __add__(self, other: Node) -> Node:
        return total([self, other])

    def __sub__(self, other: Node) -> Node:
        return self + number(-1) * other

    def __mul__(self, other: Node) -> Node:
        factors = [*(self.args if self.op == "mul" else [self]), other]
        return ZERO if ZERO in factors else Node("mul", tuple(factors))

    def __pow__(self, exponent: int) -> Node:
        return self if exponent == 1 else Node("power", (self,), Fraction(exponent))

    def __abs__(self) -> Node:
        if self.op == "number":
            return number(abs(self.value))
        return self if self.bound.low >= 0 and self.bound.real else call("Abs", self)

    @cached_property
    def bound(self) -> StaticBound:
        """What is known of the node's value and error before the code runs."""
        return self.given or _bound(self, [arg.bound for arg in self.args])

    @property
    def accurate(self) -> bool:
        """Whether nothing in the node can cancel, overflow or underflow."""
        return self.bound.units <= MAX_UNITS and self.bound.degree <= MAX_DEGREE

    @property
    def accurate_or_out_of_range(self) -> bool:
        """Whether the node is accurate, but for a last step whose true value leaves float64."""
        return self.bound.units <= MAX_UNITS and all(arg.accurate for arg in self.args)


ZERO = Node("number")
NAN = Node("nan", given=StaticBound())


def number(value: float | Fraction) -> Node:
    """Return an exact number."""
    return Node("number", value=Fraction(value)) if value else ZERO


def name(text: str, given: StaticBound) -> Node:
    """Return a variable."""
    return Node("name", text=text, given=given)


def call(op: str, *args: Node) -> Node:
    """Return an operation on some nodes."""
    return Node(op, args)


def total(terms: list[Node]) -> Node:
    """Return a sum."""
    terms = [term for term in terms if term is not ZERO] or [ZERO]
    return Node("add", tuple(terms)) if terms[1:] else terms[0]


def nearest_float(value: Fraction) -> float:
    """Round to float64, with infinity for what is too large."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _bound(node: Node, args: list[StaticBound]) -> StaticBound:
    if node.op == "number":
        return _number(node.value)
    if node.op == "pi":
        return StaticBound(1, math.pi, math.pi, 1 / ORDINARY_DECADES)
    if node.op in ("add", "mul"):
        found = _sum(args) if node.op == "add" else reduce(_product, args)
        return found._replace(units=min(found.units, 1)) if found.whole < EXACT_BELOW else found
    if node.op == "power":
        return _power(args[0], int(node.value))
    if not args:
        return _UNKNOWN
    units, degree = max(x.units for x in args), max(x.degree for x in args)
    real = all(x.real for x in args)
    if node.op in RELATIONS | CONNECTIVES:
        return StaticBound(math.inf if units else 0, degree=degree, real=real)
    if node.op in ("where", "Max", "Min"):
        choices = args[node.op == "where" :]
        low, high = min(x.low for x in choices), max(x.high for x in choices)
        return StaticBound(units, low, high, degree, real=real)
    if node.op in ("sqrt", "pow"):
        # The logarithm of the base magnifies the rounding of the exponent.
        size = 0.5 if node.op == "sqrt" else max(-args[1].low, args[1].high)
        units = (size * args[0].units if args[0].units else 0) + FUNCTION_UNITS
        units += sum(LARGEST_EXPONENT * x.units for x in args[1:])
        low = 0 if (positive := args[0].low >= 0) else -math.inf
        degree = size * args[0].degree or size
        return StaticBound(units, low, math.inf, degree, real=real and positive)
    if node.op not in _RANGES and node.op not in _PARTIAL:
        return _UNKNOWN
    real &= node.op in _RANGES or node.op == "gamma" or (node.op == "log" and args[0].low >= 0)
    if node.op == "exp":
        units *= LARGEST_EXPONENT
    elif units and node.op not in _WELL_CONDITIONED:
        units = math.inf
    units += 0 if node.op in ("Abs", "floor", "sign") else FUNCTION_UNITS
    low, high = _RANGES.get(node.op, _ANY) if real else _ANY
    return StaticBound(units, low, high, math.inf if node.op in _EXPONENTIAL else degree, real=real)


def _number(value: Fraction) -> StaticBound:
    rounded = nearest_float(value)
    decades = abs(math.log10(abs(value.numerator) or 1) - math.log10(value.denominator))
    whole = abs(rounded) if value.denominator == 1 else math.inf
    return StaticBound(int(rounded != value), rounded, rounded, decades / ORDINARY_DECADES, whole)


def _sum(terms: list[StaticBound]) -> StaticBound:
    """The errors of the terms grow by Σ|term|/|sum|, but two exact terms are rounded only once."""
    low, high = sum(x.low for x in terms), sum(x.high for x in terms)
    units = max(x.units for x in terms) + len(terms) - 1
    deciding = terms
    # Whole numbers cancel only at sizes where they are exact, unless large ones differ in sign.
    if all(x.whole < math.inf for x in terms):
        deciding = [x for x in terms if x.whole > EXACT_BELOW / (4 * len(terms))]
    if all(x.low >= 0 for x in deciding) or all(x.high <= 0 for x in deciding):
        units *= 1 if len(deciding) == len(terms) else 2
    elif units > 1:
        sign = 1 if low > 0 else -1
        against = sum(max(0, -x.low if sign > 0 else x.high) for x in terms)
        units *= 1 + 2 * against / max(low, -high) if low > 0 or high < 0 else math.inf
    degree, whole = max(x.degree for x in terms), sum(x.whole for x in terms)
    units = math.inf if math.isnan(units) else units
    return StaticBound(units, low, high, degree, whole, all(x.real for x in terms))


def _product(a: StaticBound, b: StaticBound) -> StaticBound:
    ends = [x * y if x and y else 0.0 for x in (a.low, a.high) for y in (b.low, b.high)]
    by_power_of_two = a.low == a.high and not a.units and abs(math.frexp(a.low)[0]) == 0.5
    units = a.units + b.units + (not by_power_of_two)
    whole = max(a.whole, 1) * max(b.whole, 1)
    return StaticBound(units, min(ends), max(ends), a.degree + b.degree, whole, a.real and b.real)


def _power(base: StaticBound, exponent: int) -> StaticBound:
    size = abs(exponent)
    stays_whole = 0 < exponent <= MAX_DEGREE and base.whole < EXACT_BELOW
    whole = base.whole**size if stays_whole else math.inf
    units = 1 if whole < EXACT_BELOW else size * (base.units + 1)
    low, high = _POSITIVE if base.real and (base.low >= 0 or size % 2 == 0) else _ANY
    if exponent > 0 and base.low >= -1 and base.high <= 1:
        low, high = max(low, -1), 1
    return StaticBound(units, low, high, size * base.degree, whole, base.real)
