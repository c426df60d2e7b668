"""What writing a function has in common across languages."""

from __future__ import annotations

import re
import unicodedata
from abc import abstractmethod
from typing import Any, ClassVar

import sympy

from symgeo.formula.display import signed_sum
from symgeo.formula.program import Entry, Program, Walker, sizes_from_shape


class Source(Walker):
    """Writes a program as text. Each value of the walk is a piece of code.

    A quaternion matrix a + bj becomes the complex matrix [[a, b], [−b̄, ā]] on the way in.
    """

    printer: Any
    reserved: ClassVar[frozenset[str]]
    times: ClassVar[str] = "*"

    def __init__(self, program: Program) -> None:
        super().__init__(program.space)
        self.program = program
        self.lines: list[str] = []
        self.taken = set(self.reserved) | set(program.arrays)
        self.name = self.identifier(program.name)
        self.sizes = sizes_from_shape(program.space) if program.arrays else {}
        self.scalars = [symbol for symbol in program.scalars if symbol not in self.sizes]
        for symbol in self.scalars:
            self.values[symbol] = self.identifier(symbol.name)

    def identifier(self, wanted: str) -> str:
        """Return a fresh name that is safe in the language, as near the wanted one as may be."""
        letters = (
            c if c.isascii() else unicodedata.name(c, "x").split()[-1].lower() for c in wanted
        )
        stem = self.respell("_".join(re.findall("[A-Za-z0-9]+", "".join(letters))) or "x")
        stem = name = stem if stem[0].isalpha() else "x" + stem
        count = 0
        while name in self.taken:
            count += 1
            name = f"{stem}{count}"
        self.taken.add(name)
        return name

    def respell(self, name: str) -> str:
        """Adapt an ASCII name to the language's own rules."""
        return name

    def scalar(self, expr: sympy.Expr) -> str:
        """Return the code of a scalar expression."""
        expr = self.without_traces(sympy.S(expr))
        names = {symbol: sympy.Symbol(self.values[symbol]) for symbol in expr.free_symbols}
        return self.printer.doprint(self.fit(expr.xreplace(names)))

    def fit(self, expr: sympy.Expr) -> sympy.Expr:
        """Round the numbers that do not fit a machine integer."""
        large = (r for r in expr.atoms(sympy.Rational) if max(abs(r.p), r.q) >= 2**53)
        return expr.xreplace({r: sympy.Float(r, 17) for r in large})

    def write(self) -> str:
        """Return the whole function."""
        program = self.program
        expressions = [program.expr, *(expr for _, expr in program.definitions)]
        used = set().union(*(expr.free_symbols for expr in expressions))
        for symbol, (axis, slope, offset) in self.sizes.items():
            if symbol in used:
                length = sympy.Dummy()
                self.values[length] = self.length(axis)
                self.values[symbol] = self.bind(symbol.name, self.scalar(slope * length + offset))
        if program.entries is None:
            for name in program.arrays:
                self.values[sympy.MatrixSymbol(name, *self.space.sizes)] = self.load(name)
        for symbol, entry in (program.entries or {}).items():
            if symbol in used:
                self.values[symbol] = self.bind(symbol.name, self.entry(entry))
        for symbol, expr in program.definitions:
            if symbol.is_Matrix:
                self.values[symbol] = self.bind_matrix(symbol.name, self.matrix(expr))
            else:
                self.values[symbol] = self.bind(symbol.name, self.scalar(expr))
        if program.result is None:
            return self.function(self.number(self.scalar(program.expr)))
        if program.entries is None:
            return self.function(self.store(self.matrix(program.expr)))
        # Shared parts are bound as real numbers, so i is kept out of them.
        i, names = sympy.Dummy(), sympy.numbered_symbols(cls=sympy.Dummy)
        items = [item.xreplace({sympy.I: i}) for item in sympy.flatten(program.expr)]
        shared, items = sympy.cse(items, names, ignore=[i])
        items = [item.xreplace({i: sympy.I}) for item in items]
        for symbol, expr in shared:
            self.values[symbol] = self.bind("t", self.scalar(expr))
        shape = program.shape or program.result.shape
        return self.function(self.assemble(list(map(self.scalar, items)), shape))

    def bind(self, wanted: str, code: str) -> str:
        """Assign a scalar to a new variable, and return its name."""
        name = self.identifier(wanted)
        self.lines.append(f"{name} = {code}")
        return name

    def bind_matrix(self, wanted: str, matrix: Any) -> Any:
        """Assign a matrix to a new variable."""
        return self.bind(wanted, matrix)

    def combine(self, terms: list[tuple[sympy.Expr, Any]]) -> Any:
        printed = []
        for c, matrix in terms:
            sign, c = ("-", -c) if c.could_extract_minus_sign() else ("", c)
            factor = self.scalar(c) if c.is_Integer else f"({self.scalar(c)})"
            printed.append(sign + (matrix if c == 1 else f"{factor} {self.times} {matrix}"))
        return f"({signed_sum(printed)})"

    def halved(self, trace: str) -> str:
        """Bind a trace, in which a quaternion must count once."""
        return self.bind("tr", f"{trace} / 2" if self.space.block == 2 else trace)

    def number(self, code: str) -> str:
        """Return the code that yields a scalar result."""
        return code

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
    def entry(self, entry: Entry) -> str:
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
