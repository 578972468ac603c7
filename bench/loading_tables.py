#!/usr/bin/env python3
"""Time loading tables of 20 mixed columns, beside pandas.read_csv: loading_tables.py GNNRUN

gnnrun's time is the whole of `gnnrun info`, which also parses the dates, decides each column's role
and builds the graph. pandas's is the call alone, and its memory is counted from before the call.
Exits 1 where gnnrun is slower or takes more memory.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from running import ROOT, run

TABLES = ("nodes", "edges")
REPEATS, ROWS_AT_ONCE = 3, 500_000


def some_rows(table: str, first: int, count: int, rows: int) -> Any:
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(first)

    def words(stem: str, kinds: int) -> Any:
        return np.array([f"{stem}{i}" for i in range(kinds)])[rng.integers(0, kinds, count)]

    seconds = np.datetime64("2020-01-01T00:00:00") + rng.integers(0, 10**8, count)
    if table == "nodes":
        keys = {"id": [f"a{i}" for i in range(first, first + count)], "label": words("kind", 2)}
    else:
        keys = dict(zip(("source", "target"), rng.integers(0, rows // 10, (2, count)), strict=True))
    return pd.DataFrame(
        keys
        | {f"amount{i}": np.exp(rng.normal(4, 2, count)).round(2) for i in range(4)}
        | {f"score{i}": rng.standard_normal(count) for i in range(2)}
        | {"ratio": np.where(rng.random(count) < 0.1, np.nan, rng.random(count).round(4))}
        | {f"count{i}": rng.integers(0, 10 ** (i + 1), count) for i in range(3)}
        | {f"group{kinds}": words("g", kinds) for kinds in (3, 12, 50, 200)}
        | {"active": rng.random(count) < 0.5, "verified": words("", 2).astype(int)}
        | {"opened": seconds.astype("datetime64[D]").astype(str), "seen": seconds[::-1]}
    )


def write_table(path: Path, rows: int) -> None:
    for first in range(0, rows, ROWS_AT_ONCE):
        frame = some_rows(path.stem, first, min(ROWS_AT_ONCE, rows - first), rows)
        frame.to_csv(path, mode="a", header=first == 0, index=False)
    if path.stem == "nodes":
        (path.parent / "edges.csv").write_text("source,target\na0,a1\n")


def read_with_pandas(path: Path) -> dict[str, float]:
    import pandas as pd

    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    frame = pd.read_csv(path)
    seconds = time.perf_counter() - start
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return {"seconds": seconds, "mib": grown / 1024, "rows": len(frame)}


def compare(args: argparse.Namespace, folder: Path, table: str) -> bool:
    path = folder / f"{table}.csv"
    peer = [args.python, __file__, "-", "--rows", args.rows]
    if not path.exists():
        folder.mkdir(exist_ok=True)
        run([*peer, "--write", path])
    theirs = [run([*peer, "--read", path])[0] for _ in range(REPEATS)]
    ours = [run([args.gnnrun, "info", folder, "--json"])[0] for _ in range(REPEATS)]
    seconds = min(row["wall_s"] for row in ours), min(row["seconds"] for row in theirs)
    mib = min(row["peak_mib"] for row in ours), min(row["mib"] for row in theirs)
    print(
        f"{table}: {seconds[0]:.1f} s, pandas {seconds[1]:.1f} s: {seconds[1] / seconds[0]:.2f}x; "
        f"peak {mib[0]:.0f} MiB, pandas {mib[1]:.0f} MiB: {mib[0] / mib[1]:.2f} of it",
        flush=True,
    )
    return bool(seconds[0] <= seconds[1] and mib[0] < mib[1] and ours[0][table] == args.rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gnnrun")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--python", default=ROOT / "pyg/bin/python", help="one that has pandas")
    parser.add_argument("--keep", type=Path, help="a folder in which the tables stay")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write or args.read:
        print(json.dumps(read_with_pandas(args.read) if args.read else {}))
        if args.write:
            write_table(args.write, args.rows)
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        holds = [compare(args, (args.keep or Path(scratch)) / table, table) for table in TABLES]
    return int(not all(holds))


if __name__ == "__main__":
    sys.exit(main())
