"""SymPy's functions in Arb, with SymPy's conventions on branch cuts and at jumps."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import sympy
from flint import acb, arb, fmpq

from symgeo.errors import LimitExceeded
from symgeo.formula.balls.numbers import ONE, UNKNOWN, ZERO, Ball, is_integer, sign, simplest

MAX_HURWITZ = 10_000
"""The most terms of ζ(s, a) that Arb is asked to sum one by one."""

BallFunction = Callable[..., Ball]
"""A function of finite numbers. It returns NotImplemented for arguments that Arb does not take."""


def _arb(name: str) -> BallFunction:
    """Return a method of Arb, whose subject is the last of SymPy's arguments."""
    real, general = getattr(arb, name, None), getattr(acb, name, None)

    def rule(*arguments: Ball) -> Ball:
        ordered = arguments[-1], *arguments[:-1]
        if real and acb not in map(type, ordered):
            value = real(*map(arb, ordered))
            if value.is_finite() or not general:
                return value
        return general(*map(acb, ordered)) if general else NotImplemented

    return rule


def _of_reciprocal(name: str, at_zero: BallFunction = lambda: UNKNOWN) -> BallFunction:
    rule = _arb(name)
    return lambda x: at_zero() if x == 0 else rule(1 / x)


def _floor(x: Ball) -> Ball:
    if type(x) is acb:
        return acb(x.real.floor(), x.imag.floor())
    return fmpq(x.floor()) if type(x) is fmpq else x.floor()


def _sign(x: Ball) -> Ball:
    if type(x) is acb:
        return x / abs(x)
    return UNKNOWN if (side := sign(x)) is None else fmpq(side)


def _heaviside(x: Ball, at_zero: Ball) -> Ball:
    return {-1: ZERO, 0: at_zero, 1: ONE, None: UNKNOWN}[sign(x)]


def _greater(a: Ball, b: Ball) -> Ball:
    if acb in (type(a), type(b)):
        return UNKNOWN
    return a if a >= b else b if b > a else arb(a).max(arb(b))


def _atan2(y: Ball, x: Ball) -> Ball:
    if acb in (type(y), type(x)) or (x == 0 and y == 0):
        return UNKNOWN
    return arb.atan2(arb(y), arb(x))


def _mod(x: Ball, y: Ball) -> Ball:
    if acb in (type(x), type(y)) or y == 0:
        return UNKNOWN
    return x - y * simplest(_floor(x / y))


def _rising(x: Ball, k: Ball) -> Ball:
    if is_integer(k) and k < 0:
        return 1 / acb(x + k).rising(acb(-k))
    return acb(x).rising(acb(k))


def _binomial(n: Ball, k: Ball) -> Ball:
    if is_integer(k):
        return ZERO if k < 0 else _rising(n - k + 1, k) / acb(k + 1).gamma()
    return acb(n + 1).gamma() * acb(k + 1).rgamma() * acb(n - k + 1).rgamma()


def _hurwitz(s: Ball, a: Ball = ONE) -> Ball:
    if a == 1:
        return acb(s).zeta()
    _require_few_terms(a, s)
    return acb(s).zeta(acb(a))


def _require_few_terms(a: Ball, s: Ball = ONE) -> None:
    """Arb sums ζ(s, a) term by term from a negative a, and needs as many terms for a large s."""
    if acb(a).real < -MAX_HURWITZ or abs(s) > MAX_HURWITZ // 10:
        raise LimitExceeded(
            f"a zeta or polygamma function is past the limit of {-MAX_HURWITZ} for its argument, "
            f"or of {MAX_HURWITZ // 10} for its order"
        )


def _polygamma(n: Ball, x: Ball) -> Ball:
    if not is_integer(n) or n < 0:
        return NotImplemented
    if n > 0:
        _require_few_terms(x)
    return acb(x).polygamma(acb(n))


def _harmonic(n: Ball, m: Ball = ONE) -> Ball:
    if n == 0:
        return ZERO
    if m == 1:
        return acb(n + 1).digamma() + arb.const_euler()
    return -_hurwitz(m, n + 1) + _hurwitz(m)


def _lambert(x: Ball, branch: Ball = ZERO) -> Ball:
    return acb(x).lambertw(int(branch.p)) if is_integer(branch) else UNKNOWN


def _spherical(name: str) -> BallFunction:
    rule = _arb(name)
    return lambda n, x: (arb.pi() / 2).sqrt() / acb(x).sqrt() * rule(n + fmpq(1, 2), x)


def _polynomial(name: str) -> BallFunction:
    rule = _arb(name)
    return lambda n, *rest: rule(n, *rest) if is_integer(n) and n >= 0 else NotImplemented


def _beta(a: Ball, b: Ball | None = None) -> Ball:
    b = a if b is None else b
    return acb(a).gamma() * acb(b).gamma() * acb(a + b).rgamma()


def hyper(upper: list[Ball], lower: list[Ball], z: Ball) -> Ball:
    """Return the generalised hypergeometric function."""
    a, b = [*map(acb, upper)], [*map(acb, lower)]
    if any(is_integer(x) and x <= 0 for x in lower):
        return NotImplemented  # The series may still end before it meets this pole.
    if special := {(0, 1): acb.hypgeom_0f1, (1, 1): acb.hypgeom_1f1}.get((len(a), len(b))):
        return special(acb(z), *a, *b)
    if (len(a), len(b)) == (2, 1):
        # Arb takes limits where these are whole, which it cannot see from rounded parameters.
        (p, q), (r,) = upper, lower
        whole = {"ab": p - q, "ac": p - r, "bc": q - r, "abc": p + q - r}
        return acb(z).hypgeom_2f1(*a, *b, **{k: is_integer(x) for k, x in whole.items()})
    # Near the edge of its disc, the plain series that Arb would sum is too slow.
    converges = len(a) <= len(b) or (len(a) == len(b) + 1 and abs(acb(z)) < 0.9)
    return acb(z).hypgeom(a, b) if converges else NotImplemented


def _same_names(names: str) -> dict[type, BallFunction]:
    """Return the functions that Arb calls as SymPy does, but for capitals."""
    return {getattr(sympy, name): _arb(name.lower()) for name in names.split()}


_log = _arb("log")

ELEMENTARY: dict[type, BallFunction] = {
    **_same_names("exp sin cos tan cot sec csc sinh cosh tanh coth sech csch sinc"),
    **_same_names("asin acos atan asinh acosh atanh"),
    sympy.log: lambda x, base=None: _log(x) if base is None else _log(x) / _log(base),
    sympy.acot: _of_reciprocal("atan", lambda: arb.pi() / 2),
    sympy.acoth: _of_reciprocal("atanh", lambda: acb(0, arb.pi() / 2)),
    sympy.asec: _of_reciprocal("acos"),
    sympy.acsc: _of_reciprocal("asin"),
    sympy.asech: _of_reciprocal("acosh"),
    sympy.acsch: _of_reciprocal("asinh"),
    sympy.atan2: _atan2,
    sympy.Abs: abs,
    sympy.re: lambda x: x.real if type(x) is acb else x,
    sympy.im: lambda x: x.imag if type(x) is acb else ZERO,
    sympy.conjugate: lambda x: x.conjugate() if type(x) is acb else x,
    sympy.arg: lambda x: UNKNOWN if x == 0 else acb(x).arg(),
    sympy.sign: _sign,
    sympy.floor: _floor,
    sympy.ceiling: lambda x: -_floor(-x),
    sympy.frac: lambda x: x - _floor(x),
    sympy.Mod: _mod,
    sympy.Heaviside: _heaviside,
    sympy.DiracDelta: lambda x, order=ZERO: ZERO if sign(x) else UNKNOWN,
    sympy.KroneckerDelta: lambda i, j: ONE if i == j else ZERO if i != j else UNKNOWN,
    sympy.Max: lambda *xs: reduce(_greater, xs),
    sympy.Min: lambda *xs: -reduce(_greater, (-x for x in xs)),
    sympy.UnevaluatedExpr: lambda x: x,
}

SPECIAL: dict[type, BallFunction] = {
    **_same_names("gamma erf erfc erfi erfinv erfcinv expint Ei Si Ci Shi li polylog elliptic_k"),
    sympy.loggamma: _arb("lgamma"),
    sympy.factorial: lambda x: acb(x + 1).gamma(),
    sympy.RisingFactorial: _rising,
    sympy.FallingFactorial: lambda x, k: _rising(x - k + 1, k),
    sympy.binomial: _binomial,
    sympy.beta: _beta,
    sympy.polygamma: _polygamma,
    sympy.harmonic: _harmonic,
    sympy.lowergamma: _arb("gamma_lower"),
    sympy.uppergamma: _arb("gamma_upper"),
    sympy.fresnels: _arb("fresnel_s"),
    sympy.fresnelc: _arb("fresnel_c"),
    sympy.Chi: lambda x: acb(x).chi(),
    sympy.Li: lambda x: acb(x).li(offset=True),
    sympy.besselj: _arb("bessel_j"),
    sympy.bessely: _arb("bessel_y"),
    sympy.besseli: _arb("bessel_i"),
    sympy.besselk: _arb("bessel_k"),
    sympy.jn: _spherical("bessel_j"),
    sympy.yn: _spherical("bessel_y"),
    sympy.airyai: _arb("airy_ai"),
    sympy.airybi: _arb("airy_bi"),
    sympy.airyaiprime: lambda x: acb(x).airy_ai(derivative=1),
    sympy.airybiprime: lambda x: acb(x).airy_bi(derivative=1),
    sympy.zeta: _hurwitz,
    sympy.LambertW: _lambert,
    sympy.elliptic_f: lambda phi, m: acb.elliptic_f(acb(phi), acb(m)),
    sympy.elliptic_e: lambda x, m=None: (
        acb(x).elliptic_e() if m is None else acb.elliptic_e_inc(acb(x), acb(m))
    ),
    sympy.legendre: lambda n, x: acb(x).legendre_p(acb(n)),
    sympy.chebyshevt: _polynomial("chebyshev_t"),
    sympy.chebyshevu: _polynomial("chebyshev_u"),
    sympy.gegenbauer: _polynomial("gegenbauer_c"),
    sympy.jacobi: _polynomial("jacobi_p"),
    sympy.hermite: _polynomial("hermite_h"),
    sympy.laguerre: _polynomial("laguerre_l"),
    sympy.assoc_laguerre: _polynomial("laguerre_l"),
}

FUNCTIONS = ELEMENTARY | SPECIAL

MAX_ORDERS: dict[type, int] = {
    sympy.polylog: 1000,
    **dict.fromkeys([sympy.gegenbauer, sympy.jacobi], 10**4),
    **dict.fromkeys([sympy.zeta, sympy.polygamma, sympy.lowergamma, sympy.uppergamma], 10**5),
    **dict.fromkeys([sympy.expint, sympy.bessely, sympy.besselk, sympy.jn, sympy.yn], 10**5),
}
"""Limits on the first argument where Arb's time grows with it. Elsewhere Arb gives up quickly."""

CONSTANTS: dict[sympy.Basic, Callable[[], Ball]] = {
    sympy.pi: arb.pi,
    sympy.E: arb.const_e,
    sympy.I: lambda: acb(0, 1),
    sympy.EulerGamma: arb.const_euler,
    sympy.Catalan: arb.const_catalan,
    sympy.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    sympy.oo: arb.pos_inf,
    -sympy.oo: arb.neg_inf,
    sympy.zoo: arb.nan,
    sympy.nan: arb.nan,
}
