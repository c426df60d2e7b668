"""What ``symgeo regress`` prints."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from symgeo._algebra.precision import Array
from symgeo.cli.regress_columns import Columns
from symgeo.errors import SymgeoError
from symgeo.manifolds.families.groups import SO
from symgeo.regression import Region, axis_angle, from_latlon, regress, to_latlon
from symgeo.regression.region import read_level
from symgeo.tables import Table
from symgeo.tables.cells import printable

_RADIANS = [1.5708, 6.2832] * 2
_NO_TURN = 1e-14
"""A smaller angle is rounding, and so is its axis."""


class Report:
    """The rotation that fits a table."""

    def __init__(
        self, table: Table, columns: Columns, loss: str, level: float, unit: str | None
    ) -> None:
        self.table, self.columns, self.loss, self.level = table, columns, loss, read_level(level)
        self.on_globe = len(columns.source) == 2
        chosen = columns.source + columns.target
        numbers = self._degrees(chosen, unit) if self.on_globe else table.numbers(chosen)
        weights = None if columns.weights is None else table.numbers([columns.weights])[:, 0]
        with self._by_line():
            halves = np.split(numbers, 2, axis=1)
            self.x, self.y = (from_latlon(*half.T) if self.on_globe else half for half in halves)
            self.fit = regress(self.x, self.y, SO(3), loss, weights)
        self.axis, self.angle = axis_angle(self.fit.matrix)
        self.region: Region | None = None
        try:
            self.region = self.fit.region(level)
        except SymgeoError as error:
            self.excuse = str(error).replace("x has", "the table has")

    def _degrees(self, chosen: list[int], unit: str | None) -> Array:
        """Read latitudes and longitudes, which may carry a degree sign and a compass point."""
        table, signs = self.table, np.ones((len(self.table), 4))
        marked = False
        try:
            numbers = table.numbers(chosen)
        except SymgeoError:
            cells, marked = table.cells.copy(), True
            for i, (j, compass) in enumerate(zip(chosen, ["NS", "EW"] * 2, strict=True)):
                pattern = re.compile(rf"([-+−]?[\d.,]+) ?[°º]?|([\d.,]+) ?[°º]? ?([{compass}])")
                for row, cell in enumerate(table.text(j)):
                    if match := pattern.fullmatch(cell):
                        cells[row, j] = match[1] or match[2]
                        signs[row, i] = -1 if match[3] == compass[1] else 1
            numbers = signs * replace(table, cells=cells).numbers(chosen)
        names = " ".join(table.names[j] for j in chosen).lower()
        if unit == "radians" or (not unit and re.search(r"(?<![a-z])rad", names)):
            return np.degrees(numbers)
        if not (unit or marked or re.search("deg|°", names)) and (abs(numbers) <= _RADIANS).all():
            raise SymgeoError(
                f"the angles in {table.source} are all small enough to be radians; "
                "give --unit degrees or --unit radians"
            )
        return numbers

    @contextmanager
    def _by_line(self) -> Iterator[None]:
        """Restate an error in terms of the file."""
        try:
            yield
        except SymgeoError as error:
            message, _, index = str(error).partition(" (at index ")
            place = self.table.place(int(index[:-1])) if index else self.table.source
            for ours, theirs in (("x and y", "the pairs"), ("x", "--from"), ("y", "--to")):
                message = re.sub(f"^{ours} ", f"{theirs} ", message)
            raise SymgeoError(f"{place}: {message}") from None

    def _names(self, columns: Iterable[int]) -> list[str]:
        return [self.table.names[j] or f"column {j + 1}" for j in columns]

    def _direction(self, vector: Array) -> str:
        if self.on_globe:
            return "latitude {:.5f}°, longitude {:.5f}°".format(*np.round(to_latlon(vector), 5) + 0)
        return _row(vector)

    def text(self) -> str:
        """Return the report for a reader."""
        source, target, weights = self.columns
        origin, image = (", ".join(self._names(columns)) for columns in (source, target))
        weighted = "" if weights is None else f", weighted by {self._names([weights])[0]}"
        spread, labels = self.fit.loss**0.5, ("matrix", "", "")
        residual = f"{np.degrees(spread):.4g}°" if self.loss == "geodesic" else f"{spread:.4g}"
        lines = [
            f"{self.table.source}: {len(self.x)} pairs, from ({origin}) to ({image}){weighted}",
            "",
            f"Rotation, by the {self.loss} loss",
            *(f"  {a:<9}{_row(b)}" for a, b in zip(labels, self.fit.matrix, strict=True)),
            f"  axis     {self._direction(self.axis) if self.angle > _NO_TURN else 'any'}",
            f"  angle    {np.degrees(self.angle):.6f}°, right-handed about the axis",
            f"  residual {residual}, root mean square",
            "",
            *self._region_lines(),
        ]
        return "\n".join(map(printable, lines))

    def _region_lines(self) -> Iterator[str]:
        if self.region is None:
            yield f"No confidence region: {self.excuse}."
            return
        yield f"{100 * self.level:.10g}% confidence region: a further turn, within these semi-axes"
        for length, axis in zip(np.degrees(self.region.semi_axes), self.region.axes.T, strict=True):
            yield f"  {f'{length:#.4g}°':<8} about {self._direction(axis)}"

    def json(self) -> str:
        """Return the report for a program. Angles are in radians unless named otherwise."""
        fit, region, turns = self.fit, self.region, self.angle > _NO_TURN
        source, target, weights = self.columns
        results: dict[str, Any] = {
            "pairs": len(self.x),
            "from": self._names(source),
            "to": self._names(target),
            "weights": None if weights is None else self._names([weights])[0],
            "loss": self.loss,
            "mean_loss": fit.loss,
            "matrix": fit.matrix,
            "axis": self.axis if turns else None,
            "axis_latlon_degrees": to_latlon(self.axis) if turns else None,
            "angle": self.angle,
            "angle_degrees": np.degrees(self.angle),
            "certified": fit.certified,
            "region": region
            and {
                name: getattr(region, name)
                for name in ("level", "covariance", "radius", "semi_axes", "axes")
            },
        }
        return json.dumps(results, indent=2, default=np.ndarray.tolist)


def _row(vector: Array) -> str:
    return " ".join(f"{entry:12.9f}" for entry in vector.round(9) + 0)
