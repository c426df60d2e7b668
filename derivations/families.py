"""A page of closed forms for each family of Butler and Levit's section 2."""

from collections.abc import Iterator
from typing import Any

import sympy

import symgeo as sg
from derivations._page import Page, check

n, k = sympy.symbols("n k", positive=True, integer=True)
r, a, b = sympy.symbols("r a b", positive=True)
FIELDS: tuple[Any, ...] = "real", "complex", "quaternion"
SKEW = [[0, -a, 0], [a, 0, 0], [0, 0, 0]]
TURN = [[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, -2], [0, 0, 2, 0]]

FAMILIES: dict[str, tuple[str, str, list[sg.Manifold]]] = {
    "sphere": ("Spheres", "2.3.1", [sg.Sphere(n, r)]),
    "stiefel": (
        "Stiefel manifolds",
        "2.3.2",
        [*(sg.Stiefel(n, k, field) for field in FIELDS), sg.ScaledStiefel(n, [a, b])],
    ),
    "grassmannian": (
        "Grassmannians and flag manifolds",
        "2.3.3",
        [
            *(sg.Grassmannian(n, k, field) for field in FIELDS),
            sg.Isospectral([1, 0, -1], [1, n, 1]),
        ],
    ),
    "singular-values": (
        "Fixed singular values",
        "2.3.4 and 2.3.5",
        [sg.SingularValueOrbit(n, k, [a]), sg.TakagiOrbit([2, 1])],
    ),
    "lagrangian": (
        "Lagrangian and isotropic Grassmannians",
        "2.3.5 and 2.3.6",
        [*(sg.LagrangianGrassmannian(n, f) for f in FIELDS[1:]), sg.IsotropicGrassmannian(n, k)],
    ),
    "structures": (
        "Complex and quaternionic structures",
        "2.3.7",
        [sg.ComplexStructures(n), sg.QuaternionicStructures(n)],
    ),
    "generated": (
        "Adjoint orbits, and orbits from generators",
        "2.3.8",
        [sg.AdjointOrbit(sg.SO(3), SKEW), sg.Orbit([TURN], [a, 0, b, 0])],
    ),
    "groups": ("The classical groups", "2.3.9", [g(n) for g in (sg.SO, sg.U, sg.SU, sg.Sp)]),
}
LABELS = {
    "second_fundamental_form": "B(U, V)",
    "tension": "H",
    "ricci": r"\operatorname{Ric}(U, V)",
    "second_fundamental_form_norm2": "|B|^2",
    "scalar_curvature": r"\operatorname{scal}",
}


def small_values(M: Any) -> dict[str, int]:
    """Return values for the symbols at which the numerical check is quick."""
    wide = M.shape[-1] == 4 or isinstance(M, sg.QuaternionicStructures | sg.Isospectral | sg.U)
    values = {"n": 2 if wide else 3, "k": 1 if wide else 2, "r": 2, "a": 2, "b": 1}
    return {symbol.name: values[symbol.name] for symbol in sorted(M.free_symbols, key=str)}


def describe(page: Page, M: Any) -> None:
    """Add one manifold's formulas, and the measurement of its risk."""
    page.section(f"`{M!r}`")
    page.math(r"\dim = " + sg.Formula(M.dim).code("latex"))
    if isinstance(M, sg.Orbit | sg.AdjointOrbit):
        page.text("The tensors are given at the base point, in an orthogonal tangent basis.")
    for name, label in LABELS.items():
        if len(latex := getattr(M, name).code("latex")) < 520:
            page.math(f"{label} = {latex}")
    risk, values = sg.bayes_risk(M, order=6), small_values(M)
    for power in (4, 6):
        page.math(f"a_{power} = " + sg.Formula(risk.coefficient(power)).code("latex"))
    known = {symbol: values[symbol.name] for symbol in M.free_symbols}
    small, claim = M.subs(**values), risk.expr.subs(known)
    verdict = sg.verify_risk(small, claim=claim, order=6)
    check(verdict, f"the risk of {M!r} holds on {small!r}")
    exact = [f"${sympy.latex(claim.coeff(sg.eps, power))}$" for power in (4, 6)]
    page.text(f"On `{small!r}` these are {exact[0]} and {exact[1]}, and the measurement agrees.")


def pages() -> Iterator[Page]:
    """Yield the page of each family."""
    for name, (title, section, manifolds) in FAMILIES.items():
        page = Page(f"derived/{name}", title)
        page.text(
            rf"""These are the orbits of Butler and Levit (2009), §{section}, at the point $X$ with
            tangent vectors $U$ and $V$. The Bayes risk under the flat prior is
            $\dim \cdot \varepsilon^2 + a_4 \varepsilon^4 + a_6 \varepsilon^6 + \dots$, and
            `verify_risk` measures it on one member of each family. Tensors that would fill several
            lines are left out; `symgeo derive` prints them."""
        )
        for M in manifolds:
            describe(page, M)
        yield page
