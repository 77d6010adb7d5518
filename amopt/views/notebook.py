"""Results in a notebook: the text that the command line would print, escaped."""

from collections.abc import Callable
from html import escape
from typing import Any

from amopt.model.patterns import Patterns
from amopt.views.analysis import analysis_lines
from amopt.views.design import network_rows, result_lines, verification_lines
from amopt.views.drawing import picture, side_by_side, table
from amopt.views.groups import decomposition_lines
from amopt.views.limiting import limiting_lines
from amopt.views.recall import recall_lines
from amopt.views.wirings import wiring_lines

WIDTH = 110
MOST_LINES = 90


def _pattern_lines(patterns: Patterns) -> list[str]:
    shape = patterns.shape or (1, patterns.n)
    if 2 * shape[1] > WIDTH:
        return [str(patterns)]
    panels = [
        [patterns.label(k), *picture(on / patterns.top, shape)]
        for k, on in enumerate(patterns.on[:48])
    ]
    return [str(patterns), "", *side_by_side(panels, WIDTH, gap=2)]


LINES: dict[str, Callable[[Any], list[str]]] = {
    "Analysis": analysis_lines,
    "Decomposition": lambda found: decomposition_lines(found, WIDTH),
    "Limiting": limiting_lines,
    "Network": lambda network: table(network_rows(network)),
    "Patterns": _pattern_lines,
    "Recall": lambda recall: recall_lines(recall, WIDTH),
    "Result": lambda result: result_lines(result, []),
    "Verification": verification_lines,
    "Wirings": wiring_lines,
}


def as_html(thing: object) -> str:
    lines = LINES[type(thing).__name__](thing)
    if len(lines) > MOST_LINES:
        lines = [*lines[: MOST_LINES - 2], "…", lines[-1]]
    text = escape("\n".join(lines))
    return f'<pre style="line-height: 1.15">{text}</pre>'
