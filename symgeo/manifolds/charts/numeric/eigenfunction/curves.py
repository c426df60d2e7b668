"""The eigenfunction on a closed curve, by polynomials on cells that follow its detail.

For any positive ω the top eigenvalue lies between the least and the greatest of (4Δω + Vω)/ω
(Barta's inequality). Cells are halved until those agree, at nodes that the solution did not use.
"""

from __future__ import annotations

import numpy as np
import scipy
from numpy.polynomial import legendre

from symgeo._core import Array
from symgeo._solvers import gauss_legendre
from symgeo.errors import NotConverged, Progress
from symgeo.manifolds.charts.numeric.eigenfunction.operator import MAX_CELLS, SchroedingerOperator
from symgeo.manifolds.charts.numeric.eigenfunction.pencil import NEGLIGIBLE, Eigenpair, Pencil

DEGREE = 16
NODES, CHECKS = 24, 37
"""The Gauss nodes of a cell for the matrices, and for the check."""
BRACKET = 1e-8
"""The relative width of Barta's bracket. The error of Rayleigh's quotient is of second order."""
ROUNDED = 1e-4
"""A bracket below this that halving does not narrow comes from rounding in the embedding."""
FINEST = 2.0**-34
"""The narrowest cell, relative to the box. It is reached only where the curvature is not smooth."""
MAX_ROUNDS = 48


def _shapes() -> Array:
    """Return the Legendre series, in columns, of 1, (1 + x)/2 and polynomials that vanish at ±1.

    With these the derivative comes from the difference of the end values, which does not cancel.
    """
    shapes = np.eye(DEGREE + 1) - np.eye(DEGREE + 1, k=2)
    shapes[:2, 1] = 0.5
    return shapes


def _rule(
    operator: SchroedingerOperator, edges: Array, count: int
) -> tuple[Array, Array, Array, Array, Array]:
    """Return Gauss nodes x in (−1, 1) and, by cell, weights, V, ds/dx and (d²s/dx²)/(ds/dx)."""
    (nodes, weights), half = gauss_legendre(count), np.diff(edges)[:, None] / 2
    places = edges[:-1, None] + half * (nodes + 1)
    potential, frame = operator.potential_at(places.reshape(1, -1))
    speed = frame.volume.reshape(places.shape) * half
    stretch = speed * frame.along(frame.accelerations[0, 0]).reshape(places.shape)
    weights = weights * speed
    return nodes, weights / weights.sum(), potential.reshape(places.shape), speed, stretch


def _span(cells: int) -> scipy.sparse.sparray:
    """Return the matrix from the values at the edges, and the rest, to the cells' coefficients."""
    here, unit = scipy.sparse.eye_array(cells), np.eye(DEGREE + 1)
    ahead = scipy.sparse.eye_array(cells, k=1) + scipy.sparse.eye_array(cells, k=1 - cells)
    parts = [(here, unit[:, :1]), (ahead - here, unit[:, 1:2]), (here, unit[:, 2:])]
    value, rise, inner = (scipy.sparse.kron(*part, format="csr") for part in parts)
    return scipy.sparse.hstack([value + rise, inner], format="csr")


def _solve(operator: SchroedingerOperator, edges: Array) -> Eigenpair:
    """Return Galerkin's eigenpair, with a Legendre series for each cell in a row."""
    nodes, weights, potential, speed, _ = _rule(operator, edges, NODES)
    shapes, cells = _shapes(), len(weights)
    values, slopes = (legendre.legval(nodes, legendre.legder(shapes, m)) for m in (0, 1))

    def products(functions: Array, factor: Array) -> scipy.sparse.sparray:
        blocks = (functions * factor[:, None]) @ functions.T
        return scipy.sparse.bsr_array((blocks, np.arange(cells), np.arange(cells + 1))).tocsr()

    matrix = products(values, weights * potential) - products(slopes, 4 * weights / speed**2)
    pencil = Pencil(matrix, products(values, weights), _span(cells))
    flat, scale = 1.0 * (np.arange(cells * DEGREE) < cells), (weights * potential).sum()
    pair = pencil.top(flat, potential.max() + scale, scale, values=cells)
    return pair._replace(series=pair.series.reshape(cells, -1) @ shapes.T)


def _check(operator: SchroedingerOperator, edges: Array, pair: Eigenpair) -> tuple[Array, float]:
    """Return the relative width of Barta's bracket by cell, and Rayleigh's quotient, afresh."""
    nodes, weights, potential, speed, stretch = _rule(operator, edges, CHECKS)
    root, slope, bend = (
        legendre.legval(nodes, legendre.legder(pair.series.T, m)) for m in range(3)
    )
    residual = 4 * (bend - slope * stretch) / speed**2 + (potential - pair.value) * root
    sizes = (pair.value + potential.max(axis=1, keepdims=True)) * (abs(root) + NEGLIGIBLE)
    widths = np.where(root.min(axis=1) > 0, (abs(residual) / sizes).max(axis=1), np.inf)
    widths[abs(root).min(axis=1) < NEGLIGIBLE] = 0
    energy = weights * (potential * root**2 - 4 * (slope / speed) ** 2)
    return widths, energy.sum() / (weights * root**2).sum()


def eigenpair_on_curve(
    operator: SchroedingerOperator, progress: Progress
) -> tuple[Eigenpair, Array]:
    """Return the top eigenpair, and the edges of the cells to which its series belong."""
    chart = operator.sampled.chart
    middle = chart.low / 2 + chart.high / 2
    edges = np.union1d(operator.smooth_cells(FINEST).low, [middle, chart.high])
    parents = np.full(len(edges) - 1, np.inf)
    for done in range(MAX_ROUNDS):
        progress(done, MAX_ROUNDS)
        pair = _solve(operator, edges)
        widths, value = _check(operator, edges, pair)
        stalled = (widths < ROUNDED) & (4 * widths > parents)
        broken = (widths > BRACKET) & ~stalled & (np.diff(edges) > FINEST * chart.width[0])
        if not broken.any():
            progress(MAX_ROUNDS, MAX_ROUNDS)
            return Eigenpair(value, pair.error + 4 * abs(value - pair.value), pair.series), edges
        parents = np.where(broken, widths, parents).repeat(1 + broken)
        edges = np.union1d(edges, (edges[:-1] + edges[1:])[broken] / 2)
        if len(edges) > MAX_CELLS:
            break
    reason = f"the least favourable prior is not resolved by {MAX_CELLS} cells"
    raise NotConverged(reason, argument="M")
