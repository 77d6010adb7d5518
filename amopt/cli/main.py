"""Parse, run, print, and choose the exit code."""

import io
import json
import os
import sys

from amopt.errors import InputError


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    as_json = "--json" in arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.set_int_max_str_digits(0)  # an exact count of fixed points can be that long
    try:
        return _run(arguments, as_json)
    except InputError as error:
        from amopt.cli.parser import as_flags

        _fail("error", as_flags(str(error)), as_json)
        return 2
    except MemoryError:
        _fail("error", "this job needs more memory than there is", as_json)
        return 2
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os._exit(0)
    except KeyboardInterrupt:
        _fail("interrupted", "interrupted", as_json)
        # A normal exit would wait for solver threads, and some phases of a solve are deaf.
        os._exit(130)
    except Exception as error:
        _fail("error", f"this is a fault in amopt: {error!r}", as_json)
        raise


def _run(arguments: list[str], as_json: bool) -> int:
    # Imports take a while, so they wait until Ctrl-C is handled.
    from amopt.cli.parser import as_flags, parse

    given = parse(arguments)
    if "numpy" not in sys.modules:  # amopt gives BLAS one thread, so it need not start any others
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from amopt.cli import commands
    from amopt.cli.progress import showing_progress

    with showing_progress():
        reply = getattr(commands, given.pop("command"))(**given)
    text = json.dumps(reply.facts(), allow_nan=False) if as_json else "\n".join(reply.lines())
    print(as_flags(text), flush=True)
    return reply.code


def _fail(status: str, message: str, as_json: bool) -> None:
    print(f"amopt: {message}", file=sys.stderr, flush=True)
    if as_json:
        print(json.dumps({"status": status, "error": message}), flush=True)
