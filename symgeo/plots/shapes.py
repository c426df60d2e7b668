"""The figure of a shape analysis: aligned specimens, their mean, scores and principal modes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from symgeo._core import Array
from symgeo.plots.canvas import figure
from symgeo.shapes import Analysis, ShapePCA
from symgeo.tables.interface import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Groups = dict[str, tuple[Array, dict[str, str]]]
"""The positions of each group's specimens, and the style in which they are drawn."""

_SHOWN = 2000
"""More specimens than this would only hide each other."""
_MODES = 3
_ARROW = 0.09
"""The longest arrow of a mode, as a fraction of the mean's length."""
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b"
_MARKERS = "o^sD"


def plot_shapes(analysis: Analysis) -> Figure:
    """Return a matplotlib figure of an analysis.

    Above are the aligned specimens with their mean, and their first two scores. Below, each
    principal mode moves the landmarks and bends a grid. A long shape lies across the page, and a
    3-D shape is seen from two sides. At most 2000 specimens are drawn.

    Parameters
    ----------
    analysis : Analysis
        The result of `symgeo.shapes.analyse`.

    Returns
    -------
    matplotlib.figure.Figure
        A figure that needs no screen. Its method ``savefig`` writes it.

    Raises
    ------
    SymgeoError
        If matplotlib is not installed.

    Examples
    --------
    >>> from symgeo.shapes import analyse, simulated_sample
    >>> len(plot_shapes(analyse(simulated_sample(), "habitat")).axes)
    5
    """
    pca, data = analysis.pca, analysis.pooled.data
    views, modes = _views(pca.mean), range(min(_MODES, len(pca.modes)))
    layout = [[f"view {v}"] * 2 + ["scores"] for v in range(len(views))]
    layout += [
        [f"mode {j} {v}" if j in modes else "." for j in range(3)] for v in range(len(views))
    ]
    rows = len(views) * (2 if modes else 1)
    picture = figure(11, 7.5 if len(views) == 1 else 10)
    panels = picture.subplot_mosaic(
        layout[:rows], height_ratios=np.repeat([3, 2], len(views))[:rows]
    )
    shown = np.sort(np.random.default_rng(0).permutation(len(data))[:_SHOWN])
    groups = _members(analysis, shown)
    for v, view in enumerate(views):
        _specimens(panels[f"view {v}"], pca, view, groups)
    for j in modes:
        # Real variation is often too small to see, so it is drawn to a size and labelled.
        longest = pca.deviations[j] * np.linalg.norm(pca.modes[j], axis=1).max()
        times = float(f"{_ARROW * np.ptp(pca.mean @ views[0]) / longest:.1g}")
        for v, view in enumerate(views):
            shift = times * pca.deviations[j] * pca.modes[j]
            _mode(panels[f"mode {j} {v}"], pca.mean @ view, shift @ view, grid=len(views) == 1)
        title = f"Mode {j + 1}: {pca.explained[j]:.1%} of variance, drawn at +{times:g} SD"
        panels[f"mode {j} 0"].set_title(title, fontsize=10)
    part = f" ({len(shown)} drawn)" * (len(shown) < len(data))
    panels["view 0"].set_title(f"Aligned specimens{part} and their mean", fontsize=11)
    if len(views) > 1:
        panels["view 1"].set_title("The same, turned a quarter about the long axis", fontsize=11)
    handles = _scores(panels["scores"], pca.scores, pca.explained, groups)
    if analysis.groups:
        # The names go in afterwards, as matplotlib 3.9 drops a label that starts with "_".
        blanks = [""] * len(groups)
        legend = picture.legend(
            handles, blanks, loc="outside lower center", ncols=min(len(groups), 4), frameon=False
        )
        for text, name in zip(legend.get_texts(), groups, strict=True):
            text.set(text=printable(name)[:30], parse_math=False)
    left = len(analysis.incomplete)
    title = f"{printable(Path(data.source).name)}: {len(data)} specimens"
    title += f", and {left} left out for missing landmarks" * bool(left)
    picture.suptitle(title, parse_math=False, fontweight="bold")
    return picture


def _views(mean: Array) -> list[Array]:
    """Return projections on the mean's principal axes. None of them mirrors it."""
    spreads, axes = (part[..., ::-1] for part in np.linalg.eigh(mean.T @ mean))
    if len(axes) == 2 and spreads[0] < 2 * spreads[1]:
        return [np.eye(2)]
    axes[:, 0] *= 1 if axes[0, 0] >= 0 else -1
    axes[:, -1] *= np.sign(np.linalg.det(axes))
    return [axes[:, [0, j]] for j in range(1, len(axes))]


def _members(analysis: Analysis, shown: Array) -> Groups:
    """Return each group's specimens and style. The rest, if styles run out, are grey."""
    members, rest = {}, np.ones(len(shown), dtype=bool)
    names = analysis.pooled.data.group_names(analysis.by) if analysis.by else []
    for i, name in enumerate(list(analysis.groups)[: len(_COLOURS) * len(_MARKERS)]):
        own = np.array([names[j] == name for j in shown])
        style = {"color": _COLOURS[i % len(_COLOURS)], "marker": _MARKERS[i % len(_MARKERS)]}
        members[name], rest = (shown[own], style), rest & ~own
    if rest.any():
        members["(others)"] = shown[rest], {"color": "0.55" if members else _COLOURS[0]}
    return members


def _specimens(panel: Any, pca: ShapePCA, view: Array, groups: Groups) -> None:
    """Draw the landmarks of the aligned specimens, and those of the mean with their numbers."""
    mean = pca.mean @ view
    for index, style in groups.values():
        points = (pca.aligned[index] @ view).reshape(-1, 2)
        panel.scatter(
            *points.T, s=9, alpha=0.55, linewidths=0, rasterized=len(points) > 5000, **style
        )
    panel.scatter(*mean.T, s=40, marker="+", color="black", linewidths=1.2, zorder=3)
    for i, point in enumerate(mean if len(mean) <= 40 else ()):
        panel.annotate(i + 1, point, (7, 7), textcoords="offset points", fontsize=9, zorder=4)
    panel.set_aspect("equal", adjustable="datalim")
    panel.margins(0.1)
    panel.set(xticks=[], yticks=[])
    panel.spines[:].set_color("0.8")


def _scores(panel: Any, scores: Array, shares: Array, groups: Groups) -> list[Any]:
    """Draw the first two scores, and return each group's handle for the legend."""
    padded = np.hstack([scores[:, :2], np.zeros((len(scores), 2))])[:, :2]
    for j, name in enumerate(["xlabel", "ylabel"][: len(shares)]):
        panel.set(**{name: f"mode {j + 1} ({shares[j]:.1%})"})
    panel.set_title("Principal component scores", fontsize=11)
    panel.set_aspect("equal", adjustable="datalim")
    panel.locator_params(nbins=5)
    panel.spines[["top", "right"]].set_visible(False)
    return [
        panel.scatter(*padded[index].T, s=22, alpha=0.75, linewidths=0, **style)
        for index, style in groups.values()
    ]


def _mode(panel: Any, mean: Array, shift: Array, grid: bool) -> None:
    """Draw arrows from the mean, over the thin-plate spline that carries a grid along them."""
    if grid and np.linalg.svd(mean, compute_uv=False)[1] > 1e-6:
        from scipy.interpolate import RBFInterpolator

        spline = RBFInterpolator(mean, mean + shift, smoothing=1e-8)
        cell = np.ptp(mean, axis=0).max() / 12
        ticks = (np.arange(x.min() - cell, x.max() + 1.5 * cell, cell / 4) for x in mean.T)
        lattice = np.stack(np.meshgrid(*(t[: len(t) - (len(t) - 1) % 4] for t in ticks)), axis=-1)
        bent = spline(lattice.reshape(-1, 2)).reshape(lattice.shape)
        for lines in bent[::4], bent.swapaxes(0, 1)[::4]:
            panel.plot(*lines.T, color="0.82", linewidth=0.6, zorder=0)
    panel.scatter(*mean.T, s=14, facecolor="white", edgecolor="black", linewidths=0.7)
    panel.quiver(
        *mean.T, *shift.T, angles="xy", scale_units="xy", scale=1, color="#b2182b", width=0.006
    )
    panel.update_datalim(mean + shift)
    panel.set_aspect("equal", adjustable="datalim")
    panel.margins(0.06)
    panel.set_axis_off()
