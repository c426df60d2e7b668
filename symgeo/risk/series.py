"""The risk of the nearest point on an orbit, to any order, as one Gaussian integral.

Put the estimate at the base point and the truth at exp(v). With m(v) = exp(v) − base, split into
tangential and normal parts, and ζ standard normal in the normal space, the risk is

    ∫ |v|² · φ_ε(m_T(v)) · E det(I − A(m_N(v) + εζ)) · √g(v) dv.

With v = εw, each factor is the exponential of a power series in ε. A series is a list of its terms.
Vectors along the geodesic are seen from the moving group element, as in the Taylor solver.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any

from symgeo.manifolds.curvature import Generator, act
from symgeo.manifolds.exact.blocks import BlockGeometry
from symgeo.manifolds.exact.components import ComponentGeometry
from symgeo.manifolds.exact.words import Words

Series = list[Words]


class Integrand:
    """The integrand over the Gaussian density of w, through ε**order, without the factor |v|²."""

    def __init__(self, geometry: BlockGeometry | ComponentGeometry, order: int) -> None:
        self.geometry, self.order = geometry, order
        self.zero = geometry.point * 0
        self.w = geometry.vector("w")
        self.velocity = [self.w]
        self.lifts: list[Generator] = []
        self.bending: Series = []
        """The series of B(u, u)."""
        for k in range(order):
            self.lifts.append(geometry.lift(self.velocity[k]))
            pushed = self._term(act, self.lifts, self.velocity, k)
            along = geometry.tangent(pushed)
            self.bending.append(pushed - along)
            self.velocity.append(along / -(k + 1))
        logarithm = self._logarithm()
        self.terms = [logarithm[0]]
        """The terms of the integrand less one."""
        for k in range(1, order + 1):
            products = (logarithm[j] * self.terms[k - j] * j for j in range(1, k))
            self.terms.append(reduce(add, products, self.zero) / k + logarithm[k])

    def mean(self, scalar: Words) -> Words:
        """Return the mean over ζ and w."""
        return self.geometry.average(self.geometry.average(scalar, "zeta"), "w")

    def risk(self, power: int) -> Words:
        """Return the coefficient of ε**power."""
        length = self.geometry.norm2(self.w)
        if power == 2:
            return self.mean(length)
        return self.mean(self.geometry.average(self.terms[power - 2], "zeta") * length)

    def _term(self, bilinear: Callable[..., Words], a: Sequence[Any], b: Series, k: int) -> Words:
        """Return the k-th term of the product of two series."""
        pairs = ((a[j], b[k - j]) for j in range(max(0, k + 1 - len(b)), min(k + 1, len(a))))
        return reduce(add, (bilinear(x, y) for x, y in pairs if x and y), self.zero)

    def _logarithm(self) -> Series:
        geometry, orders = self.geometry, range(self.order + 1)
        displacement = self._displacement()
        along = list(map(geometry.tangent, displacement))
        normal = [whole - part for whole, part in zip(displacement, along, strict=True)]
        normal[1] = geometry.normal_vector("zeta")
        density = [self._term(geometry.inner, along, along, k + 2) / -2 for k in orders]
        density[0] = self.zero

        def focus(x: Series) -> Series:
            lifts = [geometry.lift(term) if term else None for term in x]
            return [geometry.tangent(self._term(act, lifts, normal, k)) for k in orders]

        parts = density, self._log_det(focus), self._log_det(self._spread)
        return [reduce(add, terms) for terms in zip(*parts, strict=True)]

    def _displacement(self) -> Series:
        """Return exp(εw) − base. Each derivative of g·y is g·(y′ + ξ·y)."""
        terms, derivative = [self.zero, self.w], [x / 2 for x in self.bending]
        for k in range(2, self.order + 2):
            terms.append(derivative[0])
            derivative = [
                (derivative[j + 1] * (j + 1) + self._term(act, self.lifts, derivative, j)) / (k + 1)
                for j in range(len(derivative) - 1)
            ]
        return terms

    def _log_det(self, operator: Callable[[Series], Series]) -> Series:
        """Return log det(I + K), for an operator K that raises the order."""

        def diagonal(e: Words) -> Series:
            total, power = [self.zero] * (self.order + 1), [e]
            for j in range(1, self.order + 1):
                power = operator(power)
                total = [a + b / (j if j % 2 else -j) for a, b in zip(total, power, strict=True)]
            return [self.geometry.inner(e, term) for term in total]

        return self.geometry.traces(diagonal)

    def _spread(self, x: Series) -> Series:
        """Apply the differential of exp at εw, less the identity."""
        result = [self.zero] * (self.order + 1)
        for shift, start in enumerate(x):
            field = self._jacobi(start, self.order - shift) if start else []
            for k, term in enumerate(field[2:], shift + 1):
                result[k] += term
        return result

    def _jacobi(self, start: Words, order: int) -> Series:
        """Solve DY = Z, DZ = −R(Y, u)u from Y = 0 and Z = ``start``, where Dy = y′ + P(ξ·y)."""
        geometry = self.geometry
        field, rate = [self.zero], [start]
        lifts: list[Generator | None] = []
        mixed: Series = []
        for k in range(order + 1):
            pushed = self._term(act, self.lifts, field, k)
            along = geometry.tangent(pushed)
            field.append((rate[k] - along) / (k + 1))
            if k < order:
                lifts.append(geometry.lift(field[k]) if field[k] else None)
                mixed.append(pushed - along)
                force = self._term(act, lifts, self.bending, k) - self._term(
                    act, self.lifts, mixed, k
                )
                rate.append(
                    geometry.tangent(force - self._term(act, self.lifts, rate, k)) / (k + 1)
                )
        return field
