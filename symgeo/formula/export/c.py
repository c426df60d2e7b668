"""Formulas as C99 functions on row-major arrays."""

from __future__ import annotations

import math
import re
import textwrap
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np
import sympy
from sympy.printing.c import reserved_words

from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.formula.export import runtime_source
from symgeo.formula.export.guard import is_complex
from symgeo.formula.export.printer import Printer
from symgeo.formula.export.steps import Steps
from symgeo.formula.export.tree import Node, nearest_float
from symgeo.formula.export.writer import Writer, bare
from symgeo.formula.notation import C99
from symgeo.formula.program import ArrayEntry, Program

MAX_STACK_BYTES = 200_000
"""Matrices past this go on the heap, as a thread's stack may be small."""
TABLE_WIDTH = 90
WIDE_FUNCTIONS = frozenset(["Abs", "exp", "log", "sin", "cos", "atan", "gamma", "series"])
"""The functions of runtime/wide.c, the arithmetic of any precision that exported code carries."""
MAX_BITS = 20_000
"""The precision that fits the limbs of runtime/wide.c."""
MAX_HEXADECIMAL_DIGITS = 4095
"""The longest string that C99 promises to accept."""

_MATH = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2
exp10 expm1 fabs fdim floor fma fmax fmin fmod frexp gamma hypot ilogb j0 j1 jn ldexp lgamma llrint
llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward pow remainder
remquo rint round scalb scalbln scalbn significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1
yn drem finite isinf isnan conj cabs carg creal cimag cproj cacos casin catan ccos csin ctan cacosh
casinh catanh ccosh csinh ctanh cexp clog cpow csqrt"""
_OTHERS = """out i j l I complex imaginary inline restrict main asm typeof bool true false nullptr
constexpr alignas alignof linux unix NAN INFINITY NULL MAXFLOAT CMPLX isfinite isnormal signbit
fpclassify isgreater isless signgam malloc calloc realloc free abort exit atexit system getenv abs
labs div ldiv rand srand random atof atoi atol qsort bsearch select index printf size_t wide"""
_MACRO = re.compile(r"(M|FP|HUGE|EXIT|RAND|MATH|MB|WIDE|wide)_")


class _Matrix(NamedTuple):
    name: str
    rows: int
    columns: int

    def at(self, row: str, column: str) -> str:
        return f"{self.name}[{row} * {self.columns} + {column}]"


class C(Writer):
    """The writer of C code. An array result goes to the last parameter, ``out``."""

    printer, real_only = Printer(C99), True
    assignment = "const double {} = {};"
    reserved = frozenset([*reserved_words, *_OTHERS.split()]) | {
        name + suffix for name in _MATH.split() for suffix in ("", "f", "l")
    }

    def __init__(self, program: Program) -> None:
        if program.arrays and sympy.Tuple(*program.space.sizes).free_symbols:
            raise SymgeoError("a tensor needs concrete sizes to be written in C")
        super().__init__(program)
        self.real = self.space.field == "real"
        self.type = "double" if self.real else "double complex"
        self.heap: list[str] = []
        self.stack_bytes = 0
        self.products: dict[tuple[_Matrix, _Matrix], _Matrix] = {}

    def legal_name(self, name: str) -> str:
        return f"x{name}" if _MACRO.match(name) else name

    def refine(self, names: list[str], arguments: list[str]) -> None:
        bits = min(self.guard.bits, MAX_BITS)
        if self.program.entire and bits < self.guard.bits:
            raise LimitExceeded(
                f"the formula needs up to {self.guard.bits} bits near a tie, past the limit of "
                f"{bits} for C"
            )
        quick, slow = self.checked_steps(C99, WIDE_FUNCTIONS)
        values, steps, results = map(self.identifier, ("values", "steps", "results"))
        given, table = self.identifier("arguments"), _StepTable(slow, arguments)
        lines = [f"const double {name} = {self.printer(node)};" for name, node in quick.lines]
        lines.append(f"double {values}[] = {{{', '.join(map(self.printer, quick.results))}}};")
        if re.search(rf"\b{quick.unit.text}\b", "".join(lines)):
            lines.insert(0, f"const double {quick.unit.text} = 0x1p-52;")
        wrapper = textwrap.TextWrapper(TABLE_WIDTH, break_long_words=False, break_on_hyphens=False)
        self.lines += [
            *lines,
            f"static const struct wide_step {steps}[] = {{",
            *(f"    {line}" for line in wrapper.wrap(", ".join(table.rows))),
            "};",
            f"static const int {results}[] = {{{', '.join(map(str, table.results))}}};",
            f"const double {given}[] = {{{', '.join(arguments) or 0}}};",
            f"wide_refine({values}, {results}, {len(names)}, {steps}, {len(table.rows)}, {given}, "
            f"{bits}, {self.nudge});",
            *(f"const double {name} = {values}[{i}];" for i, name in enumerate(names)),
        ]

    def refuse(self, condition: str, reason: str) -> None:
        self.lines.append(f"if {condition} {{ /* {reason} */")
        if result := self.program.result:
            count = math.prod(result.shape)
            self.lines.append(f"    for (int i = 0; i < {count}; i++) out[i] = NAN;")
        self.lines += ["    return;" if result else "    return NAN;", "}"]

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
        conjugate = element if self.real else f"conj({element})"
        return self._filled(matrix.columns, matrix.rows, conjugate)

    def product(self, left: _Matrix, right: _Matrix) -> _Matrix:
        if (left, right) in self.products:
            return self.products[left, right]
        result = self.products[left, right] = self._declare(left.rows, right.columns)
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

    def entry(self, entry: ArrayEntry) -> str:
        element = f"{entry.array}[{np.ravel_multi_index(entry.index, self.space.shape)}]"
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
        parameters += [f"double {name}" for name in self.scalars.values()]
        if program.result:
            parameters.append(f"{kinds.get(program.result.field, 'double')} *out")
        lines = [*self.lines, *(f"free({name});" for name in self.heap)]
        if result:
            lines.append(f"return {result};")
        helpers = f"\n{runtime_source('wide.c')}" if self.guard.coefficients else ""
        complex_result = program.result is None and is_complex(program.expr)
        uses_complex = complex_result or not self.real or "complex" in "".join(parameters)
        headers = ["complex"] * uses_complex + ["math"] + ["stdlib"] * bool(self.heap or helpers)
        returned = "void" if program.result else "double complex" if complex_result else "double"
        return (
            "".join(f"#include <{header}.h>\n" for header in headers)
            + helpers
            + (f"\n/* {program.note} */" if program.note else "")
            + f"\n{returned} {self.name}({', '.join(parameters) or 'void'})\n{{\n"
            + "".join(f"    {line}\n" for line in lines)
            + "}\n"
        )


class _StepTable:
    """The rows of a ``struct wide_step`` array, in which an operand is an earlier row's place."""

    def __init__(self, steps: Steps, arguments: list[str]) -> None:
        self.rows: dict[str, int] = {}
        self._named = {x: self._row("argument", i) for i, x in enumerate(arguments)}
        self._named[steps.unit.text] = self._row("unit")
        for name, node in steps.lines:
            self._named[name] = self._place(node)
        self.results = list(map(self._place, steps.results))

    def _row(self, op: str, *operands: int, number: str = "0", digits: str = "0") -> int:
        places = ", ".join(map(str, operands)) or "0"
        row = f"{{WIDE_{op.upper()}, {{{places}}}, {number}, {digits}}}"
        return self.rows.setdefault(row, len(self.rows))

    def _number(self, value: Fraction | int) -> int:
        if (rounded := nearest_float(Fraction(value))) == value:
            return self._row("number", number=repr(rounded))
        if value.denominator > 1:
            return self._row("divide", *map(self._number, value.as_integer_ratio()))
        if value < 0:
            return self._row("mul", self._number(-1), self._number(-value))
        if len(digits := f"{int(value):x}") > MAX_HEXADECIMAL_DIGITS:
            raise LimitExceeded(
                f"the formula holds a number of {4 * len(digits)} bits, past the limit of "
                f"{4 * MAX_HEXADECIMAL_DIGITS} for C"
            )
        return self._row("digits", digits=f'"{digits}"')

    def _power(self, base: int, exponent: int) -> int:
        if exponent < 0:
            return self._row("divide", self._number(1), self._power(base, -exponent))
        if exponent == 1:
            return base
        root = self._power(base, exponent // 2)
        square = self._row("mul", root, root)
        return self._row("mul", square, base) if exponent % 2 else square

    def _place(self, node: Node) -> int:
        args = list(map(self._place, node.args))
        match node.op:
            case "name":
                return self._named[node.text]
            case "number":
                return self._number(node.value)
            case "nan":
                return self._row("number", number="NAN")
            case "add" | "mul" | "and" | "or":
                op = {"and": "mul", "or": "add"}.get(node.op, node.op)
                return reduce(lambda a, b: self._row(op, a, b), args)
            case "not" | "ne":
                truth = self._row("eq", *args) if node.op == "ne" else args[0]
                return self._row("eq", truth, self._number(0))
            case "power":
                return self._power(args[0], int(node.value))
            case "sqrt":
                return self._row("pow", args[0], self._number(Fraction(1, 2)))
            case "Max" | "Min":
                choices = args[::-1] if node.op == "Max" else args
                return self._row("where", self._row("lt", *args), *choices)
            case "larger":
                a, b = args
                second = self._row("where", self._row("eq", a, a), a, b)
                return self._row("where", self._row("lt", a, b), b, second)
        return self._row(node.op, *args)
