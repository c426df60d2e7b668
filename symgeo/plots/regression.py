"""The figure of a fitted rotation: the pairs on the globe, the residuals and the region."""

from __future__ import annotations

from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from symgeo._core import Array, precision
from symgeo.errors import SymgeoError
from symgeo.plots.canvas import figure
from symgeo.regression import Region, axis_angle, to_latlon
from symgeo.regression.interface import Estimate

_SHOWN = 1500
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#999999"


def plot_rotation(fit: Estimate, x: Any, y: Any, level: float = 0.95) -> Any:
    """Return a matplotlib figure of one fit over SO(3), from `regress` or `bayes_regress`.

    It shows the directions of x, γx and y on the globe, the angles between the last two, and
    the region's shadows on the coordinate planes. At most 1500 pairs are drawn on the globe.

    >>> from symgeo import SO
    >>> from symgeo.regression import regress
    >>> x, noise = np.random.default_rng(0).standard_normal((2, 30, 3))
    >>> len(plot_rotation(regress(x, x + noise / 20, SO(3)), x, x + noise / 20).axes)
    3
    """
    if fit.matrix.shape != (3, 3) or np.ndim(x) != 2 or np.shape(x) != np.shape(y):
        raise SymgeoError("fit must be of one 3×3 rotation, and x and y of shape (pairs, 3)")
    x, y = precision.read(x, "x"), precision.read(y, "y")
    pointing = x.any(axis=1) & y.any(axis=1)
    x, y = (v[pointing] / np.hypot.reduce(v[pointing], axis=1, keepdims=True) for v in (x, y))
    picture, fitted = figure(11, 5.2), fit.predict(x)
    panels = picture.subplot_mosaic(
        "GA;GR", width_ratios=[5, 2], per_subplot_kw={"G": {"projection": "mollweide"}}
    )
    shown = np.random.default_rng(0).permutation(len(x))[:_SHOWN]
    _globe(panels["G"], x[shown], fitted[shown], y[shown], axis_angle(fit.matrix))
    chords = (np.linalg.norm(y + sign * fitted, axis=1) for sign in (-1, 1))
    angles = np.degrees(2 * np.arctan2(*chords))
    panels["A"].hist(
        angles, bins=min(40, 4 + int(len(x) ** 0.5)), range=(0, angles.max()), color=_BLUE
    )
    panels["A"].set(title="Residuals", xlabel="angle from fitted to observed (°)", ylabel="pairs")
    panels["R"].set_axis_off()
    with suppress(SymgeoError):  # Too few pairs give no region.
        _shadows(panels["R"], fit.region(level))
    return picture


def _places(vectors: Array) -> Array:
    """Return longitudes and latitudes in radians, as the map takes them."""
    return np.radians(to_latlon(vectors)[::-1])


def _globe(panel: Any, x: Array, fitted: Array, y: Array, turn: tuple[Array, float]) -> None:
    size, (axis, angle) = 5 if len(x) < 200 else 2, turn
    links = np.stack([_places(fitted), _places(y)], axis=1)
    # A link across the date line would run the whole width of the map.
    panel.plot(*links[..., abs(links[0, 0] - links[0, 1]) < np.pi], color=_ORANGE, linewidth=0.6)
    panel.plot(*_places(x), "o", color=_GREY, markersize=size - 1, label="from")
    panel.plot(
        *_places(fitted), "o", color=_BLUE, markersize=size, fillstyle="none", label="fitted"
    )
    panel.plot(*_places(y), "o", color=_ORANGE, markersize=size - 1, label="observed")
    if angle > 1e-14:
        panel.plot(*_places(axis), "k*", markersize=12, label="axis")
    panel.set_title(f"A rotation by {np.degrees(angle):.4g}°", pad=14)
    panel.set_longitude_grid(60)
    panel.set_latitude_grid(30)
    panel.grid(alpha=0.3)
    panel.tick_params(labelsize=8, labelcolor="#555555")
    panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.03), ncols=4, frameon=False)


def _shadows(panel: Any, region: Region) -> None:
    turns = np.linspace(0, 2 * np.pi, 200)
    semi_axes = np.degrees(region.axes * region.semi_axes)
    for plane, style in zip(combinations(range(3), 2), ("-", "--", ":"), strict=True):
        directions, lengths, _ = np.linalg.svd(semi_axes[[*plane]])
        outline = (directions * lengths) @ [np.cos(turns), np.sin(turns)]
        panel.plot(*outline, style, color=_BLUE, label=", ".join("xyz"[i] for i in plane))
    panel.set_axis_on()
    panel.set_aspect("equal", adjustable="datalim")
    panel.set(
        title=f"{100 * region.level:.10g}% region",
        xlabel="turn about the first axis (°)",
        ylabel="about the second (°)",
    )
    panel.legend(fontsize=8, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
