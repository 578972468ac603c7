"""A trained model: the bytes of its saved file, and the calls that predict with them."""

import contextlib
import ctypes as c
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gnnrun import _files, _native, _options, _predictions
from gnnrun._errors import Error, FileError, UsageError
from gnnrun._graph import Graph, opened
from gnnrun._progress import Epoch, Progress


class Model:
    """What `train` and `load` return. It holds no handle, so it pickles and any thread may use it.

    `scores` has the keys of --json, and `history` each Epoch; both are empty in a loaded model.
    `info` is what `gnnrun info MODEL --json` prints. The calls that predict take the options of
    `gnnrun predict` as keywords.
    """

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.scores: dict[str, Any] = {}
        self.history: list[Epoch] = []
        self.was_stopped = False
        self.report: str | None = None
        with self._on_disk() as path:
            self.info = _native.summarize_model(bytes(path))

    @contextlib.contextmanager
    def _on_disk(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="gnnrun-") as folder:
            path = Path(folder, "model.safetensors")
            path.write_bytes(self.content)
            with without_folder(path.parent):
                yield path

    def _take_compute(self, options: dict[str, Any]) -> _native.ComputeOptions:
        compute = _options.take_compute(options)
        if not compute.dtype and (self.info.get("schema") or {}).get("float64"):
            compute.dtype = b"f64"
        return compute

    @contextlib.contextmanager
    def _output(self, data: Any, ending: str, options: dict[str, Any]) -> Iterator[Path]:
        graph = Graph(data, **_options.take(options, _options.DATASET))
        compute, host = self._take_compute(options), _options.take_host(options)
        progress = Progress(options.pop("verbose", False))
        host.write_text = progress.write_text
        request = _native.PredictOptions(compute=c.pointer(compute), host=c.pointer(host))
        chosen = _options.take(options, _options.PREDICT)
        _options.refuse_others(options)
        with self._on_disk() as path:
            if not isinstance(pairs := chosen.get("pairs", ""), str | os.PathLike):
                chosen["pairs"] = path.with_name("pairs.csv")
                chosen["pairs"].write_bytes(_files.of_pairs(pairs))
            output = path.with_name("output" + ending)
            _options.fill(request, chosen | {"output": output})
            reading = _native.DatasetOptions(
                dtype=compute.dtype, host=request.host, model=bytes(path), for_predicting=True
            )
            with opened(graph, reading) as dataset, progress.catching_signals():
                error = _native.attempt("gnn_predict", bytes(path), dataset, request, None)
            progress.finish(stacklevel=4)
            if progress.is_interrupted:
                raise KeyboardInterrupt
            _native.check(error)
            yield output

    def __call__(self, data: Any, **options: Any) -> NDArray[Any]:
        """Returns the raw output, with a row for each node, graph or edge."""
        with self._output(data, ".npy", options) as path:
            output: NDArray[Any] = np.load(path)
        return output

    def predict(self, data: Any, **options: Any) -> NDArray[Any]:
        """Returns each example's class, or its amounts in the targets' units."""
        with self._output(data, ".csv", options) as path:
            table = _predictions.read(path, self.info)
        columns = [table[name] for name in table if name.startswith("prediction")]
        if not columns:
            raise UsageError("this model predicts no class or amount; predict_table has its output")
        return columns[0] if "prediction" in table else np.stack(columns, axis=1)

    def predict_table(self, data: Any, **options: Any) -> dict[str, NDArray[Any]]:
        """Returns the columns that `gnnrun predict` writes, as pandas.DataFrame takes them."""
        with self._output(data, ".csv", options) as path:
            return _predictions.read(path, self.info)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that --save writes. A failure leaves an existing one as it was."""
        target = Path(os.path.realpath(path))
        try:
            with tempfile.TemporaryDirectory(prefix=".gnnrun-", dir=target.parent) as folder:
                whole = Path(folder, target.name)
                with whole.open("wb") as file:
                    file.write(self.content)
                    file.flush()
                    os.fsync(file.fileno())
                if target.is_file():
                    whole.chmod(target.stat().st_mode)
                elif target.exists():
                    raise OSError(0, "it is not a regular file")
                whole.replace(target)
        except OSError as error:
            raise FileError(f"cannot write {path}: {error.strerror}") from None

    def __repr__(self) -> str:
        metric, score = self.scores.get("metric"), self.scores.get("test_metric")
        tested = "" if score is None else f", test {metric} {score:.4g}"
        return f"<gnnrun.Model of {self.info['numbers']} numbers{tested}>"

    def _repr_html_(self) -> str:
        from html import escape

        if self.report:  # in a frame, so that its styles leave the notebook alone
            style = "width: 100%; height: 50em; border: 0"
            return f'<iframe sandbox style="{style}" srcdoc="{escape(self.report)}"></iframe>'
        shown = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in self.scores.items()}
        cells = {name: escape(str(value)) for name, value in shown.items() if value is not None}
        rows = "".join(f"<tr><th>{name}</th><td>{cell}</td></tr>" for name, cell in cells.items())
        return f"<table><caption>{escape(repr(self))}</caption>{rows}</table>"


@contextlib.contextmanager
def without_folder(folder: Path) -> Iterator[None]:
    """Keeps a temporary path out of messages."""
    try:
        yield
    except Error as error:
        raise type(error)(str(error).replace(f"{folder}/", "")) from None


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a saved model. Nothing in the file runs until it predicts."""
    _native.summarize_model(_options.encode(path))  # so that a message names the user's file
    return Model(Path(path).read_bytes())
