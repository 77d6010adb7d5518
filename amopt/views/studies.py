"""The rows of a study as lines of text."""

from amopt.typedefs import Row
from amopt.views.drawing import table
from amopt.words import large

HIDDEN = ("note", "spurious_exact", "spurious_found", "recall_low", "recall_high")


def study_lines(rows: list[Row], title: str) -> list[str]:
    """A table. Long notes would make it unreadable, so they follow it."""
    columns = [name for name in rows[0] if name not in HIDDEN]
    noted = [row["note"] for row in rows if row.get("note")]
    marks = {note: f"[{k}]" for k, note in enumerate(dict.fromkeys(noted), 1)}
    body = [
        [*(_cell(name, row) for name in columns), marks.get(row.get("note"), "")] for row in rows
    ]
    lines = [title, "", *table([[*(name.replace("_", " ") for name in columns), ""], *body])]
    notes = [f"{mark} {note}" for note, mark in marks.items()]
    if any(row.get("spurious_exact") is False for row in rows):
        notes.append("? marks spurious states that are too costly to count. Recall is sampled.")
    return lines + [""] * bool(notes) + notes


def frontier_lines(rows: list[Row], title: str) -> list[str]:
    """The columns that fit a terminal; --json has them all."""
    shown = ("by", "value", "connections", "status", "margin", "ceiling", "recall", "spurious")
    return study_lines([{name: row[name] for name in (*shown, *HIDDEN)} for row in rows], title)


def _cell(name: str, row: Row) -> str:
    value = row.get(name)
    if value is None:
        return "?" if name == "spurious" and row["spurious_exact"] is False else "-"
    if name == "spurious":
        return large(value)
    if name == "recall":
        return f"{value:.1%}"
    if isinstance(value, float):
        return f"{value:.2f}" if name.endswith("seconds") else f"{value:.6g}"
    return str(value)


def profile_lines(profile: list[Row]) -> list[str]:
    """The share of the models that each solver finished within some factors of the fastest."""
    if not profile:
        return []
    factors, rows = (1, 2, 4, 10, 100, float("inf")), []
    for solver in dict.fromkeys(point["solver"] for point in profile):
        own = [point for point in profile if point["solver"] == solver]
        shares = (max(p["share"] for p in own if p["factor"] <= factor) for factor in factors)
        rows.append([solver, *(f"{share:.0%}" for share in shares)])
    return ["", *table([["solved within", "1x", "2x", "4x", "10x", "100x", "at all"], *rows])]
