"""Turns keywords into the fields of gnnrun.h's options, which have the command line's names."""

import ctypes as c
import operator
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from gnnrun import _native
from gnnrun._errors import UsageError

# fmt: off
DATASET = {
    "features", "split", "drop_loops", "mirror", "merge", "map_features", "label", "id", "sender",
    "receiver", "weight", "relation", "drop", "keep", "categories", "unknown", "dates", "decimal",
    "bipartite", "positive",
}
COMPUTE = {"threads", "device", "dtype", "kernels", "skip_passes", "plan"}
RUN = {
    "epochs", "seed", "split_seed", "runs", "folds", "explain", "profile", "save", "output", "log",
    "output_layer", "report", "checkpoint", "checkpoint_every", "resume", "weights_only", "partial",
}
PREDICT = {"top", "pairs", "output_layer"}
# fmt: on


def encode(value: Any) -> bytes:
    """Writes a value as it would be typed on the command line."""
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, Mapping):
        return b",".join(encode(key) + b"=" + encode(each) for key, each in value.items())
    if isinstance(value, list | tuple | set | range) or np.ndim(value) == 1:
        return b",".join(encode(each) for each in value)
    text = os.fsencode(value if isinstance(value, bytes | os.PathLike) else str(value))
    if b"\0" in text:
        raise UsageError(f"{value!r} has a zero byte in it")
    return text


def take(options: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """Removes those options, and returns the ones that are not None."""
    taken = {name: options.pop(name) for name in names & options.keys()}
    return {name: value for name, value in taken.items() if value is not None}


def refuse_others(options: Mapping[str, Any]) -> None:
    if options:
        raise UsageError(f"there is no option {', '.join(options)} here")


def fill(struct: _native.Sized, options: Mapping[str, Any]) -> None:
    kinds = {field[0]: field[1] for field in struct._fields_}
    for name, value in options.items():
        if kinds[name] is c.c_char_p:
            setattr(struct, name, encode(value))
            continue
        try:
            number = operator.index(int(value) if isinstance(value, np.bool_) else value)
        except TypeError:
            raise UsageError(f"{name} must be a whole number or a boolean, not {value!r}") from None
        setattr(struct, name, number)
        if number < 0 or getattr(struct, name) != number:  # ctypes would let it wrap round
            raise UsageError(f"{name} is {number}, which is out of range")


def take_compute(options: dict[str, Any]) -> _native.ComputeOptions:
    compute = _native.ComputeOptions()
    fill(compute, take(options, COMPUTE))
    return compute


def take_host(options: dict[str, Any]) -> _native.Host:
    limits = options.pop("limit", None)
    return _native.Host(limits=None if limits is None else encode(limits))
