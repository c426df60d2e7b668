"""`Map`: a smooth map between two manifolds, written in the variables of the first."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import sympy

from symgeo._core import Array, Numbers, precision, stored_in
from symgeo.errors import SymgeoError, brief, require, require_numbers, within_memory
from symgeo.formula import Condition, Declared, Exacts, Formula, exact_array, frozen
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.interface import Submanifold, as_embedded
from symgeo.manifolds.maps.map_backend import MapBackend
from symgeo.manifolds.maps.map_fields import ChartMapField, OrbitMapField
from symgeo.manifolds.tensor_field import Signature
from symgeo.manifolds.trials import admissible_values, require_any


@stored_in("symgeo")
class Map(Declared):
    """A smooth map γ between two manifolds, such as the quantity that is to be estimated.

    Calling the map gives images. Its derivatives are Formulas, and are the terms of the Bayes risk
    of Butler and Levit (2009) for an estimate of γ.

    Parameters
    ----------
    source, target : Manifold
        Orbits, embedded manifolds or Euclidean spaces. Their sizes must be numbers.
    expr : expression or array of expressions, of the shape of a point of ``target``
        The image of ``source.variables``. It may hold further symbols.

    Attributes
    ----------
    source, target : Manifold
        The two manifolds.
    expr : sympy.Matrix or sympy.Array
        The image of ``source.variables``.

    Raises
    ------
    SymgeoError
        If ``expr`` has the wrong shape, or is seen to have no value or to leave ``target``.

    Examples
    --------
    >>> sphere = sg.Sphere(3)
    >>> height = Map(sphere, sg.Euclidean(1), sphere.variables[2])
    >>> height.tension
    [-2·x₂]
    >>> height.energy_density([1, 0, 0])
    1.0
    """

    def __init__(self, source: Submanifold, target: Submanifold, expr: Exacts) -> None:
        for name, M in (("source", source), ("target", target)):
            if not as_embedded(M):
                reason = f"{name} must be a manifold of ambient points, not {brief(M)}"
                raise SymgeoError(reason, argument=name)
            M.variables  # noqa: B018  This raises unless the sizes are numbers.
        self.source, self.target = source, target
        given = source.backend.in_variables(exact_array(expr, "expr")[0])
        entries = real_coordinates.of_point(target.backend.space, given, "expr")
        self.backend = MapBackend(source, target, entries)
        """The numerical and exact derivatives, for code that extends this package."""
        self.expr = real_coordinates.arranged(target.backend.space, entries)
        """The image of ``source.variables``."""
        self._record(source, target, frozen(np.atleast_1d(given)))
        if self.free_symbols:
            require_any(admissible_values(self.free_symbols, source, target), self.xreplace)
        else:
            self.backend.check_landing()

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self.source.backend.symbols)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions on the symbols under which the closed forms hold."""
        return *self.source.conditions, *self.target.conditions

    def __repr__(self) -> str:
        image = real_coordinates.abridged(self.expr.tolist())
        return f"Map({self.source!r}, {self.target!r}, {image})"

    @within_memory
    def __call__(self, p: Numbers, *, dps: int | None = None) -> Array:
        """Return the images of points.

        Parameters
        ----------
        p : array_like, shape (..., *source.shape)
            Points of the source.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        ndarray, shape (..., *target.shape)
            Points of the target.

        Raises
        ------
        SymgeoError
            If the map still holds symbols, if p is not on the source, or if it has no image.

        Examples
        --------
        >>> sphere = sg.Sphere(3)
        >>> sg.Map(sphere, sphere, -sphere.variables)([0.6, 0.48, 0.64])
        array([-0.6 , -0.48, -0.64])
        """
        require_numbers(self, self.free_symbols)
        points, batch = self.source.backend.read_points(p, "p", dps)
        if not len(points):
            return np.zeros(batch + self.target.shape)
        image = self.backend.image(self.source.backend.frame_at(points, dps))
        finite = precision.finite(image).all(axis=(1, 2))
        require(finite, batch, "the map has no value at p", argument="p")
        return self.target.backend.write(image, batch)

    def _formula(self, signature: Signature) -> Formula:
        kind = ChartMapField if self.source.chart else OrbitMapField
        return kind(self, signature)

    @cached_property
    def differential(self) -> Formula:
        """The differential dγ(u) at p, a tangent vector of the target. Call it as (p, u)."""
        return self._formula(Signature("differential", "U", "ambient", order=1))

    @cached_property
    def hessian(self) -> Formula:
        """The covariant Hessian ∇dγ(u, v) at p, tangent to the target. Call it as (p, u, v)."""
        return self._formula(Signature("hessian", "UV", "ambient"))

    @cached_property
    def tension(self) -> Formula:
        """The tension field τ(γ) = tr ∇dγ, which is zero for a harmonic map. Call it as (p)."""
        return self._formula(Signature("tension", "", "ambient"))

    @cached_property
    def energy_density(self) -> Formula:
        """The squared norm of dγ, without a factor ½. Call it as (p)."""
        return self._formula(Signature("energy_density", order=1))

    @cached_property
    def ricci_term(self) -> Formula:
        """Σᵢⱼ⟨R(dγeᵢ, dγeⱼ)dγeⱼ, dγeᵢ⟩, with R the target's curvature. Call it as (p)."""
        return self._formula(Signature("ricci_term"))
