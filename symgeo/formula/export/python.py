"""Formulas as numpy functions, batched over leading axes."""

from __future__ import annotations

import keyword

from sympy.printing.numpy import SciPyPrinter

from symgeo.formula.export.source import Source, bare
from symgeo.formula.program import Entry, Program

_QUATERNIONS = """\
def to_complex(q):
    a, b = q[..., 0] + 1j * q[..., 1], q[..., 2] + 1j * q[..., 3]
    return numpy.block([[a, b], [-b.conj(), a.conj()]])

def to_quaternion(z):
    a, b = numpy.split(numpy.split(z, 2, axis=-2)[0], 2, axis=-1)
    return numpy.stack([a.real, a.imag, b.real, b.imag], axis=-1)
"""


class _Printer(SciPyPrinter):
    def _print_Pi(self, expr: object) -> str:
        return self._module_format("numpy.pi")


class Python(Source):
    """The writer of numpy code."""

    reserved = frozenset(
        [*keyword.kwlist, "numpy", "scipy", "functools", "abs", "float", "complex"]
    ) | {"to_complex", "to_quaternion"}

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.printer = _Printer({"strict": True})
        for symbol in self.scalars:
            self.lines.append(f"{self.values[symbol]} = numpy.asarray({self.values[symbol]}) * 1.0")
        if program.arrays:
            kind = "complex" if self.space.field == "complex" else "float"
            names = ", ".join(program.arrays)
            arrays = f"numpy.broadcast_arrays({names})" if program.arrays[1:] else names
            self.lines.append(f"{names} = numpy.asarray({arrays}, dtype={kind})")
        self.first = program.arrays[0] if program.arrays else ""
        self.zeros = f"numpy.zeros({self.first}.shape[:-{len(self.space.shape)}])"

    def length(self, axis: int) -> str:
        return f"{self.first}.shape[{axis - len(self.space.shape)}]"

    def load(self, name: str) -> str:
        if self.space.field == "quaternion":
            return self.bind(f"{name}c", f"to_complex({name})")
        return (
            name if self.space.columns is not None else self.bind(f"{name}c", f"{name}[..., None]")
        )

    def store(self, matrix: str) -> str:
        if self.space.field == "quaternion":
            return f"to_quaternion({bare(matrix)})"
        return bare(matrix) if self.space.columns is not None else f"({bare(matrix)})[..., 0]"

    def identity(self, axis: int) -> str:
        return f"numpy.eye({'2 * ' * (self.space.block - 1)}{self.length(axis)})"

    def adjoint(self, matrix: str) -> str:
        return f"{matrix}.mT" if self.space.field == "real" else f"{matrix}.conj().mT"

    def product(self, left: str, right: str) -> str:
        return f"({left} @ {right})"

    def real_trace(self, matrices: list[str]) -> str:
        traces = " * ".join(f"numpy.linalg.trace({bare(matrix)})" for matrix in matrices)
        traces = traces if self.space.field == "real" else f"numpy.real({traces})"
        return self.halved(traces + ("[..., None, None]" if self.program.result else ""))

    def entry(self, entry: Entry) -> str:
        part = (".imag" if entry.imaginary else ".real") if self.space.field == "complex" else ""
        return f"{entry.array}[..., {', '.join(map(str, entry.index))}]{part}"

    def number(self, code: str) -> str:
        return f"{code} + {self.zeros}" if self.first else code

    def assemble(self, items: list[str], shape: tuple[int, ...]) -> str:
        listed = "".join(f"\n        {item}," for item in items)
        # The arguments give the batch its shape, even where every entry is a constant.
        given = [self.zeros if self.first else "0.0", *(self.values[s] for s in self.scalars)]
        stretched = f"numpy.broadcast_arrays(\n        {', '.join(given)},{listed}\n    )"
        name = self.bind("items", f"{stretched}[{len(given)}:]")
        return f"numpy.stack({name}, axis=-1).reshape({name}[0].shape + {shape}) * 1.0"

    def function(self, result: str) -> str:
        program = self.program
        parameters = [*program.arrays, *(self.values[symbol] for symbol in self.scalars)]
        lines = [f'"""{program.note}"""'] if program.note else []
        if self.space.field == "quaternion" and program.entries is None:
            lines += ["", *_QUATERNIONS.splitlines(), ""]
        body = "".join(f"    {line}".rstrip() + "\n" for line in [*lines, *self.lines])
        imports = "".join(f"import {m}\n" for m in sorted({"numpy", *self.printer.module_imports}))
        return (
            f"{imports}\n\ndef {self.name}({', '.join(parameters)}):\n{body}    return {result}\n"
        )
