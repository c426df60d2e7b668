"""What a user's type checker sees. mypy reads this file, and reports any ignore that is idle."""

from fractions import Fraction
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import symgeo as sg


def sound_calls_are_accepted() -> None:
    M = sg.Sphere(3, radius=Fraction(1, 2))
    assert_type(M, sg.Sphere)
    assert_type(M.project([1, "1/3", Fraction(2, 3)], dps=30), NDArray[Any])
    assert_type(M.random_point((4, 2), rng=np.random.default_rng()), NDArray[Any])
    assert_type(M.scalar_curvature, sg.Formula)
    assert_type(sg.verify_risk(M, sg.LinearPrior([0, 0, 1], 0.5)).holds, bool)
    assert_type(sg.minimax_risk(sg.SO(3)).prior, sg.Prior)
    assert_type(sg.distributions.Watson.fit(np.eye(3)), sg.distributions.Watson)
    assert_type(
        sg.regression.regress(np.eye(3), np.eye(3), sg.SO(3)).region(), sg.regression.Region
    )
    assert_type(sg.shapes.fit_watson(sg.shapes.read_landmarks("fish.tps")).kappa, float)
    sg.frames.FrameBundle(sg.Metric([[1]], {}))
    sg.plots.plot_risk  # noqa: B018


def slips_are_reported() -> None:
    sg.Spheer(3)  # type: ignore[attr-defined]
    sg.Sphere(3).nonsense  # type: ignore[attr-defined]  # noqa: B018
    sg.plots.plot_nothing  # type: ignore[attr-defined]  # noqa: B018
    sg.Stiefel(5, 2, field="octonion")  # type: ignore[arg-type]
    sg.Sphere(3).project(None)  # type: ignore[arg-type]
    sg.bayes_risk("sphere")  # type: ignore[arg-type]
    sg.bayes_risk(sg.Metric([[1]], {}))  # type: ignore[arg-type]
    sg.bayes_risk(sg.Sphere(3), prior=3)  # type: ignore[arg-type]
    sg.regression.regress(np.eye(3), np.eye(3), sg.SO(3), loss="l2")  # type: ignore[arg-type]
    sg.special.log_watson(3, 1.0, dps="50")  # type: ignore[arg-type]
