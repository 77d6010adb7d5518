"""The program behind a design, for other solvers."""

import numpy as np

from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.programs.variables import Variables
from amopt.solvers.mps import as_mps
from amopt.synthesis.design import chosen_variables


def program_file(source: Network | Problem) -> bytes:
    """Step 2 as an MPS file, with self-feedback where the design has it."""
    if isinstance(source, Problem):
        return as_mps(chosen_variables(source))
    if not source.spec:
        raise InputError("amopt did not design this network, so it has no program to write")
    problem = Problem.of(source.memories, source.spec).with_codes_of(source)
    variables = Variables.of(problem)
    if problem.spec.self_feedback == "auto":
        variables = variables.with_feedback(np.array(source.self_feedback))
    return as_mps(variables)
