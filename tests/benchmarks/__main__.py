"""``python -m tests.benchmarks [section ...]`` prints the tables of docs/benchmarks.md."""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from tests.benchmarks import derivation, geometry

SECTIONS = {
    "closed-forms": derivation.closed_forms,
    "verify": derivation.verification,
    "commands": derivation.commands,
    "project": geometry.projections,
    "single": geometry.single_projections,
    "geodesics": geometry.geodesics,
    "iterative": geometry.iterative,
}

for section in sys.argv[1:] or SECTIONS:
    SECTIONS[section]()
