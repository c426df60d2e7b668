"""Spheres (Butler and Levit, §2.3.1)."""

from __future__ import annotations

from symgeo._core import Space, stored_in
from symgeo.formula import Exact
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.polar_factor import SphereModel


@stored_in("symgeo")
class Sphere(Homogeneous):
    """The vectors of one length in ℝⁿ, a sphere of dimension n − 1.

    Points have shape (n,). The nearest point to x is radius·x/‖x‖, and geodesics are great circles
    (Butler and Levit 2009, §2.3.1).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of coordinates. The sphere of directions in space is ``Sphere(3)``.
    radius : number or sympy.Expr
        The length of the vectors.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number, or the radius is not positive.

    Examples
    --------
    >>> n, r = sympy.symbols("n r", positive=True)
    >>> Sphere(n, r).scalar_curvature
    (n - 2)·(n - 1)/r²
    >>> Sphere(3).dist([1, 0, 0], [0, 1, 0])
    1.5707963267948966
    """

    _model = SphereModel

    def __init__(self, n: Exact, radius: Exact = 1) -> None:
        n, radius = self._size(n, "n"), self._positive(radius, "radius")
        self._record(n, **({} if radius == 1 else {"radius": radius}))
        self._declare(Space(n, None), [radius], [1])
