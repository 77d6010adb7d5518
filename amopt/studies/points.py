"""One design as one row of a study."""

import math
import time
from typing import Any

from amopt.errors import NoNetwork
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.studies.measures import MEASURES, measures
from amopt.synthesis.design import design
from amopt.typedefs import Row

EMPTY: dict[str, Any] = dict.fromkeys(("status", "bound", *MEASURES, "feedback_neurons", "seconds"))


def point(problem: Problem, proving: float = math.inf) -> tuple[Row, Network | None]:
    """An infeasible design is a row too."""
    started, spec = time.perf_counter(), problem.spec
    try:
        result = design(problem, proving=proving)
    except NoNetwork as failure:
        note = failure.conflict.reason if failure.conflict else str(failure)
        seconds = time.perf_counter() - started
        return EMPTY | {
            "status": failure.status,
            "bound": failure.bound,
            "seconds": seconds,
            "note": note,
        }, None
    notes = [
        *result.notes,
        *["the bound is for these hidden codes"] * bool(spec.hidden and result.bound),
    ]
    row: Row = {"status": result.status, "bound": result.bound, "seconds": result.seconds}
    row |= {"feedback_neurons": len(result.self_feedback), "note": "; ".join(notes)}
    return EMPTY | measures(result.network, spec) | row, result.network
