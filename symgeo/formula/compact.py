"""`CompactFunctions`: exact calculus whose results keep the phases and shifts of the input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import sympy

from symgeo.formula.function_field import Functions, SplitAngles
from symgeo.formula.rational import FlintPolynomial

WORK = 8e7
"""The products of terms allowed: a few seconds, and eight times what Kerr's metric needs."""


class CompactFunctions(Functions):
    """A field for results that are read and evaluated, and need not be integrated term by term.

    Expanded, (u − 1000)⁶ and cos(20u) are long sums that cancel, and sin(au + v) doubles every
    product that it enters. This field leaves them as they are.

    >>> u = sympy.Symbol("u")
    >>> field = CompactFunctions([(u - 1000) ** 6], [u])
    >>> field.to_sympy(field.derivative(field((u - 1000) ** 6), u) + 1)
    6*(u - 1000)**5 + 1
    """

    max_multiple = 8

    def __init__(
        self, expressions: Iterable[sympy.Expr], variables: Sequence[sympy.Symbol]
    ) -> None:
        given, self._variables = sympy.Tuple(*expressions), variables
        super().__init__(given, variables, WORK)
        self._centres: list[tuple[int, sympy.Expr]] = []
        """Each variable's index, with a value about which the input takes powers of it."""
        for power in sympy.ordered(given.atoms(sympy.Pow)):
            shift, rest = power.base.as_coeff_Add()
            slope, variable = rest.as_coeff_Mul()
            if shift and variable in variables and power.exp.is_Integer and power.exp > 1:
                self._centres.append((self.atoms.index(variable), -shift / slope))

    def _split_angles(self, waves: Sequence[sympy.Expr]) -> SplitAngles:
        """Keep an angle whole if it has a term of its own: no identity ties it to others."""
        angles = super()._split_angles(waves)
        while True:
            uses = Counter((key[0], term) for key, terms in angles.items() for _, term in terms)
            independent = [
                key
                for key, terms in angles.items()
                if len(terms) > 1
                and any(uses[key[0], term] == 1 and term.has(*self._variables) for _, term in terms)
            ]
            if not independent:
                return angles
            angles |= {key: [(sympy.S.One, key[1])] for key in independent}

    def written(self, factor: FlintPolynomial) -> sympy.Expr:
        """Write a factor in powers of u − c for each centre c that makes it shorter."""
        atoms = list(self.atoms)
        for index, centre in self._centres:
            offset = centre + atoms[index] - self.atoms[index]
            shifted = list(self.ring.gens())
            shifted[index] += self(offset)
            self.spend(len(factor) * int(factor.degrees()[index]) ** 2)
            if len(trial := factor.compose(*shifted)) < len(factor):
                factor, atoms[index] = trial, self.atoms[index] - centre
        return self.expanded(factor, atoms)
