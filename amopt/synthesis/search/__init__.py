"""What is not convex: the feasible set, the search loop, rounding, pruning and MILPs."""
