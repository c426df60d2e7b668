"""Regression beside scipy and pymanopt: the paper's study, single problems, and many pairs."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import sympy
from scipy.optimize import differential_evolution, least_squares
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.regression import MapFamily, bayes_regress, regress
from tests.benchmarks.timing import best, heading, installed, peak, race, row
from tests.regression.samples import directions, unit

SO3 = sg.SO(3)
COLUMNS = "work", "symgeo", "peer", "peer's time", "ratio", "target"


def fitted(x, y, loss="chordal", over=SO3, attribute="matrix"):
    return lambda: getattr(regress(x, y, over, loss), attribute)


def with_scipy(x, y, **options):
    return lambda: [Rotation.align_vectors(b, a, **options) for a, b in zip(x, y, strict=True)]


def with_pymanopt(x, y):
    """Its fastest solver here, with a gradient by hand and the chordal fit as the start."""
    import pymanopt

    group = pymanopt.manifolds.SpecialOrthogonalGroup(3)
    solver = pymanopt.optimizers.ConjugateGradient(verbosity=0, min_gradient_norm=1e-8)

    def solve(a, b):
        def angles(gamma):
            return np.arccos(np.clip(np.vecdot(a @ gamma.T, b), -1, 1))

        def gradient(gamma):
            return -2 * (b.T / np.sinc(angles(gamma) / np.pi)) @ a / len(a)

        wrap = pymanopt.function.numpy(group)
        cost = wrap(lambda gamma: np.mean(angles(gamma) ** 2))
        problem = pymanopt.Problem(group, cost, euclidean_gradient=wrap(gradient))
        u, _, vh = np.linalg.svd(b.T @ a)
        u[:, -1] *= np.linalg.det(u @ vh)
        with warnings.catch_warnings(action="ignore"):
            return solver.run(problem, initial_point=u @ vh).point

    return lambda: [solve(a, b) for a, b in zip(x, y, strict=True)]


def rotations():
    heading("Regression over SO(3), µs a problem", *COLUMNS)
    study = directions((9000, 100), np.arange(1, 10).repeat(1000)[:, None, None] / 10)
    sizes = [
        ("the study: 9000 problems of 100 pairs", study, (15, 100)),
        ("one problem of 100 pairs", directions((1, 100), 0.3), (None, None)),
        ("90000 problems of 13 pairs", directions((90_000, 13), 0.3), (None, None)),
        ("700 problems of 1300 pairs", directions((700, 1300), 0.6), (None, None)),
    ]
    has_pymanopt = installed("pymanopt")
    for title, (x, y), targets in sizes:
        peers = [("chordal", "scipy", with_scipy, 900), ("geodesic", "pymanopt", with_pymanopt, 45)]
        for (loss, name, peer, count), target in zip(
            peers[: 1 + has_pymanopt], targets, strict=False
        ):
            some = slice(None, None, max(1, len(x) // count))
            ours, theirs = fitted(x.squeeze(), y.squeeze(), loss), peer(x[some], y[some])
            race(f"{title}, {loss}", ours, name, theirs, len(x), len(x[some]), target)
    x, y = study
    theirs = with_scipy(x[::10], y[::10], return_sensitivity=True)
    ours = fitted(x, y, attribute="covariance")
    race("the study, chordal, with covariances", ours, "scipy's sensitivity", theirs, 9000, 900)
    race(
        "the study, Bayes",
        lambda: bayes_regress(x, y, SO3, 10),
        "scipy",
        with_scipy(x[::10], y[::10]),
        9000,
        900,
    )


def many_pairs():
    heading(
        "One large regression: ns a pair (peak MB beyond the data)",
        *("pairs", "chordal", "scipy", "with covariance", "geodesic", "all linear maps", "lstsq"),
    )
    whole = directions(10**7, 0.3)
    for count in (10**5, 10**6, 10**7):
        x, y = (vectors[:count] for vectors in whole)
        calls = [
            fitted(x, y),
            with_scipy([x], [y]),
            fitted(x, y, attribute="covariance"),
            fitted(x, y, "geodesic"),
            fitted(x, y, over=sg.Euclidean(3, 3)),
            partial(np.linalg.lstsq, x, y),
        ]
        times = best(*calls, seconds=0) if count < 10**7 else map(once, calls)
        cells = (
            f"{1e9 * t / count:.3g} ({peak(c):.0f})" for t, c in zip(times, calls, strict=True)
        )
        row(f"{count:.0e}", *cells)


def once(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def searches():
    heading("Regression with a global search, µs a problem", *COLUMNS)
    sphere, symbols = sg.Sphere(3), sympy.symbols("a b c p q r", real=True)
    point, shift = sphere.variables, sympy.Matrix(symbols[:3])
    boost = (1 - shift.dot(shift)) * (point - shift) / (point - shift).dot(point - shift) - shift
    expr = (
        sympy.rot_axis3(symbols[3])
        * sympy.rot_axis2(symbols[4])
        * sympy.rot_axis1(symbols[5])
        * boost
    )
    bounds = [(-0.55, 0.55)] * 3 + [(-np.pi, np.pi), (-1.5, 1.5), (-np.pi, np.pi)]
    family = MapFamily(sphere, sphere, expr, dict(zip(symbols, bounds, strict=True)))
    image = sympy.lambdify([symbols, [*point]], [*expr], cse=True)

    def welsch(y, fitted):
        return 1 - np.exp(-20 * np.vecdot(y - fitted, y - fitted))

    def race_both(count):
        x, y = directions(count, 0.1)
        bent = unit(np.transpose(image([0.3, -0.2, 0.4, 2.5, -0.6, 1], x.T)) + (y - x) / 20)

        def gaps(values):
            return (np.array(image(values, x.T)) - bent.T).ravel()

        def moebius():
            rough = differential_evolution(
                lambda v: np.sum(gaps(v) ** 2), bounds, polish=False, rng=0
            )
            return least_squares(gaps, rough.x)

        def robust():
            def mean(vector):
                return welsch(y, x @ Rotation.from_rotvec(vector).as_matrix().T).mean()

            return differential_evolution(mean, [(-np.pi, np.pi)] * 3, rng=0)

        peer = "scipy's differential evolution"
        race(
            f"Möbius maps, {count} pairs",
            fitted(x, bent, over=family, attribute="loss"),
            peer,
            moebius,
        )
        race(f"a function as the loss, {count} pairs", fitted(x, y, welsch), peer, robust)

    for count in (100, 1000):
        race_both(count)


def posteriors():
    heading("bayes_regress with a 95% region, 20 pairs", "case", "seconds", "peak MB", ".error")
    for title, over, options in [
        ("SO(3), exact", SO3, {}),
        ("SO(3), another prior", SO3, {"prior": lambda m: 2 + m[..., 0, 1]}),
        ("the same, geodesic", SO3, {"prior": lambda m: 2 + m[..., 0, 1], "loss": "geodesic"}),
        ("O(3), sampled", sg.O(3), {}),
        ("SO(5), sampled", sg.SO(5), {}),
    ]:
        call = partial(
            bayes_regress, *directions(20, 0.2, truth=over.base_point), over, 25, **options
        )
        fit = call()
        row(title, once(lambda call=call: call().region()), peak(call), fit.error)


def command():
    heading("symgeo regress, seconds of CPU with start-up", "rows", "symgeo", "loadtxt and scipy")
    peer = (
        "import sys, numpy; from scipy.spatial.transform import Rotation\n"
        "x, y = numpy.hsplit(numpy.loadtxt(sys.argv[1], delimiter=','), 2)\n"
        "print(Rotation.align_vectors(y, x, return_sensitivity=True))"
    )

    def cost(*arguments):
        before = os.times()
        subprocess.check_output([sys.executable, *arguments])
        return sum(os.times()[2:4]) - sum(before[2:4])

    with tempfile.TemporaryDirectory() as folder:
        for count in (20, 10_000, 100_000):
            np.savetxt(
                path := Path(folder, "pairs.csv"), np.hstack(directions(count, 0.1)), "%.8f", ","
            )
            row(count, cost("-m", "symgeo", "regress", path), cost("-c", peer, path))


SECTIONS = {
    "regression": rotations,
    "regression-large": many_pairs,
    "regression-search": searches,
    "regression-bayes": posteriors,
    "regression-command": command,
}
