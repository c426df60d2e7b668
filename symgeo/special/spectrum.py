"""The one integral behind every constant, and its saddle point.

Give the eigenvalue λᵢ the weight aᵢ, half its real multiplicity, and put βᵢ = bᵢ²/4 for the linear
term. Over the unit sphere, with A = Σaᵢ,

    c = 2π^A (2πi)⁻¹ ∫ eˢ ∏(s − λᵢ)^(−aᵢ) exp(Σβᵢ/(s − λᵢ)) ds

along any upward path to the right of the eigenvalues (Kume and Wood 2005).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo.errors import SymgeoError

MAX_PASSES = 200


class Spectrum(NamedTuple):
    """A batch of exponents. The items run along the last axis, in floats, rationals or balls."""

    top: Array
    """The largest eigenvalue, of shape (items,)."""
    gaps: Array
    """How far each eigenvalue is below it, of shape (eigenvalues, items)."""
    multiplicity: Any
    """The real multiplicities: an array like the gaps, or 1 or 2 for all."""
    linear: Array | None = None
    """The linear term b, where every multiplicity is 1."""
    mass: Array | None = None
    """If given, the measure has the area of the unit sphere in ℝ^mass; with 0, the area 1."""

    def map(self, function: Callable[[Array], Array]) -> Spectrum:
        """Apply a function to each array."""
        parts: list[Any] = [function(x) if isinstance(x, np.ndarray) else x for x in self]
        return Spectrum(*parts)

    def take(self, items: slice | Array) -> Spectrum:
        """Return some of the items."""
        return self.map(lambda x: x[..., items])

    @property
    def dim(self) -> Any:
        """The real dimension of the space around the sphere, which is 2A."""
        if isinstance(self.multiplicity, int):
            return self.multiplicity * len(self.gaps)
        return self.multiplicity.sum(axis=0)


def spectrum_of(eigenvalues: Array, multiplicity: Any = 1, linear: Array | None = None) -> Spectrum:
    """Return the spectrum of eigenvalues in any order, of shape (eigenvalues, items)."""
    top = eigenvalues.max(axis=0)
    return Spectrum(top, top - eigenvalues, multiplicity, linear)


def saddle(spectrum: Spectrum, push: float = 0, tolerance: float = 1e-2) -> tuple[Array, Array]:
    """Return s − λmax at the saddle point, and the curvature of the log integrand there.

    ``push`` is a fictitious weight on the top eigenvalue, which moves the point away from that
    singularity. Newton's method on the reciprocal of the slope rises to the root from the start
    that is used, and stops within ``tolerance`` times the width of the saddle.
    """
    gaps, a = spectrum.gaps, spectrum.multiplicity / 2
    beta = None if spectrum.linear is None else spectrum.linear**2 / 4
    alone = a if beta is None else a / 2 + np.sqrt(a * a / 4 + beta)
    s = np.maximum((alone - gaps).max(axis=0), push + 0.5 if push else 0)
    for _ in range(MAX_PASSES):
        inverse = 1 / (s + gaps)
        slopes = bends = a * inverse
        if beta is not None:
            pull = beta * inverse * inverse
            slopes, bends = slopes + pull, slopes + 2 * pull
        extra = push / s
        slope = np.add.reduce(slopes) + extra
        curvature = np.add.reduce(bends * inverse) + extra / s
        step = slope * (slope - 1) / curvature
        s = s + step
        if (step * step * curvature).max(initial=0) < tolerance**2:
            return s, curvature
    raise SymgeoError("the saddle point of the integrand was not found")
