"""Random expression trees, each with its own evaluation in mpmath."""

import operator

import mpmath
import numpy as np
import sympy

x, y = sympy.symbols("x y")
MP = mpmath.MPContext()

UNARY = {
    getattr(sympy, name): getattr(MP, name)
    for name in [
        "exp",
        "log",
        "sqrt",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "asin",
        "acos",
        "atan",
        "asinh",
        "erf",
        "erfc",
    ]
} | {sympy.Abs: abs, sympy.gamma: MP.gamma, sympy.floor: MP.floor, sympy.cot: MP.cot}
BINARY = [operator.add, operator.sub, operator.mul, operator.truediv]
EXPONENTS = [2, 3, -2, 17, 110, sympy.Rational(1, 3), sympy.Rational(-3, 2)]
CONSTANTS = [1, -1, 2, sympy.Rational(1, 3), sympy.Rational(1, 10**200), 10**20]
LARGEST_ARGUMENT = 10**5


class Unsuitable(ArithmeticError):
    """The reference would be complex, or would take mpmath too long."""


def real(value):
    if value.imag or not MP.isfinite(value):
        raise Unsuitable
    return value.real


def rational(number):
    number = sympy.S(number)
    return MP.mpf(number.p) / number.q


def tree(rng, depth):
    """Return an expression in x and y, and a function of two mpmath numbers that computes it."""
    kind = rng.integers(10) if depth else 0
    if kind == 0:
        return (x, lambda a, b: a) if rng.random() < 0.6 else (y, lambda a, b: b)
    left, f = tree(rng, depth - 1)
    if kind < 3:
        (right, g), op = tree(rng, depth - 1), BINARY[rng.integers(4)]
        return op(left, right), lambda a, b: op(f(a, b), g(a, b))
    if kind < 5:
        c, op = CONSTANTS[rng.integers(len(CONSTANTS))], BINARY[rng.integers(4)]
        if rng.random() < 0.2:
            return op(sympy.pi, left), lambda a, b: op(+MP.pi, f(a, b))
        return op(sympy.S(c), left), lambda a, b: op(rational(c), f(a, b))
    if kind < 6:
        p = EXPONENTS[rng.integers(len(EXPONENTS))]
        return left**p, lambda a, b: real(f(a, b) ** rational(p))
    function, reference = list(UNARY.items())[rng.integers(len(UNARY))]

    def applied(a, b):
        argument = f(a, b)
        tame = function in (sympy.log, sympy.sqrt, sympy.Abs, sympy.atan, sympy.asinh)
        if not tame and abs(argument) > LARGEST_ARGUMENT:
            raise Unsuitable
        return real(reference(argument))

    return function(left), applied


def scales(rng, count):
    """Return floats of every size, and some near the places where functions vanish or overflow."""
    kinds = [
        rng.uniform(0, 3, count),
        10 ** rng.uniform(-20, 4, count),
        10 ** rng.uniform(-323, 308, count),
        rng.uniform(690, 760, count),
        rng.choice([1, np.pi, np.pi / 2], count) * (1 + 10 ** rng.uniform(-15, -3, count)),
    ]
    return np.choose(rng.integers(len(kinds), size=count), kinds) * rng.choice([-1, 1, 1], count)


def reference(function, a, b):
    """Return a value on which two high precisions agree, or None."""
    try:
        with MP.workdps(450):
            first = function(MP.mpf(a), MP.mpf(b))
        with MP.workdps(800):
            second = function(MP.mpf(a), MP.mpf(b))
    except (ArithmeticError, ValueError):
        return None
    # A zero, or a size that no float has, may be all that rounding has left.
    return second if 1e-305 < abs(second) < 1e305 and abs(first / second - 1) < 1e-60 else None
