"""Pattern, model and network files."""
