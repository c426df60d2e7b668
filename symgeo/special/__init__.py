"""Normalising constants on spheres and rotations, and ₁F₁, in float64 or to any number of digits.

Each family has ``log_<family>``, its gradient ``<family>_moments`` and ``<family>_hessian``. Batch
axes lead. With ``dps`` the results are mpmath numbers, and strings, fractions and mpmath numbers
are read exactly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
