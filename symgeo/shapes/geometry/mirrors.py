"""Which specimens of a sample are mirror images of the rest, as a left wing is of right ones."""

from __future__ import annotations

import numpy as np
import scipy

from symgeo._core import Array, linalg
from symgeo.shapes.geometry.configurations import Configurations
from symgeo.shapes.geometry.preshapes import normalised, shape_dimension
from symgeo.shapes.geometry.procrustes import angles, turned
from symgeo.shapes.landmarks import Landmarks

_AVERAGED = 500
"""So many specimens fix the mean far better than any one of them lies to it."""
_ROUNDS = 3
"""Of matching and averaging. Where the two hands can be told apart, two rounds settle them."""
_FLAT = 1e-7
"""A thinner mean is straight or flat to rounding, and so is its own mirror image."""
_CLEAR = 3
"""The standard deviations by which a typical specimen must differ from a flat one."""
_CHANCE = 1e-3
"""How often a sample with no handedness may leave a gap between the two hands by chance."""
_NEARER = 0.6
"""An outlier still has a hand if it is this much nearer to one than to the other."""
_NORMAL_MAD = 0.6745
"""The median absolute deviation of the standard normal distribution."""


def mirror_images(data: Landmarks) -> list[str]:
    """Return the ids of the specimens that look like mirror images of the rest.

    Each is compared with the mean of the others, taken without regard to reflection, so any share
    of them may be mirrored. The rarer hand is named, or in a tie that which the first specimen
    does not have. A sample whose shapes pass through flat ones has no hand, and none is named.
    """
    z = Configurations(data, "data", axes="n").preshapes()
    if len(z) < 2:
        return []
    image = z * [-1, 1, 1][: z.shape[-1]]
    mean, others = _means(z, image)
    if (thickness := np.linalg.svd(mean, compute_uv=False)[-1]) < _FLAT:
        return []
    direct, reflected = angles(z, others), angles(image, others)
    # Reflection changes cos ρ by twice the product of the two shapes' extents along the mean's
    # thinnest axis. So this is each specimen's extent, with its hand as the sign.
    extent = (np.cos(direct) - np.cos(reflected)) / (2 * thickness)
    nearer, farther = np.minimum(direct, reflected), np.maximum(direct, reflected)
    typical, usual = np.median(abs(extent)), np.median(nearer)
    if not _handed(abs(extent), noise=usual / shape_dimension(z) ** 0.5):
        return []
    # A specimen that is nearly flat, or far from both hands, is merely an outlier.
    plain = (_CLEAR * abs(extent) > typical) & (
        nearer < np.maximum(_CLEAR * usual, _NEARER * farther)
    )
    hand = np.sign(extent)
    commoner = np.sign(hand.sum()) or hand[0]
    return data[plain & (hand * commoner < 0)].ids


def _means(z: Array, image: Array) -> tuple[Array, Array]:
    """Return the mean up to reflection, and for each specimen the mean that it has no part in."""
    step = -(-len(z) // _AVERAGED)
    total = z[0]
    for _ in range(_ROUNDS):
        target = normalised(total)
        left, right = turned(z[::step], target), turned(image[::step], target)
        fitted = np.where((linalg.dot(left - right, target) > 0)[:, None, None], left, right)
        total = fitted.sum(axis=0)
    return normalised(total), normalised(total - fitted if step == 1 else total)


def _handed(extents: Array, noise: float) -> bool:
    """Say whether extents keep clear of zero, by more than the noise of one coordinate."""
    typical = np.median(extents)
    if typical <= _CLEAR * noise:
        return False
    if typical > _CLEAR * np.median(abs(extents - typical)) / _NORMAL_MAD:
        return True
    # Were flat shapes as likely as any, a sixth would lie below a third of the median.
    return bool(
        scipy.special.bdtr(np.count_nonzero(3 * extents < typical), len(extents), 1 / 6) < _CHANCE
    )
