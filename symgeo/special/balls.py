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

from symgeo._core import Array, Context, chunks, flint_precision
from symgeo.special import contour
from symgeo.special.contour import Arithmetic, Contour, Integral
from symgeo.special.spectrum import Spectrum, saddle

SLANT, WIDTH = 0.7, 1.35
"""The hyperbola's slant, and its scale in units of √(nats/curvature) at the saddle.

They were tuned for the fewest nodes. A poor choice would cost only time, as results must settle.
"""
LAST_PARAMETER = 6
"""The parameter of the hyperbola past which no node is needed."""
BLOCK = 4096
"""How many balls are worked on at once, to bound the memory."""

rational = np.frompyfunc(lambda x: flint.fmpq(*x.as_integer_ratio()), 1, 1)
"""Floats or fractions as exact rationals."""
ball = np.frompyfunc(flint.arb, 1, 1)
"""Numbers as balls of the working precision."""
_middle = np.frompyfunc(lambda x: x.mid(), 1, 1)


@contextmanager
def working(exact: Spectrum, digits: int) -> Iterator[int]:
    """Set FLINT's precision, and yield the digits to integrate to.

    A multiplicity of 10⁻ᵏ costs k digits, and `_plan`'s extra weight a quarter as many again.
    """
    least = flint.fmpq(min(np.ravel(exact.multiplicity).tolist()))
    digits += max(0, round(math.log10(int(least.q)) - math.log10(int(least.p))))
    with flint_precision(int((1.25 * digits + 35) * math.log2(10))):
        yield digits


def to_mpmath(x: Array, ctx: Context) -> Array:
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


def _plan(spectrum: Spectrum, nats: float) -> tuple[Array, Array, int]:
    """Return the crossing, the scale and the count of nodes for an error of exp(−nats)."""
    crossing, curvature = saddle(spectrum, nats / 4)
    scale = WIDTH * np.sqrt(nats / curvature)
    probes = np.linspace(0, LAST_PARAMETER, 61)[1:]
    nodes, steps = contour.hyperbola(probes, 1, SLANT)
    x, w = contour.exponent(spectrum, Contour(crossing, scale, nodes, steps))
    a = np.asarray(spectrum.multiplicity)[..., None] / 2
    size = x.real - (a * np.log(abs(1 + w))).sum(axis=0) + np.log(abs(steps))
    # The extra weight makes the integrand at the crossing up to exp(nats/4) times the integral.
    needed = np.flatnonzero(size[0] > -1.25 * nats)
    return crossing, scale, math.ceil((probes[needed.max(initial=0)] + probes[0]) * nats / 2)


def leading(exact: Spectrum, crossing: Array) -> Array:
    """Return the sum of the leading terms in float64, however much they cancel."""
    with working(exact, 1):
        terms = contour.leading(exact.map(ball), ball(crossing), BALLS)
        return np.sum(terms, axis=0).astype(float)


def contours(spectrum: Spectrum, digits: int, budget: int = BLOCK) -> Iterator[Contour]:
    """Yield a rule of about so many digits for one item in balls, in parts of ``budget``."""
    nats = (digits + 3) * math.log(10)
    crossing, scale, count = _plan(spectrum.map(lambda x: x.astype(float)), nats)
    crossing, scale, step = ball(crossing), ball(scale), flint.arb(2 / nats)
    for part in chunks(count, len(spectrum.gaps), budget):
        u = ball(np.arange(count)[part] + 0.5) * step
        nodes, steps = contour.hyperbola(u, step, SLANT, flint.acb(0, 1))
        yield Contour(crossing, scale, nodes, steps * (1 / flint.arb.pi()))


def integrate(exact: Spectrum, order: int, digits: int) -> Integral:
    """Return one item to about ``digits`` digits, which for the value are decimal places."""
    spectrum, totals = exact.map(ball), None
    for rule in contours(spectrum, digits):
        parts = contour.sums(spectrum, rule, order, BALLS)
        totals = parts if totals is None else [a + b for a, b in zip(totals, parts, strict=True)]
    assert totals is not None
    if order:
        return contour.derivatives(spectrum, rule.crossing, totals)
    terms = contour.leading(spectrum, rule.crossing, BALLS)
    return Integral(sum(terms, np.log(rule.scale * totals[0])))
