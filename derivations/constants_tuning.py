"""The tuned constants of the float64 contours and of the Watson fit, and the errors they leave."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from derivations._page import Page, check
from symgeo import special
from symgeo._core import Array
from symgeo.distributions.watson import GUESS_LOSS
from symgeo.special import contour, fixed, floats
from symgeo.special.contour import Contour
from symgeo.special.hypergeometric import sra_karp_estimate
from symgeo.special.spectrum import Spectrum, saddle, spectrum_of

ACCURACY = 1e-13
"""That of a log constant, relative to max(1, abs(value))."""
SCALES = np.append(0, np.geomspace(0.3, 3e4, 6))
FEWER = 2 / 3
"""With this share of its nodes, spread over the same arc, each rule must miss that accuracy."""

Case = tuple[Spectrum, Array]
"""Spectra, with their log constants from 20 digits."""


def cases(multiplicity: int, p: int, linear: bool = False) -> Case:
    """Return bipolar, girdle and evenly spaced eigenvalues, at each scale."""
    pole = np.eye(p)[0]
    values = np.vstack([np.outer(SCALES, x) for x in (pole - 1, -pole, np.linspace(-1, 0, p))])
    if linear:
        b = np.outer(np.tile(SCALES, 3), np.linspace(1, 0, p))
        truth = special.log_fisher_bingham(values, b, dps=20)
        return spectrum_of(1, values.T, b.T), truth.astype(float)
    function = special.log_bingham if multiplicity == 1 else special.log_complex_bingham
    return spectrum_of(multiplicity, values.T), function(values, dps=20).astype(float)


def error(case: Case, rule: Contour) -> float:
    """Return the largest error of a quadrature rule in the log constants."""
    spectrum, truth = case
    (total,) = contour.sums(spectrum, rule, 0, floats.FLOATS)
    terms = contour.leading(spectrum, rule.crossing, floats.FLOATS)
    found = sum(terms, np.log(rule.scale * total))
    return float((abs(found - truth) / np.maximum(1, abs(truth))).max())


def fixed_error(case: Case, tuning: tuple[float, ...], share: float = 1) -> float:
    """Return the error of a fixed hyperbola, with a share of its nodes."""
    _, count, crossing, scale, step, slant = tuning
    fewer, ones = round(share * count), np.ones(len(case[1]))
    nodes = contour.midpoint_rule(fewer, step * count / fewer, slant)
    return error(case, Contour(crossing * ones, scale * ones, *nodes))


def saddle_error(case: Case, count: int, step: float, share: float = 1) -> float:
    """Return the error of the hyperbola that follows the saddle, with a share of its nodes."""
    crossing, curvature = saddle(case[0], floats.EXTRA_WEIGHT)
    fewer = round(share * count)
    nodes = contour.midpoint_rule(fewer, step * count / fewer, floats.SLANT)
    return error(case, Contour(crossing, floats.WIDTH / np.sqrt(curvature), *nodes))


def guess_loss(units: int, p: int) -> float:
    """Return the most mean log likelihood that Sra and Karp's estimate loses, over p."""
    a, b = units / 2, units * p / 2
    kappa = np.outer([-p, p], np.geomspace(0.01, 1000, 200)).ravel()
    share = special.hyp1f1_ratio(a, b, kappa)
    guess = sra_karp_estimate(a, b - a, share, 1 - share)
    loss = (kappa - guess) * share - special.log_hyp1f1(a, b, kappa)
    return float((loss + special.log_hyp1f1(a, b, guess)).max() / p)


def pages() -> Iterator[Page]:
    """Check each tuned rule against 20 digits, and that it has few nodes to spare."""
    page = Page("derived/constants-tuning", "The tuned quadrature rules")
    page.text(r"""In float64 the [contour integral](../constants.md) is a midpoint rule in $u$, on
        the hyperbola""")
    page.math(r"s = \lambda_{\max} + s_0 + r\,(i \sinh u - t\,(\cosh u - 1)).")
    page.text(f"""Its parameters were tuned numerically. Each rule below is checked against 20
        digits, for bipolar, girdle and evenly spaced eigenvalues that range over 0 to
        {SCALES[-1]:.0f}. Its log constants are within {ACCURACY:g}·max(1, |value|), and with two
        thirds of its nodes they are not.""")

    page.section("In few dimensions")
    page.text("One hyperbola serves every real or complex spectrum up to a real dimension.")
    for tuning in fixed.TUNINGS:
        sample = [cases(units, p) for units in (1, 2) for p in {2, tuning[0] // units}]
        check(max(fixed_error(x, tuning) for x in sample) < ACCURACY, f"{tuning} is accurate")
        check(max(fixed_error(x, tuning, FEWER) for x in sample) > ACCURACY, f"{tuning} is short")
    page.table(["dimension", "nodes", "s₀", "r", "step in u", "t"], fixed.TUNINGS)

    page.section("In any dimension")
    page.text(f"""Here s₀ is the saddle point once {floats.EXTRA_WEIGHT} is added to the weight of
        the largest eigenvalue, r is {floats.WIDTH} times the saddle's width, and t is
        {floats.SLANT}. The check has p = 2, 5 and 40, in ℝᵖ, in ℂᵖ and with a linear term.""")
    kinds = (1, False), (2, False), (1, True)
    sample = [cases(units, p, linear) for (units, linear), p in product(kinds, (2, 5, 40))]
    for size in floats.SIZES:
        check(max(saddle_error(x, *size) for x in sample) < ACCURACY, f"{size} is accurate")
    check(max(saddle_error(x, *floats.SIZES[0], FEWER) for x in sample) > ACCURACY, "it is short")
    uses = "values and gradients", "Hessians, which need the further nodes"
    page.table(
        ["nodes", "step in u", "for"], [(*x, y) for x, y in zip(floats.SIZES, uses, strict=True)]
    )

    page.section("The Watson fit")
    loss = max(guess_loss(units, p) for units in (1, 2) for p in (3, 4, 6, 10, 30, 1000))
    check(1.5 * loss < GUESS_LOSS, "the first estimates lose less than is allowed for")
    page.text(f"""The estimate of Sra and Karp (2013) loses up to {loss:.3f}·p of mean log
        likelihood, for p from 3 to 1000. So where the bipolar and girdle estimates differ by more
        than {GUESS_LOSS}·p, the fit refines only the likelier.""")
    yield page
