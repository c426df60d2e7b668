"""The density of an anisotropic normal distribution."""
