"""Published rules from patterns to a network. None promises storage; `verify` says what it stored.

All work on bipolar patterns. V holds them as columns, and V⁺ is its pseudo-inverse.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from amopt.errors import InputError, Unknown
from amopt.model.network import Network
from amopt.model.patterns import Patterns
from amopt.model.problem import Problem
from amopt.model.sequences import check_no_steps
from amopt.model.spec import Spec
from amopt.model.structure import as_array
from amopt.programs.inequalities import Inequalities
from amopt.programs.point import Point
from amopt.programs.variables import Variables
from amopt.synthesis import liu_michel
from amopt.synthesis.design import design
from amopt.typedefs import Array
from amopt.words import counted, listed

MAX_NEURONS = 4096  # the rules form dense matrices


def hebb(patterns: Any, diagonal: bool = False) -> Network:
    """The outer product V Vᵀ (Hopfield, 1982).

    >>> hebb([[1, -1]]).weights
    array([[ 0., -1.],
           [-1.,  0.]])
    """
    given, v = _columns(patterns)
    return Network(_trimmed(v @ v.T, diagonal), np.zeros(given.n), given)


def projection(patterns: Any, diagonal: bool = True) -> Network:
    """The projection V V⁺ on the patterns' span (Personnaz, Guyon & Dreyfus, 1985).

    Multilevel patterns count as their levels, and the projection is rounded to levels.
    """
    if (given := Patterns.of_states(patterns)).neuron_levels:
        weights = _projector(given.unique().values.T.astype(float))
        spacing = 1 if diagonal else (1 - weights.diagonal()).clip(min=1e-9)  # so that it stores
        return Network(_trimmed(weights, diagonal), np.zeros(given.n), given, spacing=spacing)
    given, v = _columns(given)
    return Network(_trimmed(_projector(v), diagonal), np.zeros(given.n), given)


def storkey(patterns: Any) -> Network:
    """Hebb's rule less the fields that earlier patterns already give (Storkey, 1997)."""
    given, v = _columns(patterns)
    weights = np.zeros((given.n, given.n))
    for x in v.T:
        others = (weights @ x)[:, None] - weights * x  # at i, from all but i and j
        crossed = others * x
        weights = _trimmed(weights + (np.outer(x, x) - (crossed + crossed.T)) / given.n, False)
    return Network(weights, np.zeros(given.n), given)


def logistic(patterns: Any, c: float = 10.0, **structure: Any) -> Network:
    """Each neuron's logistic regression on the others: ½‖w, b‖² + c · Σ log(1 + e^−margin)."""
    from scipy.optimize import minimize
    from scipy.special import expit

    problem = _bipolar(patterns, structure, self_feedback="none")
    variables = Variables.of(problem)
    rows = Inequalities.of(variables)

    def loss(values: Array) -> tuple[float, Array]:
        margins, counted_values = rows.apply(values), variables.copies * values
        total = values @ counted_values / 2 + c * np.logaddexp(0, -margins).sum()
        return total, counted_values - c * rows.transposed(expit(-margins))

    start = np.zeros(len(variables))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-10).x if len(start) else start
    both = variables.dense(best)
    return Network(both[:, :-1], both[:, -1], problem.patterns)


def eigenstructure(patterns: Any, tau: float = 10.0, h: float = 0.15) -> Network:
    """Li, Michel & Porod (1989), with the weights of MATLAB's newhop.

    P projects on the span of the patterns' differences. T = P − τ(1 − P) and I = v − Tv for any
    pattern v. The network samples ẋ = Tx + I every h, and clips to the cube.

    >>> eigenstructure([[-1, -1, 1], [1, -1, 1]]).bias.round(4)
    array([ 0.    , -0.8546,  0.8546])
    """
    given, v = _columns(patterns)
    inside = _projector(v - v[:, [-1]])
    outside = np.eye(given.n) - inside
    weights = np.exp(h) * inside + np.exp(-tau * h) * outside
    bias = -np.expm1(-tau * h) / tau * (1 + tau) * outside @ v[:, -1]
    return Network(weights, bias + 0.0, given, "bsb")


def lillo(patterns: Any, seed: int = 0) -> Network:
    """Lillo, Miller, Hui & Żak (1994): W = (DV − B)V⁺ + Λ(1 − VV⁺), run as x + α(Wx + b).

    Of the choices that they allow: b = Σ ε_k vᵏ with ε_k drawn from [1, 2], D = ½|b| and
    Λ = −2|b| on the diagonal, and α = 1 / ‖W‖.
    """
    given, v = _columns(patterns)
    bias = v @ np.random.default_rng(seed).uniform(1, 2, v.shape[1])
    size, one = abs(bias)[:, None], np.eye(given.n)
    weights = (size / 2 * v - bias[:, None]) @ np.linalg.pinv(v) - 2 * size * (one - _projector(v))
    alpha = 1 / np.linalg.norm(weights, 2)
    return Network(one + alpha * weights, alpha * bias, given, "bsb")


def perfetti(patterns: Any, **structure: Any) -> Network:
    """Perfetti (1995): the largest margin with W symmetric, |W_ij| ≤ 1, no diagonal and no bias.

    It runs as x + αWx, with α such that αW's least eigenvalue is −1; the method asks for more
    than −2. It raises Infeasible where no such W exists, as when two patterns differ in one bit.
    """
    problem = _bipolar(
        patterns, structure, symmetric=True, self_feedback="none", max_bias=0, objective="margin"
    )
    one = np.eye(problem.patterns.n)
    weights = as_array(design(problem).network.weights)
    alpha = -1 / np.linalg.eigvalsh(weights)[0]
    return Network(one + alpha * weights, np.zeros(len(one)), problem.patterns, "bsb")


def _liu_michel(problem: Problem) -> Network:
    """With the μ that just fills the range of a cellular network's weights, or else 10."""
    spec = problem.spec
    index = problem.links.toarray()
    trial = liu_michel.sparse_design(problem.patterns, index, 2.0)
    most = spec.max_weight or 10.0
    mu = 2 * most / max(abs(trial.weights).max(), abs(trial.bias).max()) * (1 - 1e-12)
    network = liu_michel.sparse_design(problem.patterns, index, mu if mu > 1.1 else 10.0)
    if not spec.symmetric:
        return network
    run = liu_michel.symmetric_design(network)
    if not run.succeeded:
        steps = counted(len(run.iterations), "iteration")
        raise Unknown(f"the symmetric procedure ran out of margin after {steps}")
    return run.network


def _structure(problem: Problem) -> dict[str, Any]:
    return {"mask": problem.links, "time_limit": problem.spec.time_limit}


def _masked(network: Network, problem: Problem) -> Network:
    return replace(network, weights=network.weights * problem.links, patterns=network.memories)


# Local rules lose the weights that a structure forbids, and optimising ones are given it.
RULES: dict[str, Callable[[Problem], Network]] = {
    "hebb": lambda p: _masked(hebb(p.patterns), p),
    "projection": lambda p: projection(p.patterns),
    "projection-zero-diagonal": lambda p: projection(p.patterns, diagonal=False),
    "storkey": lambda p: _masked(storkey(p.patterns), p),
    "logistic": lambda p: logistic(
        p.patterns, **_structure(p), symmetric=p.spec.symmetric, max_bias=p.spec.max_bias
    ),
    "eigenstructure": lambda p: eigenstructure(p.patterns),
    "lillo": lambda p: lillo(p.patterns, p.spec.seed),
    "perfetti": lambda p: perfetti(p.patterns, **_structure(p)),
    "liu-michel": _liu_michel,
}
MULTILEVEL_RULES = ("projection", "projection-zero-diagonal")


def as_held(network: Network, problem: Problem) -> Network:
    """A rule's network as the hardware would hold it: masked, tied, clipped and rounded."""
    kind = {"dynamics": network.dynamics, "states": network.states, "tie": network.tie}
    variables = Variables.of(problem.changed(**kind))
    point = Point(Inequalities.of(variables), variables.values_of(network))
    return point.within_limits().rounded().network()


def check_rule_options(options: Mapping[str, Any]) -> None:
    for name in options.keys() & {
        "objective",
        "min_margin",
        "way_out",
        "bridges",
        "solver",
        "gap",
        "hidden",
        "layered",
    }:
        raise InputError(f"a rule is a fixed recipe, so it takes no `{name}`")


def check_rule_size(patterns: Patterns) -> None:
    if patterns.n > MAX_NEURONS:
        raise InputError(
            f"the rules take up to {MAX_NEURONS:,} neurons, and these patterns have {patterns.n:,}"
        )


def apply_rule(name: str, problem: Problem) -> Network:
    """A rule by name, with as much of the problem's structure as it can take.

    A Hopfield network is scaled to the problem's bounds, which changes nothing that it does.
    """
    key = name.lower().replace("_", "-")
    if key not in RULES:
        raise InputError(f"there is no rule {name!r}; choose {listed(RULES, 'or')}")
    if problem.spec.neuron_levels and key not in MULTILEVEL_RULES:
        raise InputError(f"{key} is for two states; with `neuron_levels`, use projection")
    check_rule_size(problem.patterns)
    check_no_steps(problem.patterns, "a published rule")
    problem = problem.with_hidden(0)
    network, spec = RULES[key](problem), problem.spec
    if network.graded:
        return network
    bias_share = abs(network.bias).max() / (spec.bias_bound or np.inf)
    share = max(abs(network.weights).max() / spec.weight_bound, bias_share) * (1 + 1e-15) or 1.0
    kind: dict[str, Any] = {
        "tie": spec.tie,
        "spacing": spec.neuron_levels and network.spacing / share,
    }
    return Network(network.weights / share, network.bias / share, network.memories, **kind)


def _columns(patterns: Any) -> tuple[Patterns, Array]:
    given = Patterns.of(patterns).coded("bipolar")
    return given, given.unique().signs.T.astype(float)


def _bipolar(patterns: Any, structure: dict[str, Any], **fixed: Any) -> Problem:
    return Problem.of(patterns, Spec.parse(**structure | fixed, states="bipolar"))


def _projector(columns: Array) -> Array:
    """Exactly symmetric, and with zeros where rounding would leave noise."""
    projector = columns @ np.linalg.pinv(columns, rcond=1e-10)
    return np.where(abs(projector + projector.T) < 1e-12, 0, (projector + projector.T) / 2)


def _trimmed(weights: Array, diagonal: bool) -> Array:
    return weights if diagonal else weights - np.diag(weights.diagonal())
