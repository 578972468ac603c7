#!/usr/bin/env python3
"""Count what steps ask of a GPU, on the emulator with the plans' kernels left out.

    gpu_counts.py GNNRUN [--only TEXT...]

These are counts and no times. Exits 1 if one is over its bound.
"""

import argparse
import collections
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from compare import FORMULAS
from running import HERE, graph_path

# what is counted, the count, and its bound
Row = tuple[str, float, float | None]


@dataclass
class Run:
    report: str
    calls: list[list[str]]

    def between(self, stage: str) -> list[list[list[str]]]:
        """The calls from each start of the stage to the next."""
        starts = [i for i, call in enumerate(self.calls) if call == ["range", *stage.split()]]
        return [self.calls[a:b] for a, b in zip(starts, starts[1:], strict=False)]

    def megabytes(self) -> float:
        step = self.report.split("Training step: ")[1].split("\nEvaluation")[0]
        return sum(map(float, re.findall(r" \d+ +(\d+\.\d\d) +[\d.]+ +[\d.]+%", step)))


def emulate(gnnrun: Path, script: str, graph: str, *options: object) -> Run:
    with tempfile.NamedTemporaryFile("r") as log:
        environment = os.environ | {
            "LD_LIBRARY_PATH": str(gnnrun.parent / "tests/emulator"),
            "GNNRUN_EMULATOR_DRY": "1",
            "GNNRUN_EMULATOR_LOG": log.name,
        }
        command = [gnnrun, HERE / script, "--dataset", graph_path(graph), "--device", "cuda", "-q"]
        words = [str(word) for word in (*command, *options)]
        report = subprocess.check_output(words, env=environment, text=True)
        return Run(report, [line.split() for line in log])


def kinds(calls: list[list[str]]) -> collections.Counter[str]:
    return collections.Counter(call[0] for call in calls)


def bytes_of(calls: list[list[str]], kind: str) -> int:
    return sum(int(call[1]) for call in calls if call[0] == kind)


def molecules(gnnrun: Path) -> Iterator[Row]:
    run = emulate(gnnrun, "models/gin-batches.lua", "molecules", "--epochs", 3)
    steps = run.between("Training step")
    counts = [kinds(step) for step in steps[-(len(steps) // 3) + 1 :]]  # the last epoch's
    nodes = next(int(call[1]) for call in run.calls if call[0] == "instantiate")
    yield "kernels in the replayed graph", nodes, None
    for name, kind, bound in [
        ("graph launches in a step", "graph", 1),
        ("other launches", "kernel", 0),
        ("uploads", "upload", 1),
        ("waits", "wait", 0),
    ]:
        yield name, statistics.median(count[kind] for count in counts), bound
    yield f"waits in the last {len(counts)} steps", sum(count["wait"] for count in counts), None
    recordings = sum(kinds(step)["instantiate"] for step in steps)
    yield f"recordings in {len(steps) + 1} steps", recordings, len(steps) / 10


def sample(gnnrun: Path) -> Iterator[Row]:
    for sampler in ("auto", "host"):
        options = ("--epochs", 1, "--plan", f"sampler={sampler}")
        run = emulate(gnnrun, "models/sage-sampled.lua", "seeded", *options)
        step = run.between("Training step")[-1]
        where = "the card" if sampler == "auto" else "the host"
        yield f"drawn on {where}: uploads in a step", kinds(step)["upload"], 1
        yield "  their MB", bytes_of(step, "upload") / 1e6, 0.01 if sampler == "auto" else None
        yield (
            "  of them from pageable memory",
            sum(c[0] == "upload" and "pageable" in c for c in step),
            0,
        )
        yield "  waits for the step", kinds(step)["wait"], 0
        yield "  waits for the sampler's stream", kinds(step)["side-wait"], None
        yield "  launches", kinds(step)["kernel"] + kinds(step)["product"], None


def attention(gnnrun: Path) -> Iterator[Row]:
    run = emulate(gnnrun, "models/gat.lua", "arxiv-like", "--epochs", 1, "--profile")
    yield "MB of traffic in a step", run.megabytes(), 2500


def convolution(gnnrun: Path) -> Iterator[Row]:
    run = emulate(gnnrun, "models/gcn-256.lua", "arxiv-like", "--epochs", 2, "--profile")
    step = run.between("Training step")[0]
    passes = sum(a == ["product"] and b == ["kernel"] for a, b in zip(step, step[1:], strict=False))
    yield "MB of traffic in a step", run.megabytes(), None
    yield "passes over a product's result", passes, 0


def evaluation(gnnrun: Path) -> Iterator[Row]:
    run = emulate(gnnrun, "models/gcn.lua", "arxiv-like", "--epochs", 0)
    yield "bytes downloaded", bytes_of(run.calls, "download"), 100


def formulas(gnnrun: Path) -> Iterator[Row]:
    for formula, depth, width, graph, _, most_mib in FORMULAS:
        arguments = (f"formula={formula}", f"depth={depth}", f"width={width}", "--epochs", 1)
        run = emulate(gnnrun, "formulas.lua", graph, *arguments)
        held = peak = 0
        for call in run.calls:
            held += (
                int(call[1]) if call[0] == "allocate" else -int(call[1]) if call[0] == "free" else 0
            )
            peak = max(peak, held)
        yield f"{formula}: MiB on the card", peak / 2**20, most_mib


COUNTS = {
    "GIN with batch norm, batches of 32 molecules": molecules,
    "GraphSAGE on samples": sample,
    "GAT 8 x 8, arxiv-like": attention,
    "GCN 3 x 256, arxiv-like": convolution,
    "An evaluation, arxiv-like": evaluation,
    "Formulas on the edges": formulas,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gnnrun", type=Path)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="parts whose title holds such a text"
    )
    args = parser.parse_args()
    failed = False
    for title, count in COUNTS.items():
        if not any(text in title for text in args.only):
            continue
        print(title)
        for name, number, bound in count(args.gnnrun.resolve()):
            is_over = bound is not None and number > bound
            verdict = (
                "" if bound is None else f"{'OVER' if is_over else 'ok':4} (at most {bound:g})"
            )
            print(f"  {name:44} {number:9.4g}  {verdict}", flush=True)
            failed |= is_over
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
