"""The cellular network: ẋ = −Ax + T sat(x) + I."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from amopt.dynamics.base import CYCLE, FIXED, Dynamics, Ending, Watch
from amopt.dynamics.surrogates import EulerSteps
from amopt.errors import InputError
from amopt.runtime.budget import spend
from amopt.typedefs import Array

if TYPE_CHECKING:
    from amopt.model.settings import RecallOptions

PAPER_STEP = 0.06  # Liu & Michel's
HORIZON = 200.0  # in time constants of the slowest neuron
TRANSIENT = 10.0  # time constants after which it is worth looking for cycles
AT_REST = 1e-7  # a speed, relative to the neuron's decay

FOLLOWING = 0.25  # the most that a step may be of a mode's time constant, or change an output

# From states and their velocities to the states' next move, and the time that it takes each.
Integrator = Callable[[Array, Array], tuple[Array, Any]]


class Cellular(Dynamics):
    """Hidden neurons start at the rest that a probe gives them, and then follow the equation."""

    surrogate = EulerSteps
    options = ("step", "integrator")
    usual_steps = 1500
    cycles_on_corners = False
    time_word = "t = "

    def convergence(self) -> str:
        return "guaranteed, since T is symmetric: every run ends at an equilibrium"

    def count_cycles(self, end: Ending, symmetric: bool) -> tuple[int, bool]:
        """Two runs on one orbit cannot be told from runs on two."""
        return (0, True) if symmetric else (int((end.kind == CYCLE).any()), False)

    def growth(self, eigenvalues: Array) -> Array:
        return eigenvalues.real

    @cached_property
    def stiffness(self) -> float:
        """About ‖T − A‖. In any region the equation is linear, in a submatrix of that."""
        vector, norm = np.random.default_rng(0).normal(size=len(self.bias)), 0.0
        for _ in range(20):
            vector = self.linear.T @ (self.linear @ vector) / (np.linalg.norm(vector) or 1.0)
            norm = float(np.sqrt(np.linalg.norm(vector)))
        return max(norm, 2 * self.decay.max())

    def _run(
        self, start: Array, options: "RecallOptions", held: Array | None, watch: Watch
    ) -> Ending:
        more = (0, 0), (0, self.hidden)
        free = np.ones((len(start), 1)) if held is None else 1.0 - np.pad(held, more)
        if self.hidden:
            rest = self.fields(np.pad(start.clip(-1, 1), more)) / self.decay
            start = np.hstack([start, rest[:, self.n :]])
        end = self._solve(start, free, options, watch)
        return end._replace(states=end.states[:, : self.n])

    def _solve(self, start: Array, free: Array, options: "RecallOptions", watch: Watch) -> Ending:
        if options.integrator == "adaptive":  # in a batch, each run would pay for the others' kinks
            ends = [
                self._follow(x[None], moves[None], self._runge_kutta(x, moves), options, watch)
                for x, moves in zip(start, free, strict=True)
            ]
            return Ending(*map(np.concatenate, zip(*ends, strict=True)))
        if (options.step or 0) * self.decay.max() > 1:
            raise InputError(f"a `step` over {1 / self.decay.max():g} is unstable for this network")
        if not options.step and PAPER_STEP * self.stiffness > FOLLOWING:
            return self._follow(start, free, self._stiff_euler, options, watch)
        step = options.step or PAPER_STEP
        return self._follow(start, free, lambda _, speed: (step * speed, step), options, watch)

    def _stiff_euler(self, x: Array, speed: Array) -> tuple[Array, Array]:
        """Euler steps that are short enough for the fastest mode, and longer where it is idle.

        Only unsaturated neurons feed back. While they are few, a run may stride on until some
        output is about to change.
        """
        spend(3e-5 + 8e-9 * x.size)
        beyond = abs(x) - 1
        is_active = beyond < 0
        stiffness = np.maximum(self._largest * is_active.sum(axis=1), 2 * self.decay.max())
        haste = abs(speed) * (is_active | (x * speed < 0)) / (beyond.clip(min=0) + FOLLOWING)
        pace = np.maximum(stiffness / FOLLOWING, haste.max(axis=1))
        steps = 1 / pace.clip(1 / PAPER_STEP, self.stiffness / FOLLOWING)
        return steps[:, None] * speed, steps

    @cached_property
    def _largest(self) -> float:
        return float(abs(self.linear).max())

    def _runge_kutta(self, start: Array, free: Array) -> Integrator:
        """SciPy's 5(4) pair with error control, for one run."""
        from scipy.integrate import RK45

        def velocity(_: float, x: Array) -> Array:
            return free * (self.fields(x.clip(-1, 1)) - self.decay * x)

        # Left to itself it would hover at its limit of stability, and never come to rest.
        solver = RK45(velocity, 0, start, np.inf, max_step=2 / self.stiffness, rtol=1e-8, atol=1e-8)

        def advance(x: Array, _: Array) -> tuple[Array, float]:
            solver.step()
            return solver.y - x, solver.step_size

        return advance

    def _follow(
        self, x: Array, free: Array, advance: Integrator, options: "RecallOptions", watch: Watch
    ) -> Ending:
        """Follow each row until its output can no longer change, or it repeats."""
        end = Ending.before(x, 0)
        running, anchor, count = np.arange(len(x)), x.copy(), 0
        # For each run: its time, when it last dropped an anchor, when it next will, and how far
        # it has been from that one.
        clocks = np.tile([[0.0], [0.0], [TRANSIENT], [0.0]], len(x))
        while True:
            spend(4e-5 + 1e-8 * x.size)
            (time, anchored, anchor_at, reach), output = clocks, x.clip(-1, 1)
            speed = self.fields(output)
            # A saturated neuron whose own equilibrium lies on the same side stays saturated, so a
            # run ends long before x itself comes to rest.
            settled = (output * speed >= self.decay) & (abs(x) >= 1)
            speed -= self.decay * x
            speed *= free
            fixed = stopped = (settled | (abs(speed) <= AT_REST * self.decay)).all(axis=1)
            last = (
                np.full(len(x), count == options.max_steps)
                if options.max_steps
                else time >= HORIZON
            )
            if not (last | fixed).all():
                move, step = advance(x, speed)
                if len(late := np.flatnonzero(anchor_at > TRANSIENT)):
                    distance, stopped = (
                        _distance_to_step(anchor[late], x[late], move[late]),
                        fixed.copy(),
                    )
                    reach[late] = np.maximum(reach[late], distance)
                    stopped[late] |= distance < 1e-3 * reach[late]
            if (done := last | stopped).any():
                end.states[running[done]], end.steps[running[done]] = x[done], count
                end.kind[running[stopped]] = np.where(fixed[stopped], FIXED, CYCLE)
                end.period[running[stopped & ~fixed]] = (time - anchored)[
                    stopped & ~fixed
                ] / self.decay.min()
                if done.all():
                    return end
                step = np.broadcast_to(step, len(x))[~done]
                running, free, x, move, anchor = (
                    a[~done] for a in (running, free, x, move, anchor)
                )
                time, anchored, anchor_at, reach = clocks = clocks[:, ~done]
            if (due := time >= anchor_at).any():
                anchor[due], anchored[due], reach[due] = x[due], time[due], 0
                anchor_at[due] *= 2
            x, count = x + move, count + 1
            time += step * self.decay.min()
            if watch:
                watch(float(np.max(step)), x[:, : self.n])


def _distance_to_step(point: Array, x: Array, move: Array) -> Array:
    """How near each segment from x to x + move comes to its point."""
    spend(3e-5 + 8e-9 * x.size)
    along = ((point - x) * move).sum(axis=1) / np.maximum((move * move).sum(axis=1), 1e-300)
    return np.linalg.norm(x + along.clip(0, 1)[:, None] * move - point, axis=1)
