"""`Verdict`: a claimed series beside its measurement."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Verdict:
    """The claimed and the measured coefficients of a series, by power.

    ``error`` is the estimated uncertainty of each measurement. A verdict is true if it holds.
    """

    claimed: dict[int, Any]
    measured: dict[int, Any]
    error: dict[int, Any]

    def agrees(self, power: int) -> bool:
        """Say whether one coefficient is within the uncertainty of its measurement."""
        return bool(abs(self.claimed[power] - self.measured[power]) <= self.error[power])

    @property
    def holds(self) -> bool:
        """Whether every coefficient agrees."""
        return all(map(self.agrees, self.measured))

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        lines = [f"The claim {'holds' if self.holds else 'is refuted'}."]
        lines += [
            f"  power {power}: claimed {float(self.claimed[power]):.10g}, measured "
            f"{float(self.measured[power]):.10g} ± {float(self.error[power]):.1e}"
            + ("" if self.agrees(power) else "  ✗")
            for power in self.measured
        ]
        return "\n".join(lines)
