"""Global minimisation from many starts, and the definition of a tie.

A minimum is accepted once several independent starts have reached it and a further round of starts
has found nothing lower. Two minima tie if their values agree within their errors while their places
differ. A search that has a proof, such as branch and bound, needs only `tied`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo._solvers.outcome import Outcome

WITNESSES = 4
"""The independent starts that must have reached a minimum by the end of the last round."""
AMPLE_WITNESSES = 12
"""Those that end a search sooner. So many all miss one of two like basins once in 2,000 times."""
REPEATS = 4
"""A search ends sooner only if there are this many descents for each distinct value."""
UNCERTAINTY = 1e-7
"""How well values in float64 place a minimum, relative to the problem's length: about √ε."""
RESOLUTION = 1e-7, 1e-4
"""Minima closer than the first are always the same, and those beyond the second never are."""

Separation = Callable[[Array, Array, Array], Array]
"""Takes problems' indices and two points for each. Gives distances over the problems' lengths."""


def level(value: Array | float, least: Array | float, error: Array | float) -> Array:
    """Say which values cannot be told from the least, when each may be off by ``error``."""
    return np.asarray(value <= least + 2 * error, dtype=bool)


def distinct(separation: Array | float, uncertainty: Array | float = UNCERTAINTY) -> Array:
    """Say which minima are different points. Both arguments are over the problem's length."""
    return np.asarray(separation > np.clip(100 * uncertainty, *RESOLUTION), dtype=bool)


def tied(
    value: Array | float,
    least: Array | float,
    error: Array | float,
    separation: Array | float,
    uncertainty: Array | float = UNCERTAINTY,
) -> Array:
    """Say which minima tie with the least: they are `level` with it, and `distinct` from it."""
    return level(value, least, error) & distinct(separation, uncertainty)


class Minima(NamedTuple):
    """The ends of descents, one a row. `Minima.of` fills in the usual entries."""

    problem: Array
    """The index of the problem to which each belongs."""
    points: Array
    """Of any shape and type. An array of objects can hold a solver's own records."""
    value: Array
    error: Array
    """How far the value may be from that of the exact local minimum."""
    converged: Array
    votes: Array
    """The independent starts that led here: 0 for one that was derived from an earlier end."""
    uncertainty: Array
    """How far the point may be off, over the problem's length. Infinite on a flat valley floor."""

    @classmethod
    def of(
        cls,
        problem: Array | int,
        points: Array,
        value: Array,
        error: Array | float,
        converged: Array | bool = True,
        votes: Array | int = 1,
        uncertainty: Array | float = UNCERTAINTY,
    ) -> Minima:
        """Broadcast the entries to one a point. A value that is NaN counts as infinite."""
        usable = np.asarray(value < np.inf, dtype=bool)
        value, error = np.where(usable, value, np.inf), np.where(usable, error, 0)
        problem, *rest = np.broadcast_arrays(problem, converged & usable, votes, uncertainty)
        return cls(problem, points, value, error, *rest)

    def take(self, index: Array | slice) -> Minima:
        """Return some of the rows."""
        return Minima(*(part[index] for part in self))

    def joined(self, *others: Minima) -> Minima:
        """Return these rows and those of others, by problem and then from the lowest up."""
        whole = Minima(*map(np.concatenate, zip(self, *others, strict=True)))
        order = whole.value.argsort(kind="stable")
        return whole.take(order[whole.problem[order].argsort(kind="stable")])


class Round(NamedTuple):
    """What a solver is asked for: about ``size`` descents on each of ``problems``."""

    number: int
    """Which round this is, from 0."""
    size: int
    problems: Array
    best: Array | None
    """The lowest end so far for each of those problems, or None if there has been no descent."""
    rng: np.random.Generator


class Best(NamedTuple):
    """The least minimum of each problem, with its `Outcome`."""

    points: Array
    value: Array
    outcome: Array
    lowest: Minima
    """All the ends that converged and are level with the least of their problem."""


def multistart(
    descend: Callable[[Round], Minima],
    separation: Separation | None,
    rounds: Sequence[int],
    problems: int = 1,
    known: Minima | None = None,
    costly: bool = False,
) -> Best:
    """Find the least minimum of each of a batch of problems. The draws are the same on every call.

    Parameters
    ----------
    descend : callable
        Draws the starts of a `Round`, and returns where they end. The first round, or ``known``,
        must hold a row for every problem, if only one of infinite value.
    separation : callable or None
        See `Separation`. With None only the least value matters, and nothing ties.
    rounds : sequence of int
        The sizes of the rounds, of which there must be two or more. A problem leaves after a round
        that brings no gain, if `AMPLE_WITNESSES` have reached its minimum and most descents repeat
        others. After the last round `WITNESSES` are enough, if that round brought no gain.
    problems : int
        How many problems there are. They are numbered from 0.
    known : Minima, optional
        Ends that are at hand already. They count as part of the first round.
    costly : bool
        Whether descents are so slow that `WITNESSES` end a search if no other start disagrees.

    Returns
    -------
    Best
        The outcome is UNKNOWN where the rule was not met, and TIED where the least minimum ties
        with another or is not isolated. `require_found` turns those into errors.
    """
    rng, every = np.random.default_rng(0), np.arange(problems)
    pending, accepted = every, np.zeros(problems, dtype=bool)
    found = None if known is None else known.joined()
    for number, size in enumerate(rounds):
        before = None if found is None else found.take(found.problem.searchsorted(pending))
        ends = descend(Round(number, size, pending, None if before is None else before.points, rng))
        found = ends.joined() if found is None else found.joined(ends)
        if number == 0 or before is None:
            continue
        after = found.take(found.problem.searchsorted(pending))
        steady = level(before.value, after.value, np.maximum(before.error, after.error))
        votes = np.bincount(found.problem, found.votes * _lowest(found), problems)[pending]
        accepted[pending] = steady & (votes >= WITNESSES)
        ample = steady & (votes >= AMPLE_WITNESSES) & _repetitive(found, problems)[pending]
        if costly:
            dissent = np.bincount(found.problem, found.votes * ~_lowest(found), problems)[pending]
            ample |= accepted[pending] & (dissent == 0)
        if not len(pending := pending[~ample]):
            break
    assert found is not None
    best = least(found, separation, problems)
    return best._replace(outcome=np.where(accepted, best.outcome, Outcome.UNKNOWN))


def least(found: Minima, separation: Separation | None, problems: int = 1) -> Best:
    """Return the least of each problem's minima, from a list that is known to include it.

    The outcome is UNKNOWN where the lowest descent did not converge.
    """
    found = found.joined()
    lowest, flat = _lowest(found), found.uncertainty == np.inf
    # The answer is the first row of its problem that is lowest, and isolated if any is.
    order = np.lexsort([flat, ~lowest, found.problem])
    chosen = order[found.problem.searchsorted(np.arange(problems))]
    outcome, rivals = np.where(lowest[chosen], Outcome.FOUND, Outcome.UNKNOWN), found.take(lowest)
    if separation is not None and lowest.any():
        gaps = separation(rivals.problem, found.points[chosen[rivals.problem]], rivals.points)
        outcome[rivals.problem[distinct(gaps, rivals.uncertainty)]] = Outcome.TIED
        outcome[(lowest & flat)[chosen]] = Outcome.TIED
    return Best(found.points[chosen], found.value[chosen], outcome, rivals)


def _lowest(found: Minima) -> Array:
    """Say which of the sorted ends converged and are level with the first of their problem."""
    first = found.problem.searchsorted(found.problem)
    error = np.minimum(found.error, found.error[first])
    return found.converged & level(found.value, found.value[first], error)


def _repetitive(found: Minima, problems: int) -> Array:
    """Say on which problems the sorted ends mostly repeat a value, so that few can be unseen."""
    ends = found.take(found.converged)
    new = np.ones(len(ends.value), dtype=bool)
    new[1:] = (np.diff(ends.problem) > 0) | ~level(
        ends.value[1:], ends.value[:-1], 50 * ends.error[1:]
    )
    descents = np.bincount(ends.problem, np.maximum(ends.votes, 1), problems)
    return REPEATS * np.bincount(ends.problem, new, problems) <= descents
