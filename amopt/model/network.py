"""A Hopfield or cellular network, with the patterns that it is meant to store."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from scipy import sparse

from amopt.dynamics import KINDS
from amopt.dynamics.base import Dynamics
from amopt.dynamics.multilevel import Multilevel
from amopt.dynamics.playback import playing
from amopt.errors import InputError
from amopt.model.patterns import Patterns, numbers
from amopt.model.shown import Shown
from amopt.model.spec import Kind, Spec
from amopt.model.states import as_goals, find_rows
from amopt.typedefs import Array, DynamicsName, FilePath, Matrix, Shape, Sparse, States, Tie

if TYPE_CHECKING:
    from amopt.analysis.recall import Recall, Trajectory
    from amopt.keywords import DamagedRecallKeywords, RecallKeywords

DENSE_UP_TO = 1024  # neurons; larger networks stay sparse unless a quarter of the weights exist


@dataclass(frozen=True, eq=False, repr=False)
class Network(Shown):
    """A network, designed here or elsewhere.

    Attributes
    ----------
    weights, bias
        W and b of x ← step(Wx + b), or T and I of ẋ = −Ax + T sat(x) + I. The weights of a
        large sparse network are a SciPy sparse array.
    patterns
        (m, n), in the coding `states`. `memories` has them with their labels and shape. The
        states of sequences follow the fixed points, and `memories.following` says where each leads.
    decay
        The diagonal of A for a cellular network (default 1); zeros for a Hopfield network.
    hidden
        How many hidden neurons follow the patterns' n. `weights`, `bias` and `decay` cover both.
    neuron_levels, spacing
        For multilevel neurons, L and each neuron's s (default 1) in x ← clip(round((Wx + b) / s),
        0, L − 1). Otherwise None.
    spec
        The options that it was designed with, if amopt designed it.

    Examples
    --------
    >>> network = Network([[0, 1], [1, 0]], [0, 0], [[1, 1], [-1, -1]])
    >>> network.recall([[1, 1], [1, -1]]).outcomes.tolist()
    ['pattern', 'cycle']
    """

    weights: Matrix
    bias: Array
    patterns: Any
    dynamics: DynamicsName = "hopfield"
    _: KW_ONLY
    states: States | None = None
    tie: Tie | None = None
    shape: Shape | None = None
    decay: Any = None
    hidden: int = 0
    neuron_levels: int | None = None
    spacing: Any = None
    spec: Spec | None = None
    memories: Patterns = field(init=False)

    def __post_init__(self) -> None:
        kind = Kind.parse(**{name: getattr(self, name) for name in Kind.model_fields})
        memories = Patterns.of(self.patterns, kind.neuron_levels).fitted(kind)
        if not isinstance(self.hidden, int | np.integer) or self.hidden < 0:
            raise InputError(f"`hidden` should be a number of neurons, not {self.hidden!r}")
        size = memories.n + self.hidden
        settled = {
            "weights": _weights(self.weights, memories.n, size),
            "bias": neuron_values(self.bias, size, "bias"),
            "hidden": int(self.hidden),
            "patterns": memories.values,
            "dynamics": kind.dynamics,
            "states": memories.states,
            "tie": None if kind.graded else kind.tie or "on",
            "shape": memories.shape,
            "decay": _decay(self.decay, size, kind),
            "neuron_levels": memories.neuron_levels,
            "spacing": _spacing(self.spacing, size, memories),
            "memories": memories,
        }
        for name, value in settled.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            object.__setattr__(self, name, value)

    @classmethod
    def of(cls, source: "Network | FilePath") -> "Network":
        """A network, or the one that a file holds."""
        from amopt.io.networks import load

        return source if isinstance(source, Network) else load(source)

    @property
    def n(self) -> int:
        """The number of visible neurons: the cells of a pattern."""
        return self.memories.n

    @property
    def size(self) -> int:
        """The number of neurons, hidden ones included."""
        return len(self.bias)

    @cached_property
    def corners(self) -> Patterns:
        """The patterns over all the neurons: each with the hidden code that the weights give it."""
        return self.with_codes(self.memories)

    def with_codes(self, patterns: Patterns) -> Patterns:
        if not self.hidden:
            return patterns
        return patterns.lengthened(self.system.gates.with_codes(patterns.on)[:, self.n :])

    @cached_property
    def sparse_weights(self) -> Sparse:
        return sparse.csr_array(self.weights)

    @property
    def graded(self) -> bool:
        """Whether neurons pass through values between -1 and 1."""
        return self.dynamics != "hopfield"

    @property
    def connections(self) -> int:
        """The number of weights off the diagonal that are not zero."""
        return int((self.weights != 0).sum() - np.count_nonzero(self.weights.diagonal()))

    @property
    def self_feedback(self) -> tuple[int, ...]:
        """The visible neurons with W_ii ≠ 0, or T_ii ≠ A_ii."""
        return tuple(np.flatnonzero((self.weights.diagonal() != self.decay)[: self.n]).tolist())

    @property
    def symmetric(self) -> bool:
        return not (self.weights != self.weights.T).sum()

    @cached_property
    def system(self) -> Dynamics:
        """The dynamical system that these weights make."""
        parts = self.weights, self.bias, self.decay, self.memories.states, self.tie, self.n
        if self.neuron_levels:
            return Multilevel(*parts, spacing=self.spacing, top=self.memories.top)
        return KINDS[self.dynamics](*parts)

    @property
    def linear(self) -> Matrix:
        """The W of the inequalities: T − A, or the weights themselves."""
        return self.system.linear

    @property
    def playback(self) -> Dynamics:
        """The system as it runs probes: with sequences, a run stops where one ends."""
        memories, system = self.memories, self.system
        if not memories.has_steps:
            return system
        is_last = np.append(memories.following < 0, False)
        return playing(system, lambda on: is_last[find_rows(on, memories.on)])

    def signed_fields(self, states: Array, goals: Array | None = None) -> Array:
        """How far Wx + b is inside its interval, for each row x of corners over all the neurons.

        For two states that is σ · (Wx + b). The interval is that of `goals`, or else of x itself.
        A goal of zero asks nothing, which gives infinity.
        """
        low, high = self.system.intervals(as_goals(states.clip(min=0)) if goals is None else goals)
        fields = self.system.fields(states.astype(float))
        return np.minimum(fields - low, high - fields)

    def recall(self, probes: Any = None, **options: "Unpack[DamagedRecallKeywords]") -> "Recall":
        """Run probes under the network's dynamics; see `amopt.recall`."""
        from amopt.api import recall

        return recall(self, probes, **options)

    def trajectory(self, probe: Any, **options: "Unpack[RecallKeywords]") -> "Trajectory":
        """Every state of one run; see `amopt.trajectory`."""
        from amopt.api import trajectory

        return trajectory(self, probe, **options)

    def save(self, path: FilePath) -> None:
        """Write one .npz file, atomically. `amopt.load` reads it."""
        from amopt.io.networks import save

        save(self, path)

    def __repr__(self) -> str:
        return f"<Network: {self.dynamics}, {self.connections:,} connections, {self.memories}>"


def _weights(source: Any, n: int, size: int) -> Matrix:
    weights = source if sparse.issparse(source) else numbers(source, "weights")
    if weights.shape != (size, size):
        raise InputError(
            f"weights has the shape {weights.shape}, and patterns of {n} neurons (one pattern a "
            f"row) {f'with {size - n} hidden ones ' * (size > n)}need ({size}, {size})"
        )
    if sparse.issparse(weights):
        weights = sparse.csr_array(weights, dtype=float, copy=True)
        weights.eliminate_zeros()
        if size <= DENSE_UP_TO or 4 * weights.nnz >= size * size:
            weights = weights.toarray()
    _check_finite(weights.data if sparse.issparse(weights) else weights, "weights")
    if size > n and abs(weights[n:, n:]).sum():
        raise InputError("hidden neurons hear only visible ones, so their own block must be zero")
    return weights


def neuron_values(source: Any, n: int, what: str) -> Array:
    """One number for each neuron, from one for all, a vector, or a diagonal matrix."""
    vector = numbers(source, what)
    if vector.shape == (n, n) and np.array_equal(vector, np.diag(vector.diagonal())):
        vector = vector.diagonal()
    if vector.ndim and vector.size != n:
        raise InputError(f"{what} has {vector.size} values, and there are {n} neurons")
    _check_finite(vector, what)
    return np.zeros(n) + vector.ravel()


def _decay(source: Any, n: int, kind: Kind) -> Array:
    usual = np.full(n, float(kind.graded))
    if source is None:
        return usual
    decay = neuron_values(source, n, "decay (the diagonal of A)")
    if kind.dynamics != "cnn" and (decay != usual).any():
        raise InputError("only a cellular network has a decay A: give `dynamics` cnn")
    if kind.graded and (decay <= 0).any():
        raise InputError("decay (the diagonal of A) must be positive")
    return decay


def _spacing(source: Any, n: int, memories: Patterns) -> Array | None:
    if not memories.neuron_levels:
        if source is not None:
            raise InputError("only multilevel neurons have a spacing: give `neuron_levels`")
        return None
    spacing = neuron_values(1 if source is None else source, n, "spacing")
    if (spacing <= 0).any():
        raise InputError("spacing must be positive")
    return spacing


def _check_finite(values: Any, what: str) -> None:
    if not (abs(values) < 1e100).all():
        raise InputError(f"{what} holds NaN, or a number too large to add up (over 1e100)")
