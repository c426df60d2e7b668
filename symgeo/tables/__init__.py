"""Delimited text to columns, as people and spreadsheets save it.

>>> table = parse_table("Survey, 2026\\n\\nSite;Lat;Lon\\nÅ;67,88;12,98\\nBø;59,41;9,06\\n")
>>> table.names, table.numeric
(('Site', 'Lat', 'Lon'), (1, 2))
>>> table.numbers(["lon", "lat"])
array([[12.98, 67.88],
       [ 9.06, 59.41]])
>>> table.text("site"), table.place(1)
(['Å', 'Bø'], 'the table, line 5')
"""

from symgeo.tables.cells import parse_numbers, plain_name
from symgeo.tables.table import Table, parse_table, read_table
from symgeo.tables.text import read_text

__all__ = ["Table", "parse_numbers", "parse_table", "plain_name", "read_table", "read_text"]
