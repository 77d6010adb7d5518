"""Back ends by name."""

from functools import partial

from amopt.errors import InputError
from amopt.solvers import highs
from amopt.solvers.contract import Solver
from amopt.solvers.native import backend
from amopt.words import listed

DEFAULT = "native"
DIRECT: dict[str, Solver] = {"native": backend.solve, "highs": highs.solve}
DIRECT |= {f"highs-{name}": partial(highs.solve, method=name) for name in highs.METHODS}


def installed_solvers() -> tuple[str, ...]:
    """The names that the option `solver` takes on this machine."""
    from amopt.solvers import through_cvxpy

    return tuple(dict.fromkeys([*DIRECT, *(name.lower() for name in through_cvxpy.installed())]))


def find(name: str) -> Solver:
    if name in DIRECT:
        return DIRECT[name]
    if name not in installed_solvers():
        raise InputError(
            f"`solver` {name!r} is not installed; choose {listed(installed_solvers(), 'or')}"
        )
    from amopt.solvers import through_cvxpy

    return partial(through_cvxpy.solve, name.upper())


def takes_integers(name: str) -> bool:
    from amopt.solvers import through_cvxpy

    return name in DIRECT or through_cvxpy.installed()[name.upper()]
