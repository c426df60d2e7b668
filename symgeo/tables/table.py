"""`Table`: the cells of a delimited file, by column."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile

import numpy as np

from symgeo._core import Array, stored_in
from symgeo.errors import SymgeoError, brief, within_memory
from symgeo.tables.cells import parse_numbers, plain_name, quoted
from symgeo.tables.layout import Row, find_delimiter, find_layout, rows
from symgeo.tables.text import FilePath, content_of, read_text

Column = int | str

_UNNAMED = re.compile(r"|index|level_0|Unnamed: \d+(\.\d+)?|\.\.\.\d+", re.IGNORECASE)
"""What pandas and readr call row names that had no header."""
_SAVINGS = 10
"""Each saving adds a column of row names, and so many are looked for."""
_BLOCK = 100_000
"""The cells that are held as Python strings at once."""


@stored_in("symgeo.tables")
@dataclass(frozen=True, eq=False)
class Table:
    """Rows of text under named or unnamed columns.

    `read_table` and `parse_table` return it. A column is given by its position or by its name, in
    which case, spaces, punctuation and a unit in brackets do not count.

    Attributes
    ----------
    source : str
        The file, as messages name it.
    names : tuple of str
        The header's cells. They are all empty if the file has no header.
    numeric : tuple of int
        The positions of the columns that hold mostly numbers.
    cells : ndarray of str, shape (rows, columns)
        The text.
    lines : ndarray of int, shape (rows,)
        The line of the file on which each row stands, counted from 1.
    delimiter : str
        The character between cells. A space stands for any whitespace.
    """

    source: str
    names: tuple[str, ...]
    numeric: tuple[int, ...]
    cells: Array = field(repr=False)
    lines: Array = field(repr=False)
    delimiter: str = field(repr=False)

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def plain_names(self) -> list[str]:
        """The names without case, spaces, punctuation and units."""
        return list(map(plain_name, self.names))

    @cached_property
    def row_names(self) -> range:
        """The leading columns in which R or pandas saved the names or numbers of the rows."""
        plain, count = self.plain_names, 0
        leading = self.names[:-1][:_SAVINGS] if any(plain) else ()
        for name, own in zip(leading, plain, strict=False):
            # R calls such a column X on reading it, and X.1 the next time. It has no y.
            from_r = re.fullmatch(r"x(\.\d)?", name, re.IGNORECASE) and "x" in plain[count:]
            unpaired = from_r and plain[count:].count(own) > plain.count(f"y{own[1:]}")
            if not (unpaired or _UNNAMED.fullmatch(name)):
                break
            count += 1
        return range(count)

    def counts_rows(self, column: Column) -> bool:
        """Say whether a column numbers the rows, from 0 or from 1.

        Parameters
        ----------
        column : int or str
            A position from 0, or a name.

        Returns
        -------
        bool
            Whether its cells are 0, 1, 2, … or 1, 2, 3, ….
        """
        cells = self.text(column)
        return cells[0] in ("0", "1") and all(
            cell == str(i) for i, cell in enumerate(cells, int(cells[0]))
        )

    def find(self, *names: str) -> int | None:
        """Return the position of the first of these names that is a column's, or None.

        Parameters
        ----------
        *names : str
            The likeliest first. A column with exactly that name is preferred.

        Returns
        -------
        int or None
            The position, from 0.

        Raises
        ------
        SymgeoError
            If several columns have the name.
        """
        for name in filter(None, names):
            plain = plain_name(name)
            found = [j for j, own in enumerate(self.names) if own == name] or [
                j for j, own in enumerate(self.plain_names) if own == plain != ""
            ]
            if len(found) > 1:
                raise SymgeoError(f"{self.source} has {len(found)} columns named {quoted(name)}")
            if found:
                return found[0]
        return None

    def position(self, column: Column) -> int:
        """Return the position of a column.

        Parameters
        ----------
        column : int or str
            A position from 0, or a name.

        Returns
        -------
        int
            The position, from 0.

        Raises
        ------
        SymgeoError
            If there is no such column, or several have that name.
        """
        found = self.find(column) if isinstance(column, str) else column
        if found is None or not 0 <= found < len(self.names):
            reason = f"{self.source} has no column {brief(column)}; {self.describe()}"
            raise SymgeoError(reason, argument="column")
        return found

    def describe(self) -> str:
        """Return a clause that lists the columns, for messages.

        Returns
        -------
        str
            Such as ``its columns are 'x', 'y'``, with at most twelve names.
        """
        if not any(self.names):
            return f"it has {len(self.names)} columns and no header"
        shown = ", ".join(map(quoted, self.names[:12]))
        return f"its columns are {shown}{', …' * (len(self.names) > 12)}"

    def place(self, row: int, column: int | None = None) -> str:
        """Return the file and line of a row, and the column if one is given, for messages.

        Parameters
        ----------
        row : int
            The row's position among the data, from 0.
        column : int, optional
            The column's position, from 0.

        Returns
        -------
        str
            Such as ``wings.csv, line 5, column 'x'``.
        """
        where = f"{self.source}, line {self.lines[row]}"
        if column is None:
            return where
        return f"{where}, column {quoted(self.names[column]) if self.names[column] else column + 1}"

    def text(self, column: Column) -> list[str]:
        """Return a column's cells, without the spaces around them.

        Parameters
        ----------
        column : int or str
            A position from 0, or a name.

        Returns
        -------
        list of str
            One for each row.

        Raises
        ------
        SymgeoError
            If there is no such column, or several have that name.
        """
        return np.strings.strip(self.cells[:, self.position(column)]).tolist()

    @content_of("columns")
    def numbers(self, columns: Iterable[Column] | None = None, *, missing: bool = False) -> Array:
        """Return columns as floats, each correctly rounded.

        Parameters
        ----------
        columns : iterable of int or str, optional
            Positions or names. By default, the numeric columns.
        missing : bool
            Whether an empty cell, ``NA`` or the like is NaN, and not an error.

        Returns
        -------
        ndarray, shape (rows, columns)
            The numbers. Decimal commas and thousands separators are understood.

        Raises
        ------
        SymgeoError
            If a column is absent, or a cell is not a finite number, with its line and column.
        """
        chosen = list(self.numeric if columns is None else map(self.position, columns))
        cells = self.cells.take(chosen, axis=1).ravel()
        values = parse_numbers(
            cells,
            lambda i: self.place(i // len(chosen), chosen[i % len(chosen)]),
            missing=missing,
            mark="," if self._commas_are_decimal(cells) else None,
        )
        return values.reshape(len(self), len(chosen))

    def _commas_are_decimal(self, cells: Array) -> bool:
        """Semicolons go with decimal commas, and so does a comma in every number."""
        if self.delimiter in ";,":
            return self.delimiter == ";"
        return all("," in cell and "." not in cell for cell in cells[:1000].tolist())


@within_memory
@content_of("path")
def read_table(path: FilePath, *, encoding: str | None = None) -> Table:
    """Read a file of delimited text, with or without a header.

    The delimiter is a tab, semicolon, bar, comma or whitespace. Titles above the header, a row of
    units below it, blank rows and a last row of totals are passed over.

    Parameters
    ----------
    path : str or path
        A file of at most 400 MB.
    encoding : str, optional
        Such as ``"cp1251"``. Needed for text that is not in UTF-8, UTF-16 with a byte-order mark,
        or Windows' Latin-1.

    Returns
    -------
    Table
        The cells by column.

    Raises
    ------
    LimitExceeded
        If the file is too large, or a row has more than 300,000 cells.
    SymgeoError
        If the file cannot be read or has no data, or a row has too few or too many cells.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sites.csv")
    ...     _ = path.write_bytes(b"site;lat\\nA;67,88\\nB;59,41\\n")
    ...     read_table(path).numbers()
    array([[67.88],
           [59.41]])
    """
    return parse_table(read_text(path, encoding=encoding), str(path))


@content_of("text")
def parse_table(text: str, source: str = "the table") -> Table:
    """Return the table in a delimited text, with or without a header.

    The delimiter is a tab, semicolon, bar, comma or whitespace. Titles above the header, a row of
    units below it, blank rows and a last row of totals are passed over.

    Parameters
    ----------
    text : str
        The rows, a line each.
    source : str, optional
        What messages call the text, such as its file's name.

    Returns
    -------
    Table
        The cells by column.

    Raises
    ------
    LimitExceeded
        If a row has more than 300,000 cells.
    SymgeoError
        If the text has no data, or a row has too few or too many cells.

    Examples
    --------
    >>> table = parse_table("Wings\\n\\nid;X (mm);Y (mm)\\na;1,5;2\\nb;3;4\\n")
    >>> table.text("id"), table.numbers(["x"]).tolist()
    (['a', 'b'], [[1.5], [3.0]])
    """
    if not isinstance(text, str):
        raise SymgeoError(f"text must be a string, not {brief(text)}")
    delimiter = find_delimiter(text, source)
    layout = None if text.isspace() else find_layout(rows(text, delimiter, source), delimiter)
    if layout is None:
        raise SymgeoError(f"{source} is empty")
    body = dropwhile(lambda row: row[0] < layout.start, rows(text, delimiter, source))
    cells, lines = map(np.concatenate, zip(*_blocks(body, layout.names, source), strict=True))
    if len(cells) and plain_name(cells[-1, 0]) in ("total", "totals", "grandtotal"):
        cells, lines = cells[:-1], lines[:-1]
    if not len(cells):
        raise SymgeoError(f"{source} has a header and no rows of data")
    return Table(source, layout.names, layout.numeric, cells, lines, delimiter)


def _blocks(body: Iterable[Row], names: tuple[str, ...], source: str) -> Iterator[list[Array]]:
    """Yield cells and line numbers as arrays, a block at a time, since strings cost more memory."""
    width, header = len(names), list(names)
    cells: list[str] = []
    lines: list[int] = []
    for line, row in body:
        if len(row) != width:
            if row[0][:2] in ("#", "# ") or (len(row) == 1 and row[0].startswith("#")):
                continue
            if len(row) < width or "".join(row[width:]).strip():
                raise SymgeoError(
                    f"{source}, line {line}: the row has {len(row)} cells, "
                    f"and the table has {width} columns"
                )
            del row[width:]
        if row != header:  # Files that were joined end to end repeat it.
            cells += row
            lines.append(line)
        if len(cells) > _BLOCK:
            yield [np.array(cells, dtype="T").reshape(-1, width), np.array(lines)]
            cells, lines = [], []
    yield [np.array(cells, dtype="T").reshape(-1, width), np.array(lines, dtype=int)]
