"""LaTeX that compiles under pdflatex with amsmath alone, and fits the line."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
