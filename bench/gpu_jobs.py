"""Runs the GPU bundle's commands against one deadline, and keeps their logs and verdicts."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sysconfig
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parents[1]


class Failure(Exception):
    pass


class Unsupported(Exception):
    pass


def library_path() -> str:
    """The bundle's own libraries, then wherever a toolkit or PyTorch keeps CUDA's."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    wheels = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/lib"
    given = os.environ.get("LD_LIBRARY_PATH")
    folders = [BUNDLE / "lib", given, BUNDLE, toolkit / "lib64", toolkit / "lib", wheels]
    return ":".join(str(folder) for folder in folders if folder)


@dataclass
class Jobs:
    out: Path
    deadline: float
    rows: list[tuple[str, str, str]] = field(default_factory=list)

    def run(self, name: str, command: Sequence[object], seconds: float, ours: bool = True) -> str:
        """Return what it prints. A peer keeps the libraries that it came with."""
        seconds = min(seconds, self.deadline - time.monotonic())
        if seconds < 1:
            raise Failure("no time was left")
        words = [str(word) for word in command]
        environment = os.environ | ({"LD_LIBRARY_PATH": library_path()} if ours else {})
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # In a group of its own, so that its children end with it and leave the GPU alone.
        child = subprocess.Popen(
            words, cwd=BUNDLE, env=environment, start_new_session=True, errors="replace", **pipes
        )
        try:
            output, errors = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            output, errors = child.communicate()
            errors += f"\nnot ok: stopped after {seconds:.0f} s"
        with (self.out / "log.txt").open("a") as log:
            log.write(f"\n==== {name}: {' '.join(words)}\n{output}{errors}")
        if child.returncode and "Device not supported" in output + errors:
            raise Unsupported(f"{words[0]} does not support this machine")
        if child.returncode:
            lines = (output + errors).strip().splitlines() or [f"exit code {child.returncode}"]
            raise Failure(
                next((line for line in lines if re.match("not ok|Bail", line)), lines[-1])
            )
        return output

    def figures(self, name: str, command: Sequence[object], ours: bool = True) -> list[Any]:
        lines = self.run(name, command, 120, ours).splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    def report(self, verdict: str, name: str, detail: str) -> None:
        self.rows.append((verdict, name, detail))
        print(f"{verdict:5} {name}", flush=True)

    @contextlib.contextmanager
    def going_on(self, name: str) -> Iterator[None]:
        """Whatever goes wrong becomes a row, as time on the GPU is too scarce to stop."""
        try:
            yield
        except Unsupported as error:
            self.report("skip", name, str(error))
        except Exception as error:
            is_plain = isinstance(error, Failure | OSError)
            self.report("FAIL", name, str(error) if is_plain else repr(error))

    def table(self) -> str:
        width = max((len(name) for _, name, _ in self.rows), default=0)
        return "\n".join(f"{v:5} {name:{width}}  {detail[:130]}" for v, name, detail in self.rows)
