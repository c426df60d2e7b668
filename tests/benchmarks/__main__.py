"""``python -m tests.benchmarks [section ...]`` prints the tables of docs/benchmarks.md."""

import os
import pkgutil
import sys
from importlib import import_module

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

sections = {}
for found in pkgutil.iter_modules([os.path.dirname(__file__)]):
    if found.name != "__main__":
        sections |= getattr(import_module(f"tests.benchmarks.{found.name}"), "SECTIONS", {})

for section in sys.argv[1:] or sections:
    sections[section]()
