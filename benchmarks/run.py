"""Print the tables of docs/benchmarks.md: python benchmarks/run.py [SECTION ...]"""

import sys
from importlib import import_module

SECTIONS = (
    "design",
    "scale",
    "frontier",
    "analysis",
    "default",
    "objectives",
    "hidden",
    "greys",
    "sequences",
    "commands",
)

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        if section not in SECTIONS:
            sys.exit(f"the sections are {', '.join(SECTIONS)}")
        import_module(section).main()
