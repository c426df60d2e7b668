"""Formulas as Wolfram Language definitions, which keep exact input exact."""

from __future__ import annotations

import sympy
from sympy.printing.mathematica import MCodePrinter

from symgeo.formula.export.source import Source, bare
from symgeo.formula.program import Entry, Program


class _Printer(MCodePrinter):
    def _print_Float(self, expr: sympy.Float) -> str:
        return super()._print_Float(expr).replace("e+", "e").replace("e", "*^")


class Mathematica(Source):
    """The writer of Wolfram Language code."""

    reserved = frozenset()

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.printer = _Printer()

    def respell(self, name: str) -> str:
        # An underscore makes a pattern, and capitals begin the built-in names.
        first, *rest = name.split("_")
        return first[0].lower() + first[1:] + "".join(part.capitalize() for part in rest)

    def fit(self, expr: sympy.Expr) -> sympy.Expr:
        return expr

    def length(self, axis: int) -> str:
        return f"Dimensions[{self.program.arrays[0]}][[{axis + 1}]]"

    def load(self, name: str) -> str:
        if self.space.field != "quaternion":
            return name if self.space.columns is not None else f"Transpose[{{{name}}}]"
        a = self.bind("a", f"{name}[[All, All, 1]] + I*{name}[[All, All, 2]]")
        b = self.bind("b", f"{name}[[All, All, 3]] + I*{name}[[All, All, 4]]")
        left, right = f"Join[{a}, -Conjugate[{b}]]", f"Join[{b}, Conjugate[{a}]]"
        return self.bind(f"{name}c", f"MapThread[Join, {{{left}, {right}}}]")

    def store(self, matrix: str) -> str:
        if self.space.field != "quaternion":
            return bare(matrix) if self.space.columns is not None else f"Flatten[{bare(matrix)}]"
        z = self.bind("z", f"Take[{bare(matrix)}, {self.length(0)}]")
        a = self.bind("a", f"Take[{z}, All, {self.length(1)}]")
        b = self.bind("b", f"Take[{z}, All, -{self.length(1)}]")
        return f"MapThread[List, {{Re[{a}], Im[{a}], Re[{b}], Im[{b}]}}, 2]"

    def identity(self, axis: int) -> str:
        return f"IdentityMatrix[{'2*' * (self.space.block - 1)}{self.length(axis)}]"

    def adjoint(self, matrix: str) -> str:
        return f"{'' if self.space.field == 'real' else 'Conjugate'}Transpose[{matrix}]"

    def product(self, left: str, right: str) -> str:
        return f"({left} . {right})"

    def real_trace(self, matrices: list[str]) -> str:
        form = "Tr[{}]" if self.space.columns is not None else "First[Flatten[{{{}}}]]"
        traces = "*".join(form.format(bare(matrix)) for matrix in matrices)
        return self.halved(traces if self.space.field == "real" else f"Re[{traces}]")

    def entry(self, entry: Entry) -> str:
        element = f"{entry.array}[[{', '.join(str(i + 1) for i in entry.index)}]]"
        if self.space.field != "complex":
            return element
        return f"Im[{element}]" if entry.imaginary else f"Re[{element}]"

    def assemble(self, items: list[str], shape: tuple[int, ...]) -> str:
        for length in reversed(shape):
            groups = (items[i : i + length] for i in range(0, len(items), length))
            items = ["{" + ", ".join(group) + "}" for group in groups]
        return items[0]

    def function(self, result: str) -> str:
        names = [*self.program.arrays, *(self.values[symbol] for symbol in self.scalars)]
        head = f"{self.name}[{', '.join(name + '_' for name in names)}] :="
        note = f"(* {self.program.note} *)\n" if self.program.note else ""
        if not self.lines:
            return f"{note}{head} {result}\n"
        local = ", ".join(line.partition(" = ")[0] for line in self.lines)
        body = "".join(f"  {line};\n" for line in self.lines)
        return f"{note}{head} Module[{{{local}}},\n{body}  {result}\n]\n"
