"""How each function passes on an error in its argument, and what error its library adds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import sympy

from symgeo.formula.notation import NUMPY

LIBRARY_UNITS = 8
"""The rounding units within which numpy gives an elementary function: 4 in the last place."""
MAX_ORDER = 20
"""The highest order of a Bessel function or ψₙ that is left to scipy."""


class ErrorModel(NamedTuple):
    """A function's errors, as code in the argument ``x``, ``a`` = abs(x) and ``v`` = abs(f(x)).

    Attributes
    ----------
    slope : str or None
        A bound on abs(f′) at x. None means that f magnifies no error, absolute or relative.
    radius : str or None
        A distance from x within which f has no jump, and its slope changes by a modest factor.
        None means that the bound on the slope holds everywhere.
    units : float
        The library's own relative error, in rounding units.
    absolute : str or None
        Any more of its own error, as an absolute one in rounding units.
    nonnegative : bool
        Whether the value is never negative.
    steep : bool
        Whether the value can overflow or underflow.
    call : str
        The code of the function. It is filled in from `notation.NUMPY` unless it is given.
    """

    slope: str | None = None
    radius: str | None = None
    units: float = LIBRARY_UNITS
    absolute: str | None = None
    nonnegative: bool = False
    steep: bool = False
    call: str = ""


_TO_WHOLE = "abs({x} - np.rint({x}))"
_TO_POLE = "np.where({x} > 0, {a}, " + _TO_WHOLE + ")"
_TO_CUT = "np.where({x}.real > 0, {a}, abs({x}.imag))"
# abs(Γ′/Γ) is below log(2 + abs(x)) + 2/(the distance to a pole).
_DIGAMMA = "(np.log(2 + {a}) + 2 / " + _TO_POLE + ")"
_ARCSINE = "1 / np.sqrt(abs((1 - {a}) * (1 + {a})))"
# scipy signals nothing when it gives NaN, so this carries a NaN into the error.
_IF_NAN = "0 * {v}"
# This doubts every x ≤ 0, and the values near which scipy underflows early.
_EDGES = "0 * np.log({x}) + ({v} < 1e-280)"

REAL: dict[type, ErrorModel] = {
    sympy.exp: ErrorModel("{v}", "1", nonnegative=True, steep=True),
    sympy.log: ErrorModel("1 / {a}", "{a}"),
    sympy.sin: ErrorModel("1"),
    sympy.cos: ErrorModel("1"),
    sympy.tan: ErrorModel("1 + {v} * {v}", "1 / (1 + {v})"),
    sympy.sinh: ErrorModel("1 + {v}", "1", steep=True),
    sympy.cosh: ErrorModel("{v}", "1", nonnegative=True, steep=True),
    **dict.fromkeys([sympy.tanh, sympy.atan, sympy.asinh], ErrorModel()),
    sympy.asin: ErrorModel(_ARCSINE, "1 - {a}"),
    sympy.acos: ErrorModel(_ARCSINE, "1 - {a}", nonnegative=True),
    sympy.acosh: ErrorModel(_ARCSINE, "{a} - 1", nonnegative=True),
    sympy.atanh: ErrorModel("1 / (1 - {a})", "1 - {a}"),
    sympy.Abs: ErrorModel(units=0, nonnegative=True, call="{a}"),
    sympy.sign: ErrorModel("0", "{a}", units=0),
    sympy.floor: ErrorModel("0", _TO_WHOLE, units=0),
    sympy.ceiling: ErrorModel("0", _TO_WHOLE, units=0, call="np.ceil({x})"),
}

SCIPY: dict[type, ErrorModel] = {
    sympy.erf: ErrorModel("1.13 * np.exp(-{x} * {x} / 2)", "1", units=32),
    # scipy rounds the square in exp(−x²), and gives 0 where the value is subnormal.
    sympy.erfc: ErrorModel(
        "{v} * (2 + 2 * {a})",
        "1 / (1 + {a})",
        units=64,
        absolute="{v} * {x} * {x} + ({x} > 26) * ({x} < 28)",
        nonnegative=True,
        steep=True,
    ),
    # scipy underflows early.
    sympy.gamma: ErrorModel(
        "{v} * " + _DIGAMMA,
        f"np.minimum(1, {_TO_POLE})",
        64,
        _IF_NAN + " + ({x} < -160)",
        steep=True,
    ),
    sympy.loggamma: ErrorModel(_DIGAMMA, "{a}", 32, "16 + " + _IF_NAN, steep=True),
    sympy.erfinv: ErrorModel("1 / (1 - {a})", "1 - {a}", 32, _IF_NAN, steep=True),
    sympy.Ei: ErrorModel(
        "np.exp({x}) / {a}",
        "np.minimum(1, {a})",
        units=128,
        absolute="64 * ({x} > 0) + ({v} < 1e-280)",
        steep=True,
        call="scipy.special.expi({x})",
    ),
    sympy.Si: ErrorModel("2 / (1 + {a})", "1", 32, steep=True, call="scipy.special.sici({x})[0]"),
    sympy.Ci: ErrorModel(
        "1 / {a}", "{a}", 32, "32 / (1 + {a}) + " + _EDGES, call="scipy.special.sici({x})[1]"
    ),
    sympy.zeta: ErrorModel("({x} - 1) ** -2", "{x} - 1", 64, "0 * np.log({x} - 1)"),
    sympy.elliptic_k: ErrorModel("{v} / (1 - {x})", "1 - {x}", 32, _IF_NAN),
    sympy.elliptic_e: ErrorModel("{v} / (1 - {x})", "1 - {x}", 32, _IF_NAN),
    sympy.LambertW: ErrorModel(
        "4 / (1 + {a})",
        "0.01 + {a} / 100",
        units=32,
        absolute="0 * np.log({x} + 0.25)",  # The slope grows near the branch point −1/e.
        steep=True,
        call="scipy.special.lambertw({x}, tol=1e-14).real",
    ),
}
"""Those of scipy's functions that keep their accuracy at every argument. They are float64 only.

The allowances are empirical. ``derivations/library_errors.py`` checks them against ball arithmetic.
"""

COMPLEX: dict[type, ErrorModel] = {
    sympy.exp: ErrorModel("{v}", "1", steep=True),
    # On the cut, numpy's choice of side follows the sign of a zero.
    sympy.log: ErrorModel("1 / {a}", _TO_CUT, absolute=f"4 / ({_TO_CUT} > 0)"),
    **dict.fromkeys([sympy.sin, sympy.cos, sympy.sinh, sympy.cosh], REAL[sympy.sinh]),
    sympy.conjugate: ErrorModel(units=0),
    sympy.Abs: ErrorModel(units=4, nonnegative=True, call="{a}"),
    sympy.re: ErrorModel("1", units=0, call="{x}.real"),
    sympy.im: ErrorModel("1", units=0, call="{x}.imag"),
}
"""The functions of a complex argument."""
REAL_VALUED = sympy.Abs, sympy.re, sympy.im


def error_model(
    function: type, orders: Sequence[sympy.Expr], is_complex: bool, float64: bool
) -> ErrorModel | None:
    """Return the model of a function of its last argument, after any ``orders``, if it has one."""
    takes_scipy = float64 and not is_complex
    if orders:
        model = _of_order(function, orders[0]) if takes_scipy and len(orders) == 1 else None
    else:
        model = (COMPLEX if is_complex else REAL | SCIPY if takes_scipy else REAL).get(function)
    if model is None or model.call:
        return model
    arguments = ", ".join([*(str(float(order)) for order in orders), "{x}"])
    return model._replace(call=NUMPY[function.__name__].format(all=arguments))


def _of_order(function: type, order: sympy.Expr) -> ErrorModel | None:
    """Return the model of a Bessel function or ψₙ, at the orders for which scipy is accurate."""
    if not (order.is_Rational and order.q <= 2 and 0 <= order <= MAX_ORDER):
        return None
    n = float(order)
    slope, radius = f"{{v}} * (1 + {n + 1} / {{a}})", f"np.minimum(1, {{a}} / {n + 1})"
    # For a small x, scipy takes xⁿ as exp(n·log x).
    absolute = f"{_EDGES} + {2 * n} * {{v}} * np.maximum(0, -np.log({{a}}))"
    if function in (sympy.besselj, sympy.bessely):
        # Past x = n these oscillate, and their errors are relative to the amplitude, about 1/√x.
        amplitude = f"({{a}} > {n}) / np.sqrt(1 + {{a}})"
        slope = f"({{v}} + {amplitude}) * (2 + {n + 1} / {{a}})"
        units = 32 + 24 * n if order.is_Integer else 192 + 16 * n
        # scipy gives up on a large x.
        absolute += f" + {units} * {amplitude} + 0 * np.log(1e7 - {{a}})"
        return ErrorModel(slope, radius, units, absolute, steep=True)
    if function is sympy.besseli:
        return ErrorModel(slope, radius, 96, absolute, steep=True)
    if function is sympy.besselk:
        return ErrorModel(slope, radius, 192, _EDGES, steep=True)
    if function is not sympy.polygamma or not order.is_Integer:
        return None
    if order == 0:
        call = "scipy.special.psi({x})"
        return ErrorModel("(1 + 1 / {a}) / {a}", "{a}", 16, f"{_EDGES} + 16", call=call)
    # From a negative x, scipy would sum term by term.
    call, slope = f"scipy.special.polygamma({order}, {{a}})", f"{{v}} * {n + 1} / {{a}}"
    return ErrorModel(slope, f"{{a}} / {n + 1}", 64, _EDGES, steep=True, call=call)
