"""Permutation p-values: how often a random split parts the specimens as widely as their labels do.

A split is stored as an order of the specimens, which lists those of each sample in turn. Its
separation is the root of the share of the sum of squares that lies between the samples. That runs
from 0 to 1, and every F statistic rises with it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symgeo._core import Array, chunks, ratio, read_progress
from symgeo.errors import Progress, whole_number

PERMUTATIONS = 9999
"""The default. Its least p-value is still below 0.05 after Holm's correction for 30 groups."""
MAX_PERMUTATIONS = 10_000_000
BLOCK = 400_000
"""The numbers held at once for a block of splits, unless the data themselves are more."""
PILOT = 24
"""The random splits that are refitted to measure the error of a linear approximation."""
SAFETY = 5
"""The factor by which the largest error among those is widened."""


def permutation_count(permutations: int | None) -> int:
    """Check a caller's count of permutations. None is the default."""
    count = PERMUTATIONS if permutations is None else permutations
    return whole_number(count, "permutations", MAX_PERMUTATIONS, least=0)


@dataclass(frozen=True)
class Splits:
    """The splits of specimens into samples of given sizes. No field may depend on the labels."""

    sizes: Array
    coordinates: Array
    """A row for each specimen, scaled so that the sum of squares between samples is a share."""
    rounding: float
    """Separations closer than this are tied."""
    refit: Callable[[Array], Array] | None = None
    """The exact separation of each order, where the coordinates give only an approximation."""

    def pvalue(self, total: int, rng: np.random.Generator, progress: Progress | None) -> float:
        """Return (1 + the random splits at least as separate as the observed one)/(1 + total).

        Only the splits that the approximation leaves too close to call are refitted.
        """
        report = read_progress(progress)
        identity, extreme = np.arange(len(self.coordinates))[None], 0
        rows = self.coordinates - self.coordinates.mean(axis=0)
        observed, doubt = self._linear(rows, identity)[0], -np.inf
        if self.refit:
            pilot = np.vstack([identity, rng.permuted(identity.repeat(PILOT, axis=0), axis=1)])
            exact, linear = self._refitted(pilot), self._linear(rows, pilot)
            # Much of the approximation's error is a factor that all the splits share.
            factor = np.median(ratio(exact, linear, limit=1))
            observed, rows = exact[0], factor * rows
            doubt = SAFETY * abs(exact - factor * linear).max() + self.rounding
        entries = len(rows) + len(self.sizes) * rows.shape[1]
        for part in chunks(total, entries, max(BLOCK, rows.size)):
            orders = identity.repeat(part.stop - part.start, axis=0)
            separations = self._linear(rows, rng.permuted(orders, axis=1, out=orders))
            if (close := abs(separations - observed) <= doubt).any():
                separations[close] = self._refitted(orders[close])
            extreme += int((separations >= observed - self.rounding).sum())
            report(part.stop, total)
        return (1 + extreme) / (1 + total)

    def _linear(self, rows: Array, orders: Array) -> Array:
        """Return the separations by centred coordinates. The largest sample's sum is the rest's."""
        from scipy.sparse import csr_array

        largest = self.sizes.argmax()
        others, start = np.delete(self.sizes, largest), self.sizes[:largest].sum()
        members = np.delete(orders, slice(start, start + self.sizes[largest]), axis=1).ravel()
        ends = np.append(0, np.tile(others, len(orders)).cumsum())
        indicators = csr_array((np.ones(len(members)), members, ends), (len(ends) - 1, len(rows)))
        if rows.size > 2 * BLOCK and len(others) == 1:
            indicators = indicators.toarray()  # Beyond the cache, reading rows in order is quicker.
        sums = (indicators @ rows).reshape(len(orders), len(others), -1)
        rest = sums.sum(axis=1)
        return np.sqrt(
            np.vecdot(sums, sums) @ (1 / others) + np.vecdot(rest, rest) / self.sizes[largest]
        )

    def _refitted(self, orders: Array) -> Array:
        """Return the exact separations, from one fit of each different split."""
        assert self.refit is not None
        samples = np.split(orders, self.sizes.cumsum()[:-1], axis=1)
        orders = np.hstack([np.sort(sample, axis=1) for sample in samples])
        whole = orders.view((np.void, orders[0].nbytes))[:, 0]
        _, first, copies = np.unique(whole, return_index=True, return_inverse=True)
        return self.refit(orders[first])[copies]
