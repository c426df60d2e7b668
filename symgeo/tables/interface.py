"""What `symgeo.tables` offers to the other packages, beside its public names."""

from symgeo.tables.cells import MISSING_CODES, is_number, is_word, mark_missing, printable, quoted
from symgeo.tables.layout import Row, rows
from symgeo.tables.text import FilePath, content_of, pieces

__all__ = [
    "MISSING_CODES",
    "FilePath",
    "Row",
    "content_of",
    "is_number",
    "is_word",
    "mark_missing",
    "pieces",
    "printable",
    "quoted",
    "rows",
]
