import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from oracles import MODELS

import amopt


@pytest.mark.parametrize("font", ["fixed4x6", "fixed5x7", "font8x8"])
@pytest.mark.parametrize("structure", [[], ["--grid-radius", 2]])
@pytest.mark.usefixtures("no_clock")
def test_fonts_are_stored(cli, tmp_path, font, structure):
    net = tmp_path / "net.npz"
    code, design, _ = cli(
        "design", MODELS / f"{font}.txt", *structure, "--time-limit", 1, "-o", net, "--json"
    )
    assert (code, design["status"], design["patterns"]) == (0, "optimal", 36)
    code, check, _ = cli("verify", net, "--json")
    assert (code, check["stored"], check["margin"]) == (0, True, design["margin"])
    _, recall, _ = cli("recall", net, MODELS / f"{font}.txt", "--json")
    assert [probe["pattern"] for probe in recall["probes"]] == list(range(36))


def test_flags_override_a_model(cli):
    _, out, _ = cli("design", MODELS / "liu-michel.toml", "--max-weight", 8, "--no-symmetric")
    assert "ν              8: storage survives" in out
    assert "symmetric" not in out


def test_groups_are_repeated_flags(cli, write):
    stick = write("stick.csv", "1,1,1\n1,1,0\n0,0,0\n")
    _, facts, _ = cli(
        "design", stick, "--group", "0,1", "--group", "1,2", "--objective", "margin", "--json"
    )
    assert (facts["connections"], facts["self_feedback"]) == (2, [1, 2])


def test_recall_draws_pictures(cli, tmp_path, write):
    cli("design", write("p.txt", "> L\n#..\n#..\n###\n"), "-o", tmp_path / "net.npz")
    _, out, _ = cli("recall", tmp_path / "net.npz", write("probe.txt", "#..\n#.#\n###\n"))
    assert "██· ██ → ██· ·" in out
    assert "probe 0  →  L  1 step" in out


def test_a_network_made_elsewhere(cli, tmp_path):
    np.savez(tmp_path / "n.npz", weights=np.eye(2), bias=np.zeros(2), patterns=[[1, -1]])
    assert cli("verify", tmp_path / "n.npz", "--json")[1]["margin"] == 1
    for flags in (["--dynamics", "CNN"], ["--states", "binary"]):
        code, facts, _ = cli("verify", tmp_path / "n.npz", *flags, "--json")
        assert (code, facts["stored"], facts["margin"]) == (1, False, 0)


@pytest.mark.parametrize(
    ("flags", "code", "status"),
    [
        (["--self-feedback", "none"], 3, "infeasible"),
        (["--time-limit", "1e-9"], 4, "unknown"),
        (["--max-weight", "big"], 2, "error"),
        (["--frobnicate"], 2, "error"),
    ],
)
def test_only_success_writes_a_network(cli, write, flags, code, status):
    net = write("net.npz", "earlier")
    found, facts, _ = cli("design", MODELS / "liu-michel.toml", *flags, "-o", net, "--json")
    assert (found, facts["status"], net.read_text()) == (code, status, "earlier")


def test_errors_name_flags_and_files(cli, write, tmp_path):
    patterns, mask = write("p.csv", "1,0\n"), write("mask.csv", "1,0,1\n")
    for arguments, message in [
        ([patterns, "--mask", mask], "mask.csv: --mask is 1x3"),
        ([patterns, "-o", patterns], "p.csv: this is an input"),
        ([patterns, "-o", tmp_path / "no" / "n.npz"], "does not exist"),
        ([tmp_path / "none.csv"], "none.csv: no such file"),
    ]:
        code, out, err = cli("design", *arguments)
        assert (code, out) == (2, "")
        assert message in err


def test_help_and_design_load_only_what_they_need():
    code = (
        "import sys, amopt, amopt.cli.main; assert 'scipy' not in sys.modules;"
        "amopt.design([[1, -1]]); assert not {'cvxpy', 'matplotlib', 'numba'} & set(sys.modules);"
        "[getattr(amopt, name) for name in amopt.__all__]"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("solver", ["highs", "scs"])
def test_ctrl_c_ends_a_solve(tmp_path, solver):
    np.save(tmp_path / "p.npy", np.random.default_rng(0).choice([-1, 1], (80, 200)))
    code = (
        "import logging, sys; from amopt.cli.main import main;"
        "logging.getLogger('amopt').addHandler(logging.StreamHandler()); sys.exit(main())"
    )
    flags = ["--symmetric", "--solver", solver, "-o", "n.npz", "--json"]
    process = subprocess.Popen(
        [sys.executable, "-c", code, "design", "p.npy", *flags],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    next(line for line in process.stderr if "largest margin" in line)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (130, "interrupted")
    assert "Traceback" not in err
    assert not (tmp_path / "n.npz").exists()


def test_verify_says_what_only_the_tie_rule_keeps(cli, tmp_path):
    np.savez(tmp_path / "n.npz", weights=[[0, -1], [-1, 0]], bias=[0, 0], patterns=np.eye(2))
    code, out, _ = cli("verify", tmp_path / "n.npz")
    assert code == 1
    assert "pattern 0 and pattern 1 are fixed points by the tie rule alone" in out
    assert out.splitlines()[1].split() == ["margin", "0"]


def test_design_returns_the_figures_that_the_command_prints(cli):
    facts, result = (
        cli("design", MODELS / "font.toml", "--json")[1],
        amopt.design(MODELS / "font.toml"),
    )
    assert (facts["spurious"], facts["spurious_exact"]) == result.spurious
    assert facts["recall"] == result.recall.recall.value
