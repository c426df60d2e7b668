"""The integral along a contour, written once for floats and for arrays of FLINT's balls.

With s = λmax + s₀ + z, dᵢ = s₀ + gapᵢ and wᵢ = z/dᵢ, the integrand is its value at z = 0 times

    exp(z(1 − Σβᵢ/dᵢ²) + Σ(βᵢ/dᵢ)wᵢ²/(1 + wᵢ)) ∏(1 + wᵢ)^(−aᵢ).

The contour is symmetric about the real axis, so only its upper half is summed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo.special.spectrum import Spectrum


class Arithmetic(NamedTuple):
    """What floats and balls do differently."""

    log_pi: Callable[[], Any]
    log_gamma: Callable[[Array], Array]
    real: Callable[[Array], Array]
    damped: Callable[[Array, Array, Any], Array]
    """From x, w and the multiplicities: exp(x)·∏(1 + wᵢ)^(−aᵢ), each on its principal branch."""


class Contour(NamedTuple):
    """A quadrature rule for each item: it crosses the real axis at s₀, and z = scale·nodes."""

    crossing: Array
    scale: Array
    nodes: Array
    weights: Array
    """2·dz/(πi·scale) at each node."""


class Integral(NamedTuple):
    """The log constant, or its derivatives in (λ, b). The items run along the last axis."""

    value: Any = None
    gradient: Any = None
    hessian: Any = None


def hyperbola(u: Array, step: Any, slant: float, i: Any = 1j) -> tuple[Array, Array]:
    """Return the points i·sinh u − slant·(cosh u − 1), and 2·dz/i for a step in u.

    About a saddle the integrand cannot grow within 45° of vertical, so the slant is below 1.
    """
    rising = np.exp(u)
    cosh, sinh = (rising + 1 / rising) / 2, (rising - 1 / rising) / 2
    return sinh * i - slant * (cosh - 1), (cosh + slant * sinh * i) * (2 * step)


def midpoint_rule(count: int, step: float, slant: float) -> tuple[Array, Array]:
    """Return the nodes and the weights of a `Contour` along a `hyperbola`, in float64."""
    nodes, steps = hyperbola((np.arange(count) + 0.5) * step, step, slant)
    return nodes, steps / np.pi


def exponent(spectrum: Spectrum, contour: Contour) -> tuple[Array, Array]:
    """Return the argument of exp above, of shape (items, nodes), and w for each eigenvalue."""
    d = contour.crossing + spectrum.gaps
    z = np.multiply.outer(contour.scale, contour.nodes)
    w = np.multiply.outer(contour.scale / d, contour.nodes)
    if spectrum.linear is None:
        return z, w
    beta_over_d = spectrum.linear**2 / (4 * d)
    curved = (beta_over_d[..., None] * (w * w / (1 + w))).sum(axis=0)
    return z * (1 - (beta_over_d / d).sum(axis=0))[:, None] + curved, w


def sums(spectrum: Spectrum, contour: Contour, order: int, using: Arithmetic) -> list[Array]:
    """Integrate 1 and, up to ``order``, the powers of δ. These add over the parts of a contour.

    δ is the change from z = 0 in a/(d + z) + β/(d + z)², which is the derivative of the log
    integrand in λ, and after it the change in 1/(2(d + z)), which times b is the derivative in b.
    """
    x, w = exponent(spectrum, contour)
    values = using.damped(x, w, spectrum.multiplicity) * contour.weights
    result = [using.real(values.sum(axis=-1))]
    if order == 0:
        return result
    d = contour.crossing + spectrum.gaps
    change = w / (1 + w)
    delta = (-spectrum.multiplicity / (2 * d))[..., None] * change
    if spectrum.linear is not None:
        squared = ((spectrum.linear / (2 * d)) ** 2)[..., None] * change * (change - 2)
        delta = np.concatenate([delta + squared, change / (-2 * d[..., None])])
    delta = delta.transpose(1, 0, 2)
    result.append(using.real(delta @ values[..., None])[..., 0].T)
    if order == 2:
        result.append(using.real((delta * values[:, None]) @ delta.mT).transpose(1, 2, 0))
    return result


def leading(spectrum: Spectrum, crossing: Array, using: Arithmetic) -> list[Array]:
    """Return the terms that add to log c − log(scale·integral). They may nearly cancel."""
    d = crossing + spectrum.gaps
    terms = [spectrum.top, crossing, (spectrum.multiplicity * np.log(d)).sum(axis=0) / -2]
    if spectrum.linear is not None:
        terms.append((spectrum.linear**2 / (4 * d)).sum(axis=0))
    # The sphere in ℝⁿ has the area 2·π^(n/2)/Γ(n/2).
    dim = spectrum.dim + 0 * crossing
    if spectrum.mass is None:
        return [*terms, dim * (using.log_pi() / 2)]
    terms.append(using.log_gamma(dim / 2))
    if (spectrum.mass == 0).all():
        return [*terms, -np.log(0 * crossing + 2)]
    return [*terms, spectrum.mass * (using.log_pi() / 2), -using.log_gamma(spectrum.mass / 2)]


def derivatives(spectrum: Spectrum, crossing: Array, totals: list[Array]) -> Integral:
    """Turn the sums over a whole contour into the gradient and, if they reach it, the Hessian."""
    d, b, p = crossing + spectrum.gaps, spectrum.linear, len(spectrum.gaps)
    mean = totals[1] / totals[0]
    gradient = spectrum.multiplicity / (2 * d) + mean[:p]
    if b is not None:
        gradient += (b / (2 * d)) ** 2
    # The squares add up to 1. Imposing that keeps a moment that is near 1 from passing it.
    gradient /= gradient.sum(axis=0)
    if b is not None:
        mean_over_b = 1 / (2 * d) + mean[p:]
        gradient = np.concatenate([gradient, b * mean_over_b])
    if len(totals) == 2:
        return Integral(gradient=gradient)
    hessian, i = totals[2] / totals[0] - mean * mean[:, None], np.arange(p)
    # Each covariance with the squares adds up to 0. That gives the entries whose direct formula
    # cancels at high concentration.
    hessian[i, i] = 0
    hessian[i, i] = 0 - hessian[:p, :p].sum(axis=0)
    if b is not None:
        hessian[i, p + i] = 0
        hessian[i, p + i] = -hessian[:p, p:].sum(axis=0)
        hessian[p + i, i] = hessian[i, p + i]
        hessian[p:] *= b[:, None]
        hessian[:, p:] *= b
        hessian[p + i, p + i] += mean_over_b
    return Integral(gradient=gradient, hessian=(hessian + hessian.transpose(1, 0, 2)) / 2)
