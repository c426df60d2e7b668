"""The top eigenvector of a Galerkin problem, by inverse iteration from the constant function.

A shift σ lies above every eigenvalue just if σ·mass − operator is positive definite, so each
factorisation also shows that no higher eigenvalue has been passed over.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from symgeo._core import Array
from symgeo.errors import NotConverged

NOISE = 1e-12
"""Eigenvalues that are closer than this, relative to the potential, are equal but for rounding."""
NEGLIGIBLE = 1e-100
"""Where an eigenfunction is this far below its peak, its digits are not followed."""
APPROACH = 30
"""The factor by which the shift comes nearer to the eigenvalue in each round."""
MAX_ROUNDS = 40

Solver = Callable[[Array], Array]
Matrix: TypeAlias = "Array | scipy.sparse.sparray"


class Eigenpair(NamedTuple):
    """An eigenvalue, its estimated error, and the coefficients of a function of mean square 1."""

    value: float
    error: float
    series: Array


class Pencil:
    """The matrices of 4Δ + V and of the mean product, in some basis.

    The columns of ``span`` are the combinations that are continuous on the manifold, and the
    unknowns are their coefficients.
    """

    def __init__(self, operator: Matrix, mass: Matrix, span: Matrix) -> None:
        self.operator, self.mass, self.span = operator, mass, span
        self._reduced = [span.T @ matrix @ span for matrix in (operator, mass)]

    def solver(self, shift: float) -> Solver | None:
        """Return the inverse of shift·mass − operator, or None if an eigenvalue is higher."""
        matrix = shift * self._reduced[1] - self._reduced[0]
        with suppress(np.linalg.LinAlgError, RuntimeError):
            if isinstance(matrix, np.ndarray):
                factor = scipy.linalg.cho_factor(matrix)
                return lambda load: scipy.linalg.cho_solve(factor, load, check_finite=False)
            # Without pivoting, the pivots have the signs of the eigenvalues (Sylvester's law).
            lu = scipy.sparse.linalg.splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
            return lu.solve if (lu.U.diagonal() > 0).all() else None
        return None

    def step(self, solve: Solver, vector: Array) -> tuple[float, Array]:
        """Return Rayleigh's quotient, and the next iterate with a mean square of 1.

        The step is a correction from the residual, so the factorisation's rounding does not stay.
        """
        series = self.span @ vector
        image, weighed = self.operator @ series, self.mass @ series
        value = series @ image / (series @ weighed)
        vector = vector + solve(self.span.T @ (image - value * weighed))
        return float(value), vector / self.norm(vector)

    def norm(self, vector: Array) -> float:
        """Return the root mean square of a function."""
        return float(vector @ (self._reduced[1] @ vector)) ** 0.5

    def top(self, flat: Array, ceiling: float, scale: float, values: int = 0) -> Eigenpair:
        """Return the top eigenpair, from the constant function and a bound on the eigenvalue.

        The shift comes no nearer than it must, so wells that rounding cannot tell apart are filled
        alike. ``scale`` is a lower bound on the potential's size. The first ``values`` unknowns are
        values of the function, each of which is to be right however small it is.
        """
        vector, value, above, shift = flat / self.norm(flat), -np.inf, ceiling, ceiling
        for _ in range(MAX_ROUNDS):
            if (solve := self.solver(shift)) is None:
                shift = value + ((shift - value) * (above - value)) ** 0.5
                continue
            above = shift
            for count in range(64):
                before, (value, vector) = vector, self.step(solve, vector)
                noise, gap = NOISE * (abs(value) + scale), shift - value
                # A step times the gap is a residual, which is how far the eigenvalue may be off.
                settled = gap * self.norm(vector - before) <= noise
                sizes = abs(vector[:values]) + NEGLIGIBLE
                if settled and (gap * abs(vector - before)[:values] <= noise * sizes).all():
                    return Eigenpair(value, 2 * noise, self.span @ vector)
                if count >= 8 and not settled:
                    break
            shift = value + gap / APPROACH
        raise NotConverged("the least favourable prior could not be told from its rivals")
