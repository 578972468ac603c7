"""Trains a script on a dataset, as `gnnrun SCRIPT --dataset ...` does."""

import ctypes as c
import math
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gnnrun import _native, _options
from gnnrun._errors import UsageError
from gnnrun._graph import Graph, opened
from gnnrun._model import Model, without_folder
from gnnrun._progress import Callback, Progress, is_in_notebook


class Script(NamedTuple):
    """A model's Lua source. Messages give its lines under `name`."""

    text: str
    name: str = "script.lua"


def find_script(model: str | os.PathLike[str]) -> bytes:
    if isinstance(model, str) and "\n" in model:
        raise UsageError("give a script's text as gnnrun.Script(text)")
    if not isinstance(model, str) or "/" in model or "." in model:
        return _options.encode(model)
    shipped = {path.stem: path for path in sorted((_native.FOLDER / "models").glob("*.lua"))}
    if model not in shipped:
        raise UsageError(f"no model named {model!r} ships; there are {', '.join(shipped)}")
    return bytes(shipped[model])


def scores_of(result: _native.RunResult, compute: _native.ComputeOptions) -> dict[str, Any]:
    """The object that --json prints."""
    names = [field[0] for field in result._fields_ if field[1] in (c.c_double, c.c_int64)]
    figures = {name: getattr(result, name) for name in names}
    scores = {name: value if math.isfinite(value) else None for name, value in figures.items()}
    metric, device = result.metric_name.decode(), (compute.device or b"cpu").decode()
    return scores | {"metric": metric or None, "device": device}


def train(
    model: str | os.PathLike[str] | Script,
    data: Any,
    *,
    load: str | os.PathLike[str] | Model | None = None,
    callback: Callback | None = None,
    verbose: bool = True,
    args: Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """Trains a shipped model, the script at a path, or a Script, and returns the best weights.

    A keyword is the command line's option of that name, such as `epochs`, `seed` or `label`. Any
    other is an argument of the script, as is each entry of `args`. `load` gives weights to start
    from. `callback` gets each Epoch, and stops the training by returning true. Ctrl-C stops it
    too, and either way the result is the best model so far.
    """
    graph = Graph(data, **_options.take(options, _options.DATASET))._for_training()
    if not isinstance(load, str | os.PathLike | Model | None):
        raise UsageError("load takes a Model or a path; write a state dict with torch.save first")
    compute, host = _options.take_compute(options), _options.take_host(options)
    chosen = _options.take(options, _options.RUN)
    named = {
        name: value for name, value in {**options, **(args or {})}.items() if value is not None
    }
    arguments = [_options.encode({name: value}) for name, value in named.items()]
    progress = Progress(verbose, callback)
    run = _native.RunOptions(
        epochs=-1,
        arguments=(c.c_char_p * (len(arguments) + 1))(*arguments),
        compute=c.pointer(compute),
        host=c.pointer(host),
        write_text=progress.write_text,
        show_epoch=progress.show_epoch,
        should_stop=progress.should_stop,
        script_text=_options.encode(model.text) if isinstance(model, Script) else None,
    )
    script = _options.encode(model.name) if isinstance(model, Script) else find_script(model)
    with tempfile.TemporaryDirectory(prefix="gnnrun-") as folder:
        chosen.setdefault("save", Path(folder, "model.safetensors"))
        wants_report = chosen.pop("report", is_in_notebook())
        if wants_report:
            chosen["report"] = Path(folder, "report.html") if wants_report is True else wants_report
        if isinstance(load, Model):
            load.save(load := Path(folder, "loaded.safetensors"))
        _options.fill(run, chosen | ({} if load is None else {"load": load}))
        reading = _native.DatasetOptions(dtype=compute.dtype, host=run.host, for_script=True)
        reading.model = None if run.weights_only or run.partial else run.load or run.resume
        result = _native.RunResult()
        with opened(graph, reading) as dataset, progress.catching_signals():
            error = _native.attempt("gnn_run_script", script, dataset, run, result)
        progress.finish(stacklevel=2)
        is_stopped = error.status == _native.STOPPED and progress.answer == _native.STOP
        if progress.is_interrupted and not result.runs:
            raise KeyboardInterrupt
        if not is_stopped:
            with without_folder(Path(folder)):
                _native.check(error)
        trained = Model(Path(os.fsdecode(run.save)).read_bytes())
        if run.report and not is_stopped:
            trained.report = Path(os.fsdecode(run.report)).read_text("utf-8", "replace")
    trained.scores, trained.history = scores_of(result, compute), progress.history
    trained.was_stopped = is_stopped
    if progress.is_interrupted:
        warnings.warn("training was interrupted; this is the best model so far", stacklevel=2)
    return trained
