"""The whole analysis of a file: summaries and models of each group, and tests between them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from symgeo._core import Array, Seed, generator, stored_in
from symgeo.errors import Progress, SymgeoError, within_memory
from symgeo.shapes.geometry.configurations import centroid_size, icon, preshape
from symgeo.shapes.geometry.mean import procrustes_mean
from symgeo.shapes.geometry.mirrors import mirror_images
from symgeo.shapes.geometry.procrustes import shape_distance
from symgeo.shapes.geometry.tangent import ConfidenceRegion, ShapePCA, confidence_region, shape_pca
from symgeo.shapes.inference.permutation import PERMUTATIONS, permutation_count
from symgeo.shapes.inference.two_sample import (
    ShapeTest,
    goodall_anova,
    goodall_test,
    hotelling_test,
)
from symgeo.shapes.landmarks import Landmarks
from symgeo.shapes.models import shape_models
from symgeo.tables.interface import quoted

T = TypeVar("T")
MAX_PAIRED_GROUPS = 30
MAX_GROUPS = 1000


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class Summary:
    """One sample's mean shape and models. A part that does not exist is None, with its reason."""

    data: Landmarks
    mean: Array
    distances: Array
    """Each specimen's Riemannian distance from the mean."""
    sizes: Array | None
    region: ConfidenceRegion | None
    """At the level 0.95, with no model assumed."""
    watson: shape_models.WatsonFit | None
    bingham: shape_models.BinghamFit | None
    model_check: ShapeTest | None
    unavailable: dict[str, str]

    @property
    def rms_distance(self) -> float:
        """The root mean square of the distances."""
        return float(np.mean(self.distances**2) ** 0.5)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class Comparison:
    """The tests of two groups' mean shapes."""

    groups: tuple[str, str]
    distance: float
    tests: dict[str, ShapeTest | None]
    """Under ``"goodall"`` and ``"hotelling"``."""
    unavailable: dict[str, str]
    adjusted: dict[str, float] = field(default_factory=dict)
    """The p-values after Holm's correction for all the pairs."""


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class Analysis:
    """What `analyse` finds."""

    pooled: Summary
    pca: ShapePCA
    incomplete: Landmarks
    """The specimens that were left out because they lack landmarks."""
    mirrored: list[str]
    """The ids of specimens that look like mirror images of the rest. They are used as given."""
    by: str | None
    groups: dict[str, Summary]
    ungrouped: list[str]
    """The ids of specimens that have no group, and count in the pooled results only."""
    anova: ShapeTest | None
    comparisons: list[Comparison]
    unavailable: dict[str, str]


def _attempt(reasons: dict[str, str], name: str, work: Callable[..., T], *given: Any) -> T | None:
    try:
        return work(*given)
    except SymgeoError as error:
        reasons[name] = str(error)
        return None


def _summary(data: Landmarks, name: str) -> Summary:
    mean, reasons = procrustes_mean(data), dict[str, str]()
    named = replace(data, source=name)
    sizes = _attempt(reasons, "sizes", centroid_size, named)
    region = _attempt(reasons, "region", confidence_region, named)
    watson = _attempt(reasons, "watson", shape_models.fit_watson, named)
    bingham = _attempt(reasons, "bingham", shape_models.fit_bingham, named)
    check = None
    if watson and bingham:
        check = _attempt(reasons, "model_check", shape_models.compare_models, watson, bingham)
    distances = shape_distance(data, mean)
    return Summary(data, mean, distances, sizes, region, watson, bingham, check, reasons)


def _holm(comparisons: list[Comparison], name: str) -> None:
    tested = [(test.pvalue, each) for each in comparisons if (test := each.tests[name])]
    floor = 0.0
    for rank, (pvalue, each) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        each.adjusted[name] = floor = max(floor, min(1, (len(tested) - rank) * pvalue))


def _comparisons(
    groups: dict[str, Summary], progress: Progress | None, **options: Any
) -> list[Comparison]:
    pairs, comparisons = list(combinations(groups, 2)), []
    for done, (first, second) in enumerate(pairs, 1):
        a, b, reasons = groups[first], groups[second], dict[str, str]()
        tests = {
            name: _attempt(reasons, name, partial(test, **options), a.data, b.data)
            for name, test in (("goodall", goodall_test), ("hotelling", hotelling_test))
        }
        comparisons.append(
            Comparison((first, second), shape_distance(a.mean, b.mean), tests, reasons)
        )
        if progress:
            progress(done, len(pairs))
    for name in "goodall", "hotelling":
        _holm(comparisons, name)
    return comparisons


@within_memory
def analyse(
    data: Landmarks,
    by: str | None = None,
    *,
    permutations: int = PERMUTATIONS,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Analysis:
    """Return all that ``symgeo shapes`` reports, for the groups of the label ``by`` if it is given.

    Specimens that lack landmarks are left out and listed. A model or test that does not apply is
    None, and ``unavailable`` says why. Pairs are compared for up to 30 groups. The tests take
    ``permutations`` and ``rng`` as `goodall_test` does, and each starts afresh from a seed.

    >>> result = analyse(simulated_sample(), by="habitat")
    >>> list(result.groups), result.comparisons[0].tests["hotelling"].pvalue < 0.001
    (['lake', 'stream'], True)
    """
    if not isinstance(data, Landmarks):
        raise SymgeoError("data must be Landmarks; for an array, pass Landmarks(coordinates, ids)")
    generator(rng)  # A bad seed is an error, and not a reason for a test to be unavailable.
    options: dict[str, Any] = {"permutations": permutation_count(permutations), "rng": rng}
    complete = data.complete
    if len(data) and not complete.any():
        lacking = np.flatnonzero(np.isnan(data.coordinates[0]).any(axis=1)) + 1
        raise SymgeoError(
            f"{data.place(0)} lacks landmarks {', '.join(map(str, lacking[:20]))}, and no specimen "
            "is complete; remove those landmarks, or estimate them first"
        )
    used = data if complete.all() else data[complete]
    parts = {} if by is None else used.groups(by)
    ungrouped = parts.pop("").ids if "" in parts else []
    if len(parts) > MAX_GROUPS or len(parts) == len(used) - len(ungrouped) > 2:
        raise SymgeoError(
            f"{data.source}: {quoted(str(by))} has {len(parts)} values among {len(used)} "
            "specimens, too many to be groups"
        )
    pooled, reasons = _summary(used, "the sample"), dict[str, str]()
    groups = {name: _summary(part, "the group") for name, part in parts.items()}
    anova, comparisons = None, []
    if len(groups) > 2:
        anova = _attempt(reasons, "anova", partial(goodall_anova, **options), *parts.values())
    if len(groups) > MAX_PAIRED_GROUPS:
        reasons["comparisons"] = f"pairs are compared for up to {MAX_PAIRED_GROUPS} groups"
    elif len(groups) > 1:
        comparisons = _comparisons(groups, progress, **options)
    elif by is not None:
        reasons["comparisons"] = f"{quoted(by)} has fewer than two groups to compare"
    pca, mirrored = shape_pca(used), mirror_images(used)
    return Analysis(
        pooled, pca, data[~complete], mirrored, by, groups, ungrouped, anova, comparisons, reasons
    )


def simulated_sample(rng: Any = 0) -> Landmarks:
    """Return 50 fish of 7 landmarks, with the isotropic noise that gives κ = 1500.

    The label ``habitat`` tells 25 slender fish of a lake from 25 deeper ones of a stream.

    >>> simulated_sample()
    <Landmarks: 50 specimens of 7 landmarks in 2-D, with labels 'habitat'>
    """
    fish = np.array([[0, 0], [10, 0], [9, 0.6], [5, 1.8], [2, 1.3], [3, -1.5], [7, -1.1]])
    rng = generator(rng)
    forms = icon(preshape([fish, fish * [1, 1.15]])).repeat(25, axis=0)
    draws = forms + rng.normal(0, (4 * 1500) ** -0.5, forms.shape)
    return Landmarks(
        draws * rng.normal(40, 4, (50, 1, 1)),
        [f"fish {i + 1}" for i in range(50)],
        {"habitat": ["lake"] * 25 + ["stream"] * 25},
        "a simulated sample",
    )
