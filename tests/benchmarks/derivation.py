"""Times of closed forms, of their numerical check, and of whole commands."""

import subprocess
import sys
import time
import timeit
from functools import partial

import symgeo as sg
from tests.benchmarks.timing import cold, heading, row
from tests.manifolds.reference import ROWS

FAMILIES = [
    "Sphere(n, a)",
    "Stiefel(n, k)",
    "Stiefel(1000, 50)",
    "Stiefel(n, k, 'quaternion')",
    "ScaledStiefel(n, [a, b])",
    "Grassmannian(n, k, 'complex')",
    "Isospectral([a, b, c], [n, k, m])",
    "SingularValueOrbit(n, k, [a, b])",
    "TakagiOrbit([a, b])",
    "LagrangianGrassmannian(n, 'quaternion')",
    "IsotropicGrassmannian(n, k)",
    "ComplexStructures(n)",
    "QuaternionicStructures(n)",
    "SO(n)",
    "SU(n)",
    "Sp(n)",
    "AdjointOrbit(sg.SU(3), sympy.I * sympy.diag(a, b, c))",
]
TENSORS = "M.second_fundamental_form, M.tension, M.ricci, M.riemann, M.sectional_curvature"


def closed_forms():
    heading(
        "Closed forms, seconds in a new process",
        "orbit",
        "scalars and risk",
        "all five tensors",
        "risk to ε⁶",
    )
    for family in FAMILIES:
        scalars = cold(f"M = sg.{family}; M.scalar_curvature.expr, sg.bayes_risk(M)")
        row(
            family,
            scalars,
            cold(f"M = sg.{family}; [f.expr for f in ({TENSORS})]"),
            cold(f"sg.bayes_risk(sg.{family}, order=6)"),
        )


def verification():
    heading("verify_risk on the 26 reference orbits", "", "median", "worst")
    times, errors = [], []
    for reference in ROWS:
        start = time.perf_counter()
        measured = sg.verify_risk(reference.manifold).measured[4]
        times.append(time.perf_counter() - start)
        exact = float(reference.projection_risk[4])
        errors.append(abs(measured - exact) / max(1, abs(exact)))
    for name, values in (("seconds", times), ("error in a₄, relative to max(1, a₄)", errors)):
        row(name, sorted(values)[len(values) // 2], max(values))


def commands():
    heading("Commands, seconds with start-up", "command", "time")
    for words in (
        "--help",
        "derive",
        "derive stiefel",
        "derive stiefel 1000 50",
        "verify so 3",
        "simulate so 3",
        "constant bingham 0 -5 -100",
        "constant bingham 0 -5 -100 --digits 1000",
    ):
        command = [sys.executable, "-m", "symgeo", *words.split()]
        run = partial(subprocess.check_output, command)
        row(f"symgeo {words}", min(timeit.repeat(run, number=1, repeat=3)))


SECTIONS = {"closed-forms": closed_forms, "verify": verification, "commands": commands}
