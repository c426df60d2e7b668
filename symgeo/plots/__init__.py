"""Pictures of results, as matplotlib figures. The extra ``plot`` installs matplotlib."""

from symgeo._lazy import lazy_names

__all__, __getattr__ = lazy_names(
    globals(),
    {
        "frames": ["plot_diffusion"],
        "regression": ["plot_rotation"],
        "risk": ["plot_risk"],
        "shapes": ["plot_shapes"],
    },
)
