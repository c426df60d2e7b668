"""What `symgeo.frames` offers to the other packages, beside its public names."""

from symgeo.frames.anisotropic_normal import rough_log_density

__all__ = ["rough_log_density"]
