"""The keywords of the public functions, for editors and type checkers.

Do not edit: .ci/write_keywords.py writes this file from the options' declarations.
"""

from typing import Any, Literal, TypedDict


class LoadKeywords(TypedDict, total=False):
    dynamics: Literal["hopfield", "cnn", "bsb"] | None
    states: Literal["bipolar", "binary"] | None
    tie: Literal["on", "off", "keep"] | None
    shape: Any
    neuron_levels: int | None


class ReadKeywords(TypedDict, total=False):
    threshold: float | None
    columns: bool | None
    cell_order: Literal["rows", "columns"] | None
    labels: Literal["first", "last", "none"] | None
    array: str | None
    characters: str | None
    empty: float | None


class CoreKeywords(TypedDict, total=False):
    jobs: int | None


class DesignKeywords(LoadKeywords, ReadKeywords, CoreKeywords, total=False):
    grid_radius: int | None
    wrap: bool | None
    template: bool | None
    shared_bias: bool | None
    mask: Any
    group: Any
    tile: Any
    overlap: int | None
    decompose: bool | None
    max_group: int | None
    hidden: Any
    layered: bool | None
    symmetric: bool | None
    self_feedback: Literal["auto", "none", "free"] | None
    max_weight: float | None
    max_bias: float | None
    integer: bool | None
    bits: int | None
    levels: Any
    signs: Any
    lower: Any
    upper: Any
    fixed: Any
    max_fan_in: int | None
    l1_budget: float | None
    tolerance: Any
    constraints: Any
    objective: Literal["balanced", "margin", "feasible", "spurious", "recall", "sparsest"] | None
    way_out: Literal["patterns", "connections"] | None
    bridges: bool | None
    noise: Literal["flips", "erasures", "occlusion", "gaussian", "uniform"] | None
    flips: float | None
    weight_error: float | None
    relative: bool | None
    min_margin: float | None
    solver: str | None
    gap: float | None
    time_limit: float | None
    seed: int | None
    sequence: Any
    cycle: Any
    cluster: str | None


class CompareKeywords(DesignKeywords, total=False):
    methods: Any
    solvers: bool | None


class WiringKeywords(DesignKeywords, total=False):
    most: int | None


class RunKeywords(LoadKeywords, CoreKeywords, total=False):
    update: Literal["sync", "async"] | None
    integrator: Literal["euler", "adaptive"] | None
    step: float | None
    max_steps: int | None
    seed: int | None


class RecallKeywords(RunKeywords, ReadKeywords, total=False):
    pass


class DamagedRecallKeywords(RecallKeywords, total=False):
    noise: Literal["flips", "erasures", "occlusion", "gaussian", "uniform"] | None
    flips: float | None


class AnalyzeKeywords(RunKeywords, total=False):
    noise: Literal["flips", "erasures", "occlusion", "gaussian", "uniform"] | None
    flips: float | None
    exact: bool | None
    samples: int | None
    time_limit: float | None
    recall: bool | None
    levels: Any
    weight_error: Any
    relative: bool | None
    stuck: Any
    perturbation: Any


class DecomposeKeywords(ReadKeywords, total=False):
    max_group: int | None
    shared_rows: int | None
    shape: Any
    neuron_levels: int | None
    time_limit: float | None
    seed: int | None


class ExportKeywords(LoadKeywords, total=False):
    format: Literal["csv", "mat", "graphml", "ising", "hex", "bnet", "mps", "conductances"] | None
    conductance_range: Any
