"""Breaking a formula into lines that fit the page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import NamedTuple

from symgeo.errors import LimitExceeded
from symgeo.formula.latex.atoms import SPACES, Atom, read_atoms, text, width

LINE = 285
"""In points: the 345 of the article class, less room for a left side such as R(U, V)W =."""
MAX_LINES = 500
"""No box of TeX can be higher than 16 384 points."""
INDENT = 25
"""The room for the indent of a continued line, and for a sign at either end of it."""
WIDEST_ATOM = 230
WIDEST_CLOSED = 150
"""Brackets around more than this may hold a break."""
WIDEST_SCRIPT = 70
NAME = 30
"""The room for the name of a part."""

# The cost of a break, in points of unused line.
_EACH_BRACKET, _BETWEEN_FACTORS, _ANYWHERE = 45, 70, 10_000
_SIGNS = frozenset(
    ["+", "-", "=", "<", ">", r"\approx", r"\cdot", r"\bmod", r"\leq", r"\geq", r"\wedge", r"\vee"]
)
_PREFIXES = (r"\sum", r"\prod", r"\int", r"\lim", r"\frac{d", r"\frac{\partial", r"\Bigl", ",")
SEPARATOR = r",\quad "
"""What stands between a formula and each definition that follows it."""


class _Piece(NamedTuple):
    latex: str
    width: float
    depth: int


def fitted(latex: str) -> str:
    """Return a formula as it is if it fits a line, and otherwise in an ``aligned`` environment.

    Lines break before a sign, or failing that between factors, inside as few brackets as may be. A
    part that is too wide and cannot hold a break, such as an exponent, is named and given below.
    """
    if len(latex) > MAX_LINES * LINE:  # Hardly a line holds more characters than points.
        raise _too_long()
    latex = latex.replace(r"\mathbb", r"\mathbf")  # amsmath has no blackboard bold.
    row = read_atoms(latex)
    if width(row) <= LINE:
        return latex
    layout = _Layout(latex)
    statements = [layout.lines(statement) for statement in _statements(row)]
    while layout.pending:
        statements.append(layout.lines(layout.pending.pop(0)))
    body = ", \\\\\n".join("& " + " \\\\\n& \\quad ".join(lines) for lines in statements)
    if body.count("\n") >= MAX_LINES:
        raise _too_long()
    return f"\\begin{{aligned}}[t]\n{body}\n\\end{{aligned}}"


def _too_long() -> LimitExceeded:
    return LimitExceeded(f"the formula is past the limit of {MAX_LINES} lines that TeX can set")


def _statements(row: list[Atom]) -> Iterator[list[Atom]]:
    start = 0
    for i, atom in enumerate(row):
        if atom.head == r"\quad" and row[i - 1].head == ",":
            yield row[start : i - 1]
            start = i + 1
    yield row[start:]


class _Layout:
    def __init__(self, latex: str) -> None:
        self.letter = next(c for c in ascii_uppercase if rf"\mathcal{{{c}}}" not in latex)
        self.names: dict[str, list[Atom]] = {}
        self.pending: list[list[Atom]] = []

    def lines(self, row: list[Atom]) -> list[str]:
        """Return the lines of one statement."""
        if width(row) <= LINE:
            return [text(row).strip()]
        pieces, lines, start, lead = list(self._pieces(row, 0)), [], 0, ""
        while start < len(pieces):
            end, trail, next_lead = _best_break(pieces, start)
            lines.append(lead + "".join(x.latex for x in pieces[start:end]).strip() + trail)
            start, lead = end, next_lead
        return lines

    def _pieces(self, row: list[Atom], depth: int) -> Iterator[_Piece]:
        """List what must stay together, with wide brackets opened."""
        for atom in row:
            if (size := atom.width) <= WIDEST_CLOSED:
                yield _Piece(str(atom), size, depth)
            elif atom.head == "{" and not atom.scripts:
                yield from self._pieces(atom.parts[0], depth)
            elif atom.head == r"\frac{" and size > WIDEST_ATOM > 2 * width(atom.parts[1]):
                top, bottom = map(text, atom.parts)
                yield from self._pieces(
                    read_atoms(rf"\frac{{1}}{{{bottom}}} \left({top}\right)"), depth
                )
            elif atom.head.startswith(r"\left"):
                atom = self._narrow_scripts(atom)
                closing = Atom([atom.marks[1].replace(r"\right", r"\Bigr")], [], atom.scripts)
                yield _Piece(atom.head.replace(r"\left", r"\Bigl") + " ", 7, depth)
                for piece in self._pieces(atom.parts[0], depth + 1):
                    middle = piece.latex.startswith(r"\middle")
                    yield piece._replace(latex=r"\Big" + piece.latex[7:]) if middle else piece
                yield _Piece(str(closing), 7 + Atom([" "], [], atom.scripts).width, depth + 1)
            elif (
                atom.head.startswith(r"\begin") and atom.columns * (NAME + 10) > WIDEST_ATOM < size
            ):
                yield from self._pieces(_as_list(atom), depth)
            else:
                atom = self._narrow(atom) if size > WIDEST_ATOM else atom
                yield _Piece(str(atom), atom.width, depth)

    def _narrow(self, atom: Atom) -> Atom:
        """Name the widest parts of an atom, until it fits."""
        atom = self._narrow_scripts(atom)
        if atom.head.startswith(r"\begin"):
            room = WIDEST_ATOM / atom.columns - 16
            cells = [self._named(x) if width(x) > room else x for x in atom.parts]
            return replace(atom, parts=cells)
        for i, part in sorted(enumerate(atom.parts), key=lambda item: -width(item[1])):
            if atom.width > WIDEST_ATOM and atom.head != r"\text{":
                parts = [*atom.parts[:i], self._named(part), *atom.parts[i + 1 :]]
                atom = replace(atom, parts=parts)
        return atom

    def _narrow_scripts(self, atom: Atom) -> Atom:
        scripts = [
            (mark, replace(x, parts=[self._named(x.parts[0])]))
            if x.head == "{" and x.width > WIDEST_SCRIPT
            else (mark, x)
            for mark, x in atom.scripts
        ]
        return replace(atom, scripts=scripts)

    def _named(self, part: list[Atom]) -> list[Atom]:
        if (key := text(part).strip()) not in self.names:
            name = rf"\mathcal{{{self.letter}}}_{{{len(self.names) + 1}}}"
            self.names[key] = read_atoms(name)
            self.pending.append([*read_atoms(f"{name} = "), *part])
        return [Atom([" "]), *self.names[key]]


def _as_list(matrix: Atom) -> list[Atom]:
    """Write a matrix of too many columns as a list, with a semicolon after each row."""
    row = list(matrix.parts[0])
    for mark, cell in zip(matrix.marks[1:], matrix.parts[1:], strict=False):
        row += [Atom(["," if mark == "&" else ";"]), Atom([" "]), *cell]
    return row


def _best_break(pieces: list[_Piece], start: int) -> tuple[int, str, str]:
    """Return where the next line starts, with the marks that end this line and begin that one."""
    room, options, last, spaced = float(LINE - INDENT), [], "", False
    for i in range(start, len(pieces)):
        latex, size, depth = pieces[i]
        if latex.isspace() or latex in SPACES:
            room, spaced = room - size, True
            continue
        if last:
            cost, trail, lead = _break_between(last, latex, spaced)
            options.append((cost + _EACH_BRACKET * depth + room, (i, trail, lead)))
        room, last, spaced = room - size, latex, False
        if room < 0 and options:
            return min(options)[1]
    return len(pieces), "", ""


def _break_between(before: str, after: str, spaced: bool) -> tuple[float, str, str]:
    if before in _SIGNS or before.startswith(r"\Bigl") or after.startswith((r"\Bigr", ",", ";")):
        return 2 * _ANYWHERE, "", ""
    if after in _SIGNS or before in (",", ";"):
        return _BETWEEN_FACTORS * (after not in "+-" and before not in ",;"), "", ""
    if spaced and not before.startswith(_PREFIXES):
        return _BETWEEN_FACTORS, "", r"\times "
    # A backslash at the end of a line continues a long number.
    return _ANYWHERE, r"\backslash" * (before[-1].isdigit() and after[0].isdigit()), ""
