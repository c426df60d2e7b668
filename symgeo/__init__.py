"""Statistics on curved spaces: derive once in SymPy, evaluate anywhere, and check every formula."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "errors": ["SymgeoError"],
    "formula": ["Expansion", "Formula", "eps"],
    "manifolds.embedded": ["Embedded"],
    "manifolds.euclidean": ["Euclidean"],
    "manifolds.families.adjoint": ["AdjointOrbit"],
    "manifolds.families.generic": ["Orbit"],
    "manifolds.families.groups": ["O", "SO", "SU", "Sp", "U"],
    "manifolds.families.isospectral": ["Grassmannian", "Isospectral"],
    "manifolds.families.singular": [
        "IsotropicGrassmannian",
        "LagrangianGrassmannian",
        "SingularValueOrbit",
        "TakagiOrbit",
    ],
    "manifolds.families.sphere": ["Sphere"],
    "manifolds.families.stiefel": ["ScaledStiefel", "Stiefel"],
    "manifolds.families.structures": ["ComplexStructures", "QuaternionicStructures"],
    "manifolds.manifold": ["Manifold"],
    "manifolds.maps": ["Map"],
    "manifolds.metric": ["Metric"],
    "risk.asymptotics": ["verify_expansion"],
    "risk.bayes": ["bayes_risk", "projection_risk"],
    "risk.estimator": ["bayes_estimator"],
    "risk.minimax": ["minimax_risk"],
    "risk.priors": ["LinearPrior", "Prior"],
    "risk.simulate": ["Simulation", "simulate_risk"],
    "risk.verdict": ["Verdict"],
    "risk.verify": ["verify_risk"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
_PACKAGES = "closed_forms", "distributions", "frames", "plots", "regression", "shapes", "special"
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that importing the package costs nothing."""
    if name in _PACKAGES:
        return import_module(f"symgeo.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'symgeo' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"symgeo.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, "__version__"]
