"""Performance profiles (Dolan and Moré, 2002) of a comparison of solvers."""

from collections import defaultdict

from amopt.typedefs import Row


def performance_profiles(rows: list[Row]) -> list[Row]:
    """Each solver's steps: the share of the models that it solved within a factor of the fastest.

    A model counts as solved if its row says so.
    """
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        own = times[row.get("model", "")]
        if row["solved"]:
            own[row["solver"]] = row["build_seconds"] + row["solve_seconds"]
    steps = []
    for solver in dict.fromkeys(row["solver"] for row in rows):
        factors = [own[solver] / min(own.values()) for own in times.values() if solver in own]
        for factor in sorted({1.0, *factors}):
            share = sum(other <= factor for other in factors) / len(times)
            steps.append({"solver": solver, "factor": factor, "share": share})
    return steps
