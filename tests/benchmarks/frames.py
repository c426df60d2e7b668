"""Development, most probable paths and diffusion PCA, beside jaxgeometry once it has compiled."""

import contextlib
import io
import time
import warnings
from functools import partial

import numpy as np

import symgeo as sg
from symgeo.frames import FrameBundle, diffusion_pca
from tests.benchmarks.timing import best, heading, installed, peak, row
from tests.frames.samples import DENSITIES, ENERGIES, POLE, S2, ellipsoid, polar, some_law

SIGMA = np.array([0.6, 0.25])
COLUMNS = "work", "symgeo", "MB", "jaxgeometry", "ratio", "target"


def once(function):
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def compared(work, ours, theirs, target):
    mine = best(ours)[0]
    other = np.nan
    if theirs:
        theirs()  # This compiles it.
        other = once(theirs)[0]
        other = other if other > 0.5 else best(theirs)[0]
    verdict = "" if target is None else f"{target}{'' if other / mine >= target else ' MISSED'}"
    row(work, 1e3 * mine, peak(ours), 1e3 * other, other / mine, verdict)


class Peer:
    """jaxgeometry's sphere, with its defaults: float32, and 100 steps for a path."""

    def __init__(self):
        with contextlib.redirect_stdout(io.StringIO()):
            import jax
            from jaxgeometry.framebundle import FM, MPP
            from jaxgeometry.manifolds.S2 import S2 as Sphere
            from jaxgeometry.Riemannian import curvature, metric
            from jaxgeometry.stochastics import stochastic_development

            self.jax, self.M = jax, Sphere()
            for module in (metric, curvature, FM, stochastic_development, MPP):
                module.initialize(self.M)
        self.x = self.M.coords(np.zeros(2))
        self.axes = np.linalg.cholesky(self.M.gsharp(self.x))

    def start(self, sigma):
        return self.jax.numpy.concatenate([self.x[0], (self.axes * sigma).ravel()]), self.x[1]

    def developer(self, paths, steps):
        jax, start, times = self.jax, self.start(SIGMA), np.full(steps, 1 / steps)

        @jax.jit
        def run(key):
            noise = jax.random.normal(key, (paths, steps, 2)) / steps**0.5
            return jax.vmap(lambda z: self.M.stochastic_development(start, times, z))(noise)

        return lambda: jax.block_until_ready(run(jax.random.PRNGKey(0)))

    def solver(self, sigma, point):
        tangents = np.array(self.M.JF(self.x)) @ self.axes
        y = np.c_[tangents, self.M.F(self.x)] @ point
        target = self.M.invF((y, self.x[1])), self.x[1]

        def solve():
            with warnings.catch_warnings(action="ignore"):
                return self.M.MPP(self.start(1), np.array(sigma), target)[0]

        return solve


def against_the_peer():
    peer = Peer() if installed("jaxgeometry") else None
    heading("Stochastic development on S², with its frames, ms", *COLUMNS)
    for paths, steps, target in [(1, 100, None), (700, 37, 10), (10**4, 100, 10), (10**5, 100, 10)]:
        ours = partial(
            FrameBundle(S2).stochastic_develop, POLE, np.eye(3, 2) * SIGMA, paths, steps=steps
        )
        compared(f"{paths} × {steps} steps", ours, peer and peer.developer(paths, steps), target)
    heading("A most probable path on S², ms", *COLUMNS)
    errors = []
    for case, energy in ENERGIES.items():
        sigma, point, _ = DENSITIES[case]
        theirs = peer and peer.solver(sigma, point)
        ours = partial(lambda s, y: polar(s).most_probable_path(y).points, sigma, point)
        compared(f"σ = {sigma}, E = {energy:.2f}", ours, theirs, 10)
        if theirs:
            errors.append(f"{np.square(theirs() / np.array(sigma)).sum() / energy - 1:.0e}")
    if errors:
        print(f"\nThe relative errors of jaxgeometry's energies: {', '.join(errors)}.")


def fits():
    heading("Diffusion PCA, σ = (0.6, 0.25), s", "manifold", "n", "time", "MB", "target")
    for name, M, count, target in [
        ("S², by the series", S2, 500, 0.5),
        ("S², by the series", S2, 5000, None),
        ("S² as Embedded", ellipsoid(), 500, 10),
        ("ellipsoid (2, 3, 4)", ellipsoid(2, 3, 4), 500, None),
        ("SO(3), σ₃ = 0.1", sg.SO(3), 500, None),
    ]:
        law = some_law(M, np.r_[SIGMA, 0.1][: M.dim])
        seconds = once(fit := partial(diffusion_pca, M, law.rvs(count, rng=0)))[0]
        verdict = "" if target is None else f"{target}{'' if seconds < target else ' MISSED'}"
        row(name, count, seconds, peak(fit) if seconds < 2 else "", verdict)


def laws():
    heading(
        "The law with σ = (0.6, 0.25), µs an item", "manifold", "call", "1", "300", "3000", "MB"
    )
    for name, M in [("S²", S2), ("SO(3)", sg.SO(3)), ("ellipsoid (2, 3, 4)", ellipsoid(2, 3, 4))]:
        law = some_law(M, np.r_[SIGMA, 0.1][: M.dim])
        y = law.rvs(3000, rng=0)
        for call, run in {
            "rvs": lambda y, law=law: law.rvs(len(y)),
            "logpdf": law.logpdf,
            "most_probable_path": law.most_probable_path,
        }.items():
            run(y[:1])
            times = [1e6 * once(partial(run, y[:n]))[0] / n for n in (1, 300, 3000)]
            row(name, call, *times, peak(partial(run, y)))
    heading("Memory of 10⁴ draws on S²", "steps", "MB")
    for steps in (10, 100, 1000):
        row(steps, peak(partial(polar(SIGMA).rvs, 10**4, steps=steps)))


SECTIONS = {"frames": against_the_peer, "diffusion": fits, "anisotropic": laws}
