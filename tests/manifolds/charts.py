"""Parametrised manifolds for the tests. Each is built once."""

from functools import cache

import sympy
from sympy import Matrix, cos, pi, sin

import symgeo as sg

u, v, w, s, t = sympy.symbols("u v w s t")
R, r, a, b, c = sympy.symbols("R r a b c", positive=True)
TURN, HALF = (0, 2 * pi), (0, pi)
HALF_WIDTH = sympy.Rational(1, 2)


def rotation(size, i, angle):
    matrix = sympy.eye(size)
    matrix[i : i + 2, i : i + 2] = Matrix([[cos(angle), -sin(angle)], [sin(angle), cos(angle)]])
    return matrix


def polar(*angles):
    entries, radius = [], 1
    for angle in angles:
        entries.append(radius * cos(angle))
        radius *= sin(angle)
    return [*entries, radius]


def ring(radius, *rest):
    return [radius * cos(v), radius * sin(v), *rest]


DEFINITIONS = {
    "circle": lambda: ([cos(u), sin(u)], {u: TURN}),
    "ellipse": lambda: ([2 * cos(u), sin(u)], {u: TURN}),
    "trefoil": lambda: (
        [sin(u) + 2 * sin(2 * u), cos(u) - 2 * cos(2 * u), -sin(3 * u)],
        {u: TURN},
    ),
    "S2": lambda: (ring(sin(u), cos(u)), {u: HALF, v: TURN}),
    "S4": lambda: (polar(u, v, w, s), {u: HALF, v: HALF, w: HALF, s: TURN}),
    "torus": lambda: (ring(2 + cos(u), sin(u)), {u: TURN, v: TURN}),
    "any torus": lambda: (ring(R + r * cos(u), r * sin(u)), {u: TURN, v: TURN}),
    "ellipsoid": lambda: ([3 * sin(u) * cos(v), 2 * sin(u) * sin(v), cos(u)], {u: HALF, v: TURN}),
    "any ellipsoid": lambda: (
        [a * sin(u) * cos(v), b * sin(u) * sin(v), c * cos(u)],
        {u: HALF, v: TURN},
    ),
    "Klein": lambda: (
        ring(2 + cos(u), sin(u) * cos(v / 2), sin(u) * sin(v / 2)),
        {u: TURN, v: TURN},
    ),
    "Möbius": lambda: (
        ring(2 + u * cos(v / 2), u * sin(v / 2)),
        {u: (-HALF_WIDTH, HALF_WIDTH), v: TURN},
    ),
    "catenoid": lambda: (ring(sympy.cosh(u), u), {u: (-1, 1), v: TURN}),
    "hemisphere": lambda: (ring(sympy.sqrt(1 - u**2), u), {u: (0, 1), v: TURN}),
    "hill": lambda: ([u, v, sympy.exp(-(u**2) - v**2 / 2)], {u: (-2, 2), v: (-2, 2)}),
    "SO3": lambda: (
        rotation(3, 0, u) * rotation(3, 1, v) * rotation(3, 0, w),
        {u: TURN, v: HALF, w: TURN},
    ),
    "V24": lambda: (
        sympy.prod(map(rotation, [4] * 5, (2, 1, 0, 2, 1), (w, v, u, t, s)))[:, :2],
        {u: HALF, v: HALF, w: TURN, s: HALF, t: TURN},
    ),
}


@cache
def chart(name):
    return sg.Embedded(*DEFINITIONS[name]())
