"""Simulated landmarks, and shape distances by a formula that the package does not use."""

from itertools import combinations

import numpy as np
from scipy.stats import special_ortho_group


def moved(x, rng, scale=True):
    """Return configurations, each shifted, turned and perhaps scaled at random."""
    n, _, m = x.shape
    turns = special_ortho_group(m).rvs(n, random_state=rng).reshape(n, m, m)
    return rng.uniform(0.5, 2, (n, 1, 1)) ** scale * x @ turns + rng.normal(size=(n, 1, m))


def sample(n, k, m, noise=0.1, seed=0):
    """Return n noisy copies of one random configuration, in random positions."""
    rng = np.random.default_rng(seed)
    return moved(rng.normal(size=(k, m)) + noise * rng.normal(size=(n, k, m)), rng)


def unit(x):
    """Return configurations centred and of unit size."""
    x = x - x.mean(axis=-2, keepdims=True)
    return x / np.linalg.norm(x, axis=(-2, -1), keepdims=True)


def cosines(a, b):
    """Return cos ρ as the sum of signed singular values."""
    overlap = unit(a).mT @ unit(b)
    s = np.linalg.svd(overlap, compute_uv=False)
    return s[..., :-1].sum(axis=-1) + np.sign(np.linalg.det(overlap)) * s[..., -1]


def anisotropic(size, k, m, noise=0.05, seed=0):
    """Return a configuration, and copies of it whose variation lies mostly along one mode.

    The noise is symmetric about the configuration, so that is the mean shape.
    """
    rng = np.random.default_rng(seed)
    base = unit(rng.normal(size=(k, m)))
    modes = rng.normal(size=(k * m, k, m)) * 0.4 ** np.arange(k * m).clip(0, 3)[:, None, None]
    spins = [base @ (np.outer(a, b) - np.outer(b, a)) for a, b in combinations(np.eye(m), 2)]
    fixed = np.linalg.qr(np.reshape([base, *spins], (-1, k * m)).T).Q
    modes = modes.reshape(k * m, -1)
    modes -= modes @ fixed @ fixed.T
    steps = rng.normal(size=(*size, k * m)) @ modes * (noise / np.linalg.norm(modes))
    return base, base + steps.reshape(*size, k, m)
