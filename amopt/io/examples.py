"""The example models that come with amopt."""

import shutil
from pathlib import Path

from amopt.io.files import about
from amopt.typedefs import FilePath

PACKAGE = Path(__file__).parent.parent


def bundled() -> Path:
    """A wheel holds them inside the package; a checkout, beside it."""
    return next(filter(Path.is_dir, (PACKAGE / "models", PACKAGE.parent / "models")))


def examples(folder: FilePath) -> list[Path]:
    """Copy the examples to a folder that does not exist yet, and list its model files."""
    with about(folder) as target:
        shutil.copytree(bundled(), target, copy_function=shutil.copyfile)
        return sorted(target.glob("*.toml"))
