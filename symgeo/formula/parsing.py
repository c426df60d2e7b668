"""Exact expressions from callers' numbers and text. Text is never evaluated as Python."""

from __future__ import annotations

import ast
import numbers
import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from decimal import Decimal
from typing import Any, SupportsComplex, SupportsFloat, TypeAlias

import mpmath
import numpy as np
import sympy

from symgeo._core import MAX_EXPONENT, Numbers, Overdue, deadline, fraction, require_unmasked
from symgeo.errors import LimitExceeded, SymgeoError, brief
from symgeo.formula.growth import MAX_TERMS, size_of

MAX_LENGTH = 10_000
MAX_POWER = 100
"""The largest numerator or denominator of an exponent in a text, and the highest degree."""
MAX_BITS = 40_000
"""The longest number, which leaves room for any decimal exponent up to `MAX_EXPONENT`."""
MAX_ROOT_BITS = 256
"""The longest number under a root, which SymPy tries to factor."""
SECONDS = 5
"""The time to read a text. SymPy may take hours to find the sign of a sum of roots."""

Exact: TypeAlias = sympy.Expr | SupportsFloat | SupportsComplex | str
"""A parameter from a caller: a SymPy expression, any number, or arithmetic as text."""
Exacts: TypeAlias = Exact | Numbers | sympy.MatrixBase | sympy.NDimArray | Sequence["Exacts"]
"""A parameter, or an array of them."""

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def exact(value: object, name: str, binary: bool = False, *, argument: str = "") -> sympy.Expr:
    """Return a finite number or expression with no floats left in it.

    A float means the decimal that it prints as or, if ``binary``, its exact binary value. If
    ``name`` is a phrase, such as "an entry of point", ``argument`` says which argument is at fault.
    """
    try:
        return _exact(value, name, binary)
    except SymgeoError as error:
        error.argument = argument or (name if name.isidentifier() else None)
        raise


def _exact(value: object, name: str, binary: bool) -> sympy.Expr:
    if isinstance(value, np.ndarray):
        require_unmasked(value, name)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | Decimal):
        result = parse_expression(str(value))
    elif isinstance(value, numbers.Rational) and not isinstance(value, bool):
        result = sympy.Rational(int(value.numerator), int(value.denominator))
    elif isinstance(value, complex | mpmath.mpc):
        result = exact(value.real, name, binary) + sympy.I * exact(value.imag, name, binary)
    elif isinstance(value, float | mpmath.mpf) and not mpmath.isfinite(value):
        result = sympy.nan
    elif isinstance(value, float):
        return sympy.Rational(value if binary else fraction(repr(value)))
    elif isinstance(value, mpmath.mpf):
        if abs(value.exp) > MAX_BITS:
            raise LimitExceeded(f"{name} has an exponent past the limit of {MAX_EXPONENT}")
        result = (-1 if value < 0 else 1) * sympy.Integer(value.man) * sympy.S(2) ** value.exp
    elif isinstance(value, sympy.Expr) and not value.is_Matrix:
        expr = value.replace(_is_split_exponential, _joined_exponential)
        result = expr.xreplace({f: _rational(f, name, binary) for f in expr.atoms(sympy.Float)})
    else:
        result = None
    if not isinstance(result, sympy.Expr):
        raise SymgeoError(f"{name} must be a number or a SymPy expression, not {brief(value)}")
    if result.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        raise SymgeoError(f"{name} must be finite, not {brief(value)}")
    return result


def _beyond_float64(x: sympy.Basic) -> bool:
    return bool(x.is_Float and x and not 1e-300 < abs(x) < 1e300)


def _is_split_exponential(x: sympy.Basic) -> bool:
    """Tell the product 3e-434295·exp(1e6·x), into which SymPy turns exp(1e6·x − 1e6)."""
    return x.is_Mul and _beyond_float64(x.args[0]) and any(f.func is sympy.exp for f in x.args)


def _joined_exponential(product: sympy.Mul) -> sympy.Expr:
    size, *factors = product.args
    first = next(f for f in factors if f.func is sympy.exp)
    factors.remove(first)
    exponent = first.exp + sympy.Rational(sympy.log(abs(sympy.Float(size, 30))))
    return sympy.Mul(sympy.sign(size), sympy.exp(exponent), *factors)


def _rational(x: sympy.Float, name: str, binary: bool) -> sympy.Expr:
    if _beyond_float64(x):
        return sympy.Rational(fraction(str(x)))
    return exact(float(x), name, binary) if x._prec <= 53 else sympy.Rational(x)


def read_list(values: Any, name: str) -> list[Any]:
    """Return a flat, non-empty sequence as a list, or raise."""
    if isinstance(values, sympy.MatrixBase) and 1 in values.shape:
        values = list(values)
    require_unmasked(values, name)
    array = np.array(values, dtype=object)
    if array.ndim != 1 or not len(array):
        reason = f"{name} must be a list of at least one number, not {brief(values)}"
        raise SymgeoError(reason, argument=name)
    return list(array)


def parse_expression(text: str, names: Mapping[str, Any] | None = None, new: Any = None) -> Any:
    """Read arithmetic on numbers, ``pi``, ``sqrt`` and the given names, or lists of the same.

    ``new`` makes a symbol of any other name; without it such a name is an error.

    >>> parse_expression("0.1 + sqrt(8)/2^2")
    1/10 + sqrt(2)/2
    """
    if len(text) > MAX_LENGTH:
        raise LimitExceeded(f"an expression may have at most {MAX_LENGTH} characters")
    source = " ".join(text.replace("^", "**").replace("−", "-").split())
    known = {"pi": sympy.pi, **(names or {})}

    def refuse(reason: str, kind: type[SymgeoError] = SymgeoError) -> SymgeoError:
        return kind(f"cannot read {text[:80]!r}: {reason}")

    def power(base: Any, exponent: Any) -> Any:
        if not exponent.is_Rational or max(abs(exponent.p), exponent.q) > MAX_POWER:
            raise refuse(f"an exponent must be a fraction of whole numbers up to {MAX_POWER}")
        bits, degree, *_ = size_of(base)
        limit = MAX_BITS if exponent.is_Integer else MAX_ROOT_BITS
        if bits * abs(exponent.p) > limit or degree * abs(exponent) > MAX_POWER:
            raise refuse("a power is too large", LimitExceeded)
        return base**exponent

    def scalar(node: ast.expr) -> Any:
        size = size_of(result := combined(node))
        if size.bits > MAX_BITS:
            raise refuse("its numbers have too many digits", LimitExceeded)
        if size.terms > MAX_TERMS:
            raise refuse(f"multiplied out, it has more than {MAX_TERMS} terms", LimitExceeded)
        return result

    def combined(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() | complex() as value) if value is not True:
                digits = ast.get_source_segment(source, node) or ""
                unit = sympy.I if isinstance(value, complex) else 1
                return sympy.Rational(fraction(digits.rstrip("jJ"))) * unit
            case ast.Name(id=name) if name in known or new:
                return known[name] if name in known else new(name)
            case ast.Name(id=name):
                raise refuse(f"{name} is not one of the names {', '.join(known)}")
            case ast.BinOp(left, ast.Pow(), right):
                return power(scalar(left), scalar(right))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](scalar(left), scalar(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](scalar(operand))
            case ast.Call(ast.Name(id="sqrt"), [argument], []):
                return power(scalar(argument), sympy.S.Half)
        raise refuse("only numbers, names, + - * / **, brackets and sqrt are allowed")

    def nested(node: ast.expr) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return [nested(item) for item in node.elts]
        result = scalar(node)
        if result.has(sympy.nan, sympy.zoo):
            raise refuse("it divides by zero")
        return result

    try:
        tree = ast.parse(source, mode="eval").body
        # A plain number, of which a table may hold millions, needs no watching.
        with nullcontext() if isinstance(tree, ast.Constant) else deadline(SECONDS):
            return nested(tree)
    except Overdue:
        raise refuse(f"it takes more than {SECONDS} s to simplify", LimitExceeded) from None
    except SyntaxError as error:
        raise refuse(error.msg) from None
    except (RecursionError, MemoryError):
        raise refuse("it is nested too deeply") from None
