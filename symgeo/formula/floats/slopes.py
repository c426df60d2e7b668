"""How each function passes on an error in its argument."""

from __future__ import annotations

from typing import NamedTuple

import sympy

LIBRARY_UNITS = 8
"""The rounding units within which numpy gives an elementary function: 4 in the last place."""


class ErrorModel(NamedTuple):
    """Source code for a function, in the argument ``x``, its size ``a`` and the value's size ``v``.

    Attributes
    ----------
    call : str
    slope : str or None
        A bound on abs(f′) at x. None means that f magnifies no error, absolute or relative.
    reach : str or None
        A distance from x within which f has no jump, and its slope changes by a modest factor.
        None means that the bound on the slope holds everywhere.
    units : float
        The library's own relative error, in rounding units.
    floor : str or None
        Any more of its own error, as an absolute one in rounding units.
    nonnegative : bool
    steep : bool
        Whether the value can overflow or underflow.
    """

    call: str
    slope: str | None = None
    reach: str | None = None
    units: float = LIBRARY_UNITS
    floor: str | None = None
    nonnegative: bool = False
    steep: bool = False


_TO_WHOLE = "abs({x} - np.rint({x}))"
_TO_POLE = "np.where({x} > 0, {a}, " + _TO_WHOLE + ")"
# abs(Γ′/Γ) is below log(2 + abs(x)) + 2/(the distance to a pole).
_DIGAMMA = "(np.log(2 + {a}) + 2 / " + _TO_POLE + ")"
_ARCSINE = "1 / np.sqrt(abs((1 - {a}) * (1 + {a})))"
# This doubts every x ≤ 0, and the values near which scipy underflows early.
_EDGES = "0 * np.log({x}) + ({v} < 1e-280)"

REAL: dict[type, ErrorModel] = {
    sympy.exp: ErrorModel("np.exp({x})", "{v}", "1", nonnegative=True, steep=True),
    sympy.log: ErrorModel("np.log({x})", "1 / {a}", "{a}"),
    sympy.sin: ErrorModel("np.sin({x})", "1"),
    sympy.cos: ErrorModel("np.cos({x})", "1"),
    sympy.tan: ErrorModel("np.tan({x})", "1 + {v} * {v}", "1 / (1 + {v})"),
    sympy.sinh: ErrorModel("np.sinh({x})", "1 + {v}", "1", steep=True),
    sympy.cosh: ErrorModel("np.cosh({x})", "{v}", "1", nonnegative=True, steep=True),
    sympy.tanh: ErrorModel("np.tanh({x})"),
    sympy.asin: ErrorModel("np.arcsin({x})", _ARCSINE, "1 - {a}"),
    sympy.acos: ErrorModel("np.arccos({x})", _ARCSINE, "1 - {a}", nonnegative=True),
    sympy.atan: ErrorModel("np.arctan({x})"),
    sympy.asinh: ErrorModel("np.arcsinh({x})"),
    sympy.acosh: ErrorModel("np.arccosh({x})", _ARCSINE, "{a} - 1", nonnegative=True),
    sympy.atanh: ErrorModel("np.arctanh({x})", "1 / (1 - {a})", "1 - {a}"),
    sympy.Abs: ErrorModel("{a}", units=0, nonnegative=True),
    sympy.sign: ErrorModel("np.sign({x})", "0", "{a}", units=0),
    sympy.floor: ErrorModel("np.floor({x})", "0", _TO_WHOLE, units=0),
    sympy.ceiling: ErrorModel("np.ceil({x})", "0", _TO_WHOLE, units=0),
}

SCIPY: dict[type, ErrorModel] = {
    sympy.erf: ErrorModel("scipy.special.erf({x})", "1.13 * np.exp(-{x} * {x} / 2)", "1", units=32),
    # scipy rounds the square in exp(−x²), and gives 0 where the value is subnormal.
    sympy.erfc: ErrorModel(
        "scipy.special.erfc({x})",
        "{v} * (2 + 2 * {a})",
        "1 / (1 + {a})",
        units=64,
        floor="{v} * {x} * {x} + ({x} > 26) * ({x} < 28)",
        nonnegative=True,
        steep=True,
    ),
    # scipy underflows early.
    sympy.gamma: ErrorModel(
        "scipy.special.gamma({x})",
        "{v} * " + _DIGAMMA,
        "np.minimum(1, " + _TO_POLE + ")",
        units=64,
        floor="0 * {v} + ({x} < -160)",
        steep=True,
    ),
    sympy.loggamma: ErrorModel(
        "scipy.special.loggamma({x})", _DIGAMMA, "{a}", units=32, floor="16 + 0 * {v}", steep=True
    ),
    sympy.erfinv: ErrorModel(
        "scipy.special.erfinv({x})", "1 / (1 - {a})", "1 - {a}", 32, "0 * {v}", steep=True
    ),
    sympy.Ei: ErrorModel(
        "scipy.special.expi({x})",
        "np.exp({x}) / {a}",
        "np.minimum(1, {a})",
        units=128,
        floor="64 * ({x} > 0) + ({v} < 1e-280)",
        steep=True,
    ),
    sympy.Si: ErrorModel("scipy.special.sici({x})[0]", "2 / (1 + {a})", "1", 32, steep=True),
    sympy.Ci: ErrorModel(
        "scipy.special.sici({x})[1]", "1 / {a}", "{a}", 32, "32 / (1 + {a}) + " + _EDGES
    ),
    sympy.zeta: ErrorModel(
        "scipy.special.zeta({x})", "({x} - 1) ** -2", "{x} - 1", 64, "0 * np.log({x} - 1)"
    ),
    sympy.elliptic_k: ErrorModel(
        "scipy.special.ellipk({x})", "{v} / (1 - {x})", "1 - {x}", 32, "0 * {v}"
    ),
    sympy.elliptic_e: ErrorModel(
        "scipy.special.ellipe({x})", "{v} / (1 - {x})", "1 - {x}", 32, "0 * {v}"
    ),
    sympy.LambertW: ErrorModel(
        "scipy.special.lambertw({x}, tol=1e-14).real",
        "4 / (1 + {a})",
        "0.01 + {a} / 100",
        units=32,
        floor="0 * np.log({x} + 0.25)",  # The slope grows near the branch point −1/e.
        steep=True,
    ),
}
"""Those of scipy's functions that keep their accuracy at every argument. They are float64 only.

They signal nothing when they give NaN, so a floor of 0·v carries that into the error.
"""

MAX_ORDER = 20


def of_order(function: type, order: sympy.Expr) -> ErrorModel | None:
    """Return the rule for a Bessel function or ψₙ, at the orders for which scipy is accurate."""
    if not (order.is_Rational and order.q <= 2 and 0 <= order <= MAX_ORDER):
        return None
    n = float(order)
    slope, reach = f"{{v}} * (1 + {n + 1} / {{a}})", f"np.minimum(1, {{a}} / {n + 1})"
    # For a small x, scipy takes xⁿ as exp(n·log x).
    floor = f"{_EDGES} + {2 * n} * {{v}} * np.maximum(0, -np.log({{a}}))"
    if function in (sympy.besselj, sympy.bessely):
        # Past x = n these oscillate, and their errors are relative to the amplitude, about 1/√x.
        amplitude = f"({{a}} > {n}) / np.sqrt(1 + {{a}})"
        call = f"scipy.special.{function.__name__[-1]}v({n}, {{x}})"
        slope = f"({{v}} + {amplitude}) * (2 + {n + 1} / {{a}})"
        units = 32 + 24 * n if order.is_Integer else 192 + 16 * n
        # scipy gives up on a large x.
        floor += f" + {units} * {amplitude} + 0 * np.log(1e7 - {{a}})"
        return ErrorModel(call, slope, reach, units, floor, steep=True)
    if function is sympy.besseli:
        return ErrorModel(f"scipy.special.iv({n}, {{x}})", slope, reach, 96, floor, steep=True)
    if function is sympy.besselk:
        return ErrorModel(f"scipy.special.kv({n}, {{x}})", slope, reach, 192, _EDGES, steep=True)
    if function is not sympy.polygamma or not order.is_Integer:
        return None
    if order == 0:
        return ErrorModel(
            "scipy.special.psi({x})", "(1 + 1 / {a}) / {a}", "{a}", 16, f"{_EDGES} + 16"
        )
    # From a negative x, scipy would sum term by term.
    call, slope = f"scipy.special.polygamma({order}, {{a}})", f"{{v}} * {n + 1} / {{a}}"
    return ErrorModel(call, slope, f"{{a}} / {n + 1}", 64, _EDGES, steep=True)


_TO_CUT = "np.where({x}.real > 0, {a}, abs({x}.imag))"

COMPLEX: dict[type, ErrorModel] = {
    sympy.exp: ErrorModel("np.exp({x})", "{v}", "1", steep=True),
    # On the cut, numpy's choice of side follows the sign of a zero.
    sympy.log: ErrorModel("np.log({x})", "1 / {a}", _TO_CUT, floor="4 / (" + _TO_CUT + " > 0)"),
    **{
        function: ErrorModel(f"np.{function.__name__}({{x}})", "1 + {v}", "1", steep=True)
        for function in (sympy.sin, sympy.cos, sympy.sinh, sympy.cosh)
    },
    sympy.conjugate: ErrorModel("np.conjugate({x})", units=0),
}

PARTS: dict[type, ErrorModel] = {
    sympy.Abs: ErrorModel("{a}", units=4, nonnegative=True),
    sympy.re: ErrorModel("{x}.real", "1", units=0),
    sympy.im: ErrorModel("{x}.imag", "1", units=0),
}
"""The real functions of a complex argument."""
