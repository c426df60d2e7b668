"""Exact values for 26 orbits, computed independently of this package."""

from typing import NamedTuple

import sympy

import symgeo as sg


class Row(NamedTuple):
    manifold: sg.Manifold
    dim: int
    form_norm2: sympy.Rational
    tension_norm2: sympy.Rational
    scalar_curvature: sympy.Rational
    projection_risk: dict


def row(manifold, invariants, risk):
    """Read dim, |B|², |H|² and scal, then the coefficients of ε², ε⁴ and so on."""
    coefficients = {2 * m: sympy.Rational(c) for m, c in enumerate(risk.split(), 1)}
    return Row(manifold, *map(sympy.Rational, invariants.split()), coefficients)


ROWS = [
    row(sg.Sphere(2), "1 1 1 0", "1 1 8/3 12 384/5"),
    row(sg.Sphere(3), "2 2 4 2", "2 2/3 6/5 30/7 70/3"),
    row(sg.Sphere(5), "4 4 16 12", "4 -4 -28/15 -132/35"),
    row(sg.Stiefel(3, 2), "3 7/2 9/2 1", "3 17/6 793/90 946/21"),
    row(sg.Stiefel(4, 2), "5 13/2 25/2 6", "5 5/2 41/9"),
    row(sg.Stiefel(3, 2, field="complex"), "8 13 32 19", "8 1/3 -17/2"),
    row(sg.Stiefel(2, 1, field="quaternion"), "7 7 49 42", "7 -21 196/5"),
    row(sg.ScaledStiefel(3, [2, 1]), "3 37/20 9/4 2/5", "3 19/12 65471/18000"),
    row(sg.Grassmannian(3, 1), "2 5 6 1", "2 13/3 263/10 36979/140"),
    row(sg.Grassmannian(4, 2), "4 12 16 4", "4 28/3 956/15 74932/105"),
    row(sg.Grassmannian(3, 1, field="complex"), "4 12 24 12", "4 4 248/15"),
    row(sg.Grassmannian(3, 1, field="quaternion"), "8 32 96 64", "8 -32/3 -272/3"),
    row(sg.SingularValueOrbit(2, 3, [2, 1]), "4 125/36 125/36 0", "4 125/36 14405/972"),
    row(sg.SingularValueOrbit(3, 3, [1, 1, 0]), "5 21/2 25/2 2", "5 55/6 2528/45"),
    row(sg.Isospectral([3, 1, 0]), "3 49/18 49/18 0", "3 49/18 57337/4860"),
    row(sg.Isospectral([2, 1, 0], field="complex"), "6 9 18 9", "6 3 359/30"),
    row(sg.LagrangianGrassmannian(2), "3 7/2 9/2 1", "3 17/6 44/5"),
    row(sg.LagrangianGrassmannian(2, field="quaternion"), "6 9 18 9", "6 3 41/6"),
    row(sg.IsotropicGrassmannian(3, 2), "7 35/2 49/2 7", "7 77/6 809/9"),
    row(sg.ComplexStructures(3), "6 3 6 3", "6 1 7/12"),
    row(sg.QuaternionicStructures(2), "5 5/4 25/4 5", "5 -25/12 1/6"),
    row(sg.SO(3), "3 9/4 3 3/4", "3 7/4 283/96 1035/128"),
    row(sg.SO(4), "6 6 9 3", "6 4 97/12"),
    row(sg.U(2), "4 5 8 3", "4 3 71/6"),
    row(sg.SU(3), "8 28/3 64/3 12", "8 4/3 -23/9"),
    row(sg.Sp(2), "10 20 50 30", "10 0 -25/3"),
]
