"""Results as text for people and as JSON for programs."""

import lazy_loader

# `amopt.plot` loads matplotlib, so it waits for its first use.
__getattr__ = lazy_loader.attach(__name__, ["plot"])[0]
