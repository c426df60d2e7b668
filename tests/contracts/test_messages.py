"""Bad input names its cause."""

import numpy as np
import pytest
import sympy

import symgeo as sg
from tests.manifolds.catalogue import rotations, turns

n = sympy.Symbol("n", positive=True, integer=True)
S, E = sg.Sphere(3), np.eye(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.Stiefel(2, 3), "k must not exceed n"),
        (lambda: sg.Grassmannian(n, n + 1), "k must not exceed n"),
        (lambda: sg.Sphere(0), "n must be a whole number"),
        (lambda: sg.Sphere(2.5), "n must be a whole number"),
        (lambda: sg.Sphere(True), "must be a number"),
        (lambda: sg.Sphere(10**10), "from 1 to 1000000000"),
        (lambda: sg.Sphere(3, -1), "radius must be positive"),
        (lambda: sg.Sphere(3, 1j), "radius must be real"),
        (lambda: sg.Sphere(3, np.nan), "radius must be finite"),
        (lambda: sg.Sphere(3, 1e200), "outside the limits"),
        (lambda: sg.Stiefel(3, 2, field="octonion"), "field must be one of"),
        (lambda: sg.LagrangianGrassmannian(2, field="real"), "field must be one of"),
        (lambda: sg.ScaledStiefel(3, [1, 0]), "scales must be positive"),
        (lambda: sg.ScaledStiefel(3, [[1, 2], [2, 1]]), "positive definite"),
        (lambda: sg.ScaledStiefel(3, [[2, 1], [0, 2]]), "symmetric"),
        (lambda: sg.Isospectral([]), "at least one"),
        (lambda: sg.Isospectral([1, 2], [1]), "2 eigenvalues but 1"),
        (lambda: sg.SingularValueOrbit(2, 3, [3, 2, 1]), "cannot have 3"),
        (lambda: sg.TakagiOrbit([1, -1]), "must not be negative"),
        (lambda: sg.SingularValueOrbit.nearest(np.ones((3, 3)), 2), "rank of x is below"),
        (lambda: sg.Orbit([E], E[0]), "not skew"),
        (lambda: sg.Orbit([turns(1, sympy.sqrt(2))], [1, 0, 1, 0]), "compact"),
        (lambda: sg.Orbit([turns(1, np.pi)], [1, 0, 1, 0]), "compact"),
        (lambda: sg.Orbit(rotations(3), [1, 0]), "3 rows"),
        (lambda: sg.Orbit([turns(1), turns(1, 1)], [1, 0]), "rectangular"),
        (lambda: sg.Orbit([turns(n)], [1, 0]), "only the point"),
        (lambda: sg.Orbit([np.zeros((99, 99))], np.ones(99)), "limit"),
        (lambda: sg.Orbit([turns(1, 0), turns(0, 1)], [1, 0, 1e-10, 0]).dim, "smaller orbit"),
        (lambda: sg.Orbit([turns(1, 0), turns(0, 1)], [1, 0, 1e-30, 0]).dim, "smaller orbit"),
        (lambda: sg.AdjointOrbit(sg.SO(3), E), "not skew-Hermitian"),
        (lambda: sg.AdjointOrbit(sg.SO(3), turns(1)), "at least 3 rows"),
        (lambda: sg.AdjointOrbit(S, turns(1)), "group must be"),
        (lambda: sg.Isospectral(range(99)).scalar_curvature.expr, "limit of 40"),
        (lambda: sg.Isospectral(range(9)).riemann.expr, "can still be evaluated"),
        (lambda: sg.SO(10**5).base_point, "limit"),
        (lambda: sg.Sphere(n).project([1, 0]), "needs a number for n"),
        (lambda: S.project([1, 0]), r"x must have shape \(\.\.\., 3\)"),
        (lambda: S.project(1), "must have shape"),
        (lambda: S.project([[1, 0, 0], [1]]), "not an array of numbers"),
        (lambda: S.project(None), "not an array of numbers"),
        (lambda: S.project(np.array([1, np.nan, 0])), "x holds NaN"),
        (lambda: S.project([E[0], [np.inf, 0, 0]]), r"infinity \(at index 1\)"),
        (lambda: S.project([1j, 0, 0]), "must hold real numbers"),
        (lambda: S.dist(E[0], 2 * E[1]), r"q is not on Sphere\(3\): it lies 1 from"),
        (lambda: S.dist(E[0], 0 * E[1]), "q is not on"),
        (lambda: sg.Sphere(3, 1e-6).dist(E[0] * 1e-6, E[1] * 2e-6), "q is not on"),
        (lambda: sg.SO(3).log(E, -E), "q is not on"),
        (lambda: sg.Grassmannian(3, 1).log(np.diag(E[0]), E - np.diag(E[0])), "q is not on"),
        (lambda: S.dist(E, E[:2]), "do not broadcast"),
        (lambda: S.exp(E[0], E[0]), "v is not tangent at p"),
        (lambda: S.exp(E[0], 1e30 * E[1]), "limit"),
        (lambda: S.ricci(E[0], E[1]), r"takes \(p, u, v\)"),
        (lambda: S.sectional_curvature(E[0], E[1], 2 * E[1]), "do not span a plane"),
        (lambda: S.frechet_mean(E[0]), "batch axis"),
        (lambda: S.frechet_mean(E, [1, -1, 1]), "must not be negative"),
        (lambda: S.random_point(-1), "size must be"),
        (lambda: S.random_point(10**12), "limit"),
        (lambda: S.random_point(rng="seed"), "rng must be"),
        (lambda: sg.bayes_risk("sphere"), "must be a manifold"),
        (lambda: sg.bayes_risk(S, order=3), "order must be"),
        (lambda: sg.verify_risk(sg.Sphere(n)), "needs a number for n"),
        (lambda: sg.verify_risk(sg.Stiefel(1000, 50)), "limit"),
        (lambda: sg.verify_risk(S, claim=sg.eps**6), "past the order"),
        (lambda: sg.verify_risk(S, claim=n * sg.eps**2), "needs a number for n"),
        (lambda: sg.verify_risk(S, claim=sympy.sin(sg.eps)), "not a polynomial"),
        (lambda: sg.verify_risk(sg.Isospectral([10**9 + 1, 10**9])), "inconclusive"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sg.SymgeoError, match=message):
        call()
