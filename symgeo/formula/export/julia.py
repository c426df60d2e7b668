"""Formulas as Julia functions of one item."""

from __future__ import annotations

import sympy
from sympy.printing.julia import JuliaCodePrinter, known_fcns_src1

from symgeo.formula.export.source import Source, bare
from symgeo.formula.program import Entry, Program

_KEYWORDS = """baremodule begin break catch const continue do else elseif end export false finally
for function global if import in isa let local macro module quote return struct true try using
where while"""
_NAMES = "I e im pi tr real imag conj complex float size vec cat reshape permutedims sqrt abs gamma"


class _Printer(JuliaCodePrinter):
    def _print_Exp1(self, expr: sympy.Expr) -> str:
        return "exp(1)"


class Julia(Source):
    """The writer of Julia code."""

    reserved = frozenset([*_KEYWORDS.split(), *_NAMES.split(), *known_fcns_src1])

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.printer = _Printer({"strict": True})
        names = [*program.arrays, *(self.values[symbol] for symbol in self.scalars)]
        self.parameters = ", ".join(names)
        self.lines += [f"{name} = float.({name})" for name in names]

    def length(self, axis: int) -> str:
        return f"float(size({self.program.arrays[0]}, {axis + 1}))"

    def load(self, name: str) -> str:
        if self.space.field != "quaternion":
            return name if self.space.columns is not None else f"reshape({name}, :, 1)"
        a = self.bind("a", f"complex.({name}[:, :, 1], {name}[:, :, 2])")
        b = self.bind("b", f"complex.({name}[:, :, 3], {name}[:, :, 4])")
        return self.bind(f"{name}c", f"[{a} {b}; -conj({b}) conj({a})]")

    def store(self, matrix: str) -> str:
        if self.space.field != "quaternion":
            return bare(matrix) if self.space.columns is not None else f"vec({bare(matrix)})"
        z = self.bind("z", bare(matrix))
        a = self.bind("a", f"{z}[1:end÷2, 1:end÷2]")
        b = self.bind("b", f"{z}[1:end÷2, end÷2+1:end]")
        return f"cat(real({a}), imag({a}), real({b}), imag({b}); dims = 3)"

    def identity(self, axis: int) -> str:
        return f"I({'2 * ' * (self.space.block - 1)}size({self.program.arrays[0]}, {axis + 1}))"

    def adjoint(self, matrix: str) -> str:
        return f"{matrix}'"

    def product(self, left: str, right: str) -> str:
        return f"({left} * {right})"

    def real_trace(self, matrices: list[str]) -> str:
        return self.halved(f"real({' * '.join(f'tr({bare(matrix)})' for matrix in matrices)})")

    def entry(self, entry: Entry) -> str:
        element = f"{entry.array}[{', '.join(str(i + 1) for i in entry.index)}]"
        return f"imag({element})" if entry.imaginary else f"real({element})"

    def assemble(self, items: list[str], shape: tuple[int, ...]) -> str:
        axes = tuple(range(len(shape), 0, -1))
        return f"permutedims(reshape([{', '.join(items)}], {shape[::-1]}), {axes})"

    def function(self, result: str) -> str:
        header = "using LinearAlgebra\n\n" if self.program.arrays else ""
        note = f"# {self.program.note}\n" if self.program.note else ""
        body = "".join(f"    {line}\n" for line in [*self.lines, f"return {result}"])
        return f"{header}{note}function {self.name}({self.parameters})\n{body}end\n"
