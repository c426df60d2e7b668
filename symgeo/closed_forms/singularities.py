"""What one singularity adds to the contour integral, as a series in the reciprocal gaps.

Near the eigenvalue λ₀ of weight a₀, with gaps gᵢ = λ₀ − λᵢ, write the integrand's other factors as
∏gᵢ^(−aᵢ)·Σeₖ(s − λ₀)ᵏ. Hankel's integral then gives 2π^A·exp(λ₀)·∏gᵢ^(−aᵢ)·Σeₖ/Γ(a₀ − k). For a
whole a₀ the sum ends, and is a residue. For the largest λ₀ it is the asymptotic series of c.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import sympy

from symgeo._core import UNITS, Field, one_of
from symgeo.errors import LimitExceeded, SymgeoError, whole_number
from symgeo.formula import Condition, Exact, Exacts, exact, read_list, size_of, unified, whole

MAX_BITS = 4096
"""The longest number in an argument."""
MAX_TERMS, MAX_PRODUCTS = 20_000, 2_000_000
"""The most terms in a formula, and the most products of them that may go into deriving it."""

FIELDS: tuple[Field, ...] = "real", "complex"

Pair = tuple[sympy.Expr, sympy.Expr]
"""An eigenvalue, with a weight or a count."""
Weights = dict[sympy.Expr, sympy.Expr]
"""Half the real multiplicity of each distinct eigenvalue."""


def read_exact(value: Exact, name: str) -> sympy.Expr:
    """Return an exact number or expression that may be real."""
    result = exact(value, name)
    if size_of(result).bits > MAX_BITS:
        raise LimitExceeded(
            f"{name} holds a number past the limit of {MAX_BITS} bits", argument=name
        )
    if result.is_extended_real is False:
        raise SymgeoError(f"{name} must be real, not {result}", argument=name)
    return result


def read_count(value: Exact, name: str, least: int) -> sympy.Expr:
    """Return a whole number that is large enough, or an expression that may be one."""
    result = read_exact(value, name)
    if result.is_number:
        return sympy.Integer(whole_number(result, name, math.inf, least))
    if result.is_integer is False or (result - least).is_negative:
        reason = f"{name} must be a whole number, at least {least}, not {result}"
        raise SymgeoError(reason, argument=name)
    return result


def count_conditions(value: sympy.Expr, least: int) -> list[Condition]:
    """Return the conditions that `read_count` could not decide."""
    if value.is_Integer:
        return []
    message = f"{value} must be a whole number, at least {least}"
    return [whole(value, message), Condition(sympy.Ge(value, least, evaluate=False), message)]


def paired(eigenvalues: Exacts, counts: Exacts | None, name: str, least: int) -> list[Pair]:
    """Return exact eigenvalues, with equal ones written alike, each with its count or with 1."""
    given = read_list(eigenvalues, "eigenvalues")
    values = unified([sympy.expand(read_exact(x, "eigenvalues")) for x in given], "eigenvalues")
    sizes = [1] * len(values) if counts is None else read_list(counts, name)
    if len(sizes) != len(values):
        reason = f"there are {len(values)} eigenvalues, but {len(sizes)} {name}"
        raise SymgeoError(reason, argument=name)
    return [(x, read_count(size, name, least)) for x, size in zip(values, sizes, strict=True)]


def weigh(eigenvalues: Exacts, multiplicities: Exacts | None, field: str) -> Weights:
    """Merge equal eigenvalues, and give each its weight."""
    units = UNITS[one_of(field, "field", FIELDS)]
    pairs = paired(eigenvalues, multiplicities, "multiplicities", 1)
    return merged((value, size * units / 2) for value, size in pairs)


def merged(pairs: Iterable[Pair]) -> Weights:
    """Add up the weights of equal eigenvalues."""
    weights: Weights = {}
    for value, weight in pairs:
        weights[value] = weights.get(value, 0) + weight
    return weights


def contribution(
    weights: Weights, at: sympy.Expr, terms: int
) -> tuple[sympy.Expr, list[sympy.Expr]]:
    """Return ∏gᵢ^(−aᵢ)/Γ(a₀), and eₖ·Γ(a₀)/Γ(a₀ − k) for k below ``terms``."""
    own = weights[at]
    gaps = [(at - value, weight) for value, weight in weights.items() if value != at]
    inverses = [1 / gap if gap.is_Rational else sympy.Dummy() for gap, _ in gaps]
    ring, (a0, *elements) = sympy.sring([own, *inverses, *(a for _, a in gaps)], domain=sympy.QQ)
    if (
        math.comb(terms + len(ring.gens) - 1, len(ring.gens)) > MAX_TERMS
        or (len(gaps) - 1) * terms**2 > MAX_PRODUCTS
    ):
        raise LimitExceeded(f"the formula would be past the limit of {MAX_TERMS} terms")
    series = [ring.one]
    for inverse, a in zip(elements[: len(gaps)], elements[len(gaps) :], strict=True):
        binomial = [ring.one]
        for k in range(1, terms):
            binomial.append(binomial[-1] * (1 - a - k) * inverse * sympy.QQ(1, k))
        series = [
            sum((e * binomial[k - j] for j, e in enumerate(series[: k + 1])), ring.zero)
            for k in range(terms)
        ]
    meanings = {u: 1 / gap for u, (gap, _) in zip(inverses, gaps, strict=True) if u.is_Dummy}
    coefficients, falling = [], ring.one
    for k, e in enumerate(series):
        coefficients.append((e * falling).as_expr().xreplace(meanings))
        falling *= a0 - k - 1
    return sympy.Mul(*(gap**-a for gap, a in gaps)) / sympy.gamma(own), coefficients
