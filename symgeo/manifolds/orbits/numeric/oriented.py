"""Orbits on which a determinant or a Pfaffian is fixed, beside the singular values."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, adjoint, compose, linalg, precision, ratio, times, to_float64
from symgeo._solvers import newton_root
from symgeo.manifolds.curvature import LieGenerator
from symgeo.manifolds.orbits.numeric.orbit_model import OrbitArrays
from symgeo.manifolds.orbits.numeric.spectra import TIE_WIDTH, SingularModel, separated


def _skew_factors(x: Array) -> tuple[Array, Array, Array]:
    """Return an SVD of skew matrices whose polar factor is skew, even if they are singular."""
    u, s, vh = linalg.svd(x)
    weak = s[:, -1] <= (s[:, -3] / 2 if s.shape[1] > 2 else 0)
    vh[weak] = _on_last_plane(u[weak], vh[weak], x[weak])
    return u, s, vh


def _on_last_plane(u: Array, vh: Array, x: Array) -> Array:
    """Rebuild the last two right vectors from the left ones, with the phase that x has there."""
    a, b = u[:, :, -2], u[:, :, -1]
    overlap = (a.conj()[:, :, None] * x * b.conj()[:, None, :]).sum(axis=(1, 2))
    sign = ratio(overlap, abs(overlap), limit=1)[:, None]
    return np.concatenate([vh[:, :-2], np.stack([sign * b, -sign * a], axis=1)], axis=1)


class PfaffianModel(SingularModel):
    """Invertible real skew matrices with given singular values and a given Pfaffian sign.

    If x has the other sign, the nearest point reverses its weakest plane.
    """

    def nearest(self, x: Array) -> tuple[Array, Array]:
        x = self.space.symmetrise(x)
        u, s, vh = _skew_factors(x)
        wrong = super().component(u @ vh * self.values[0]) != super().component(self.base)
        vh[wrong] = _on_last_plane(u[wrong], vh[wrong], -x[wrong])
        point = compose(u, self.values, vh)
        # Where x vanishes on that plane, reversing x has not reversed the point.
        if (still := super().component(point) != super().component(self.base)).any():
            vh[still, -2:] *= -1
            point = compose(u, self.values, vh)
        s[wrong, -2:] *= -1
        return point, separated(s, self.margins)

    def _gaps(self) -> Array:
        # The last value carries a sign, so it need not be positive: its sum with the next must.
        units = np.eye(len(self.values))
        return np.vstack([super()._gaps()[:-1], units[-3:-2] + units[-1]])

    def component(self, p: Array) -> Array:
        return np.ones(len(p), dtype=bool)


class _SpecialGeometry(OrbitArrays):
    """The geometry of unitary matrices whose determinant cannot change."""

    def lift(self, z: Array) -> LieGenerator:
        turn = self.space.symmetrise(z) @ adjoint(self.point)
        turn = (turn - adjoint(turn)) / 2
        turn = turn - times(linalg.trace(turn) / turn.shape[1], linalg.identity(turn))
        return (turn / 2, turn.mT / 2) if self.space.symmetry else (turn, None)


class SpecialModel(SingularModel):
    """SU(n) or, in a skew space, the skew unitary matrices with the Pfaffian of the base point.

    The nearest point turns each singular direction of x through a phase, weak ones the most,
    until the determinant or the Pfaffian is right.
    """

    special = True

    def nearest(self, x: Array) -> tuple[Array, Array]:
        if self.space.symmetry:
            u, s, vh = _skew_factors(self.space.symmetrise(x))
            excess, repeats = linalg.pfaffian(u @ vh) / linalg.pfaffian(self.base), 2
        else:
            u, s, vh = linalg.svd(x)
            excess, repeats = linalg.det(u @ vh), 1
        phases, unique = _phases(s[:, ::repeats], precision.angle(excess))
        return compose(u, precision.phase(-phases).repeat(repeats, axis=1), vh), unique

    def at(self, p: Array) -> _SpecialGeometry:  # type: ignore[override]
        return _SpecialGeometry(self.space, p)


def _phases(s: Array, total: Array) -> tuple[Array, Array]:
    """Maximise Σ s·cos φ subject to Σφ = total. Return φ, and whether it is unique.

    At the maximum s·sin φ is the same for all. The sum is concave in the last phase t, so
    Newton's method rises from t = 0 to the first root.
    """
    if s.shape[1] == 1:
        return total[:, None], np.ones(len(s), dtype=bool)
    floor = TIE_WIDTH * precision.epsilon(s)
    ratios, wanted = ratio(s[:, -1:], s[:, :-1]), abs(total)[:, None]
    tolerance = floor / 8 * to_float64(wanted) * s.shape[1] ** 0.5
    phases = 0 * s

    def propose(t: Array) -> tuple[Array, Array]:
        sines = ratios * precision.sin(t)
        cosines = precision.sqrt(abs(1 - sines**2))
        phases[:, :-1] = precision.atan2(sines, cosines)
        phases[:, -1:] = wanted - phases[:, :-1].sum(axis=1, keepdims=True)
        slope = 1 + ratio(ratios * precision.cos(t), cosines).sum(axis=1, keepdims=True)
        done = to_float64(shortfall := phases[:, -1:] - t) <= tolerance
        return np.where(done, 0, ratio(shortfall, slope)), done

    t = newton_root(propose, 0 * wanted, "the phases of the nearest point")
    # When the total is π, the phases −φ do as well, unless they are the same point.
    mirror_gap = -(abs(total) - precision.pi(s)) * s[:, -1]
    same = abs(precision.sin(t[:, 0])) * s[:, -1] <= floor * s[:, 0]
    unique = (mirror_gap > floor * s[:, 0]) | same | (abs(total) < 3)
    return phases * np.where(total < 0, -1, 1)[:, None], unique & (s[:, -2] > floor * s[:, 0])
