"""LaTeX that compiles under pdflatex with amsmath alone, and fits the line."""

from symgeo.formula.latex.lines import SEPARATOR, fitted
from symgeo.formula.latex.names import name_as_latex

__all__ = ["SEPARATOR", "fitted", "name_as_latex"]
