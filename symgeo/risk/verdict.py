"""`Verdict`: a claimed series beside its measurement."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import mpmath
import sympy

from symgeo._core import Real, stored_in
from symgeo.formula import display

Power: TypeAlias = "float | sympy.Rational | tuple[float | sympy.Rational, int]"
"""A term of a series: the power of the variable, with that of its logarithm if there is one."""


@stored_in("symgeo")
@dataclass(frozen=True)
class Verdict:
    """The claimed and the measured coefficients of a series. It is true if the claim holds.

    `verify_risk` and `verify_expansion` return it. Its dictionaries are keyed by the power of the
    variable, or by (power, power of the logarithm), with the most significant term first.

    Attributes
    ----------
    claimed, measured : dict
        The coefficients, as floats or mpmath numbers.
    error : dict
        The estimated uncertainty of each measurement.
    remainder_order : number or None
        From `verify_expansion`: the leading power of function − claim, if one was seen.
    farthest : mpmath number or None
        From `verify_expansion`: the last point at which the function was seen.
    """

    claimed: dict[Power, Real]
    measured: dict[Power, Real]
    error: dict[Power, Real]
    remainder_order: Power | None = None
    farthest: mpmath.mpf | None = None

    def agrees(self, power: Power) -> bool:
        """Say whether one coefficient is within the uncertainty of its measurement.

        Parameters
        ----------
        power : number or tuple
            A key of ``measured``.

        Returns
        -------
        bool
            Whether the claimed and the measured value differ by at most the error.

        Raises
        ------
        KeyError
            If that term was not measured.

        Examples
        --------
        >>> verdict = sg.verify_risk(sg.Sphere(4), claim="3*eps**2 + 2*eps**4")
        >>> verdict.agrees(2), verdict.agrees(4)
        (True, False)
        """
        return bool(abs(self.claimed[power] - self.measured[power]) <= self.error[power])

    @property
    def holds(self) -> bool:
        """Whether every coefficient agrees."""
        return self.first_wrong is None

    @property
    def first_wrong(self) -> Power | None:
        """The most significant power whose coefficient does not agree, or None."""
        return next((power for power in self.measured if not self.agrees(power)), None)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        lines = [f"The claim {'holds' if self.holds else 'is refuted'}."]
        lines += [
            f"  power {power}: claimed {claimed}, measured {measured} ± {error}"
            + ("" if self.agrees(power) else "  ✗")
            for power, claimed, measured, error in verdict_rows(self)
        ]
        if self.remainder_order is not None:
            lines.append(f"  The remainder begins at the power {self.remainder_order}.")
        if self.farthest is not None:
            lines.append(f"  The function was followed as far as {_two_digits(self.farthest)}.")
        return "\n".join(lines)


def verdict_rows(verdict: Verdict, digits: int = 10) -> Iterator[tuple[Power, str, str, str]]:
    """Yield each power with its claim, its measurement and its error, as text.

    The numbers have the digits that the error leaves certain: at least 3, and at most ``digits``.
    """
    for power, value in verdict.measured.items():
        error = verdict.error[power]
        certain = mpmath.log10(1 + abs(value) / error) if error else digits
        shown = int(min(digits, max(3, certain)))
        claimed, measured = (display.number(x, shown) for x in (verdict.claimed[power], value))
        yield power, claimed, measured, _two_digits(error)


def _two_digits(value: Real) -> str:
    """Return two digits and an exponent, which may be past a float's."""
    is_float = 1e-300 < value < 1e300 or not value
    return f"{float(value):.1e}" if is_float else display.number(value, 2)
