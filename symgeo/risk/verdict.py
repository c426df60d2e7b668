"""`Verdict`: a claimed series beside its measurement."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from symgeo._core import stored_in
from symgeo.formula import display


@stored_in("symgeo")
@dataclass(frozen=True)
class Verdict:
    """The claimed and the measured coefficients of a series, by power.

    ``error`` is the estimated uncertainty of each measurement. A verdict is true if it holds.
    """

    claimed: dict[Any, Any]
    measured: dict[Any, Any]
    error: dict[Any, Any]
    remainder_order: Any = None
    """From `verify_expansion`: the leading power of function − claim, if one was seen."""
    farthest: Any = None
    """From `verify_expansion`: the last point at which the function was seen."""

    def agrees(self, power: Any) -> bool:
        """Say whether one coefficient is within the uncertainty of its measurement."""
        return bool(abs(self.claimed[power] - self.measured[power]) <= self.error[power])

    @property
    def holds(self) -> bool:
        """Whether every coefficient agrees."""
        return self.first_wrong is None

    @property
    def first_wrong(self) -> Any:
        """The most significant power whose coefficient does not agree, or None."""
        return next((power for power in self.measured if not self.agrees(power)), None)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        lines = [f"The claim {'holds' if self.holds else 'is refuted'}."]
        lines += [
            f"  power {power}: claimed {display.number(self.claimed[power], 10)}, measured "
            f"{display.number(self.measured[power], 10)} ± {_roughly(self.error[power])}"
            + ("" if self.agrees(power) else "  ✗")
            for power in self.measured
        ]
        if self.remainder_order is not None:
            lines.append(f"  The remainder begins at the power {self.remainder_order}.")
        if self.farthest is not None:
            lines.append(f"  The function was followed as far as {_roughly(self.farthest)}.")
        return "\n".join(lines)


def _roughly(value: Any) -> str:
    """Return two digits and an exponent, which may be past a float's."""
    return (
        f"{float(value):.1e}" if 1e-300 < value < 1e300 or not value else display.number(value, 2)
    )
