"""A formula in LaTeX as a row of atoms, each with an estimate of its width that errs high.

Widths are in points, for Computer Modern at 10 pt.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from symgeo.formula.latex.names import COMMANDS

SCRIPT_SCALE = 0.83
"""The widest that a character in a script is, beside its full size."""

_TOKEN = re.compile(
    r"\\begin\{array\}\{\w+\}|\\(?:begin|end)\{\w+\}|\\sqrt\[\w+\]"
    r"|\\(?:left|right|middle)(?![A-Za-z])(?:\\[A-Za-z]+|\\.|.)|\\[A-Za-z]+|\\.|[0-9]{1,16}|\s+|."
)
_FONTS = "text operatorname mathrm mathbf mathit mathcal hat bar dot ddot tilde vec overline"
_ARGUMENTS = {rf"\{name}": 1 for name in (*_FONTS.split(), "sqrt")} | {r"\frac": 2, r"\binom": 2}
_WIDTHS = {
    **dict.fromkeys("ijlt!.;:'|", 4.6),
    **dict.fromkeys([r"\textbackslash", r"\textasciicircum", r"\textasciitilde", r"\$", r"\_"], 6),
    **dict.fromkeys([r"\#", r"\%", r"\&"], 8.4),
    **dict.fromkeys("()[]", 3.9),
    **dict.fromkeys("mw%&@#", 8.8),
    **dict.fromkeys("MWÆŒ", 10.9),
    **dict.fromkeys("+-*", 12.3),
    **dict.fromkeys(["=", "<", ">", r"\leq", r"\geq", r"\neq", r"\approx", r"\ldots"], 13.4),
    ",": 4.5,
    r"\,": 1.7,
    r"\:": 2.3,
    r"\cdot": 7.3,
    r"\quad": 10,
    r"\bmod": 25,
    r"\sum": 17,
}
SPACES = frozenset([r"\,", r"\:", r"\;", r"\quad"])


@dataclass(frozen=True)
class Atom:
    """A token, group, command, pair of brackets or matrix, with the scripts that follow it.

    ``parts`` are the rows inside it, and ``marks`` the text before, between and after those.
    """

    marks: list[str]
    parts: list[list[Atom]] = field(default_factory=list)
    scripts: list[tuple[str, Atom]] = field(default_factory=list)

    @property
    def head(self) -> str:
        """The text that opens the atom."""
        return self.marks[0]

    @property
    def columns(self) -> int:
        """The columns of a matrix."""
        ends = [i for i, mark in enumerate(self.marks) if mark != "&"]
        return max(b - a for a, b in pairwise(ends))

    @cached_property
    def width(self) -> float:
        """The width with the scripts."""
        scripts = [SCRIPT_SCALE * script.width + 1 for _, script in self.scripts]
        return self._base_width([width(part) for part in self.parts]) + max(scripts, default=0)

    def _base_width(self, inner: list[float]) -> float:
        if self.head.startswith(r"\begin"):
            columns, column = [0.0] * self.columns, 0
            for mark, cell in zip(self.marks, inner, strict=False):
                column = column + 1 if mark == "&" else 0
                columns[column] = max(columns[column], cell)
            return sum(columns) + 10 * len(columns) + 12 * ("cases" in self.head)
        if self.head.startswith(r"\left") and inner:
            tall = any(x in str(self) for x in (r"\frac", r"\begin", r"\binom", r"\sum", r"\int"))
            return inner[0] + (21 if tall else 12.6)
        if self.head.startswith((r"\frac", r"\binom")):
            return max(inner) + (2.4 if "frac" in self.head else 15)
        if self.head == r"\text{":
            return inner[0] + 3.4 * text(self.parts[0]).count(" ")
        if inner:
            return inner[0] + (13 if "sqrt" in self.head else 3.4 * ("operatorname" in self.head))
        return _token_width(self.head)

    def __str__(self) -> str:
        inside = (text(part) + mark for part, mark in zip(self.parts, self.marks[1:], strict=True))
        return self.head + "".join(inside) + "".join(f"{m}{script}" for m, script in self.scripts)


def _token_width(token: str) -> float:
    if token in _WIDTHS:
        return _WIDTHS[token]
    if token.isspace():
        return 0
    if token.isdigit():
        return 5.0 * len(token)
    if token.startswith("\\"):
        # Any other command is a symbol, or an operator such as \sin that spells its name.
        return 8.4 if token[1:] in COMMANDS else max(13.4, 5.6 * len(token) - 2)
    return 9.2 if token.isupper() else 6.0


def width(row: list[Atom]) -> float:
    """Return the width of a row."""
    return sum(atom.width for atom in row)


def text(row: list[Atom]) -> str:
    """Return the LaTeX of a row."""
    return "".join(map(str, row))


def read_atoms(latex: str) -> list[Atom]:
    """Return the atoms of a formula, as SymPy writes it."""
    return _row(iter(_TOKEN.findall(latex)))[0]


def _row(tokens: Iterator[str]) -> tuple[list[Atom], str]:
    """Read atoms up to a token that closes or divides the row, and also return that token."""
    row: list[Atom] = []
    for token in tokens:
        if token in ("}", "&", r"\\") or re.match(r"\\(end\{|right(?![A-Za-z]))", token):
            return row, token
        if token in ("^", "_") and row:
            row[-1].scripts.append((token, _atom(next(tokens), tokens)))
        else:
            row.append(_atom(token, tokens))
    return row, ""


def _atom(token: str, tokens: Iterator[str]) -> Atom:
    atom = Atom([token])
    if token == "{" or re.match(r"\\(begin\{|left(?![A-Za-z]))", token):
        while not atom.parts or atom.marks[-1] in ("&", r"\\"):
            part, mark = _row(tokens)
            atom.parts.append(part)
            atom.marks.append(mark)
    for _ in range(_ARGUMENTS.get(token.partition("[")[0], 0)):
        atom.marks[-1] += "{"
        argument = _atom(next(tokens), tokens)
        atom.parts.append(argument.parts[0] if argument.head == "{" else [argument])
        atom.marks.append("}")
    return atom
