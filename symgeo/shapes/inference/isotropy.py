"""The likelihood-ratio test of whether planar shapes vary alike in all directions."""

from __future__ import annotations

import numpy as np
import scipy

from symgeo.errors import SymgeoError, within_memory
from symgeo.shapes.geometry.configurations import Coordinates
from symgeo.shapes.geometry.sample import Sample
from symgeo.shapes.inference.two_sample import ShapeTest
from symgeo.shapes.models.shape_fits import BinghamFit, WatsonFit, bingham_fit, watson_fit


def compare_models(watson: WatsonFit, bingham: BinghamFit) -> ShapeTest:
    """Return the likelihood-ratio test between the two fits to one sample."""
    n, d = bingham.distribution.sample_size, len(bingham.eigenvalues) - 1
    assert n and bingham.log_likelihood is not None and watson.log_likelihood is not None
    if d == 1:
        raise SymgeoError("for triangles the Watson and Bingham models are the same", argument="x")
    statistic = max(2 * (bingham.log_likelihood - watson.log_likelihood), 0)
    # At high concentration exp(−statistic/2n) is a product of independent Beta(a, b − a).
    j = np.arange(1, d)
    a, b = n - 1 - j, n - 1 + j / d
    mean = 2 * n * (scipy.special.digamma(b) - scipy.special.digamma(a)).sum()
    scale = 2 * n**2 * (scipy.special.polygamma(1, a) - scipy.special.polygamma(1, b)).sum() / mean
    pvalue = scipy.special.chdtrc(mean / scale, statistic / scale)
    return ShapeTest(float(statistic), float(pvalue), (d**2 - 1,))


@within_memory
def watson_test(x: Coordinates) -> ShapeTest:
    """Test whether planar shapes vary isotropically: the Watson model against the Bingham.

    Under the Watson model the eigenvalues l₁ … lₖ₋₂ of the scatter estimate one value (Dryden and
    Mardia, §10.3.2). The statistic is twice the exact log likelihood ratio, which tends to χ² on (k
    − 2)² − 1 degrees of freedom. That limit rejects far too often at usual n, so the p-value is
    from the scaled χ² with the statistic's mean and variance at this n.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, 2)
        A sample of n ≥ k − 1 planar configurations, with k ≥ 4.

    Returns
    -------
    ShapeTest
        A small p-value says that the variation is not isotropic.

    Raises
    ------
    SymgeoError
        If x holds triangles, for which the models are the same, or if either has no estimate.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(40, 4, 2))
    >>> square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> watson_test(square + 0.05 * noise).pvalue > 0.05
    True
    >>> watson_test(square + [[0.1], [0.01], [0.01], [0.01]] * noise).pvalue < 1e-9
    True
    """
    bingham = bingham_fit(sample := Sample(x, "x"))
    return compare_models(watson_fit(sample), bingham)
