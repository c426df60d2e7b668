"""The figure of a fitted rotation: the pairs on the globe, the residuals and the region."""

from __future__ import annotations

from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from symgeo._core import Array, Numbers, Space, read_level
from symgeo.errors import SymgeoError
from symgeo.plots.canvas import figure
from symgeo.regression import Region, axis_angle, to_latlon
from symgeo.regression.interface import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN = 1500
"""The most pairs that are drawn on the globe."""
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#999999"


def plot_rotation(fit: Estimate, x: Numbers, y: Numbers, level: float = 0.95) -> Figure:
    """Draw a fitted rotation: the pairs on the globe, the residuals and the region.

    The globe shows the directions of x, γx and y, for at most 1500 pairs. A histogram shows the
    angles between γx and y. The third panel projects the region on the coordinate planes of the
    rotation vector, and is blank if the pairs are too few for one.

    Parameters
    ----------
    fit : Fit or BayesFit
        The result of `regress` or `bayes_regress` for one problem over SO(3).
    x, y : array_like of shape (pairs, 3)
        The design points and the responses. A pair with a zero vector is left out.
    level : float, default 0.95
        The probability of the region.

    Returns
    -------
    matplotlib.figure.Figure
        A figure that needs no screen. Its ``savefig`` writes it to a file.

    Raises
    ------
    SymgeoError
        If the fit is not of one rotation, the shapes are wrong, or matplotlib is not installed.

    Examples
    --------
    >>> from symgeo.regression import regress
    >>> x, noise = np.random.default_rng(0).standard_normal((2, 30, 3))
    >>> len(plot_rotation(regress(x, x + noise / 20, sg.SO(3)), x, x + noise / 20).axes)
    3
    """
    if not isinstance(fit, Estimate) or fit.matrix.shape != (3, 3):
        raise SymgeoError("fit must be of one 3×3 rotation", argument="fit")
    (x, pairs), (y, others) = map(Space(3, None).read, (x, y), "xy")
    if len(pairs) != 1 or pairs != others:
        raise SymgeoError("x and y must have the same shape, (pairs, 3)")
    x, y, level = x[..., 0], y[..., 0], read_level(level)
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
    bins = min(40, 4 + int(len(x) ** 0.5))
    panels["A"].hist(angles, bins, range=(0, angles.max()), color=_BLUE)
    panels["A"].set(title="Residuals", xlabel="angle from fitted to observed (°)", ylabel="pairs")
    panels["R"].set_axis_off()
    with suppress(SymgeoError):  # Too few pairs give no region.
        _projections(panels["R"], fit.region(level))
    return picture


def _places(vectors: Array) -> Array:
    """Return longitudes and latitudes in radians, as the map takes them."""
    return np.radians(to_latlon(vectors)[::-1])


def _globe(panel: Axes, x: Array, fitted: Array, y: Array, turn: tuple[Array, float]) -> None:
    """Draw the pairs, and the axis of a rotation that is more than rounding."""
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


def _projections(panel: Axes, region: Region) -> None:
    """Draw the outline of the ellipsoid on each coordinate plane of the rotation vector."""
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
