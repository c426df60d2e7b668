"""The frame bundle: development, anisotropic normal distributions and diffusion PCA."""

from symgeo.frames.anisotropic_normal import AnisotropicNormal
from symgeo.frames.bundle import Development, FrameBundle
from symgeo.frames.density.estimates import Density
from symgeo.frames.paths.most_probable import MostProbablePath
from symgeo.frames.pca import diffusion_pca

__all__ = [
    "AnisotropicNormal",
    "Density",
    "Development",
    "FrameBundle",
    "MostProbablePath",
    "diffusion_pca",
]
