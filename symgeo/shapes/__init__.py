"""Statistical shape analysis of landmarks, after Dryden and Mardia (2016).

A configuration is an array of shape (k, m): k landmarks in m = 2 or 3 dimensions. Batch axes lead.
The stub beside this file lists the public names. Each loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
