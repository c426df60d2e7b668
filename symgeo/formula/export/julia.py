"""Formulas as Julia functions of one item."""

from __future__ import annotations

import re

from symgeo.formula.export import runtime_source
from symgeo.formula.export.printer import Printer
from symgeo.formula.export.writer import Writer, bare
from symgeo.formula.notation import JULIA
from symgeo.formula.program import ArrayEntry, Program

_KEYWORDS = """baremodule begin break catch const continue do else elseif end export false finally
for function global if import in isa let local macro module quote return struct true try using
where while"""
_NAMES = """I im pi tr real imag conj complex float size vec cat reshape permutedims abs NaN Inf
Base LinearAlgebra Int32 Ref ccall throw isnan isfinite DomainError Float64 in_float64
in_more_digits"""
_SPECIAL = {"gamma": ("tgamma", "gamma"), "loggamma": ("lgamma", "lngamma")} | {
    name: (name, name) for name in ("erf", "erfc")
}
"""The functions that Base lacks, by their names in the two C libraries that come with Julia."""
_FROM_LIBRARIES = """\
_{0}(x::Float64) = ccall((:{1}, Base.Math.libm), Float64, (Float64,), x)
function _{0}(x::BigFloat)
    y = BigFloat()
    ccall((:mpfr_{2}, Base.MPFR.libmpfr), Int32, (Ref{{BigFloat}}, Ref{{BigFloat}}, Int32), y, x, 0)
    return y
end
"""
_PARTIAL = ("sqrt", "log", "sin", "cos", "tan", "asin", "acos", "acosh", "atanh")
"""The functions that throw outside their domain, where checked steps need NaN."""
_FLOAT64 = JULIA | {"pow": "_or_nan(^, {}, {})"} | {f: f"_or_nan({f}, {{}})" for f in _PARTIAL}
_BIG = _FLOAT64 | {"series": "_series({all})", "pi": "BigFloat(pi)"}
_BIG |= {"number": "BigFloat({})", "long": 'big"{:#x}"'}


def _called(*codes: str) -> set[str]:
    """Return the names of the functions that some code calls."""
    return set(re.findall(r"(?<![\w.])([A-Za-z]\w*)\.?\(", " ".join(codes)))


class Julia(Writer):
    """The writer of Julia code, which needs no package outside the standard library."""

    printer, real_only = Printer(JULIA), True
    reserved = frozenset([*_KEYWORDS.split(), *_NAMES.split()]) | _called(
        *JULIA.values(), runtime_source("refine.jl"), runtime_source("series.jl")
    ) - {"f"}

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.lines += [f"{name} = 1.0 * {name}" for name in self.parameters]

    def refine(self, names: list[str], arguments: list[str]) -> None:
        quick, slow = self.checked_steps(_FLOAT64, _BIG)
        for function, steps, printer in (
            ("in_float64", quick, Printer(_FLOAT64)),
            ("in_more_digits", slow, Printer(_BIG)),
        ):
            self.lines += [
                f"function {function}({', '.join([steps.unit.text, *arguments])})",
                *(f"    {name} = {printer(node)}" for name, node in steps.lines),
                f"    return [{', '.join(map(printer, steps.results))}]",
                "end",
            ]
        self.lines.append(
            f"({', '.join(names)},) = _refined(in_float64, in_more_digits, "
            f"Float64[{', '.join(arguments)}], {self.guard.bits}, {self.nudge})"
        )

    def refuse(self, condition: str, reason: str) -> None:
        self.lines.append(f'{condition} && throw(DomainError(X, "{reason}"))')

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

    def entry(self, entry: ArrayEntry) -> str:
        element = f"{entry.array}[{', '.join(str(i + 1) for i in entry.index)}]"
        return f"imag({element})" if entry.imaginary else f"real({element})"

    def assemble(self, items: list[str], shape: tuple[int, ...]) -> str:
        axes = tuple(range(len(shape), 0, -1))
        return f"permutedims(reshape([{', '.join(items)}], {shape[::-1]}), {axes})"

    def function(self, result: str) -> str:
        header = "using LinearAlgebra\n\n" if self.program.arrays else ""
        note = f"# {self.program.note}\n" if self.program.note else ""
        body = "".join(f"    {line}\n" for line in [*self.lines, f"return {result}"])
        helpers = [runtime_source("refine.jl")] * bool(self.guard.coefficients)
        helpers += [runtime_source("series.jl")] * ("_series(" in body)
        helpers += [_FROM_LIBRARIES.format(f, *c) for f, c in _SPECIAL.items() if f"_{f}(" in body]
        header += "".join(f"{helper}\n" for helper in helpers)
        return f"{header}{note}function {self.name}({', '.join(self.parameters)})\n{body}end\n"
