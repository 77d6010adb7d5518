"""Census, counting and recall, beside other ways to do them."""

import tempfile
from functools import partial
from pathlib import Path

import biodivine_aeon as aeon
from hopfieldnetwork import HopfieldNetwork
from scripts import numpy_census
from timing import header, random_patterns, row, timed, whole_command

import amopt
from amopt.analysis.census import census
from amopt.analysis.counting import Elimination

design = partial(amopt.design, objective="margin")


def beside(name, other, theirs, ours):
    row(name, other, theirs, ours, f"{theirs / ours:.1f}x")


def main():
    header("job", "beside", "their s", "amopt, s", "speed-up")
    network = design(random_patterns(5, 24), symmetric=True, bits=8, time_limit=1).network
    found, ours = timed(lambda: census(network))
    sizes, theirs = timed(lambda: numpy_census(network.weights, network.bias))
    assert sorted(sizes) == sorted(found.sizes[found.lengths == 1])
    beside("census of 24 neurons", "NumPy", theirs, ours)

    with tempfile.TemporaryDirectory() as name:
        folder, grid = Path(name), design(random_patterns(4, 8, 8), grid_radius=1).network
        amopt.export(grid, folder / "n.bnet")
        model = aeon.BooleanNetwork.from_file(str(folder / "n.bnet")).infer_valid_graph()
        count, ours = timed(lambda: Elimination.of(grid).count())
        same, theirs = timed(
            lambda: aeon.FixedPoints.symbolic(aeon.AsynchronousGraph(model)).cardinality()
        )
        assert count == same
        beside("fixed points of an 8×8 grid", "biodivine-aeon", theirs, ours)

        patterns, peer = random_patterns(50, 1024), HopfieldNetwork(N=1024)
        network, probes = amopt.rule("hebb", patterns), amopt.noisy_probes(patterns, 0.1, 1000)[0]
        peer.w = network.weights

        def one_by_one():
            for probe in probes:
                peer.set_initial_neurons_state(probe.copy())
                peer.update_neurons(0, "sync", run_max=True)

        ours = timed(lambda: network.recall(probes))[1]
        beside("1,000 probes on 1,024 neurons", "hopfieldnetwork", timed(one_by_one)[1], ours)

        header("`amopt analyze`", "fixed points", "s", "GB")
        for name, shape, options in [
            ("30 neurons", (6, 30), {}),
            ("12×12 grid", (4, 12, 12), {"grid_radius": 1}),
        ]:
            design(random_patterns(*shape), **options).network.save(folder / "n.npz")
            facts, seconds, memory = whole_command("analyze", folder / "n.npz", "--exact")
            row(name, f"{facts['fixed_points']:,}", seconds, memory)
