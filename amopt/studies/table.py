"""The result of a study."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from amopt.io.files import replacing
from amopt.io.spreadsheets import spreadsheet
from amopt.model.network import Network
from amopt.studies.profiles import performance_profiles
from amopt.typedefs import FilePath, Row


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """One row for each design. `networks` has the network of each row, or None."""

    rows: list[Row]
    networks: list[Network | None] = field(default_factory=list)
    title: str = ""

    @cached_property
    def table(self) -> Any:
        """The rows as a pandas DataFrame."""
        return frame(self.rows)

    @property
    def profiles(self) -> list[Row]:
        """For a comparison of solvers, the steps of their performance profiles."""
        return performance_profiles(self.rows)

    def save(self, path: FilePath) -> None:
        """Write the rows as a CSV file."""
        with replacing(path, ".csv") as file:
            file.write(
                spreadsheet([self.rows[0], *(map(row.get, self.rows[0]) for row in self.rows)])
            )

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False, na_rep="", float_format="{:.4g}".format)


def frame(rows: list[Row]) -> Any:
    """A DataFrame in which whole numbers stay whole beside missing values."""
    import pandas as pd

    table = pd.DataFrame(rows, dtype=object)
    for name in table:
        given = [row[name] for row in rows if row.get(name) is not None]
        if all(type(value) is int and abs(value) < 2**63 for value in given):
            table[name] = table[name].astype("Int64")
        elif all(isinstance(value, float) or type(value) is int for value in given):
            table[name] = table[name].map(_real, na_action="ignore").astype(float)
    return table.infer_objects()


def _real(value: float) -> float:
    return float(value) if abs(value) < 1e308 else float("inf")
