"""Where probes ended, as facts for --json and as pictures."""

from typing import Any

import numpy as np

from amopt.analysis.recall import Recall
from amopt.typedefs import Array, Shape
from amopt.views.drawing import picture, side_by_side, table
from amopt.words import counted

MOST_PICTURES = 100
ENDS = {"spurious": "another fixed point", "cycle": "a cycle", "unsettled": "still moving"}


def recall_facts(recall: Recall) -> dict[str, Any]:
    labels = recall.network.memories.labels
    states = recall.states.reshape(len(recall.reached), -1).tolist()
    probes = [
        {
            "outcome": outcome,
            "pattern": reached if reached >= 0 else None,
            "label": labels[reached] if labels and reached >= 0 else None,
            "steps": steps,
            "state": state,
        }
        for outcome, reached, steps, state in zip(
            recall.outcomes.tolist(), recall.reached.tolist(), recall.steps.tolist(), states,
            strict=True,
        )
    ]  # fmt: skip
    return {"counts": recall.counts, "probes": probes}


def recall_lines(recall: Recall, width: int) -> list[str]:
    network, count = recall.network, len(recall.reached)
    names = [
        f"probe {k}" + (f" ({recall.labels[k]})" if recall.labels else "") for k in range(count)
    ]
    ends = [
        network.memories.label(reached) if reached >= 0 else ENDS[outcome]
        for outcome, reached in zip(recall.outcomes, recall.reached, strict=True)
    ]
    shape = network.shape or (1, network.n)
    lines = []
    if count <= MOST_PICTURES and 4 * shape[1] + 3 <= width:
        before, after = (_levels(recall, states) for states in (recall.probes, recall.states))
        panels = [[names[k], *_arrow(before[k], after[k], shape)] for k in range(count)]
        lines += side_by_side(panels, width)
    steps = [counted(number, "step") for number in recall.steps.tolist()]
    lines += table([(name, "→", *row) for name, *row in zip(names, ends, steps, strict=True)])
    tally = (f"{n:,} {ENDS.get(outcome, 'a pattern')}" for outcome, n in recall.counts.items() if n)
    return [*lines, "", f"{counted(count, 'probe')}: {', '.join(tally)}"]


def _levels(recall: Recall, states: Array) -> Array:
    flat = np.reshape(states, (len(recall.reached), -1))
    return flat if recall.network.states == "binary" else (flat + 1) / 2


def _arrow(before: Array, after: Array, shape: Shape) -> list[str]:
    rows = zip(picture(before, shape), picture(after, shape), strict=True)
    return [f"{a} {'→' if k == shape[0] // 2 else ' '} {b}" for k, (a, b) in enumerate(rows)]
