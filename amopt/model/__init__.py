"""Plain immutable data: patterns, options, tasks, structure and networks."""
