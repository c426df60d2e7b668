"""A caller's prior, in any of its forms, as the logarithm of a density on the family."""

from __future__ import annotations

from typing import Any

import numpy as np

from symgeo._algebra.precision import Array
from symgeo.distributions import MatrixFisher
from symgeo.errors import SymgeoError
from symgeo.manifolds.algorithms.integration import Weight
from symgeo.manifolds.euclidean import Euclidean
from symgeo.manifolds.families.groups import SO
from symgeo.regression.family import Family
from symgeo.regression.functions import Rowwise
from symgeo.regression.pairs import read_vectors, variables_of
from symgeo.regression.tempering import Density
from symgeo.risk.priors import LinearPrior, Prior


def log_prior(family: Family, prior: Any) -> Density:
    """Return the logarithm of the density, up to a constant. It raises where that is not real."""
    if prior is None:
        return lambda points: np.zeros(len(points))
    if isinstance(prior, MatrixFisher) and family.over != SO(3):
        raise SymgeoError(f"prior is a MatrixFisher, which is on SO(3), not on {family.over!r}")
    logarithm = _symbolic(family, prior) if isinstance(prior, Prior) else _numerical(family, prior)

    @np.errstate(all="ignore")
    def density(points: Array) -> Array:
        if not ((logs := logarithm(points)) < np.inf).all():
            raise SymgeoError("prior must be a density, but is negative, infinite or NaN somewhere")
        return logs

    return density


def _numerical(family: Family, prior: Any) -> Density:
    if not (logarithmic := hasattr(prior, "logpdf")) and not callable(prior):
        raise SymgeoError(
            f"prior must be a Prior, a distribution with logpdf or a density, not {prior!r}"
        )
    function = Rowwise(prior.logpdf if logarithmic else prior, "prior", family.write_rows)

    def logarithm(points: Array) -> Array:
        values = function(points.reshape(len(points), points[:1].size))
        return values if logarithmic else np.log(values)

    return logarithm


def _symbolic(family: Family, prior: Prior) -> Density:
    over = family.over
    if isinstance(prior, LinearPrior) and (family.symbols or isinstance(over, Euclidean)):
        raise SymgeoError(f"a LinearPrior needs a compact manifold of matrices, not {over!r}")
    expr, symbols = (
        (prior.expr, family.symbols) if family.symbols else (prior._on(over), over._coordinates)
    )
    if strangers := expr.free_symbols - set(symbols):
        raise SymgeoError(
            f"prior holds {min(map(str, strangers))}, which is no variable of {over!r}"
        )
    weight = Weight.of(symbols, expr)

    def logarithm(points: Array) -> Array:
        if not family.symbols:
            entries = read_vectors(family.write(points, (len(points),)), "a map", over._space)
            points = variables_of(over, entries)
        return weight.log(points.T)[0][0]

    return logarithm
