"""Closed forms in symbols, against known formulas and against the engine that uses generators."""

import itertools
import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symgeo as sg
from tests.manifolds.catalogue import FIELDS, rotations, sample, spin, turns

n, k, m = sympy.symbols("n k m", positive=True, integer=True)
a, b, c = sympy.symbols("a b c", positive=True)
INVARIANTS = ["second_fundamental_form_norm2", "tension_norm2", "scalar_curvature"]


@pytest.mark.parametrize(
    ("M", "a4"),
    [
        (sg.Sphere(n), (n - 1) * (7 - 2 * n) / 3),
        (sg.SO(n), n * (n - 1) * (n + 4) / 24),
        (sg.Grassmannian(n, k), k * (n - k) * (n + 10) / 6),
        (sg.Stiefel(n, k), -k * (19 * k**2 - 36 * k * n + 33 * k + 16 * n**2 - 36 * n + 4) / 24),
        (sg.SU(n), (n**2 - 1) * (n**2 - 6) / (6 * n)),
    ],
    ids=str,
)
def test_known_risks(M, a4):
    assert sympy.simplify(sg.bayes_risk(M).coefficient(4) - a4) == 0


def real_form(matrix):
    """Write a matrix of complex numbers, or of quaternions on a last axis, over the reals."""
    matrix = np.asarray(matrix)
    if matrix.ndim == 2:
        return np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, -1], [1, 0]])
    z, w = matrix[..., 0] + 1j * matrix[..., 1], matrix[..., 2] + 1j * matrix[..., 3]
    return real_form(np.block([[z, w], [-w.conj(), z.conj()]]))


def as_orbit(M, action, special=False):
    """Rebuild a catalogue orbit from nothing but its base point and elementary generators."""
    field, size = M.backend.space.field, M.shape[0]
    units = np.eye(4)[: 2 ** FIELDS.index(field)]
    eye = np.eye(size)
    basis = [
        np.einsum("i,j,q->ijq", eye[i], eye[j], u)
        for i in range(size)
        for j in range(i + 1)
        for u in units
    ]
    basis = [x - x.swapaxes(0, 1) * [1, -1, -1, -1] for x in basis]
    if special:
        basis = [x - np.einsum("i,j,q->ijq", eye[0], eye[0], np.trace(x)) for x in basis]
    point = M.base_point
    if field == "quaternion":
        basis, point, weight = list(map(real_form, basis)), real_form(point), 4
    else:
        basis, weight = [x[..., 0] + 1j * x[..., 1] for x in basis], 1
    if action == "left":
        return sg.Orbit(basis, point), weight
    left, right = np.eye(len(point)), np.eye(point.shape[1])
    if action == "both":
        generators = [np.kron(x, right) for x in basis] + [
            np.kron(left, y) for y in rotations(len(right))
        ]
    else:
        mirror = np.conj if action == "conjugation" else np.asarray
        generators = [np.kron(x, right) + np.kron(left, mirror(x)) for x in basis]
    return sg.Orbit(generators, point.ravel()), weight


@pytest.mark.parametrize(
    ("M", "values", "action"),
    [
        (sg.Sphere(n, a), {"n": 6, "a": 3}, "left"),
        *((sg.Stiefel(n, k, field), {"n": 4, "k": 2}, "left") for field in FIELDS),
        (sg.Stiefel(n, k), {"n": 7, "k": 4}, "left"),
        (sg.ScaledStiefel(n, [a, b, c]), {"n": 5, "a": 5, "b": 2, "c": 2}, "left"),
        (sg.Grassmannian(n, k), {"n": 7, "k": 3}, "conjugation"),
        (sg.Grassmannian(n, k, "complex"), {"n": 5, "k": 2}, "conjugation"),
        (sg.Grassmannian(n, k, "quaternion"), {"n": 2, "k": 1}, "conjugation"),
        (
            sg.Isospectral([a, b, c], [n, k, m]),
            {"a": 1, "b": 7, "c": 3, "n": 3, "k": 2, "m": 1},
            "conjugation",
        ),
        (sg.Isospectral([a, 1, 0], [2, m, 1], "complex"), {"a": 4, "m": 2}, "conjugation"),
        (sg.SingularValueOrbit(n, k, [a, b, b]), {"n": 5, "k": 4, "a": 1, "b": 3}, "both"),
        (sg.TakagiOrbit([a, b, b, 0]), {"a": 3, "b": 2}, "congruence"),
        (sg.LagrangianGrassmannian(n), {"n": 4}, "congruence"),
        (sg.LagrangianGrassmannian(n, "quaternion"), {"n": 1}, "conjugation"),
        (sg.IsotropicGrassmannian(n, k), {"n": 5, "k": 3}, "congruence"),
        (sg.ComplexStructures(n), {"n": 4}, "conjugation"),
        (sg.QuaternionicStructures(n), {"n": 3}, "congruence"),
        *((group(n), {"n": 3}, "left") for group in (sg.O, sg.SO, sg.U, sg.Sp)),
        (sg.SU(n), {"n": 4}, "left"),
    ],
    ids=str,
)
def test_closed_forms_equal_the_generic_engine(M, values, action):
    special = isinstance(M, sg.SU | sg.QuaternionicStructures)
    generic, weight = as_orbit(M.subs(**values), action, special)
    known = {symbol: values[symbol.name] for symbol in M.free_symbols}
    assert sympy.S(M.dim).subs(known) == generic.dim
    for name in INVARIANTS:
        assert getattr(M, name).expr.subs(known) == weight * getattr(generic, name).expr


@pytest.mark.parametrize(
    ("M", "point", "group"),
    [
        (sg.LagrangianGrassmannian(3, "quaternion"), None, sg.Sp(3)),
        (sg.Isospectral([a, b, c], field="complex"), sympy.I * sympy.diag(a, b, c), sg.U(3)),
        (sg.Isospectral([a, b, c]), sympy.I * sympy.diag(a, b, c), sg.SO(3)),
        (sg.ComplexStructures(3), turns(1, 1, 1), sg.SO(6)),
        (sg.Sphere(3, sympy.sqrt(2) * a), sympy.diag(turns(a), 0), sg.SO(3)),
    ],
    ids=str,
)
def test_adjoint_orbits_equal_their_families(M, point, group):
    adjoint = sg.AdjointOrbit(group, M.base_point if point is None else point)
    for name in INVARIANTS:
        assert sympy.simplify(getattr(adjoint, name).expr - getattr(M, name).expr) == 0


def test_stiefel_form_is_the_textbook_one():
    X, U, V = (sympy.MatrixSymbol(name, n, k) for name in "XUV")
    difference = sg.Stiefel(n, k).second_fundamental_form.expr + X * (U.T * V + V.T * U) / 2
    assert difference.doit().expand().doit() == sympy.ZeroMatrix(n, k)


def test_expression_takes_exact_matrices():
    M = sg.Grassmannian(2, 1, "complex")
    X, U, V = (sympy.MatrixSymbol(name, 2, 2) for name in "XUV")
    u = sympy.ImmutableMatrix([[0, sympy.I], [-sympy.I, 0]])
    assert M.ricci.expr.subs({U: u, V: u}).doit() == 4
    assert M.tension.expr.subs(
        X, sympy.ImmutableMatrix([[1, 0], [0, 0]])
    ).doit().as_explicit() == sympy.diag(-2, 2)


@pytest.mark.parametrize(
    ("M", "values"),
    [
        (sg.Stiefel(n, k, "complex"), {"n": 5, "k": 3}),
        (sg.Stiefel(n, k), {"n": 3, "k": 3}),
        (sg.Sphere(n, a), {"n": 4, "a": 2.5}),
        (sg.Grassmannian(n, k), {"n": 5, "k": 2}),
        (sg.QuaternionicStructures(n), {"n": 3}),
        (sg.Isospectral([a, b, 0], [m, 1, 1]), {"a": 3, "b": 1, "m": 2}),
        (sg.Orbit(rotations(3), [[a, 0], [0, b], [0, 0]]), {"a": 1, "b": 2}),
    ],
    ids=str,
)
def test_symbolic_tensors_evaluate_with_sizes_from_the_shapes(M, values):
    concrete = M.subs(**values)
    p, u, v, w = sample(concrete, vectors=3)
    named = {
        name: x
        for name, x in values.items()
        if name in "ab" or (M.shape[0] == M.shape[-1] and name == "k")
    }
    for name, arguments in (("tension", [p]), ("ricci", [p, u, v]), ("riemann", [p, u, v, w])):
        expected = getattr(concrete, name)(*arguments)
        assert_allclose(getattr(M, name)(*arguments, **named), expected, atol=1e-12)


def test_large_sizes_need_no_arrays():
    assert sg.Stiefel(10**6, 50).scalar_curvature.expr == sg.Stiefel(
        n, k
    ).scalar_curvature.expr.subs({n: 10**6, k: 50})


def test_square_roots_stay_exact():
    root = sympy.sqrt(3)
    generators = [
        sympy.Matrix(g).applyfunc(lambda x: sympy.nsimplify(round(x, 14), [root])) for g in spin(2)
    ]
    veronese = sg.Orbit(generators, [0, 0, 1, 0, 0])
    # The Veronese surface in the unit sphere has curvature 1/3.
    assert veronese.scalar_curvature.expr == sympy.Rational(2, 3)
    assert veronese.sectional_curvature.expr == sympy.Rational(1, 3)
    assert sg.Orbit(spin(2), [0, 0, 1, 0, 0]).scalar_curvature() == pytest.approx(2 / 3, abs=1e-14)
    assert sg.Sphere(3, 1 + sympy.sqrt(2)).scalar_curvature.expr.expand() == 6 - 4 * sympy.sqrt(2)


def test_generators_are_closed_under_the_bracket():
    for pair in itertools.combinations(rotations(3), 2):
        assert sg.Orbit(pair, np.eye(3)).scalar_curvature.expr == sympy.Rational(3, 4)


def test_decimal_parameters_are_exact():
    assert sg.Sphere(3, 0.1).scalar_curvature.expr == 200


@pytest.mark.parametrize(
    "M",
    [
        sg.Sphere(1),
        sg.O(1),
        sg.SO(1),
        sg.SU(1),
        sg.Grassmannian(3, 0),
        sg.Grassmannian(2, 2),
        sg.ComplexStructures(1),
        sg.QuaternionicStructures(1),
        sg.Isospectral([2, 2]),
        sg.SingularValueOrbit(2, 3, [0]),
        sg.Orbit([turns(1, 0)], [0, 0, 1, 0]),
        sg.AdjointOrbit(sg.SO(2), turns(1)),
    ],
    ids=repr,
)
def test_single_points_have_no_curvature(M):
    p = M.base_point
    assert M.dim == 0
    assert sg.bayes_risk(M).expr == 0
    assert sg.verify_risk(M).holds
    assert M.dist(p, M.project(p + M.random_noise(rng=0) / 100)) == 0
    assert_allclose(M.exp(p, 0 * p), p)
    assert_allclose(M.tension(p), 0, atol=1e-15)


SMALL = [
    *(sg.Stiefel(n, k, field) for n in (1, 2, 3) for k in range(1, n + 1) for field in FIELDS),
    *(sg.Grassmannian(n, 1, field) for n in (2, 3) for field in FIELDS),
    *(sg.IsotropicGrassmannian(n, k) for n in (1, 2, 3) for k in range(1, n + 1)),
    *(sg.SingularValueOrbit(n, k, [2]) for n in (1, 2, 3) for k in (1, 2, 3)),
    *(sg.LagrangianGrassmannian(n, "quaternion") for n in (1, 2)),
]


@pytest.mark.parametrize("M", [M for M in SMALL if M.dim], ids=repr)
def test_formulas_hold_where_blocks_have_size_one(M):
    """A numerical frame knows nothing of the blocks, some of which vanish at these sizes."""
    p, *vectors = sample(M, vectors=3)
    point, *packed = (M.backend.space.read(x, "x")[0] for x in (p, *vectors))
    frame = M.backend.model().at(point)
    assert_allclose(M.ricci(p, *vectors[:2]), frame.ricci(*packed[:2]), atol=1e-12)
    expected = M.backend.space.unpack(frame.riemann(*packed), (len(p),))
    assert_allclose(M.riemann(p, *vectors), expected, atol=1e-12)
    if M.dim > 1:
        assert np.isfinite(M.sectional_curvature(p, *vectors[:2])).all()


def test_formulas_refuse_values_at_which_a_generated_orbit_shrinks():
    frames = sg.Orbit(rotations(3), [[a, 0], [0, b], [0, 0]])
    risk = pickle.loads(pickle.dumps(sg.bayes_risk(frames)))
    for formula, arguments in ((risk, [0.1]), (frames.scalar_curvature, [])):
        with pytest.raises(sg.SymgeoError, match=r"fewer than 3 dimensions.*index 1"):
            formula(*arguments, a=1, b=[2, 0])
    torus = sg.Orbit([turns(1, 0), turns(0, 1)], [1, 0, a - b, 0])
    with pytest.raises(sg.SymgeoError, match="fewer than 2 dimensions"):
        torus.scalar_curvature(a=2, b=2)
    # Here a basis vector vanishes on each axis, but the orbit stays a sphere.
    sphere = sg.Orbit(rotations(3), [a, b, c])
    assert sphere.scalar_curvature(a=[1, 0, 0], b=[0, 1, 0], c=[0, 0, 1]).tolist() == [2, 2, 2]
