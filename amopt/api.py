"""The commands as functions. Wherever they take patterns or a network, a path will do."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from amopt.analysis import recall as recalling
from amopt.analysis import verify as verifying
from amopt.core.network import Network
from amopt.core.spec import Kind
from amopt.core.types import FilePath
from amopt.io.files import is_path
from amopt.io.models import Model
from amopt.io.networks import load
from amopt.io.patterns import read_probes

if TYPE_CHECKING:
    from amopt.synthesis.result import Result


def design(patterns: Any, **options: Any) -> "Result":
    """Design the network that stores the patterns with the largest margin.

    Parameters
    ----------
    patterns
        An (m, n) or (m, rows, columns) array of 0/1 or ±1, Patterns, or the path of a pattern file
        or a model file.
    **options
        The fields of `Spec`, such as grid_radius, mask, symmetric or max_weight. They override a
        model file's.

    Raises
    ------
    Infeasible
        No such network exists; its `conflict` says why.
    Unknown
        The time limit came first.
    InputError
        The patterns or the options are not usable.

    Examples
    --------
    >>> result = design([[1, 1, -1, -1], [1, -1, 1, -1]], symmetric=True)
    >>> result.status, round(result.margin, 6)
    ('optimal', 1.0)
    """
    from amopt.synthesis.design import design

    return design(Model.of(patterns, **options).problem())


def verify(network: Network | FilePath, **options: Any) -> verifying.Verification:
    """Recompute a network's margin from its weights. The options are those of `load`.

    Examples
    --------
    >>> verify(Network([[0, 1], [1, 0]], [0, 0], [[1, -1]]))
    Verification(stored=False, margin=-1.0)
    """
    return verifying.verify(_network(network, options))


def recall(network: Network | FilePath, probes: Any, **options: Any) -> recalling.Recall:
    """Run probes under a network's own dynamics, and say where each ends.

    Parameters
    ----------
    probes
        One probe or a batch, flat or as pictures, in either coding; or the path of a file.
    **options
        update ("sync" or "async"), step, max_steps and seed, and those of `load`.

    Examples
    --------
    >>> network = design([[1, 1, 1, -1, -1], [-1, -1, -1, 1, 1]]).network
    >>> recall(network, [1, 1, 1, -1, 1]).states
    array([ 1,  1,  1, -1, -1])
    """
    opened = _network(network, Kind.take(options))
    if is_path(probes):
        probes = read_probes(probes, opened.shape, opened.graded)
    return recalling.recall(opened, probes, **options)


def _network(source: Network | FilePath, options: dict[str, Any]) -> Network:
    if not isinstance(source, Network):
        return load(source, **options)
    kind = Kind.parse(**options)
    changes = {name: getattr(kind, name) for name in kind.model_fields_set}
    return replace(source, patterns=source.memories, **changes) if changes else source
