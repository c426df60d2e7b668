"""Adaptive Gauss rules on SO(2) and SO(3), for a term of a prior times the likelihood.

A rotation is U·Rz(yaw)·Ry(pitch)·Rx(roll)·Vᵀ. The frames U and V are chosen so that the ridges of
the density run along the axes, and the box of angles is cut into cells until two rules agree on
each. A peak between nodes shows in the logarithm of the density, or in an enclosure.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy
from scipy.special import logsumexp

from symgeo._core import EPSILON, Array, chunks, linalg
from symgeo._solvers import KEEP, Cells, quadrature, refine
from symgeo.formula import Enclosure
from symgeo.regression.bayes.peaks import LogDensity, rows_of
from symgeo.regression.bayes.posterior import TermIntegral
from symgeo.regression.bayes.term import PriorTerm
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Rotations

_Entry: TypeAlias = Array | sympy.Expr

ORDERS = 12, 9
"""The nodes on each axis of a cell, in the rule and in the one that checks it."""
MAX_CELLS = 3000
GOAL, ENOUGH = 1e-8, 1e-4
"""The relative error of the checking rule that is sought, and that is accepted at `MAX_CELLS`."""
STEEP = 3
"""A cell is not resolved if the logarithm may rise by this much between its nodes."""
DETAIL = 120
"""The `CellBounds.degree` that a cell may have. A normal peak then spans a tenth of it or more."""


class EulerAngles(NamedTuple):
    """Coordinates on SO(2), or on SO(3), between the frames U and Vᵀ."""

    u: Array
    vh: Array

    @staticmethod
    def along_ridge(slope: Array, twist: float) -> EulerAngles:
        """Return angles about the mode of exp⟨F, γ⟩, in which roll is about its softest axis.

        ``twist`` turns both frames about that axis, which moves only the singular points.
        """
        u, _, vh = linalg.signed_svd(slope)
        turn, cos, sin = np.eye(len(u)), np.cos(twist), np.sin(twist)
        turn[-2:, -2:] = [[cos, -sin], [sin, cos]]
        return EulerAngles(u @ turn, turn.T @ vh if len(u) == 3 else vh)

    @staticmethod
    def along_axis(family: Rotations, exponent: LogDensity) -> EulerAngles | None:
        """Return angles that suit a function of γb alone, or of γᵀb, as a Bingham exponent is.

        Then one angle plays no part, and the others have their poles where a fitted quadratic is
        least. For any other function, and on SO(2), return None.
        """
        if family.dim != 3:
            return None
        points = family.random(48, np.random.default_rng(0))
        for transposed in (False, True):

            def function(r: Array, transposed: bool = transposed) -> Array:
                return exponent(r.mT if transposed else r)

            moves = [1e-5 * points @ turn for turn in family.generators]
            rates = np.transpose([function(points + m) - function(points - m) for m in moves])
            _, sizes, axes = np.linalg.svd(rates, full_matrices=False)
            if sizes[2] < 1e-7 * sizes[0]:
                n = points @ axes[2]
                monomials = np.column_stack([rows_of(n[:, :, None] * n[:, None]), n])
                form = np.linalg.lstsq(monomials, function(points))[0][:9].reshape(3, 3)
                frame = np.linalg.eigh(form)[1][:, ::-1]
                frame = frame * np.linalg.det(frame @ axes)
                if transposed:
                    return EulerAngles(axes.T, frame[:, [2, 0, 1]].T)
                return EulerAngles(frame, axes[[2, 0, 1]])
        return None

    def box(self) -> Cells:
        """Return equal cells that cover the group."""
        counts = np.array([4, 2, 4] if len(self.u) == 3 else [64])[:, None]
        places = np.indices(counts[:, 0].tolist()).reshape(len(counts), -1) - counts / 2
        return Cells.of(places * (side := 2 * np.pi / counts.max()), (places + 1) * side)

    def rotations(self, angles: Sequence[Array]) -> Array:
        """Return the rotations at angles that broadcast together, in one batch."""
        entries = np.broadcast_arrays(*_entries(np.cos, np.sin, angles))
        rows = np.reshape(entries, (len(entries), -1)).T @ np.kron(self.u.T, self.vh)
        return rows.reshape(-1, *self.u.shape)

    def angles(self, point: Array) -> Array:
        """Return the angles of one rotation, as a column."""
        r = self.u.T @ point @ self.vh.T
        angles = [np.arctan2(r[1, 0], r[0, 0])]
        if len(r) == 3:
            angles += [np.arctan2(-r[2, 0], np.hypot(*r[:2, 0])), np.arctan2(r[2, 1], r[2, 2])]
        return np.array(angles)[:, None]

    def enclosure(self, expr: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> Enclosure:
        """Return the enclosure of an expression in the entries, over cells of the angles."""
        angles = sympy.symbols(f"t:{len(self.box().low)}", cls=sympy.Dummy, real=True)
        inner = sympy.symbols(f"r:{self.u.size}", cls=sympy.Dummy)
        entries = dict(zip(symbols, np.kron(self.u, self.vh.T) @ inner, strict=True))
        turned = expr.xreplace(entries)  # Sums of entries are collected, so their bounds are tight.
        own = dict(zip(inner, _entries(sympy.cos, sympy.sin, angles), strict=True))
        return Enclosure(angles, [turned.xreplace(own)])


def _entries(
    cos: Callable[[Any], _Entry], sin: Callable[[Any], _Entry], angles: Sequence[_Entry]
) -> list[_Entry]:
    """Return the entries of Rz(yaw)·Ry(pitch)·Rx(roll) by rows, or those of a plane rotation."""
    c, s = cos(angles[0]), sin(angles[0])
    if len(angles) == 1:
        return [c, -s, s, c]
    cp, sp, cr, sr = cos(angles[1]), sin(angles[1]), cos(angles[2]), sin(angles[2])
    return [
        *(c * cp, c * sp * sr - s * cr, c * sp * cr + s * sr),
        *(s * cp, s * sp * sr + c * cr, s * sp * cr - c * sr),
        *(-sp, cp * sr, cp * cr),
    ]


def _graded(angles: EulerAngles, term: PriorTerm) -> Cells:
    """Return cells that shrink towards each peak, down to a few times its width.

    If the peaks are ridges, the cells shrink towards the whole circle of roll through each.
    """
    axes = slice(None if term.ridge is None else 2)

    def decide(cells: Cells) -> Array:
        longest = np.full(cells.size, np.inf)
        for peak in term.peaks:
            offset = (cells.centre - angles.angles(peak.point) + np.pi) % (2 * np.pi) - np.pi
            distance = (abs(offset) - cells.width / 2)[axes].max(axis=0)
            longest = np.minimum(longest, np.maximum(6 * peak.widths.min(), 3 * distance))
        sides = cells.width[axes]
        return np.where(sides.max(axis=0) > longest, sides.argmax(axis=0), KEEP)

    return Cells.join(refine(angles.box(), decide, MAX_CELLS))


def _rule(angles: EulerAngles, cells: Cells, order: int) -> tuple[Array, Array]:
    """Return the rotations at the cells' nodes, and the logarithms of their Haar probabilities."""
    (nodes, weights), dim = quadrature.gauss_legendre(order), len(cells.low)
    shapes = [(-1, *np.roll([order] + [1] * (dim - 1), axis)) for axis in range(dim)]
    places = cells.centre[..., None] + cells.width[..., None] / 2 * nodes
    masses = np.log(cells.width[..., None] / 2 * weights / (2 * np.pi))
    if dim == 3:
        masses[1] += np.log(np.pi * np.cos(places[1]))
    points = angles.rotations([*map(np.reshape, places, shapes)])
    return points, reduce(np.add, map(np.reshape, masses, shapes))


def _excess(logs: Array) -> Array:
    """Return, by axis and cell, how far a smooth logarithm could rise above its values at nodes."""
    steps = (abs(np.diff(logs, axis=axis)) for axis in range(1, logs.ndim))
    return np.array([rows_of(np.where(x < np.inf, x, 0)).max(axis=1) / 2 for x in steps])


class RotationCubature:
    """The integral of a term times the likelihood, in some angles."""

    def __init__(
        self, family: Family, angles: EulerAngles, term: PriorTerm, likelihood: LogDensity
    ) -> None:
        self.angles, self.term, self.likelihood = angles, term, likelihood
        symbols = family.over.backend.symbols
        self.enclosure = None if term.expr is None else angles.enclosure(term.expr, symbols)

    def _nodes(self, cells: Cells, order: int) -> tuple[Array, Array]:
        """Return the nodes of a rule, and the logarithms of their masses."""
        points, masses = _rule(self.angles, cells, order)
        return points, masses.ravel() + self.term.density(points) + self.likelihood(points)

    def _examine(self, cells: Cells) -> Array:
        """Return rows of the logarithms of the cells' masses and errors, and the axes to halve."""
        points, haar = _rule(self.angles, cells, ORDERS[0])
        likelihood = self.likelihood(points).reshape(haar.shape)
        logs = likelihood + self.term.density(points).reshape(haar.shape)
        top = np.nan_to_num(rows_of(logs + haar).max(axis=1))
        masses = np.exp((logs + haar).T - top).T
        mass = rows_of(masses).sum(axis=1)
        check = self._nodes(cells, ORDERS[1])[1].reshape(cells.size, -1)
        # Gauss's rule has twice the degree of interpolation, so about the square of its error.
        last = quadrature.legendre_tail(ORDERS[0])
        series = [np.moveaxis(masses, axis, -1) @ last for axis in range(1, masses.ndim)]
        tails = np.array([rows_of(abs(tail)).sum(axis=1) for tail in series])
        error = abs(np.exp(check.T - top).sum(axis=0) - mass) + tails.sum(axis=0) ** 2 / (mass + 1)
        excess = _excess(logs)
        steep = excess.sum(axis=0) > STEEP
        error = top + np.where(steep, np.log(mass) + excess.sum(axis=0), np.log(error))
        axes = np.where(steep, excess, tails).argmax(axis=0)
        if self.enclosure:
            jet = self.enclosure.jet(cells.low, cells.high)
            # What may hide is the span of the prior's bounds, times the likelihood at its highest.
            hidden = np.log(np.nan_to_num(jet.value.width[0], nan=np.inf, posinf=np.inf))
            hidden += logsumexp(rows_of(likelihood + haar), axis=1) + _excess(likelihood).sum(0)
            degree = np.minimum(jet.degree[:, 0], 10 * DETAIL)
            # At a kink the degree is infinite. Nodes that nearly span the bounds then suffice.
            span = np.ptp(np.exp(rows_of(logs - likelihood)), axis=1)
            kinked = np.isinf(jet.degree[:, 0]).any(axis=0) & (jet.value.width[0] < 3 * span)
            vague = (degree.max(axis=0) > DETAIL) & (hidden > error) & ~kinked
            error = np.where(vague, hidden, error)
            axes = np.where(vague, (degree + cells.width).argmax(axis=0), axes)
        return np.stack([top + np.log(mass), error, axes])

    def _examined(self, cells: Cells) -> Array:
        parts = chunks(cells.size, ORDERS[0] ** len(cells.low), 100_000)
        return np.concatenate([self._examine(cells.take(part)) for part in parts], axis=1)

    @np.errstate(all="ignore")
    def integral(self, orders: Sequence[int]) -> TermIntegral | None:
        """Refine the cells, and return rules of two orders on them. None if the cells run out."""
        cells = _graded(self.angles, self.term)
        found, spent = self._examined(cells), cells.size
        # Enclosures of nested functions can be loose. A search of the term then does better.
        budget, enough = (MAX_CELLS // 6, 100 * GOAL) if self.enclosure else (MAX_CELLS, ENOUGH)
        while True:
            mass, errors = logsumexp(found[0]), found[1]
            if mass == logsumexp(errors) == -np.inf:
                return TermIntegral([], np.full(2, -np.inf))
            error = np.exp(logsumexp(errors) - mass)
            if error < GOAL or spent > budget:
                break
            # The worst come first: until the peak is reached, all cells look large beside the sum.
            worst = np.argsort(-errors)[: 8 + cells.size // 4]
            worst = worst[errors[worst] > mass + np.log(GOAL / cells.size)]
            rest = np.setdiff1d(range(cells.size), worst)
            halves = cells.take(worst).halved(found[2, worst].astype(int))
            cells, spent = Cells.join([cells.take(rest), halves]), spent + halves.size
            found = np.concatenate([found[:, rest], self._examined(halves)], axis=1)
        if not error < enough:
            return None
        cells = cells.take(found[0] > mass + np.log(GOAL / 1e4 / cells.size))
        # A peak of width σ comes from an exponent of size 1/σ², whose rounding both rules share.
        error += 100 * EPSILON / cells.width.min() ** 2
        rules = (self._nodes(cells, order) for order in orders)
        return replace(TermIntegral.of_rules(rules, depth=30), error=error)
