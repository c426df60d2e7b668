"""What the names in a header say about directions: which columns go together, and as what."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symgeo.tables import plain_name


class System(NamedTuple):
    """A way to name the coordinates of a direction. The rest of each name says which direction."""

    axes: tuple[str, ...]
    """A pattern for each coordinate. Of two angles, that from the equator comes first."""
    terms: tuple[str, str] = ("latitude", "longitude")
    """What a report calls the angles."""


_DECLINATION = "declination|declin|decl|dec"
_INCLINATION = "inclination|inclin|incl|inc"
_MAGNETIC = "inclination", "declination"
GEOGRAPHIC = System(("(?<!co)(?<!co )lat(?:itude)?", "lon(?:g(?:itude)?)?|lng"))
# A declination is a latitude beside a right ascension, and a longitude beside an inclination.
ANGLES = (
    GEOGRAPHIC,
    System((rf"{_DECLINATION}|\bde", r"right ?asc(?:ension)?|\bra|ra\b")),
    System((_INCLINATION, _DECLINATION), _MAGNETIC),
    System(("plunge", "trend"), ("plunge", "trend")),
)
_INITIALS = System((r"\bi|i\b", r"\bd|d\b"), _MAGNETIC)
_VECTORS = tuple(System(tuple(rf"\b{a}|{a}\b" for a in axes)) for axes in ("xyz", "uvw"))
_NUMBERED = System(("1", "2", "3"))

_UNITS = {
    "degrees": r"°|º|\bdeg(?:rees?|s)?\b",
    "radians": r"\brad(?:ians?|s)?\b",
    "hours": r"\b(?:hours?|hrs?)\b|[(\[] ?h ?[)\]]",
}
_LENGTH = r"[(\[] ?[mcμunk]?m ?[)\]]"
_OTHER_ANGLE = re.compile(r"co ?lat|\b(?:strike|theta|phi|θ|φ|zenith|polar|pol)\b")
_ERROR = re.compile(r"\b(?:err(?:or)?|sd|std|sig(?:ma)?|unc(?:ertainty)?)\b")
"""The labels of columns that hold a direction's errors, and not another direction."""
_FIRST = re.compile(r"\b(?:from|source|src|before|old|start|initial|original|input|pre)\b|^[ax]$")
_SECOND = re.compile(
    r"\b(?:to|target|dest(?:ination)?|dst|after|new|end|final|rotated|output|post)\b|^[by]$"
)
_IN_SITU = re.compile(r"\b(?:g|geo(?:graphic)?|is|in ?situ)\b")
"""Palaeomagnetic directions as they were measured, before the correction for tilt."""


class Direction(NamedTuple):
    """Columns in the order of their system's axes, and what their names share."""

    columns: list[int]
    system: System
    label: str = ""

    @property
    def doubtful(self) -> bool:
        """Whether the names may mean something else, as ph1, ph2, ph3 or dDec, dInc do."""
        return self.system == _NUMBERED or self.label in ("d", "delta", "e", "se")


def _spaced(name: str) -> str:
    """Return a name in lower case, with its words and numbers apart: decGeo2 is ``dec geo 2``."""
    name = unicodedata.normalize("NFKC", name.replace("º", "°"))[:200]
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)", " ", name).casefold()


def words(name: str) -> str:
    """Return the words of a name, without its unit."""
    bare = re.sub("|".join([*_UNITS.values(), _LENGTH]), " ", _spaced(name))
    return " ".join(re.findall(r"\w+", bare))


def unit_of(name: str) -> str | None:
    """Return the unit of angle that a name states."""
    return next((unit for unit, sign in _UNITS.items() if re.search(sign, _spaced(name))), None)


def named_directions(names: Mapping[int, str]) -> list[list[Direction]]:
    """Return the sets of columns whose names differ only in the coordinate, system by system."""
    worded = {j: words(name) for j, name in names.items()}
    found = []
    for system in *ANGLES, _INITIALS, *_VECTORS:
        found.append(list(_directions(worded, system)))
        taken = {j for direction in found[-1] for j in direction.columns}
        worded = {j: name for j, name in worded.items() if j not in taken}
    found.append(list(_numbered_directions(worded)))
    return [sorted(each, key=lambda direction: min(direction.columns)) for each in found if each]


def _directions(worded: Mapping[int, str], system: System) -> Iterator[Direction]:
    sets: dict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in system.axes])
    labels: dict[str, str] = {}
    for axis, pattern in enumerate(map(re.compile, system.axes)):
        for j, name in worded.items():
            for match in pattern.finditer(name):
                rest = f"{name[: match.start()]} {name[match.end() :]}".split()
                labels.setdefault(key := "".join(rest), " ".join(rest))
                sets[key][axis].append(j)
    for key, lists in sets.items():
        # A name that comes twice belongs to the first direction, and then to the second.
        for columns in zip(*map(dict.fromkeys, lists), strict=False):
            if len(set(columns)) == len(columns) and not _ERROR.search(labels[key]):
                yield Direction(list(columns), system, labels[key])


def _numbered_directions(worded: Mapping[int, str]) -> Iterator[Direction]:
    """Yield sets such as a1, a2, a3, if no fourth column continues them."""
    series: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for j, name in worded.items():
        if found := re.fullmatch(r"(.*?) ?(\d+)|(\d) (.*)", name):
            series[found[1] or found[4] or ""].append((found[2] or found[3], j))
    for label, members in series.items():
        numbers, columns = zip(*sorted(members), strict=True)
        if numbers in (("0", "1", "2"), ("1", "2", "3")):
            yield Direction(list(columns), _NUMBERED, label)


def angles_named(columns: list[int], names: tuple[str, ...]) -> Direction | None:
    """Return two columns as a direction, if their names say which angle is which."""
    if found := named_directions({j: names[j] for j in columns}):
        return found[0][0]
    worded = [words(names[j]) for j in columns]
    # Failing a pair of names, one will do, unless it is a declination.
    for least, systems in (2, ANGLES), (1, [GEOGRAPHIC, System((_INCLINATION, "$^"), _MAGNETIC)]):
        for system in systems:
            fits = [
                sum(
                    bool(re.search(rf"\b(?:{axis})\b", name))
                    for axis, name in zip(system.axes, worded[::step], strict=True)
                )
                for step in (1, -1)
            ]
            if max(fits) >= least and not min(fits):
                return Direction(columns if fits[0] else columns[::-1], system)
    return None


def is_angle(name: str) -> bool:
    """Say whether a name is that of an angle, and so not of a vector's entry."""
    known = "|".join(axis for system in ANGLES for axis in system.axes)
    return bool(re.search(rf"\b(?:{known})\b", words(name))) or is_other_angle(name)


def is_other_angle(name: str) -> bool:
    """Say whether a name is that of an angle which may be no latitude or longitude."""
    return bool(_OTHER_ANGLE.search(words(name)))


def is_placeholder(name: str) -> bool:
    """Say whether a name is one that R or pandas makes up, and so says nothing."""
    return bool(re.fullmatch(r"(?:[vx]|col(?:umn)?|var)?\d+|", plain_name(name)))


def source_first(a: Direction, b: Direction) -> tuple[Direction, Direction]:
    """Return two directions in the order that their labels show, or else as they come."""
    measured = [bool(_IN_SITU.search(each.label)) for each in (a, b)]
    if a.system.terms == _MAGNETIC and measured[0] != measured[1]:
        return (a, b) if measured[0] else (b, a)
    return (b, a) if _precedes(b.label, a.label) and not _precedes(a.label, b.label) else (a, b)


def _precedes(a: str, b: str) -> bool:
    if a.isdecimal() and b.isdecimal():
        return int(a) < int(b)
    return bool(_FIRST.search(a) or _SECOND.search(b) or not (a or _FIRST.search(b)))
