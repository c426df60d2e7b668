"""Lifts and developments, and the bundle's Formulas against them."""

import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import symgeo as sg
from symgeo.frames import AnisotropicNormal, FrameBundle
from tests.frames.samples import POLE, S2, ellipsoid, frame_at, ring, u, v
from tests.manifolds.catalogue import GENERATED

SPACES = {
    "sphere": lambda: sg.Sphere(5, radius=3),
    "quaternion sphere": lambda: sg.Stiefel(2, 1, field="quaternion"),
    "rotations": lambda: sg.SO(3),
    "special unitary": lambda: sg.SU(3),
    "grassmannian": lambda: sg.Grassmannian(3, 1, field="complex"),
    "quaternionic structures": lambda: sg.QuaternionicStructures(2),
    "stiefel": lambda: sg.Stiefel(4, 2),
    "flags": lambda: sg.Isospectral([3, 1, 0]),
    "singular values": lambda: sg.SingularValueOrbit(2, 3, [2, 1]),
    "generated": lambda: GENERATED[5],
    "ellipsoid": lambda: ellipsoid(2, 3, 4),
    "ring": ring,
}


@pytest.mark.parametrize("rank", [2, None])
@pytest.mark.parametrize("name", SPACES)
def test_antidevelopment_undoes_development(name, rank):
    M, rng = SPACES[name](), np.random.default_rng(0)
    bundle, p, rank = FrameBundle(M), M.random_point(rng=1), rank or M.dim
    frame = frame_at(M, p, np.full(rank, 0.15)) @ (np.eye(rank) + np.tri(rank).T / rank)
    driving = np.cumsum(rng.normal(size=(2, 4, rank)), axis=1) / rank**0.5
    path = bundle.develop(p, frame, driving)
    assert path.frames.shape == (2, 4, *M.shape, rank)
    assert_allclose(bundle.antidevelop(path.points, frame), driving - driving[:, :1], atol=1e-10)
    assert_allclose(bundle.lift(path.points, frame), path.frames, atol=1e-11)
    # Random paths are integrated in another way than by the manifold's geodesics.
    path = bundle.stochastic_develop(p, frame, 2, steps=5, rng=0)
    assert_allclose(bundle.lift(path.points, frame), path.frames, atol=2e-5)


def test_starts_and_driving_paths_broadcast():
    p = S2.random_point((2, 1), rng=0)
    frames = np.array([[frame_at(S2, x[0], [1, 0.5])] for x in p])
    driving = np.random.default_rng(0).normal(size=(3, 5, 2)) / 2
    path = FrameBundle(S2).develop(p, frames, driving)
    assert_allclose(
        path.points[1, 2], FrameBundle(S2).develop(p[1, 0], frames[1, 0], driving[2])[0]
    )
    assert FrameBundle(S2).stochastic_develop(p, frames, 4, steps=3).points.shape == (4, 2, 1, 4, 3)
    many = np.broadcast_to(path.points, (50, *path.points.shape))
    assert_allclose(FrameBundle(S2).lift(many, frames)[7], path.frames, atol=1e-13)


def test_empty_batches_and_paths_of_one_point():
    bundle, frame = FrameBundle(sg.Stiefel(3, 2)), np.eye(6)[4].reshape(3, 2, 1)
    assert bundle.develop(np.eye(3, 2), frame, np.zeros((0, 4, 1))).points.shape == (0, 4, 3, 2)
    assert bundle.antidevelop(np.zeros((0, 4, 3, 2)), frame).shape == (0, 4, 1)
    assert bundle.stochastic_develop(np.eye(3, 2), frame, 0).frames.shape == (0, 101, 3, 2, 1)
    assert_allclose(bundle.lift([np.eye(3, 2)], frame), [frame])
    assert_allclose(bundle.develop(np.eye(3, 2), frame, [[3]]).points, [np.eye(3, 2)])


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize("radius", [0.3, 1.2])
def test_holonomy_is_the_enclosed_area(radius, embedded):
    """The loop passes through the pole of the chart, and across its seam."""
    turn = np.linspace(0, 2 * np.pi, 1501)
    circle = np.c_[np.sin(radius) * np.c_[np.cos(turn), np.sin(turn)], np.cos(radius) + 0 * turn]
    tilt = [[np.cos(radius), 0, np.sin(radius)], [0, 1, 0], [-np.sin(radius), 0, np.cos(radius)]]
    x, y, _ = FrameBundle(ellipsoid() if embedded else S2).lift(circle @ tilt, np.eye(3, 1))[
        -1, :, 0
    ]
    area = 2 * np.pi * (1 - np.cos(radius))
    assert_allclose(x + 1j * y, np.exp(1j * area), atol=1e-5)


def test_development_crosses_the_poles_of_a_chart():
    driving = [[0, 0], [np.pi / 2, 0], [np.pi, 0], [np.pi, 2], [1, 5], [1.5, 5]]
    given = [1, 0, 0], [[0, 0], [0, 1], [1, 0]], driving
    ours, exact = FrameBundle(ellipsoid()).develop(*given), FrameBundle(S2).develop(*given)
    assert_allclose(ours.frames, exact.frames, atol=1e-11)
    assert_allclose(ours.points, exact.points, atol=1e-11)


def test_stochastic_development_is_driven_by_brownian_motion():
    frame = np.eye(3, 2) * [0.6, 0.25]
    paths = FrameBundle(S2).stochastic_develop(POLE, frame, 1000, steps=40, rng=0)
    sides = np.diff(FrameBundle(S2).antidevelop(paths.points, frame), axis=1).reshape(-1, 2)
    assert_allclose(np.cov(sides.T) * 40, np.eye(2), atol=0.025)
    gram = paths.frames.mT @ paths.frames
    assert_allclose(gram, np.broadcast_to(frame.T @ frame, gram.shape), atol=1e-14)


@pytest.mark.parametrize(
    "M",
    [S2, sg.SO(3), sg.Isospectral([3, 1, 0]), sg.SU(2), sg.SingularValueOrbit(2, 2, [3, 1])],
    ids=repr,
)
@pytest.mark.parametrize("rank", [1, 2])
def test_horizontal_fields_flow_as_development_does(M, rank):
    bundle, d = FrameBundle(M, rank=rank), M.dim
    coordinates = bundle.variables[:d]
    fields = sympy.lambdify([bundle.variables[:]], bundle.horizontal.expr)
    chart = sympy.Matrix(sympy.flatten(bundle.embedding.expr))
    push = sympy.lambdify([coordinates], chart.jacobian(coordinates))

    def ambient(state):
        frame = push(state[:d]) @ state[d:].reshape(d, rank)
        return bundle.embedding(state[:d]), frame.reshape(*M.shape, rank)

    start, side = np.random.default_rng(0).uniform(0.1, 0.4, d + d * rank), np.array([0.7, -0.4])
    end = solve_ivp(lambda _, z: fields(z) @ side[:rank], (0, 1), start, rtol=1e-11, atol=1e-12)
    path = bundle.develop(*ambient(start), [np.zeros(rank), side[:rank]])
    for developed, integrated in zip(path, ambient(end.y[:, -1]), strict=True):
        assert_allclose(developed[-1], integrated, atol=1e-9)


def test_the_bracket_of_horizontal_fields_is_the_curvature():
    x, y = sympy.symbols("x y")
    plane = sg.Metric(sympy.eye(2) / y**2, {x: (-sympy.oo, sympy.oo), y: (0, sympy.oo)})
    bundle = FrameBundle(plane)
    z, fields = bundle.variables, bundle.horizontal.expr
    bracket = fields[:, 1].jacobian(z) * fields[:, 0] - fields[:, 0].jacobian(z) * fields[:, 1]
    # For an orthonormal frame, [H₁, H₂] turns it at the rate K, which is −1.
    turning = bundle.vertical.expr * sympy.Matrix([0, 1, -1, 0])
    orthonormal = dict(zip(z[2:], [y, 0, 0, y], strict=True))
    assert (bracket - turning).subs(orthonormal).expand() == sympy.zeros(6, 1)


def test_hamiltons_equations_give_the_most_probable_path():
    M, start, frame = ellipsoid(2, 3, 4), np.array([1.2, 0.4]), np.array([[0.4, 0.05], [0.1, -0.2]])
    bundle = FrameBundle(M)
    state = [*bundle.variables, *bundle.momenta]
    rates = sympy.lambdify([state], bundle.hamiltonian_equations.expr.tolist(), cse=True)
    # Flowing back from a point where η = 0 needs no shooting.
    last = np.r_[start, frame.ravel(), 1.5, 4.0, np.zeros(4)]
    first = solve_ivp(lambda _, z: rates(z), (1, 0), last, rtol=1e-11, atol=1e-12).y[:, -1]
    x, axes, xi, eta = first[:2], first[2:6].reshape(2, 2), first[6:8], first[8:].reshape(2, 2)
    push = sympy.lambdify([(u, v)], sympy.Matrix(M.embedding.expr).jacobian([u, v]))(x)
    law = AnisotropicNormal(M, bundle.embedding(x), push @ axes)
    energy = law.most_probable_path(bundle.embedding(start)).energy
    assert_allclose(energy, 2 * bundle.hamiltonian(x, axes, xi, eta), rtol=1e-8)
    assert_allclose(energy, first[6:] @ bundle.cometric(x, axes) @ first[6:], rtol=1e-8)
    assert_allclose(bundle.hamiltonian_equations(x, axes, xi, eta), rates(first), rtol=1e-12)


def test_formulas_take_a_chart_symbols_and_batches():
    r = sympy.Symbol("r", positive=True)
    assert FrameBundle(S2, ellipsoid()).christoffel.expr[0, 1, 1] == -sympy.sin(u) * sympy.cos(u)
    bundle = pickle.loads(pickle.dumps(FrameBundle(sg.Sphere(3, r), rank=1)))
    assert_allclose(np.linalg.norm(bundle.embedding(np.ones((4, 2)), r=2), axis=1), [2] * 4)
    fields, exported = pickle.loads(pickle.dumps(bundle.horizontal)), {}
    exec(fields.code("numpy"), exported)
    named = {"q_1": 0.1, "q_2": 0.2, "u_11": 1, "u_21": 2, "r": 1}
    assert_allclose(fields([0.1, 0.2], [[1], [2]], r=1), exported["horizontal"](**named))
    assert FrameBundle(sg.Euclidean(2)).christoffel([1, 2]).tolist() == [[[0, 0]] * 2] * 2


FRAME, PATH = np.eye(3, 2), [POLE, [1, 0, 0], [0, 1, 0]]
BAD = {
    "M must be a manifold": lambda b: FrameBundle("sphere"),
    "rank must be a whole number": lambda b: FrameBundle(S2, rank=3),
    "chart must be an Embedded or a Metric": lambda b: FrameBundle(sg.SO(3), ring()).christoffel,
    "chart is not on Sphere": lambda b: FrameBundle(S2, ring()).christoffel,
    "need a dimension from 1 to 8": lambda b: FrameBundle(sg.SO(9)).horizontal,
    r"takes \(x, frame\) by position": lambda b: b.horizontal([0, 0]),
    r"frame must have shape \(..., 2, 2\)": lambda b: b.horizontal([0, 0], FRAME),
    r"frame must have shape \(..., 3, rank\)": lambda b: b.lift(PATH, FRAME.T),
    r"frame\[..., 1\] is not tangent": lambda b: b.lift(PATH, np.eye(3)[:, ::2]),
    r"frame\[..., 0\] is not tangent": lambda b: b.lift(PATH, 1e-9 * np.ones((3, 1))),
    "holds NaN": lambda b: b.develop(POLE, FRAME * np.nan, np.eye(2)),
    "driving holds NaN": lambda b: b.develop(POLE, FRAME, [[0, 0], [np.inf, 0]]),
    "driving must be real and have shape": lambda b: b.develop(POLE, FRAME, np.eye(3)),
    "a step of driving is longer": lambda b: b.develop(POLE, FRAME, np.eye(2) * 1e150),
    "path is not on Sphere": lambda b: b.lift([POLE, [2, 0, 0]], FRAME),
    "path must have an axis of times": lambda b: b.lift(POLE, FRAME),
    r"not unique \(at index 1\)": lambda b: b.lift([POLE, POLE, -POLE], FRAME),
    "leaves the span of the frame": lambda b: b.antidevelop(PATH, FRAME[:, :1]),
    "frame is singular": lambda b: b.antidevelop(PATH, FRAME * [1, 0]),
    "steps must be a whole number": lambda b: b.stochastic_develop(POLE, FRAME, steps=0),
    "frame is too long": lambda b: b.stochastic_develop(POLE, FRAME * 1e9),
    "past the limit": lambda b: b.stochastic_develop(POLE, FRAME, 10**6, steps=10**6),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(message):
    with pytest.raises(sg.SymgeoError, match=message):
        BAD[message](FrameBundle(S2))
