"""A picture of an anisotropic normal distribution on a surface, with data and paths."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from symgeo._core import Array, Numbers
from symgeo.errors import SymgeoError, brief, whole_number
from symgeo.frames import AnisotropicNormal
from symgeo.frames.interface import approximate_log_density
from symgeo.manifolds.interface import as_embedded
from symgeo.plots.canvas import figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NODES = 400
"""The most cells of a chart at which the density is computed rather than interpolated."""
FLOOR = 0.03
"""The part of the peak to which the tails need be right."""


def plot_diffusion(
    law: AnisotropicNormal, data: Numbers | None = None, *, paths: int = 8, resolution: int = 160
) -> Figure:
    """Return a picture of a distribution on a surface in three dimensions, seen from its mean.

    It shows the density, the principal axes, the data, and the most probable paths to those data
    that lie furthest out in different directions. What is hidden behind the surface is left out.
    Except on a sphere, the density is interpolated between at most 400 cells.

    Parameters
    ----------
    law : AnisotropicNormal
        A distribution on ``Sphere(3)``, or on an `Embedded` surface in three dimensions.
    data : array_like, shape (..., 3), optional
        Points of the surface.
    paths : int, default 8
        The number of directions in which a path is drawn, from 0 to 1000.
    resolution : int, default 160
        The number of cells along each coordinate, at most 500.

    Returns
    -------
    matplotlib.figure.Figure
        A figure that belongs to no window. Its ``savefig`` writes it.

    Raises
    ------
    SymgeoError
        If matplotlib is missing, the manifold is no such surface, or the data are not on it.

    Examples
    --------
    >>> from symgeo.frames import AnisotropicNormal
    >>> law = AnisotropicNormal(sg.Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
    >>> plot_diffusion(law, law.rvs(50, rng=0), resolution=12)
    <Figure size ...>
    """
    M = as_embedded(getattr(law, "manifold", None))
    if not M or (M.dim, M.shape) != (2, (3,)):
        reason = f"a plot needs a surface in three dimensions with a distribution, not {brief(law)}"
        raise SymgeoError(reason, argument="law")
    paths = whole_number(paths, "paths", 1000, least=0)
    picture = figure(6.4, 5.6)
    from matplotlib import cm, colors
    from matplotlib.collections import LineCollection, PolyCollection

    axes = np.linalg.svd(law.frame)[0].T
    mesh = _mesh(law, axes, 2 * whole_number(resolution, "resolution", 500) + 1)
    corners, centres = mesh[::2, ::2], mesh[1::2, 1::2].reshape(-1, 3)
    cells = np.stack([corners[:-1, :-1], corners[1:, :-1], corners[1:, 1:], corners[:-1, 1:]], 2)
    view = _View(axes, law.mean, cells.reshape(-1, 4, 3))
    density = _density(law, centres)
    warm = colors.LinearSegmentedColormap.from_list("warm", ["#fbfaf2", "#fed976", "#f0502d"])
    scale = cm.ScalarMappable(colors.PowerNorm(0.5, 0, density.max()), warm)
    shades = scale.to_rgba(density)[:, :3] * (0.7 + 0.3 * view.facing[:, None])
    order, panel = view.depths.argsort(), picture.add_subplot(aspect="equal")
    faces = view.flat(view.cells[order])
    panel.add_collection(PolyCollection(faces, color=shades[order], lw=0.4, label="density"))
    if data is not None:
        points = M.backend.read_points(data, "data")[0][..., 0]
        panel.scatter(*view.seen(points).T, s=5, color="0.15", lw=0, label="data")
        shown = points[np.isfinite(view.seen(points)[:, 0])]
        ends = _outermost(view.flat(shown) / law.sigma, shown, paths)
        curves = [view.seen(path) for path in _paths(law, ends)]
        label = "most probable paths"
        panel.add_collection(LineCollection(curves, color="tab:blue", lw=1.4, label=label))
    for axis, sigma, label in zip(axes, law.sigma, ["principal axes, ±σ", ""], strict=False):
        with suppress(SymgeoError):  # The axis may pass a boundary.
            line = M.exp(law.mean, np.linspace(-sigma, sigma, 21)[:, None] * axis)
            panel.plot(*view.seen(line).T, color="black", lw=2, label=label)
    panel.autoscale()
    panel.set_axis_off()
    handles = [h for h in panel.get_legend_handles_labels()[0] if h.get_label() != "density"]
    picture.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    picture.colorbar(scale, ax=panel, label="density", shrink=0.7)
    return picture


def _density(law: AnisotropicNormal, points: Array) -> Array:
    """Return the density as well as the eye can tell it."""
    if not law.manifold.chart:
        return law.pdf(points, tolerance=1)
    offsets = (points - law.mean) / law.sigma[0]
    distances = np.linalg.norm(offsets, axis=1)
    near = np.flatnonzero(distances <= max(4, np.sort(distances)[:9].max()))
    # Each node is the point that is furthest from those before it. They crowd about the mean.
    nodes, gaps = [near[distances[near].argmin()]], np.full(len(near), np.inf)
    while len(nodes) < min(NODES, len(near)):
        apart = np.linalg.norm(offsets[near] - offsets[nodes[-1]], axis=1)
        gaps = np.minimum(gaps, apart / (1 + distances[near]))
        nodes.append(near[gaps.argmax()])
    known = approximate_log_density(law, points[nodes], FLOOR)
    # The fourth root of the density is far smoother than the density, and falls to 0 like it.
    root = RBFInterpolator(offsets[nodes], np.exp(known / 4), kernel="linear")
    density = np.zeros(len(points))
    density[near] = root(offsets[near]).clip(0) ** 4
    return density


def _mesh(law: AnisotropicNormal, axes: Array, size: int) -> Array:
    """Return a grid of points that covers the surface."""
    M, share = law.manifold, np.linspace(0, 1, size)
    if M.chart:
        ranges = (float(low) + share * float(high - low) for _, low, high in M.chart.limits)
        grids = np.meshgrid(*ranges)
        named: dict[str, Any] = dict(zip(map(str, M.variables), grids, strict=True))
        return M.chart.embedding(**named)
    # Any other surface is a sphere. Its rings crowd about the mean, where the density is.
    angle, turn = np.meshgrid(np.pi * share**1.5, 2 * np.pi * share)
    across = np.stack([np.cos(turn), np.sin(turn)], axis=-1) @ axes[:2] * np.linalg.norm(law.mean)
    return np.cos(angle)[..., None] * law.mean + np.sin(angle)[..., None] * across


def _paths(law: AnisotropicNormal, ends: Array) -> list[Array]:
    """Return the most probable paths to those points that have one."""
    try:
        return list(law.most_probable_path(ends).points)
    except SymgeoError:
        return [path for end in ends[:, None] for path in _paths(law, end)] if len(ends) > 1 else []


def _outermost(places: Array, points: Array, count: int) -> Array:
    """Return the point that lies furthest out in each of some sectors of the plane."""
    if not count or not len(points):
        return points[:0]
    turn = 2 * np.pi * (np.arange(count) + 0.5) / count
    return points[np.unique((places @ [np.cos(turn), np.sin(turn)]).argmax(axis=0))]


class _View:
    """A parallel projection along the normal at the mean, from the side that is less hidden."""

    def __init__(self, axes: Array, mean: Array, cells: Array) -> None:
        self.axes, self.mean, self.cells = axes[:2], mean, cells
        centres = cells.mean(axis=1)
        self.toward = axes[2] * (1 if (centres.mean(axis=0) - mean) @ axes[2] < 0 else -1)
        self.depths, self.tree = centres @ self.toward, KDTree(self.flat(centres))
        diagonals = cells[:, 2] - cells[:, 0], cells[:, 3] - cells[:, 1]
        self.cell = np.linalg.norm(diagonals, axis=-1).max()
        normals = np.cross(*(diagonal / self.cell for diagonal in diagonals))
        self.facing = abs(normals @ self.toward) / (np.linalg.norm(normals, axis=1) + 1e-300)

    def flat(self, points: Array) -> Array:
        """Return places in the picture."""
        return (points - self.mean) @ self.axes.T

    def seen(self, points: Array) -> Array:
        """Return places in the picture, which are NaN where the surface is in front."""
        places = self.flat(points)
        distances, cells = self.tree.query(places, min(12, self.tree.n))
        heights = self.depths[cells] - (points @ self.toward)[:, None]
        hidden = (heights > 2 * self.cell + 6 * distances) & (distances < self.cell)
        return np.where(hidden.reshape(len(places), -1).any(axis=1)[:, None], np.nan, places)
