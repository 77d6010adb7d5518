"""A decomposition as facts for --json and as lines of text."""

from typing import TYPE_CHECKING, Any

import numpy as np

from amopt.views.drawing import picture, side_by_side, table
from amopt.words import counted, large

if TYPE_CHECKING:
    from amopt.decomposition.search import Decomposition

MOST_GROUPS = 40  # that are shown; --json has them all
FIGURES = ("joint_states", "forced", "exact", "largest", "connections")


def decomposition_facts(found: "Decomposition") -> dict[str, Any]:
    def facts(step: "Decomposition") -> dict[str, Any]:
        return {name: getattr(step, name) for name in ("groups", *FIGURES)}

    return facts(found) | {
        "cut_short": found.cut_short,
        "trade_off": [facts(step) for step in found.trade_off],
    }


def decomposition_lines(found: "Decomposition", width: int) -> list[str]:
    patterns = found.patterns
    forced = "exact" if found.exact else f"{counted(found.forced, 'spurious state')} forced"
    groups = found.groups[:MOST_GROUPS]
    more = len(found.groups) - len(groups)
    lines = table(
        [
            ("patterns", str(patterns)),
            ("groups", f"{len(found.groups)}, of up to {counted(found.largest, 'neuron')}"),
            ("joint states", f"{found.joint_states:,}: {forced}"),
            ("connections", f"{found.connections:,}"),
            *[("note", "the time limit ended the search; better groups may exist")]
            * found.cut_short,
            *(("--group", ",".join(map(str, group))) for group in groups),
            *[("", f"and {more} more; see --json")] * bool(more),
        ]
    )
    if patterns.shape and 2 * patterns.shape[1] <= width:
        holders = np.bincount(np.concatenate(found.groups))
        levels = [
            np.isin(range(patterns.n), group) * np.where(holders > 1, 0.5, 1) for group in groups
        ]
        panels = [picture(level, patterns.shape) for level in levels]
        lines += ["", "██ a group's own, ▒▒ shared", "", *side_by_side(panels, width)[:-1]]
    if len(found.trade_off) > 1:
        rows = [
            (step.largest, len(step.groups), f"{step.connections:,}", large(step.forced))
            for step in found.trade_off
        ]
        lines += ["", *table([("group size", "groups", "connections", "forced spurious"), *rows])]
    return lines
