"""The program behind a design, for other solvers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from amopt.errors import InputError, NoNetwork
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.programs.variables import Variables
from amopt.solvers.mps import as_mps
from amopt.synthesis.design import design, with_groups


def program_file(source: Network | Problem) -> bytes:
    """Step 2 as an MPS file, with self-feedback where the design has it."""
    network = source if isinstance(source, Network) else None
    if isinstance(source, Problem):
        problem = with_groups(source)
    elif source.spec:
        problem = Problem.of(source.memories, source.spec)
    else:
        raise InputError("amopt did not design this network, so it has no program to write")
    if problem.spec.hidden:  # the program is that of one design's codes
        network = network or design(problem).network
        problem = replace(problem.with_hidden(network.hidden), encoder=network)
    variables = Variables.of(problem)
    if problem.spec.self_feedback == "auto":
        with suppress(NoNetwork):  # an infeasible program is worth writing too
            network = network or design(problem.changed(objective="feasible")).network
            variables = variables.with_feedback(np.array(network.self_feedback))
    return as_mps(variables)
