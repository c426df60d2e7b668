"""How each language writes each operation: one table for exported code and for arrays of floats.

An operation has the name of its SymPy function, if there is one. Its row has a column for numpy,
mpmath, the Wolfram Language, C and Julia. An entry is the name of a function or a format string of
the arguments. It is empty, or left off the end of the row, where the language lacks the operation.
"""

from __future__ import annotations

_TRIGONOMETRIC = "sin", "cos", "tan", "sinh", "cosh", "tanh"
_RELATIONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
# fmod takes the sign of the dividend, and Mod that of the divisor.
_C_MOD = "(fmod({0}, {1}) + (fmod({0}, {1}) * ({1}) < 0 ? {1} : 0.0))"
_C_LOGGAMMA = "({0} > 0 ? lgamma({0}) : NAN)"
_JULIA_LOGGAMMA = "({0} > 0 ? _loggamma({0}) : NaN)"

_CONSTANTS = {
    "pi": ("numpy.pi", "(+mp.pi)", "Pi", "3.141592653589793", "float(pi)"),
    "i": ("1j", "mp.j", "I", "I", "im"),
    "nan": ("numpy.nan", "mp.nan", "Indeterminate", "NAN", "NaN"),
    "inf": ("numpy.inf", "mp.inf", "Infinity", "INFINITY", "Inf"),
}

_OPERATIONS: dict[str, tuple[str, ...]] = {
    **{op: (f"({{}} {sign} {{}})",) * 5 for op, sign in _RELATIONS.items()},
    "and": ("numpy.logical_and", "({} and {})", "({} && {})", "({} && {})", "({} && {})"),
    "or": ("numpy.logical_or", "({} or {})", "({} || {})", "({} || {})", "({} || {})"),
    "not": ("numpy.logical_not", "(not {})", "Not", "!{}", "!{}"),
    "where": ("numpy.where", "({1} if {0} else {2})", "If", "({} ? {} : {})", "({} ? {} : {})"),
    # "power" has a whole exponent that is known beforehand, and "pow" any exponent.
    **dict.fromkeys(["power", "pow"], ("{}**{}", "{}**{}", "{}^{}", "pow({}, {})", "{}^{}")),
    **{
        f: (f"numpy.{f}", f"mp.{f}", f.capitalize(), f, f)
        for f in ("sqrt", "exp", "log", "floor", *_TRIGONOMETRIC)
    },
    **{
        f"a{f}": (f"numpy.arc{f}", f"mp.a{f}", f"Arc{f.capitalize()}", f"a{f}", f"a{f}")
        for f in _TRIGONOMETRIC
    },
    "atan2": (
        "numpy.arctan2({} + 0, {})",  # The sum turns −0 into 0.
        "mp.atan2",
        "ArcTan[{1}, {0}]",
        "atan2({} + 0.0, {})",
        "atan({} + 0.0, {})",
    ),
    "Abs": ("abs", "abs", "Abs", "fabs", "abs"),
    "sign": ("numpy.sign", "mp.sign", "Sign", "({0} == 0 ? 0.0 : copysign(1, {0}))", "sign"),
    "round": ("numpy.rint", "mp.nint", "", "round", "round"),
    "Mod": ("numpy.mod", "(({}) % ({}))", "Mod", _C_MOD, "mod"),
    "Max": ("numpy.maximum", "max", "Max", "fmax", "max"),
    "Min": ("numpy.minimum", "min", "Min", "fmin", "min"),
    "larger": ("numpy.fmax", "_larger", "", "fmax", "_larger"),  # The maximum that ignores a NaN.
    "re": ("numpy.real", "mp.re", "Re"),
    "im": ("numpy.imag", "mp.im", "Im"),
    "arg": ("numpy.angle", "mp.arg", "Arg"),
    "conjugate": ("numpy.conjugate", "mp.conj", "Conjugate"),
    "gamma": ("scipy.special.gamma", "mp.gamma", "Gamma", "tgamma", "_gamma"),
    "loggamma": ("scipy.special.loggamma", "mp.loggamma", "LogGamma", _C_LOGGAMMA, _JULIA_LOGGAMMA),
    "polygamma": ("scipy.special.polygamma", "mp.psi", "PolyGamma"),
    "uppergamma": ("", "mp.gammainc", "Gamma"),
    "lowergamma": ("", "mp.gammainc({}, 0, {})", "Gamma[{}, 0, {}]"),
    "beta": ("", "", "Beta"),
    "binomial": ("", "", "Binomial"),
    "RisingFactorial": ("", "", "Pochhammer"),
    "erf": ("scipy.special.erf", "mp.erf", "Erf", "erf", "_erf"),
    "erfc": ("scipy.special.erfc", "mp.erfc", "Erfc", "erfc", "_erfc"),
    "erfi": ("scipy.special.erfi", "mp.erfi", "Erfi"),
    "erfinv": ("scipy.special.erfinv", "mp.erfinv", "InverseErf"),
    "fresnels": ("", "mp.fresnels", "FresnelS"),
    "fresnelc": ("", "mp.fresnelc", "FresnelC"),
    "expint": ("", "mp.expint", "ExpIntegralE"),
    "Ei": ("", "mp.ei", "ExpIntegralEi"),
    "Si": ("", "mp.si", "SinIntegral"),
    "Ci": ("", "mp.ci", "CosIntegral"),
    "Shi": ("", "mp.shi", "SinhIntegral"),
    "Chi": ("", "mp.chi", "CoshIntegral"),
    **{
        f"bessel{kind}": (f"scipy.special.{kind}v", f"mp.bessel{kind}", f"Bessel{kind.upper()}")
        for kind in "ijky"
    },
    "airyai": ("", "mp.airyai", "AiryAi"),
    "airybi": ("", "mp.airybi", "AiryBi"),
    "zeta": ("scipy.special.zeta", "mp.zeta", "Zeta"),
    "zeta of two arguments": ("", "mp.zeta", "HurwitzZeta"),
    "LambertW": ("", "mp.lambertw", "ProductLog"),
    "elliptic_k": ("scipy.special.ellipk", "mp.ellipk", "EllipticK"),
    "elliptic_e": ("scipy.special.ellipe", "mp.ellipe", "EllipticE"),
    "elliptic_e of two arguments": ("", "mp.ellipe", "EllipticE"),
    "elliptic_f": ("", "mp.ellipf", "EllipticF"),
    "legendre": ("", "mp.legendre", "LegendreP"),
    "hermite": ("", "mp.hermite", "HermiteH"),
    "chebyshevt": ("", "mp.chebyt", "ChebyshevT"),
    "chebyshevu": ("", "mp.chebyu", "ChebyshevU"),
    "hyp0f1": ("", "mp.hyp0f1", "HypergeometricPFQ[{{}}, {{{}}}, {}]"),
    "hyp1f1": ("", "mp.hyp1f1", "HypergeometricPFQ[{{{}}}, {{{}}}, {}]"),
    "hyp2f1": ("", "mp.hyp2f1", "Hypergeometric2F1"),
}


def _column(index: int, call: str = "({all})") -> dict[str, str]:
    """Return one language's format strings, in which ``all`` is the list of arguments."""
    entries = {op: row[index] for op, row in _OPERATIONS.items() if index < len(row) and row[index]}
    formats = {op: entry if "{" in entry else entry + call for op, entry in entries.items()}
    return formats | {name: row[index] for name, row in _CONSTANTS.items()}


NUMPY, MPMATH, WOLFRAM = _column(0), _column(1), _column(2, "[{all}]")
C99, JULIA = _column(3), _column(4)
