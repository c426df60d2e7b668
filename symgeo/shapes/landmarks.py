"""`Landmarks`: specimens with their ids and labels."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from symgeo._core import Array, precision, require_unmasked, stored_in
from symgeo.errors import SymgeoError
from symgeo.tables import Table, plain_name, read_table
from symgeo.tables.interface import FilePath, content_of, quoted

ID_NAMES = "specimen", "specimen id", "id", "individual", "ind", "sample", "sample id"
"""What tables call the column of ids, the likeliest first."""
_BLANKS = "", "NA", "N/A", "#N/A", "NaN"


def canonical(value: str) -> str:
    """Return a label or an id without the differences that typing and spreadsheets make.

    Case is kept in what may be an allele or a genotype, such as A, Aa or AAbb.
    """
    value = re.sub(r"(?<=\d)\.0+$", "", unicodedata.normalize("NFKC", value))
    if value in _BLANKS:
        return ""
    return value if re.fullmatch(r"[a-z]|(([a-z])\W?\2\W?)+", value, re.I) else value.casefold()


def _label(values: Any) -> Array:
    """Return a label's values as objects. A masked one is empty, and so in no group."""
    label = np.asarray(values, dtype=object)
    return np.where(values.mask, "", label) if isinstance(values, np.ma.MaskedArray) else label


@stored_in("symgeo.storage")
class MixedUnits(np.ndarray[Any, Any]):
    """Coordinates of which only some have a scale, so that their sizes cannot be compared.

    Slices keep the mark. Arithmetic, by which a user supplies the missing scales, drops it.
    """

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class Landmarks:
    """The specimens of a file. Any function of coordinates takes it, and then names specimens.

    `read_landmarks` returns one. Indexing by a mask, a slice or a list of positions gives the
    chosen specimens. Each parameter is also an attribute.

    Parameters
    ----------
    coordinates : array_like, shape (n, k, m)
        With NaN, or a mask, where a landmark is missing.
    ids : list of str
        The specimens' names, which need not be distinct.
    labels : dict, optional
        The other columns or TPS keys by name, each with n strings. They are kept as arrays.
    source : str, optional
        The file, as messages name it.
    scaled : bool or array_like of bool, shape (n,), optional
        Whether each specimen's coordinates were multiplied by a TPS ``SCALE=``. If only some were,
        whatever compares sizes refuses them.
    _refused : dict of str to str, optional
        For the readers of files: why each column that is no label was refused.
    notes : tuple of str, optional
        What the file holds that was left out or changed, such as the points of curves.

    Raises
    ------
    SymgeoError
        If the coordinates have another shape, or the ids or a label another length.

    Examples
    --------
    >>> data = Landmarks(np.zeros((3, 4, 2)), ["a", "b", "c"], {"sex": ["f", "m", "f"]})
    >>> data[data.labels["sex"] == "f"]
    <Landmarks: 2 specimens of 4 landmarks in 2-D, with labels 'sex'>
    >>> data.groups("Sex")["f"].ids
    ['a', 'c']
    """

    coordinates: Array
    ids: list[str]
    labels: dict[str, Any] = field(default_factory=dict)
    source: str = "the sample"
    scaled: Array | bool = False
    _refused: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        coordinates = precision.read_with_gaps(self.coordinates, "coordinates")
        require_unmasked(self.scaled, "scaled")
        labels = {name: _label(values) for name, values in self.labels.items()}
        lengths = {len(x) if isinstance(x, Sized) else 0 for x in (self.ids, *labels.values())}
        if coordinates.ndim != 3 or lengths != {len(coordinates)}:
            raise SymgeoError(
                "coordinates must have shape (n, k, m), with n ids and n of each label"
            )
        scaled = np.broadcast_to(self.scaled, len(coordinates))
        if not scaled.all() and (scaled.any() or isinstance(self.coordinates, MixedUnits)):
            coordinates = coordinates.view(MixedUnits)
        vars(self).update(coordinates=coordinates, labels=labels, scaled=scaled)

    def __len__(self) -> int:
        return len(self.coordinates)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.coordinates, dtype, copy=copy)

    def __getitem__(self, chosen: int | slice | Sequence[int] | Array) -> Landmarks:
        require_unmasked(chosen, "the index")
        index = np.atleast_1d(np.arange(len(self))[chosen])
        return replace(
            self,
            coordinates=self.coordinates[index],
            ids=[self.ids[i] for i in index.tolist()],
            labels={name: values[index] for name, values in self.labels.items()},
            scaled=np.asarray(self.scaled)[index],
        )

    def __repr__(self) -> str:
        n, k, m = self.coordinates.shape
        labels = f", with labels {', '.join(map(quoted, self.labels))}" if self.labels else ""
        notes = "".join(f"; {note}" for note in self.notes)
        return f"<Landmarks: {n} specimens of {k} landmarks in {m}-D{labels}{notes}>"

    @property
    def complete(self) -> Array:
        """For each specimen, whether it has all its landmarks."""
        return np.logical_not(np.isnan(self.coordinates).any(axis=(1, 2)))

    def place(self, index: int) -> str:
        """Return the file and the id of a specimen, for messages.

        Parameters
        ----------
        index : int
            The specimen's position, from 0.

        Returns
        -------
        str
            Such as ``wings.tps, specimen 'a'``.
        """
        return f"{self.source}, specimen {self.name(index)}"

    def name(self, index: int) -> str:
        """Return a specimen's id in quotes, with its image if others have that id too.

        Parameters
        ----------
        index : int
            The specimen's position, from 0.

        Returns
        -------
        str
            Such as ``'0' in 'left.jpg'``.
        """
        image = self.labels["IMAGE"][index] if "IMAGE" in self.labels else ""
        shared = image and self.ids.count(self.ids[index]) > 1
        return quoted(self.ids[index]) + (f" in {quoted(image)}" if shared else "")

    @content_of("name")
    def label(self, name: str) -> Array:
        """Return the values of a label.

        Parameters
        ----------
        name : str
            The label. Case, spaces and punctuation do not count.

        Returns
        -------
        ndarray of str, shape (n,)
            Each specimen's value, as the file has it.

        Raises
        ------
        SymgeoError
            If there is no such label, or its column has several values for one specimen.
        """
        for own in [name, *self.labels, *self._refused]:
            if own in self.labels and plain_name(own) == plain_name(name):
                return self.labels[own]
            if own in self._refused and plain_name(own) == plain_name(name):
                raise SymgeoError(self._refused[own])
        known = f"its labels are {', '.join(map(quoted, self.labels))}" if self.labels else ""
        raise SymgeoError(f"{self.source} has no label {quoted(name)}; {known or 'it has none'}")

    def groups(self, by: str) -> dict[str, Landmarks]:
        """Split the specimens by a label.

        Parameters
        ----------
        by : str
            The label. Values that differ only in case are one group, unless they may be genotypes.

        Returns
        -------
        dict of str to Landmarks
            The groups, as they first appear. Specimens whose label is empty or ``NA`` go under
            ``""``.

        Raises
        ------
        SymgeoError
            If there is no such label, or its column has several values for one specimen.
        """
        members: dict[str, list[int]] = {}
        for i, name in enumerate(self.group_names(by)):
            members.setdefault(name, []).append(i)
        return {name: self[index] for name, index in members.items()}

    @content_of("by")
    def group_names(self, by: str) -> list[str]:
        """Return the group of each specimen.

        Parameters
        ----------
        by : str
            The label whose values make the groups.

        Returns
        -------
        list of str
            The n names. Female and female are one, under the commoner spelling. No group is ``""``.

        Raises
        ------
        SymgeoError
            If there is no such label, or its column has several values for one specimen.
        """
        values, spellings = list(map(str, self.label(by))), {"": ""}
        names = {
            value: spellings.setdefault(canonical(value), value)
            for value, _ in Counter(values).most_common()
        }
        return [names[value] for value in values]

    @content_of("path")
    def join(self, path: FilePath, *, encoding: str | None = None) -> Landmarks:
        """Return these specimens with a table's other columns as further labels.

        Rows are matched by id, or by a label such as ``IMAGE`` where ids do not tell the specimens
        apart. Rows for other specimens are passed over.

        Parameters
        ----------
        path : str or path
            A file of delimited text, with a row for each specimen.
        encoding : str, optional
            Such as ``"cp1251"``. Needed for text that is not in UTF-8, UTF-16 with a byte-order
            mark, or Windows' Latin-1.

        Returns
        -------
        Landmarks
            The same specimens. A column replaces any label of the same name.

        Raises
        ------
        SymgeoError
            If the table cannot be read, or a specimen has no row or several that differ.
        """
        table = read_table(path, encoding=encoding)
        if not any(table.names):
            table = replace(table, names=("id", "group")[: len(table.names)] + table.names[2:])
        key, rows = self._matching_rows(table)
        added = {
            name or f"column {j + 1}": np.array(table.text(j), dtype=object)[rows]
            for j, name in enumerate(table.names)
            if j != key and j not in table.row_names
        }
        replaced = set(map(plain_name, added))
        kept = {name: own for name, own in self.labels.items() if plain_name(name) not in replaced}
        return replace(self, labels=added | kept)

    def _id_column(self, table: Table) -> int:
        """Return the column that is named as ids are, or else the first."""
        named, first = table.find(*ID_NAMES, "name"), len(table.row_names)
        if named is not None or not first:
            return named or 0
        # Row names may only count the rows, and then fit any ids that count as well.
        shared = set(map(canonical, self.ids)).intersection(map(canonical, table.text(first)))
        if 2 * len(shared) > min(len(self), len(table)) and first + 1 < len(table.names):
            return first
        return next((j for j in table.row_names if not table.counts_rows(j)), first - 1)

    def _matching_rows(self, table: Table) -> tuple[int, list[int]]:
        """Return the column that identifies the specimens, and each specimen's row."""
        id_column = self._id_column(table)
        pairs = [(id_column, self.ids)]
        for name, values in self.labels.items():
            found = table.find(name)
            if found is not None or name == "IMAGE":
                pairs.append((id_column if found is None else found, values.tolist()))
        forms: list[Callable[[str], str]] = [str, canonical]
        failures = []
        for compared, (column, keys) in product(forms, pairs):
            try:
                listed = list(map(compared, table.text(column)))
                return column, self._rows_of(list(map(compared, keys)), listed, table)
            except SymgeoError as failure:
                failures.append(failure)
        raise failures[0]

    def _rows_of(self, keys: list[str], listed: list[str], table: Table) -> list[int]:
        if listed == keys:
            return list(range(len(keys)))
        key, count = Counter(keys).most_common(1)[0]
        if count > 1:
            raise SymgeoError(
                f"{self.source} has {count} specimens with the id {quoted(key)}, so {table.source} "
                "cannot be joined by id; give it a column of IMAGE names, or a row for each "
                "specimen in the file's order"
            )
        rows: dict[str, int] = {}
        for i, key in enumerate(listed):
            first = rows.setdefault(key, i)
            if key and first != i and table.cells[first].tolist() != table.cells[i].tolist():
                raise SymgeoError(
                    f"{table.place(i)}: {quoted(key)} has another row on line {table.lines[first]}"
                )
        if absent := [key for key in keys if key not in rows]:
            others = f", nor for {len(absent) - 1} more" if absent[1:] else ""
            raise SymgeoError(f"{table.source} has no row for specimen {quoted(absent[0])}{others}")
        return [rows[key] for key in keys]
