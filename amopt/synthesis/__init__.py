"""From a problem to a verified network, or to the reason why none exists."""
