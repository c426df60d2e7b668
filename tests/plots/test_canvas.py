"""What every picture starts from."""

import sys

import pytest

import symgeo
from symgeo.plots.canvas import figure


def test_a_plot_without_matplotlib_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(symgeo.SymgeoError, match="pip install matplotlib"):
        figure(1, 1)
