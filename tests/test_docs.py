"""Every example in the README and the docs runs."""

import ast
import inspect
import itertools
import re
import runpy
import shlex
import shutil

import matplotlib
import pytest
from oracles import MODELS

import amopt
from amopt.cli.parser import COMMANDS
from amopt.io.models import Model

ROOT = MODELS.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, cli, tmp_path, monkeypatch, no_clock):
    shutil.copytree(MODELS, tmp_path / "models")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    text, names = page.read_text(encoding="utf-8"), {}
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    for (language, code), (following, shown) in itertools.pairwise([*blocks, ("", "")]):
        shown *= following == "text"
        if language == "python":
            exec(code, names)
        elif language == "toml":
            (tmp_path / "models" / "example.toml").write_text(code)
            assert cli("design", "models/example.toml")[0] == 0
        elif language == "sh":
            for command in re.findall(r"(?:^|&& )amopt ([^&\n]*)", code, re.MULTILINE):
                exit_code, printed, _ = cli(*shlex.split(command))
                assert exit_code == 3 * ("infeasible" in shown), command
            # What training and sampling give may differ in its last digits between machines.
            for line in re.findall(r"^(?:status|margin|patterns|conflict) .*", shown, re.MULTILINE):
                assert line in printed
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_every_option_is_documented_as_it_is_declared():
    text = (ROOT / "docs" / "options.md").read_text(encoding="utf-8")
    for options in {options for command in COMMANDS.values() for options in command[2]}:
        for name, field in options.model_fields.items():
            assert f"`{name}`" in text
            assert field.description in text


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_model_file_is_sound(path):
    assert Model.of(path).problem().links.nnz


def test_the_bundled_examples_are_copied_and_overwrite_nothing(cli, tmp_path):
    assert cli("examples", tmp_path / "new")[0] == 0
    assert cli("design", tmp_path / "new" / "liu-michel.toml", "--json")[1]["margin"] == 15
    assert cli("examples", tmp_path / "new")[0] == 2


def test_editors_know_the_keywords():
    writer = runpy.run_path(str(ROOT / ".ci" / "write_keywords.py"))
    written = writer["TARGET"].read_text(encoding="utf-8")
    assert ast.dump(ast.parse(written)) == ast.dump(ast.parse(writer["source"]()))
    for command, (_, _, option_sets, _) in COMMANDS.items():
        keywords = inspect.signature(getattr(amopt, command)).parameters
        assert {name for options in option_sets for name in options.model_fields} <= keywords.keys()
