"""Designs, their failures and verifications, as facts for --json and as lines of text."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from amopt.analysis.attractors import Count
from amopt.analysis.verify import Verification
from amopt.errors import NoNetwork
from amopt.model.network import Network
from amopt.model.problem import Problem
from amopt.model.spec import NO_GROUPS
from amopt.typedefs import CELL_NOISES, Noise
from amopt.views.drawing import table
from amopt.views.limiting import limiting_facts, limiting_text
from amopt.words import counted, links, listed

if TYPE_CHECKING:
    from amopt.synthesis.result import Result

WAY_OUT = ("or", "let `way_out` patterns, or `way_out` connections, find the least change")
LEVELS = {
    "flips": "bits flipped",
    "erasures": "cells erased",
    "occlusion": "cells hidden",
    "gaussian": "Gaussian noise, σ",
    "uniform": "uniform noise, ±",
}

Rows = list[tuple[str, str]]


def result_facts(result: "Result") -> dict[str, Any]:
    names = ("status", "margin", "bound", "nu", "self_feedback", "solver", "seconds", "notes")
    facts = {name: getattr(result, name) for name in names} | network_facts(result.network)
    if groups := result.network.spec and result.network.spec.group:
        facts["groups"] = groups
    if purity := result.purity:
        facts |= {"forced": purity.forced, "cycling": purity.cycling, "bridges": purity.bridges}
    facts |= {"spurious": result.spurious.value, "spurious_exact": result.spurious.exact}
    if result.trade_off:
        facts["trade_off"] = [trial._asdict() for trial in result.trade_off]
    point, advice = result.recall, result.advice
    facts |= {"recall": point.recall.value, "recall_flips": point.level, "noise": point.noise}
    facts |= {"lookup": point.ceiling.value, "bound_feedback": result.bound_feedback}
    return (
        facts
        | limiting_facts(result.limiting)
        | {"advice": advice and {"changes": advice.changes, "recall": advice.recall.recall.value}}
    )


def result_lines(result: "Result", more: Rows) -> list[str]:
    feedback = result.self_feedback
    rows = [
        ("status", result.status),
        ("margin", f"{result.margin:.6g}{_bound(result)}"),
        *_theorem(result.nu),
        *(
            [("limited by", limiting_text(result.limiting, result.bound))]
            if result.limiting
            else []
        ),
        *network_rows(result.network),
        ("self-feedback", _neurons(feedback, result.network) if feedback else "none"),
        *_structure(result),
        ("solver", f"{result.solver}, {result.seconds:.2f} s"),
        *(("note", note) for note in result.notes),
    ]
    if advice := result.advice:
        changes = listed(
            _setting(*change) for change in advice.changes.items() if change[0] not in NO_GROUPS
        )
        now, tried = result.recall.recall.value, advice.recall.recall.value
        rows.append(
            ("advice", f"a short trial with {changes} raised recall from {now:.0%} to {tried:.0%}")
        )
    return table(
        [*rows, *more, ("spurious", count_text(result.spurious)), ("recall", _recall(result))]
    )


def _recall(result: "Result") -> str:
    (noise, level, rate, lookup), spec = result.recall, result.network.spec
    text = f"{rate} of {rate.trials} probes with {damage(noise, level, result.network)}"
    if spec and spec.weight_error:
        error = (
            f"{spec.weight_error:.3g}" if not spec.relative else f"{100 * spec.weight_error:.3g}%"
        )
        text += f", under weight errors of {error}"
    text += " fall into step" * result.network.memories.has_steps
    return (
        text
        if rate.high >= lookup.value
        else f"{text}; a nearest-pattern lookup gets {lookup.value:.0%}"
    )


def noise_name(noise: Noise, network: Network) -> str:
    return "cells moved" if noise == "flips" and network.neuron_levels else LEVELS[noise]


def damage(noise: Noise, level: float, network: Network) -> str:
    if noise not in CELL_NOISES:
        return f"{LEVELS[noise]} {level:g}"
    cell, _, verb = noise_name(noise, network).partition("s ")
    return f"{counted(round(level * network.n), cell)} {verb}"


def _setting(name: str, value: Any) -> str:
    if value is True:
        return f"`{name}`"
    return f"no `{name}`" if value is None or value is False else f"`{name}` {value}"


def _bound(result: "Result") -> str:
    if result.bound is None:
        return ""
    neurons, network = result.bound_feedback, result.network
    where = "any neuron" if len(neurons) == network.n else _neurons(neurons, network)
    terms = " for these hidden codes" * bool(network.hidden)
    terms += f", with self-feedback on {where}" if neurons else ""
    return f" (proved bound {result.bound:.6g}{terms})"


def count_text(count: Count) -> str:
    if count.exact:
        return str(count)
    return f"{count}; there may be far more" if count.value else "none found (sampled)"


def failure_facts(failure: NoNetwork) -> dict[str, Any]:
    conflict = asdict(failure.conflict) if failure.conflict else None
    facts = {"status": failure.status, "margin": None, "bound": failure.bound}
    return facts | {"self_feedback": [], "conflict": conflict, "message": str(failure)}


def failure_lines(failure: NoNetwork, problem: Problem) -> list[str]:
    rows = [("status", failure.status), ("patterns", str(problem.patterns))]
    if conflict := failure.conflict:
        rows.append(("conflict", conflict.reason))
        if conflict.others:
            rows.append(
                (
                    "also",
                    f"at least {counted(conflict.others, 'other part')} of the network would fail",
                )
            )
        if not conflict.minimal:
            rows.append(("note", "time ran out before this conflict was shown to be minimal"))
        rows += [("or" if k else "to lift it", way) for k, way in enumerate(conflict.remedies)]
        rows += [] if problem.spec.way_out or not conflict.patterns else [WAY_OUT]
    else:
        rows.append(("why", str(failure)))
    return table(rows)


def verification_facts(check: Verification) -> dict[str, Any]:
    pattern, neuron = check.weakest
    facts = {"stored": check.stored, "margin": check.margin, "nu": check.nu, "lost": check.lost}
    facts["tied"] = check.tied
    return (
        facts | {"weakest": {"pattern": pattern, "neuron": neuron}} | network_facts(check.network)
    )


def verification_lines(check: Verification) -> list[str]:
    return table(verification_rows(check))


def verification_rows(check: Verification) -> Rows:
    memories = check.network.memories
    pattern, neuron = check.weakest
    lost = f"no: not {listed(map(memories.label, check.lost), 'or')}"
    tied = listed(map(memories.label, check.tied))
    are = "are fixed points" if check.tied[1:] else "is a fixed point"
    return [
        ("stored", "yes" if check.stored else lost),
        ("margin", f"{check.margin:.6g}"),
        *([("ties", f"{tied} {are} by the tie rule alone")] if tied else []),
        *_theorem(check.nu if check.stored else None),
        ("weakest", f"{memories.place(neuron)}, in {memories.label(pattern)}"),
        *network_rows(check.network),
    ]


def network_facts(network: Network) -> dict[str, Any]:
    facts = {
        name: getattr(network, name)
        for name in ("dynamics", "states", "tie", "shape", "neuron_levels")
    }
    sizes = {"patterns": len(network.patterns), "neurons": network.n, "hidden": network.hidden}
    return facts | sizes | {"connections": network.connections}


def network_rows(network: Network) -> Rows:
    kind = network.dynamics + (f", ties {network.tie}" if network.tie else "")
    shape = ", symmetric" if network.symmetric else ""
    shape += f", {counted(network.hidden, 'hidden neuron')}" if network.hidden else ""
    return [
        ("patterns", str(network.memories)),
        ("network", f"{kind}{shape}, {counted(network.connections, 'connection')}"),
    ]


def _structure(result: "Result") -> Rows:
    rows = []
    if groups := result.network.spec and result.network.spec.group:
        rows.append(
            ("groups", f"{len(groups)}, of up to {counted(max(map(len, groups)), 'neuron')}")
        )
    if result.trade_off:
        trials = (f"{trial.hidden}: {trial.recall:.0%}" for trial in result.trade_off)
        rows.append(
            ("trade-off", f"recall by hidden neurons, in short trials: {', '.join(trials)}")
        )
    if purity := result.purity:
        if purity.forced is not None:
            rows.append(
                ("unavoidable", f"this structure forces {counted(purity.forced, 'spurious state')}")
            )
        if result.network.system.cycles_on_corners:
            rows.append(("cycles", f"{purity.cycling:.1%} of runs from random states end in one"))
        if purity.bridges is not None:
            rows.append(
                (
                    "bridges",
                    f"{len(purity.bridges)}: {links(purity.bridges)}" if purity.bridges else "none",
                )
            )
    return rows


def _theorem(nu: float | None) -> Rows:
    if nu is None:
        return []
    return [("ν", f"{nu:.6g}: storage survives ‖A⁻¹ΔA‖ + ‖A⁻¹ΔT‖ + ‖A⁻¹ΔI‖ < {nu - 1:.6g}")]


def _neurons(neurons: tuple[int, ...], network: Network) -> str:
    if len(neurons) == network.n > 1:
        return "every neuron"
    names = network.memories.names
    shown = listed(f"{i} ({names[i]})" if names else i for i in neurons)
    return f"neuron{'s' * (len(neurons) > 1)} {shown}"
