"""Public names that are imported on first use, so that importing a package costs nothing."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def lazy_names(
    namespace: dict[str, Any], homes: dict[str, list[str]]
) -> tuple[list[str], Callable[[str], Any]]:
    """Return a package's ``__all__`` and ``__getattr__``, from the names in each of its modules."""
    package = namespace["__name__"]
    modules = {name: module for module, names in homes.items() for name in names}

    def load(name: str) -> Any:
        if name in modules:
            namespace[name] = getattr(import_module(f"{package}.{modules[name]}"), name)
            return namespace[name]
        if name[0] != "_" and any(name == m.name for m in iter_modules(namespace["__path__"])):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    namespace["__dir__"] = lambda: sorted({*modules, *namespace})
    return sorted(modules), load
