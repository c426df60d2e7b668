"""The second-order minimax risk, and the prior that attains it.

With λ = ω², the coefficient of ε⁴ is the Rayleigh quotient of 4Δ + |B|² − ⅔·scal at ω. So its
largest value is the top eigenvalue, and the least favourable prior is the eigenfunction squared.
"""

from __future__ import annotations

import math

import numpy as np
import sympy

from symgeo._core import Array, Numbers, ratio, read_progress, stored_in
from symgeo.errors import LimitExceeded, Progress, SymgeoError, brief
from symgeo.formula import Expansion, frozen
from symgeo.manifolds import (
    Eigenfunction,
    Landscape,
    NoClosedForm,
    PiecewiseSeries,
    ProductSeries,
    SchroedingerOperator,
    eigenpair_on_curve,
    eigenpair_on_surface,
)
from symgeo.manifolds.interface import Frame, Submanifold, as_embedded
from symgeo.risk.bayes import bayes_risk
from symgeo.risk.priors import Prior, remembered
from symgeo.risk.problem import Problem, flat_second_order


@stored_in("symgeo")
class MinimaxRisk(Expansion):
    """The minimax risk through ε⁴, as `minimax_risk` returns it. It is an `Expansion`.

    Attributes
    ----------
    prior : Prior
        The least favourable prior, whose Bayes risk this is.
    error : float
        The estimated absolute error of the coefficient of ε⁴. It is zero for an exact result, and
        NaN for one that version 0.2.0 pickled.
    """

    error = math.nan

    def __init__(self, M: Submanifold, fourth: sympy.Expr, prior: Prior, error: float) -> None:
        terms, symbols = {2: M.dim, 4: fourth}, M.free_symbols
        super().__init__(terms, 4, "minimax_risk", conditions=M.conditions, symbols=symbols)
        self.prior, self.error = prior, error


def minimax_risk(M: Submanifold, *, progress: Progress | None = None) -> MinimaxRisk:
    """Return the largest Bayes risk over all priors, through ε⁴, with that prior as ``.prior``.

    On an orbit it is the flat prior, and the result is exact. On a closed `Embedded` curve or
    surface the coefficient of ε⁴ is the top eigenvalue of 4Δ + ‖B‖² − ⅔·scal, to about ten digits.

    Parameters
    ----------
    M : Manifold
        An orbit, or a closed `Embedded` manifold. Unless ‖B‖² − ⅔·scal is constant on it, that
        must be a curve or a surface with no symbols.
    progress : callable, optional
        Called with the rounds of refinement that are done, and the most that there can be.

    Returns
    -------
    MinimaxRisk
        An `Expansion` with ``prior`` and the estimated ``error``.

    Raises
    ------
    SymgeoError
        If ``M`` is not closed, or has symbols where it needs numbers.
    NotConverged, LimitExceeded
        If the manifold has more detail than 40,000 cells of a curve, or 2200 terms on a surface,
        resolve, or is a chart of more dimensions.

    Examples
    --------
    >>> t = sympy.Symbol("t")
    >>> ellipse = sg.Embedded([2 * sympy.cos(t), sympy.sin(t)], {t: (0, 2 * sympy.pi)})
    >>> minimax_risk(ellipse)
    ε² + 0.795091216043·ε⁴ + o(ε⁴)
    """
    if not as_embedded(M):
        raise SymgeoError(f"M must be a manifold, such as Sphere(3), not {brief(M)}", argument="M")
    problem, progress = Problem(M, None, "M"), read_progress(progress)
    if _has_constant_potential(M):
        return MinimaxRisk(M, bayes_risk(M).coefficient(4), Prior(1), 0.0)
    problem.require_numbers()
    if M.dim > 2:
        reason = f"minimax_risk takes a chart of 1 or 2 dimensions, not {M.dim}"
        raise LimitExceeded(reason, argument="M")
    operator = SchroedingerOperator(M, flat_second_order)
    if M.dim == 1:
        pair, edges = eigenpair_on_curve(operator, progress)
        prior: Prior = PiecewisePrior(M, edges, pair.series)
    else:
        pair = eigenpair_on_surface(operator, progress)
        prior = SeriesPrior(M, pair.series)
    return MinimaxRisk(M, sympy.Float(pair.value, 12), prior, float(pair.error))


def _has_constant_potential(M: Submanifold) -> bool:
    """Say whether ‖B‖² − ⅔·scal is constant. Two values that differ spare the algebra."""
    if M.chart is None:
        return True
    if not M.free_symbols and SchroedingerOperator(M, flat_second_order).plainly_varies():
        return False
    tensors = M.chart.tensors
    return not tensors.field.to_sympy(flat_second_order(tensors)).has(*M.chart.symbols)


class _LeastFavourable(Prior):
    """The square of an eigenfunction, which is known numerically in the coordinates of a chart."""

    _root: Eigenfunction

    @property
    def expr(self) -> sympy.Expr:
        """The density, up to a factor, without its negligible terms."""
        return self._root.square

    def __repr__(self) -> str:
        return f"<the least favourable prior on {self._root.manifold!r}>"

    def _on(self, M: Submanifold) -> sympy.Expr:
        raise NoClosedForm

    def _check(self, M: Submanifold) -> None:  # type: ignore[override]
        if self._root.manifold != M:
            reason = f"the prior belongs to {self._root.manifold!r}, not to {M!r}"
            raise SymgeoError(reason, argument="prior")

    @remembered
    def _landscape(self, M: Submanifold, entries: tuple[sympy.Expr, ...] = ()) -> Landscape:
        return Landscape.of(M, None, (*entries, *self._root.detail))

    def _log_density(self, M: Submanifold, frame: Frame) -> tuple[Array, Array]:
        root, gradient = frame.gradient(self._root.jets)
        return 2 * np.log(abs(root) + 1e-300), gradient * ratio(2, root)


@stored_in("symgeo.storage")
class SeriesPrior(_LeastFavourable):
    """The square of a series of Fourier terms and Chebyshev polynomials."""

    def __init__(self, M: Submanifold, series: Numbers) -> None:
        self._root = root = ProductSeries(M, series)
        self._record(M, frozen(root.series))


@stored_in("symgeo.storage")
class PiecewisePrior(_LeastFavourable):
    """The square of a function on a curve that has a Legendre series between each two edges."""

    def __init__(self, M: Submanifold, edges: Numbers, series: Numbers) -> None:
        self._root = root = PiecewiseSeries(M, edges, series)
        self._record(M, frozen(root.edges), frozen(root.series))
