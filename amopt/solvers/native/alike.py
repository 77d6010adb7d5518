"""Neurons of a fully connected network that are equal in every state.

Swapping two such neurons turns the program of one into that of the other, so one solve serves all.
They are common in the background of images, and with few patterns every neuron has many.
"""

import numpy as np

from amopt.programs.arrays import hashed
from amopt.programs.program import Program
from amopt.runtime.budget import Budget
from amopt.solvers.contract import Solution, Solver
from amopt.typedefs import Array

WORTH_IT = 0.9  # the most distinct neurons, as a share of all, for which copying pays


def once_each(method: Solver, program: Program, budget: Budget) -> Solution:
    """What `method` gives for independent neurons, from solving only the first of each kind."""
    rows, variables, like = program.rows, program.rows.variables, _first_alike(program)
    is_first = like == np.arange(variables.n)
    if is_first[rows.neuron].mean() > WORTH_IT:
        return method(program, budget)
    found, duals = method(program.within(is_first), budget), np.zeros(len(rows))
    duals[is_first[rows.neuron]] = found.duals
    order = np.argsort(rows.neuron, kind="stable")
    start, neuron = np.searchsorted(rows.neuron[order], np.arange(variables.n)), rows.neuron[order]
    duals[order] = duals[order[np.arange(len(rows)) - start[neuron] + start[like[neuron]]]]
    table = variables.dense(found.values)
    for i in np.flatnonzero(~is_first):
        table[i] = table[like[i]]
        table[i, [i, like[i]]] = table[i, [like[i], i]]
    return Solution(variables.summed(table), duals, found.stops[like], found.proved[like])


def _first_alike(program: Program) -> Array:
    rows, variables, n = program.rows, program.rows.variables, program.rows.variables.n
    links, everyone = variables.is_link, np.arange(n)
    if not (variables.is_plain and links.sum() == n * (n - 1) > 0) or program.cost.any():
        return everyone
    own, bounds = np.flatnonzero(~links), (program.lower, program.upper, program.curvature)
    if any((end != end[links.argmax()]).any(where=links) for end in bounds):
        return everyone
    kinds = hashed(*rows.states[:, :n])
    column = (variables.source[own] - n + 1).clip(min=0)  # its loop, its bias or its spacing
    np.add.at(kinds, variables.neuron[own], hashed(column, *(end[own] for end in bounds)))
    labels = rows.state, rows.sign, rows.own, rows.edge, program.row_lower, program.price
    np.add.at(kinds, rows.neuron, hashed(*labels))
    _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
    return np.where(np.bincount(rows.neuron, minlength=n) > 0, first[kind], everyone)
