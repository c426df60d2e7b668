"""The risk of the nearest point on an orbit, to any order, as one Gaussian integral.

Put the estimate at the base point and the truth at exp(v). With m(v) = exp(v) − base, split into
tangential and normal parts, and ζ standard normal in the normal space, the risk is

    ∫ |v|² · φ_ε(m_T(v)) · E det(I − A(m_N(v) + εζ)) · √g(v) dv.

With v = εw, each factor is a power series in ε. A series is a list of its terms.
Vectors along the geodesic are seen from the moving group element, as in the Taylor solver.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import mul
from typing import Any

from symgeo.manifolds import BlockGeometry, ComponentGeometry, LieGenerator, Words, act

Series = list[Words]
ExactGeometry = BlockGeometry | ComponentGeometry


class RiskIntegrand:
    """The integrand over the Gaussian density of w, through ε**order, without the factor |v|²."""

    def __init__(self, geometry: ExactGeometry, order: int) -> None:
        self.geometry, self.order = geometry, order
        self.zero, self.orders = geometry.point * 0, range(order + 1)
        dim = geometry.to_sympy(geometry.dim())
        self.dim = round(dim) if dim.is_number else order
        """The most factors that a term of a determinant can have."""
        self.w = geometry.vector("w")
        self.velocity = [self.w]
        self.lifts: list[LieGenerator] = []
        self.bending: Series = []
        """The series of B(u, u)."""
        for k in range(order):
            self.lifts.append(geometry.lift(self.velocity[k]))
            pushed = self._moved(self.velocity, k)
            along = geometry.tangent(pushed)
            self.bending.append(pushed - along)
            self.velocity.append(along / -(k + 1))
        self.terms = self._product(*self._factors())
        """The terms of the integrand less one, averaged over ζ."""

    def mean(self, scalar: Words) -> Words:
        """Return the mean over w."""
        return self.geometry.average(scalar, "w")

    def risk(self, power: int) -> Words:
        """Return the coefficient of ε**power."""
        length = self.geometry.norm2(self.w)
        return self.mean(length if power == 2 else self.terms[power - 2] * length)

    def _term(self, bilinear: Callable[..., Words], a: Sequence[Any], b: Series, k: int) -> Words:
        """Return the k-th term of the product of two series."""
        pairs = ((a[j], b[k - j]) for j in range(max(0, k + 1 - len(b)), min(k + 1, len(a))))
        return sum((bilinear(x, y) for x, y in pairs if x and y), self.zero)

    def _moved(self, y: Series, k: int) -> Words:
        """Return the k-th term of ξ·y, where ξ generates the motion along the geodesic."""
        return self._term(act, self.lifts, y, k)

    def _product(self, *factors: Series) -> Series:
        """Return the product of series less one, each of which is given less one."""
        total = factors[0]
        for factor in factors[1:]:
            total = [total[k] + factor[k] + self._term(mul, total, factor, k) for k in self.orders]
        return total

    def _factors(self) -> tuple[Series, ...]:
        """Return φ_ε(m_T)/φ_ε(v), the mean determinant of I − A, and √g, each less one."""
        geometry, orders = self.geometry, self.orders
        displacement = self._displacement()
        along = list(map(geometry.tangent, displacement))
        normal = [whole - part for whole, part in zip(displacement, along, strict=True)]
        normal[1] = geometry.normal_vector("zeta")
        exponent = [self._term(geometry.inner, along, along, k + 2) / -2 for k in orders]
        density = [self.zero]  # exp(exponent) − 1, from the equation y′ = exponent′·y.
        for k in orders[1:]:
            products = (exponent[j] * density[k - j] * j for j in range(1, k))
            density.append(sum(products, self.zero) / k + exponent[k])

        def focus(x: Series) -> Series:
            lifts = [geometry.lift(term) if term else None for term in x]
            return [geometry.tangent(self._term(act, lifts, normal, k)) for k in orders]

        focusing = [geometry.average(term, "zeta") for term in self._determinant(focus)]
        return density, focusing, self._determinant(self._spread)

    def _displacement(self) -> Series:
        """Return exp(εw) − base. Each derivative of g·y is g·(y′ + ξ·y)."""
        terms, derivative = [self.zero, self.w], [x / 2 for x in self.bending]
        for k in range(2, self.order + 2):
            terms.append(derivative[0])
            derivative = [
                (derivative[j + 1] * (j + 1) + self._moved(derivative, j)) / (k + 1)
                for j in range(len(derivative) - 1)
            ]
        return terms

    def _determinant(self, operator: Callable[[Series], Series]) -> Series:
        """Return det(I + K) − 1 by Newton's identities, for an operator K that raises the order."""
        count, length = min(self.order, self.dim), len(self.orders)

        def diagonal(e: Words) -> Series:
            power, entries = [e], []
            for j in range(count):
                power = operator(power)
                entries += [self.geometry.inner(e, term) * (-1) ** j for term in power]
            return entries

        traces = self.geometry.traces(diagonal)
        sums = [traces[j * length : (j + 1) * length] for j in range(count)]
        minors: list[Series] = []
        for j, own in enumerate(sums):
            pairs = list(zip(sums, reversed(minors), strict=False))
            mixed = ([self._term(mul, a, b, k) for a, b in pairs] for k in self.orders)
            minors.append([sum(x, y) / (j + 1) for x, y in zip(mixed, own, strict=True)])
        return [sum((minor[k] for minor in minors), self.zero) for k in self.orders]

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
        lifts: list[LieGenerator | None] = []
        mixed: Series = []
        for k in range(order + 1):
            pushed = self._moved(field, k)
            along = geometry.tangent(pushed)
            field.append((rate[k] - along) / (k + 1))
            if k < order:
                lifts.append(geometry.lift(field[k]) if field[k] else None)
                mixed.append(pushed - along)
                # The tangential part of this is −R(Y, u)u, by Gauss's equation.
                force = self._term(act, lifts, self.bending, k) - self._moved(mixed, k)
                rate.append(geometry.tangent(force - self._moved(rate, k)) / (k + 1))
        return field
