from .anisotropic_normal import AnisotropicNormal as AnisotropicNormal
from .bundle import Development as Development
from .bundle import FrameBundle as FrameBundle
from .density.estimates import Density as Density
from .paths.most_probable import MostProbablePath as MostProbablePath
from .pca import diffusion_pca as diffusion_pca
