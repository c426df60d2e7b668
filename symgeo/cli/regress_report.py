"""What ``symgeo regress`` prints."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from symgeo._core import Array, precision, read_level
from symgeo.cli import regress_values
from symgeo.cli.regress_columns import Columns
from symgeo.errors import SymgeoError
from symgeo.manifolds import SO
from symgeo.regression import Region, axis_angle, from_latlon, regress, to_latlon
from symgeo.tables import Table
from symgeo.tables.interface import printable

_LISTED = 12
_MISFIT = 0.25
"""The share of the directions' scatter that a rotation may leave in columns of unknown meaning."""
_SUBJECTS = {"x and y": "the pairs", "x": "--from", "y": "--to"}
"""What the command calls the arguments of `regress`."""
_NO_TURN = 1e-14
"""A smaller angle is rounding, and so is its axis."""


class Report:
    """The rotation that fits a table."""

    def __init__(
        self, table: Table, columns: Columns, loss: str, level: float, unit: str | None
    ) -> None:
        self.table, self.columns, self.loss, self.level = table, columns, loss, read_level(level)
        self.on_globe = len(columns.source) == 2
        self.rows, x, y, weights = regress_values.read(table, columns, unit)
        self.left_out = np.delete(table.lines, self.rows).tolist()
        with self._by_line():
            self.x, self.y = (from_latlon(*v.T) if self.on_globe else v for v in (x, y))
            self.fit = regress(self.x, self.y, SO(3), loss, weights)
        # Whoever gives a unit expects angles, so columns that are read as vectors may be none.
        if columns.doubtful or (unit and not self.on_globe):
            self._require_related()
        self.axis, self.angle = axis_angle(self.fit.matrix)
        self.region: Region | None = None
        try:
            self.region = self.fit.region(level)
        except SymgeoError as error:
            self.excuse = error.reason.replace("x has", "the table has")

    def _require_related(self) -> None:
        """Raise unless the numbers are directions, as unit lengths or a close fit would show."""
        lengths = [np.hypot.reduce(v, axis=1, keepdims=True) for v in (self.x, self.y)]
        if not self.on_globe and np.allclose(lengths, 1, rtol=0, atol=0.01):
            return
        x, y = (precision.ratio(v, r) for v, r in zip((self.x, self.y), lengths, strict=True))
        misfit = np.square(self.fit.predict(x) - y).sum(axis=1).mean()
        if misfit > _MISFIT * (x.var(axis=0) + y.var(axis=0)).sum():
            raise SymgeoError(
                f"{self.table.source}: neither the names of the columns nor their numbers show two "
                f"directions; {self.table.describe()}. Choose with --from and --to"
            )

    @contextmanager
    def _by_line(self) -> Iterator[None]:
        """Restate an error in terms of the file."""
        try:
            yield
        except SymgeoError as error:
            place, reason = self.table.source, error.reason
            if isinstance(error.index, int):
                place = self.table.place(self.rows[error.index])
            terms = dict(zip(("latitude", "longitude"), self.columns.terms, strict=True))
            for ours, theirs in (_SUBJECTS | terms).items():
                if reason.startswith(f"{ours} "):
                    reason = theirs + reason.removeprefix(ours)
                    break
            raise type(error)(f"{place}: {reason}") from None

    def _names(self, columns: Iterable[int]) -> list[str]:
        return [self.table.names[j] or f"column {j + 1}" for j in columns]

    def _direction(self, vector: Array) -> str:
        if not self.on_globe:
            return _row(vector)
        (up, around), terms = np.round(to_latlon(vector), 5) + 0, self.columns.terms
        # Declinations and trends run from 0 to 360.
        around = around if terms[1] == "longitude" else around % 360
        return f"{terms[0]} {up:.5f}°, {terms[1]} {around:.5f}°"

    def text(self) -> str:
        """Return the report for a reader."""
        source, target, weights, *_ = self.columns
        origin, image = (", ".join(self._names(columns)) for columns in (source, target))
        weighted = "" if weights is None else f", weighted by {self._names([weights])[0]}"
        spread, labels = self.fit.loss**0.5, ("matrix", "", "")
        residual = f"{np.degrees(spread):.4g}°" if self.loss == "geodesic" else f"{spread:.4g}"
        lines = [
            f"{self.table.source}: {len(self.x)} pairs, from ({origin}) to ({image}){weighted}",
            *self._left_out_lines(),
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

    def _left_out_lines(self) -> Iterator[str]:
        if lines := self.left_out:
            more = f" and {len(lines) - _LISTED} others" * (len(lines) > _LISTED)
            listed = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_LISTED]))}{more}"
            yield f"  Left out for missing values: {len(lines)} more ({listed})"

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
        source, target, weights, *_ = self.columns
        results: dict[str, Any] = {
            "pairs": len(self.x),
            "lines_left_out_for_missing_values": self.left_out,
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
