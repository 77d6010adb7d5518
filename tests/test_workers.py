"""Solvers that fail, and processes that must not linger."""

import signal
import subprocess
import sys
import time

import cvxpy as cp
import numpy as np
import pytest
from oracles import MODELS, design
from test_solvers import rows_of

import amopt
from amopt.programs import steps
from amopt.programs.blocks import blocks
from amopt.runtime.processes import process_pool
from amopt.solvers import through_cvxpy
from amopt.solvers.batch import Allowance

BLOCK = next(blocks(steps.largest_margin(rows_of([[1, 1], [-1, -1]])))).block


def test_a_worker_starts_no_pool_of_its_own():
    def kind_of_pool():
        return type(process_pool(2)).__name__

    assert process_pool(2).submit(kind_of_pool).result() == "_OneThread"


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
def test_no_worker_outlives_its_command(how):
    flags = ["--vary", "seed=0..999", "--jobs", "2"]
    code = (
        "import logging, sys; from amopt.cli.main import main;"
        "logging.getLogger('amopt').addHandler(logging.StreamHandler()); sys.exit(main())"
    )
    line = [sys.executable, "-c", code, "sweep", MODELS / "stick.csv", *flags]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "sweeping" in line)
        process.send_signal(getattr(signal, how))
        process.communicate(timeout=300)  # the pipe closes when its last holder has ended
    assert process.returncode == -getattr(signal, how)


def test_any_error_of_a_solver_is_a_failure(monkeypatch):
    def unlicensed(*_, **__):
        raise PermissionError("no licence")

    monkeypatch.setattr(cp.Problem, "solve", unlicensed)
    assert through_cvxpy.solve_block("CLARABEL", BLOCK, Allowance(np.inf, np.inf)).stop == "failed"


@pytest.mark.parametrize("name", ["CLARABEL", "HIGHS", "OSQP", "SCIPY", "SCS"])
def test_each_solver_accepts_its_time_limit(name):
    assert (
        through_cvxpy.solve_block(name, BLOCK, Allowance(np.inf, time.monotonic() + 3600)).stop
        == "solved"
    )


def test_discrete_variables_in_constraints_are_refused():
    with pytest.raises(amopt.InputError, match="no Boolean or integer"):
        design(np.eye(2), constraints=lambda w, b: b <= cp.Variable(2, boolean=True))
