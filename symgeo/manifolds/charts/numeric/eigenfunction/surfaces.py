"""The eigenfunction on a closed surface, as a series in products of functions of one coordinate.

These are Fourier terms along a periodic axis and Chebyshev polynomials along another. The residual
is tested, on a finer grid, against every term that the grid can hold. The terms on which it is
largest join the series, so a ripple of high frequency brings in its harmonics and no others.
"""

from __future__ import annotations

import numpy as np
import scipy

from symgeo._core import Array, chunks
from symgeo._solvers import gauss_jacobi, trapezoid
from symgeo.errors import LimitExceeded, NotConverged, Progress
from symgeo.manifolds.charts.numeric.chart_frame import Parametrisation
from symgeo.manifolds.charts.numeric.eigenfunction.operator import DETAIL, SchroedingerOperator
from symgeo.manifolds.charts.numeric.eigenfunction.pencil import Eigenpair, Pencil

MAX_TERMS = 2200
MAX_NODES = 1_000_000
MAX_ALONG = 2048
"""The most nodes along one axis."""
MAX_WORK = 400_000_000
"""The most nodes times terms in one round, which then takes a few seconds."""
MAX_ROUNDS = 16
GOAL, ENOUGH = 1e-14, 1e-10
"""The relative error that is sought, and the one that is accepted when the terms run out."""


def basis(chart: Parametrisation, axis: int, terms: Array, u: Array) -> Array:
    """Return some functions along one axis and their derivatives, of shape (2, terms, items)."""
    t, width = (u - chart.low[axis]) / chart.width[axis], chart.width[axis]
    if chart.periodic[axis]:
        rates = 2 * np.pi * ((terms + 1) // 2)[:, None]
        angles = rates * t - np.pi / 2 * (terms % 2)[:, None]
        return np.stack([np.cos(angles), -np.sin(angles) * rates / width])
    values = np.polynomial.chebyshev.chebvander(2 * t - 1, terms.max() + 1).T
    slopes = np.polynomial.chebyshev.chebder(np.eye(len(values))[:, terms]).T @ values[:-1]
    return np.stack([values[terms], slopes * 2 / width])


class _Grid:
    """A product rule, with the operator's coefficients times the weights at its nodes."""

    def __init__(self, operator: SchroedingerOperator, counts: Array) -> None:
        if counts.prod() > MAX_NODES or counts.max() > MAX_ALONG:
            raise LimitExceeded(
                f"the curvature of {operator.manifold!r} has more detail than a grid of "
                f"{MAX_NODES} nodes, and {MAX_ALONG} along an axis, resolves",
                argument="M",
            )
        self.chart, self.counts, self.nodes, rules = operator.sampled.chart, counts, [], []
        for axis, count in enumerate(counts):
            t, weights = (trapezoid if self.chart.periodic[axis] else gauss_jacobi)(int(count))
            self.nodes.append(self.chart.low[axis] + self.chart.width[axis] * t)
            rules.append(weights)
        u, parts = np.reshape(np.meshgrid(*self.nodes, indexing="ij"), (2, -1)), []
        for part in chunks(u.shape[1], budget=20_000):
            potential, frame = operator.potential_at(u[:, part])
            inverse = np.einsum("ain,ajn->ijn", frame.mixing, frame.mixing).reshape(4, -1)
            parts.append(np.stack([potential, frame.volume, *inverse]))
        self.potential, volume, *inverse = np.concatenate(parts, axis=1).reshape(-1, *counts)
        self.weights = np.outer(*rules) * volume / (rules[0] @ volume @ rules[1])
        self.form = [((0, 0), (0, 0), self.weights * self.potential)]
        """The operator, as the orders of derivatives of two functions and their factor."""
        for k, entry in enumerate(inverse):
            self.form.append(((1 - k // 2, k // 2), (1 - k % 2, k % 2), -4 * self.weights * entry))

    def bases(self, terms: list[Array]) -> list[Array]:
        """Return the `basis` along each axis, at the nodes."""
        return [basis(self.chart, i, terms[i], self.nodes[i]) for i in range(2)]

    def matrices(self, terms: list[Array]) -> tuple[Array, Array]:
        """Return the operator and the mass, on all the products of these terms."""
        a, b = self.bases(terms)
        operator = sum(_products(a[i], b[j], f, a[k], b[m]) for (i, j), (k, m), f in self.form)
        return np.asarray(operator), _products(a[0], b[0], self.weights, a[0], b[0])

    def values(self, terms: list[Array], series: Array) -> Array:
        """Return a function at the nodes."""
        a, b = self.bases(terms)
        return a[0].T @ series @ b[0]

    def tested(self, terms: list[Array], series: Array, tests: list[Array]) -> Array:
        """Return the mean of (4Δ + V)ω times each product of the tests."""
        (a, b), (c, d) = self.bases(terms), tests
        return np.sum(
            [c[i] @ (f * (a[k].T @ series @ b[m])) @ d[j].T for (i, j), (k, m), f in self.form], 0
        )

    def defects(self, terms: list[Array], series: Array, target: Array, scale: float) -> Array:
        """Return what each pair of further terms would add, were (4Δ + V)ω to be the target.

        That is the square of the residual on their product, over its energy.
        """
        tests = self.bases([np.arange(count * 2 // 3 // 2 * 2 + 1) for count in self.counts])
        for axis in np.flatnonzero(~self.chart.periodic):
            # Tₖ − Tₖ₋₂ is zero on the faces, so it is continuous however they are glued.
            tests[axis][:, 2:] = tests[axis][:, 2:] - tests[axis][:, :-2]
        c, d = tests
        residual = self.tested(terms, series, tests) - c[0] @ (self.weights * target) @ d[0].T
        for axis in np.flatnonzero(~self.chart.periodic):
            np.moveaxis(residual, axis, 0)[:2] = 0
        energy = c[0] ** 2 @ (scale * self.weights) @ d[0].T ** 2
        for (i, j), (k, m), factor in self.form[1:]:
            energy -= (c[i] * c[k]) @ factor @ (d[j] * d[m]).T
        return residual**2 / energy


def _products(a: Array, b: Array, factor: Array, c: Array, d: Array) -> Array:
    """Return the matrix Σ factor·(aᵢ⊗bⱼ)·(cₖ⊗dₗ), by summing along one axis at a time."""
    if swapped := len(a) < len(b):
        a, b, factor, c, d = b, a, factor.T, d, c
    sums = np.array([(a * ((row * d) @ factor.T)[:, None]) @ c.T for row in b])
    return sums.transpose((0, 2, 1, 3) if swapped else (2, 0, 3, 1)).reshape(len(a) * len(b), -1)


def _span(operator: SchroedingerOperator, terms: list[Array]) -> Array:
    """Return the combinations that agree on glued faces. At a pole, the energy sees to that."""
    sampled, count = operator.sampled, len(terms[0]) * len(terms[1])
    chart, u = sampled.chart, sampled.crossings.u
    if not u.size:
        return scipy.sparse.eye_array(count, format="csr")
    twin = sampled.project_locally(chart.embedding(u)[0], 50, sampled.crossings.beyond).u
    here, there = (
        scipy.linalg.khatri_rao(*(basis(chart, i, terms[i], x[i])[0] for i in range(2)))
        for x in (u, twin)
    )
    vectors, jumps, _ = np.linalg.svd(here - there)
    rank = (jumps > 1e-7 * np.linalg.norm(here, 2)).sum()
    if 2 * rank > u.shape[1]:
        raise LimitExceeded(
            f"the least favourable prior has more than {u.shape[1] // 2} terms along a glued face",
            argument="M",
        )
    return vectors[:, rank:]


def _solve(
    operator: SchroedingerOperator, terms: list[Array], grid: _Grid, finer: _Grid
) -> tuple[Eigenpair, float, Array]:
    """Return Galerkin's eigenpair, and the relative errors of the rule and of the missing terms."""
    pencil, shape = Pencil(*grid.matrices(terms), _span(operator, terms)), [*map(len, terms)]
    scale = (grid.weights * abs(grid.potential)).sum() + 1 / grid.chart.size**2
    flat = pencil.span.T @ np.eye(1, shape[0] * shape[1])[0]
    coarse, noise, series = pencil.top(flat, grid.potential.max() + scale, scale)
    series, scale = series.reshape(shape), scale + abs(coarse)
    root = finer.values(terms, series)
    energy = (series * finer.tested(terms, series, finer.bases(terms))).sum()
    value = energy / (finer.weights * root**2).sum()
    defects = finer.defects(terms, series, value * root, scale)
    # The residual of ω is blind to a well in which ω is nearly zero. One step from the constant,
    # with a shift just above the eigenvalue, fills every well that could hold a rival.
    if ((finer.potential > value) & (root < 0.01 * root.max())).any():
        shift = coarse + 0.01 * scale
        solve = pencil.solver(shift)
        assert solve is not None
        filled = solve(pencil.span.T @ (pencil.mass @ (pencil.span @ flat)))
        other = (pencil.span @ filled).reshape(shape)
        target = shift * finer.values(terms, other) - 1
        defects += finer.defects(terms, other, target, scale) / pencil.norm(filled) ** 2
    # The terms are not orthogonal in energy, so their sum is only the order of the error.
    error = noise + 4 * abs(value - coarse) + 10 * defects.sum()
    return Eigenpair(value, error, series), abs(value - coarse) / scale, defects / scale


def _extended(chart: Parametrisation, terms: list[Array], defects: Array) -> list[Array]:
    """Return the terms with those added that mend the most, within `MAX_TERMS` products."""
    terms, offers = list(terms), []
    for axis in range(2):
        gains = defects.sum(axis=1 - axis)
        gains[terms[axis]] = 0
        offers += [(gain, axis, k) for k, gain in enumerate(gains) if gain > GOAL / 100]
    most = [2 * len(own) for own in terms]
    for _, axis, k in sorted(offers, reverse=True):
        # A sine comes with its cosine, and a polynomial with those of lower degree.
        wave = (k + 1) // 2 * 2
        more = np.union1d(terms[axis], [wave - 1, wave] if chart.periodic[axis] else range(k + 1))
        if len(more) <= most[axis] + 8 and len(more) * len(terms[1 - axis]) <= MAX_TERMS:
            terms[axis] = more
    return terms


def eigenpair_on_surface(operator: SchroedingerOperator, progress: Progress) -> Eigenpair:
    """Return the top eigenpair, with a coefficient for each product of functions of `basis`."""
    chart = operator.sampled.chart
    narrowest = operator.smooth_cells(1 / MAX_ALONG).width.min(axis=1)
    counts = (DETAIL * chart.width[:, 0] / narrowest).astype(int) + 24
    terms = [np.arange(1 if periodic else 9) for periodic in chart.periodic[:, 0]]
    for done in range(MAX_ROUNDS):
        progress(done, MAX_ROUNDS)
        counts = np.maximum(counts, [own[-1] * 3 // 2 + 12 for own in terms])
        grid, finer = _Grid(operator, counts), _Grid(operator, counts * 4 // 3 + 1)
        pair, quadrature, defects = _solve(operator, terms, grid, finer)
        solved, terms = terms, _extended(chart, terms, defects)
        if counts.prod() * len(terms[0]) * len(terms[1]) > MAX_WORK:
            break
        if quadrature > max(100 * GOAL, defects.sum()):
            counts = finer.counts
        elif defects.sum() < GOAL or [*map(len, terms)] == [*map(len, solved)]:
            break
    if quadrature + defects.sum() > ENOUGH:
        raise NotConverged(
            f"the least favourable prior is not resolved by {MAX_TERMS} terms, or by as many as "
            "its fine grid allows",
            argument="M",
        )
    progress(MAX_ROUNDS, MAX_ROUNDS)
    series = np.zeros([own[-1] + 1 for own in solved])
    series[np.ix_(*solved)] = pair.series
    return pair._replace(series=series)
