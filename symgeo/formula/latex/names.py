"""The names of symbols and functions in LaTeX. What is not plain mathematics stays text."""

from __future__ import annotations

import re
import unicodedata
from itertools import groupby

from sympy.printing.pretty.pretty_symbology import greek_unicode

TEXT_CHARACTERS = 20
"""The most characters in one piece of text, so that a line can break inside a long name."""

_LIKE_LATIN = "Alpha Beta Epsilon Zeta Eta Iota Kappa Mu Nu Omicron omicron Rho Tau Chi"
"""The Greek letters for which LaTeX has no command."""
_OF_CHARACTER = {
    letter: name.replace("amda", "ambda")
    for name, letter in greek_unicode.items()
    if name not in _LIKE_LATIN.split()
} | {
    "ε": "varepsilon",
    "ϵ": "epsilon",
    "ϑ": "vartheta",
    "φ": "varphi",
    "ϕ": "phi",
    "µ": "mu",
    "ϱ": "varrho",
    "ϖ": "varpi",
    "ς": "varsigma",
    "ℓ": "ell",
    "ℏ": "hbar",
    "ħ": "hbar",
}
COMMANDS = frozenset(_OF_CHARACTER.values())
"""The letters that LaTeX knows by name."""
_ALIASES = _OF_CHARACTER | {"eps": "varepsilon", "lamda": "lambda", "Lamda": "Lambda"}

_WORD = rf"(?:[A-Za-z]+|[{''.join(_OF_CHARACTER)}])"
_MATHEMATICAL = re.compile(rf"({_WORD})([0-9]*)((?:_(?:[A-Za-z0-9]+|{_WORD}))*)")
_TYPED = re.compile(r"\\([A-Za-z]+)(?:_([A-Za-z0-9])|_\{([A-Za-z0-9,]+)\})?")
_ACCENTED = re.compile(r"(.+?)(ddot|dot|hat|bar|tilde|vec)")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_ESCAPES = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
}
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
"""The accents that the default fonts can put on a Latin letter."""


def name_as_latex(name: str) -> str:
    r"""Return a name as a letter with subscripts where it is one, and otherwise as text.

    >>> print(name_as_latex("θ₁"), name_as_latex("x_max"), name_as_latex("5% of α"))
    \theta_{1} x_{max} \text{5\% of }\alpha
    """
    if (typed := _TYPED.fullmatch(name)) and typed[1] in COMMANDS:
        index = typed[2] or typed[3]
        return f"\\{typed[1]}" + (f"_{{{index}}}" if index else "")
    plain = _MATHEMATICAL.fullmatch(name.translate(_SUBSCRIPTS))
    if plain and len(name) <= TEXT_CHARACTERS:
        indices = " ".join(map(_word, filter(None, [plain[2], *plain[3].split("_")])))
        return _word(plain[1]) + (f"_{{{indices}}}" if indices else "")
    pieces = []
    for in_math, run in groupby(unicodedata.normalize("NFC", " ".join(name.split())), _is_math):
        if in_math:
            pieces += [_word(c) if c in _OF_CHARACTER else f"{{{c}}}" for c in run]
            continue
        text = "".join(c if _is_in_font(c) else f"[U+{ord(c):04X}]" for c in run)
        for i in range(0, len(text), TEXT_CHARACTERS):
            escaped = "".join(_ESCAPES.get(c, c) for c in text[i : i + TEXT_CHARACTERS])
            pieces.append(rf"\text{{{escaped}}}")
    return "".join(pieces) or r"\text{}"


def _word(word: str) -> str:
    if (command := _ALIASES.get(word, word)) in COMMANDS:
        return f"\\{command}"
    if (parts := _ACCENTED.fullmatch(word)) and (len(parts[1]) == 1 or parts[1] in COMMANDS):
        return f"\\{parts[2]}{{{_word(parts[1])}}}"
    return word


def _is_math(character: str) -> bool:
    return character in _OF_CHARACTER or character in "<>|"


def _is_in_font(character: str) -> bool:
    parts = unicodedata.normalize("NFD", character)
    in_range = parts[0].isascii() and ord(character) < 0x180 and set(parts[1:]) <= set(_ACCENTS)
    return (in_range and character.isprintable()) or character in "ßæøœłÆØŒŁ"
