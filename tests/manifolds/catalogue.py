"""The manifolds on which the laws are tested, and plain helpers that share no code with them."""

import numpy as np
import sympy

import symgeo as sg

FIELDS = ["real", "complex", "quaternion"]


def rotations(n):
    """Return the elementary skew matrices."""
    units = np.eye(n, dtype=int)
    return [np.outer(a, b) - np.outer(b, a) for i, a in enumerate(units) for b in units[:i]]


def turns(*frequencies):
    """Return the generator that turns each plane at its own frequency."""
    return sympy.diag(*(f * sympy.Matrix([[0, -1], [1, 0]]) for f in frequencies))


def spin(j):
    """Return the generators of SO(3) on the 2j + 1 real harmonics of degree j, in floats."""
    m = np.arange(-j, j + 1)
    up = np.diag(np.sqrt(j * (j + 1) - m[:-1] * (m[:-1] + 1.0)), -1)
    generators = [1j * (up + up.T) / 2, (up - up.T) / 2, 1j * np.diag(m)]
    change = np.zeros((2 * j + 1, 2 * j + 1), dtype=complex)
    change[j, j] = 1
    for k in range(1, j + 1):
        change[j + k, [j - k, j + k]] = np.array([1, (-1) ** k]) / 2**0.5
        change[j - k, [j - k, j + k]] = 1j * np.array([1, -((-1) ** k)]) / 2**0.5
    return [(change @ g @ change.conj().T).real for g in generators]


def quaternion_diagonal(*values):
    """Return the quaternion matrix diag(i·values)."""
    return np.einsum("ij,q->ijq", np.diag(values), [0, 1, 0, 0])


CLOSED = [
    sg.Sphere(2),
    sg.Sphere(4, radius=3),
    sg.Stiefel(3, 3),
    sg.Stiefel(3, 1, field="complex"),
    sg.Stiefel(2, 1, field="quaternion"),
    *(sg.Grassmannian(4, 2, field=field) for field in FIELDS),
    sg.Grassmannian(5, 1),
    sg.Isospectral([5, 2], [1, 2], field="complex"),
    sg.SingularValueOrbit(3, 3, [2, 2, 2]),
    sg.LagrangianGrassmannian(3),
    sg.LagrangianGrassmannian(3, field="quaternion"),
    sg.ComplexStructures(2),
    sg.ComplexStructures(3),
    sg.QuaternionicStructures(2),
    sg.QuaternionicStructures(3),
    sg.O(3),
    *(sg.SO(n) for n in (2, 3, 4, 5)),
    sg.U(1),
    sg.U(3),
    sg.SU(2),
    sg.SU(4),
    sg.Sp(2),
    sg.AdjointOrbit(sg.SO(3), [[0, -1, 2], [1, 0, -3], [-2, 3, 0]]),
    sg.AdjointOrbit(sg.U(3), np.diag([2j, 2j, -1j])),
    sg.AdjointOrbit(sg.O(4), turns(1, 1)),
]
ITERATIVE = [
    sg.Stiefel(5, 2),
    sg.Stiefel(7, 2),
    sg.Stiefel(3, 2, field="complex"),
    sg.Stiefel(3, 2, field="quaternion"),
    sg.ScaledStiefel(5, [2, 1]),
    sg.ScaledStiefel(3, [[2, 1], [1, 3]]),
    sg.ScaledStiefel(3, [3, 2, 2]),
    sg.Isospectral([3, 1, 0]),
    sg.Isospectral([2, 1, -1], [1, 2, 1], field="complex"),
    sg.Isospectral([2, 1, 0], field="quaternion"),
    sg.SingularValueOrbit(2, 3, [2, 1]),
    sg.SingularValueOrbit(4, 3, [1, 1, 0]),
    sg.SingularValueOrbit(2, 2, [3, 1]),
    sg.TakagiOrbit([3, 1]),
    sg.TakagiOrbit([2, 1, 0]),
    sg.IsotropicGrassmannian(3, 2),
    sg.AdjointOrbit(sg.SO(4), turns(3, -1)),
    sg.AdjointOrbit(sg.SO(4), turns(2, 0)),
    sg.AdjointOrbit(sg.SU(3), np.diag([1j, 0, -1j])),
    sg.AdjointOrbit(sg.Sp(2), quaternion_diagonal(2, 1)),
]
GENERATED = [
    sg.Orbit([turns(1, 2)], [1, 0, 1, 0]),
    sg.Orbit([turns(1, 0, 0), turns(0, 1, 0)], [2, 0, 1, 0, 5, 0]),
    sg.Orbit(rotations(3)[:2], [[1, 0], [0, 2], [0, 0]]),
    sg.Orbit([[[0, 1], [-1, 0]], [[1j, 0], [0, -1j]]], [1, 2j]),
    sg.Orbit(spin(2), [0.3, 0, 1, 0, 0.2]),
    sg.AdjointOrbit(sg.SO(3), np.diag([2j, 1j, 0])),
    sg.AdjointOrbit(sg.O(2), [[0, 1, 2], [-1, 0, 0], [-2, 0, 0]]),
    sg.AdjointOrbit(sg.U(1), [[[0, 1, 2, 0]]]),
]
CATALOGUE = CLOSED + ITERATIVE + GENERATED


def inner(manifold, x, y):
    """Return the real inner product over a point's axes."""
    return (np.conj(x) * y).real.sum(axis=tuple(range(-len(manifold.shape), 0)))


def norm(manifold, x):
    return np.sqrt(inner(manifold, x, x))


def scaled(manifold, factor, x):
    """Multiply each item by its own number."""
    return np.reshape(factor, np.shape(factor) + (1,) * len(manifold.shape)) * x


def unit_tangent(manifold, p, rng):
    batch = p.shape[: -len(manifold.shape)]
    v = manifold.tangent_project(p, manifold.random_noise(batch, rng=rng))
    return scaled(manifold, 1 / norm(manifold, v), v)


def sample(manifold, size=4, vectors=1, seed=0):
    """Return random points, then unit tangent vectors at them."""
    rng = np.random.default_rng(seed)
    p = manifold.random_point(size, rng=rng)
    return p, *(unit_tangent(manifold, p, rng) for _ in range(vectors))
