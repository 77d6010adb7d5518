"""Slow, plain versions of what amopt computes. They share no code with it."""

import itertools
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

MODELS = Path(__file__).parent.parent / "models"


def design(patterns=None, **options):
    """`amopt.design` with the objective `margin`, whose answer the oracles know, as its default."""
    import amopt

    return amopt.design(patterns, **{"objective": "margin"} | options)


def random_case(seed, most=8):
    """Patterns and options with a random structure, and the mask that they imply."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 4), rng.integers(2, max(3, most // 3 + 2))
    n = rows * columns
    patterns = rng.choice([-1, 1], (rng.integers(1, n + 2), n))
    options = {"shape": (rows, columns), "symmetric": bool(rng.integers(2))}
    allowed = ~np.eye(n, dtype=bool)
    if rng.random() < 0.5:
        options["mask"] = rng.random((n, n)) < 0.8
        allowed &= options["mask"]
    if rng.random() < 0.3:
        options["grid_radius"] = 1
        r, c = np.divmod(np.arange(n), columns)
        allowed &= (abs(r[:, None] - r) <= 1) & (abs(c[:, None] - c) <= 1)
    if rng.random() < 0.3 and n > 3:
        order = rng.permutation(n).tolist()
        options["group"] = [order[: n // 2 + 1], order[n // 2 - 1 :]]
        for i, j in itertools.product(range(n), repeat=2):
            allowed[i, j] &= all(j in group for group in options["group"] if i in group)
    if options["symmetric"]:
        allowed = allowed & allowed.T
    options["max_weight"] = float(rng.choice([1.5, 3, 16]))
    options["max_bias"] = float(rng.choice([0, 0.5, 3]))
    options["self_feedback"] = str(rng.choice(["auto", "auto", "none", "free"]))
    kind = rng.integers(3)
    options["dynamics"] = "cnn" if kind == 2 else "hopfield"
    options["states"] = "binary" if kind == 1 else "bipolar"
    return ((patterns + 1) // 2 if kind == 1 else patterns), options, allowed


def largest_margin(patterns, allowed, feedback, options, neurons=None):
    """One LP over the whole of [W | b], with structure as bounds and equality rows."""
    n = patterns.shape[1]
    size = n * (n + 1) + 1
    leak = float(options.get("dynamics") == "cnn")
    most = options.get("max_weight", 1)
    rows, ties, bounds = [], [], []
    for i in range(n):
        for x in patterns if neurons is None or i in neurons else []:
            row = np.zeros(size)
            row[i * (n + 1) : (i + 1) * (n + 1)] = -np.append(x, 1) * (1 if x[i] > 0 else -1)
            row[-1] = 1
            rows.append(row)
        for j in range(n):
            if i == j:
                bounds.append((-most - leak, most - leak) if i in feedback else (0, 0))
            else:
                bounds.append((-most, most) if allowed[i, j] else (0, 0))
            if options.get("symmetric") and i < j:
                ties.append(np.eye(size)[i * (n + 1) + j] - np.eye(size)[j * (n + 1) + i])
        bounds.append((-options.get("max_bias", most), options.get("max_bias", most)))
    equal = {"A_eq": ties, "b_eq": np.zeros(len(ties))} if ties else {}
    if not rows:
        return np.inf
    cost = -np.eye(size)[-1]
    return -linprog(cost, rows, np.zeros(len(rows)), bounds=[*bounds, (None, None)], **equal).fun


def level_margin(network):
    n, top, spacing, least = network.n, network.neuron_levels - 1, network.spacing, np.inf
    for x, goal in zip(network.patterns, network.memories.goals, strict=True):
        code = np.rint((network.weights[n:, :n] @ x + network.bias[n:]) / spacing[n:]).clip(0, top)
        fields, y = network.weights @ np.r_[x, code] + network.bias, np.r_[goal.clip(min=0), code]
        ends = (fields - (y - 0.5) * spacing)[y > 0], ((y + 0.5) * spacing - fields)[y < top]
        least = min(least, *np.concatenate(ends)) if goal.any() else least
    return least


def margin(network):
    if network.neuron_levels:
        return level_margin(network)
    weights, n = network.weights - np.eye(len(network.bias)) * network.graded, network.n
    on = network.patterns @ weights[n:, :n].T + network.bias[n:] > 0
    states = np.c_[network.patterns, np.where(on, 1, 0 if network.states == "binary" else -1)]
    targets = np.c_[network.memories.goals, states[:, n:]]
    return min(
        (1 if y[i] > 0 else -1) * (weights[i] @ x + network.bias[i])
        for x, y in zip(states, targets, strict=True)
        for i in range(len(x) * y[:n].any())
    )


def next_value(network, state, i):
    field = sum(w * x for w, x in zip(network.weights[i], state, strict=True)) + network.bias[i]
    off = 0 if network.states == "binary" else -1
    if field == 0:
        return {"on": 1, "off": off, "keep": state[i]}[network.tie]
    return 1 if field > 0 else off


def step(network, state):
    return tuple(next_value(network, state, i) for i in range(network.n))


def attractor(update, state):
    """The states of the cycle that a run ends in; a fixed point is a cycle of one."""
    seen = []
    while state not in seen:
        seen.append(state)
        state = update(state)
    return seen[seen.index(state) :]


def all_states(network):
    return itertools.product((0 if network.states == "binary" else -1, 1), repeat=network.n)


def random_network(seed, n=6, density=1.0):
    """Small whole weights, so that ties are common."""
    from amopt import Network

    rng = np.random.default_rng(seed)
    weights = rng.integers(-2, 3, (n, n)) * (rng.random((n, n)) < density)
    states, tie = ("bipolar", "binary")[seed % 2], ("on", "off", "keep")[seed // 2 % 3]
    patterns = rng.choice([-1, 1], (3, n))
    return Network(weights, rng.integers(-1, 2, n), patterns, states=states, tie=tie)


def flipped(patterns, flips, copies, seed=0):
    """Probes with exactly that many bits flipped, and the pattern that each came from."""
    source = np.repeat(np.arange(len(patterns)), copies)
    probes = np.where(np.asarray(patterns) > 0, 1, -1)[source]
    chosen = np.random.default_rng(seed).random(probes.shape).argsort(axis=1) < flips
    return np.where(chosen, -probes, probes), source


def printed_network(weights, patterns, **kind):
    from amopt import Network

    both = np.loadtxt(MODELS / weights, delimiter=",")
    return Network(both[:, :-1], both[:, -1], np.loadtxt(MODELS / patterns, delimiter=","), **kind)


def fixed_points(network):
    """By trying every state. A corner of a graded network needs a positive margin."""
    states = np.array(list(all_states(network)))
    fields = states @ (network.linear).T + network.bias
    margins = np.where(states > 0, fields, -fields).round(9)
    wins_ties = {"on": states > 0, "off": states <= 0, "keep": True, None: False}[network.tie]
    return states[((margins > 0) | ((margins == 0) & wins_ties)).all(axis=1)]


def join_size(patterns, groups):
    n = len(patterns[0])
    on = np.asarray(patterns) > 0
    states = np.array(list(itertools.product((False, True), repeat=n)))
    for group in map(list, groups):
        states = states[(states[:, None, group] == on[None, :, group]).all(axis=2).any(axis=1)]
    return len(states)


def planted(seed, count, size=6, overlap=2, pieces=4):
    """The whole join of random pieces on a tree of groups, with the neurons shuffled."""
    rng = np.random.default_rng(seed)
    rows, groups, spare = rng.integers(2, size=(pieces, size)), [list(range(size))], []
    for _ in range(count - 1):
        spare += [groups[-1][-overlap - 1 : -1]] * 2
        link = spare.pop(rng.integers(len(spare)))
        n = rows.shape[1]
        groups.append([*link, *range(n, n + size - overlap)])
        keys = np.unique(rows[:, link], axis=0)
        keys = np.vstack([keys, keys[rng.integers(len(keys), size=max(1, pieces - len(keys)))]])
        tails = rng.integers(2, size=(len(keys), size - overlap))
        pairs = np.argwhere((rows[:, None, link] == keys).all(axis=2))
        rows = np.unique(np.hstack([rows[pairs[:, 0]], tails[pairs[:, 1]]]), axis=0)
    return rows[:, rng.permutation(rows.shape[1])]
