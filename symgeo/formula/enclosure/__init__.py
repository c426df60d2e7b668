"""Bounds on SymPy expressions that hold over whole cells, where samples could miss something."""
