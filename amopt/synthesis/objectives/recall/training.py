"""The search for the best recall within a feasible set."""

from dataclasses import replace
from itertools import chain

import numpy as np

from amopt.analysis.noise import cell_count
from amopt.dynamics import KINDS
from amopt.dynamics.layers import RecurrentLayers, TwoLayers
from amopt.dynamics.staircase import RecurrentStaircaseLayers, Staircase, StaircaseLayers
from amopt.dynamics.surrogates import Surrogate
from amopt.programs.arrays import least
from amopt.programs.tiles import Tiles
from amopt.programs.variables import Variables
from amopt.synthesis.objectives.recall import basins
from amopt.synthesis.objectives.recall.probes import RecallLoss
from amopt.synthesis.search.annealing import annealing
from amopt.synthesis.search.feasible_set import FeasibleSet
from amopt.synthesis.search.loop import Candidate, Schedule, descent, judged, search
from amopt.typedefs import Array

CHECKS = (0.5, 1.0)  # shares of the training after which the real dynamics judge it
WARM_UP = 0.01  # the share of the training over which its rate rises from zero
POLISHING = 0.04  # of the rate, for a network whose hidden codes are already trained
PROJECTIONS, MOMENTUM = 3, 0.93
TRAINING_SHARE = 0.95  # of the work; the last check needs the rest
BEFORE_ANNEALING = 0.15  # the same, where exact basins can be annealed afterwards
SAMPLING_ERROR = 0.01  # by which the probes may rate an exactly better network lower


def trained(feasible: FeasibleSet, may_lose_margin: bool = False) -> Candidate[float]:
    """The score is the share of the probes that fail.

    With `may_lose_margin`, graded dynamics get as small a margin as they like.
    """
    variables, budget = feasible.variables, feasible.session.budget
    spec, n = variables.problem.spec, variables.n
    values, surrogate = _start(feasible)
    if may_lose_margin:
        feasible = replace(feasible, min_margin=min(feasible.min_margin, surrogate.least_margin()))
    rng = np.random.default_rng([spec.seed, 1])  # not the stream of the probes that are reported
    loss = RecallLoss(variables.problem, surrogate, variables.unit, budget.work_left, rng)
    anneals = n <= basins.MAX_NEURONS and not (spec.graded or spec.hidden or spec.neuron_levels)
    anneals &= spec.noise == "flips" and not spec.weight_error
    anneals &= bool((variables.problem.patterns.following >= 0).all())  # every run has an end

    plan = schedule(feasible, values, surrogate, "training for recall")
    # On random patterns a graded network's bare start, with less margin, is hard to beat.
    bare = replace(feasible, min_margin=feasible.min_margin / 3) if may_lose_margin else feasible
    starts = (bare.project(values) for _ in range(spec.graded or bool(spec.hidden)))
    share = BEFORE_ANNEALING if anneals else TRAINING_SHARE
    steps = descent(feasible, loss, values, plan, budget.share(share))
    best = search(feasible, loss, chain(starts, steps), goal=lambda failures: failures == 0)
    if anneals:
        exact = basins.Basins(variables, cell_count(spec.flips, n))
        found = search(
            feasible,
            exact,
            annealing(feasible, exact, best.point, rng, budget),
            judged(best.point, exact),
        )
        found = judged(found.point, loss)
        is_fair = not variables.problem.patterns.has_steps  # probes see nothing of far states
        best = best if is_fair and found.score > best.score + SAMPLING_ERROR else found
    # A threshold neuron does the same at any scale; a graded one does not.
    return best if spec.graded else best._replace(point=best.point.scaled_to_bounds())


def schedule(
    feasible: FeasibleSet, start: Array, surrogate: Surrogate, name: str, effort: float = 1.0
) -> Schedule:
    """The rate rises quickly, falls to zero, and is in proportion to each part's weights."""
    part, n = feasible.member.part, feasible.variables.n
    size = np.sqrt(np.bincount(part, start**2) / np.bincount(part).clip(min=1))
    rate = surrogate.rate * (size[part] + size.sum() / max(len(size), 1)) / 2
    rate *= POLISHING if feasible.variables.problem.encoder else 1
    return Schedule(
        name,
        int(effort * (5 * n * n + 300)),  # small networks have learnt all that they can by then
        CHECKS,
        lambda done: rate * (min(1, 0.03 + done / WARM_UP) * (1 - done)),
        PROJECTIONS,
        MOMENTUM,
        surrogate.whitening,
    )


def two_layers(variables: Variables) -> TwoLayers | StaircaseLayers:
    problem = variables.problem
    if problem.spec.neuron_levels:
        stairs = StaircaseLayers if problem.spec.layered else RecurrentStaircaseLayers
        patterns, settled = problem.patterns, problem.encoder is not None
        return stairs(patterns.n, patterns.top, variables.spacing_unit, settled)
    n, is_binary = problem.patterns.n, problem.patterns.states == "binary"
    kind = TwoLayers if problem.spec.layered else RecurrentLayers
    return kind(n, n * problem.spec.layered, is_binary, problem.encoder is not None)


def _start(feasible: FeasibleSet) -> tuple[Array, Surrogate]:
    """A regularised projection rule, or the codes' network; and the stand-in to train through."""
    variables, inputs = feasible.variables, feasible.member.rows.states
    if encoder := variables.problem.encoder:
        return variables.values_of(encoder), two_layers(variables)
    problem, tiles = variables.problem, Tiles(variables, inputs)
    if problem.spec.neuron_levels:
        return _level_start(tiles), Staircase(
            variables.n, problem.patterns.top, variables.spacing_unit
        )
    kind, targets = (
        KINDS[problem.spec.dynamics].surrogate,
        np.where(problem.task.targets, 1.0, -1.0),
    )
    if problem.spec.objective == "recall" and not problem.spec.weight_error:  # errors soften enough
        kind = kind.patient()
    gram = inputs @ inputs.T
    dual = np.linalg.solve(gram + kind.ridge * variables.n * np.eye(len(gram)), targets)
    values = tiles.correlate(dual.T, inputs.T)
    alignment = float(np.mean(targets * (gram @ dual)))
    values[variables.is_loop] = kind.diagonal(values[variables.is_loop], alignment)
    values, peaks = _signed(values, variables)
    fields = tiles.table(values) @ inputs.T
    surrogate, scale = kind.fitted(
        fields, peaks[variables.part], variables.unit, problem.patterns.states
    )
    return values * scale[variables.owner], surrogate


def _level_start(tiles: Tiles) -> Array:
    """The projection rule on levels, with each spacing fitted to the weights that exist."""
    variables, inputs = tiles.variables, tiles.states
    levels, top = variables.problem.task.targets * 1.0, variables.problem.patterns.top
    ridge = Staircase.RIDGE * variables.n * top**2 * np.eye(len(inputs))
    values = tiles.correlate(np.linalg.solve(inputs @ inputs.T + ridge, levels).T, inputs.T)
    values[variables.is_loop] /= 2  # with all of it, neurons would hold their wrong states
    values = _signed(values, variables)[0]
    fields = tiles.table(values) @ inputs.T
    slopes = (fields * levels.T).sum(axis=1) / (levels**2).sum(axis=0).clip(min=1)
    values[variables.spacings] = np.where(slopes > 0, slopes, 1) / variables.spacing_unit
    peaks = _signed(values, variables)[1]
    return values / (2 * peaks[variables.part_of])


def _signed(values: Array, variables: Variables) -> tuple[Array, Array]:
    """The values whose signs the bounds allow, and the largest in each part."""
    values = np.where(values > 0, values * (variables.upper > 0), values * (variables.lower < 0))
    return values, (-least(-abs(values), variables.part_of, variables.parts)).clip(min=1e-3)
