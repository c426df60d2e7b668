"""Times of charts, maps and priors, and of the orbits' risk to ε⁶."""

import signal
import subprocess
from functools import partial

import numpy as np

import symgeo as sg
from tests.benchmarks.timing import best, cold, heading, installed, row, sweep
from tests.manifolds.charts import chart
from tests.manifolds.reference import ROWS

PATIENCE = 20
CHARTS = "from tests.manifolds.charts import *"
METRIC = "J = Matrix(list(x)).jacobian(list(box)); g = sympy.simplify(J.T * J)\n"
PEERS = {
    "einsteinpy": (
        "from einsteinpy.symbolic import MetricTensor, RicciScalar",
        METRIC
        + "sympy.simplify(RicciScalar.from_metric(MetricTensor(g.tolist(), list(box))).expr)",
    ),
    "sympy.diffgeom": (
        "import sympy.diffgeom as dg",
        METRIC + "names = sympy.symbols(f'q:{len(box)}', real=True)\n"
        "system = dg.CoordSystem('c', dg.Patch('p', dg.Manifold('m', len(box))), names)\n"
        "h, d = g.xreplace(dict(zip(box, system.base_scalars()))), system.base_oneforms()\n"
        "pairs = [(i, j) for i in range(len(box)) for j in range(len(box))]\n"
        "form = sum(h[i, j] * dg.TensorProduct(d[i], d[j]) for i, j in pairs)\n"
        "ricci = dg.metric_to_Ricci_components(form)\n"
        "inverse = h.inv(); sympy.simplify(sum(inverse[p] * ricci[p] for p in pairs))",
    ),
}


def curvature():
    heading(
        "From an embedding to its simplified scalar curvature, seconds",
        "chart",
        "symgeo",
        *PEERS,
        "ratio",
    )
    present = [peer for peer in PEERS if installed(peer)]
    for name in ("S2", "S4", "any torus", "SO3", "any ellipsoid", "V24"):
        setup = f"{CHARTS}\nx, box = DEFINITIONS[{name!r}]()\n"
        ours = min(cold("sg.Embedded(x, box).scalar_curvature.expr", setup) for _ in range(2))
        times = dict.fromkeys(PEERS, "")
        for peer in present:
            try:
                times[peer] = cold(PEERS[peer][1], setup + PEERS[peer][0], PATIENCE)
            except subprocess.CalledProcessError as error:
                if error.returncode != -signal.SIGPROF:
                    raise
                times[peer] = f">{PATIENCE}"
        finished = [t for t in times.values() if isinstance(t, float)]
        ratio = min(finished) / ours if finished else f">{PATIENCE / ours:.0f}"
        row(name, ours, *times.values(), ratio)


def sixth_order():
    heading("The 26 reference orbits to ε⁶, seconds", "", "median", "worst")
    times = [best(partial(_afresh, reference.manifold), repeats=1)[0] for reference in ROWS]
    row("projection_risk", float(np.median(times)), max(times))


def _afresh(M):
    kind, arguments = M.__reduce__()
    return sg.projection_risk(kind(*arguments), order=6)


def problems():
    heading("Risks of maps and priors, seconds in a new process", "call", "time")
    setup = (
        f"{CHARTS}\nimport numpy as np\nS2, SO3, T = sg.Sphere(3), sg.SO(3), chart('torus')\n"
        "z = sg.Stiefel(4, 1, 'complex'); CP = sg.Grassmannian(4, 1, 'complex')\n"
        "def peak(q): return sg.Prior(1 + 10**9 * sympy.exp(10**6 * q))\n"
        "x, y, X = sg.Sphere(20).variables, S2.variables, sg.Stiefel(4, 2).variables"
    )
    for call in (
        "bayes_risk(S2, sg.LinearPrior([0, 0, 1], a))",
        "bayes_risk(chart('any torus'))",
        "bayes_risk(sg.Map(z, CP, z.variables * z.variables.H))",
        "bayes_risk(chart('ellipsoid'))(0.1)",
        "bayes_risk(SO3, sg.LinearPrior(np.eye(3), 0.5))(0.1)",
        "bayes_risk(sg.Stiefel(5, 2), sg.LinearPrior(np.eye(5, 2), 0.3))(0.1)",
        "bayes_risk(sg.Sphere(20), peak((3 * x[0] + 4 * x[9]) / 5 - 1))(0.1)",
        "bayes_risk(S2, peak(-y[0] ** 2 - (y[1] + y[2]) ** 2 / 7))(0.1)",
        "bayes_risk(sg.Stiefel(4, 2), peak(X[0, 0] - 1))(0.1)",
        "verify_risk(S2, peak(y[0] - 1))",
        "verify_risk(T, sg.Prior(2 + sin(u)))",
        "minimax_risk(T)",
        "minimax_risk(chart('ellipsoid'))",
    ):
        row(f"`{call}`", cold(f"sg.{call}", setup))


def batches():
    torus, rotations = chart("torus"), sg.SO(3)
    prior = sg.LinearPrior(np.eye(3), 0.5)
    estimator = sg.bayes_estimator(rotations, prior)

    column = sg.Map(rotations, sg.Sphere(3), rotations.variables[:, 0])

    def calls(n):
        p = torus.random_point(n, rng=n)
        v = torus.tangent_project(p, torus.random_noise(n, rng=1)) / 10
        x = rotations.random_point(n, rng=n) + rotations.random_noise(n, rng=1) / 10
        return {
            "torus project": partial(torus.project, p + torus.random_noise(n, rng=2) / 10),
            "torus exp": partial(torus.exp, p, v),
            "torus log": partial(torus.log, p, torus.exp(p, v)),
            "torus ricci": partial(torus.ricci, p, v, v),
            "SO(3) → S², Map.tension": partial(column.tension, rotations.project(x)),
            "SO(3) bayes_estimator": partial(estimator, x, 0.1),
            "SO(3) simulate_risk, 100 samples an item": partial(
                sg.simulate_risk, rotations, 0.1, samples=100 * n
            ),
        }

    sweep("Charts, maps, estimators and simulation", (1, 1700, 17_000), calls)


SECTIONS = {
    "charts": curvature,
    "sixth-order": sixth_order,
    "risks": problems,
    "chart-batches": batches,
}
