"""From the words of a command line to a manifold."""

from __future__ import annotations

import difflib
import inspect
import re
from dataclasses import dataclass
from typing import Any

import sympy

import symgeo as sg
from symgeo.errors import SymgeoError
from symgeo.formula import parse_expression
from symgeo.manifolds.interface import Submanifold


@dataclass(frozen=True)
class Entry:
    """A constructor, the words that stand for missing arguments, and a small case to check."""

    constructor: str
    symbolic: str
    small: str
    points: str

    @property
    def parameters(self) -> list[str]:
        """The names of the arguments that are given by position."""
        names = inspect.signature(getattr(sg, self.constructor)).parameters
        return [name for name in names if name not in ("field", "multiplicities")]


_TURN = "[[0,-1,0],[1,0,0],[0,0,0]]"
FAMILIES = {
    "sphere": Entry("Sphere", "n", "4 2", "vectors of one length"),
    "stiefel": Entry("Stiefel", "n k", "5 2", "orthonormal n×k frames"),
    "scaled-stiefel": Entry("ScaledStiefel", "n a,b", "3 2,1", "frames with xᵀx = τ²"),
    "grassmannian": Entry("Grassmannian", "n k", "5 2", "projectors of rank k"),
    "isospectral": Entry("Isospectral", "a,b,c", "3,1,0", "fixed eigenvalues"),
    "singular-value-orbit": Entry(
        "SingularValueOrbit", "n k a,b", "2 3 2,1", "fixed singular values"
    ),
    "takagi-orbit": Entry("TakagiOrbit", "a,b", "2,1", "the same, complex symmetric"),
    "lagrangian-grassmannian": Entry("LagrangianGrassmannian", "n", "3", "U(n)/O(n), Sp(n)/U(n)"),
    "isotropic-grassmannian": Entry("IsotropicGrassmannian", "n k", "3 2", "real k-planes in ℂⁿ"),
    "complex-structures": Entry("ComplexStructures", "n", "3", "SO(2n)/U(n)"),
    "quaternionic-structures": Entry("QuaternionicStructures", "n", "2", "SU(2n)/Sp(n)"),
    "o": Entry("O", "n", "3", "orthogonal matrices"),
    "so": Entry("SO", "n", "3", "rotations"),
    "u": Entry("U", "n", "3", "unitary matrices"),
    "su": Entry("SU", "n", "3", "the same, of determinant 1"),
    "sp": Entry("Sp", "n", "2", "quaternion unitary matrices"),
    "adjoint-orbit": Entry(
        "AdjointOrbit",
        "so3 [[0,-a,0],[a,0,0],[0,0,0]]",
        f"so3 {_TURN}",
        "conjugates of a skew matrix",
    ),
    "orbit": Entry(
        "Orbit",
        "[[[0,-1,0,0],[1,0,0,0],[0,0,0,-2],[0,0,2,0]]] a,0,b,0",
        "",
        "any compact group's orbit",
    ),
}
_LISTS = ("scales", "eigenvalues", "values", "point")
_ALIASES = {
    "lagrangian": "lagrangian-grassmannian",
    "isotropic": "isotropic-grassmannian",
    "flag": "isospectral",
}
_QUICK_CHECK, _QUICK_HIGHER_CHECK = 40, 18
"""The ambient dimensions in which a check is quick: to order 4, and past it."""
_GROUPS = ("o", "so", "u", "su", "sp")


def _key(name: str) -> str:
    return re.sub("[-_ ]|orbit$", "", name.lower()) or "orbit"


class Request:
    """A family with its arguments. ``symbols`` maps their names to what the user gave for them."""

    def __init__(
        self,
        name: str,
        words: list[str],
        field: str | None = None,
        multiplicities: str | None = None,
    ) -> None:
        for word in (name, *words):
            if word.startswith("--"):
                raise SymgeoError(f"there is no option {word}")
        known = {_key(key): key for key in FAMILIES} | _ALIASES
        if _key(name) not in known:
            close = difflib.get_close_matches(name.lower(), FAMILIES, n=1)
            hint = f"did you mean {close[0]}?" if close else "symgeo derive lists them"
            raise SymgeoError(f"there is no family {name!r}; {hint}")
        self.name, self.field = known[_key(name)], field
        self.family = FAMILIES[self.name]
        names, constructor = self.family.parameters, getattr(sg, self.family.constructor)
        if names[-1] in _LISTS and len(words) > len(names):
            last = ",".join(word.strip(",") for word in words[len(names) - 1 :])
            words = [*words[: len(names) - 1], last]
        if len(words) > len(names):
            raise SymgeoError(f"{self.name} takes {', '.join(names)}, but got {' '.join(words)}")
        words = words + self.family.symbolic.split()[len(words) :]
        arguments = {name: _read(name, word) for name, word in zip(names, words, strict=False)}
        options: dict[str, Any] = {}
        if field is not None:
            options["field"] = field
        if multiplicities is not None:
            options["multiplicities"] = _read("values", multiplicities)
        for option in options.keys() - inspect.signature(constructor).parameters.keys():
            if options.pop(option) != constructor(**arguments).backend.space.field:
                raise SymgeoError(f"{self.name} has no choice of {option}")
        self.manifold: Submanifold = constructor(**arguments, **options)
        self.symbols = {name: x for name, x in arguments.items() if isinstance(x, sympy.Expr)}

    def concrete(self, command: str) -> Submanifold:
        """Return the manifold, or raise if it still has symbols."""
        if self.manifold.free_symbols:
            example = f"symgeo {command} {self.name} {self.family.small}"
            raise SymgeoError(f"a numerical check needs numbers for all sizes, as in: {example}")
        return self.manifold

    def small_case(self, order: int) -> Submanifold:
        """Return this manifold if it is quick to check, and otherwise a small one of its family."""
        manifold = self.manifold
        names = sorted(symbol.name for symbol in manifold.free_symbols)
        usual = dict(zip(self.family.symbolic.split(), self.family.small.split(), strict=False))
        trials: list[dict[str, Any]] = [
            {name: usual.get(name, len(names) - i) for i, name in enumerate(names)},
            {name: i + 1 for i, name in enumerate(names)},
            {name: len(names) + 2 - i for i, name in enumerate(names)},
        ]
        most = _QUICK_CHECK if order <= 4 else _QUICK_HIGHER_CHECK
        for values in trials:
            try:
                candidate = manifold.subs(**values) if values else manifold
            except SymgeoError:
                continue
            if candidate.backend.space.dim <= most or not self.family.small:
                return candidate
        return Request(self.name, self.family.small.split(), self.field).manifold


def _read(name: str, word: str) -> Any:
    if name == "group":
        match = re.fullmatch(r"([a-z]+)\(?(\d{1,9})\)?", word.lower())
        if not match or match[1] not in _GROUPS:
            raise SymgeoError(f"the group must be written like so3 or su2, not {word!r}")
        return getattr(sg, FAMILIES[match[1]].constructor)(int(match[2]))
    value = parse_expression(word, {"I": sympy.I}, new=_symbol)
    return [value] if name in _LISTS and not isinstance(value, list) else value


def _symbol(name: str) -> sympy.Symbol:
    if name in ("eps", "X", "U", "V", "W"):
        raise SymgeoError(f"the name {name} is in use in the formulas; choose another")
    return sympy.Symbol(name, real=True)
