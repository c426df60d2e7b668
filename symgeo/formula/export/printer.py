"""Trees as infix code, by a table of each language's notation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from symgeo.formula.display import signed_sum
from symgeo.formula.export.tree import EXACT_BELOW, Node, nearest_float

SUM, PRODUCT, POWER, ATOM = range(4)
SHORT = 2**31
"""Whole numbers below this fit an int in every language, and are written as they are."""


@dataclass(frozen=True)
class Printer:
    """A column of `symgeo.formula.notation`, which has a format string for each operation.

    Without a "number" among them, numbers are float64 literals. With one, it converts a float or
    a "long" whole number to the working precision. No operation ever sees two integers.
    """

    notation: Mapping[str, str]

    @property
    def float64(self) -> bool:
        """Whether numbers are rounded as they are written."""
        return "number" not in self.notation

    def __call__(self, node: Node, context: int = SUM) -> str:
        """Return a node's code, in brackets if it binds less tightly than its context."""
        code, strength = self._print(node)
        return code if strength >= context else f"({code})"

    def _print(self, node: Node) -> tuple[str, int]:
        if node.op == "name":
            return node.text, ATOM
        if node.op == "number":
            code = self._number(abs(node.value))
            return ("-" + code, SUM) if node.value < 0 else (code, ATOM)
        if node.op == "add":
            terms = sorted(node.args, key=lambda term: term.op == "number")
            codes = [self._operand(term, SUM, terms[0]) for term in terms]
            return signed_sum(codes), SUM
        if node.op == "mul" or (node.op == "power" and node.value < 0):
            code = self._product(node.args if node.op == "mul" else (node,))
            return code, SUM if code[0] == "-" else PRODUCT
        if node.op in ("power", "pow"):
            form = self.notation[node.op]
            codes = [self(x, SUM if form.endswith(")") else ATOM) for x in node.args]
            return form.format(*codes, node.value), POWER
        codes = [*map(self, node.args)]
        return self.notation[node.op].format(*codes, all=", ".join(codes)), ATOM

    def _operand(self, node: Node, context: int, partner: Node) -> str:
        """Beside a floating-point partner, a short whole number needs no conversion."""
        short = node.value.denominator == 1 and abs(node.value) < SHORT
        if node.op == "number" and short and partner.op != "number":
            return str(node.value)
        return self(node, PRODUCT if node.op == "add" else context)

    def _product(self, factors: tuple[Node, ...]) -> str:
        negative, above, below = False, [], []
        for factor in factors:
            if factor.op == "power" and factor.value < 0:
                below.append(factor.args[0] ** -int(factor.value))
            elif factor.op == "number":
                negative ^= factor.value < 0
                above += [abs(factor)] * (abs(factor.value) != 1)
            else:
                above.append(factor)
        partner = (below or above or factors)[-1]
        top = "*".join(
            self._operand(x, POWER, partner if len(above) == 1 else above[-1]) for x in above
        )
        top = top or ("1" if below else self._number(Fraction(1)))
        bottom = "*".join(self(x, POWER) for x in below)
        return "-" * negative + top + (f"/({bottom})" if below[1:] else bottom and f"/{bottom}")

    def _number(self, value: Fraction) -> str:
        rounded, (top, bottom) = nearest_float(value), value.as_integer_ratio()
        if (convert := self.notation.get("number")) is None:
            if bottom > 1 and max(top, bottom) < SHORT:
                return f"({top}.0/{bottom}.0)"
            return repr(rounded) if math.isfinite(rounded) else self.notation["inf"]
        if rounded == value:
            return convert.format(repr(rounded))
        # Python reads no decimal literal of more than 4300 digits.
        ends = [
            str(x) if x < EXACT_BELOW else self.notation["long"].format(x) for x in (top, bottom)
        ]
        return f"({convert.format(ends[0])}/{ends[1]})"
