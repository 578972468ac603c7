#!/usr/bin/env python3
"""Gather a folder that tests and times gnnrun on a machine with a GPU and no network.

    make_bundle.py BUILD OUT [--data FOLDER]

FOLDER holds the public graphs, which are no part of the project: npz/pyg-cora.npz,
npz/gowalla.npz, npz/tolokers.npz and ogb/ogbl_ddi/raw/edge.csv.gz. The bundle goes without those
that are missing, and its table says so.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

PROJECT = Path(__file__).resolve().parents[1]
MOST_BYTES = 40_000_000  # so that it and a checkout together stay under 64 MiB
PROGRAMS = [
    "gnnrun",
    "libgnnrun-cuda.so",
    "libgnnrun-cuda-f64.so",
    "bench/cusparse_spmm",
    "bench/record_mma",
    "tests/device_arrays_test",
    "tests/device_kernels_test",
    "tests/passes_test",
]
SOURCES = [
    "bench/*.py",
    "bench/formulas.lua",
    "bench/models/*",
    "data/*.npz",
    "data/README.md",
    "tests/kernels/cuda_test.py",
    "tests/kernels/cuda_steps_test.py",
    "tests/runtime/planner/sweeps_test.py",
    "tests/support/harness.py",
    "tests/runtime/split/links_test.py",
    "tests/runtime/sample/sampled_test.py",
    "tests/support/tiers.py",
    "tests/parity/check.py",
    "tests/parity/cases/*/*",
]
# The other machine has these, and those of its own CUDA must be the ones that are used.
THEIRS = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|cu\w+|nvJitLink)\.so")


def both_ways(pairs: Any) -> dict[str, Any]:
    return {"edge_index": np.hstack([pairs.T, pairs.T[::-1]]).astype(np.int32)}


GRAPHS: dict[str, tuple[str, Callable[[Path], dict[str, Any]]]] = {
    "pyg-cora": ("npz/pyg-cora.npz", lambda path: dict(np.load(path))),
    "gowalla": ("npz/gowalla.npz", lambda path: dict(np.load(path))),
    "tolokers": ("npz/tolokers.npz", lambda path: both_ways(np.load(path)["edges"])),
    "ogbl-ddi": (
        "ogb/ogbl_ddi/raw/edge.csv.gz",
        lambda path: both_ways(np.loadtxt(path, np.int32, delimiter=",")),
    ),
}


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def copy_program(source: Path, out: Path) -> None:
    subprocess.run(["strip", "-o", out / source.name, source], check=True)
    needs = subprocess.check_output(["ldd", source], text=True)
    for name, path in re.findall(r"(\S+) => (/\S+)", needs):
        if not THEIRS.match(name):
            copy(Path(path), out / "lib" / name)


def gather(build: Path, data: Path, out: Path) -> None:
    (out / "graphs").mkdir()
    for program in PROGRAMS:
        copy_program(build / program, out)
    for source in (path for pattern in SOURCES for path in PROJECT.glob(pattern)):
        copy(source, out / source.relative_to(PROJECT))
    lanes = subprocess.check_output([build / "tests/emulator/record_mma"])
    (out / "emulated-mma-lanes.txt").write_bytes(lanes)
    for name, (file, read) in GRAPHS.items():
        if (data / file).exists():
            np.savez(out / "graphs" / name, **read(data / file))
        else:
            print(f"leaving out {name}: there is no {data / file}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("out", type=Path)
    beside = PROJECT.parent / "shared/data"
    parser.add_argument("--data", type=Path, default=os.environ.get("GNNRUN_DATA", beside))
    args = parser.parse_args()

    shutil.rmtree(args.out, ignore_errors=True)
    copy(PROJECT / "bench/run_bundle.sh", args.out / "run")
    # The programs share most of their code, which one archive with a long window stores once.
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(args.out / "contents.tar.xz", "w:xz") as archive,
    ):
        gather(args.build, args.data, Path(folder))
        archive.add(folder, ".")

    size = sum(path.stat().st_size for path in args.out.rglob("*") if path.is_file())
    print(f"{args.out} holds {size / 1e6:.1f} MB; on the GPU machine, start its script 'run'")
    if size >= MOST_BYTES:
        print(f"that is over the limit of {MOST_BYTES / 1e6:.0f} MB", file=sys.stderr)
    return int(size >= MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main())
