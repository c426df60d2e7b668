"""Manifolds: their closed forms, and their numerical geometry.

`interface` declares what each manifold offers. The stub beside this file lists the families, and
the algorithms that serve any manifold with the right capability. Each loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
