"""The storage inequalities, and the programs made of them. Nothing here knows a solver."""
