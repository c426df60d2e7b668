"""The gateway from SymPy to numbers and to code."""

from symgeo.formula import display
from symgeo.formula.arrays import ArrayFormula
from symgeo.formula.balls.numbers import from_mpmath, to_binary
from symgeo.formula.balls.point import Point
from symgeo.formula.balls.refinement import holds, to_digits, to_float
from symgeo.formula.checked import Checked
from symgeo.formula.compact import CompactFunctions
from symgeo.formula.compiled import Compiled, derivative, function_of
from symgeo.formula.conditions import Condition, Values, require_admitted, whole
from symgeo.formula.declared import Declared, trial_values
from symgeo.formula.display import number
from symgeo.formula.enclosure.enclosure import Enclosure
from symgeo.formula.enclosure.interval import Interval
from symgeo.formula.enclosure.interval_functions import Held, Ripple, Softplus
from symgeo.formula.equality import unified
from symgeo.formula.exact_arrays import (
    at_random_values,
    exact_array,
    frozen,
    real_and_imaginary,
    unified_array,
)
from symgeo.formula.expansion import Expansion, eps, powers_of_eps
from symgeo.formula.export.source import runtime
from symgeo.formula.formula import Formula
from symgeo.formula.function_field import Functions, TooLarge
from symgeo.formula.growth import numbers_in, require_expandable, size_of
from symgeo.formula.parsing import Exact, Exacts, exact, listed, parse
from symgeo.formula.program import Entry, Evaluator, Program, sizes_from_shape
from symgeo.formula.rational import Number, Ratio, RationalFunctions

__all__ = [
    "ArrayFormula",
    "Checked",
    "CompactFunctions",
    "Compiled",
    "Condition",
    "Declared",
    "Enclosure",
    "Entry",
    "Evaluator",
    "Exact",
    "Exacts",
    "Expansion",
    "Formula",
    "Functions",
    "Held",
    "Interval",
    "Number",
    "Point",
    "Program",
    "Ratio",
    "RationalFunctions",
    "Ripple",
    "Softplus",
    "TooLarge",
    "Values",
    "at_random_values",
    "derivative",
    "display",
    "eps",
    "exact",
    "exact_array",
    "from_mpmath",
    "frozen",
    "function_of",
    "holds",
    "listed",
    "number",
    "numbers_in",
    "parse",
    "powers_of_eps",
    "real_and_imaginary",
    "require_admitted",
    "require_expandable",
    "runtime",
    "size_of",
    "sizes_from_shape",
    "to_binary",
    "to_digits",
    "to_float",
    "trial_values",
    "unified",
    "unified_array",
    "whole",
]
