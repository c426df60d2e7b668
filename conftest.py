"""How the examples in docstrings are found and run."""

import numpy as np
import pytest
import sympy

import symgeo


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Let doctest find the classes that carry a public module's name, for the sake of pickles.

    While a module's examples are collected, its classes say where they are defined. Every example
    may then use ``np``, ``sympy`` and ``sg``.
    """
    if type(collector).__name__ != "DoctestModule" or not collector.nodeid.startswith("symgeo"):
        return (yield)
    members = (getattr(collector.obj, name) for name in dir(collector.obj))
    renamed = {x: x.__module__ for x in members if "_source_module" in getattr(x, "__dict__", ())}
    for member in renamed:
        member.__module__ = member._source_module
    try:
        report = yield
    finally:
        for member, public in renamed.items():
            member.__module__ = public
    for item in report.result:
        item.dtest.globs |= {"np": np, "sympy": sympy, "sg": symgeo}
    return report
