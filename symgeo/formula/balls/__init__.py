"""SymPy expressions at one point in ball arithmetic (Arb), to any number of digits."""

from symgeo.formula.balls.refinement import holds, to_digits, to_float, to_vector

__all__ = ["holds", "to_digits", "to_float", "to_vector"]
