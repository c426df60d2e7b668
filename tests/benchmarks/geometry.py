"""Numerical geometry beside numpy, scipy, pymanopt and geomstats."""

from functools import partial

import numpy as np
import scipy.linalg
import sympy
from scipy.spatial.transform import Rotation

import symgeo as sg
from tests.benchmarks.timing import best, heading, installed, race, row, sweep
from tests.manifolds.catalogue import sample

COLUMNS = "work", "symgeo", "peer", "its time", "ratio", "target"


def polar(x):
    u, _, vh = np.linalg.svd(x, full_matrices=False)
    return u @ vh


def nearest_rotation(x):
    u, _, vh = np.linalg.svd(x)
    u[..., -1] *= np.sign(np.linalg.det(u @ vh))[..., None]
    return u @ vh


def top_projector(x, k):
    vectors = np.linalg.eigh(x + x.mT)[1][..., -k:]
    return vectors @ vectors.mT


def top_projectors(batch, k):
    n = batch.shape[-1]
    frames = np.array(
        [scipy.linalg.eigh(x + x.T, subset_by_index=(n - k, n - 1))[1] for x in batch]
    )
    return frames @ frames.mT


def projections():
    heading("Projection of Gaussian batches, µs an item", *COLUMNS)
    cases = [
        (sg.SO(3), 100_000, "numpy svd", polar, 10),
        (sg.SO(3), 3_000, "numpy svd", polar, 10),
        (sg.Stiefel(5, 2), 100_000, "numpy svd", polar, 4),
        (sg.Stiefel(100, 10), 1_000, "numpy svd", polar, 2),
        (sg.Stiefel(9, 3), 10_000, "numpy svd", polar, None),
        (sg.Stiefel(700, 33), 30, "numpy svd", polar, None),
        (sg.SO(6), 5_000, "numpy svd, det", nearest_rotation, None),
        (sg.Grassmannian(5, 2), 10_000, "numpy eigh", partial(top_projector, k=2), None),
        (sg.Grassmannian(100, 10), 30, "scipy eigh", partial(top_projectors, k=10), None),
    ]
    for M, items, peer, theirs, target in cases:
        x = M.random_noise(items, rng=0)
        race(
            f"{M} × {items}", partial(M.project, x), peer, partial(theirs, x), items, target=target
        )


def single_projections():
    heading("One projection, µs", *COLUMNS)
    cases = [
        (sg.Sphere(3), lambda x: x / np.linalg.norm(x)),
        (sg.SO(3), nearest_rotation),
        (sg.Stiefel(5, 2), polar),
        (sg.Stiefel(100, 10), polar),
        (sg.U(3), polar),
        (sg.Grassmannian(5, 2), partial(top_projector, k=2)),
        (sg.Grassmannian(100, 10), partial(top_projector, k=10)),
    ]
    for M, theirs in cases:
        x = M.random_noise(rng=1)
        race(M, partial(M.project, x), "numpy", partial(theirs, x), target=0.5)


def rotation_exp(p, v):
    skew = p.mT @ v
    return p @ Rotation.from_rotvec(skew[:, [2, 0, 1], [1, 2, 0]]).as_matrix()


def rotation_log(p, q, checked):
    x, y, z = Rotation.from_matrix(p.mT @ q, assume_valid=not checked).as_rotvec().T
    return p @ np.stack([0 * x, -z, y, z, 0 * x, -x, -y, x, 0 * x], axis=-1).reshape(-1, 3, 3)


def rotation_dist(p, q, checked):
    return 2**0.5 * Rotation.from_matrix(p.mT @ q, assume_valid=not checked).magnitude()


def geodesics():
    heading("Geodesics in closed form, µs an item", *COLUMNS)
    M, items = sg.SO(3), 100_000
    (p, v), q = sample(M, items), M.random_point(items, rng=1)
    race("SO(3) exp", partial(M.exp, p, v), "scipy", partial(rotation_exp, p, v), items, target=2)
    for name, theirs in (("log", rotation_log), ("dist", rotation_dist)):
        for checked, peer, target in ((True, "scipy", 2), (False, "scipy, input unchecked", None)):
            ours, other = partial(getattr(M, name), p, q), partial(theirs, p, q, checked)
            race(f"SO(3) {name}", ours, peer, other, items, target=target)
    for n, k, items in ((5, 2, 5_000), (40, 4, 100)):
        M = sg.Grassmannian(n, k)
        (p, v), q = sample(M, items), M.random_point(items, rng=1)
        peers = []
        if installed("geomstats"):
            from geomstats.geometry.grassmannian import Grassmannian

            metric, few = Grassmannian(n, k).metric, 20
            peers += [
                ("exp", "geomstats", partial(metric.exp, v, p), items, None),
                (
                    "log",
                    "geomstats",
                    partial(metric.log, q[:few], p[:few]),
                    few,
                    100 if n == 5 else None,
                ),
                ("dist", "geomstats", partial(metric.dist, p[:few], q[:few]), few, None),
            ]
        if installed("pymanopt"):
            from pymanopt.manifolds import Grassmann

            frames = [np.linalg.eigh(x)[1][..., -k:].copy() for x in (p, q)]
            log = partial(Grassmann(n, k, k=items).log, *frames)
            peers.append(("log", "pymanopt, on frames", log, items, None))
        for name, peer, theirs, count, target in peers:
            ours = partial(getattr(M, name), p, v if name == "exp" else q)
            race(f"{M} {name}", ours, peer, theirs, items, count, target)


def iterative():
    heading("Geodesics by iteration, µs an item", "orbit", "items", "distance", "exp", "log")
    cases = [
        *((sg.Stiefel(5, 2), 2_000, length) for length in (0.5, 1.5, 2.5)),
        (sg.Stiefel(100, 10), 50, 1.5),
        (sg.Isospectral([3, 1, 0]), 500, 1.0),
        (sg.Isospectral([3, 1, 0]), 2, 3.0),
    ]
    for M, items, length in cases:
        p, v = sample(M, items)
        q = M.exp(p, length * v)
        times = best(partial(M.exp, p, length * v), partial(M.log, p, q))
        row(M, items, length, *(f"{1e6 * t / items:.1f}" for t in times))


def operations():
    def calls(n):
        work = {}
        for M in sg.Sphere(7), sg.SO(4), sg.Grassmannian(6, 2, "complex"), sg.Stiefel(6, 3):
            p, u, v = sample(M, n, vectors=2)
            near = M.exp(p[0], M.tangent_project(p[0], u / 4))
            work |= {
                f"{M} random_point": partial(M.random_point, n, rng=0),
                f"{M} project": partial(M.project, p + u / 3),
                f"{M} exp": partial(M.exp, p, u),
                f"{M} log": partial(M.log, p, M.exp(p, u)),
                f"{M} transport": partial(M.transport, p, u, v),
                f"{M} sectional_curvature": partial(M.sectional_curvature, p, u, v),
                f"{M} frechet_mean": partial(M.frechet_mean, near),
            }
        risk = sg.bayes_risk(sg.SO(sympy.Symbol("n")))
        return work | {"an Expansion": partial(risk, np.linspace(0.01, 0.1, n), n=7)}

    sweep("Each operation of an orbit", (1, 430, 4300), calls)


SECTIONS = {
    "operations": operations,
    "project": projections,
    "single": single_projections,
    "geodesics": geodesics,
    "iterative": iterative,
}
