"""Back ends that solve programs. Margins and bounds are recomputed from their answers."""
