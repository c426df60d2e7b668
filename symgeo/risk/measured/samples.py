"""Values of a function ever nearer to 0 or infinity, for as long as it works and is quick.

A point's *depth* is the number of decades in 1/t, where the small quantity t is x or 1/x.
"""

from __future__ import annotations

import math
from contextlib import suppress

import sympy
from flint import acb, arb
from mpmath.libmp import dps_to_prec

from symgeo._core import flint_precision
from symgeo.formula import numbers_in, to_float
from symgeo.risk.measured.claims import Claim, decades
from symgeo.risk.measured.quotient import Quotient, Unavailable

DEPTH = 400
"""How far to go past every scale that shows in the claim or in the function's expression."""
FAR = 120
"""A depth past the scales of nearly all problems, and so past the slow stretch around each."""
MAX_DEPTH = 20_000
LOGARITHMIC_DEPTHS = 10**30, 10**60, 10**90
"""Depths at which even a small power of 1/log x is negligible."""
COARSE_DIGITS, PLAIN_DIGITS, MAX_DIGITS = 30, 110, 4800
CHECK_DIGITS = 40
"""The further digits with which a callable is asked again."""
SPARE_POWERS, SPARE_DIGITS = 9, 450
"""A sample resolves so many powers past the claim's last, if that takes no more such digits."""
SECONDS = 2.0
"""The time for the way out, and again for the fits. A function slow everywhere gets more."""
FIRST_SECONDS = 6.0
"""The time in which a function must give its first value."""
INSTANT = 0.002
"""Times below this are too uneven to show a trend."""


class Samples:
    """Samples at depths that grow by a fifth at a time.

    The way out is taken with few digits, and ``coarse`` holds what it found. ``precise`` lists
    those of its depths at which there is time for enough digits to resolve every term of the claim.
    """

    def __init__(self, quotient: Quotient, claim: Claim) -> None:
        self.quotient, self.claim = quotient, claim
        self.start = min(math.ceil(claim.scale) + 2, MAX_DEPTH)
        if quotient.expr is not None:
            hidden = _hidden_scale(quotient.expr, claim.x)
        else:
            hidden = abs(decades(claim.coefficient(claim.first))) if len(claim.terms) == 1 else 0
        self.goal = min(self.start + DEPTH + hidden, MAX_DEPTH)
        self.scale = 0 if quotient.expr is None else hidden / 2
        """The depth at which a constant in the function's expression may change its regime."""
        self.coarse: dict[int, acb] = {}
        self.precise: list[int] = []
        self._values: dict[tuple[int, int, int], acb] = {}
        self._costs: dict[int, float] = {}
        self._lost: dict[int, int] = {}
        self._calibrated: list[int] = []
        self._depth, self._most = 0, PLAIN_DIGITS
        self._cost, self._growth, self._usual = INSTANT, 0.0, 0.0
        quotient.seconds = FIRST_SECONDS

    def point(self, depth: int, node: int = 0) -> arb:
        """Return an exact x. The nodes of a window lie inward of its first, at t·(1 + node/4).

        It has irregular digits on both sides of its point, so that sin(πx) does not vanish.
        """
        with flint_precision(dps_to_prec(min(depth, MAX_DEPTH) + 30)):
            t = arb(10) ** -depth * arb(5).sqrt() * (4 + node) / 9
            return (t**self.claim.sign).mid()

    def digits(self, depth: int) -> int:
        """Return the digits of a precise sample."""
        return max(self._needed(depth), min(self._wanted(depth), self._most))

    def _needed(self, depth: int) -> int:
        # Interpolation on close nodes loses a few digits for each unknown.
        return 70 + 5 * len(self.claim.terms) + self.claim.cancelled(depth)

    def _wanted(self, depth: int) -> int:
        return self._needed(depth) + min(SPARE_POWERS * depth, SPARE_DIGITS)

    def at(self, depth: int, node: int = 0) -> acb:
        """Return a precise sample. A depth at which that fails is not used again."""
        key = depth, node, (digits := self.digits(depth))
        if key not in self._values:
            x = self.point(depth, node)
            try:
                if node:
                    self._values[key] = self.quotient(x, digits, self._lost[depth])
                else:
                    found = self.quotient.confirmed(x, digits, self._lost[depth], CHECK_DIGITS)
                    self._values[key], self._lost[depth] = found
            except Unavailable:
                self.precise.remove(depth)
                self._costs[depth] = math.inf
                raise
        return self._values[key]

    def is_stepped(self) -> bool:
        """Say whether the function rounds to a fixed precision, where it varies the most."""
        depth, self.quotient.seconds = min(self.coarse), SECONDS + 12 * self._usual
        return self.quotient.is_stepped(self.point(depth), self._lost[depth])

    def advance_to(self, goal: float) -> None:
        """Go outward to a depth, or as far as the time allows. Failures are passed over."""
        while self._depth < min(goal, MAX_DEPTH) and self.quotient.seconds > 0:
            step = max(1, self._depth // 5) if self._depth else self.start
            expected = self._cost * math.exp(min(self._growth * step, 50))
            # What slows down on the way is often quick again once it is past its own scale.
            if self._depth < FAR and expected > SECONDS / 4 + 2 * self._usual:
                step, self._cost, self._growth = max(step, FAR - self._depth), INSTANT, 0.0
            self._step(step)
        self._choose_digits()

    def _step(self, step: int) -> None:
        """Take a coarse sample further out, and note how its cost and its cancellation grow."""
        self._depth = depth = self._depth + step
        # Two early samples have more digits, so that cancellation shows even in the lesser terms.
        known = self._calibrated
        calibrating = not known or (len(known) == 1 and depth >= known[0] + 16)
        digits, more = (
            (PLAIN_DIGITS, CHECK_DIGITS) if calibrating else (COARSE_DIGITS, 20 + 2 * step)
        )
        lost = max(self._lost.values(), default=0)
        if len(known) == 2:
            near, far = known
            rate = (self._lost[far] - self._lost[near]) / (far - near)
            lost = max(lost, self._lost[far] + math.ceil(rate * (depth - far)))
        before = len(self.quotient.costs)
        with suppress(Unavailable):
            found = self.quotient.confirmed(self.point(depth), digits, lost, more)
            self.coarse[depth], self._lost[depth] = found
            self._costs[depth] = min(self.quotient.costs[before:][-2:])
            if not known:
                self._usual = self._costs[depth]
                self.quotient.seconds = SECONDS + 10 * self._usual
            if calibrating:
                known.append(depth)
                return
        cost = max(sum(self.quotient.costs[before:]), INSTANT)
        if len(self.coarse) > 2 or depth not in self.coarse:
            self._growth = max(math.log(cost / self._cost) / step, 0) if step < FAR / 2 else 0
        self._cost = cost

    def _choose_digits(self) -> None:
        """Double the digits while a sample is quick, and list the depths for which they suffice."""
        count = 3 * len(self.claim.terms) + 12
        each = SECONDS / count + self._usual
        # More digits slow every sample down as they did the first.
        factor = max(self._usual / max(min(self._costs.values(), default=0), INSTANT), 1)
        quick = [
            depth
            for depth, cost in self._costs.items()
            if cost * (1 if depth in self._calibrated else factor) <= 2 * each
        ]
        moved, left, self.quotient.seconds = bool(self.precise), self.quotient.seconds, SECONDS / 2
        # The time to solve for the coefficients limits the digits too.
        limit = min(MAX_DIGITS, 120_000 // len(self.claim.terms))
        target = self._wanted if self._usual < SECONDS / 32 else self._needed
        while quick and self._most < min(limit, target(depth := quick[-1])):
            digits = min(2 * self._most, limit)
            with suppress(Unavailable):
                for _ in range(2):  # A cache, or a pause of the machine, may slow one call.
                    self.quotient(self.point(depth), digits, self._lost[depth])
                    if self.quotient.costs[-1] <= each:
                        self._most = digits
                        break
            if self._most < digits:
                break
        enough = [depth for depth in quick if self._needed(depth) <= self._most]
        self.precise = enough if len(enough) >= 3 else (quick if quick[2:] else [*self.coarse])[:3]
        # Most of the time for the fits is given once, however often the windows move.
        # It is twice what was planned, since mpmath may take seconds to fill a cache.
        fits = 2 * SECONDS + 2 * (count + 24) * self._usual
        self.quotient.seconds = max(left, SECONDS / 2) if moved else fits

    def advance_in_logarithm(self) -> bool:
        """Add windows at depths that only the exponent of x can express, if the function works.

        No digits could resolve a second power of x there, so they serve a claim with one.
        """
        lost = self._lost[self.precise[-1]]
        for depth in LOGARITHMIC_DEPTHS:
            self._lost[depth] = lost
            self.precise.append(depth)
            try:
                self.coarse[depth] = self.at(depth)
            except Unavailable:
                return False
        return True


def _hidden_scale(expr: sympy.Expr, x: sympy.Symbol) -> float:
    """Return a depth past the scales that an expression's constants can set.

    The largest meets the smallest where c·xᵖ is about 1/c, so a root of x stretches the scale.
    """
    varying = expr.as_independent(x, as_Add=False)[1]
    numbers = (n for n in numbers_in(varying) if n.is_finite and n != 0)
    logs = (abs(to_float(sympy.log(n, evaluate=False), {})) for n in numbers)
    largest = max(filter(math.isfinite, logs), default=0) / math.log(10)
    powers = (abs(p.exp) for p in varying.atoms(sympy.Pow) if p.exp.is_Rational and p.has(x))
    return 2 * largest / max(float(min([1, *powers])), 1 / MAX_DEPTH)
