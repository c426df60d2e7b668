from .lines import SEPARATOR as SEPARATOR
from .lines import fitted as fitted
from .names import name_as_latex as name_as_latex
