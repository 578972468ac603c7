"""The part of gnnrun.h that the package uses. A test holds these structs to the header's."""

import ctypes as c
import functools
import json
from pathlib import Path
from typing import Any

from gnnrun._errors import BY_STATUS

FOLDER = Path(__file__).parent / "native"
STOPPED = 8
GO_ON, STOP, ABANDON = range(3)
TEXT_PROGRESS = 0


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Sized(c.Structure):
    """A struct that starts with its own size."""

    _fields_ = [("size", c.c_size_t)]

    def __init__(self, **values: Any) -> None:
        super().__init__(size=c.sizeof(self), **values)


class Error(c.Structure):
    _fields_ = [("status", c.c_int), ("message", c.c_char * 2048)]


class Epoch(Sized):
    _fields_ = [
        *fields(c.c_int64, "run runs epoch epochs"),
        *fields(c.c_double, "loss val_loss val_metric"),
        ("metric", c.c_char_p),
    ]


WriteText = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p)
ShowEpoch = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Epoch))
ShouldStop = c.CFUNCTYPE(c.c_int, c.c_void_p)
Receive = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)


class Host(Sized):
    _fields_ = [
        *fields(c.c_void_p, "user allocate release"),
        ("write_text", WriteText),
        ("memory_limit", c.c_size_t),
        ("script_seconds", c.c_double),
        ("functions", c.c_void_p),
        ("limits", c.c_char_p),
    ]


class Item(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("data", c.c_void_p),
        ("bytes", c.c_size_t),
        ("type", c.c_char_p),
        ("rank", c.c_int64),
        ("shape", c.POINTER(c.c_int64)),
    ]


class DatasetOptions(Sized):
    _fields_ = [
        *fields(c.c_char_p, "shipped_folder features dtype split shown_name"),
        *fields(c.c_int, "drop_loops mirror merge"),
        ("host", c.POINTER(Host)),
        ("map_features", c.c_int64),
        ("ranks", c.c_void_p),
        ("model", c.c_char_p),
        ("for_predicting", c.c_int64),
        *fields(c.c_char_p, "label id sender receiver weight relation"),
        *fields(c.c_char_p, "drop keep categories unknown dates decimal"),
        ("bipartite", c.c_int64),
        ("positive", c.c_char_p),
        *fields(c.c_int64, "for_script keeps_table_order"),
    ]


class ComputeOptions(Sized):
    _fields_ = [("threads", c.c_int), *fields(c.c_char_p, "device dtype kernels skip_passes plan")]


class RunOptions(Sized):
    _fields_ = [
        ("epochs", c.c_int64),
        *fields(c.c_uint64, "seed split_seed"),
        *fields(c.c_int, "runs folds explain profile"),
        *fields(c.c_char_p, "load save output"),
        ("arguments", c.POINTER(c.c_char_p)),
        ("compute", c.POINTER(ComputeOptions)),
        ("write_text", WriteText),
        ("user", c.c_void_p),
        *fields(c.c_char_p, "report checkpoint"),
        ("checkpoint_every", c.c_int64),
        ("resume", c.c_char_p),
        ("show_epoch", ShowEpoch),
        ("should_stop", ShouldStop),
        ("note_file", c.c_void_p),
        ("host", c.POINTER(Host)),
        *fields(c.c_int64, "weights_only partial"),
        *fields(c.c_char_p, "output_layer log script_text"),
    ]


class RunResult(Sized):
    _fields_ = [
        *fields(c.c_int64, "runs parameters"),
        *fields(c.c_double, "loss epoch_ms val_accuracy test_accuracy test_accuracy_std"),
        *fields(c.c_double, "val_mae test_mae test_mae_std"),
        ("metric", c.c_char * 16),
        *fields(c.c_double, "val_metric test_metric test_metric_std val_metric_std"),
        *fields(c.c_double, "test_baseline val_baseline"),
        *fields(c.c_double, "test_accuracy_baseline val_accuracy_baseline"),
        ("metric_name", c.c_char * 32),
        *fields(c.c_double, "val_force_mae test_force_mae"),
    ]


class PredictOptions(Sized):
    _fields_ = [
        ("output", c.c_char_p),
        ("top", c.c_int64),
        ("compute", c.POINTER(ComputeOptions)),
        ("host", c.POINTER(Host)),
        *fields(c.c_char_p, "output_layer pairs"),
    ]


class ModelOptions(Sized):
    _fields_ = [
        *fields(c.c_char_p, "script script_text weights weights_data"),
        ("weights_bytes", c.c_size_t),
        ("seed", c.c_uint64),
        ("arguments", c.POINTER(c.c_char_p)),
        *fields(c.c_int64, "features edge_features classes relations nodes"),
        *fields(c.c_int, "weighted gradients"),
        ("compute", c.POINTER(ComputeOptions)),
        ("host", c.POINTER(Host)),
    ]


class ContextOptions(Sized):
    _fields_ = [("threads", c.c_int), ("memory_limit", c.c_size_t), ("stream", c.c_void_p)]


class Atoms(Sized):
    _fields_ = [
        ("count", c.c_int64),
        *fields(c.c_void_p, "elements positions cell"),
        ("periodic", c.c_int * 3),
        ("skin", c.c_double),
    ]


class Forces(Sized):
    _fields_ = [
        ("forces", c.c_void_p),
        ("energy", c.c_double),
        ("virial", c.c_double * 9),
        ("edges", c.c_int64),
    ]


@functools.cache
def library() -> c.CDLL:
    """Loads it at the first use. ctypes releases the GIL for each call."""
    return c.CDLL(str(FOLDER / "libgnnrun.so"))


def attempt(function: str, *arguments: Any) -> Error:
    """Calls a function whose last argument is its error. Structs go by reference."""
    error = Error()
    passed = [c.byref(each) if isinstance(each, c.Structure) else each for each in arguments]
    getattr(library(), function)(*passed, c.byref(error))
    return error


def check(error: Error) -> None:
    if error.status:
        raise BY_STATUS[error.status](text_of(error.message))


def call(function: str, *arguments: Any) -> None:
    check(attempt(function, *arguments))


def text_of(raw: bytes) -> str:
    return raw.decode(errors="replace")


def summarize_model(path: bytes) -> dict[str, Any]:
    texts: list[bytes] = []
    call("gnn_model_summarize", path, None, Receive(lambda _, text: texts.append(text)), None)
    summary: dict[str, Any] = json.loads(text_of(texts[0]))
    return summary
