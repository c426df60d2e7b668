"""The names under which classes pickle, which do not depend on the layout of the source."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")


def stored_in(module: str) -> Callable[[T], T]:
    """Make a class or a function pickle as an attribute of a module whose name never changes.

    That is the package from which users import it, or ``symgeo.storage`` for a private part of a
    public object. ``_source_module`` keeps the module that defines it.
    """
    if module not in sys.modules:  # cloudpickle, as in joblib and dask, would copy the definition.
        import_module(module)

    def rename(definition: Any) -> Any:
        definition._source_module, definition.__module__ = definition.__module__, module
        return definition

    return rename
