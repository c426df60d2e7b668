"""Polar angles on a sphere or on SO(3), turned to suit the functions that are to be integrated.

Functions of k directions need only k angles, whatever the dimension, and a peak or a girdle then
lies along the faces of a few cells.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import scipy
import sympy

from symgeo._core import EPSILON, ROTATION_FORMS, Array
from symgeo.manifolds.algorithms.integration.cubes import Cover, CubeAxis, Substitution
from symgeo.manifolds.algorithms.integration.forms import NEGLIGIBLE, Form
from symgeo.manifolds.interface import Submanifold
from symgeo.manifolds.model import ArrayGeometry

ROTATIONS = ROTATION_FORMS.T.reshape(9, 4, 4).astype(float)
"""The nine entries of a rotation, as matrices on its unit quaternion u."""


class UnitSphere(NamedTuple):
    """The unit vectors u of ``size`` entries that stand for a manifold's points.

    The points are multiples of u on a sphere, and on SO(3) the rotations of the quaternions u.
    """

    manifold: Submanifold
    size: int
    rotations: bool

    @classmethod
    def of(cls, M: Submanifold, forms: Iterable[Form]) -> UnitSphere | None:
        """Return the sphere on which these forms are forms too, if there is one."""
        space = M.backend.space
        if not M.group_action or space.symmetry or not M.dim:
            return None
        if M.dim == space.entries - 1:
            return cls(M, space.entries, False)
        rotations = M.dim == 3 and space.field == "real" and np.array_equal(M.base_point, np.eye(3))
        return cls(M, 4, True) if rotations and all(x.quadratic is None for x in forms) else None

    def lifted(self, form: Form) -> Form:
        """Return a form of the point as one of u."""
        if self.rotations:
            return Form(np.zeros(4), np.tensordot(form.linear, ROTATIONS, 1))
        radius = self.manifold.backend.model().size
        return Form(form.linear * radius, form.times(radius**2).quadratic)

    def at(self, u: Array) -> ArrayGeometry:
        """Return the geometry at the points that rows u stand for."""
        model = self.manifold.backend.model()
        if not self.rotations:
            return model.at(model.space.from_reals(model.size * u))
        return model.at(model.space.from_reals(np.einsum("eab,na,nb->ne", ROTATIONS, u, u)))

    def directions(self, forms: Iterable[Form]) -> Array:
        """Return orthonormal rows that span all on which the forms depend, first forms first."""
        basis = np.zeros((0, self.size))
        for form in map(self.lifted, forms):
            vectors = [form.linear] if form.linear.any() else []
            if form.quadratic is not None:
                values, spaces = eigenspaces(form.quadratic)
                # One eigenspace can be left out, since the squares of u add up to one. From the
                # least eigenvalue up, each angle of exp(form) has a peak of its own width.
                spare = max(range(len(values)), key=lambda i: (len(spaces[i]), i))
                vectors += [x for i, space in enumerate(spaces) if i != spare for x in space]
            for vector in vectors:
                rest = vector / np.linalg.norm(vector)
                for _ in range(2):
                    rest = rest - basis @ rest @ basis
                if (length := np.linalg.norm(rest)) > NEGLIGIBLE:
                    basis = np.vstack([basis, rest / length])
        return basis if len(basis) else np.eye(1, self.size)


def eigenspaces(matrix: Array) -> tuple[Array, list[Array]]:
    """Return a symmetric matrix's distinct eigenvalues, rising, and the rows that span each."""
    values, vectors = np.linalg.eigh(matrix)
    cuts = np.flatnonzero(np.diff(values) > NEGLIGIBLE * abs(values).max()) + 1
    return np.array([x.mean() for x in np.split(values, cuts)]), np.split(vectors.T, cuts)


class PolarCover(Cover):
    """The angles from each of some orthonormal directions in turn.

    What is left of u points along one spare direction. With ``frames`` it points, in the copies of
    each cell, both ways along each vector of that many random frames. A frame gives an unbiased
    mean over what is left, and the exact one of a cubic (Genz and Monahan, 1998).
    """

    def __init__(self, sphere: UnitSphere, directions: Array, frames: int = 0) -> None:
        self.sphere, count, size = sphere, len(directions), sphere.size
        axes = [CubeAxis(False, (size - 2 - i,) * 2) for i in range(min(count, size - 1))]
        if count == size:
            axes[-1], spare, directions = CubeAxis(periodic=True), directions[-1:], directions[:-1]
        else:
            rng, left = np.random.default_rng(0), size - count if frames else 1
            drawn = (np.vstack([directions, x]) for x in rng.normal(size=(frames or 1, left, size)))
            turned = [scipy.linalg.qr(x.T, mode="economic")[0].T[count:] for x in drawn]
            spare = np.vstack([np.vstack([x, -x]) for x in turned]) if frames else turned[0]
        super().__init__(axes)
        self.directions, self.spare, self.copies = directions, spare, len(spare)
        self.spans = [2 * np.pi if axis.periodic else np.pi for axis in axes]
        """The range of each angle."""
        self.frequencies *= 2 if sphere.rotations else 1

    def substitution(self, forms: Mapping[sympy.Symbol, Form]) -> Substitution:
        y: list[sympy.Expr] = []
        rest, values = sympy.S.One, {}
        for t, span in zip(self.variables, self.spans, strict=True):
            angle = sympy.Rational(span) * t
            y, rest = [*y, rest * sympy.cos(angle)], rest * sympy.sin(angle)
        basis = np.vstack([self.directions, self.spare[0]])
        for symbol, form in forms.items():
            linear, quadratic = self.sphere.lifted(form)
            square, constant = None, 0.0
            if quadratic is not None:
                # Without the last square, the form holds no angle on which it does not depend.
                square = basis @ quadratic @ basis.T
                square, constant = square - square[-1, -1] * np.eye(len(basis)), square[-1, -1]
            scale = max(abs(linear).max(), 0 if quadratic is None else abs(quadratic).max())
            # It is stretched by its rounding, so that it surely reaches the ends of its range.
            unit = Form(basis @ linear, square).times((1 + 16 * EPSILON) / scale)
            written = unit.written([*y, rest])
            values[symbol] = sympy.Rational(scale) * written + sympy.Rational(constant)
        return values

    def at(self, t: Array, owner: Array) -> tuple[ArrayGeometry, Array]:
        angles = t.T * self.spans
        rest = np.cumprod(np.hstack([np.ones((len(owner), 1)), np.sin(angles)]), axis=1)
        u = (rest[:, :-1] * np.cos(angles)) @ self.directions + rest[:, -1:] * self.spare[owner]
        return self.sphere.at(u), np.zeros(len(owner))
