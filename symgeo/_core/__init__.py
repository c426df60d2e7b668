"""Precision, linear algebra over ℝ, ℂ and ℍ, checks of input, and chunks.

A batch is an array of shape (items, rows, columns). A quaternion is held as a complex 2×2
block, so products, adjoints and spectral functions need no third case. In mpmath the array
has dtype object, and its entries carry their own private context.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
