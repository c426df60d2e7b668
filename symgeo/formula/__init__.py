"""The gateway from SymPy to numbers and to code.

Each name in ``__init__.pyi`` is imported on first use, so a command loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
