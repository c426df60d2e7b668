"""Measures scipy's special functions against the errors that a Formula allows for them."""

from collections.abc import Iterator

import numpy as np
import sympy

from derivations._page import Page, check
from symgeo.formula import to_digits
from symgeo.formula.floats import slopes
from symgeo.formula.floats.arithmetic import RunningError, Tracked

SAMPLES = 150
ORDERS = [sympy.S(order) for order in ("0", "1/2", "1", "15/2", "20")]
WITH_ORDER = sympy.besselj, sympy.bessely, sympy.besseli, sympy.besselk, sympy.polygamma


def worst_share(function: type, orders: list[sympy.Expr], points: np.ndarray) -> float:
    """Return the largest ratio of a function's true error to its bound, at exact arguments."""
    code, x = RunningError(np.float64, careful=True), sympy.Symbol("x")
    result = code.apply(function, Tracked("x"), orders)
    with np.errstate(all="ignore"):
        run = code.function(["x"], [result.value, code.whole_error(result) or "0"])
        values, bounds = run(points)
    # Where the bound is NaN, or as large as the value, a Formula does not use scipy.
    used = code.unit * bounds < abs(values)
    return max(
        float(abs(to_digits(function(*orders, x), {x: point}, 25) - value) / code.unit / bound)
        for point, value, bound in zip(points[used], values[used], bounds[used], strict=True)
    )


def pages() -> Iterator[Page]:
    """Yield the table of allowances, after checking each against ball arithmetic."""
    rng = np.random.default_rng(0)
    sizes = np.append(10 ** rng.uniform(-12, 6, SAMPLES), rng.uniform(0, 40, SAMPLES))
    points = np.append(sizes, -sizes[::3])
    cases: list[tuple[type, list[sympy.Expr]]] = [(function, []) for function in slopes.SCIPY]
    cases += [(function, [order]) for function in WITH_ORDER for order in ORDERS]
    rows = []
    for function, orders in cases:
        if model := slopes.error_model(function, orders, is_complex=False, float64=True):
            call = function(*orders, sympy.Symbol("x"))
            check(worst_share(function, orders, points) < 1, f"{call} keeps within its bound")
            rows.append([f"`{call}`", f"{model.units:g}"])
    page = Page("derived/library-errors", "The errors allowed for scipy's functions")
    page.text(
        f"""A [Formula](../formulas.md) takes a value from scipy only if a bound on its error is
        within 1e-13. scipy states no such bounds, so these are empirical. Each is the relative
        error below, in units of 2⁻⁵³, plus an absolute error near the function's zeros and the
        ends of its range. Each is checked here against ball arithmetic, at those of {len(points)}
        arguments, from 1e-12 to 1e6 in size, where it is smaller than the value."""
    )
    page.table(["function", "relative error allowed"], rows)
    yield page
