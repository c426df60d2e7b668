"""Formulas as numpy functions, batched over leading axes."""

from __future__ import annotations

import keyword

from symgeo.formula.export.printer import COMPARISONS, ELEMENTARY, INVERSES, Printer, calls
from symgeo.formula.export.source import Writer, bare, runtime
from symgeo.formula.program import ArrayEntry, Program

_QUATERNIONS = """\
def to_complex(q):
    a, b = q[..., 0] + 1j * q[..., 1], q[..., 2] + 1j * q[..., 3]
    return numpy.block([[a, b], [-b.conj(), a.conj()]])

def to_quaternion(z):
    a, b = numpy.split(numpy.split(z, 2, axis=-2)[0], 2, axis=-1)
    return numpy.stack([a.real, a.imag, b.real, b.imag], axis=-1)
"""


_NUMPY = Printer(
    calls("numpy.", *ELEMENTARY, "sign", "conjugate")
    | {name: f"numpy.arc{name[1:]}({{}})" for name in INVERSES}
    | calls("scipy.special.", "gamma", "loggamma", "erf", "erfc", "erfi", "erfinv")
    | {f"bessel{kind}": f"scipy.special.{kind}v({{}}, {{}})" for kind in "ijky"}
    | {op: f"numpy.logical_{op}({{}}, {{}})" for op in ("and", "or")}
    | COMPARISONS
    | {
        "not": "numpy.logical_not({})",
        "where": "numpy.where({}, {}, {})",
        "power": "{}**{}",
        "pow": "{}**{}",
        "pi": "numpy.pi",
        "i": "1j",
        "nan": "numpy.nan",
        "inf": "numpy.inf",
        "Abs": "abs({})",
        "re": "numpy.real({})",
        "im": "numpy.imag({})",
        "arg": "numpy.angle({})",
        "round": "numpy.rint({})",
        "Mod": "numpy.mod({}, {})",
        "Max": "numpy.maximum({}, {})",
        "Min": "numpy.minimum({}, {})",
        "larger": "numpy.fmax({}, {})",
        "atan2": "numpy.arctan2({} + 0, {})",  # The sum turns −0 into 0.
        "polygamma": "scipy.special.polygamma({}, {})",
        "zeta": "scipy.special.zeta({})",
        "elliptic_k": "scipy.special.ellipk({})",
        "elliptic_e": "scipy.special.ellipe({})",
    }
)
_MPMATH = Printer(
    calls("mp.", *ELEMENTARY, *INVERSES, "sign", "re", "im", "arg", "zeta", "airyai", "airybi")
    | calls("mp.", "gamma", "loggamma", "erf", "erfc", "erfi", "erfinv", "fresnels", "fresnelc")
    | {name: f"mp.{name.lower()}({{}})" for name in ("Ei", "Si", "Ci", "Shi", "Chi", "LambertW")}
    | {
        name: f"mp.{name}({{}}, {{}})"
        for name in ("atan2", "besseli", "besselj", "besselk", "bessely", "hyp0f1", "expint")
    }
    | {name: f"mp.{name}({{}}, {{}})" for name in ("legendre", "hermite")}
    | {f"chebyshev{kind}": f"mp.cheby{kind}({{}}, {{}})" for kind in "tu"}
    | COMPARISONS
    | {
        "and": "({} and {})",
        "or": "({} or {})",
        "not": "(not {})",
        "where": "({1} if {0} else {2})",
        "power": "{}**{}",
        "pow": "{}**{}",
        "number": "mp.mpf({})",
        "long": "{:#x}",
        "pi": "(+mp.pi)",
        "i": "mp.j",
        "nan": "mp.nan",
        "Abs": "abs({})",
        "conjugate": "mp.conj({})",
        "round": "mp.nint({})",
        "Mod": "(({}) % ({}))",
        "Max": "max({}, {})",
        "Min": "min({}, {})",
        "larger": "_larger({}, {})",
        "polygamma": "mp.psi({}, {})",
        "uppergamma": "mp.gammainc({}, {})",
        "lowergamma": "mp.gammainc({}, 0, {})",
        "elliptic_k": "mp.ellipk({})",
        "elliptic_e": "mp.ellipe({})",
        "elliptic_f": "mp.ellipf({}, {})",
        "elliptic_e of two arguments": "mp.ellipe({}, {})",
        "zeta of two arguments": "mp.zeta({}, {})",
        "hyp1f1": "mp.hyp1f1({}, {}, {})",
        "hyp2f1": "mp.hyp2f1({}, {}, {}, {})",
    }
)


class Python(Writer):
    """The writer of numpy code."""

    printer = _NUMPY
    reserved = frozenset([*keyword.kwlist, "numpy", "scipy", "mpmath", "mp"]) | {
        *("to_complex", "to_quaternion", "in_float64", "in_more_digits", "ValueError", "TypeError"),
        *("ArithmeticError", "abs", "float", "complex", "max", "min", "len", "map", "tuple"),
        "enumerate",
        "sum",
    }

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        # An array of coefficients would broadcast against the rows and columns of a matrix.
        single = ".reshape(())" if program.entries is None and program.arrays else ""
        for name in (self.values[symbol] for symbol in self.scalars):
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
        unit = self.identifier("unit")
        parameters = ", ".join([unit, *arguments])
        quick = self.float64_steps(_NUMPY.spellings, unit)
        slow = self.guard.steps(_MPMATH.spellings, unit, self.taken, float64=False)
        self.lines += [
            "",
            f"def in_float64({parameters}):",
            *(f"    {name} = {_NUMPY(node)}" for name, node in quick.lines),
            f"    return [{', '.join(map(_NUMPY, quick.results))}]",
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
        unused = (self.values[symbol] for symbol in self.scalars if symbol not in self.used)
        zeros = [self.zeros] * bool(self.first) + [f"numpy.zeros({x}.shape)" for x in unused]
        return " + ".join([code, *(zeros or ["0.0"] * code.startswith("numpy.where"))])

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
        body += f"    return {result}\n"
        helpers = f"\n\n{runtime('refine.py.txt')}" if self.guard.coefficients else ""
        modules = ["mpmath"] * bool(helpers) + ["numpy"] + ["scipy.special"] * ("scipy." in body)
        imports = "".join(f"import {module}\n" for module in modules)
        # numpy.where evaluates both branches, and one may have no value.
        quiet = '@numpy.errstate(all="ignore")\n' * ("numpy.where(" in body)
        return f"{imports}{helpers}\n\n{quiet}def {self.name}({', '.join(parameters)}):\n{body}"
