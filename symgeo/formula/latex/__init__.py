"""LaTeX that compiles under pdflatex with amsmath alone, and fits the line."""

from symgeo._lazy import lazy_names

__all__, __getattr__ = lazy_names(
    globals(), {"lines": ["SEPARATOR", "fitted"], "names": ["name_as_latex"]}
)
