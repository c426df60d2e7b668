"""Statistics on curved spaces: derive once in SymPy, evaluate anywhere, and check every formula."""

from symgeo._lazy import lazy_names

__version__ = "0.2.0"

_HOMES = {
    "errors": ["LimitExceeded", "NotConverged", "NotUnique", "SymgeoError"],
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
    "risk.bayes": ["bayes_risk"],
    "risk.estimator": ["bayes_estimator"],
    "risk.minimax": ["minimax_risk"],
    "risk.priors": ["LinearPrior", "Prior"],
    "risk.projection": ["projection_risk"],
    "risk.simulate": ["Simulation", "simulate_risk"],
    "risk.verdict": ["Verdict"],
    "risk.verify": ["verify_risk"],
}
__all__, __getattr__ = lazy_names(globals(), _HOMES)
