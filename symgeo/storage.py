"""Opening pickles of any release, and the names under which private parts are pickled.

A public class pickles under its public name. A private class or function that is part of a public
object pickles as an attribute of this module. So neither name depends on the layout of the source.
"""

from __future__ import annotations

import os
import pickle
from contextlib import nullcontext
from functools import cache
from importlib import import_module
from typing import IO, Any

from symgeo.errors import SymgeoError, brief

PARTS = {
    "AngularGaussian": "symgeo.distributions.samplers",
    "ArrayFormula": "symgeo.formula.formula",
    "BundleArrayFormula": "symgeo.frames.bundle_formulas",
    "BundleFormula": "symgeo.frames.bundle_formulas",
    "Completion": "symgeo.distributions.samplers",
    "FisherPosterior": "symgeo.regression.bayes.conjugate",
    "Jet": "symgeo.regression.losses",
    "MeanSubject": "symgeo.risk.unevaluated",
    "MixedUnits": "symgeo.shapes.landmarks",
    "NormalPosterior": "symgeo.regression.bayes.posterior",
    "PairFormula": "symgeo.regression.families.map_family",
    "Pairs": "symgeo.regression.pairs",
    "Paths": "symgeo.frames.paths.extremals",
    "PiecewisePrior": "symgeo.risk.minimax",
    "Problem": "symgeo.risk.problem",
    "Residues": "symgeo.closed_forms.residues",
    "Rowwise": "symgeo._core.callbacks",
    "SeriesPrior": "symgeo.risk.minimax",
    "Space": "symgeo._core.space",
    "TabulatedPosterior": "symgeo.regression.bayes.posterior",
    "matrix_family": "symgeo.regression.families.matrices",
    "may_have": "symgeo.formula.conditions",
    "squared_distance": "symgeo.regression.families.parametric",
    "unevaluated_condition": "symgeo.formula.conditions",
    "write_vectors": "symgeo.regression.pairs",
}
"""The module that now defines each private part."""

_PACKAGES = "closed_forms", "distributions", "errors", "frames", "regression", "shapes", "tables"
_RENAMED = {
    "Fisher": "FisherPosterior",
    "Normal": "NormalPosterior",
    "Tabulated": "TabulatedPosterior",
    "_Grouped": "BundleFormula",
    "_GroupedArray": "BundleArrayFormula",
    "_Subject": "MeanSubject",
    "_may_have": "may_have",
    "_squared_distance": "squared_distance",
    "_unevaluated": "unevaluated_condition",
}
"""The parts that version 0.2.0 pickled under another name."""


def __getattr__(name: str) -> Any:
    if name not in PARTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(PARTS[name]), name)


def load(file: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Open a pickle that any released version of symgeo wrote.

    As with `pickle.load`, the file can run any code, so open only those that you trust.

    Parameters
    ----------
    file : path or binary file
        A pickle, which may hold symgeo's objects within any others. An open file is read up to
        the end of one pickle, and is left open.

    Returns
    -------
    object
        What was pickled.

    Raises
    ------
    SymgeoError
        If the file is no pickle or is cut short, or holds a class that this version lacks.
    OSError
        If the path cannot be opened.

    Examples
    --------
    >>> import io, pickle, symgeo as sg
    >>> sg.load(io.BytesIO(pickle.dumps(sg.Sphere(3))))
    Sphere(3)
    """
    is_path = isinstance(file, str | os.PathLike)
    if not is_path and not (hasattr(file, "read") and isinstance(file.read(0), bytes)):
        reason = f"file must be a path or a file that is open in binary mode, not {brief(file)}"
        raise SymgeoError(reason, argument="file")
    with open(file, "rb") if isinstance(file, str | os.PathLike) else nullcontext(file) as source:
        try:
            return _Unpickler(source).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise SymgeoError(f"file is not a whole pickle: {error}", argument="file") from error


class _Unpickler(pickle.Unpickler):
    """Finds each class by its name. Version 0.2.0 also wrote the module that defined it then."""

    def find_class(self, module: str, name: str) -> Any:
        top, package, *_ = (*module.split("."), "")
        if top != "symgeo":
            return super().find_class(module, name)
        if (module, name) == ("symgeo.formula.expansion", "Expansion"):
            return _early_expansion()
        name = _RENAMED.get(name, name)
        home = __name__ if name in PARTS else f"symgeo.{package}" if package in _PACKAGES else top
        try:
            return super().find_class(home, name)
        except AttributeError:
            reason = f"file holds {module}.{name}, which this version lacks; a later one wrote it"
            raise SymgeoError(reason, argument="file") from None


@cache
def _early_expansion() -> type:
    """Return a reader of version 0.2.0's Expansions, among which only a name marked one kind."""
    from symgeo.formula import Expansion
    from symgeo.risk import ProjectionRisk

    class EarlyExpansion(Expansion):
        def __setstate__(self, state: dict[str, Any]) -> None:
            self.__dict__.update(state)
            kind: Any = ProjectionRisk if state["name"] == "projection_risk" else Expansion
            self.__class__ = kind

    return EarlyExpansion
