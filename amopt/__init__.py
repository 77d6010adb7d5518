"""Design Hopfield and cellular associative memories by optimization.

>>> import amopt
>>> result = amopt.design([[1, 1, 0, 0], [0, 0, 1, 1]])
>>> amopt.verify(result.network).stored
True
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amopt.analysis.analyze import Analysis as Analysis
    from amopt.analysis.recall import Recall as Recall
    from amopt.analysis.recall import trajectory as trajectory
    from amopt.analysis.sampling import noisy_probes as noisy_probes
    from amopt.analysis.verify import Verification as Verification
    from amopt.api import analyze as analyze
    from amopt.api import compare as compare
    from amopt.api import decompose as decompose
    from amopt.api import design as design
    from amopt.api import overlap_design as overlap_design
    from amopt.api import recall as recall
    from amopt.api import rule as rule
    from amopt.api import verify as verify
    from amopt.core.errors import Infeasible as Infeasible
    from amopt.core.errors import InputError as InputError
    from amopt.core.errors import NoNetwork as NoNetwork
    from amopt.core.errors import Unknown as Unknown
    from amopt.core.network import Network as Network
    from amopt.core.patterns import Patterns as Patterns
    from amopt.core.spec import Spec as Spec
    from amopt.decomposition.joins import joint_states as joint_states
    from amopt.io.networks import load as load
    from amopt.io.patterns import read_patterns as read_patterns
    from amopt.solvers.registry import installed_solvers as installed_solvers
    from amopt.synthesis.result import Result as Result

# Names load on first use, so that `amopt --help` does not wait for SciPy or a solver.
_HOMES = {
    "analysis.analyze": ["Analysis"],
    "analysis.recall": ["Recall", "trajectory"],
    "analysis.sampling": ["noisy_probes"],
    "analysis.verify": ["Verification"],
    "api": [
        "analyze",
        "compare",
        "rule",
        "decompose",
        "design",
        "overlap_design",
        "recall",
        "verify",
    ],
    "core.errors": ["Infeasible", "InputError", "NoNetwork", "Unknown"],
    "core.network": ["Network"],
    "core.patterns": ["Patterns"],
    "core.spec": ["Spec"],
    "decomposition.joins": ["joint_states"],
    "io.networks": ["load"],
    "io.patterns": ["read_patterns"],
    "solvers.registry": ["installed_solvers"],
    "synthesis.result": ["Result"],
}
_HOME = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'amopt' has no attribute {name!r}")
    return getattr(import_module(f"amopt.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
