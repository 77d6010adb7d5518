"""Where probes ended, as facts for --json and as pictures."""

from typing import Any

import numpy as np

from amopt.analysis.recall import Recall
from amopt.typedefs import Array, Shape
from amopt.views.drawing import picture, side_by_side, table
from amopt.words import counted, listed

MOST_PICTURES = 100
MOST_CELLS = 6  # that are named; --json has them all
ENDS = {"spurious": "another fixed point", "cycle": "a cycle", "unsettled": "still moving"}


def recall_facts(recall: Recall) -> dict[str, Any]:
    labels, count = recall.network.memories.labels, len(recall.reached)
    reached = [k if k >= 0 else None for k in recall.reached.tolist()]
    columns = {
        "outcome": recall.outcomes.tolist(),
        "pattern": reached,
        "label": [labels[k] if labels and k is not None else None for k in reached],
        "steps": recall.steps.tolist(),
        "state": recall.states.reshape(count, -1).tolist(),
        "nearest": recall.nearest.tolist(),
        "wrong": recall.wrong,
        "period": [_number(period) or None for period in recall.periods.tolist()],
        "source": [None] * count if recall.sources is None else recall.sources.tolist(),
    }
    probes = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"counts": recall.counts, "probes": probes}


def recall_lines(recall: Recall, width: int) -> list[str]:
    network, count = recall.network, len(recall.reached)
    names = [
        f"probe {k}" + (f" ({recall.labels[k]})" if recall.labels else "") for k in range(count)
    ]
    shape = network.shape or (1, network.n)
    lines = []
    if count <= MOST_PICTURES and 4 * shape[1] + 3 <= width:
        before, after = (_levels(recall, states) for states in (recall.probes, recall.states))
        panels = [[names[k], *_arrow(before[k], after[k], shape)] for k in range(count)]
        lines += side_by_side(panels, width)
    steps = [counted(number, "step") for number in recall.steps.tolist()]
    ends = (_end(recall, k, wrong) for k, wrong in enumerate(recall.wrong))
    lines += table(
        [
            (name, "→", end, step, more)
            for name, (end, more), step in zip(names, ends, steps, strict=True)
        ]
    )
    tally = (f"{n:,} {ENDS.get(outcome, 'a pattern')}" for outcome, n in recall.counts.items() if n)
    lines += ["", f"{counted(count, 'probe')}: {', '.join(tally)}"]
    if (back := recall.came_back) is not None and np.min(np.asarray(recall.sources)) >= 0:
        how = "in step" if network.memories.has_steps else "as themselves"
        lines.append(f"{back.sum():,} of {count:,} came back {how}")
    return lines


def _end(recall: Recall, k: int, wrong: list[int]) -> tuple[str, str]:
    """Where a probe ended and, if it failed, how near it came."""
    memories = recall.network.memories
    if recall.reached[k] >= 0:
        return memories.label(recall.reached[k]), ""
    period = f" of period {recall.periods[k]:.3g}" if recall.periods[k] else ""
    cells = listed((memories.names[i] if memories.names else i for i in wrong), most=MOST_CELLS)
    off = f", but for {counted(len(wrong), 'cell')}: {cells}" if wrong else ""
    return ENDS[recall.outcomes[k]] + period, f"nearest {memories.label(recall.nearest[k])}{off}"


def _number(value: float) -> float:
    return int(value) if value.is_integer() else value


def _levels(recall: Recall, states: Array) -> Array:
    flat = np.reshape(states, (len(recall.reached), -1))
    return (recall.network.system.bipolar(flat) + 1) / 2


def _arrow(before: Array, after: Array, shape: Shape) -> list[str]:
    rows = zip(picture(before, shape), picture(after, shape), strict=True)
    return [f"{a} {'→' if k == shape[0] // 2 else ' '} {b}" for k, (a, b) in enumerate(rows)]
