"""What `symgeo.frames` offers to the other packages, beside its public names."""

from symgeo.frames.anisotropic_normal import approximate_log_density

__all__ = ["approximate_log_density"]
