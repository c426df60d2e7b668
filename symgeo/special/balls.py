"""The integral to any number of digits, in FLINT's arithmetic. Only the midpoints are used."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import flint
import mpmath
import numpy as np
from mpmath.libmp import from_man_exp

from symgeo._core import Array, flint_precision
from symgeo.special import contour
from symgeo.special.contour import Arithmetic, Contour, Integral
from symgeo.special.spectrum import Spectrum, saddle

SLANT = 0.7
REACH = 6
"""The parameter of the hyperbola past which no node is needed."""
BLOCK = 4096

rational = np.frompyfunc(lambda x: flint.fmpq(*x.as_integer_ratio()), 1, 1)
"""Floats or fractions as exact rationals."""
ball = np.frompyfunc(flint.arb, 1, 1)
"""Numbers as balls of the working precision."""
_middle = np.frompyfunc(lambda x: x.mid(), 1, 1)


@contextmanager
def working(exact: Spectrum, digits: int) -> Iterator[int]:
    """Set FLINT's precision, and yield the digits to integrate to.

    A faint singularity costs digits in proportion, and the push a quarter as many again.
    """
    faintest = flint.fmpq(min(np.ravel(exact.multiplicity).tolist()))
    digits += max(0, round(math.log10(int(faintest.q)) - math.log10(int(faintest.p))))
    with flint_precision(int((1.25 * digits + 35) * math.log2(10))):
        yield digits


def to_mpmath(x: Array, ctx: Any) -> Array:
    """Return the midpoints of balls as numbers of an mpmath context."""

    def convert(entry: Any) -> Any:
        middle = flint.arb(entry).mid()
        if not middle.is_finite():
            return ctx.make_mpf(mpmath.nan._mpf_)
        return ctx.make_mpf(from_man_exp(*map(int, middle.man_exp()), ctx.prec, "n"))

    return np.frompyfunc(convert, 1, 1)(x)


def _damped(x: Array, w: Array, multiplicity: int | Array) -> Array:
    if not isinstance(multiplicity, int):
        return np.exp(_middle(x - (multiplicity[..., None] / 2 * np.log1p(w)).sum(axis=0)))
    product = _middle((1 + w).prod(axis=0))
    if multiplicity == 1:
        # One root serves all the factors. Floats are enough to choose its sign.
        product = np.sqrt(product)
        angle = np.angle(1 + w.astype(complex)).sum(axis=0) / 2
        turned = np.frompyfunc(lambda root: float(root.arg().mid()), 1, 1)(product).astype(float)
        product = np.where(np.cos(angle - turned) < 0, -product, product)
    return np.exp(_middle(x)) / product


BALLS = Arithmetic(
    lambda: flint.arb.pi().log(),
    np.frompyfunc(lambda x: x.lgamma(), 1, 1),
    np.frompyfunc(lambda x: x.real.mid(), 1, 1),
    _damped,
)


def _plan(rough: Spectrum, nats: float) -> tuple[Array, Array, int]:
    """Return the crossing, the scale and the count of nodes for an error of exp(−nats)."""
    crossing, curvature = saddle(rough, nats / 4)
    scale = 1.35 * np.sqrt(nats / curvature)
    probes = np.linspace(0, REACH, 61)[1:]
    nodes, steps = contour.hyperbola(probes, 1, SLANT)
    x, w = contour.exponent(rough, Contour(crossing, scale, nodes, steps))
    a = np.asarray(rough.multiplicity)[..., None] / 2
    size = x.real - (a * np.log(abs(1 + w))).sum(axis=0) + np.log(abs(steps))
    # The push makes the integrand at the crossing up to exp(push) times the integral.
    needed = np.flatnonzero(size[0] > -1.25 * nats)
    return crossing, scale, math.ceil((probes[needed.max(initial=0)] + probes[0]) * nats / 2)


def leading(exact: Spectrum, crossing: Array) -> Array:
    """Return the sum of the leading terms in float64, however much they cancel."""
    with working(exact, 1):
        terms = contour.leading(exact.map(ball), ball(crossing), BALLS)
        return np.sum(terms, axis=0).astype(float)


def contours(spectrum: Spectrum, digits: int, size: int) -> Iterator[Contour]:
    """Yield a rule of about so many digits for one item in balls, in parts of ``size`` nodes."""
    nats = (digits + 3) * math.log(10)
    crossing, scale, count = _plan(spectrum.map(lambda x: x.astype(float)), nats)
    crossing, scale, step = ball(crossing), ball(scale), flint.arb(2 / nats)
    for start in range(0, count, size):
        u = ball(np.arange(start, min(start + size, count)) + 0.5) * step
        nodes, steps = contour.hyperbola(u, step, SLANT, flint.acb(0, 1))
        yield Contour(crossing, scale, nodes, steps * (1 / flint.arb.pi()))


def integrate(exact: Spectrum, order: int, digits: int) -> Integral:
    """Return one item to about ``digits`` digits, which for the value are decimal places."""
    spectrum, totals = exact.map(ball), None
    for rule in contours(spectrum, digits, max(1, BLOCK // len(exact.gaps))):
        parts = contour.sums(spectrum, rule, order, BALLS)
        totals = parts if totals is None else [a + b for a, b in zip(totals, parts, strict=True)]
    assert totals is not None
    crossing, scale = rule.crossing, rule.scale
    if order:
        return contour.derivatives(spectrum, crossing, totals)
    return Integral(sum(contour.leading(spectrum, crossing, BALLS), np.log(scale * totals[0])))
