"""What ``symgeo shapes`` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from rich.table import Table

from symgeo._core import Array
from symgeo.cli.output import figure, listed, print_line, print_table, table
from symgeo.shapes import Analysis, Comparison, ShapeModel, ShapeTest, Summary

_ROWS = 25
"""The most landmarks or groups in a table, so that it fits a screen."""
_PAIRS = 10
"""The most pairs of groups in the table of tests."""
_ABSENT = "–"
Block = str | Table


def show(analysis: Analysis, simulated: bool) -> None:
    """Print an analysis. Users' text is never read as markup."""
    pooled = analysis.pooled
    n, k, m = pooled.data.coordinates.shape
    title = f"{pooled.data.source}: {n} specimen{'s' * (n > 1)} of {k} landmarks in {m}-D"
    print_line(title, bold=True)
    sections = {
        "": _remarks(analysis, simulated),
        "Mean shape": _mean(analysis),
        "Models" + " of the pooled sample" * bool(analysis.groups): _models(pooled),
        f"Groups by {analysis.by}": _groups(analysis),
        "Tests of equal mean shape": _tests(analysis),
    }
    for heading, section in sections.items():
        if (blocks := list(section)) and heading:
            print_line()
            print_line(heading, bold=True)
        for block in blocks:
            if isinstance(block, str):
                print_line(block, indent=2)
            else:
                print_table(block, indent=2)


def _probability(value: float | Array) -> str:
    return "<1e-300" if value < 1e-300 else f"{value:.2g}"


def _outcome(test: ShapeTest) -> str:
    pvalue = f"= {_probability(test.pvalue)}".replace("= <", "< ")
    return f"{figure(float(test.statistic))} on {' and '.join(map(str, test.df))} df, p {pvalue}"


def _remarks(analysis: Analysis, simulated: bool) -> Iterator[str]:
    if simulated:
        yield "No file was given, so these data are simulated. For yours: symgeo shapes FILE"
    yield from (f"Note: {note}" for note in analysis.pooled.data.notes)
    if ids := analysis.incomplete.ids:
        yield f"Left out for missing landmarks: {len(ids)} more ({listed(ids)})"
    if ids := analysis.ungrouped:
        yield f"In no group, and so in the pooled results only: {len(ids)} ({listed(ids)})"
    if ids := analysis.mirrored:
        yield f"Mirror images of the rest, it seems, and used as given: {len(ids)} ({listed(ids)})"
    spellings = Counter(name.casefold() for name in analysis.groups)
    if alike := [name for name in analysis.groups if spellings[name.casefold()] > 1]:
        yield f"These groups differ only in case, and are kept apart as genotypes: {listed(alike)}"


def _mean(analysis: Analysis) -> Iterator[Block]:
    pooled = analysis.pooled
    points = [[i + 1, *(f"{x + 0:.4f}" for x in row)] for i, row in enumerate(pooled.mean.round(4))]
    yield table(["landmark", *"xyz"[: pooled.mean.shape[1]]], points[:_ROWS])
    if points[_ROWS:]:
        yield f"and {len(points) - _ROWS} more landmarks, which --json lists"
    if len(pooled.data) > 1:
        far = int(pooled.distances.argmax())
        yield (
            f"Distance ρ from the mean: root mean square {pooled.rms_distance:.4g}, "
            f"greatest {pooled.distances[far]:.4g} (specimen {pooled.data.name(far)})"
        )
    if pooled.region:
        yield f"95% confidence region: within ρ = {pooled.region.radius:.3g} of this mean"
    if len(shares := analysis.pca.explained[:3]):
        yield f"Variance in the first principal modes: {listed(f'{s:.1%}' for s in shares)}"
    if (sizes := pooled.sizes) is None:
        scaled = np.count_nonzero(pooled.data.scaled)
        yield f"Centroid size: not given, as only {scaled} of the specimens have a scale"
    else:
        low, mean, high = map(figure, (sizes.min(), sizes.mean(), sizes.max()))
        yield f"Centroid size: mean {mean}, from {low} to {high}"


def _models(summary: Summary) -> Iterator[Block]:
    if summary.mean.shape[1] == 3:
        yield "None: the data are 3-D, and the complex Watson and Bingham models are planar"
        return
    rows = []
    if watson := summary.watson:
        values = watson.kappa, watson.standard_error, watson.approximate_kappa
        rows.append(["Watson κ", *map(figure, values)])
    if bingham := summary.bingham:
        columns = bingham.eigenvalues, bingham.standard_errors, bingham.approximate_eigenvalues
        last = len(bingham.eigenvalues) - 2
        for j in range(last + 1) if last < 6 else (0, 1, last - 1, last):
            rows.append([f"Bingham λ{j + 1}", *(figure(column[j]) for column in columns)])
    if rows:
        yield table(["concentration", "exact MLE", "standard error", "high-concentration"], rows)
    if check := summary.model_check:
        yield f"Watson against Bingham: 2·log likelihood ratio = {_outcome(check)}"
        yield (
            "The variation is not isotropic, so Bingham is the better model"
            if check.pvalue < 0.05
            else "The data agree with isotropic variation, so Watson suffices"
        )
    for name in "watson", "bingham", "model_check":
        if reason := summary.unavailable.get(name):
            yield reason[0].upper() + reason[1:]


def _groups(analysis: Analysis) -> Iterator[Block]:
    if not (groups := list(analysis.groups.items())):
        return
    cells = {
        "group": [name for name, _ in groups],
        "n": [str(len(g.data)) for _, g in groups],
        "size": [_ABSENT if g.sizes is None else figure(g.sizes.mean()) for _, g in groups],
        "rms ρ": [f"{g.rms_distance:.4f}" for _, g in groups],
        "95% radius": [f"{g.region.radius:.4f}" if g.region else _ABSENT for _, g in groups],
        "Watson κ": [figure(g.watson.kappa) if g.watson else _ABSENT for _, g in groups],
        "isotropy p": [
            _probability(g.model_check.pvalue) if g.model_check else _ABSENT for _, g in groups
        ],
    }
    for name in list(cells)[1:]:
        if set(cells[name]) == {_ABSENT}:
            del cells[name]
    yield table(list(cells), list(zip(*cells.values(), strict=True))[:_ROWS])
    if groups[_ROWS:]:
        yield f"and {len(groups) - _ROWS} more groups, which --json lists"
    k, m = analysis.pooled.mean.shape
    if m == 2 and (few := sum(len(group.data) < k - 1 for _, group in groups)):
        yield f"Isotropy is not tested in {few} of the groups: Bingham needs {k - 1} specimens"


def _pair(pair: Comparison) -> list[str]:
    cells = [" vs ".join(pair.groups), f"{pair.distance:.4f}"]
    for name, test in pair.tests.items():
        cells.append(figure(float(test.statistic)) if test else _ABSENT)
        cells.append(_probability(pair.adjusted[name]) if test else _ABSENT)
    return cells


def _tests(analysis: Analysis) -> Iterator[Block]:
    pairs = analysis.comparisons
    tests: list[ShapeTest] = [test for pair in pairs for test in pair.tests.values() if test]
    if anova := analysis.anova:
        tests.append(anova)
        yield f"All groups: Goodall's F = {_outcome(anova)}"
    if pairs[_PAIRS:]:
        yield f"The {_PAIRS} clearest of {len(pairs)} pairs, all of which --json lists:"
        pairs = sorted(pairs, key=lambda pair: pair.adjusted.get("goodall", 1))[:_PAIRS]
    if pairs:
        yield table(["groups", "ρ", "Goodall F", "p", "Hotelling F", "p"], map(_pair, pairs))
    reasons = [*analysis.unavailable.values(), *(r for p in pairs for r in p.unavailable.values())]
    yield from (f"Not tested: {reason}" for reason in list(dict.fromkeys(reasons))[:3])
    if len(pairs) > 1:
        yield "The pairs' p-values have Holm's correction"
    if tests and tests[0].permutations:
        count = tests[0].permutations
        least = _probability(1 / (count + 1))
        yield f"The p-values are from {count} permutations, so none can be below {least}"
    elif tests:
        yield "The p-values are classical: Goodall's assumes isotropy, and Hotelling's normality"


def record(analysis: Analysis, simulated: bool) -> dict[str, Any]:
    """Return an analysis for ``--json``. A result that does not exist is None."""
    data, pca, pooled = analysis.pooled.data, analysis.pca, _summary_record(analysis.pooled)
    unavailable = pooled.pop("unavailable") | analysis.unavailable
    return {
        "source": data.source,
        "simulated": simulated,
        "landmarks": data.coordinates.shape[1],
        "dimension": data.coordinates.shape[2],
        "notes": data.notes,
        "left_out_for_missing_landmarks": analysis.incomplete.ids,
        "mirrored": analysis.mirrored,
        **pooled,
        "pca": {"explained": pca.explained, "deviations": pca.deviations, "modes": pca.modes[:3]},
        "by": analysis.by,
        "groups": {name: _summary_record(group) for name, group in analysis.groups.items()},
        "ungrouped": analysis.ungrouped,
        "anova": analysis.anova and asdict(analysis.anova),
        "comparisons": list(map(_pair_record, analysis.comparisons)),
        "unavailable": unavailable,
    }


def _picked(fit: ShapeModel | None, *names: str) -> dict[str, Any] | None:
    """Return some results of a fit, and its log likelihood."""
    return {name: getattr(fit, name) for name in (*names, "log_likelihood")} if fit else None


def _summary_record(summary: Summary) -> dict[str, Any]:
    return {
        "specimens": len(summary.data),
        "mean_shape": summary.mean,
        "rms_distance": summary.rms_distance,
        "confidence_radius": summary.region and summary.region.radius,
        "mean_centroid_size": None if summary.sizes is None else summary.sizes.mean(),
        "watson": _picked(summary.watson, "kappa", "standard_error", "approximate_kappa"),
        "bingham": _picked(
            summary.bingham, "eigenvalues", "standard_errors", "approximate_eigenvalues", "scatter"
        ),
        "model_check": summary.model_check and asdict(summary.model_check),
        "unavailable": summary.unavailable,
    }


def _pair_record(pair: Comparison) -> dict[str, Any]:
    tests = {
        name: test and asdict(test) | {"adjusted_pvalue": pair.adjusted[name]}
        for name, test in pair.tests.items()
    }
    return {
        "groups": pair.groups,
        "distance": pair.distance,
        **tests,
        "unavailable": pair.unavailable,
    }
