"""Plain immutable data: patterns, options, structure, networks and their dynamics."""
