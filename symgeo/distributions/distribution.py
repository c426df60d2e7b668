"""What every distribution has in common: densities, draws, constants and fits."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from symgeo._core import (
    UNITS,
    Array,
    Context,
    Field,
    Numbers,
    Real,
    Seed,
    Shape,
    Size,
    precision,
    read_weights,
    sampling,
    shares,
    stored_in,
)
from symgeo.distributions import inputs
from symgeo.distributions.likelihood import Variances, no_estimate
from symgeo.errors import LimitExceeded, SymgeoError, require, within_memory
from symgeo.special.interface import settle, working_context

Parameters = dict[str, Any]
"""The attributes of a distribution by name, in float64 or in a private mpmath context."""

LOG_LARGEST = math.log(np.finfo(float).max)
FIT_GUARD = 15
"""Digits for the scatter's smallest eigenvalues, beyond the usual guard."""
ABSORBED = 2
"""The points' worth of variance that a fit takes out of its own scores. Two points lie equally far
from their axis, and would show no variance at all."""


@stored_in("symgeo.distributions")
class Distribution(ABC):
    """The base class of the distributions: densities, draws, constants and fits.

    Build one of its subclasses from parameters, or call that class's `fit` on data. The parameters
    are fixed, and their arrays are read-only. Batch axes lead, in points and in draws.

    Attributes
    ----------
    dim : int
        The length of a point, or the rows of a matrix.
    field : {"real", "complex"}
        What the entries of a point are.
    sample_size : float or None
        After `fit`, the count of points or the total of their weights.

    Examples
    --------
    >>> from symgeo.distributions import Watson
    >>> model = Watson([0, 0, 1], 10)
    >>> isinstance(model, Distribution), model.rvs((4, 5), rng=0).shape
    (True, (4, 5, 3))
    """

    field: ClassVar[Field] = "real"
    _arguments: ClassVar[tuple[str, ...]]
    """The attributes that the constructor takes."""
    _axes_of_point: ClassVar[int] = 1

    dim: int
    """The length of a point, or the rows of a matrix."""
    sample_size: float | None = None
    """After `fit`, the count of points or the total of their weights."""
    _dps: int | None = None
    _count = 0
    """The points with weight that were fitted."""
    _spread: Any = None
    """What `_sandwich` needs of those points. A fit that was pickled by release 0.2 has none."""

    def __init__(self, *given: Numbers) -> None:
        self._assign(self._derive(given, None))
        self._given = copy.deepcopy(given)

    def _assign(self, parameters: Parameters) -> None:
        for name, value in parameters.items():
            if not isinstance(value, tuple | dict):
                value = precision.as_result(np.asarray(value))
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            setattr(self, name, value)
        self.dim = len(parameters[self._arguments[0]])

    @classmethod
    def _from(cls, parameters: Parameters) -> Self:
        """Return the distribution with these attributes, which need no decomposition or check."""
        self = cls.__new__(cls)
        self._assign(parameters)
        self._given = tuple(getattr(self, name) for name in cls._arguments)
        return self

    def __repr__(self) -> str:
        shown = (
            np.array2string(np.asarray(getattr(self, name)), separator=", ")
            for name in self._arguments
        )
        return f"{type(self).__name__}({', '.join(' '.join(text.split()) for text in shown)})"

    @within_memory
    def logpdf(self, x: Numbers) -> Real:
        """Return the log density at points.

        The measure is surface area on a sphere, Haar probability on SO(3), and Lebesgue measure on
        ℂᵖ.

        Parameters
        ----------
        x : array_like of shape (..., p), or (..., 3, 3) for rotations
            The points. Those that rounding to float32 or three decimals has moved off the sphere or
            the rotations are projected.

        Returns
        -------
        logpdf : float or ndarray of shape (...)
            It has the accuracy of `log_constant` (estimated), and is in float64.

        Raises
        ------
        SymgeoError
            If x has the wrong shape, is not finite, or is farther off than rounding explains.

        Examples
        --------
        >>> from symgeo.distributions import Bingham
        >>> Bingham(np.diag([-20, -5, 0])).logpdf(np.eye(3)).round(4)
        array([-19.6189,  -4.6189,   0.3811])
        """
        points, batch = self._points(x, self.dim, None)
        values = self._logpdf(points)
        reason = "x is so far out that its log density overflows"
        require(np.isfinite(values), batch, reason, argument="x")
        return precision.as_result(values.reshape(batch))

    def pdf(self, x: Numbers) -> Real:
        """Return the density at points, which is the exponential of `logpdf`.

        Parameters
        ----------
        x : array_like of shape (..., p), or (..., 3, 3) for rotations
            The points. Those that rounding to float32 or three decimals has moved off the sphere or
            the rotations are projected.

        Returns
        -------
        pdf : float or ndarray of shape (...)
            For surface area on a sphere, Haar probability on SO(3), and Lebesgue measure on ℂᵖ.

        Raises
        ------
        SymgeoError
            If x has the wrong shape, is not finite, or is farther off than rounding explains, or if
            the density overflows.

        Examples
        --------
        >>> from symgeo.distributions import Watson
        >>> round(4 * np.pi * Watson([0, 0, 1], 0).pdf([1, 0, 0]), 12)
        1.0
        """
        logarithm = np.asarray(self.logpdf(x))
        reason = "the density overflows; use logpdf"
        require(logarithm < LOG_LARGEST, logarithm.shape, reason, argument="x")
        return precision.as_result(np.exp(logarithm))

    @within_memory
    def rvs(self, size: Size = None, rng: Seed = None) -> Array:
        """Return exact, independent draws.

        On spheres and rotations they come from rejection, whose rate of acceptance does not fall as
        the concentration grows.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the batch. By default there is one point, with no batch axis.
        rng : numpy.random.Generator or int, optional
            The generator or its seed. By default each call differs.

        Returns
        -------
        x : ndarray of shape size + (p,), or size + (3, 3) for rotations
            The draws.

        Raises
        ------
        SymgeoError
            If ``size`` or ``rng`` is not valid.
        LimitExceeded
            If the draws would hold more than 1e9 real numbers.

        Examples
        --------
        >>> from symgeo.distributions import MatrixFisher
        >>> MatrixFisher(10 * np.eye(3)).rvs(5, rng=0).shape
        (5, 3, 3)
        """
        shape = (self.dim,) * self._axes_of_point
        count, batch, rng = sampling(size, rng, math.prod(shape) * UNITS[self.field])
        return self._draw(count, rng).reshape(batch + shape)

    def log_constant(self, dps: int | None = None) -> Real:
        """Return log c, the logarithm of the integral of the unnormalised density.

        Parameters
        ----------
        dps : int, optional
            The digits wanted, up to 5000. The constructor's arguments are then read exactly.

        Returns
        -------
        log_c : float, or mpmath.mpf with ``dps``
            In float64 it is within 1e-13·max(1, abs(value)), estimated, of the value for a matrix
            that is off by 1e-15 of its largest entry.

        Raises
        ------
        LimitExceeded
            If ``dps`` is given and a matrix that must be factorised has more than 100 rows.

        Examples
        --------
        >>> from symgeo.distributions import Bingham
        >>> round(Bingham(np.diag([0, -5, -100])).log_constant(), 12)
        -1.198531962819
        """
        if dps is None:
            return float(self._log_constant(None))
        given = [inputs.floats(getattr(self, name)) for name in self._arguments]
        # The eigenvalues have absolute errors in proportion to the largest entry.
        lost = int(math.log10(1 + max(abs(x).max() for x in given)))

        def attempt(working: int) -> list[Array]:
            return [np.array([self._log_constant(working_context(working + lost))])]

        return precision.as_result(settle(attempt, dps)[0])[0]

    def _parameters(self, ctx: Context) -> Callable[[str], Array]:
        """Return the attributes by name: as they are, or derived afresh in mpmath."""
        if ctx is None:
            return lambda name: inputs.floats(getattr(self, name))
        return self._derive(self._given, ctx).__getitem__

    @classmethod
    @within_memory
    def fit(cls, x: Numbers, weights: Numbers | None = None, dps: int | None = None) -> Self:
        """Return the distribution of greatest likelihood for a sample.

        The exact likelihood is maximised, with no approximation for high or low concentration. The
        docstring of each class says how, and how accurately.

        Parameters
        ----------
        x : array_like of shape (n, p), or (n, 3, 3) for rotations
            The points, which may have been rounded to float32 or three decimals.
        weights : array_like of shape (n,), optional
            None may be negative. The estimate depends only on their ratios, but in
            `standard_errors` and `log_likelihood` a weight counts as that many copies of its point.
        dps : int, optional
            The digits wanted, up to 200. The data are then read exactly, and the parameters are
            mpmath numbers with that many digits, relative to their largest entry.

        Returns
        -------
        fitted : Distribution
            It also has `standard_errors`, `log_likelihood` and ``sample_size``.

        Raises
        ------
        SymgeoError
            If x or the weights are not valid, or if no maximum exists because the points span too
            few dimensions.
        NotUnique
            If several distributions are equally likely.
        NotConverged
            If the maximum was not found, as can happen very near a sample that has none.
        LimitExceeded
            If p or the concentration is past the limit of the class, or ``dps`` is given and p is
            past 100.

        Examples
        --------
        >>> from symgeo.distributions import Bingham
        >>> x = Bingham(np.diag([-1000, -20, 0])).rvs(5000, rng=1)
        >>> Bingham.fit(x).eigenvalues.round()
        array([-997.,  -20.,    0.])
        """
        return cls._fit(cls._estimate, x, weights, dps)

    @classmethod
    def _fit(
        cls,
        estimate: Callable[[Array, Array], Parameters],
        x: Numbers,
        weights: Numbers | None,
        dps: int | None,
    ) -> Self:
        precision.context(dps)
        shape = inputs.shape_of(x, "x")
        if len(shape) != 1 + cls._axes_of_point or 0 in shape[1:]:
            wanted = "(n, p)" if cls._axes_of_point == 1 else "(n, 3, 3)"
            raise SymgeoError(f"x must have shape {wanted}, not {shape}", argument="x")
        if not (count := shape[0]):
            no_estimate("x has no points")
        if dps and shape[-1] > (limit := inputs.MAX_PRECISE):
            raise LimitExceeded(f"with dps, x has the limit of {limit} columns", argument="x")
        copies = np.ones(count) if weights is None else read_weights(weights, "weights")
        if copies.shape != (count,):
            reason = f"weights must have shape ({count},), one for each point, not {copies.shape}"
            raise SymgeoError(reason, argument="weights")
        parameters: Parameters = {}

        def attempt(working: int | None) -> list[Array]:
            ctx = working and working_context(working + FIT_GUARD)
            points = cls._points(x, shape[-1], ctx)[0]
            if weights is None:
                w = np.full(count, precision.read(1, "weights", ctx) / count)
            else:
                w = shares(read_weights(weights, "weights", ctx))
            parameters.update(estimate(points, w) if w.all() else estimate(points[w > 0], w[w > 0]))
            return [parameters[name] for name in cls._arguments]

        if dps is None:
            attempt(None)
        else:
            settle(attempt, dps, normwise=True)
        fitted = cls._from(parameters)
        fitted._count, fitted._dps = int(np.count_nonzero(copies)), dps
        fitted.sample_size = count if weights is None else float(copies.sum())
        return fitted

    @cached_property
    def standard_errors(self) -> dict[str, Real] | None:
        """After `fit`, a dict of large-sample standard errors by attribute, and otherwise None.

        They are sandwich estimates, from the spread of the data's scores, so they hold even if the
        model is wrong. The fit takes about 2/n of that spread away, which is restored from the
        model. The error of an axis or a rotation is a root-mean-square angle in radians. It is
        infinite for an axis that the distribution leaves free.
        """
        if self.sample_size is None or self._spread is None:
            return self.model_standard_errors
        lost, sandwich = self._absorbed(max(self.sample_size, self._count)), self._sandwich()
        return self._errors({name: sandwich[name] + lost[name] for name in lost})

    def _absorbed(self, count: float) -> Variances:
        """Return the variances that a fit to so many points takes out of its own scores."""
        return {name: ABSORBED / count * x for name, x in self._variances().items()}

    @property
    def model_standard_errors(self) -> dict[str, Real] | None:
        """After `fit`, a dict of standard errors from Fisher's information, and otherwise None.

        They have the keys and units of `standard_errors`, but hold only if the model is right.
        """
        return None if self.sample_size is None else self._errors(self._variances())

    def _errors(self, variances: Variances) -> dict[str, Real]:
        assert self.sample_size is not None
        return {
            name: precision.as_result(np.asarray(np.sqrt(abs(variance)) / self.sample_size**0.5))
            for name, variance in variances.items()
        }

    @property
    def log_likelihood(self) -> float | None:
        """After `fit`, the weighted sum of the data's log densities, and otherwise None."""
        # At the maximum the exponent has the same mean in the data as in the distribution.
        return None if self.sample_size is None else -self.sample_size * self.entropy()

    @classmethod
    def _points(cls, x: Numbers, dim: int, ctx: Context) -> tuple[Array, Shape]:
        """Return checked points as rows, and the shape of their batch."""
        return inputs.unit_vectors(x, "x", dim, cls.field, ctx)

    @abstractmethod
    def entropy(self) -> float:
        """Return the differential entropy, which is the mean of minus the log density.

        Returns
        -------
        entropy : float
            In nats, with the accuracy of `log_constant` (estimated). On SO(3) it is at most 0,
            since the measure there is a probability.

        Examples
        --------
        >>> from symgeo.distributions import Watson
        >>> round(Watson([0, 0, 1], 0).entropy() - float(np.log(4 * np.pi)), 12) + 0
        0.0
        """

    @classmethod
    @abstractmethod
    def _derive(cls, given: tuple[Numbers, ...], ctx: Context) -> Parameters:
        """Check the constructor's arguments, and return the attributes."""

    @classmethod
    @abstractmethod
    def _estimate(cls, points: Array, w: Array) -> Parameters:
        """Return the attributes of greatest likelihood, for positive weights that add up to 1.

        They include `_spread`, the statistics of the data that `_sandwich` needs.
        """

    @abstractmethod
    def _variances(self) -> Variances:
        """Return the estimates' variances if the model holds, times the sample's size."""

    @abstractmethod
    def _sandwich(self) -> Variances:
        """Return the estimates' variances from the data's scores, times the sample's size."""

    @abstractmethod
    def _log_constant(self, ctx: Context) -> Real:
        """Return the log constant in a working precision."""

    @abstractmethod
    def _logpdf(self, points: Array) -> Array:
        """Return the log density at checked points."""

    @abstractmethod
    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return draws along one leading axis."""
