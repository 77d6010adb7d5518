"""How many random patterns a structure stores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, Unpack

import numpy as np

from amopt.analysis.sampling import Share
from amopt.errors import Infeasible, InputError, Unknown
from amopt.io.models import Model
from amopt.keywords import DesignKeywords
from amopt.model.options import shows_keywords
from amopt.model.problem import Problem
from amopt.model.sequences import check_no_steps
from amopt.model.states import any_states
from amopt.runtime.processes import in_parallel
from amopt.runtime.progress import report
from amopt.studies.table import frame
from amopt.synthesis.design import design


@shows_keywords
def capacity(
    size: int | tuple[int, int],
    counts: Sequence[int],
    trials: int = 20,
    **options: Unpack[DesignKeywords],
) -> Any:
    """A pandas table of the share of random sets that can be stored, for each number of patterns.

    Parameters
    ----------
    size
        The number of neurons, or the rows and columns of a grid.
    **options
        As for `design`. Self-feedback is "none" unless given: with it, any set can be stored.

    Returns
    -------
    count; stored, with its 95% interval low and high; unknown, the trials that a time limit
    ended; and margin, the median of the sets that were stored.

    Examples
    --------
    >>> capacity(8, [1, 40], trials=3, jobs=1)["stored"].tolist()
    [1.0, 0.0]
    """
    shape = (size,) if isinstance(size, int) else size
    model = Model.of(np.ones((1, *shape)), **options).preferring(
        self_feedback="none", objective="margin"
    )
    first = model.problem()
    check_no_steps(first.patterns, "a capacity")
    if first.spec.way_out or trials < 1 or min(counts, default=0) < 1:
        raise InputError("a capacity needs counts and trials of at least 1, and takes no `way_out`")
    jobs = [(first, count, trial) for count, trial in product(counts, range(trials))]
    margins = np.zeros(len(jobs))
    with model.running():
        for done, (k, margin) in enumerate(in_parallel(_margin, jobs)):
            report("storing random sets", done, len(jobs))
            margins[k] = margin
    rows = []
    for count, found in zip(counts, margins.reshape(-1, trials), strict=True):
        share, stored = Share.of((found > 0).sum(), trials), found[found > 0]
        row = {"count": int(count), "stored": share.value, "low": share.low, "high": share.high}
        median = float(np.median(stored)) if len(stored) else None
        rows.append(row | {"unknown": int(np.isnan(found).sum()), "margin": median})
    return frame(rows)


def _margin(first: Problem, count: int, trial: int) -> float:
    """A trial's larger sets hold its smaller ones, so that the curve never rises."""
    uniform = np.random.default_rng([first.spec.seed, trial]).random((count, first.patterns.n))
    on = any_states(uniform, first.patterns.top).astype(first.patterns.on.dtype)
    problem = first.with_patterns(replace(first.patterns, on=on))
    with suppress(Unknown):
        try:
            return design(problem, explains=False).margin
        except Infeasible:
            return 0.0
    return np.nan
