"""The convex steps of a design: self-feedback, the largest margin, the least norm."""
