"""Networks as .npz files. docs/files.md describes the format."""

import json
from dataclasses import replace
from typing import Any, NoReturn, Unpack

import numpy as np
from scipy import sparse

from amopt.errors import InputError
from amopt.io.arrays import read_arrays
from amopt.io.files import about, replacing
from amopt.keywords import LoadKeywords
from amopt.model.network import Network
from amopt.model.options import shows_keywords
from amopt.model.patterns import Patterns, numbers
from amopt.model.settings import RunOptions
from amopt.model.spec import Kind, Spec
from amopt.typedefs import Array, FilePath, Matrix
from amopt.words import listed

FORMAT = (
    2  # 1 has no hidden or multilevel neurons, no steps and fewer options, and is read as it stands
)
STATED = ("dynamics", "states", "tie")  # what a plain file may say of itself, as text
COMPRESSED = ("data", "indices", "indptr")


def save(network: Network, path: FilePath) -> None:
    memories = network.memories
    arrays = {"bias": network.bias, "patterns": network.patterns, "decay": network.decay}
    arrays |= _pack("weights", network.weights)
    header = {name: getattr(network, name) for name in Kind.model_fields}
    header |= {"labels": memories.labels, "names": memories.names, "spec": None}
    if memories.has_steps:
        arrays["targets"] = memories.targets
    if network.neuron_levels:
        arrays |= {"spacing": network.spacing, "greys": np.array(memories.greys or ())}
    arrays["hidden"] = np.array(network.hidden)
    if network.spec:
        options = {name: getattr(network.spec, name) for name in Spec.model_fields}
        options["constraints"] = None  # code is never saved
        header["constrained"] = network.spec.constraints is not None
        for name, value in options.items():
            if isinstance(value, np.ndarray) or sparse.issparse(value):
                arrays |= _pack(f"spec_{name}", value)
                options[name] = None
        header["spec"] = options
    with replacing(path, ".npz") as file:
        np.savez_compressed(file, format=FORMAT, header=json.dumps(header), **arrays)


@shows_keywords
def load(path: FilePath, **options: Unpack[LoadKeywords]) -> Network:
    """Open a network that amopt saved, or a plain .npz with `weights`, `bias` and `patterns`.

    Parameters
    ----------
    dynamics, states, tie, shape, neuron_levels
        What a plain file does not say. A saved network knows these, and takes only another `tie`.
    """
    kind = Kind.parse(**options)
    given = {name: getattr(kind, name) for name in kind.model_fields_set}
    with about(path) as file:
        if file.suffix.lower() in (".csv", ".txt", ".toml"):
            raise InputError("a network is a .npz file, such as amopt design -o writes")
        return unpack(read_arrays(file), **given)


def unpack(arrays: dict[str, Array], **given: Any) -> Network:
    header = _header(arrays) if "header" in arrays else {}
    found: dict[str, Any] = {
        name: _unpack(name, arrays) for name in ("weights", "bias", "patterns")
    }
    if missing := [name for name, array in found.items() if array is None]:
        raise InputError(
            f"a network file holds the arrays weights, bias and patterns, and this one lacks "
            f"{listed(missing)}"
        )
    count = np.ravel(arrays.get("hidden", 0))
    found["hidden"] = int(count[0]) if len(count) == 1 and count[0] in range(2**20) else count
    if not header and np.size(arrays.get("neuron_levels", ())) == 1:
        given = {"neuron_levels": arrays["neuron_levels"].item()} | given
    levels = Kind.parse(neuron_levels=(header or given).get("neuron_levels")).neuron_levels
    found |= {"patterns": Patterns.of(found["patterns"], levels), "spacing": arrays.get("spacing")}
    if (
        levels
        and len(ends := np.ravel(numbers(arrays.get("greys", ()), "greys"))) == 2
        and np.ptp(ends) > 0
    ):
        found["patterns"] = replace(found["patterns"], greys=tuple(ends.tolist()))
    if "targets" in arrays and (header or "dynamics" in arrays):  # as amopt writes them
        targets = numbers(arrays["targets"], "targets").clip(-1, found["patterns"].top)
        found["patterns"] = replace(found["patterns"], targets=targets.astype(np.int16))
    if not header:
        words = {name: "".join(map(str, arrays.get(name, np.zeros(0)).ravel())) for name in STATED}
        given = {name: word for name, word in words.items() if word} | given
        return Network(**found, decay=arrays.get("decay", arrays.get("A")), **given)
    try:
        labels, names = tuple(header["labels"]), tuple(header["names"])
        found["patterns"] = replace(found["patterns"], labels=labels, names=names)
        kind = {name: header[name] for name in (*STATED, "shape")}
        saved = Network(**found, decay=arrays["decay"], spec=_spec(header, arrays), **kind)
    except (KeyError, TypeError, AttributeError):
        raise InputError("the header of this network file is damaged") from None
    return retied(saved, **given)


def retied(network: Network, **options: Any) -> Network:
    """A network knows what kind it is. It takes only another tie rule, or a shape that it lacks."""
    kind = Kind.parse(**options)
    given = {name: getattr(kind, name) for name in kind.model_fields_set}
    for name in given.keys() - {"tie"}:
        if (own := getattr(network, name)) != given[name] and (own or name != "shape"):
            raise InputError(f"this network has `{name}` {own or 'none'}, not {given[name]}")
    return replace(network, patterns=network.memories, **given) if given else network


def _header(arrays: dict[str, Array]) -> dict[str, Any]:
    try:
        version = int(arrays["format"])
        if version <= FORMAT:
            return dict(json.loads(str(arrays["header"])))
    except (KeyError, TypeError, ValueError):
        raise InputError("this is not a network file, or its header is damaged") from None
    raise InputError(
        f"this network has format {version}, and this amopt reads up to {FORMAT}; upgrade amopt"
    )


def _unsaved_constraints(weights: Any, bias: Any) -> NoReturn:
    raise InputError("this network was designed under `constraints`, which a file does not hold")


def _spec(header: dict[str, Any], arrays: dict[str, Array]) -> Spec | None:
    if (options := header["spec"]) is None:
        return None
    RunOptions.take(options)  # format 1 may hold them, though they say nothing of a network
    if header.get("constrained"):
        options["constraints"] = _unsaved_constraints
    tables = {name: _unpack(f"spec_{name}", arrays) for name in options}
    return Spec.parse(**options | {name: t for name, t in tables.items() if t is not None})


def _pack(name: str, matrix: Matrix) -> dict[str, Any]:
    if not sparse.issparse(matrix):
        return {name: matrix}
    return {f"{name}_{piece}": getattr(matrix, piece) for piece in COMPRESSED}


def _unpack(name: str, arrays: dict[str, Array]) -> Matrix:
    if f"{name}_indptr" not in arrays:
        return arrays.get(name)
    try:
        pieces = tuple(arrays[f"{name}_{piece}"] for piece in COMPRESSED)
        matrix = sparse.csr_array(pieces, shape=(len(pieces[2]) - 1,) * 2)
        matrix.check_format(full_check=True)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"the sparse array {name} is damaged") from None
    return matrix
