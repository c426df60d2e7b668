"""The book's samples of landmarks and their reference values. Without them a test skips."""

import json

from symgeo import shapes
from tests.shared import shared

FILES = {
    "mouse": "mouse_t2_vertebrae",
    "gorilla": "gorilla_skulls",
    "microfossil": "microfossil_triangles",
    "digit3": "digit3",
}
REAL = [
    *(f"mouse_{group}" for group in ("control", "large", "small", "all")),
    *("gorilla_female", "gorilla_male", "microfossil", "digit3"),
]


def real(name):
    """Return one of the book's samples, or skip."""
    study, _, group = name.partition("_")
    data = shapes.read_landmarks(shared(f"data/{FILES[study]}.csv"))
    return data if group in ("", "all") else data.groups("group")[group]


def reference(*keys):
    """Return an entry of the reference values, or skip."""
    entry = json.loads(shared("reference/shapes.json").read_text())
    for key in keys:
        entry = entry[key]
    return entry
