"""Test and time gnnrun on this machine's GPU, in under 8 minutes, and end with one table.

The tests run side by side while the large graphs are generated. Then the timings run alone. The
folder --out gets table.txt, log.txt with every figure, and mma-lanes.txt, which belongs in the
project's tests/emulator/. Exits 1 if a row says FAIL, or SHORT of its target.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from gpu_jobs import BUNDLE, Failure, Jobs

TOTAL_SECONDS, UNTIMED_SECONDS = 465, 200
JOBS_AT_ONCE = 4  # on the GPU, where each has to wait for the others' time slices
GENERATED = ["arxiv-like", "reddit-like", "products-like"]
SPMM_GRAPHS, SPMM_TARGET = ["gowalla", "tolokers", *GENERATED], 1.3
DENSE_GRAPH, TILES_TARGET = "ogbl-ddi", 1.5
WIDTHS = [16, 64, 256]
THRESHOLDS = [1.5, 2, 2.5, 3, 4, 6]
TIMED_EPOCHS = 60
# model, graph, target against PyG with CSR
TRAINING = [
    ("gcn", "pyg-cora", 10),
    ("gat", "arxiv-like", 3),
    ("gcn-256", "arxiv-like", 3),
    ("gin-64", "arxiv-like", 3),
    ("sage-128", "reddit-like", 3),
]

SANITIZER = ["compute-sanitizer", "--error-exitcode=1", "--tool"]
SMALL_CASES = ["./device_kernels_test", "--small"]
PARITY = [sys.executable, "tests/parity/check.py", "./gnnrun", "--", "--device", "cuda", "--plan"]
PYTHON = ["env", "PYTHONPATH=tests/support", sys.executable]
COMMAND_TESTS = [*PYTHON, "tests/kernels/cuda_test.py", "./gnnrun"]
ON_GPU = ["env", "GNNRUN_TEST_DEVICE=cuda", *PYTHON]
TESTS: dict[str, list[str]] = {
    "kernel cases": ["./device_kernels_test", "--pooled"],
    "kernel cases in f64": ["./device_kernels_test", "--pooled", "--f64"],
    "kernel cases in bf16": ["./device_kernels_test", "--pooled", "--bf16"],
    "a caller's arrays": ["./device_arrays_test"],
    "random programs": ["./passes_test", "150", "cuda"],
    "parity, tiling on": [*PARITY, "tiling=on"],
    "parity, tiling off": [*PARITY, "tiling=off"],
    "training agrees with the CPU": [*COMMAND_TESTS, "training agrees"],
    "an infinite feature": [*COMMAND_TESTS, "infinite feature"],
    "the same bits again": [*COMMAND_TESTS, "same bits"],
    "samples agree with the full graph": [
        *ON_GPU,
        "tests/runtime/sample/sampled_test.py",
        "./gnnrun",
        "sage",
    ],
    "links are learnt": [*ON_GPU, "tests/runtime/split/links_test.py", "./gnnrun", "decoders"],
    "memcheck": [*SANITIZER, "memcheck", *SMALL_CASES],
    "racecheck, sums": [*SANITIZER, "racecheck", *SMALL_CASES, "sum over rows"],
    "racecheck, transposes": [*SANITIZER, "racecheck", *SMALL_CASES, "transpose"],
    "synccheck": [*SANITIZER, "synccheck", *SMALL_CASES, "sum"],
}


def listed(numbers: Sequence[float], pattern: str = "{:.2f}") -> str:
    return " ".join(map(pattern.format, numbers))


class Check:
    def __init__(self, jobs: Jobs, graphs: Path) -> None:
        self.jobs, self.graphs = jobs, graphs
        self.baselines: dict[str, list[float]] = {}

    def path(self, graph: str) -> Path:
        path = (self.graphs if graph in GENERATED else BUNDLE / "graphs") / f"{graph}.npz"
        if not path.exists():
            raise Failure(f"{graph} is missing")
        return path

    def against(self, name: str, ratio: float, target: float, detail: str) -> None:
        verdict = "ok" if ratio >= target else "SHORT"
        self.jobs.report(verdict, name, f"{ratio:.2f}x (target {target}x); {detail}")

    def card(self, name: str) -> None:
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        self.jobs.report("", name, self.jobs.run(name, query, 20).strip())

    def test(self, name: str) -> None:
        lines = self.jobs.run(name, TESTS[name], UNTIMED_SECONDS).splitlines()
        passed = sum(line.startswith("ok ") and "# SKIP" not in line for line in lines)
        self.jobs.report("ok" if passed else "FAIL", name, f"{passed} passed")

    def record_lanes(self, name: str) -> None:
        lanes = self.jobs.run(name, ["./record_mma"], UNTIMED_SECONDS)
        (self.jobs.out / "mma-lanes.txt").write_text(lanes)
        same = lanes == (BUNDLE / "emulated-mma-lanes.txt").read_text()
        self.jobs.report("ok" if same else "FAIL", name, f"{'as' if same else 'NOT as'} emulated")

    def generate(self, graph: str, name: str) -> None:
        command = [sys.executable, "bench/make_graphs.py", self.graphs, graph]
        self.jobs.run(name, command, UNTIMED_SECONDS, ours=False)

    def baseline_ms(self, graph: str) -> list[float]:
        if graph not in self.baselines:
            rows = self.jobs.figures(graph, ["./cusparse_spmm", self.path(graph), *WIDTHS])
            self.baselines[graph] = [row["weighted_sum_ms"] for row in rows]
        return self.baselines[graph]

    def spmm_ratios(self, graph: str, plan: str) -> tuple[list[float], str]:
        """To cuSPARSE, at each width; and what planning costs at the widest."""
        command = ["./gnnrun", "bench", self.path(graph), "--device", "cuda", "--plan", plan]
        rows = self.jobs.figures(
            graph, [*command, "--widths", ",".join(map(str, WIDTHS)), "--json"]
        )
        theirs, ours = self.baseline_ms(graph), [row["weighted_sum_ms"] for row in rows]
        saved_ms, plan_ms = theirs[-1] - ours[-1], rows[-1]["plan_ms"]
        repaid = f"repaid in {plan_ms / saved_ms:.0f} calls" if saved_ms > 0 else "never repaid"
        ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
        return (
            ratios,
            f"{listed(ratios)} in {listed(ours, '{:.3g}')} ms; plan {plan_ms:.0f} ms, {repaid}",
        )

    def spmm(self, name: str) -> None:
        every: list[float] = []
        for graph in SPMM_GRAPHS:
            with self.jobs.going_on(f"{name}, {graph}"):
                ratios, detail = self.spmm_ratios(graph, "")
                self.jobs.report("", f"{name}, {graph}", detail)
                every += ratios
        if len(every) < len(SPMM_GRAPHS) * len(WIDTHS):
            raise Failure("not every graph was timed")
        self.against(name, statistics.geometric_mean(every), SPMM_TARGET, f"widths {WIDTHS}")

    def tiles(self, name: str) -> None:
        ratios, detail = self.spmm_ratios(DENSE_GRAPH, "precision=tf32")
        self.against(name, statistics.geometric_mean(ratios), TILES_TARGET, detail)

    def threshold(self, plan: str, name: str) -> None:
        choices = ["tiling=off", *(f"threshold={threshold}" for threshold in THRESHOLDS)]
        runs = [self.spmm_ratios(DENSE_GRAPH, f"reorder=degree,{plan},{c}")[0] for c in choices]
        means = [statistics.geometric_mean(ratios) for ratios in runs]
        best = choices[means.index(max(means))]
        self.jobs.report("", name, f"best {best}; off and {THRESHOLDS}: {listed(means)}")

    def train(self, model: str, graph: str, device: str, epochs: int) -> dict[str, float]:
        command = ["./gnnrun", f"bench/models/{model}.lua", "--dataset", self.path(graph), "--json"]
        return self.jobs.figures(graph, [*command, "--device", device, "--epochs", epochs])[0]

    def training(self, model: str, graph: str, target: float, name: str) -> None:
        # Only a short run can be compared, as rounding decides where a long one goes.
        cpu, cuda = (self.train(model, graph, device, 3)["loss"] for device in ("cpu", "cuda"))
        if abs(cuda / cpu - 1) > 0.01:
            raise Failure(f"the third loss is {cuda:.5g}, and {cpu:.5g} on the CPU")
        ours = self.train(model, graph, "cuda", TIMED_EPOCHS)
        command = [sys.executable, "bench/train.py", "pyg-tuned", model, self.path(graph)]
        options = ["--epochs", TIMED_EPOCHS, "--device", "cuda"]
        theirs = self.jobs.figures(name, [*command, *options], ours=False)[0]
        detail = f"{ours['epoch_ms']:.3g} ms, PyG {theirs['epoch_ms']:.3g}; accuracy "
        detail += listed([ours["test_accuracy"], theirs["test_accuracy"]], "{:.3f}")
        self.against(name, theirs["epoch_ms"] / ours["epoch_ms"], target, detail)


Tasks = dict[str, Callable[[str], None]]


def tasks_of(check: Check) -> tuple[Tasks, Tasks]:
    """Those that may share the machine, and then the timings, the most wanted first."""
    untimed: Tasks = {"card": check.card, "mma lanes": check.record_lanes}
    untimed |= dict.fromkeys(TESTS, check.test)
    timed: Tasks = {"tf32 tiles": check.tiles, "SpMM": check.spmm}
    for model, graph, target in TRAINING:
        timed[f"train {model} {graph}"] = partial(check.training, model, graph, target)
    for plan in ["precision=f32", "precision=tf32", "precision=tf32,tile=16x8"]:
        timed[f"threshold, {plan}"] = partial(check.threshold, plan)
    return untimed, timed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu-results"))
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose name holds such a text")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    jobs = Jobs(args.out.resolve(), start + UNTIMED_SECONDS)
    check = Check(jobs, Path(tempfile.mkdtemp()))
    untimed, timed = (
        {name: task for name, task in tasks.items() if any(text in name for text in args.only)}
        for tasks in tasks_of(check)
    )
    needed = [g for g in GENERATED if "SpMM" in timed or any(g in name for name in timed)]

    def attempt(name: str, task: Callable[[str], None]) -> None:
        with jobs.going_on(name):
            task(name)

    with ThreadPoolExecutor(len(GENERATED)) as on_cpu, ThreadPoolExecutor(JOBS_AT_ONCE) as on_gpu:
        for graph in needed:
            on_cpu.submit(attempt, f"generating {graph}", partial(check.generate, graph))
        for name, task in untimed.items():
            on_gpu.submit(attempt, name, task)
    jobs.deadline = start + TOTAL_SECONDS
    for name, task in timed.items():
        attempt(name, task)
    shutil.rmtree(check.graphs)
    table = f"{jobs.table()}\n{time.monotonic() - start:.0f} s in all\n"
    (args.out / "table.txt").write_text(table)
    print(f"\n{table}", end="")
    return int(not jobs.rows or any(verdict in ("FAIL", "SHORT") for verdict, *_ in jobs.rows))


if __name__ == "__main__":
    sys.exit(main())
