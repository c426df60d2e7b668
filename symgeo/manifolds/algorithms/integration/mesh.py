"""Cutting a cube into cells until enclosures show that none can hide a narrow feature."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy

from symgeo._core import EPSILON, Array
from symgeo._solvers import DROP, KEEP, Cells, refine
from symgeo.formula import Enclosure, Held
from symgeo.manifolds.algorithms.integration.cubes import Cube, Substitution
from symgeo.manifolds.algorithms.integration.forms import total_degree
from symgeo.manifolds.algorithms.integration.weight import ExponentialSum

MAGNIFYING = sympy.exp, sympy.cosh, sympy.sinh, sympy.tanh, sympy.erf, sympy.sin, sympy.cos
"""The functions that turn an absolute error of their argument into a relative one."""
MAX_DEGREE = 60
"""The detail, as `CellBounds.degree`, that a cell may hold along an axis."""
MAX_EXAMINED = 30_000, 30_000, 30_000, 12_000, 2_500
"""By the number of axes. Past that, the rules on so many cells would be too costly too."""
MAX_BROKEN = 600
"""Cells that may hold a kink are halved, so that less rests on them, while there are this few."""
LEAST_WIDTH = 2.0**-45
"""A cell about a kink is halved down to this, which is some hundred roundings of a coordinate."""
NEGLIGIBLE_LOG = 70
"""A cell is left out if its weight is e⁷⁰ below another's: rounding, for values up to 1e14 more."""


class Expressions:
    """A weight, if there is one, and further expressions, all in the same variables."""

    def __init__(
        self,
        variables: Sequence[sympy.Symbol],
        weight: ExponentialSum | None,
        entries: Sequence[sympy.Expr],
    ) -> None:
        self.variables, self.weight, self.entries = tuple(variables), weight, tuple(entries)

    @property
    def parts(self) -> tuple[sympy.Expr, ...]:
        """The weight's factors and exponents, and the entries."""
        return *(self.weight.factors + self.weight.exponents if self.weight else ()), *self.entries

    def rounding(self, size: float = 1) -> float:
        """Return the relative error of a value, when the variables are of about ``size``.

        An exponential or a wave turns the absolute error of its argument into a relative one.
        """

        def magnitude(term: sympy.Expr) -> float:
            largest = float(max(map(abs, term.atoms(sympy.Number)), default=1))
            return largest * size ** (degree if (degree := total_degree(term)) <= 2 else 0)

        parts = sympy.Tuple(*self.parts)
        arguments = [x.args[0] for x in parts.atoms(*MAGNIFYING)]
        arguments += [x.exp for x in parts.atoms(sympy.Pow)]
        arguments += self.weight.exponents if self.weight else ()
        terms = (term for x in arguments for term in sympy.Add.make_args(x))
        return 4 * EPSILON * max(map(magnitude, terms), default=0)

    def substituted(self, variables: Sequence[sympy.Symbol], values: Substitution) -> Expressions:
        """Return the functions in other variables."""
        held = {symbol: Held(value) for symbol, value in values.items()}

        def rewrite(expr: sympy.Expr) -> sympy.Expr:
            return expr.xreplace(held)

        weight = self.weight and self.weight.rewritten(variables, rewrite)
        return Expressions(variables, weight, [*map(rewrite, self.entries)])

    @cached_property
    def enclosure(self) -> Enclosure:
        """The enclosure of the entries."""
        return Enclosure(self.variables, self.entries)


class Partition(NamedTuple):
    """Cells that cover all of a cube that matters, and the detail in each along each axis."""

    cells: Cells
    degree: Array
    at_pole: Array
    """Which cells hold a pole of the coordinates at which an expression looks singular."""
    log_scale: float
    """The rough size of the logarithm of the weight's integral."""

    @classmethod
    def uncut(cls, cube: Cube, degree: float, log_scale: float) -> Partition:
        """Return the whole cube, for functions like polynomials of a degree in the point."""
        return cls(cube.root, degree * cube.frequencies[:, None], np.zeros(1, bool), log_scale)

    @property
    def whole(self) -> bool:
        """Whether the cube is one cell."""
        return self.cells.size == 1 and bool((self.cells.width == 1).all())

    @property
    def broken(self) -> Array:
        """Which cells may hold a kink, a jump or a pole."""
        return (self.degree == np.inf).any(axis=0)

    def scattered(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return random places in every cell, as columns, and the owner of each."""
        cells = self.cells.take(np.arange(self.cells.size).repeat(max(8, 1024 // self.cells.size)))
        return cells.low + cells.width * rng.uniform(0.001, 0.999, cells.low.shape), cells.owner


def resolve(cube: Cube, functions: Expressions, polynomial_degree: float = 0) -> Partition | None:
    """Return a mesh for functions of a cube's variables, or None if it needs too many cells.

    Polynomials of the point's entries, up to a degree, may be in the integrand too.
    """
    heaviest, tallest = -np.inf, np.zeros((len(functions.entries), 1))

    @np.errstate(all="ignore")
    def examine(cells: Cells) -> tuple[Array, Array]:
        """Return each cell's degrees, and a bound on the logarithm of its weight."""
        nonlocal heaviest
        logs, degree = cube.enclose(cells)
        low, high = np.stack([logs.low, logs.high]) + np.log(cells.width).sum(axis=0)
        degree = np.maximum(degree, polynomial_degree * cube.frequencies[:, None] * cells.width)
        if functions.entries:
            jet = functions.enclosure.jet(*cube.ranges(cells))
            tallest[:, 0] = np.fmax.reduce(np.hstack([tallest, jet.value.least]), axis=1)
            # An entry that has underflowed everywhere in a cell has no detail there.
            degree = np.maximum(degree, jet.joint_degree(np.maximum(tallest, 1e-200)))
        if functions.weight:
            shift, scaled, own, reciprocal = functions.weight.enclose(*cube.ranges(cells))
            degree = np.maximum(degree, np.maximum(own, reciprocal))
            central = cube.ranges(Cells(cells.centre, cells.centre, cells.owner))[0]
            # Across a cell, the logarithm falls below its central value by less than the degrees.
            least = functions.weight.log(central)[0][0] - own.sum(axis=0)
            low += np.fmax(shift + np.log(scaled.low * (scaled.low > 1e-300)), least)
            high += shift + np.log(scaled.high)
        heaviest = np.fmax.reduce(low, initial=heaviest)
        return degree, high

    def negligible(high: Array) -> Array:
        depth = NEGLIGIBLE_LOG + np.log(10) * (cube.ctx.dps if cube.ctx else 0)
        return (high < heaviest - depth) & bool(functions.weight)

    def decide(cells: Cells) -> Array:
        degree, high = examine(cells)
        degree[(degree == np.inf) & cube.at_pole(cells)] = 0
        dropped, broken = negligible(high), degree == np.inf
        crowded = (broken.any(axis=0) & ~dropped).sum() > MAX_BROKEN
        # Infinite degrees come first, and of those the longest side.
        halvable = cells.width * (cells.width > LEAST_WIDTH)
        urgency = np.where(broken, 1e200 * halvable, np.minimum(degree, 1e100))
        if crowded:
            urgency = urgency * (~broken | (cells.width > 1 / 16))
        axes = np.where(urgency.max(axis=0) > MAX_DEGREE, urgency.argmax(axis=0), KEEP)
        return np.where(dropped, DROP, axes)

    if not cube.axes:
        return Partition.uncut(cube, 0, 0.0)
    cells, undecided = refine(cube.root, decide, MAX_EXAMINED[min(len(cube.axes), 4)])
    if undecided.size:
        return None
    degree, high = examine(cells)
    kept = ~negligible(high)
    scale = np.max(high, where=np.isfinite(high), initial=heaviest) - MAX_DEGREE / 2
    singular = (degree == np.inf) & cube.at_pole(cells)
    degree[singular] = MAX_DEGREE
    log_scale = float(np.nan_to_num(scale, neginf=0))
    return Partition(cells.take(kept), degree[:, kept], singular.any(axis=0)[kept], log_scale)
