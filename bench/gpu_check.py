"""Test and time gnnrun on this machine's GPU, in under 8 minutes, and end with one table.

The tests run side by side while the large graphs are generated. Then the timings run alone, the
most telling first. With --rehearse, the races against PyG run briefly on the CPU instead. The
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

TOTAL_SECONDS, UNTIMED_SECONDS = 465, 150
JOBS_AT_ONCE = 4  # on the GPU, where each has to wait for the others' time slices
GENERATED = ["arxiv-like", "reddit-like", "products-like"]
GENERATED_SMALL = ["molecules", "network"]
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

# formula, depth, graph, target against PyG's way of gathering and scattering
FORMULAS = [("gated", 2, "network", 2), ("edge-conv", 2, "network", 2), ("gine", 3, "network", 2)]
BATCHES_TARGET, SAMPLED_TARGET = 10, 2

SANITIZER = ["compute-sanitizer", "--error-exitcode=1", "--tool"]
SMALL_CASES = ["./device_kernels_test", "--small"]
PARITY = [sys.executable, "tests/parity/check.py", "./gnnrun", "--", "--device", "cuda", "--plan"]
PYTHON = ["env", "PYTHONPATH=tests/support", sys.executable]
COMMAND_TESTS = [*PYTHON, "tests/kernels/cuda_test.py", "./gnnrun"]
STEP_TESTS = [*PYTHON, "tests/kernels/cuda_steps_test.py", "./gnnrun"]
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
    "batches of any size": [*STEP_TESTS, "batch"],
    "the card draws the host's samples": [*STEP_TESTS, "sample"],
    "formulas on the edges": [
        *ON_GPU,
        "tests/runtime/planner/sweeps_test.py",
        "./gnnrun",
        "plain plan",
    ],
    "memcheck": [*SANITIZER, "memcheck", *SMALL_CASES],
    "racecheck, sums": [*SANITIZER, "racecheck", *SMALL_CASES, "sum over rows"],
    "racecheck, transposes": [*SANITIZER, "racecheck", *SMALL_CASES, "transpose"],
    "racecheck, products": [*SANITIZER, "racecheck", *SMALL_CASES, "product"],
    "synccheck": [*SANITIZER, "synccheck", *SMALL_CASES, "sum"],
}


def listed(numbers: Sequence[float], pattern: str = "{:.2f}") -> str:
    return " ".join(map(pattern.format, numbers))


class Check:
    def __init__(self, jobs: Jobs, graphs: Path, is_rehearsal: bool) -> None:
        self.jobs, self.graphs = jobs, graphs
        self.device, self.epochs = ("cpu", 3) if is_rehearsal else ("cuda", TIMED_EPOCHS)
        self.baselines: dict[str, list[float]] = {}

    def path(self, graph: str) -> Path:
        path = (
            self.graphs if graph in GENERATED + GENERATED_SMALL else BUNDLE / "graphs"
        ) / f"{graph}.npz"
        if not path.exists():
            raise Failure(f"{graph} is missing")
        return path

    def against(self, name: str, ratio: float, target: float, detail: str) -> None:
        verdict = "ok" if ratio >= target or self.device == "cpu" else "SHORT"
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
        maker = "make_graphs.py" if graph in GENERATED else "make_edge_graphs.py"
        command = [sys.executable, f"bench/{maker}", self.graphs, graph]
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

    def train(self, script: str, graph: str, *options: object) -> dict[str, float]:
        command = ["./gnnrun", f"bench/{script}.lua", "--dataset", self.path(graph), "--json"]
        return self.jobs.figures(graph, [*command, "--device", self.device, *options])[0]

    def peer(self, script: str, *arguments: object) -> dict[str, float]:
        command = [sys.executable, f"bench/{script}.py", *arguments]
        return self.jobs.figures(script, command, ours=False)[0]

    def race(
        self, name: str, ours: dict[str, float], theirs: dict[str, float], target: float
    ) -> None:
        score = "test_accuracy" if "test_accuracy" in theirs else "loss"
        detail = f"{ours['epoch_ms']:.3g} ms, PyG {theirs['epoch_ms']:.3g}; {score} "
        detail += listed([ours[score], theirs[score]], "{:.3f}")
        self.against(name, theirs["epoch_ms"] / ours["epoch_ms"], target, detail)

    def training(self, model: str, graph: str, target: float, name: str) -> None:
        # Only a short run can be compared, as rounding decides where a long one goes.
        script = f"models/{model}"
        cpu, own = (
            self.train(script, graph, "--epochs", 3, "--device", on)["loss"]
            for on in ("cpu", self.device)
        )
        if abs(own / cpu - 1) > 0.01:
            raise Failure(f"the third loss is {own:.5g}, and {cpu:.5g} on the CPU")
        options = ("--epochs", self.epochs, "--device", self.device)
        theirs = self.peer("train", "pyg-tuned", model, self.path(graph), *options)
        self.race(name, self.train(script, graph, *options), theirs, target)

    def batches(self, name: str) -> None:
        options = ("--epochs", 4, "--device", self.device)
        theirs = self.peer("train_batches", "pyg", "gin-batches", self.path("molecules"), *options)
        self.race(
            name, self.train("models/gin-batches", "molecules", *options), theirs, BATCHES_TARGET
        )

    def samples(self, _: str) -> None:
        options = ("--epochs", 3, "--device", self.device)
        graph = "pyg-cora" if self.device == "cpu" else "arxiv-like"  # or PyG would take minutes
        theirs = self.peer("train_sampled", self.path(graph), *options)
        for sampler in ("auto", "host"):
            ours = self.train(
                "models/sage-sampled", graph, *options, "--plan", f"sampler={sampler}"
            )
            self.race(
                f"samples of {graph}, sampler={sampler}",
                ours,
                theirs,
                SAMPLED_TARGET if sampler == "auto" else 0,
            )

    def formula(self, formula: str, depth: int, graph: str, target: float, name: str) -> None:
        first, epochs = self.graphs / "first.safetensors", min(self.epochs, 10)
        given = (f"formula={formula}", f"depth={depth}", "width=64")
        self.train("formulas", graph, *given, "--epochs", 0, "--save", first)
        theirs = self.peer(
            "train_formulas", "torch", formula, self.path(graph), first, depth, epochs, self.device
        )
        ours = self.train("formulas", graph, *given, "--epochs", epochs)
        if abs(ours["loss"] - theirs["loss"]) > 0.05 * abs(theirs["first_loss"] - theirs["loss"]):
            raise Failure(f"the last loss is {ours['loss']:.5g}, and {theirs['loss']:.5g} in torch")
        self.race(name, ours, theirs, target)
        stored = self.train("formulas", graph, *given, "--epochs", epochs, "--skip-passes", "sweep")
        self.jobs.report("", f"{name}, not fused", f"{stored['epoch_ms']:.3g} ms")

    def products(self, name: str) -> None:
        choices = ["auto", "own", "cublas"]
        runs = [
            self.train(
                "models/gcn-256",
                "arxiv-like",
                "--epochs",
                self.epochs,
                "--plan",
                f"products={choice}",
            )
            for choice in choices
        ]
        self.jobs.report("", name, f"{choices}: {listed([run['epoch_ms'] for run in runs])} ms")


Tasks = dict[str, Callable[[str], None]]


def tasks_of(check: Check) -> tuple[Tasks, Tasks]:
    """Those that may share the machine, and then the timings, the most wanted first."""
    untimed: Tasks = {"card": check.card, "mma lanes": check.record_lanes}
    untimed |= dict.fromkeys(TESTS, check.test)
    first, later = (
        {f"train {row[0]} {row[1]}": partial(check.training, *row) for row in rows}
        for rows in (TRAINING[:3], TRAINING[3:])
    )
    timed: Tasks = {
        **first,
        "batches of molecules": check.batches,
        "samples of arxiv-like": check.samples,
    }
    for row in FORMULAS:
        timed[f"formula {row[0]} {row[2]}"] = partial(check.formula, *row)
    timed["products on arxiv-like"] = check.products
    if check.device == "cpu":
        return {}, timed
    timed |= {"SpMM": check.spmm, "tf32 tiles": check.tiles, **later}
    for plan in ["precision=f32", "precision=tf32", "precision=tf32,tile=16x8"]:
        timed[f"threshold, {plan}"] = partial(check.threshold, plan)
    return untimed, timed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu-results"))
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose name holds such a text")
    parser.add_argument("--rehearse", action="store_true", help="no target then counts")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    jobs = Jobs(args.out.resolve(), start + UNTIMED_SECONDS)
    check = Check(jobs, Path(tempfile.mkdtemp()), args.rehearse)
    untimed, timed = (
        {name: task for name, task in tasks.items() if any(text in name for text in args.only)}
        for tasks in tasks_of(check)
    )
    needed = [g for g in GENERATED_SMALL + GENERATED if any(g in name for name in timed)]
    needed += [g for g in GENERATED if "SpMM" in timed and g not in needed]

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
