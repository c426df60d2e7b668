"""Tests of whether samples share a mean shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgeo._algebra.precision import Array, ratio
from symgeo._algebra.sampling import generator
from symgeo.errors import Progress, SymgeoError, whole_number
from symgeo.shapes.configurations import configurations, freedom, require_alike
from symgeo.shapes.mean import means, unique_mean
from symgeo.shapes.procrustes import TIE, aligned, angles
from symgeo.shapes.tangent import principal, tangents

MAX_PERMUTATIONS = 10_000_000


@dataclass(frozen=True)
class ShapeTest:
    """The outcome of a test."""

    statistic: Any
    pvalue: Any
    """From permutations if any were asked for, and otherwise from the statistic's distribution."""
    df: tuple[int, ...]
    """The degrees of freedom of that distribution."""
    permutations: int = 0


def goodall_test(
    a: Any,
    b: Any,
    *,
    permutations: int | None = 0,
    rng: Any = None,
    progress: Progress | None = None,
) -> ShapeTest:
    """Test whether two samples have one mean shape, by Goodall's (1991) F.

    F = (n − 2)/(1/n₁ + 1/n₂) · sin²ρ(μ₁, μ₂) / Σ sin²ρ(xᵢ, its sample's mean), on q and (n − 2)q
    degrees of freedom, with q = 2k − 4 or 3k − 7 (Dryden and Mardia, §9.1). a and b have shapes
    (n₁, k, m) and (n₂, k, m).

    That distribution needs small isotropic variation; without it the p-value is too small. With
    ``permutations=B`` the means are refitted to B random splits, and the p-value is
    (1 + the count of F at least as large)/(1 + B), which needs only exchangeable specimens.

    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(2, 10, 3, 2))
    >>> a, b = noise[0] + [[0, 0], [2, 0], [1, 1]], noise[1] + [[0, 0], [2, 0], [1, 1.3]]
    >>> goodall_test(a, b).df, goodall_test(a, b, permutations=999, rng=0).pvalue < 0.01
    ((2, 36), True)
    """
    samples = _Samples({"a": a, "b": b})

    def statistic(order: Array) -> Array:
        (first, second), within = samples.split_means(order)
        n1, n2 = samples.sizes
        between = np.sin(angles(first, second)) ** 2 / (1 / n1 + 1 / n2)
        return ratio(between * (n1 + n2 - 2), within, limit=np.inf)

    return samples.goodall(statistic, permutations, rng, progress)


def goodall_anova(
    *samples: Any, permutations: int | None = 0, rng: Any = None, progress: Progress | None = None
) -> ShapeTest:
    """Test whether g samples have one mean shape, by Goodall's (1991) analysis of variance.

    F = (n − g)/(g − 1) · Σ nⱼ sin²ρ(μⱼ, μ) / Σ sin²ρ(xᵢ, its sample's mean), where μ is the pooled
    mean, on (g − 1)q and (n − g)q degrees of freedom. The rest is as in `goodall_test`.

    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(3, 10, 3, 2))
    >>> result = goodall_anova(*(noise + [[0, 0], [2, 0], [1, 1]]))
    >>> result.df, result.pvalue > 0.05
    ((4, 54), True)
    """
    if len(samples) < 2:
        raise SymgeoError(f"the test needs at least 2 samples, not {len(samples)}")
    pooled = _Samples({f"sample {j + 1}": sample for j, sample in enumerate(samples)})
    grand, g = unique_mean(pooled.z, "the pooled sample"), len(samples)

    def statistic(order: Array) -> Array:
        centres, within = pooled.split_means(order)
        between = pooled.sizes @ np.sin(angles(np.array(centres), grand)) ** 2
        return ratio(between * (len(pooled.z) - g), within * (g - 1), limit=np.inf)

    return pooled.goodall(statistic, permutations, rng, progress)


def hotelling_test(
    a: Any,
    b: Any,
    *,
    components: int | None = None,
    permutations: int | None = 0,
    rng: Any = None,
    progress: Progress | None = None,
) -> ShapeTest:
    """Test whether two samples have one mean shape, by Hotelling's T² in the tangent space.

    With D the Mahalanobis distance between the mean partial tangent coordinates at the pooled mean,
    F = n₁n₂(n − q − 1)/(n(n − 2)q) · D², on q and n − q − 1 degrees of freedom (Dryden and Mardia,
    §9.1). The samples share any one covariance. q is the dimension that the shapes span, as a rule
    2k − 4 or 3k − 7, and n must be at least q + 2. ``components`` keeps only the first principal
    components of the pooled sample, for smaller n. The rest is as in `goodall_test`.

    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(2, 10, 3, 2))
    >>> a, b = noise[0] + [[0, 0], [2, 0], [1, 1]], noise[1] + [[0, 0], [2, 0], [1, 1.3]]
    >>> result = hotelling_test(a, b)
    >>> result.df, result.pvalue < 1e-6
    ((2, 17), True)
    """
    samples = _Samples({"a": a, "b": b})
    (n1, n2), n, most = samples.sizes.tolist(), len(samples.z), freedom(samples.z)
    if components is not None:
        most = whole_number(components, "components", most)
    pole = unique_mean(samples.z, "the pooled sample")
    fitted = [aligned(*pair, pole) for pair in zip(samples.given, samples.parts, strict=True)]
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

    def separation(order: Array) -> Array:
        """In coordinates whitened by the total scatter, F rises with this."""
        members = np.zeros(order.shape)
        np.put_along_axis(members, order[:, :n1], 1, axis=1)
        return np.linalg.norm(members @ white, axis=1)

    statistic = n1 * n2 / n * (n - q - 1) / q * distance**2
    return samples.outcome(statistic, (q, n - q - 1), separation, permutations, rng, progress)


def permutation_count(permutations: int | None) -> int:
    """Check a caller's count of permutations."""
    return whole_number(
        0 if permutations is None else permutations, "permutations", MAX_PERMUTATIONS, least=0
    )


class _Samples:
    """Pooled pre-shapes. An order lists the specimens of each sample in turn."""

    def __init__(self, named: dict[str, Any]) -> None:
        self.given = [configurations(x, name, axes="n") for name, x in named.items()]
        require_alike(*self.given, broadcast=False)
        self.parts = [each.preshapes() for each in self.given]
        self.z, self.sizes = np.concatenate(self.parts), np.array([len(z) for z in self.parts])
        if len(self.z) <= len(named):
            raise SymgeoError("the test needs a sample with more than one specimen")

    def split_means(self, order: Array) -> tuple[Sequence[Array], Array]:
        """Return the means of the samples in each order, and the squared distances to them."""
        centres, within = [], np.zeros(len(order))
        for index in np.split(order, self.sizes.cumsum()[:-1], axis=1):
            centres.append(means(members := self.z[index])[0])
            within += (np.sin(angles(members, centres[-1][:, None])) ** 2).sum(axis=1)
        return centres, np.where(within > TIE**2 * self.z.size, within, 0)

    def goodall(self, statistic: Callable[[Array], Array], *options: Any) -> ShapeTest:
        """Return the outcome of either of Goodall's tests."""
        for given, z in zip(self.given, self.parts, strict=True):
            unique_mean(z, given.name)
        observed = statistic(np.arange(len(self.z))[None])[0]
        if observed == np.inf:
            raise SymgeoError("the test has no answer: no sample varies in shape")
        q, g = freedom(self.z), len(self.sizes)
        return self.outcome(observed, ((g - 1) * q, (len(self.z) - g) * q), statistic, *options)

    def outcome(
        self,
        observed: float,
        df: tuple[int, int],
        score: Callable[[Array], Array],
        permutations: int | None,
        rng: Any,
        progress: Progress | None,
    ) -> ShapeTest:
        """Return an F statistic with its p-value. ``score`` ranks orders as the statistic would."""
        from scipy.special import fdtrc

        total = permutation_count(permutations)
        if not total:
            return ShapeTest(float(observed), float(fdtrc(*df, observed)), df)
        rng, identity = generator(rng), np.arange(len(self.z))[None]
        # The observed split recurs in other orders, and rounding must not rank it below itself.
        threshold = score(identity)[0] * (1 - 1e-9) - 1e-12
        extreme, block = 0, 1 + 200_000 // self.z.size
        for done in range(0, total, block):
            orders = rng.permuted(identity.repeat(min(block, total - done), axis=0), axis=1)
            extreme += int((score(orders) >= threshold).sum())
            if progress:
                progress(done + len(orders), total)
        return ShapeTest(float(observed), (1 + extreme) / (1 + total), df, total)
