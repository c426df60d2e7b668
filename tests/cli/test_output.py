"""The printing that the commands share."""

import json

import mpmath
import numpy as np

from symgeo.cli import output


def test_json_is_valid_and_keeps_every_digit(capsys):
    context = mpmath.MPContext()
    context.dps = 30
    third = context.mpf(1) / 3
    output.print_json(
        {
            "array": np.array([[0.1, np.nan], [np.inf, -np.inf]]),
            "scalars": (np.int64(3), np.True_, np.float32("inf"), np.float64(0.1), None),
            "by power": {2: third, np.int64(4): np.array([third])},
        }
    )
    assert json.loads(capsys.readouterr().out) == {
        "array": [[0.1, None], [None, None]],
        "scalars": [3, True, None, 0.1, None],
        "by power": {"2": "0." + "3" * 30, "4": ["0." + "3" * 30]},
    }


def test_text_is_neither_markup_nor_control_characters(capsys):
    output.print_line("[red]a\x1b", bold=True, indent=2)
    output.print_table(output.table(["name", "n"], [["[red]a\x1b", "9" * 200]]), fold=False)
    line, *_, row = capsys.readouterr().out.splitlines()
    assert (line, row.split()) == (r"  [red]a\x1b", [r"[red]a\x1b", "9" * 200])


def test_figures_and_lists():
    assert list(map(output.figure, [0.123456, 12345.6, 2e7])) == ["0.1235", "12346", "2e+07"]
    assert output.listed(range(5), 2) == "0, 1 and 3 more"
