"""One design as one row of a study."""

import time
from typing import Any

from amopt.core.errors import NoNetwork
from amopt.core.network import Network
from amopt.core.problem import Problem
from amopt.core.types import Row
from amopt.studies.measures import MEASURES, measures
from amopt.synthesis.design import design

EMPTY: dict[str, Any] = dict.fromkeys(("status", "bound", *MEASURES, "feedback_neurons", "seconds"))


def point(problem: Problem) -> tuple[Row, Network | None]:
    """An infeasible design is a row too. It runs on one core, since the points share them."""
    started, spec = time.perf_counter(), problem.spec
    try:
        result = design(problem.changed(jobs=1, cluster=None))
    except NoNetwork as failure:
        note = failure.conflict.reason if failure.conflict else str(failure)
        seconds = time.perf_counter() - started
        return EMPTY | {"status": failure.status, "seconds": seconds, "note": note}, None
    row: Row = {"status": result.status, "bound": result.bound, "seconds": result.seconds}
    row |= {"feedback_neurons": len(result.self_feedback), "note": "; ".join(result.notes)}
    return EMPTY | measures(result.network, spec.flips, spec.seed) | row, result.network
