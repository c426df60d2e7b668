"""Formulas as numpy functions, batched over leading axes."""

from __future__ import annotations

import keyword

from symgeo.formula.export import runtime_source
from symgeo.formula.export.printer import Printer
from symgeo.formula.export.writer import Writer, bare
from symgeo.formula.notation import MPMATH, NUMPY
from symgeo.formula.program import ArrayEntry, Program

_QUATERNIONS = """\
def to_complex(q):
    a, b = q[..., 0] + 1j * q[..., 1], q[..., 2] + 1j * q[..., 3]
    return numpy.block([[a, b], [-b.conj(), a.conj()]])

def to_quaternion(z):
    a, b = numpy.split(numpy.split(z, 2, axis=-2)[0], 2, axis=-1)
    return numpy.stack([a.real, a.imag, b.real, b.imag], axis=-1)
"""

_MPMATH = Printer(MPMATH | {"number": "mp.mpf({})", "long": "{:#x}"})


class Python(Writer):
    """The writer of numpy code."""

    printer = Printer(NUMPY)
    reserved = frozenset([*keyword.kwlist, "numpy", "scipy", "mpmath", "mp"]) | {
        *("to_complex", "to_quaternion", "in_float64", "in_more_digits", "ValueError", "TypeError"),
        *("ArithmeticError", "abs", "float", "complex", "max", "min", "len", "map", "tuple"),
        *("enumerate", "sum"),
    }

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        # An array of coefficients would broadcast against the rows and columns of a matrix.
        single = ".reshape(())" if program.entries is None and program.arrays else ""
        for name in self.scalars.values():
            self.lines.append(f"{name} = numpy.asarray({name}){single} * numpy.float64(1)")
        if program.arrays:
            kind = "complex" if self.space.field == "complex" else "float"
            names = ", ".join(program.arrays)
            arrays = f"numpy.broadcast_arrays({names})" if program.arrays[1:] else names
            self.lines.append(f"{names} = numpy.asarray({arrays}, dtype={kind})")
        self.first = program.arrays[0] if program.arrays else ""
        self.zeros = f"numpy.zeros({self.first}.shape[:-{len(self.space.shape)}])"

    def length(self, axis: int) -> str:
        return f"{self.first}.shape[{axis - len(self.space.shape)}]"

    def refine(self, names: list[str], arguments: list[str]) -> None:
        quick, slow = self.checked_steps(NUMPY, MPMATH)
        parameters = ", ".join([quick.unit.text, *arguments])
        self.lines += [
            "",
            f"def in_float64({parameters}):",
            *(f"    {name} = {self.printer(node)}" for name, node in quick.lines),
            f"    return [{', '.join(map(self.printer, quick.results))}]",
            "",
            f"def in_more_digits(mp, {parameters}):",
            *(f"    {name} = _or_nan(lambda: {_MPMATH(node)})" for name, node in slow.lines),
            f"    return [{', '.join(map(_MPMATH, slow.results))}]",
            "",
            f"[{', '.join(names)}] = _refined(in_float64, in_more_digits, "
            f"[{', '.join(arguments)}], {self.guard.bits}, {self.nudge})",
        ]

    def refuse(self, condition: str, reason: str) -> None:
        self.lines += [f"if {bare(condition)}:", f'    raise ValueError("{reason}")']

    def factor(self, trace: str) -> str:
        return f"({trace})[..., None, None]"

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

    def entry(self, entry: ArrayEntry) -> str:
        part = (".imag" if entry.imaginary else ".real") if self.space.field == "complex" else ""
        return f"{entry.array}[..., {', '.join(map(str, entry.index))}]{part}"

    def number(self, code: str) -> str:
        """Give the result the shape of the batch, even where it is constant in some arguments."""
        unused = (name for symbol, name in self.scalars.items() if symbol not in self.used)
        zeros = [self.zeros] * bool(self.first) + [f"numpy.zeros({x}.shape)" for x in unused]
        return " + ".join([code, *(zeros or ["0.0"] * code.startswith("numpy.where"))])

    def assemble(self, items: list[str], shape: tuple[int, ...]) -> str:
        listed = "".join(f"\n        {item}," for item in items)
        # The arguments give the batch its shape, even where every entry is a constant.
        given = [self.zeros if self.first else "0.0", *self.scalars.values()]
        stretched = f"numpy.broadcast_arrays(\n        {', '.join(given)},{listed}\n    )"
        name = self.bind("items", f"{stretched}[{len(given)}:]")
        return f"numpy.stack({name}, axis=-1).reshape({name}[0].shape + {shape}) * 1.0"

    def function(self, result: str) -> str:
        program = self.program
        lines = [f'"""{program.note}"""'] if program.note else []
        if self.space.field == "quaternion" and program.entries is None:
            lines += ["", *_QUATERNIONS.splitlines(), ""]
        body = "".join(f"    {line}".rstrip() + "\n" for line in [*lines, *self.lines])
        body += f"    return {result}\n"
        helpers = f"\n\n{runtime_source('refine.py.txt')}" if self.guard.coefficients else ""
        modules = ["mpmath"] * bool(helpers) + ["numpy"] + ["scipy.special"] * ("scipy." in body)
        imports = "".join(f"import {module}\n" for module in modules)
        # numpy.where evaluates both branches, and one may have no value.
        quiet = '@numpy.errstate(all="ignore")\n' * ("numpy.where(" in body)
        return (
            f"{imports}{helpers}\n\n{quiet}def {self.name}({', '.join(self.parameters)}):\n{body}"
        )
