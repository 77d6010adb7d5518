"""Many designs side by side: comparisons and sweeps. They return tidy tables."""
