"""`MapBackend`: the image and the derivatives of a map, on batches and exactly."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo.errors import SymgeoError
from symgeo.formula import Checked
from symgeo.manifolds.algorithms.integration.landscape import Landscape
from symgeo.manifolds.charts.box import spread
from symgeo.manifolds.charts.symbolic.tensors import Extrinsic, converted
from symgeo.manifolds.exact_calculus import WORK, calculus, needs, projector
from symgeo.manifolds.interface import Calculus, Submanifold
from symgeo.manifolds.maps.jets import Jets
from symgeo.manifolds.model import Frame


class MapBackend:
    """A map, as the real coordinates of its image in terms of the source's variables."""

    def __init__(
        self, source: Submanifold, target: Submanifold, real_coordinates: list[sympy.Expr]
    ) -> None:
        self.source, self.target, self.real_coordinates = source, target, real_coordinates

    @cached_property
    def compiled(self) -> Checked:
        """The image and its partial derivatives, as functions of the source's variables."""
        return Checked(self.source.backend.symbols, self.real_coordinates)

    @property
    def landscape(self) -> Landscape:
        """Where on the source the map has its detail."""
        return Landscape.of(self.source, None, tuple(self.real_coordinates))

    @cached_property
    def _probes(self) -> Array | None:
        """Columns of variables on each narrow feature, or None if some may be missed."""
        if not self.landscape.written.entries:
            return np.zeros((len(self.source.backend.symbols), 0))
        return self.landscape.probe_variables()

    def check_landing(self) -> None:
        """Raise if the map is seen to have no value somewhere, or to leave the target."""
        source, rng = self.source, np.random.default_rng(0)
        if source.chart:
            values = spread(source.chart.limits, rng.uniform(0.001, 0.999, (source.dim, 64)))
        else:
            draw = source.compact.random_point if source.compact else source.random_noise
            points = source.backend.read_points(draw(64, rng=rng), "p", None)[0]
            values = source.backend.frame_at(points).variables
        if not self.target.backend.whole_space and self._probes is not None:
            values = np.hstack([values, self._probes])
        image = self.compiled(values)[0]
        defined = np.isfinite(image).all(axis=0)
        if not (defined.any() if source.backend.whole_space else defined.all()):
            reason = "expr has no finite real value on part of the source"
            raise SymgeoError(reason, argument="expr")
        self._require_on_target(image[:, defined])

    def _require_on_target(self, image: Array) -> None:
        model = self.target.backend.model()
        points = model.space.from_reals(image.T)
        with np.errstate(all="ignore"):
            defect = model.space.norm(model.project(points)[0] - points).max()
        if not defect <= 1e-10 * model.size:
            reason = f"the map does not land in {self.target!r}: an image lies {defect:.3g} from it"
            raise SymgeoError(reason, argument="expr")

    def _evaluated(self, frame: Frame, order: int) -> list[Array]:
        """Return the image and its derivatives. Check it, if the probes may miss a feature."""
        jets = frame.jets(self.compiled, order)
        if not self.target.backend.whole_space and self._probes is None:
            image = precision.to_float64(jets[0])
            if (defined := np.isfinite(image).all(axis=0)).any():
                self._require_on_target(image[:, defined])
        return jets

    def image(self, frame: Frame) -> Array:
        """Return the images of a frame's points, as a batch of the target."""
        return self.target.backend.space.from_reals(self._evaluated(frame, 0)[0].T)

    def jets(self, frame: Frame, dps: int | None, order: int = 2) -> Jets:
        """Return the numerical jets along the axes of a frame."""
        space = self.target.backend.space
        image, first, *second = self._evaluated(frame, order)

        def tangent(z: Array) -> Array:
            there = self.target.backend.model(dps).at(space.from_reals(np.nan_to_num(image).T))
            parts = (there.tangent(space.from_reals(x.T)) for x in z.reshape(-1, *image.shape))
            return np.reshape([space.to_reals(part).T for part in parts], z.shape)

        return Jets(None, first, lambda: second[0], lambda: frame.form, tangent)

    @cached_property
    def primed(self) -> dict[sympy.Symbol, sympy.Symbol]:
        """New symbols for the coordinates of the image, if the target is a chart and needs them."""
        if not self.target.chart:
            return {}
        same = self.real_coordinates == self.target.backend.real_coordinates
        return {u: u if same else sympy.Symbol(f"{u.name}′") for u in self.target.backend.symbols}

    def exact_jets(
        self, more: Sequence[sympy.Expr] = (), work: float = WORK, order: int = 2
    ) -> tuple[Calculus, Jets]:
        """Return the source's calculus, in a field that also holds ``more``, and the exact jets."""
        target, primed = self.target, list(self.primed.values())
        chart = [x.xreplace(self.primed) for x in target.backend.real_coordinates] if primed else []
        needed = needs(target) if order > 1 else []
        others = [*primed, *(() if primed else target.backend.symbols)]
        here = calculus(self.source, [*self.real_coordinates, *more, *chart, *needed], others, work)
        first = here.partials(converted(here.field, self.real_coordinates))

        def tangent(z: Array) -> Array:
            if primed:
                return Extrinsic(here.field, primed, chart).tangent(z)
            return z @ projector(here.field, target, self.real_coordinates)

        return here, Jets(
            here.cometric,
            first,
            lambda: here.hessian(first),
            lambda: here.second_fundamental_form,
            tangent,
        )

    @lru_cache(maxsize=8)  # noqa: B019
    def shared_jets(self, order: int) -> tuple[Calculus, Jets]:
        """Return `exact_jets`, kept so that the Formulas of one map share their work."""
        return self.exact_jets(order=order)
