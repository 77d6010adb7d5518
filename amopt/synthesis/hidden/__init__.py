"""Choosing each pattern's hidden code, and how many hidden neurons there are."""
