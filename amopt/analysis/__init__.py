"""Facts about a network, computed from its weights alone."""
