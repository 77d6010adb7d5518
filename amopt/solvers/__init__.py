"""Back ends that solve programs. Their answers are checked, never trusted."""
