"""Most probable paths of an anisotropic diffusion."""
