"""The whole analysis of a file: summaries and models of each group, and tests between them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from symgeo._core import Array, Seed, generator, read_progress, stored_in
from symgeo.errors import LimitExceeded, Progress, SymgeoError, within_memory
from symgeo.shapes.geometry.configurations import centroid_size, icon, preshape
from symgeo.shapes.geometry.mean import Sample
from symgeo.shapes.geometry.mirrors import mirror_images
from symgeo.shapes.geometry.preshapes import centred
from symgeo.shapes.geometry.procrustes import angles, shape_distance
from symgeo.shapes.geometry.tangent import ShapePCA, principal_components
from symgeo.shapes.inference.mean_region import ConfidenceRegion, sample_region
from symgeo.shapes.inference.permutation import PERMUTATIONS, permutation_count
from symgeo.shapes.inference.two_sample import (
    ShapeTest,
    goodall_anova,
    goodall_test,
    hotelling_test,
)
from symgeo.shapes.landmarks import Landmarks
from symgeo.shapes.models.shape_fits import (
    BinghamFit,
    WatsonFit,
    bingham_fit,
    compare_models,
    watson_fit,
)
from symgeo.tables.interface import quoted

T = TypeVar("T")
MAX_PAIRED_GROUPS = 30
"""Their 435 pairs are as many as Holm's correction allows with the default permutations."""
MAX_GROUPS = 1000
"""A label with more values than this is taken to be an id or a measurement."""


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class Summary:
    """One sample's mean shape and models. A part that does not exist is None, with its reason.

    `analyse` gives one for the pooled sample, and one for each group.

    Attributes
    ----------
    data : Landmarks
        The n specimens.
    mean : ndarray, shape (k, m)
        Their full Procrustes mean.
    distances : ndarray, shape (n,)
        Each specimen's Riemannian distance from the mean.
    sizes : ndarray, shape (n,), or None
        The centroid sizes.
    region : ConfidenceRegion or None
        For the mean shape, at the level 0.95, with no model assumed.
    watson : WatsonFit or None
        The model of isotropic variation.
    bingham : BinghamFit or None
        The model in which the modes vary unequally.
    model_check : ShapeTest or None
        The test of the first model against the second, as by `watson_test`.
    unavailable : dict of str to str
        The reason for each part that does not exist, by its name.
    """

    data: Landmarks
    mean: Array
    distances: Array
    sizes: Array | None
    region: ConfidenceRegion | None
    watson: WatsonFit | None
    bingham: BinghamFit | None
    model_check: ShapeTest | None
    unavailable: dict[str, str]

    @property
    def rms_distance(self) -> float:
        """The root mean square of the distances."""
        return float(np.mean(self.distances**2) ** 0.5)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class Comparison:
    """The tests of two groups' mean shapes.

    `analyse` gives one for each pair of groups.

    Attributes
    ----------
    groups : pair of str
        The groups' names.
    distance : float
        The Riemannian distance between their means.
    tests : dict of str to ShapeTest or None
        Under ``"goodall"`` and ``"hotelling"``.
    unavailable : dict of str to str
        The reason for each part that does not exist, by its name.
    adjusted : dict of str to float
        The p-value of each test that exists, after Holm's correction for all the pairs.
    """

    groups: tuple[str, str]
    distance: float
    tests: dict[str, ShapeTest | None]
    unavailable: dict[str, str]
    adjusted: dict[str, float] = field(default_factory=dict)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class Analysis:
    """The results of `analyse`: summaries, principal components, and tests between groups.

    Attributes
    ----------
    pooled : Summary
        Of all the complete specimens.
    pca : ShapePCA
        Their principal components.
    incomplete : Landmarks
        The specimens that were left out because they lack landmarks.
    mirrored : list of str
        The ids of specimens that look like mirror images of the rest. They are used as given.
    by : str or None
        The label that makes the groups.
    groups : dict of str to Summary
        Of each group, by its name.
    ungrouped : list of str
        The ids of specimens that have no group, and count in the pooled results only.
    anova : ShapeTest or None
        Goodall's test of all the groups at once, if there are three or more.
    comparisons : list of Comparison
        Of each pair of groups.
    unavailable : dict of str to str
        The reason for each part that does not exist, by its name.
    """

    pooled: Summary
    pca: ShapePCA
    incomplete: Landmarks
    mirrored: list[str]
    by: str | None
    groups: dict[str, Summary]
    ungrouped: list[str]
    anova: ShapeTest | None
    comparisons: list[Comparison]
    unavailable: dict[str, str]


def _attempt(reasons: dict[str, str], name: str, work: Callable[..., T], *given: Any) -> T | None:
    """Return a part of the analysis, or None after noting why it does not exist."""
    try:
        return work(*given)
    except SymgeoError as error:
        reasons[name] = str(error)
        return None


def _summary(sample: Sample, name: str) -> Summary:
    """Return the summary of a file's specimens. The reasons for absent parts call them ``name``."""
    data, mean, reasons = sample.landmarks, sample.mean, dict[str, str]()
    assert data is not None
    sample.name = name
    sizes = _attempt(reasons, "sizes", centroid_size, replace(data, source=name))
    region = _attempt(reasons, "region", sample_region, sample)
    watson = _attempt(reasons, "watson", watson_fit, sample)
    bingham = _attempt(reasons, "bingham", bingham_fit, sample)
    check = None
    if watson and bingham:
        check = _attempt(reasons, "model_check", compare_models, watson, bingham)
    distances = angles(sample.z, mean)
    return Summary(data, centred(mean), distances, sizes, region, watson, bingham, check, reasons)


def _holm(comparisons: list[Comparison], name: str) -> None:
    """Fill in one test's p-values after the step-down correction of Holm (1979)."""
    tested = [(float(test.pvalue), each) for each in comparisons if (test := each.tests[name])]
    floor = 0.0
    for rank, (pvalue, each) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        each.adjusted[name] = floor = max(floor, min(1, (len(tested) - rank) * pvalue))


def _compare(groups: dict[str, Summary], progress: Progress, **options: Any) -> list[Comparison]:
    """Return both tests of each pair of groups."""
    pairs, comparisons = list(combinations(groups, 2)), []
    for done, (first, second) in enumerate(pairs, 1):
        a, b, reasons = groups[first], groups[second], dict[str, str]()
        tests = {
            name: _attempt(reasons, name, partial(test, **options), a.data, b.data)
            for name, test in (("goodall", goodall_test), ("hotelling", hotelling_test))
        }
        distance = shape_distance(a.mean, b.mean)
        comparisons.append(Comparison((first, second), distance, tests, reasons))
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
    """Return all that ``symgeo shapes`` reports: mean shapes, models, and tests between groups.

    Specimens that lack landmarks are left out and listed. A model or test that does not apply is
    None, and ``unavailable`` says why. Pairs are compared for up to 30 groups.

    Parameters
    ----------
    data : Landmarks
        The specimens, as from `read_landmarks`.
    by : str, optional
        The label whose values make the groups.
    permutations : int
        The random splits from which each p-value comes. With 0 they are the classical F tests'.
    rng : int or numpy.random.Generator, optional
        Of the splits. Each test starts afresh from a seed.
    progress : callable, optional
        Called with the pairs of groups done and their total.

    Returns
    -------
    Analysis
        The results, which `symgeo.plots.plot_shapes` draws.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    LimitExceeded
        If there are more than 1000 groups.
    SymgeoError
        If no specimen is complete, there is no such label, or each specimen has its own value.

    Examples
    --------
    >>> from symgeo.shapes import simulated_sample
    >>> result = analyse(simulated_sample(), by="habitat")
    >>> list(result.groups), result.comparisons[0].tests["hotelling"].pvalue < 0.001
    (['lake', 'stream'], True)
    """
    if not isinstance(data, Landmarks):
        reason = "data must be Landmarks; for an array, pass Landmarks(coordinates, ids)"
        raise SymgeoError(reason, argument="data")
    progress = read_progress(progress)
    generator(rng)  # A bad seed is an error, and not a reason for a test to be unavailable.
    options: dict[str, Any] = {"permutations": permutation_count(permutations), "rng": rng}
    complete = data.complete
    if len(data) and not complete.any():
        lacking = np.flatnonzero(np.isnan(data.coordinates[0]).any(axis=1)) + 1
        raise SymgeoError(
            f"{data.place(0)} lacks landmarks {', '.join(map(str, lacking[:20]))}, and no specimen "
            "is complete; remove those landmarks, or estimate them first",
            argument="data",
        )
    used = data if complete.all() else data[complete]
    parts = {} if by is None else used.groups(by)
    ungrouped = parts.pop("").ids if "" in parts else []
    if len(parts) > MAX_GROUPS or len(parts) == len(used) - len(ungrouped) > 2:
        raise (LimitExceeded if len(parts) > MAX_GROUPS else SymgeoError)(
            f"{data.source}: {quoted(str(by))} has {len(parts)} values among {len(used)} "
            "specimens, too many to be groups",
            argument="by",
        )
    sample, reasons = Sample(used, "data"), dict[str, str]()
    pooled = _summary(sample, "the sample")
    groups = {name: _summary(Sample(part, "data"), "the group") for name, part in parts.items()}
    anova, comparisons = None, []
    if len(groups) > 2:
        anova = _attempt(reasons, "anova", partial(goodall_anova, **options), *parts.values())
    if len(groups) > MAX_PAIRED_GROUPS:
        reasons["comparisons"] = f"pairs are compared for up to {MAX_PAIRED_GROUPS} groups"
    elif len(groups) > 1:
        comparisons = _compare(groups, progress, **options)
    elif by is not None:
        reasons["comparisons"] = f"{quoted(by)} has fewer than two groups to compare"
    pca, mirrored = principal_components(sample), mirror_images(used)
    return Analysis(
        pooled, pca, data[~complete], mirrored, by, groups, ungrouped, anova, comparisons, reasons
    )


def simulated_sample(rng: Seed = 0) -> Landmarks:
    """Return 50 fish of 7 landmarks, with the isotropic noise that gives κ = 1500.

    Parameters
    ----------
    rng : int or numpy.random.Generator, optional
        The source of randomness. The default is a fixed seed.

    Returns
    -------
    Landmarks
        Its label ``habitat`` tells 25 slender fish of a lake from 25 deeper ones of a stream.

    Examples
    --------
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
