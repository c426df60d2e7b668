"""From a caller's arguments to a result: in float64 where that is accurate, and else in balls."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array, Numbers, Real, Shape, broadcast_batches, chunks, precision
from symgeo.errors import LimitExceeded, SymgeoError, require, within_memory
from symgeo.special import balls, contour, convergence, floats, series
from symgeo.special.contour import Integral
from symgeo.special.spectrum import Spectrum

LARGEST = 1e300
FLOAT_DIGITS = 17
"""The digits to which an item is done again, if float64 may have spoilt it."""
MAX_WORK = 1e9
"""The limit of eigenvalues × dps², and of 20 × dps × the entries of a Hessian."""
CHUNK = 32_768
"""How many eigenvalues are taken from a batch at once."""


class Quantity(NamedTuple):
    """Something to compute. Both functions take arrays with the items along the last axis."""

    spectrum: Callable[..., Spectrum]
    """From the arguments to the exponent."""
    order: int
    """How many derivatives are needed."""
    finish: Callable[..., Array] | None = None
    """From the `Integral` and the arguments to the result. By default, the highest derivative."""

    def result(self, integral: Integral, arguments: list[Array]) -> Array:
        """Return the quantity, with the items along the last axis."""
        return integral[self.order] if self.finish is None else self.finish(integral, *arguments)


def read_real(value: Numbers, name: str, dps: int | None, limit: float = LARGEST) -> Array:
    """Return a checked argument: in float64 or, with ``dps``, as exact fractions."""
    x = precision.read(value, name)
    if x.dtype != float:
        require(x.imag == 0, x.shape, f"{name} must be real", argument=name)
    if not np.maximum.reduce(abs(x), axis=None, initial=0) <= limit:
        reason = f"{name} holds NaN or infinity, or is beyond float64"
        require(np.isfinite(x), x.shape, reason, argument=name)
        reason = f"{name} is past the limit of {limit:g}"
        require(abs(x) <= limit, x.shape, reason, LimitExceeded, name)
    if dps is None:
        return x
    precision.context(dps, convergence.MAX_DIGITS)
    return convergence.exact(value, name, dps)


@within_memory
def columns(*, vectors: bool = False, **arguments: Array) -> tuple[list[Array], Shape]:
    """Broadcast scalars or vectors, and return them with one last axis for the batch's items."""
    for name, x in arguments.items():
        if vectors and not (x.ndim and x.shape[-1]):
            reason = f"{name} must have shape (..., p) with p ≥ 1, not {x.shape}"
            raise SymgeoError(reason, argument=name)
    item, *others = {x.shape[x.ndim - vectors :] for x in arguments.values()}
    if others:
        shapes = ", ".join(f"{name} {x.shape}" for name, x in arguments.items())
        raise SymgeoError(f"the shapes do not match: {shapes}")
    batches = {name: x.shape[: x.ndim - vectors] for name, x in arguments.items()}
    batch = broadcast_batches(batches, math.prod(item))
    arrays = (np.broadcast_to(x, batch + item) for x in arguments.values())
    return [x.reshape(-1, *item).T for x in arrays], batch


@within_memory
def evaluate(quantity: Quantity, arguments: list[Array], batch: Shape, dps: int | None) -> Real:
    """Return a quantity as callers get it, with the batch axes first."""
    return arrange(compute(quantity, arguments, dps), batch)


def arrange(result: Array, batch: Shape) -> Real:
    """Move the items from the last axis to leading axes of the shape ``batch``."""
    items_first = result.transpose(-1, *range(result.ndim - 1))
    return precision.as_result(items_first.reshape(batch + result.shape[:-1]))


def compute(quantity: Quantity, arguments: list[Array], dps: int | None) -> Array:
    """Return a quantity from floats or, with ``dps``, from fractions. The items come last."""
    count = arguments[0].shape[-1]
    if not count:
        # One item that suits every family shows the shape of the result.
        ones = [np.full((*x.shape[:-1], 1), 2.0 + i) for i, x in enumerate(arguments)]
        return compute(quantity, ones, None)[..., :0].astype(arguments[0].dtype)
    parts = []
    for items in chunks(count, arguments[0].size // count, 1 if dps else CHUNK):
        part = [np.ascontiguousarray(x[..., items]) for x in arguments]
        parts.append(_settled(quantity, part, dps) if dps else _in_floats(quantity, part))
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def _in_floats(quantity: Quantity, arguments: list[Array]) -> Array:
    spectrum = quantity.spectrum(*arguments)
    if (summed := series.integrate(spectrum, quantity.order)) is None:
        return _by_contour(quantity, arguments, spectrum)
    result, left = quantity.result(summed[0], arguments), ~summed[1]
    if left.any():
        rest = [x[..., left] for x in arguments]
        result[..., left] = _by_contour(quantity, rest, spectrum.take(left))
    return result


def _by_contour(quantity: Quantity, arguments: list[Array], spectrum: Spectrum) -> Array:
    with np.errstate(invalid="ignore", divide="ignore", under="ignore"):
        rule, totals = floats.integrate(spectrum, quantity.order)
        if quantity.order:
            integral = contour.derivatives(spectrum, rule.crossing, totals)
        else:
            tail = np.log(rule.scale * totals[0])
            integral = Integral(_add_leading(quantity, arguments, spectrum, rule.crossing, tail))
        result = quantity.result(integral, arguments)
    for i in floats.inaccurate(spectrum, rule, integral).nonzero()[0]:
        item = [x[..., i : i + 1] for x in arguments]
        result[..., i : i + 1] = _settled(quantity, item, FLOAT_DIGITS)
    return result


def _add_leading(
    quantity: Quantity, arguments: list[Array], spectrum: Spectrum, crossing: Array, tail: Array
) -> Array:
    """Add the leading terms to the log of the integral, in balls where they cancel."""
    terms = contour.leading(spectrum, crossing, floats.FLOATS)
    value, size = sum(terms, tail), sum(map(abs, terms))
    cancelled = EPSILON * size > floats.TOLERANCE * np.maximum(1, abs(value))
    if cancelled.any():
        exact = quantity.spectrum(*(balls.rational(x[..., cancelled]) for x in arguments))
        value[cancelled] = balls.leading(exact, crossing[cancelled]) + tail[cancelled]
    return value


def _settled(quantity: Quantity, item: list[Array], dps: int) -> Array:
    def attempt(working: int) -> list[Array]:
        result = _in_balls(quantity, item, working)
        if result.ndim == 3:
            # Some covariances are as small as exp(−gap), whose digits no precision would reach.
            variances = result.diagonal().T
            result[result**2 * 100 ** (dps + 10) < variances * variances[:, None]] *= 0
        return [result]

    return convergence.settle(attempt, dps)[0]


def _in_balls(quantity: Quantity, item: list[Array], working: int) -> Array:
    item = [balls.rational(x) for x in item]
    spectrum = quantity.spectrum(*item)
    p = sum(len(x) for x in (spectrum.gaps, spectrum.linear) if x is not None)
    if p * working * max(working, 20 * p * (quantity.order == 2)) > MAX_WORK:
        most = int(min(math.sqrt(MAX_WORK / p), MAX_WORK / (20 * p**quantity.order)))
        reason = f"dps is too large: {p} parameters have a limit of about {most} digits"
        raise LimitExceeded(reason, argument="dps")
    with balls.working(spectrum, working) as needed:
        result = quantity.result(balls.integrate(spectrum, quantity.order, needed), item)
        return balls.to_mpmath(result, convergence.working_context(working))


def compute_like(quantity: Quantity, arguments: list[Array]) -> Array:
    """Return a quantity in the precision of its arguments, which are floats or mpmath numbers.

    In mpmath this is one attempt, for callers that let their own result settle.
    """
    ctx = precision.context_of(arguments[-1])
    if ctx is None:
        return compute(quantity, arguments, None)
    exact = [convergence.exact(x, "a parameter", ctx.dps) for x in arguments]
    items = ([x[..., i : i + 1] for x in exact] for i in range(exact[0].shape[-1]))
    result = np.concatenate([_in_balls(quantity, item, ctx.dps) for item in items], axis=-1)
    return precision.read(result, "a result", ctx)
