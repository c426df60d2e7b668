"""What `symgeo.distributions` offers to the other packages, beside its public names."""

from symgeo.distributions.unit_quaternions import quaternions, rotations

__all__ = ["quaternions", "rotations"]
