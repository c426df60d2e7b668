"""Statistics on curved spaces: derive once in SymPy, evaluate anywhere, and check every formula."""

import pkgutil as _pkgutil

import lazy_loader as _lazy_loader

__version__ = "0.2.0"

# The stub beside this file lists the public names. Each is imported on first use.
__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names} - {module.name for module in _pkgutil.iter_modules(__path__)})
