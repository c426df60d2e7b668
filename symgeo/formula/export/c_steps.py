"""Steps as a table for the arithmetic of any precision that exported C code carries with it."""

from __future__ import annotations

from fractions import Fraction
from functools import reduce

from symgeo.errors import LimitExceeded
from symgeo.formula.export.steps import Steps
from symgeo.formula.export.tree import Node, nearest_float

FUNCTIONS = frozenset(["Abs", "exp", "log", "sin", "cos", "atan", "gamma", "series"])
MAX_BITS = 20_000
"""The precision that fits the limbs of runtime/wide.c."""
MAX_HEXADECIMAL_DIGITS = 4095
"""The longest string that C99 promises to accept."""


class StepTable:
    """The rows of a ``struct wide_step`` array, in which an operand is an earlier row's place."""

    def __init__(self, steps: Steps, arguments: list[str]) -> None:
        self.rows: dict[str, int] = {}
        self._named = {x: self._row("argument", i) for i, x in enumerate(arguments)}
        self._named[steps.unit.text] = self._row("unit")
        for name, node in steps.lines:
            self._named[name] = self._place(node)
        self.results = list(map(self._place, steps.results))

    def _row(self, op: str, *operands: int, number: str = "0", digits: str = "0") -> int:
        places = ", ".join(map(str, operands)) or "0"
        row = f"{{WIDE_{op.upper()}, {{{places}}}, {number}, {digits}}}"
        return self.rows.setdefault(row, len(self.rows))

    def _number(self, value: Fraction | int) -> int:
        if (rounded := nearest_float(Fraction(value))) == value:
            return self._row("number", number=repr(rounded))
        if value.denominator > 1:
            return self._row("divide", *map(self._number, value.as_integer_ratio()))
        if value < 0:
            return self._row("mul", self._number(-1), self._number(-value))
        if len(digits := f"{int(value):x}") > MAX_HEXADECIMAL_DIGITS:
            raise LimitExceeded(
                f"the formula holds a number of {4 * len(digits)} bits, past the limit of "
                f"{4 * MAX_HEXADECIMAL_DIGITS} for C"
            )
        return self._row("digits", digits=f'"{digits}"')

    def _power(self, base: int, exponent: int) -> int:
        if exponent < 0:
            return self._row("divide", self._number(1), self._power(base, -exponent))
        if exponent == 1:
            return base
        root = self._power(base, exponent // 2)
        square = self._row("mul", root, root)
        return self._row("mul", square, base) if exponent % 2 else square

    def _place(self, node: Node) -> int:
        args = list(map(self._place, node.args))
        match node.op:
            case "name":
                return self._named[node.text]
            case "number":
                return self._number(node.value)
            case "nan":
                return self._row("number", number="NAN")
            case "add" | "mul" | "and" | "or":
                op = {"and": "mul", "or": "add"}.get(node.op, node.op)
                return reduce(lambda a, b: self._row(op, a, b), args)
            case "not" | "ne":
                truth = self._row("eq", *args) if node.op == "ne" else args[0]
                return self._row("eq", truth, self._number(0))
            case "power":
                return self._power(args[0], int(node.value))
            case "sqrt":
                return self._row("pow", args[0], self._number(Fraction(1, 2)))
            case "Max" | "Min":
                return self._row(
                    "where", self._row("lt", *args), *args[:: -1 if node.op == "Max" else 1]
                )
            case "larger":
                a, b = args
                second = self._row("where", self._row("eq", a, a), a, b)
                return self._row("where", self._row("lt", a, b), b, second)
        return self._row(node.op, *args)
