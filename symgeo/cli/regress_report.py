"""What ``symgeo regress`` prints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from symgeo._core import Array, precision, read_level
from symgeo.cli.output import listed, print_line
from symgeo.cli.regress_columns import Columns, read
from symgeo.errors import SymgeoError
from symgeo.manifolds import SO
from symgeo.regression import Region, axis_angle, from_latlon, regress, to_latlon
from symgeo.regression.interface import LossName
from symgeo.tables import Table

_MISFIT = 0.25
"""The share of the directions' scatter that a rotation may leave in columns of unknown meaning."""
_NO_TURN = 1e-14
"""A smaller angle is rounding, and so is its axis."""


class RotationReport:
    """The rotation that fits a table."""

    def __init__(
        self, table: Table, columns: Columns, loss: LossName, level: float, unit: str | None
    ) -> None:
        self.table, self.columns, self.loss, self.level = table, columns, loss, read_level(level)
        names = [name or f"column {j + 1}" for j, name in enumerate(table.names)]
        self.origin, self.image = ([names[j] for j in c] for c in (columns.source, columns.target))
        self.weight = None if columns.weights is None else names[columns.weights]
        self.on_globe = len(columns.source) == 2
        rows, directions, weights = read(table, columns, unit)
        self.left_out = np.delete(table.lines, rows).tolist()
        try:
            self.x, self.y = (from_latlon(*v.T) if self.on_globe else v for v in directions)
            self.fit = regress(self.x, self.y, SO(3), loss, weights)
        except SymgeoError as error:
            place = table.place(rows[error.index]) if isinstance(error.index, int) else table.source
            terms = dict(zip(("latitude", "longitude"), columns.terms, strict=True))
            reason = _restated(error, {"x": "--from", "y": "--to"} | terms)
            raise type(error)(f"{place}: {reason}") from None
        # Whoever gives a unit expects angles, so columns that are read as vectors may be none.
        if columns.doubtful or (unit and not self.on_globe):
            self._require_related()
        self.axis, self.angle = axis_angle(self.fit.matrix)
        self.region: Region | None = None
        try:
            self.region = self.fit.region(level)
        except SymgeoError as error:
            self.why_no_region = _restated(error, {"x": "the table"})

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

    def _direction(self, vector: Array) -> str:
        if not self.on_globe:
            return _row(vector)
        (up, around), terms = np.round(to_latlon(vector), 5) + 0, self.columns.terms
        # Declinations and trends run from 0 to 360.
        around = around if terms[1] == "longitude" else around % 360
        return f"{terms[0]} {up:.5f}°, {terms[1]} {around:.5f}°"

    def print(self) -> None:
        """Print the report for a reader."""
        origin, image = ", ".join(self.origin), ", ".join(self.image)
        weighted = "" if self.weight is None else f", weighted by {self.weight}"
        title = f"{self.table.source}: {len(self.x)} pairs, from ({origin}) to ({image})"
        print_line(title + weighted)
        if count := len(self.left_out):
            lines = f"line{'s' * (count > 1)} {listed(self.left_out)}"
            print_line(f"Left out for missing values: {count} more ({lines})", indent=2)
        spread = self.fit.loss**0.5
        residual = f"{np.degrees(spread):.4g}°" if self.loss == "geodesic" else f"{spread:.4g}"
        _print_section(
            f"Rotation, by the {self.loss} loss",
            *zip(("matrix", "", ""), map(_row, self.fit.matrix), strict=True),
            ("axis", self._direction(self.axis) if self.angle > _NO_TURN else "any"),
            ("angle", f"{np.degrees(self.angle):.6f}°, right-handed about the axis"),
            ("residual", f"{residual}, root mean square"),
        )
        if self.region is None:
            _print_section(f"No confidence region: {self.why_no_region}.")
            return
        semi_axes = zip(np.degrees(self.region.semi_axes), self.region.axes.T, strict=True)
        _print_section(
            f"{100 * self.level:.10g}% confidence region: a further turn, within these semi-axes",
            *((f"{length:#.4g}°", f"about {self._direction(axis)}") for length, axis in semi_axes),
        )

    def record(self) -> dict[str, Any]:
        """Return the report for a program. Angles are in radians unless named otherwise."""
        fit, region, turns = self.fit, self.region, self.angle > _NO_TURN
        members = "level", "covariance", "radius", "semi_axes", "axes"
        return {
            "pairs": len(self.x),
            "lines_left_out_for_missing_values": self.left_out,
            "from": self.origin,
            "to": self.image,
            "weights": self.weight,
            "loss": self.loss,
            "mean_loss": fit.loss,
            "matrix": fit.matrix,
            "axis": self.axis if turns else None,
            "axis_latlon_degrees": to_latlon(self.axis) if turns else None,
            "angle": self.angle,
            "angle_degrees": np.degrees(self.angle),
            "certified": fit.certified,
            "region": region and {name: getattr(region, name) for name in members},
        }


def _restated(error: SymgeoError, subjects: Mapping[str, str]) -> str:
    """Return an error's reason, with the argument that it begins with in the command's terms."""
    name = error.argument or ""
    return error.reason.replace(f"{name} ", f"{subjects.get(name, name)} ", 1)


def _print_section(title: str, *rows: tuple[str, str]) -> None:
    """Print a blank line, a title, and labelled values that are never folded."""
    print_line()
    print_line(title)
    for label, value in rows:
        print_line(f"{label:<8} {value}", indent=2)


def _row(vector: Array) -> str:
    return " ".join(f"{entry:12.9f}" for entry in vector.round(9) + 0)
