"""Design Hopfield and cellular associative memories by optimization.

>>> import amopt
>>> result = amopt.design([[1, 1, 0, 0], [0, 0, 1, 1]])
>>> amopt.verify(result.network).stored
True
"""

import lazy_loader

# The names in __init__.pyi load on first use, so that `amopt --help` waits for no solver.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
