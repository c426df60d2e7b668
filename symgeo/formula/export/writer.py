"""What writing a function has in common across languages."""

from __future__ import annotations

import re
import unicodedata
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any, ClassVar

import sympy

from symgeo.errors import SymgeoError
from symgeo.formula.display import signed_sum
from symgeo.formula.export.guard import NUDGE_BITS, TOO_CLOSE, Guard, too_close
from symgeo.formula.export.lowering import Lowering
from symgeo.formula.export.printer import POWER, Printer
from symgeo.formula.export.steps import Steps
from symgeo.formula.export.tree import NAN
from symgeo.formula.program import ArrayEntry, Program, Walker, sizes_from_shape

LARGEST_SIZE = 10**12
"""Up to this size, a polynomial in whole numbers must be accurate in float64 to go unchecked."""
LARGEST_SIZE_IN_SERIES = 10**7
"""That size in a two-term series. Past it, the second's rounding shows only if ε²·size > 1e5."""


class Writer(Walker):
    """Writes a program as text. Each value of the walk is a piece of code.

    A quaternion matrix a + bj becomes the complex matrix [[a, b], [−b̄, ā]] on the way in.
    """

    printer: ClassVar[Printer]
    reserved: ClassVar[frozenset[str]]
    assignment: ClassVar[str] = "{} = {}"
    real_only: ClassVar[bool] = False
    """Whether the language's functions are used on real numbers only."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.space)
        self.program = program
        self.lines: list[str] = []
        self.taken = set(self.reserved) | set(program.arrays)
        self._counts: Counter[str] = Counter()
        self.name = self.identifier(program.name)
        self.sizes = sizes_from_shape(program.space) if program.arrays else {}
        self.scalars = {x: self.identifier(x.name) for x in program.scalars if x not in self.sizes}
        self.parameters = [*program.arrays, *self.scalars.values()]
        self.values |= self.scalars
        self.inputs = dict(self.scalars)
        # Two terms of a series cancel only at a simple zero, where it has long ceased to hold.
        largest = LARGEST_SIZE
        if program.series and len(sympy.Add.make_args(program.expr)) <= 2:
            del self.inputs[program.series]
            largest = LARGEST_SIZE_IN_SERIES
        self.guard = Guard(self.inputs, self.printer.notation, self.real_only, largest)
        self.lower = Lowering(self.values, self.printer.notation, self.printer.float64)
        self.used: set[sympy.Basic] = set()
        self.nudge = 2.0**-NUDGE_BITS if program.entire else 0.0

    def identifier(self, wanted: str) -> str:
        """Return a fresh name that is safe in the language, as near the wanted one as may be."""
        letters = (
            c if c.isascii() else unicodedata.name(c, "x").split()[-1].lower() for c in str(wanted)
        )
        stem = "_".join(re.findall("[A-Za-z0-9]+", "".join(letters)))
        stem = name = self.legal_name(stem if stem[:1].isalpha() else "x" + stem)
        while name in self.taken:
            self._counts[stem] += 1
            name = f"{stem}{self._counts[stem]}"
        self.taken.add(name)
        return name

    def legal_name(self, name: str) -> str:
        """Adapt an ASCII name to the language's own rules."""
        return name

    def scalar(self, expr: sympy.Expr) -> str:
        """Return the code of a scalar expression."""
        return self.printer(self.lower(self._separate(self.without_traces(sympy.S(expr)))))

    def _separate(self, expr: sympy.Expr) -> sympy.Expr:
        """Put a variable in place of each coefficient that needs checked evaluation."""
        before = len(self.guard.coefficients)
        expr = self.guard.separate(expr)
        for symbol in list(self.guard.coefficients.values())[before:]:
            self.values[symbol] = self.identifier("c")
        return expr

    def write(self) -> str:
        """Return the whole function."""
        self._read_inputs()
        start, self.lines = self.lines, []
        result = self._compute()
        rest, self.lines = self.lines, start
        if self.guard.coefficients:
            names = [self.values[symbol] for symbol in self.guard.coefficients.values()]
            self.refine(names, [self.inputs[symbol] for symbol in self.guard.arguments])
        self.lines += rest
        return self.function(result)

    def _read_inputs(self) -> None:
        """Bind the sizes and the entries that are used, and check the spectrum."""
        program = self.program
        self.used = set(program.expr.free_symbols)
        for symbol, expr in reversed(program.definitions):
            self.used |= expr.free_symbols if symbol in self.used else set()
        for symbol, (axis, slope, offset) in self.sizes.items():
            if symbol in self.used:
                length = sympy.Dummy()
                self.values[length] = self.length(axis)
                size = self.printer(self.lower(slope * length + offset))
                self.inputs[symbol] = self.values[symbol] = self.bind(symbol.name, size)
        for symbol, entry in (program.entries or {}).items():
            if symbol in self.used:
                self.values[symbol] = self.bind(symbol.name, self.entry(entry))
                if entry.array == "X":
                    self.inputs[symbol] = self.values[symbol]
        if program.spectrum:
            if (close := too_close(program)) is sympy.true:
                raise SymgeoError(f"{TOO_CLOSE} in exported code; it can still be evaluated")
            if close is not sympy.false:
                self.refuse(self.printer(self.lower(close)), TOO_CLOSE)

    def _compute(self) -> str:
        program = self.program
        if program.entries is None:
            matrices = {x: sympy.MatrixSymbol(x, *self.space.sizes) for x in program.arrays}
            self.values |= {symbol: self.load(name) for name, symbol in matrices.items()}
            if program.planar and matrices["V"] in self.used:
                self._orthogonalise_matrices(matrices["U"], matrices["V"])
        elif program.planar:
            self._orthogonalise_entries()
        for symbol, expr in program.definitions:
            if symbol not in self.used:
                continue
            if symbol.is_Matrix:
                self.values[symbol] = self.bind_matrix(symbol.name, self.matrix(expr))
            else:
                self.values[symbol] = self.bind(symbol.name, self.scalar(expr))
        if program.result is None:
            return self.number(self.scalar(program.expr))
        if program.entries is None:
            return self.store(self.matrix(program.expr))
        # Shared parts are bound as real numbers, so i is kept out of them.
        i, names = sympy.Dummy(), sympy.numbered_symbols(cls=sympy.Dummy)
        items = [self._separate(x).xreplace({sympy.I: i}) for x in sympy.flatten(program.expr)]
        shared, items = sympy.cse(items, names, ignore=[i], order="none")
        for symbol, expr in shared:
            self.values[symbol] = self.bind("t", self.printer(self.lower(expr)))
        codes = [self.printer(self.lower(item.xreplace({i: sympy.I}))) for item in items]
        return self.assemble(codes, program.shape or program.result.shape)

    def _orthogonalise_matrices(self, u: sympy.Expr, v: sympy.Expr) -> None:
        """Take from V its part along U, so that nothing cancels in the area of their plane."""
        star, along = self.adjoint(self.values[u]), sympy.Dummy()
        uv, uu = (self.real_trace([self.product(star, self.values[x])]) for x in (v, u))
        self.values[along] = self.bind("along", self.factor(f"{uv}/{uu}"))
        rest = self.combine([(sympy.S.One, self.values[v]), (-along, self.values[u])])
        self.values[v] = self.bind_matrix("across", rest)

    def _orthogonalise_entries(self) -> None:
        """Take from V its part along U, where the vectors are read entry by entry."""
        entries = {x: e for x, e in (self.program.entries or {}).items() if x in self.used}
        symbols = {entry: symbol for symbol, entry in entries.items()}
        pairs = [(symbols[replace(e, array="U")], v) for v, e in entries.items() if e.array == "V"]
        if pairs:
            along = sympy.Dummy()
            ratio = sum(u * v for u, v in pairs) / sum(u * u for u, _ in pairs)
            self.values[along] = self.bind("along", self.scalar(ratio))
            for u, v in pairs:
                self.values[v] = self.bind("across", self.scalar(v - along * u))
                del self.lower.nodes[v]

    def checked_steps(self, quick: Collection[str], slow: Collection[str]) -> tuple[Steps, Steps]:
        """Return the steps to the guard's coefficients in float64, and those in any precision.

        ``quick`` and ``slow`` are the operations of each. If float64 lacks one, it gives NaN.
        """
        guard, unit = self.guard, self.identifier("unit")
        try:
            trees = [*map(guard.lowering(quick), guard.coefficients)]
        except NotImplementedError:
            trees = [NAN] * len(guard.coefficients)
        precise = map(guard.lowering(slow, float64=False), guard.coefficients)
        return Steps(trees, unit, self.taken, True), Steps(precise, unit, self.taken, False)

    def bind(self, wanted: str, code: str) -> str:
        """Assign a scalar to a new variable, and return its name."""
        name = self.identifier(wanted)
        self.lines.append(self.assignment.format(name, code))
        return name

    def bind_matrix(self, wanted: str, matrix: Any) -> Any:
        """Assign a matrix to a new variable."""
        return self.bind(wanted, matrix)

    def combine(self, terms: list[tuple[sympy.Expr, Any]]) -> Any:
        printed = []
        for c, matrix in terms:
            sign, c = ("-", -c) if c.could_extract_minus_sign() else ("", c)
            factor = self.printer(self.lower(self._separate(c)), POWER)
            printed.append(sign + (matrix if c == 1 else f"{factor} * {matrix}"))
        return f"({signed_sum(printed)})"

    def halved(self, trace: str) -> str:
        """Bind a trace, in which a quaternion must count once."""
        return self.bind("tr", f"{trace} / 2" if self.space.block == 2 else trace)

    def number(self, code: str) -> str:
        """Return the code that yields a scalar result."""
        return code

    def factor(self, trace: str) -> str:
        """Return a trace in the form in which it multiplies a matrix."""
        return trace

    @abstractmethod
    def refine(self, names: list[str], arguments: list[str]) -> None:
        """Assign the guard's coefficients, right to the tolerance, to these names."""

    @abstractmethod
    def refuse(self, condition: str, reason: str) -> None:
        """Make the function fail under a condition."""

    @abstractmethod
    def length(self, axis: int) -> str:
        """Return the length of an axis of the first array."""

    @abstractmethod
    def load(self, name: str) -> Any:
        """Return an argument as a real or complex matrix."""

    @abstractmethod
    def store(self, matrix: Any) -> str:
        """Return the code that turns a matrix into the result."""

    @abstractmethod
    def entry(self, entry: ArrayEntry) -> str:
        """Return one real number of an argument."""

    @abstractmethod
    def assemble(self, items: list[str], shape: tuple[int, ...]) -> str:
        """Return the code that turns elements, in row-major order, into the result."""

    @abstractmethod
    def function(self, result: str) -> str:
        """Wrap the lines and the result in a definition."""


def bare(code: str) -> str:
    """Drop a pair of brackets that encloses all of the code."""
    depth = 0
    for position, character in enumerate(code):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return code[1:-1] if position == len(code) - 1 > 0 else code
    return code
