"""The commands' arguments, with flags made from the declarations of the options."""

import argparse
import re
from typing import Any, NoReturn, get_origin

from amopt.errors import InputError
from amopt.model.options import PYTHON_ONLY, Options, choices
from amopt.model.settings import (
    AnalyzeOptions,
    CompareOptions,
    CoreOptions,
    DamageOptions,
    DecomposeOptions,
    ExportOptions,
    FrontierOptions,
    ReadOptions,
    RecallOptions,
    RunOptions,
    StepOptions,
    SweepOptions,
    WiringOptions,
)
from amopt.model.spec import Kind, Spec

INPUT = (
    "INPUT",
    "pattern files or a folder, or a .toml model file whose options the flags override",
)
INPUTS = ("INPUTS", INPUT[1] + "; with --solvers, several, or none, give performance profiles")
NET = ("NET", "a network that amopt saved, or a .npz with weights, bias and patterns")
RULE = (
    "NAME",
    "hebb, projection, projection-zero-diagonal, storkey, logistic, eigenstructure, lillo, "
    "perfetti or liu-michel",
)
FOLDER = ("FOLDER", "the folder to make")
PROBES = (
    "PROBES",
    "probes in any form that patterns take, with ? for unknown cells (default: the patterns, "
    "damaged)",
)
SEVERAL = ("INPUT", "INPUTS", "PROBES")

# name: (what it does, positional arguments, sets of options, what -o writes)
COMMANDS: dict[str, tuple[str, list[tuple[str, str]], list[type[Options]], str]] = {
    "design": (
        "find a network that stores and recalls the patterns",
        [INPUT],
        [Spec, StepOptions, RunOptions, ReadOptions],
        "NET.npz",
    ),
    "verify": ("recompute a network's margin from its weights", [NET], [Kind], ""),
    "recall": (
        "run probes, and show where they end",
        [NET, PROBES],
        [DamageOptions, RecallOptions, CoreOptions, Kind, ReadOptions],
        "RUNS.gif",
    ),
    "analyze": (
        "count fixed points, cycles and basins",
        [NET],
        [AnalyzeOptions, CoreOptions, Kind],
        "",
    ),
    "decompose": (
        "find overlapping groups of neurons",
        [INPUT],
        [DecomposeOptions, ReadOptions],
        "",
    ),
    "wirings": (
        "find the connections that every network needs, and the sparsest wirings",
        [INPUT],
        [WiringOptions, Spec, StepOptions, RunOptions, ReadOptions],
        "",
    ),
    "rule": (
        "apply a published rule, and verify it",
        [RULE, INPUT],
        [Spec, StepOptions, RunOptions, ReadOptions],
        "NET.npz",
    ),
    "compare": (
        "set methods side by side",
        [INPUTS],
        [CompareOptions, Spec, StepOptions, RunOptions, ReadOptions],
        "",
    ),
    "frontier": (
        "trade margin against the number of connections",
        [INPUT],
        [FrontierOptions, Spec, StepOptions, RunOptions, ReadOptions],
        "TABLE.csv",
    ),
    "sweep": (
        "design at every combination of some options",
        [INPUT],
        [SweepOptions, Spec, StepOptions, RunOptions, ReadOptions],
        "TABLE.csv",
    ),
    "report": (
        "write one HTML page about a network",
        [NET],
        [AnalyzeOptions, CoreOptions, Kind],
        "FILE.html",
    ),
    "export": ("write a network for another program", [NET], [ExportOptions, Kind], "FILE"),
    "examples": ("copy the example models to a new folder", [FOLDER], [], ""),
}
EXIT_CODES = (
    "exit codes: 0 done, 1 verify found a pattern that is not stored, 2 bad input, "
    "3 infeasible, 4 unknown, 130 interrupted"
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def parse(arguments: list[str]) -> dict[str, Any]:
    """Only the flags that were given, so that the rest can come from a model file."""
    parser = Parser(
        prog="amopt",
        description="Design Hopfield and cellular associative memories by optimization.",
        epilog=EXIT_CODES,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, positionals, option_sets, output) in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=summary.capitalize() + ".",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        for metavar, meaning in positionals:
            several = (
                {"nargs": "*" if metavar == "PROBES" or StepOptions in option_sets else "+"}
                if metavar in SEVERAL
                else dict[str, Any]()
            )
            command.add_argument(metavar.lower(), metavar=metavar, help=meaning, **several)
        if output:
            needed = output.startswith("FILE")
            command.add_argument(
                "-o", "--output", metavar=output, required=needed, help="the file to write"
            )
        command.add_argument("--json", action="store_true", help="print one JSON object")
        for options in option_sets:
            _add_flags(command, options)
    # argparse would take the -1,1 of "--levels -1,1" for a flag.
    joined = re.sub(r"(--[\w-]+)\0(?=-[\d.])", r"\1=", "\0".join(arguments or ["--help"]))
    given = vars(parser.parse_args(joined.split("\0")))
    return {name: value for name, value in given.items() if name not in ("json", "version")}


def as_flags(text: str) -> str:
    """Messages name an option as `max_weight`. Here it is --max-weight."""
    known = {name for _, _, sets, _ in COMMANDS.values() for s in sets for name in s.model_fields}
    return re.sub(r"`(\w+)`", lambda name: _flag(name[1]) if name[1] in known else name[0], text)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add_flags(command: argparse.ArgumentParser, options: type[Options]) -> None:
    for name, field in options.model_fields.items():
        if field.title == PYTHON_ONLY:
            continue
        meaning = (field.description or "").replace("%", "%%")
        if field.annotation in (bool, bool | None):
            command.add_argument(_flag(name), action=argparse.BooleanOptionalAction, help=meaning)
            continue
        command.add_argument(
            _flag(name),
            action="append" if get_origin(field.annotation) is tuple else "store",
            metavar="|".join(choices(field.annotation)) or field.title,
            help=meaning + ("" if field.default in (None, ()) else f" (default: {field.default})"),
        )


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"amopt {version('amopt')}")
        parser.exit()
