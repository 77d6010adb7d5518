import json
import logging
import math
import time
from dataclasses import replace

import pytest

from amopt.cli.main import main
from amopt.runtime.budget import Budget


@pytest.fixture
def cli(capsys):
    """Run a command in this process: its exit code, standard output and standard error."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return code, json.loads(out) if "--json" in arguments else out, err

    return run


@pytest.fixture
def write(tmp_path):
    def file(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return file


@pytest.fixture
def no_clock(monkeypatch):
    """A time limit still buys its work, but a slow machine cannot cut that short."""
    real = Budget.of
    monkeypatch.setattr(Budget, "of", lambda seconds: replace(real(seconds), deadline=math.inf))


@pytest.fixture
def clock_runs_out(monkeypatch, caplog):
    """Let every time limit pass when a progress report first holds some words."""

    def at(words):
        caplog.set_level(logging.DEBUG, "amopt")
        clock = time.monotonic

        def now():
            return clock() + 1e9 * any(words in record.msg for record in caplog.records)

        monkeypatch.setattr(time, "monotonic", now)

    return at
