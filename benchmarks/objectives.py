"""What the searches reach within their default time."""

from data import digits, rate
from timing import MODELS, header, random_patterns, row, timed

import amopt
from amopt.synthesis.rules import RULES


def recall(name, patterns, flips, **options):
    result, seconds = timed(
        lambda: amopt.design(patterns, objective="recall", flips=flips, **options)
    )
    rows = amopt.compare(
        patterns, methods=[*RULES, "margin"], flips=flips, time_limit=3, **options
    ).rows
    graded = result.network.graded
    peers = [r for r in rows if r["dynamics"] and (r["dynamics"] != "hopfield") == graded]
    best = max((r for r in peers if "does not honour" not in r["note"]), key=lambda r: r["recall"])
    peer = f"{best['recall']:.2f} ({best['method']})"
    ceiling = result.recall.ceiling.value
    row(
        name,
        options or "",
        f"{flips:.0%}",
        peer,
        f"{rate(result.network, flips):.3f}",
        f"{ceiling:.2f}",
        seconds,
    )


def main():
    header("`spurious`", "`margin` design", "`spurious` design", "forced", "margin", "cycling", "s")
    for name, options in [
        ("akar-sezer.toml", {}),
        ("liu-michel.toml", {"min_margin": 15}),
        ("quadrants.toml", {}),
        ("letters5x5.txt", {}),
    ]:
        plain = amopt.analyze(amopt.design(MODELS / name, objective="margin").network).fixed_points
        result = amopt.design(MODELS / name, objective="spurious", **options)
        count, purity = amopt.analyze(result.network).fixed_points, result.purity
        floor = len(result.network.patterns) + purity.forced
        row(name, plain, count, floor, result.margin, f"{purity.cycling:.0%}", result.seconds)

    header("`recall`", "options", "flips", "best baseline", "amopt", "lookup", "s")
    for options, flips in [({}, 0.1), ({"dynamics": "cnn"}, 0.2)]:
        recall("50 random", random_patterns(50, 100, seed=2), 0.2, **options)
        recall("70 random", random_patterns(70, 100, seed=2), 0.1, **options)
        recall("30 digits", digits(30), flips, **options)
        recall("60 digits", digits(60), 0.1, **options)
    font = amopt.read_patterns(MODELS / "font8x8.txt")
    for options in [{}, {"symmetric": True}, {"grid_radius": 3}, {"bits": 5}]:
        recall("8×8 font", font, 0.1, **options)
