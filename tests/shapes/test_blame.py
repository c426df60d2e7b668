"""An error is of the right kind, and names the argument at fault."""

import numpy as np
import pytest

from symgeo import SymgeoError, shapes, tables
from symgeo.errors import NotUnique
from tests.shapes.samples import sample

X = sample(6, 4, 2)
OPPOSITE = shapes.triangle_from_sphere([[0, 0, 1], [0, 0, -1]])
DATA = shapes.Landmarks(X, list("abcdef"), source="wings.tps")
TABLE = tables.parse_table("id,x\na,1\nb,two\n")


@pytest.mark.parametrize(
    ("call", "kind", "argument"),
    [
        (lambda: shapes.procrustes_mean(shapes.Landmarks(OPPOSITE, ["a", "b"])), NotUnique, "x"),
        (lambda: shapes.procrustes_fit(*OPPOSITE), NotUnique, "x"),
        (lambda: shapes.tangent_coordinates(*OPPOSITE), NotUnique, "x"),
        (lambda: shapes.shape_distance(X, X * np.nan), SymgeoError, "b"),
        (lambda: shapes.shape_distance(X, X, "chordal"), SymgeoError, "kind"),
        (lambda: shapes.goodall_anova(X, X[0]), SymgeoError, "samples"),
        (lambda: shapes.goodall_test(X, X, progress=1), SymgeoError, "progress"),
        (lambda: shapes.fit_bingham(DATA[:2]), SymgeoError, "x"),
        (lambda: shapes.fit_watson(X).region(95), SymgeoError, "level"),
        (lambda: shapes.size_and_shape_mean(X, np.negative), SymgeoError, "penalty"),
        (lambda: shapes.analyse(DATA, "sex"), SymgeoError, "by"),
        (lambda: tables.parse_table("a,b\n1,2\n3\n4,5\n"), SymgeoError, "text"),
        (lambda: TABLE.text("y"), SymgeoError, "column"),
        (lambda: TABLE.numbers(["x"]), SymgeoError, "columns"),
    ],
)
def test_calls(call, kind, argument):
    with pytest.raises(SymgeoError) as caught:
        call()
    assert (type(caught.value), caught.value.argument) == (kind, argument)


@pytest.mark.parametrize(
    ("text", "options", "argument"),
    [
        ("LM=3\n0 0\n1 one\n2 0\n", {}, "path"),
        ("", {}, "path"),
        ("LM=3\n0 0\n1 1\n2 0\n", {"dimension": 3}, "dimension"),
        ("LM=3\n0 0\n1 1\n2 0\n", {"order": "yx"}, "order"),
        ("LM=3\n0 0\n1 1\n2 0\n", {"encoding": "runes"}, "encoding"),
    ],
)
def test_files(tmp_path, text, options, argument):
    (path := tmp_path / "wings.txt").write_text(text)
    with pytest.raises(SymgeoError) as caught:
        shapes.read_landmarks(path, **options)
    assert caught.value.argument == argument
