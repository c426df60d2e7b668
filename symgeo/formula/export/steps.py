"""A running error bound: code that computes a value together with a bound on its rounding.

The code must run in any precision and in four languages, so it knows no function's derivative: it
moves each argument by its error instead. `floats.arithmetic` bounds float64 alone, at less cost.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from functools import cache
from itertools import count
from math import ceil

from symgeo.formula.export import tree
from symgeo.formula.export.tree import FUNCTION_UNITS, NAN, ZERO, Node, call, number, total

TOLERANCE = 1e-11
"""The relative error that exported code accepts."""
NEGLIGIBLE = 1e-300
"""An error below this is accepted whatever the value, which lets a true zero through."""
UNDERFLOW = 1e-307
"""A bound on what one float64 operation loses by underflow."""
SPECIAL_UNITS = 2000
"""The error allowed for a special function in float64, in units of the last place."""
TERMS_A_LINE = 16

_ELEMENTARY = frozenset(
    "sqrt pow exp log sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh".split()  # noqa: SIM905
)
_CONTRACTIONS = frozenset(["Abs", "Max", "Min", "re", "im", "conjugate", "sin", "cos"])
"""Functions that magnify no absolute error. For sin and cos, that needs a real argument."""

ValueAndError = tuple[Node, Node]
"""A value, and a bound on its absolute error."""


class Steps:
    """Assignments that give each of some trees a value, or NaN where too few digits are left.

    ``unit`` is the variable that holds the relative error of one operation. No name
    in ``taken`` is used.
    """

    def __init__(
        self, trees: Iterable[Node], unit: str, taken: Container[str], float64: bool
    ) -> None:
        self.lines: list[tuple[str, Node]] = []
        self.unit = tree.name(unit, tree.StaticBound(low=0))
        self.taken, self.float64 = taken, float64
        self._tracked = cache(self._track)
        self._numbers = count(1)
        self.results = [self._checked(*self._tracked(root)) for root in trees]

    def _checked(self, value: Node, error: Node) -> Node:
        if value is NAN:
            return NAN
        allowed = number(TOLERANCE) * abs(value) + number(NEGLIGIBLE)
        value = value if self.float64 else _zero_if_noise(value, error)
        return call("where", call("lt", error, allowed), value, NAN)

    def _bind(self, node: Node, stem: str = "t") -> Node:
        if not node.args:
            return node
        text = next(f"{stem}{i}" for i in self._numbers if f"{stem}{i}" not in self.taken)
        self.lines.append((text, node))
        bound = tree.StaticBound(low=0) if stem == "e" else tree.StaticBound(real=False)
        return tree.name(text, bound)

    def _rounded(self, value: Node, units: float, inherited: Node = ZERO) -> ValueAndError:
        """Add an operation's own rounding and underflow to the error that it inherits."""
        own = number(units) * self.unit * abs(value)
        underflow = number(UNDERFLOW if self.float64 else 0)
        return value, self._bind(total([inherited, own, underflow]), "e")

    def _track(self, node: Node) -> ValueAndError:
        if node.accurate:
            value = self._bind(node)
            return value, number(ceil(node.bound.units)) * self.unit * abs(value)
        if not node.args:
            return self._rounded(node, 1)
        if node.op == "add":
            return self._sum(list(map(self._tracked, node.args)))
        if node.op == "mul":
            return self._product(node.args)
        if node.op == "power":
            return self._power(self._tracked(node.args[0]), int(node.value))
        if node.op == "where":
            holds, sure = self._condition(node.args[0])
            values, errors = zip(*map(self._tracked, node.args[1:]), strict=True)
            error = call("where", sure, call("where", holds, *errors), NAN)
            return self._bind(call("where", holds, *values)), self._bind(error, "e")
        return self._function(node, list(map(self._tracked, node.args)))

    def _sum(self, terms: list[ValueAndError]) -> ValueAndError:
        while terms[TERMS_A_LINE:]:
            starts = range(0, len(terms), TERMS_A_LINE)
            terms = [self._sum(terms[i : i + TERMS_A_LINE]) for i in starts]
        values, errors = map(list, zip(*terms, strict=True))
        own = number(len(terms) - 1) * self.unit * total(list(map(abs, values)))
        return self._bind(total(values)), self._bind(total([*errors, own]), "e")

    def _product(self, factors: tuple[Node, ...]) -> ValueAndError:
        groups: list[Node] = []
        for factor in sorted(factors, key=lambda factor: not factor.accurate):
            if groups and (joined := groups[-1] * factor).accurate:
                groups[-1] = joined
            else:
                groups.append(factor)
        (a, error), *others = map(self._tracked, groups)
        for b, other in others:
            inherited = abs(a) * other + error * (abs(b) + other)
            a, error = self._rounded(self._bind(a * b), 1, inherited)
        return a, error

    def _power(self, base: ValueAndError, exponent: int) -> ValueAndError:
        a, error = base
        if exponent < 0:
            inverse, least = self._bind(a**-1), call("larger", abs(a) - error, ZERO)
            a, error = self._rounded(inverse, 1, abs(inverse) * (error * least**-1))
        if (size := abs(exponent)) == 1:
            return a, error
        inherited = number(size) * error * (abs(a) + error) ** (size - 1)
        return self._rounded(self._bind(a**size), size, inherited)

    def _function(self, node: Node, args: list[ValueAndError]) -> ValueAndError:
        """Move each argument by its error, to either side, and see how far the value moves."""
        op, (values, errors) = node.op, map(list, zip(*args, strict=True))
        if op == "round":
            return self._bind(call(op, *values)), ZERO
        if op in _CONTRACTIONS and (op not in ("sin", "cos") or node.args[0].bound.real):
            return self._rounded(self._bind(call(op, *values)), FUNCTION_UNITS, total(errors))
        special = self.float64 and op not in _ELEMENTARY
        if special:
            # Near its zeros, a special function is right only for a nearby argument.
            errors[-1] += number(FUNCTION_UNITS) * self.unit * abs(values[-1])
        if op in ("sqrt", "pow", "log") and not node.args[0].accurate:
            values[0] = self._bind(_zero_if_noise(*args[0]))
            errors[0] = number(2) * errors[0]
        if op == "pow" and node.args[0].bound.low < 0 and errors[1] is not ZERO:
            return self._signed_power(values, errors)
        units = SPECIAL_UNITS if special else FUNCTION_UNITS
        value = self._bind(call(op, *values))
        return self._rounded(value, units, self._change(op, value, values, errors))

    def _change(self, op: str, value: Node, values: list[Node], errors: list[Node]) -> Node:
        changes = []
        for i, (x, error) in enumerate(zip(values, errors, strict=True)):
            if error is not ZERO:
                ends = (call(op, *values[:i], y, *values[i + 1 :]) for y in (x - error, x + error))
                changes.append(call("larger", *(abs(self._bind(end) - value) for end in ends)))
        return total(changes)

    def _signed_power(self, values: list[Node], errors: list[Node]) -> ValueAndError:
        """A negative base has real powers only at whole exponents, so only its size is moved."""
        (base, exponent), doubt = values, errors[1]
        whole = self._bind(call("round", exponent))
        may_be_whole = call("le", abs(exponent - whole), doubt)
        exponent = self._bind(call("where", may_be_whole, whole, exponent))
        value, size = (self._bind(call("pow", x, exponent)) for x in (base, abs(base)))
        moved = self._change("pow", size, [abs(base), exponent], [errors[0], number(2) * doubt])
        # The phase is π times the exponent.
        return self._rounded(value, FUNCTION_UNITS, moved + number(7) * doubt * abs(value))

    def _condition(self, node: Node) -> tuple[Node, Node]:
        """Return a condition, and the condition that rounding has not decided it."""
        if node.accurate:
            return node, call("eq", ZERO, ZERO)
        if node.op in tree.RELATIONS:
            gap, error = self._tracked(node.args[0] - node.args[1])
            # Two sides that agree to 300 places are taken as equal.
            settled = call("le", error, number(0 if self.float64 else NEGLIGIBLE))
            sure = call("or", call("lt", error, abs(gap)), settled)
            return call(node.op, self._bind(_zero_if_noise(gap, error)), ZERO), sure
        assert node.op in tree.CONNECTIVES
        truths, sures = zip(*map(self._condition, node.args), strict=True)
        if node.op == "not":
            return call("not", *truths), sures[0]
        # One side that is surely false settles "and", and one that is surely true settles "or".
        deciding = [x if node.op == "or" else call("not", x) for x in truths]
        alone = (call("and", *pair) for pair in zip(deciding, sures, strict=True))
        return call(node.op, *truths), call("or", call("and", *sures), call("or", *alone))


def _zero_if_noise(value: Node, error: Node) -> Node:
    """Return a value, or zero where it is no larger than its error."""
    return call("where", call("le", abs(value), error), ZERO, value)
