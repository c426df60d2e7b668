"""The rule by which a search from many starts accepts a minimum, and the definition of a tie."""

import numpy as np
import pytest

from symgeo._solvers.global_search import Minima, least, multistart, tied
from symgeo._solvers.outcome import Outcome, require_found
from symgeo.errors import NotConverged, NotUnique

ROUNDS = (16, 16, 32, 64)


def gap(_, a, b):
    return abs(a - b)


def basins(*tables):
    """Return a solver whose descents end in basin k, of each problem's table, at the point k."""
    asked = []

    def descend(turn):
        asked.append(turn.problems.tolist())
        problem = turn.problems.repeat(turn.size)
        ends = np.array([turn.rng.integers(len(tables[i])) for i in problem])
        values = np.array([tables[i][k] for i, k in zip(problem, ends, strict=True)])
        return Minima.of(problem, ends.astype(float), values, 1e-14)

    return descend, asked


def test_each_problem_of_a_batch_has_its_own_outcome():
    descend, asked = basins([3.0], [2.0, 1.0, np.nan], [1.0, 1.0, 5.0], np.arange(1e4), [np.inf])
    best = multistart(descend, gap, ROUNDS, 5)
    names = [Outcome(outcome).name for outcome in best.outcome]
    assert names == ["FOUND", "FOUND", "TIED", "UNKNOWN", "UNKNOWN"]
    assert best.points[:2].tolist() == [0, 1]
    assert best.value[:3].tolist() == [3, 1, 1]
    assert 0 in asked[1]
    assert 0 not in asked[2]


def test_nothing_ties_if_only_the_value_matters():
    assert multistart(basins([1.0, 1.0])[0], None, ROUNDS).outcome == Outcome.FOUND


def test_a_gain_in_the_last_round_is_not_accepted():
    def descend(turn):
        return Minima.of(0, np.zeros(turn.size), np.full(turn.size, -turn.number), 1e-14)

    assert multistart(descend, gap, ROUNDS).outcome == Outcome.UNKNOWN


def test_starts_that_are_derived_from_the_best_are_no_witnesses():
    def descend(turn):
        return Minima.of(0, turn.best.repeat(turn.size), np.zeros(turn.size), 1e-14, votes=0)

    known = Minima.of(0, np.zeros(1), np.zeros(1), 1e-14)
    assert multistart(descend, gap, ROUNDS, known=known).outcome == Outcome.UNKNOWN


def test_a_lower_descent_that_did_not_converge_leaves_the_matter_open():
    found = Minima.of(0, np.arange(2.0), np.array([1.0, 0.5]), 1e-14, np.array([True, False]))
    assert least(found, gap).outcome == Outcome.UNKNOWN


def test_a_minimum_that_is_not_isolated_is_a_tie():
    found = Minima.of(0, np.zeros(1), np.ones(1), 1e-14, uncertainty=np.inf)
    assert least(found, gap).outcome == Outcome.TIED


def test_a_tie_needs_equal_values_at_different_places():
    values, gaps = np.array([1, 1, 1 + 1e-9]), np.array([1e-3, 1e-8, 1e-3])
    assert tied(values, 1.0, 1e-14, gaps).tolist() == [True, False, False]


@pytest.mark.parametrize(("bad", "kind"), [(0, NotUnique), (2, NotConverged)])
def test_outcomes_become_errors_of_their_kind(bad, kind):
    with pytest.raises(kind, match="why") as caught:
        require_found(np.array([1, 1, bad, 3]), (2, 2), {Outcome(bad): "why"}, "x")
    assert (caught.value.index, caught.value.argument) == ((1, 0), "x")
