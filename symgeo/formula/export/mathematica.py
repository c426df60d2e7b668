"""Formulas as Wolfram Language definitions, which keep exact input exact."""

from __future__ import annotations

from fractions import Fraction

from symgeo.formula.display import decimal
from symgeo.formula.export.guard import NUDGE_BITS
from symgeo.formula.export.lowering import Lowering
from symgeo.formula.export.printer import Printer
from symgeo.formula.export.writer import Writer, bare
from symgeo.formula.notation import WOLFRAM
from symgeo.formula.program import ArrayEntry, Program

_EXACT = (
    "Function[{0}, If[MachineNumberQ[{0}] && {0} != 0, "
    "Round[{0}*#]/# &[2^(60 - Floor[Log[2, Abs[{0}]]])], Rationalize[{0}, 0]]]"
)
"""The binary value of a machine number. Mathics, which also runs this code, has no SetPrecision."""


class _Printer(Printer):
    def _number(self, value: Fraction) -> str:
        top, bottom = map(decimal, value.as_integer_ratio())
        return top if bottom == "1" else f"({top}/{bottom})"


class Mathematica(Writer):
    """The writer of Wolfram Language code."""

    reserved = frozenset()
    printer = _Printer(WOLFRAM | {"number": "{}"})

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.local: list[str] = []

    def legal_name(self, name: str) -> str:
        # An underscore makes a pattern, and capitals begin the built-in names.
        first, *rest = name.split("_")
        return first[0].lower() + first[1:] + "".join(part.capitalize() for part in rest)

    def bind(self, wanted: str, code: str) -> str:
        self.local.append(name := super().bind(wanted, code))
        return name

    def refine(self, names: list[str], arguments: list[str]) -> None:
        """Evaluate at the exact values of machine numbers, and round afterwards."""
        given = ", ".join(arguments)
        inexact = self.bind("machine", f"Precision[{{{given}}}] === MachinePrecision")
        convert, exact = self.bind("exact", _EXACT.format(self.identifier("z"))), {}
        step = f"2^-{NUDGE_BITS}/Ceiling[1 + Total[Abs[{{{given}}}]]]"
        for i, (symbol, x) in enumerate(zip(self.guard.arguments, arguments, strict=True)):
            nudge = f" + {step}/({i} + 22/7)" if self.nudge else ""
            exact[symbol] = self.bind(x, f"If[{inexact}, {convert}[{x}]{nudge}, {x}]")
        trees = map(Lowering(exact, WOLFRAM, float64=False), self.guard.coefficients)
        values = self.bind("values", f"{{{', '.join(map(self.printer, trees))}}}")
        rounded = f"N[Quiet[N[{values}, {self.guard.bits * 3 // 10}]]]"
        self.local += names
        self.lines.append(f"{{{', '.join(names)}}} = If[{inexact}, {rounded}, {values}]")

    def refuse(self, condition: str, reason: str) -> None:
        self.lines.append(
            f'If[Precision[X] === MachinePrecision && {condition}, Throw["{reason}"]]'
        )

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

    def entry(self, entry: ArrayEntry) -> str:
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
        head = f"{self.name}[{', '.join(name + '_' for name in self.parameters)}] :="
        note = f"(* {self.program.note} *)\n" if self.program.note else ""
        if not self.lines:
            return f"{note}{head} {result}\n"
        local = ", ".join(self.local)
        body = "".join(f"  {line};\n" for line in self.lines)
        return f"{note}{head} Module[{{{local}}},\n{body}  {result}\n]\n"
