"""What goes on while the library runs: its text, the epochs, a user's callback, and Ctrl-C."""

import contextlib
import math
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gnnrun import _native

WARNING = "warning: "


class Epoch(NamedTuple):
    """An epoch that has just ended. Figures that were not measured in it are NaN."""

    run: int
    runs: int
    epoch: int
    epochs: int
    loss: float
    val_loss: float
    val_metric: float
    metric: str


Callback = Callable[[Epoch], object]


def is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def describe(epoch: Epoch) -> str:
    run = f"run {epoch.run}/{epoch.runs}  " if epoch.runs > 1 else ""
    score = "" if math.isnan(epoch.val_metric) else f"  val {epoch.metric} {epoch.val_metric:.4g}"
    return f"{run}epoch {epoch.epoch}/{epoch.epochs}  loss {epoch.loss:.4f}{score}"


class Progress:
    """The callbacks of one call. No exception may pass through C, so the first waits here."""

    def __init__(self, verbose: bool, callback: Callback | None = None) -> None:
        self.verbose, self.callback = verbose, callback
        self.history: list[Epoch] = []
        self.answer = _native.GO_ON
        self.is_interrupted = False
        self.failure: BaseException | None = None
        self.warnings: list[str] = []
        self.redraws = verbose and (is_in_notebook() or sys.stderr.isatty())
        self.shown_at = time.monotonic()
        self.open_width = 0  # of the line that is being redrawn
        self.write_text = _native.WriteText(self._guarded(self._write_text))
        self.show_epoch = _native.ShowEpoch(self._guarded(self._show_epoch))
        self.should_stop = _native.ShouldStop(lambda _: self.answer)

    def _guarded(self, function: Callable[..., None]) -> Callable[..., None]:
        def guarded(_: object, *arguments: Any) -> None:
            try:
                function(*arguments)
            except KeyboardInterrupt:
                self._interrupt()
            except BaseException as failure:
                self._abandon(failure)

        return guarded

    def _abandon(self, failure: BaseException) -> None:
        self.failure, self.answer = self.failure or failure, _native.ABANDON

    def _interrupt(self) -> None:
        self.is_interrupted, self.answer = True, max(self.answer, _native.STOP)

    def _end_line(self) -> None:
        if self.open_width:
            print(file=sys.stderr)
        self.open_width = 0

    def _write_text(self, kind: int, raw: bytes) -> None:
        # A saved model's script is not the user's own, so it gets no say over the terminal.
        text = "".join(c if c.isprintable() or c in "\n\t" else "?" for c in _native.text_of(raw))
        is_progress = kind == _native.TEXT_PROGRESS
        if is_progress and text.startswith(WARNING):
            self.warnings.append(text.removeprefix(WARNING))
        elif self.verbose or not is_progress:
            self._end_line()
            print(text, file=sys.stderr if is_progress else sys.stdout, flush=True)

    def _show_epoch(self, pointer: Any) -> None:
        e = pointer.contents
        metric = _native.text_of(e.metric or b"")
        epoch = Epoch(e.run, e.runs, e.epoch, e.epochs, e.loss, e.val_loss, e.val_metric, metric)
        self.history.append(epoch)
        is_due = time.monotonic() - self.shown_at >= (0.1 if self.redraws else 5)
        if self.verbose and (is_due or epoch.epoch == epoch.epochs):
            line = describe(epoch).ljust(self.open_width)
            sys.stderr.write(f"\r{line}" if self.redraws else f"{line}\n")
            sys.stderr.flush()
            self.shown_at, self.open_width = time.monotonic(), len(line) * self.redraws
        if self.callback and self.callback(epoch):
            self.answer = max(self.answer, _native.STOP)

    def _shield(self, handler: Callable[..., Any]) -> Callable[..., None]:
        guarded = self._guarded(handler)
        return lambda number, frame: guarded(None, number, frame)

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Python runs a handler inside the next callback, where what it raises would be lost."""
        is_main = threading.current_thread() is threading.main_thread()
        handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
        shielded = {n: each for n, each in handlers.items() if is_main and callable(each)}
        for number, handler in shielded.items():
            signal.signal(number, self._shield(handler))
        try:
            yield
        finally:
            for number, handler in shielded.items():
                signal.signal(number, handler)

    def finish(self, stacklevel: int) -> None:
        self._end_line()
        if self.failure:
            raise self.failure
        for text in self.warnings:
            warnings.warn(text, stacklevel=stacklevel + 1)
