"""The asymptotic coefficients of a function, from interpolation in its three outermost windows.

A *window* is a handful of points at one depth. A term that the interpolation leaves out spoils each
coefficient in proportion to the ratio of the two terms. So, from window to window, the coefficients
of more significant terms converge, and the others do not.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import NamedTuple

import sympy
from flint import acb, acb_mat, arb, arb_mat
from mpmath.libmp import dps_to_prec

from symgeo._core import flint_precision
from symgeo.risk.measured.claims import MAX_TERMS, Monomial, spacing
from symgeo.risk.measured.samples import Samples

RESOLUTION = 1e-8
"""The relative error within which a coefficient, or its distance from the claim, must be known."""
BEYOND = 8
"""The most powers past the claim's last that are fitted, in a window that is not far out."""
MORE_LOGS, INVERSE_LOGS = 4, 8
"""The further powers of log x, and those of 1/log x, that are tried where a power is not pure."""
ENVELOPE_NODES = 16
VERDICT_DIGITS = 1000
"""The most digits of a number in a verdict. mpmath cannot print many more."""


class Measured(NamedTuple):
    """One coefficient, beside the claim's."""

    claimed: acb
    value: acb
    error: arb
    slack: arb
    """How far the claim may be off because a number in it, or in the function, was rounded."""
    converges: bool

    @property
    def distance(self) -> arb:
        """How far the measurement lies from the claim."""
        return abs(self.value - self.claimed).mid()

    @property
    def wrong(self) -> bool:
        """Whether the coefficient has a limit that is clearly not the claimed one."""
        return self.converges and bool(self.distance - self.slack > self.error / RESOLUTION)

    @property
    def right(self) -> bool:
        """Whether it converges to the claim, and is resolved unless it is claimed to vanish."""
        resolved = self.claimed.is_zero() or self.error < RESOLUTION * abs(self.claimed)
        return self.converges and bool(resolved and self.distance <= self.error + self.slack)


Fitted = dict[Monomial, Measured]
"""The coefficients up to the claim's last term, with the most significant first."""


def measure(samples: Samples, terms: set[Monomial]) -> Fitted:
    """Fit the terms in the three outermost windows."""
    claim, depths = samples.claim, samples.precise[-3:]
    # Further powers speed up the convergence, until together they gain 24 digits.
    further = min(BEYOND, int(24 / claim.step) // (depths[0] - samples.start + 2))
    last = claim.last.power
    basis = terms.union(claim.between(last, last + further * claim.step, claim.step))
    ordered = sorted(basis, key=lambda term: term.rank)
    inner, middle, outer = (_interpolate(samples, ordered, depth) for depth in depths)
    table, quotient = {}, samples.quotient
    # A callable may hold constants that were computed before the precision was raised.
    digits = 14 if quotient.rounded else 40 if quotient.expr is None else VERDICT_DIGITS - 10
    with _precision(samples):
        for term, a, b, c in zip(ordered, inner, middle, outer, strict=True):
            if term.rank <= claim.last.rank:
                claimed, c = claim.coefficient(term), acb(c.real) if c.imag.contains(0) else c
                change, noise = abs(c.mid() - b.mid()), b.rad() + c.rad() + claimed.rad()
                converges = bool(change <= noise or 2 * change <= abs(b.mid() - a.mid()))
                # A power that is no fraction is known only nearly, and its coefficient with it.
                converges |= bool(term.power.is_Float and change < 1e-10 * abs(c))
                error, slack = (4 * change + noise).upper(), (abs(claimed) / 10**digits).upper()
                table[term] = Measured(claimed, c.mid(), error, slack, converges)
    return table


def _precision(samples: Samples) -> AbstractContextManager[None]:
    return flint_precision(dps_to_prec(max(map(samples.digits, samples.precise)) + 20))


def _interpolate(samples: Samples, terms: list[Monomial], depth: int) -> list[acb]:
    """Return the coefficients in one window, as balls that carry the samples' errors."""
    values = [samples.at(depth, node) for node in range(len(terms))]
    with flint_precision(dps_to_prec(samples.digits(depth) + 20 + 5 * len(terms))):
        points = [samples.point(depth, node) for node in range(len(terms))]
        rows = [[samples.claim.value(term, x) for term in terms] for x in points]
        matrix = arb_mat([[a / b for a, b in zip(row, rows[0], strict=True)] for row in rows])
        solution = acb_mat(matrix).solve(acb_mat([[value] for value in values]), nonstop=True)
        return [c / unit for c, unit in zip(solution.entries(), rows[0], strict=True)]


def remainder(samples: Samples, table: Fitted, depth: int, node: int = 0) -> acb:
    """Return the function less the claim. Where that was rounded, the measurement stands for it."""
    x, rest = samples.point(depth, node), samples.at(depth, node)
    with _precision(samples):
        for term, found in table.items():
            rounded = found.right and found.distance > found.error
            known = found.value + arb(0, found.error) if rounded else found.claimed
            if not known.is_zero():
                rest -= known * samples.claim.value(term, x)
    return rest


def leading_power(samples: Samples, table: Fitted) -> tuple[sympy.Number, bool] | None:
    """Return the power of t at which the remainder begins, if it shows one, and whether it is pure.

    It is the slope of log|remainder| against log t. A logarithm or an oscillation bends that a
    little, and the power must then be a simple fraction.
    """
    seen: list[tuple[arb, arb]] = []
    bound = None
    with _precision(samples):
        for depth in samples.precise[::-1]:
            rest = remainder(samples, table, depth)
            logs = samples.point(depth).log() * samples.claim.sign, abs(rest).upper().log()
            if rest.rel_accuracy_bits() > 60 and not rest.is_zero():
                seen.append(logs)
            elif not seen:
                bound = logs
            if len(seen) == 3:
                break
        else:
            return None
        (t0, r0), (t1, r1), (t2, r2) = seen
        outer, inner, overall = (r0 - r1) / (t0 - t1), (r1 - r2) / (t1 - t2), (r0 - r2) / (t0 - t2)
        if not abs(outer) + abs(inner) < 1e6:
            return None
        # Where the remainder is lost in rounding, the line must lead below that.
        if bound and r0 + overall * (bound[0] - t0) > bound[1] + 20:
            return None
        pure = bool(abs(outer - inner) < 1e-14)
        slope = sympy.Float((outer if pure else overall).mid().str(60, radius=False), 60)
    for denominator in range(1, 1001) if pure else (1, 2, 3, 4, 6):
        fraction = sympy.Rational(round(float(slope) * denominator), denominator)
        if abs(float(slope) - float(fraction)) < (1e-13 if pure else 0.025):
            return (fraction, pure) if abs(outer - inner) < 0.1 else None
    return (slope, True) if pure else None


def missing_terms(samples: Samples, table: Fitted) -> set[Monomial]:
    """Return the terms of another kind than the claim's that the remainder suggests."""
    claim = samples.claim
    if (leading := leading_power(samples, table)) is None:
        return set()
    power, pure = leading
    logs = [0] if pure else range(-INVERSE_LOGS, claim.logs + MORE_LOGS + 1)
    terms = {Monomial(power, log) for log in logs}
    if power.is_Rational and power < claim.last.power:
        # With the powers in between, the claim's later coefficients can be measured too.
        step, first = spacing([*terms, *claim.terms]), min(power, claim.first.power)
        if (claim.last.power - first) / step * (claim.logs + 1) < MAX_TERMS / 3:
            terms.update(claim.between(first, claim.last.power, step))
    return terms


def first_without_limit(samples: Samples, table: Fitted) -> tuple[Monomial, Measured] | None:
    """Return the first term against which the remainder does not shrink, and its apparent value.

    The largest ratio in the outermost window is compared with that at a third of the depth. If
    the ratio oscillates, the nodes may miss its peak by a part of its range.
    """
    outer = samples.precise[-1]
    inner = min(samples.precise, key=lambda depth: abs(3 * depth - outer))
    if 5 * inner > 2 * outer:
        return None
    windows = [
        [(samples.point(d, i), remainder(samples, table, d, i)) for i in range(ENVELOPE_NODES)]
        for d in (inner, outer)
    ]
    for term, found in table.items():
        near, far = ([r / samples.claim.value(term, x) for x, r in window] for window in windows)
        before, after = (max(ratios, key=lambda z: abs(z).mid()) for ratios in (near, far))
        spread = max(abs(ratio - after).mid() for ratio in far)
        if abs(after) + spread / 6 > abs(before).upper() and abs(after) > found.slack:
            with _precision(samples):
                value = (found.claimed + after).mid()
            return term, found._replace(value=value, error=after.rad(), converges=True)
    return None


def persists(samples: Samples, table: Fitted) -> bool:
    """Say whether the coarse samples, further out than the windows, follow the measured terms."""
    last = next(reversed(table))

    def excess(depth: int, rest: acb) -> acb:
        x = samples.point(depth)
        for term, found in table.items():
            rest -= (found.value + arb(0, found.error)) * samples.claim.value(term, x)
        return rest / samples.claim.value(last, x)

    with _precision(samples):
        allowed = 2 * max(abs(excess(d, samples.at(d))).upper() for d in samples.precise[-3:])
        further = (item for item in samples.coarse.items() if item[0] > samples.precise[-1])
        return not any(abs(excess(*item)) > allowed for item in further)
