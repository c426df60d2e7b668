"""Tests of whether samples share a mean shape."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from symgeo._core import Array, Seed, chunks, generator, ratio, read_progress, stored_in
from symgeo.errors import Progress, SymgeoError, whole_number, within_memory
from symgeo.shapes.geometry.configurations import Coordinates, require_alike
from symgeo.shapes.geometry.mean import Sample, means, safe_radius, unique_mean
from symgeo.shapes.geometry.preshapes import shape_dimension
from symgeo.shapes.geometry.procrustes import TIE, aligned, angles, turned
from symgeo.shapes.geometry.tangent import principal, tangents
from symgeo.shapes.inference.mean_region import influences
from symgeo.shapes.inference.permutation import BLOCK, PERMUTATIONS, Splits, permutation_count

FEW_SPLITS = 100
"""So many splits can all be refitted, even where each mean needs a search from many starts."""


@stored_in("symgeo.shapes")
@dataclass(frozen=True)
class ShapeTest:
    """The outcome of a test of shapes.

    Attributes
    ----------
    statistic : float or ndarray
        The test's F or χ². Only `WatsonFit.chi_squared` gives an array.
    pvalue : float or ndarray
        From permutations or, if there were none, from the statistic's classical distribution.
    df : tuple of int
        The degrees of freedom of that distribution.
    permutations : int
        The number of random splits, or 0.
    """

    statistic: float | Array
    pvalue: float | Array
    df: tuple[int, ...]
    permutations: int = 0


@within_memory
def goodall_test(
    a: Coordinates,
    b: Coordinates,
    *,
    permutations: int | None = PERMUTATIONS,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> ShapeTest:
    """Test whether two samples have one mean shape, by permutations of Goodall's (1991) F.

    F = (n − 2)/(1/n₁ + 1/n₂) · sin²ρ(μ₁, μ₂) / Σ sin²ρ(xᵢ, its sample's mean), as in §9.1 of Dryden
    and Mardia. Its degrees of freedom are q and (n − 2)q, where q = 2k − 4 in the plane and 3k − 7
    in space.

    Parameters
    ----------
    a, b : array_like or Landmarks, shapes (n₁, k, m) and (n₂, k, m)
        The samples, with n = n₁ + n₂ specimens in all.
    permutations : int, optional
        The p-value is (1 + the count of F at least as large)/(1 + permutations), over so many
        random splits. It needs only exchangeable specimens. With 0 it is the classical one, from
        the F distribution, which needs small isotropic variation, and is far too small for most
        real landmarks.
    rng : int or numpy.random.Generator, optional
        Of the splits. The default is a fixed seed, so the same call gives the same p-value.
    progress : callable, optional
        Called with the permutations done and their total.

    Returns
    -------
    ShapeTest
        F, its p-value and its degrees of freedom.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    SymgeoError
        If the samples differ in k or m, a landmark is missing, or no sample varies in shape.

    Examples
    --------
    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(2, 10, 3, 2))
    >>> a, b = noise[0] + [[0, 0], [2, 0], [1, 1]], noise[1] + [[0, 0], [2, 0], [1, 1.3]]
    >>> result = goodall_test(a, b)
    >>> result.df, result.pvalue, goodall_test(a, b, permutations=0).pvalue < 1e-9
    ((2, 36), 0.0003, True)
    """
    samples = _Pooled([Sample(a, "a"), Sample(b, "b")], permutations, rng, progress)
    n1, n2 = samples.sizes
    return samples.goodall(lambda centres: np.sin(angles(*centres)) ** 2 / (1 / n1 + 1 / n2))


@within_memory
def goodall_anova(
    *samples: Coordinates,
    permutations: int | None = PERMUTATIONS,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> ShapeTest:
    """Test whether g samples have one mean shape, by Goodall's (1991) analysis of variance.

    F = (n − g)/(g − 1) · Σ nⱼ sin²ρ(μⱼ, μ) / Σ sin²ρ(xᵢ, its sample's mean), where μ is the pooled
    mean. Its degrees of freedom are (g − 1)q and (n − g)q, where q = 2k − 4 in the plane and 3k − 7
    in space.

    Parameters
    ----------
    *samples : array_like or Landmarks, shape (nⱼ, k, m)
        Two or more samples, with n specimens in all.
    permutations : int, optional
        The p-value is (1 + the count of F at least as large)/(1 + permutations), over so many
        random splits. It needs only exchangeable specimens. With 0 it is the classical one, from
        the F distribution, which needs small isotropic variation, and is far too small for most
        real landmarks.
    rng : int or numpy.random.Generator, optional
        Of the splits. The default is a fixed seed, so the same call gives the same p-value.
    progress : callable, optional
        Called with the permutations done and their total.

    Returns
    -------
    ShapeTest
        F, its p-value and its degrees of freedom.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    SymgeoError
        If the samples differ in k or m, a landmark is missing, or no sample varies in shape.

    Examples
    --------
    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(3, 10, 3, 2))
    >>> result = goodall_anova(*(noise + [[0, 0], [2, 0], [1, 1]]))
    >>> result.df, result.pvalue > 0.05
    ((4, 54), True)
    """
    if len(samples) < 2:
        raise SymgeoError(
            f"the test needs at least 2 samples, not {len(samples)}", argument="samples"
        )
    named = [Sample(x, "samples", name=f"sample {j + 1}") for j, x in enumerate(samples)]
    pooled = _Pooled(named, permutations, rng, progress)
    grand = unique_mean(pooled.z, "the pooled sample")
    return pooled.goodall(lambda centres: pooled.sizes @ np.sin(angles(centres, grand)) ** 2)


@within_memory
def hotelling_test(
    a: Coordinates,
    b: Coordinates,
    *,
    components: int | None = None,
    permutations: int | None = PERMUTATIONS,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> ShapeTest:
    """Test whether two samples have one mean shape, by Hotelling's T² in the tangent space.

    With D the Mahalanobis distance between the mean partial tangent coordinates at the pooled mean,
    F = n₁n₂(n − q − 1)/(n(n − 2)q) · D², on q and n − q − 1 degrees of freedom (Dryden and Mardia,
    §9.1). q is the dimension that the shapes span, as a rule 2k − 4 in the plane and 3k − 7 in
    space.

    Parameters
    ----------
    a, b : array_like or Landmarks, shapes (n₁, k, m) and (n₂, k, m)
        The samples, with n = n₁ + n₂ specimens in all.
    components : int, optional
        Keep only so many principal components of the pooled sample, which allows a smaller n.
    permutations : int, optional
        The p-value is (1 + the count of F at least as large)/(1 + permutations), over so many
        random splits. It needs only exchangeable specimens. With 0 it is the classical one, from
        the F distribution, which needs normal samples of one covariance.
    rng : int or numpy.random.Generator, optional
        Of the splits. The default is a fixed seed, so the same call gives the same p-value.
    progress : callable, optional
        Called with the permutations done and their total.

    Returns
    -------
    ShapeTest
        F, its p-value and its degrees of freedom.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    SymgeoError
        If n < q + 2, the samples differ in k or m, a landmark is missing, or in some direction
        neither sample varies.

    Examples
    --------
    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(2, 10, 3, 2))
    >>> a, b = noise[0] + [[0, 0], [2, 0], [1, 1]], noise[1] + [[0, 0], [2, 0], [1, 1.3]]
    >>> result = hotelling_test(a, b)
    >>> result.df, result.pvalue, hotelling_test(a, b, permutations=0).pvalue < 1e-6
    ((2, 17), 0.0003, True)
    """
    samples = _Pooled([Sample(a, "a"), Sample(b, "b")], permutations, rng, progress)
    (n1, n2), n, most = samples.sizes.tolist(), len(samples.z), shape_dimension(samples.z)
    if components is not None:
        most = whole_number(components, "components", most)
    pole = unique_mean(samples.z, "the pooled sample")
    fitted = [aligned(each, each.z, pole) for each in samples.each]
    v = tangents(np.concatenate(fitted), pole)
    white, scales, _ = principal(v - v.mean(axis=0), most)
    if (q := len(scales)) > n - 2:
        raise SymgeoError(
            f"Hotelling's test in {most} dimensions needs {most + 2} specimens, and there are {n}; "
            "use Goodall's test, or fewer components"
        )
    parts = np.split(white * scales, [n1])
    _, s, axes = principal(np.vstack([part - part.mean(axis=0) for part in parts]), q)
    if not q or len(s) < q:
        raise SymgeoError(
            "the test has no answer: in some direction neither sample varies in shape"
        )
    distance = np.linalg.norm(axes @ (parts[0].mean(axis=0) - parts[1].mean(axis=0)) / s)
    statistic = n1 * n2 / n * (n - q - 1) / q * distance**2
    # In coordinates whitened by the total scatter, F rises with the sum of squares between samples.
    return samples.test(
        statistic, (q, n - q - 1), lambda: Splits(samples.sizes, white, TIE / scales[-1])
    )


class _Pooled:
    """Pooled pre-shapes, and how their p-value is to be found."""

    def __init__(
        self, samples: list[Sample], permutations: int | None, rng: Seed, progress: Progress | None
    ) -> None:
        self.each = samples
        require_alike(*samples, broadcast=False)
        parts = [sample.z for sample in samples]
        self.z, self.sizes = np.concatenate(parts), np.array([len(z) for z in parts])
        if len(self.z) <= len(samples):
            raise SymgeoError("the test needs a sample with more than one specimen")
        self.permutations = permutation_count(permutations)
        self.rng, self.progress = generator(rng), read_progress(progress)

    def goodall(self, between: Callable[[Array], Array]) -> ShapeTest:
        """Return either of Goodall's tests, from its sum of squares between the samples' means."""
        centres = np.array([sample.mean for sample in self.each])
        within = sum(_scatter(sample.z, sample.mean) for sample in self.each)
        if within <= TIE**2 * self.z.size:
            raise SymgeoError("the test has no answer: no sample varies in shape")
        n, g, q = len(self.z), len(self.sizes), shape_dimension(self.z)
        statistic = between(centres) / within * (n - g) / (g - 1)
        return self.test(statistic, ((g - 1) * q, (n - g) * q), lambda: self._splits(between))

    def _splits(self, between: Callable[[Array], Array]) -> Splits:
        """To first order, a sample's mean is the pooled one moved by its specimens' influences."""

        def separations(orders: Array) -> Array:
            indices = np.split(orders, self.sizes.cumsum()[:-1], axis=1)
            samples = [self.z[index] for index in indices]
            centres = np.array([means(z)[0] for z in samples])
            squares = between(centres)
            return np.sqrt(ratio(squares, squares + sum(map(_scatter, samples, centres))))

        def refit(orders: Array) -> Array:
            parts = chunks(len(orders), self.z.size, BLOCK)
            return np.concatenate([separations(orders[part]) for part in parts])

        pole = means(self.z)[0]
        fitted, spread = turned(self.z, pole), float(np.sqrt(_scatter(self.z, pole)))
        direct = self.z.shape[-1] == 2 or angles(self.z, pole).max() < safe_radius(pole)
        log_count = math.lgamma(len(self.z) + 1) - sum(map(math.lgamma, self.sizes + 1))
        if direct or log_count < math.log(FEW_SPLITS):
            moves = influences(fitted, pole) * len(self.z)
            return Splits(self.sizes, moves / spread, TIE / spread, refit)
        # The mean of a dispersed sample in space needs a search, which is too slow to repeat often.
        # The F of the tangent coordinates ranks the splits instead, which gives as valid a test.
        v = tangents(fitted, pole).reshape(len(fitted), -1)
        return Splits(self.sizes, v / spread, TIE / spread)

    def test(
        self, statistic: float | Array, df: tuple[int, int], splits: Callable[[], Splits]
    ) -> ShapeTest:
        """Return an F statistic with its p-value."""
        if self.permutations:
            pvalue = splits().pvalue(self.permutations, self.rng, self.progress)
        else:
            pvalue = float(scipy.special.fdtrc(*df, statistic))
        return ShapeTest(float(statistic), pvalue, df, self.permutations)


def _scatter(z: Array, centre: Array) -> Array:
    """Return Σ sin²ρ of each sample from its centre."""
    return (np.sin(angles(z, centre[..., None, :, :])) ** 2).sum(axis=-1)
