"""Components whose variables are those of FLINT polynomials, which is far faster at high order."""

from __future__ import annotations

import flint
import sympy

from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction
from symgeo.manifolds.orbits.symbolic.components import ComponentGeometry
from symgeo.manifolds.orbits.symbolic.words import Words


class PolynomialGeometry(ComponentGeometry):
    """An orbit with rational generators and point, with one tangent and one normal variable vector.

    The variables stand in the coefficients, so a matrix has only one term for each entry.
    """

    def __init__(self, action: LieAlgebraAction) -> None:
        super().__init__(action)
        self.ring = flint.fmpq_mpoly_ctx.get(("x", action.space.entries), "lex")
        self._unused = iter(range(action.space.entries))
        self._gaussians: dict[str, list[tuple[int, flint.fmpq]]] = {}

    def _generic(self, name: str, orthogonal: list[Words]) -> Words:
        if name not in self._gaussians:
            variances = (self._repeats / vector.dot(vector) for vector in orthogonal)
            self._gaussians[name] = [(next(self._unused), variance) for variance in variances]
        pairs = zip(orthogonal, self._gaussians[name], strict=True)
        return self._sum(vector * self.ring.gen(i) for vector, (i, _) in pairs)

    def average(self, value: Words, name: str) -> Words:
        """Return the mean over a standard normal vector: the heat flow's value at zero."""
        terms = []
        for key, polynomial in value.terms.items():
            polynomial = self.ring.constant(1) * polynomial
            for i, variance in self._gaussians[name]:
                term, polynomial, k = polynomial, 0 * polynomial, 0
                while not term.is_zero():
                    polynomial, k = polynomial + term.subs({i: 0}), k + 1
                    term = term.derivative(i).derivative(i) * (variance / (2 * k))
            terms.append((key, polynomial))
        return Words(self.alphabet, terms)

    def to_sympy(self, scalar: Words) -> sympy.Expr:
        """Return a scalar that holds no variables."""
        total = sum(scalar.terms.values(), self.ring.constant(0))
        return self.numbers.to_sympy(sum(total.coeffs()))
