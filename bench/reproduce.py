#!/usr/bin/env python3
"""Train the shipped models with the papers' settings, and print our means beside theirs.

    reproduce.py GNNRUN [--only TEXT...] [--data FOLDER] [--threads N]

A dataset comes from FOLDER if that holds a file or folder of its name. Otherwise gnnrun takes it
from its data folder, or downloads it. Exits 1 if a mean is worse than the published one by more
than the published spread, or by more than our own where the paper gives none.
"""

import argparse
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from running import HERE, run


class Data(NamedTuple):
    name: str  # as gnnrun knows it
    files: tuple[str, ...]  # the names that a copy may have


class Experiment(NamedTuple):
    script: str
    data: Data
    options: str
    published: float | None = None
    spread: float | None = None
    splits: tuple[int, ...] = ()  # one run on each of these stored splits
    goal: float | None = None  # that replaces the published figure's spread


CORA = Data("planetoid/cora", ("pyg-cora.npz",))
CITESEER = Data("planetoid/citeseer", ("planetoid/citeseer",))
PUBMED = Data("planetoid/pubmed", ("pyg-pubmed.npz",))
MUTAG = Data("mutag", ())
NCI1 = Data("tu/NCI1", ("NCI1", "NCI1.zip"))
MINESWEEPER = Data("heterophilous/minesweeper", ("minesweeper.npz",))
SQUIRREL = Data("heterophilous/squirrel-filtered", ("squirrel_filtered.npz",))
MOLESOL = Data("ogb/ogbg-molesol", ("ogbg_molesol",))
MOLBACE = Data("ogb/ogbg-molbace", ("ogbg_molbace",))
LASTFM = Data("lastfm", ("ratings/lastfm",))
UMLS = Data("umls", ("umls.tar.gz",))
FB15K_237 = Data("FB15k-237", ("FB15k-237.tar.gz",))
ETHANOL = Data("ethanol", ("atoms/ethanol",))

SPARSE_FACTS = "hidden=200 lr=0.01 batch_size=2048 penalty=0.03 dropout=0.3 epochs=8"
DEEP = "hidden=64 layers=12 dropout=0.2 weight_decay=0 epochs=2000 metric=roc_auc"
EXPERIMENTS = [
    Experiment("gcn", CORA, "--runs 20", 81.5),
    Experiment("gat", CORA, "--runs 20", 83.0, 0.7),
    Experiment("agnn", CORA, "--runs 20", 83.1),
    Experiment("appnp", CORA, "--runs 20", 83.7),
    Experiment("sgc", CORA, "--runs 20", 81.0),
    Experiment("gcn", CITESEER, "--runs 20", 70.3),
    Experiment("gcn", PUBMED, "--runs 20", 79.0),
    Experiment("gin", MUTAG, "--folds 10"),
    Experiment("gin", NCI1, "--folds 10"),
    Experiment("link", Data("cora", ()), "--runs 10"),
    Experiment("residual", SQUIRREL, "--split all", 45.01, 1.63),
    Experiment("residual", SQUIRREL, "--split all conv=gat"),
    Experiment("residual", MINESWEEPER, DEEP, 97.86, 0.24, splits=(0, 1, 2)),
    Experiment("molecule", MOLESOL, "--runs 5 standardize=false", 1.173, 0.057),
    Experiment("molecule", MOLBACE, "--runs 5 task=binary", 72.97, 4.00),
    Experiment("lightgcn", LASTFM, "--bipartite --runs 3", goal=25.5),
    Experiment("knowledge", UMLS, "--runs 5", 94, goal=92),
    Experiment("knowledge", FB15K_237, SPARSE_FACTS, 32, goal=32),
    Experiment("schnet", ETHANOL, "epochs=1000 batch_size=32", 19.4, goal=22.3),
    Experiment("painn", ETHANOL, "", goal=10),
]


def locate(data: Data, folder: Path | None) -> str:
    copies = [path for name in data.files for path in folder.rglob(name)] if folder else []
    return str(copies[0]) if copies else data.name


def measure(command: list[object], splits: tuple[int, ...]) -> tuple[str, float, float]:
    """Return the metric's name, and its mean and standard deviation over the runs."""
    if not splits:
        row = run(command)[-1]
        return row["metric"], row["test_metric"], row["test_metric_std"]
    rows = [run([*command, "--split", split])[-1] for split in splits]
    scores = [row["test_metric"] for row in rows]
    return rows[0]["metric"], statistics.mean(scores), statistics.pstdev(scores)


def report(experiment: Experiment, metric: str, mean: float, spread: float) -> tuple[str, bool]:
    """Return the figures as text, and whether ours is worse than the published one."""
    is_error = metric in ("rmse", "mae", "force_mae")
    scale, digits = (1000, 1) if metric == "force_mae" else (1, 3) if is_error else (100, 2)  # meV
    text = f"{metric} {mean * scale:.{digits}f} ± {spread * scale:.{digits}f}"
    if experiment.goal is not None:
        text += f", goal {experiment.goal}"
        text += f", published {experiment.published}" if experiment.published else ""
        return text, (mean * scale - experiment.goal) * (1 if is_error else -1) > 0
    if experiment.published is None:
        return text, False
    text += f", published {experiment.published}"
    text += f" ± {experiment.spread}" if experiment.spread else ""
    shortfall = (mean * scale - experiment.published) * (1 if is_error else -1)
    return text, shortfall > (experiment.spread or spread * scale)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gnnrun")
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--threads")
    args = parser.parse_args()
    misses = 0
    for experiment in EXPERIMENTS:
        title = f"{experiment.script}.lua on {experiment.data.name} {experiment.options}"
        if not any(text in title for text in args.only):
            continue
        if "/" not in (data := locate(experiment.data, args.data)) and experiment.data.files:
            print(f"{title}\n    skipped: it needs --data with {experiment.data.files[0]}")
            continue
        command = [args.gnnrun, HERE.parent / "models" / f"{experiment.script}.lua", "--json", "-q"]
        command += ["--dataset", data, *experiment.options.split()]
        command += ["--threads", args.threads] if args.threads else []
        text, is_missed = report(experiment, *measure(command, experiment.splits))
        print(f"{title}\n    {text}{'  MISSED' if is_missed else ''}", flush=True)
        misses += is_missed
    sys.exit(misses > 0)


if __name__ == "__main__":
    main()
