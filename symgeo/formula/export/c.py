"""Formulas as C99 functions on row-major arrays."""

from __future__ import annotations

from typing import NamedTuple

import sympy
from sympy.printing.c import C99CodePrinter, known_functions_C99, reserved_words

from symgeo.errors import SymgeoError
from symgeo.formula.export.source import Source, bare
from symgeo.formula.program import Entry, Program

MAX_STACK_BYTES = 200_000


class _Matrix(NamedTuple):
    name: str
    rows: int
    columns: int

    def at(self, row: str, column: str) -> str:
        return f"{self.name}[{row} * {self.columns} + {column}]"


class C(Source):
    """The writer of C code. An array result goes to the last parameter, ``out``."""

    reserved = frozenset(
        [*reserved_words, *(name for name in known_functions_C99.values() if isinstance(name, str))]
    ) | {
        *("out", "i", "j", "l", "I", "complex", "imaginary", "conj", "creal", "cimag", "fabs"),
        *("pow", "sqrt", "cbrt", "inline", "restrict", "main", "NAN", "INFINITY", "NULL"),
        *("gamma", "j0", "j1", "jn", "y0", "y1", "yn", "linux", "unix", "malloc", "free", "abort"),
    }

    def __init__(self, program: Program) -> None:
        if program.arrays and sympy.Tuple(*program.space.sizes).free_symbols:
            raise SymgeoError("a tensor needs concrete sizes to be written in C")
        super().__init__(program)
        self.printer = C99CodePrinter({"strict": True, "math_macros": {}})
        self.real = self.space.field == "real"
        self.type = "double" if self.real else "double complex"
        self.heap: list[str] = []
        self.stack_bytes = 0

    def respell(self, name: str) -> str:
        return name.lower() if name.isupper() and name.startswith(("M_", "FP_", "HUGE")) else name

    def fit(self, expr: sympy.Expr) -> sympy.Expr:
        constants = expr.atoms(sympy.NumberSymbol)
        return super().fit(expr.xreplace({c: c.evalf(17) for c in constants}))

    def bind(self, wanted: str, code: str) -> str:
        name = self.identifier(wanted)
        self.lines.append(f"const double {name} = {code};")
        return name

    def bind_matrix(self, wanted: str, matrix: _Matrix) -> _Matrix:
        return matrix

    def _declare(self, rows: int, columns: int) -> _Matrix:
        name, count = self.identifier("m"), int(rows * columns)
        if self.stack_bytes + 16 * count <= MAX_STACK_BYTES:
            self.stack_bytes += 16 * count
            self.lines.append(f"{self.type} {name}[{count}];")
        else:
            self.heap.append(name)
            self.lines.append(f"{self.type} *{name} = malloc({count} * sizeof *{name});")
            self.lines.append(f"if (!{name}) abort();")
        return _Matrix(name, rows, columns)

    def _loop(self, rows: int, columns: int, *statements: str) -> None:
        self.lines.append(
            f"for (int i = 0; i < {rows}; i++) for (int j = 0; j < {columns}; j++) {{"
        )
        self.lines += [*(f"    {statement};" for statement in statements), "}"]

    def _filled(self, rows: int, columns: int, element: str) -> _Matrix:
        result = self._declare(rows, columns)
        self._loop(rows, columns, f"{result.at('i', 'j')} = {element}")
        return result

    def length(self, axis: int) -> str:
        return str(self.space.sizes[axis])

    def load(self, name: str) -> _Matrix:
        rows, columns = self.space.sizes
        if self.space.field != "quaternion":
            return _Matrix(name, rows, columns)
        z = self._declare(2 * rows, 2 * columns)
        below, beside = f"(i + {rows})", f"j + {columns}"
        q = [f"{name}[4 * (i * {columns} + j) + {part}]" for part in range(4)]
        self._loop(
            rows,
            columns,
            f"{z.at('i', 'j')} = {q[0]} + I * {q[1]}",
            f"{z.at('i', beside)} = {q[2]} + I * {q[3]}",
            f"{z.at(below, 'j')} = -conj({z.at('i', beside)})",
            f"{z.at(below, beside)} = conj({z.at('i', 'j')})",
        )
        return z

    def store(self, matrix: _Matrix) -> str:
        rows, columns = self.space.sizes
        a, b = matrix.at("i", "j"), matrix.at("i", f"j + {columns}")
        if self.space.field == "quaternion":
            parts = [f"creal({a})", f"cimag({a})", f"creal({b})", f"cimag({b})"]
            statements = [f"out[4 * (i * {columns} + j) + {i}] = {x}" for i, x in enumerate(parts)]
        else:
            statements = [f"out[i * {columns} + j] = {a}"]
        self._loop(rows, columns, *statements)
        return ""

    def identity(self, axis: int) -> _Matrix:
        size = self.space.block * self.space.sizes[axis]
        return self._filled(size, size, "i == j")

    def adjoint(self, matrix: _Matrix) -> _Matrix:
        element = matrix.at("j", "i")
        return self._filled(
            matrix.columns, matrix.rows, element if self.real else f"conj({element})"
        )

    def product(self, left: _Matrix, right: _Matrix) -> _Matrix:
        result = self._declare(left.rows, right.columns)
        element, term = result.at("i", "j"), f"{left.at('i', 'l')} * {right.at('l', 'j')}"
        total = f"for (int l = 0; l < {left.columns}; l++) {element} += {term}"
        self._loop(left.rows, right.columns, f"{element} = 0", total)
        return result

    def combine(self, terms: list[tuple[sympy.Expr, _Matrix]]) -> _Matrix:
        total = bare(super().combine([(c, x.at("i", "j")) for c, x in terms]))
        return self._filled(terms[0][1].rows, terms[0][1].columns, total)

    def real_trace(self, matrices: list[_Matrix]) -> str:
        names = [self.identifier("sum") for _ in matrices]
        for name, x in zip(names, matrices, strict=True):
            self.lines.append(f"{self.type} {name} = 0;")
            self.lines.append(f"for (int i = 0; i < {x.rows}; i++) {name} += {x.at('i', 'i')};")
        return self.halved(" * ".join(names) if self.real else f"creal({' * '.join(names)})")

    def entry(self, entry: Entry) -> str:
        offset = 0
        for length, position in zip(self.space.shape, entry.index, strict=True):
            offset = offset * length + position
        element = f"{entry.array}[{offset}]"
        if self.space.field != "complex":
            return element
        return f"cimag({element})" if entry.imaginary else f"creal({element})"

    def assemble(self, items: list[str], shape: tuple[int, ...]) -> str:
        self.lines += [f"out[{i}] = {item};" for i, item in enumerate(items)]
        return ""

    def function(self, result: str) -> str:
        program = self.program
        kinds = {"complex": "double complex"}
        element = kinds.get(self.space.field, "double")
        parameters = [f"const {element} *{name}" for name in program.arrays]
        parameters += [f"double {self.values[symbol]}" for symbol in self.scalars]
        if program.result:
            parameters.append(f"{kinds.get(program.result.field, 'double')} *out")
        lines = [*self.lines, *(f"free({name});" for name in self.heap)]
        if result:
            lines.append(f"return {result};")
        complex_result = program.result is None and program.expr.has(sympy.I)
        uses_complex = complex_result or not self.real or "complex" in "".join(parameters)
        headers = ["complex"] * uses_complex + ["math"] + ["stdlib"] * bool(self.heap)
        returned = "void" if program.result else "double complex" if complex_result else "double"
        return (
            "".join(f"#include <{header}.h>\n" for header in headers)
            + (f"\n/* {program.note} */" if program.note else "")
            + f"\n{returned} {self.name}({', '.join(parameters) or 'void'})\n{{\n"
            + "".join(f"    {line}\n" for line in lines)
            + "}\n"
        )
