"""Overlapping groups of neurons: what they force, how to find them, and the expanded network."""
