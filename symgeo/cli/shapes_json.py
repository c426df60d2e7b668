"""What ``symgeo shapes --json`` prints."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from symgeo.cli.output import print_json
from symgeo.shapes import Analysis, Comparison, ShapeModel, Summary


def show(analysis: Analysis, simulated: bool) -> None:
    """Print an analysis as one JSON object. A result that does not exist is null."""
    data, pca = analysis.pooled.data, analysis.pca
    record = {
        "source": data.source,
        "simulated": simulated,
        "landmarks": data.coordinates.shape[1],
        "dimension": data.coordinates.shape[2],
        "notes": data.notes,
        "left_out_for_missing_landmarks": analysis.incomplete.ids,
        "mirrored": analysis.mirrored,
        **_summary(analysis.pooled),
        "pca": {"explained": pca.explained, "deviations": pca.deviations, "modes": pca.modes[:3]},
        "by": analysis.by,
        "groups": {name: _summary(group) for name, group in analysis.groups.items()},
        "ungrouped": analysis.ungrouped,
        "anova": analysis.anova and asdict(analysis.anova),
        "comparisons": list(map(_comparison, analysis.comparisons)),
    }
    record["unavailable"] = record.pop("unavailable") | analysis.unavailable
    print_json(record)


def _picked(fit: ShapeModel | None, *names: str) -> dict[str, Any] | None:
    """Return some results of a fit, and its log likelihood."""
    return {name: getattr(fit, name) for name in (*names, "log_likelihood")} if fit else None


def _summary(summary: Summary) -> dict[str, Any]:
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


def _comparison(pair: Comparison) -> dict[str, Any]:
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
