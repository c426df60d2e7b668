"""Geodesic regression among the isometries of a plane, which is a mean of angles, and exact."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, linalg
from symgeo._solvers import Best, circle_means, least
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Orbits
from symgeo.regression.pairs import Pairs


def is_planar(family: Family) -> bool:
    """Say whether a family turns one circle onto another, and perhaps mirrors it."""
    plane = family.source.entries == family.target.entries == 2
    return plane and isinstance(family, Orbits) and family.radius is not None


def _maps(family: Orbits, turns: Array, sign: int) -> Array:
    """Return the maps that take the angle a to 2π·turns + sign·a."""
    cos, sin = np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)
    return (family.radius or 1) * np.array([[cos, sin], [-sign * sin, sign * cos]]).T


def planar_minimum(family: Orbits, pairs: Pairs) -> Best:
    """Return the maps of least geodesic loss, with every map that ties with them."""
    x, y = (v[..., 0] + 1j * v[..., 1] for v in (pairs.x, pairs.y))
    found = []
    for sign, ratios in (1, y * x.conj()), (-1, y * x):
        # The family holds all the maps of this sign or none, and then none is near.
        trial = _maps(family, np.zeros(1), sign) + 1e-3 * family.size * family.probe
        if linalg.norm(family.nearest(trial)[0] - trial)[0] < family.size / 2:
            ends = circle_means(np.angle(ratios) / (2 * np.pi), pairs.w).lowest
            found.append(ends._replace(points=_maps(family, ends.points, sign)))
    every = found[0].joined(*found[1:])
    return least(every, lambda _, a, b: linalg.norm(a - b) / family.size, len(pairs))
