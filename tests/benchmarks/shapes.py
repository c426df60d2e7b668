"""Shape analysis beside bare numpy, ktch, geomstats and R's ``shapes``.

R takes part if ``Rscript`` is on the path, or named by the variable ``RSCRIPT``.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from symgeo import shapes
from tests.benchmarks.timing import best, heading, installed, peak, race, row
from tests.shapes.samples import sample

RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
COMMAND = "import typer; from symgeo.cli.shapes import shapes; typer.run(shapes)"


def once(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def in_r(x, statement, repeats=1):
    """Return the CPU time of a statement on the k × m × n array x, or None without R."""
    if RSCRIPT is None:
        return None
    with tempfile.NamedTemporaryFile() as file:
        x.mT.tofile(file.name)
        script = (
            "options(rgl.useNULL=TRUE); suppressMessages(library(shapes));"
            f"x <- array(readBin('{file.name}', 'double', {x.size}), c{(*x.shape[1:], len(x))});"
            f"n <- dim(x)[3]; a <- x[,,1:(n/2)]; b <- x[,,(n/2+1):n]; f <- function() {statement};"
            f"invisible(capture.output(t <- system.time(for (i in 1:{repeats}) f())));"
            "cat(t[[1]] + t[[2]])"
        )
        return float(subprocess.check_output([RSCRIPT, "-e", script]).split()[-1]) / repeats


def beside(ours, theirs):
    return (
        ""
        if theirs is None
        else f"{1e3 * theirs:.4g} ({theirs / ours:.{int(theirs < 10 * ours)}f}×)"
    )


def bare_mean(x, helmert):
    z = x.view(complex)[..., 0] @ helmert.T
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    return helmert.T @ np.linalg.eigh(z.T @ z.conj())[1][:, -1]


def ktch_mean(x):
    from ktch.landmark import GeneralizedProcrustesAnalysis

    fit = GeneralizedProcrustesAnalysis(n_dim=x.shape[2]).fit_transform
    return min(once(partial(fit, x.reshape(len(x), -1))) for _ in range(1 + (len(x) < 100)))


def means():
    has_ktch = installed("ktch")
    heading(
        "The Procrustes mean, ms",
        *(
            "n, k, m",
            "symgeo",
            "MB",
            "bare eigenvector",
            "ours over it",
            "target",
            "R shapes",
            "ktch",
        ),
    )
    for n, k, m in [
        (2, 20, 2), (60, 8, 2), (1000, 20, 2), (10_000, 20, 2), (100_000, 20, 2), (700, 130, 2),
        (60, 8, 3), (1000, 20, 3), (10_000, 20, 3),
    ]:  # fmt: skip
        x = sample(n, k, m)
        ours, bare = partial(shapes.procrustes_mean, x), partial(bare_mean, x, shapes.helmert(k))
        mine, other = best(ours, bare) if m == 2 else (*best(ours), None)
        target = "≤ 2" + " MISSED" * (mine > 2 * other) if (k, m) == (20, 2) and n > 999 else ""
        small = 2 < n <= 1000
        r = in_r(x, f"procGPA(x, eigen2d={str(m == 2).upper()})", 1 + 300 // n) if small else None
        theirs = ktch_mean(x) if has_ktch and small else None
        floor = ("", "") if other is None else (1e3 * other, mine / other)
        row(
            f"{n}, {k}, {m}",
            1e3 * mine,
            peak(ours),
            *floor,
            target,
            beside(mine, r),
            beside(mine, theirs),
        )


def frechet_means():
    """The nearest thing in geomstats is the Fréchet mean, which minimises Σρ² and not Σ sin²ρ."""
    if not installed("geomstats"):
        return
    from geomstats.geometry.pre_shape import PreShapeSpace
    from geomstats.learning.frechet_mean import FrechetMean

    def theirs(space, x):
        return FrechetMean(space.quotient).fit(space.projection(x)).estimate_

    heading(
        "Mean shapes, µs a specimen", "n, k, m", "symgeo", "peer", "its time", "ratio", "target"
    )
    for n, k, m in (60, 8, 2), (1000, 20, 2), (1000, 20, 3):
        x, space = sample(n, k, m), PreShapeSpace(k, m)
        space.equip_with_group_action("rotations")
        space.equip_with_quotient()
        ours = partial(shapes.procrustes_mean, x)
        race(f"{n}, {k}, {m}", ours, "geomstats", partial(theirs, space, x), n)


def methods():
    heading("Methods of shape analysis, k = 8, ms", "work", "n", "symgeo", "MB", "R shapes")
    cases = {
        "distances to one shape": (
            lambda x, a, b: shapes.shape_distance(x, x[0]),
            "apply(x, 3, riemdist, x[,,1])",
        ),
        "principal components": (lambda x, a, b: shapes.shape_pca(x), "procGPA(x, eigen2d=TRUE)"),
        "Goodall's test": (
            lambda x, a, b: shapes.goodall_test(a, b, permutations=0),
            "Goodall2D(a, b)",
        ),
        "Hotelling's test": (
            lambda x, a, b: shapes.hotelling_test(a, b, permutations=0),
            "Hotelling2D(a, b)",
        ),
        "both, 200 permutations": (
            lambda x, a, b: [
                test(a, b, permutations=200, rng=0)
                for test in (shapes.goodall_test, shapes.hotelling_test)
            ],
            "{pdf(NULL); testmeanshapes(a, b, resamples=200)}",
        ),
        "Watson fit": (lambda x, a, b: shapes.fit_watson(x), None),
        "Bingham fit": (lambda x, a, b: shapes.fit_bingham(x), None),
        "size-and-shape mean": (
            lambda x, a, b: shapes.size_and_shape_mean(x),
            "procGPA(x, scale=FALSE, pcaoutput=FALSE, distances=FALSE)",
        ),
    }
    for work, (function, statement) in cases.items():
        for n in 60, 600:
            x = sample(n, 8, 2)
            ours = partial(function, x, *np.split(x, 2))
            (mine,) = best(ours, seconds=0.2)
            r = in_r(x, statement, 1 if "perm" in work else 2) if statement else None
            row(work, n, 1e3 * mine, peak(ours), beside(mine, r))


def written(form, n, folder):
    """Write n specimens of 20 landmarks, which repeat every 500, and return the path."""
    pool = [[f"{u:.5f} {v:.5f}" for u, v in x] for x in (100 * sample(500, 20, 2) + 2000).tolist()]
    head, specimen = {
        "tps": (
            "",
            lambda i, rows: "\n".join(["LM=20", *rows, f"IMAGE={i}.jpg\nID={i}\nSCALE=0.01"]),
        ),
        "nts": (f"1 {n}B 40 0 DIM=2\n", lambda i, rows: "\n".join([f"s{i}", *rows])),
        "wide": (
            " ".join(["id group", *(f"x{j} y{j}" for j in range(20))]) + "\n",
            lambda i, rows: " ".join([f"s{i} g{i % 2}", *rows]),
        ),
        "long": (
            "id group landmark x y\n",
            lambda i, rows: "\n".join(f"s{i} g{i % 2} {j} {point}" for j, point in enumerate(rows)),
        ),
    }[form]
    text = head + "".join(specimen(i, pool[i % 500]) + "\n" for i in range(n))
    path = Path(folder, f"{n}.{form}")
    path.write_text(text.replace(" ", ",") if form in ("wide", "long") else text)
    return path


def files():
    has_ktch = installed("ktch")
    heading(
        "Reading specimens of 20 landmarks",
        *("format", "n", "ms", "µs a specimen", "peak memory over file size", "ktch"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for form in "tps", "nts", "wide", "long":
            for n in 1, 100, 1000, 10_000, 100_000:
                path = written(form, n, folder)
                ours = partial(shapes.read_landmarks, path)
                mine, memory = afresh(path) if n > 1000 else (best(ours, seconds=0.2)[0], "")
                theirs = None
                if has_ktch and form == "tps" and n <= 10_000:
                    from ktch.io import read_tps

                    theirs = min(once(partial(read_tps, path)) for _ in range(1 + (n < 10_000)))
                row(form, n, 1e3 * mine, 1e6 * mine / n, memory, beside(mine, theirs))


def afresh(path):
    """Return the time of reading in a new process, and its added memory over the file's size.

    The kernel counts the memory, since tracing millions of strings would take minutes.
    """
    script = (
        "import re, sys, time; from symgeo.shapes import read_landmarks\n"
        "most = lambda: int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])\n"
        "before, start = most(), time.process_time(); read_landmarks(sys.argv[1])\n"
        "print(time.process_time() - start, most() - before)"
    )
    seconds, added = map(
        float, subprocess.check_output([sys.executable, "-c", script, path]).split()
    )
    return seconds, 1024 * added / path.stat().st_size


def command():
    heading(
        "`symgeo shapes FILE --by group`, k = 20, seconds with start-up",
        "n",
        "report",
        "with --plot",
    )
    with tempfile.TemporaryDirectory() as folder:
        for n in 60, 600, 6000, 60_000:
            path, times = written("wide", n, folder), []
            for extra in [], ["--plot", f"{folder}/out.png"]:
                start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                subprocess.check_output(
                    [sys.executable, "-c", COMMAND, path, "--by", "group", *extra]
                )
                times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start)
            row(n, *times)


SECTIONS = {
    "shape-means": means,
    "shape-geomstats": frechet_means,
    "shape-methods": methods,
    "shape-files": files,
    "shape-command": command,
}
