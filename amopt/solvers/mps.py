"""The program of the largest margin as an MPS file, for any other solver."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import highspy
import numpy as np

from amopt.errors import InputError
from amopt.programs import steps
from amopt.programs.blocks import blocks, write
from amopt.programs.inequalities import Inequalities
from amopt.programs.variables import Variables
from amopt.solvers.highs import load

MAX_TERMS = 2e7


def as_mps(variables: Variables) -> bytes:
    """It minimises minus the margin. The variables are W (T − 1 on the diagonal), b and s."""
    if variables.problem.spec.constraints:
        raise InputError("`constraints` are cvxpy's, and have no form in an MPS file")
    variables = replace(variables.in_plain_units(), joined=True)
    rows = Inequalities.of(variables)
    if rows.lengths.sum() > MAX_TERMS:
        raise InputError(f"an MPS file takes up to {MAX_TERMS:,.0f} terms; this program has more")
    program = steps.with_integrality(steps.largest_margin(rows))
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    load(highs, next(blocks(program)).block)

    builder = write(program, np.zeros(1, int))
    row_names, column_names = _row_names(rows), _column_names(variables)
    for k, group in enumerate(builder.row_groups[1:]):
        row_names += [f"{group.name}{k}_{i}" for i in range(len(group.part))]
    for k, (name, columns) in enumerate(builder.columns[1:]):
        column_names += [
            name if name == "margin" else f"{name}{k}_{i}" for i in range(len(columns.part))
        ]
    for k, name in enumerate(row_names):
        highs.passRowName(k, name)
    for k, name in enumerate(column_names):
        highs.passColName(k, name)
    with tempfile.TemporaryDirectory() as folder:
        highs.writeModel(str(file := Path(folder, "program.mps")))
        return file.read_bytes()


def _row_names(rows: Inequalities) -> list[str]:
    patterns = rows.variables.problem.patterns
    labels = [re.sub(r"\W", "_", label, flags=re.ASCII)[:40] for label in patterns.labels]
    kinds = [f"pattern{k}" + (f"_{labels[k]}" if labels else "") for k in patterns.asked]
    ends = np.where(rows.sign > 0, "_low", "_high") if patterns.neuron_levels else [""] * len(rows)
    labelled = zip(rows.neuron, rows.state, ends, strict=True)
    return [f"neuron{i}_{kinds[s]}{end}" for i, s, end in labelled]


def _column_names(variables: Variables) -> list[str]:
    first = np.unique(variables.variable, return_index=True)[1]
    entries = zip(variables.neuron[first], variables.source[first], strict=True)
    n = variables.n
    return [f"w_{i}_{j}" if j < n else f"{'bs'[j - n]}_{i}" for i, j in entries]
