"""The commands as functions. Wherever they take patterns or a network, a path will do."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from amopt.analysis import analyze as analyzing
from amopt.analysis import recall as recalling
from amopt.analysis import verify as verifying
from amopt.analysis.robustness import Perturbation
from amopt.errors import InputError
from amopt.io.arrays import read_arrays
from amopt.io.files import about, check_output, is_path, paths, replacing, suffix_of
from amopt.io.models import Model
from amopt.io.networks import load, retied
from amopt.io.patterns import read_probes
from amopt.keywords import (
    AnalyzeKeywords,
    DamagedRecallKeywords,
    DecomposeKeywords,
    DesignKeywords,
    ExportKeywords,
    LoadKeywords,
    RecallKeywords,
    WiringKeywords,
)
from amopt.model.network import Network
from amopt.model.options import shows_keywords
from amopt.model.patterns import needs_reading
from amopt.model.settings import (
    AnalyzeOptions,
    CoreOptions,
    DamageOptions,
    DecomposeOptions,
    ExportOptions,
    ReadOptions,
    StepOptions,
    WiringOptions,
)
from amopt.model.spec import Kind, Spec
from amopt.runtime.threads import running
from amopt.typedefs import FilePath
from amopt.words import listed

if TYPE_CHECKING:
    from amopt.decomposition.search import Decomposition
    from amopt.synthesis.akar_sezer import Method, OverlapDesign
    from amopt.synthesis.formulation import Formulation
    from amopt.synthesis.result import Result
    from amopt.synthesis.wirings import Wirings


@shows_keywords
def design(patterns: Any = None, **options: Unpack[DesignKeywords]) -> "Result":
    """Design a network that stores the patterns with the largest margin, and recalls them well.

    Parameters
    ----------
    patterns
        An (m, n) or (m, rows, columns) array of 0/1 or ±1 (or, with neuron_levels, of greys),
        Patterns, or the path of a pattern file or a model file. These are the fixed points, which a
        `sequence` or `cycle` can do without.
    **options
        The fields of `Spec`, such as grid_radius, mask, symmetric or max_weight. They override a
        model file's. `sequence` and `cycle` take states in order, in any form that patterns take,
        or a list of several.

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

    model = Model.of(patterns, **options)
    with model.running():
        return design(model.problem())


@shows_keywords
def formulate(patterns: Any = None, **options: Unpack[DesignKeywords]) -> "Formulation":
    """A design's weights, bias, margin and constraints as cvxpy objects.

    Put them in a cvxpy problem with any objective, solve it, and call `result` for the verified
    network. Self-feedback, groups and hidden codes are chosen as the `margin` design would.

    Parameters
    ----------
    patterns, **options
        As for `design`.

    Examples
    --------
    >>> import cvxpy as cp
    >>> model = formulate([[1, 1, -1, -1], [1, -1, 1, -1]], max_bias=0)
    >>> cost = cp.Minimize(cp.sum(cp.abs(model.weights)))
    >>> _ = cp.Problem(cost, [*model.constraints, model.margin >= 0.5]).solve()
    >>> round(model.result().margin, 6)
    0.5
    """
    from amopt.synthesis.design import chosen_variables
    from amopt.synthesis.formulation import Formulation, check_size

    model = Model.of(patterns, **options)
    check_size(problem := model.problem())
    with model.running():
        return Formulation.of(chosen_variables(problem))


@shows_keywords
def verify(network: Network | FilePath, **options: Unpack[LoadKeywords]) -> verifying.Verification:
    """Recompute a network's margin from its weights. The options are those of `load`.

    Examples
    --------
    >>> verify(Network([[0, 1], [1, 0]], [0, 0], [[1, -1]]))
    Verification(stored=False, margin=-1.0)
    """
    return verifying.verify(_network(network, options))


@shows_keywords
def recall(
    network: Network | FilePath,
    probes: Any = None,
    output: FilePath | None = None,
    **options: Unpack[DamagedRecallKeywords],
) -> recalling.Recall:
    """Run probes under a network's own dynamics, and say where each ends.

    Parameters
    ----------
    probes
        One probe or a batch, flat or as pictures, in either coding; or the path of a file. Unknown
        cells are NaN. Without probes, the network's own patterns are damaged and run.
    output
        A GIF file in which to save the first runs as an animation.
    **options
        flips and noise, which damage the probes first; update ("sync" or "async"), step, max_steps
        and seed; and those of `load`.

    Examples
    --------
    >>> network = design([[1, 1, 1, -1, -1], [-1, -1, -1, 1, 1]]).network
    >>> recall(network, [1, 1, 1, -1, 1]).states
    array([ 1,  1,  1, -1, -1])
    """
    opened = _network(network, Kind.take(options))
    if output:
        check_output(output, ".gif", [*paths(network), *paths(probes)])
    damage = DamageOptions.parse(**DamageOptions.take(options))
    with _running(options):
        given = _probes(probes, opened, options)
        if given is None or damage.model_fields_set:
            found = recalling.recall_damaged(opened, given, damage.settled(opened.spec), **options)
        else:
            found = recalling.recall(opened, given, **options)
    if output:
        from amopt.views.plot.animation import as_gif

        with replacing(output, ".gif") as file:
            file.write(as_gif(found, **options))
    return found


@shows_keywords
def trajectory(
    network: Network | FilePath, probe: Any, **options: Unpack[RecallKeywords]
) -> recalling.Trajectory:
    """Every state on the way from one probe to its end. The options are those of `recall`.

    Examples
    --------
    >>> trajectory(Network([[0, 1], [0, 1]], [0, 0], [[1, 1]]), [-1, 1]).states
    array([[-1.,  1.],
           [ 1.,  1.]])
    """
    opened = _network(network, Kind.take(options))
    with _running(options):
        return recalling.trajectory(opened, _probes(probe, opened, options), **options)


@shows_keywords
def analyze(network: Network | FilePath, **options: Unpack[AnalyzeKeywords]) -> analyzing.Analysis:
    """Count a network's fixed points and cycles, and measure its basins.

    Parameters
    ----------
    **options
        The fields of `AnalyzeOptions`, and those of `load`. recall=True adds the recall curve;
        weight_error and stuck add yields; perturbation checks Theorem 1 for a dict or a .npz of
        changes to weights, bias and decay, or for the "worst" one.

    Examples
    --------
    >>> analysis = analyze(Network([[0, 1], [1, 0]], [0, 0], [[1, 1]]))
    >>> analysis.fixed_points, analysis.cycles, analysis.basins
    (2, 1, [1])
    """
    opened = _network(network, Kind.take(options))
    if (change := options.get("perturbation")) is not None:
        options["perturbation"] = _perturbation(change)
    with _running(options):
        return analyzing.analyze(opened, AnalyzeOptions.parse(**options))


@shows_keywords
def decompose(patterns: Any, **options: Unpack[DecomposeKeywords]) -> "Decomposition":
    """Find overlapping groups of neurons that force few spurious states.

    Parameters
    ----------
    patterns
        As for `design`.
    **options
        max_group limits a group's size; without it, the smallest exact groups are sought.
        shared_rows runs the greedy search of Akar & Sezer instead. Also time_limit and seed.

    Examples
    --------
    >>> found = decompose([[1, 1, 1], [1, 1, 0], [0, 0, 0]])
    >>> len(found.groups), found.largest, found.exact
    (2, 2, True)
    """
    from amopt.decomposition.search import decompose

    model = Model.of(patterns, **ReadOptions.take(options))
    settings = DecomposeOptions.parse(**options)
    return decompose(model.read_patterns(settings.shape, settings.neuron_levels), settings)


@shows_keywords
def wirings(patterns: Any = None, **options: Unpack[WiringKeywords]) -> "Wirings":
    """The connections that every network needs, and the sparsest wirings.

    Parameters
    ----------
    patterns, **options
        As for `design`; and most, how many wirings to list.

    Examples
    --------
    >>> wirings(cycle=[[1, 1], [-1, 1], [-1, -1], [1, -1]]).needed
    (Connection(source=0, target=1, sign=1), Connection(source=1, target=0, sign=-1))
    """
    from amopt.synthesis.wirings import wirings

    most = WiringOptions.parse(**WiringOptions.take(options)).most
    model = Model.of(patterns, **options)
    with model.running():
        return wirings(model.problem(), most)


@shows_keywords
def overlap_design(
    patterns: Any,
    groups: Any,
    method: "Method | str | None" = None,
    **options: Unpack[DesignKeywords],
) -> "OverlapDesign":
    """Design by the algorithm of Akar & Sezer, keeping every stage for inspection.

    Parameters
    ----------
    method
        The name of a `rule`, or any function from patterns to a network.
        By default it is `design` with the `options`.

    Examples
    --------
    >>> stick = overlap_design([[1, 1, 1], [1, 1, 0], [0, 0, 0]], [[0, 1], [1, 2]])
    >>> stick.expanded.n, [len(sub.patterns) for sub in stick.subnetworks]
    (4, [2, 3])
    """
    from amopt.synthesis.akar_sezer import overlap_design

    groups = Spec.parse(group=groups).group
    model = Model.of(patterns, **StepOptions.take(options))
    given = model.read_patterns(neuron_levels=options.pop("neuron_levels", None))
    if callable(method) and options:
        raise InputError(f"a function as the method takes no options, such as {listed(options)}")
    if isinstance(method, str):
        method = partial(rule, method, **options)
        given = given if given.neuron_levels else given.coded("bipolar")
    return overlap_design(given, groups, method or (lambda part: design(part, **options).network))


@shows_keywords
def rule(name: str, patterns: Any, **options: Unpack[DesignKeywords]) -> Network:
    """The network of a published rule. It may not store the patterns: ask `verify`.

    Parameters
    ----------
    name
        hebb, projection, projection-zero-diagonal, storkey, logistic, eigenstructure, lillo,
        perfetti or liu-michel. `amopt.synthesis.rules` has them as functions, with parameters.
    patterns, **options
        As for `design`. A rule takes as much of the structure as it can.

    Examples
    --------
    >>> verify(rule("hebb", [[1, 1, -1, -1], [1, -1, 1, -1]])).stored
    True
    """
    from amopt.synthesis.design import with_groups
    from amopt.synthesis.rules import apply_rule, check_rule_options

    check_rule_options(options)
    model = Model.of(patterns, **options)
    with model.running():
        return apply_rule(name, with_groups(model.problem()))


@shows_keywords
def export(
    network: Network | FilePath, output: FilePath, **options: Unpack[ExportKeywords]
) -> None:
    """Write a network for another program.

    Parameters
    ----------
    network
        For mps, which holds the program of the largest margin, a model file will do too.
    **options
        format (csv, mat, graphml, ising, hex, bnet, mps or conductances; by default the output's
        suffix says), conductance_range, and those of `load`.
    """
    from amopt.io.exports import WRITERS

    suffixes = {name: suffix for name, (_, suffix) in WRITERS.items()} | {"mps": ".mps"}
    by_suffix = {suffix: name for name, suffix in suffixes.items()}.get(Path(output).suffix.lower())
    settings = ExportOptions.parse(**ExportOptions.take(options))
    span = [settings.conductance_range] if settings.conductance_range else []
    name = settings.format or ("conductances" if span else by_suffix)
    if span and name != "conductances":
        raise InputError("`conductance_range` is for `format` conductances")
    if not name:
        raise InputError(f"give `format`: {listed(suffixes, 'or')}")
    suffix = suffixes[name]
    is_model = suffix_of(network) == ".toml" and name == "mps"
    check_output(output, suffix, Model.of(network).files if is_path(network) else [])
    if name == "mps":
        from amopt.synthesis.program_file import program_file

        content = program_file(
            Model.of(network, **options).problem() if is_model else _network(network, options)
        )
    else:
        content = WRITERS[name][0](_network(network, options), *span)
    with replacing(output, suffix) as file:
        file.write(content)


@shows_keywords
def report(
    network: Network | FilePath, output: FilePath, **options: Unpack[AnalyzeKeywords]
) -> None:
    """Write one self-contained HTML page about a network. The options are those of `analyze`."""
    from amopt.views.report import page

    check_output(output, ".html", [network] if is_path(network) else [])
    opened = _network(network, Kind.take(options))
    usual: AnalyzeKeywords = {"recall": True}
    if not {"weight_error", "stuck"} & options.keys():
        usual |= {"weight_error": (0.01, 0.02, 0.05, 0.1, 0.2, 0.4), "relative": True}
    if limit := AnalyzeOptions.parse(time_limit=options.get("time_limit")).time_limit:
        options["time_limit"] = limit / 2  # drawing takes the rest
    analysis = analyze(opened, **usual | options)
    text = page(analysis, Path(network).name if is_path(network) else "A network")
    with replacing(output, ".html") as file:
        file.write(text.encode())


def _perturbation(source: Any) -> Perturbation | str:
    if isinstance(source, Perturbation) or (isinstance(source, str) and source == "worst"):
        return source
    if is_path(source):
        with about(source) as file:
            return _perturbation(read_arrays(file))
    if not isinstance(source, Mapping) or not set() < source.keys() <= set(Perturbation._fields):
        raise InputError("a `perturbation` holds changes named weights, bias and decay, no others")
    return Perturbation(**source)


def _running(options: Any) -> AbstractContextManager[None]:
    return running(CoreOptions.parse(**CoreOptions.take(options)).jobs)


def _probes(source: Any, network: Network, options: Any) -> Any:
    if not needs_reading(source):
        return source
    return read_probes(source, network, **ReadOptions.take(options))


def _network(source: Network | FilePath, options: Any) -> Network:
    if not isinstance(source, Network):
        return load(source, **options)
    return retied(source, **options)
