"""Times of the constants, samplers and fits, beside scipy and pyrecest."""

import math
import time
import warnings
from functools import partial
from importlib import import_module

import numpy as np
from scipy import integrate, special

from symgeo import distributions as ours
from symgeo import special as constants
from tests.benchmarks import timing
from tests.benchmarks.timing import heading, installed, peak, race, row

best = partial(timing.best, seconds=0.2)
RNG = np.random.default_rng(0)
COLUMNS = "work", "symgeo", "peer", "peer's time", "ratio", "target"


def spectra(count, p):
    """Return ascending eigenvalues whose sizes range from 1 to 1000."""
    return np.sort(-(10 ** RNG.uniform(0, 3, (count, p))) * (np.arange(p) > 0))


def by_quad(values):
    """Return the Bingham constant for p = 3 or 4, from its integral of Bessel functions."""
    a, b, c, *d = values

    def three(u):
        return math.exp(b * (1 - u * u) + c * u * u) * special.i0e((b - a) * (1 - u * u) / 2)

    def four(u):
        bessels = special.i0e((b - a) * u / 2) * special.i0e((d[0] - c) * (1 - u) / 2)
        return math.exp(b * u + d[0] * (1 - u)) * bessels

    value = integrate.quad(four if d else three, 0, 1, epsabs=0, epsrel=1e-13)[0]
    return math.log(value * (2 * math.pi**2 if d else 4 * math.pi))


def each(function, items):
    return lambda: [function(item) for item in items]


def verdict(value, limit):
    return "" if limit is None else f"{limit}{' MISSED' * (value > limit)}"


def against_scipy():
    heading("Constants, microseconds each", *COLUMNS)
    for p in (3, 4):
        few = spectra(40, p).tolist()
        assert np.allclose(constants.log_bingham(few), list(map(by_quad, few)), 0, 1e-11)
        quad = each(by_quad, few)
        race(f"Bingham, p = {p}, singly", each(constants.log_bingham, few), "quad", quad, 40, 40, 1)
        for count in (3000, 30_000):
            batch = partial(constants.log_bingham, spectra(count, p))
            race(f"Bingham, p = {p}, batch of {count}", batch, "quad", quad, count, 40, 50)
    kappa = 10 ** RNG.uniform(-1, 2.8, 3000)
    for p in (3, 30):
        watson = partial(constants.log_watson, p, kappa)
        kummer = partial(special.hyp1f1, 0.5, p / 2, kappa)
        race(f"Watson, p = {p}, κ < 700", watson, "scipy's hyp1f1 alone", kummer, 3000)
        fisher = partial(constants.log_von_mises_fisher, p, kappa)
        bessel = partial(special.ive, p / 2 - 1, kappa)
        race(f"von Mises–Fisher, p = {p}", fisher, "scipy's ive alone", bessel, 3000)


def by_dimension():
    columns = "p", "singly", "in a batch", "target", "over p", "moments", "MB for the batch"
    heading("Bingham constants by dimension, microseconds each", *columns)
    for p, limit in ((10, 6), (37, None), (100, 60), (1000, None), (10_000, None)):
        batch = spectra(100_000 // p, p)
        value, moments = (
            partial(f, batch) for f in (constants.log_bingham, constants.bingham_moments)
        )
        single, *times = best(partial(constants.log_bingham, batch[0]), value, moments)
        mine, more = (1e6 * seconds / len(batch) for seconds in times)
        row(p, 1e6 * single, mine, verdict(mine, limit), mine / p, more, peak(value))


def by_digits():
    heading("Constants to many digits, seconds", "work", "time", "target")
    for p, digits, limit in ((3, 50, 0.05), (10, 50, 0.05), (100, 50, None), (10, 1000, 6)):
        values = spectra(1, p)[0]
        for family, arguments in (("bingham", [values]), ("fisher_bingham", [values, values])):
            work = partial(getattr(constants, f"log_{family}"), *arguments, dps=digits)
            start = time.process_time()
            work()
            seconds = time.process_time() - start if digits > 50 else best(work)[0]
            row(f"{family}, p = {p}, {digits} digits", seconds, verdict(seconds, limit))


def by_size():
    columns = (
        "distribution",
        "draw, µs",
        "logpdf, µs",
        "fit of 100, ms",
        "of 10⁴, ms",
        "of 10⁵, ms",
        "MB",
    )
    heading("Distributions at concentration 1e4", *columns)
    laws = {
        "Bingham, p = 5": ours.Bingham(np.diag(np.linspace(-1e4, 0, 5))),
        "ComplexBingham, p = 12": ours.ComplexBingham(np.diag(np.linspace(-1e4, 0, 12))),
        "Watson, p = 20": ours.Watson(np.eye(20)[0], 1e4),
        "Kent": ours.Kent(np.diag([0, 3e3, -3e3]), [1e4, 0, 0]),
        "FisherBingham, a small circle": ours.FisherBingham(np.diag([0, 0, -1e4]), [0, 1, 1e4]),
        "MatrixFisher": ours.MatrixFisher(1e4 * np.eye(3)),
    }
    for name, law in laws.items():
        x = law.rvs(100_000, RNG)
        draw, density = best(partial(law.rvs, 10_000, RNG), partial(law.logpdf, x[:10_000]))
        fits = best(*(partial(law.fit, x[:n]) for n in (100, 10_000, 100_000)))
        row(name, 100 * draw, 100 * density, *(1e3 * t for t in fits), peak(partial(law.fit, x)))


def pairs(concentration):
    """Yield our distributions, each with pyrecest's and the call that fits its kind to points."""
    real, axial, shape, shape_axial = (
        import_module(f"pyrecest.distributions.hypersphere_subset.{name}_distribution")
        for name in ("bingham", "watson", "complex_bingham", "complex_watson")
    )

    def fit_real(x):
        # Its cache would turn a repeated fit into a look-up.
        real._calculate_F_and_dF_cached.cache_clear()
        return real.BinghamDistribution.fit_to_moment(x.T @ x / len(x))

    def fit_shape(z):
        return shape.ComplexBinghamDistribution.fit(z.T)

    for p in (3, 4):
        values = concentration * np.linspace(-1, 0, p)
        yield ours.Bingham(np.diag(values)), real.BinghamDistribution(values, np.eye(p)), fit_real
    axis = np.array([0.6, 0, 0.8])
    yield ours.Watson(axis, concentration), axial.WatsonDistribution(axis, concentration), None
    A, axis = (
        np.diag(concentration * np.linspace(-1, 0, 5)) + 0j,
        np.exp(1j * np.arange(5)) / 5**0.5,
    )
    yield ours.ComplexBingham(A), shape.ComplexBinghamDistribution(A), fit_shape
    peer = shape_axial.ComplexWatsonDistribution(axis, concentration)
    yield ours.ComplexWatson(axis, concentration), peer, peer.fit


def against_pyrecest():
    if not installed("pyrecest"):
        return
    heading("Draws, and fits of 500 points, microseconds each", *COLUMNS)
    for concentration in (8, 90):
        for law, peer, fit in pairs(concentration):
            name = f"{type(law).__name__}, p = {law.dim}, concentration {concentration}"
            draws, x = partial(law.rvs, 10_000, RNG), law.rvs(500, RNG)
            with warnings.catch_warnings(action="ignore"):
                race(f"draw: {name}", draws, "pyrecest", partial(peer.sample, 300), 10_000, 300, 50)
                if fit:
                    race(
                        f"fit: {name}", partial(law.fit, x), "pyrecest", partial(fit, x), target=10
                    )


SECTIONS = {
    "constants": against_scipy,
    "constants-by-dimension": by_dimension,
    "constants-to-digits": by_digits,
    "distributions": by_size,
    "pyrecest": against_pyrecest,
}
