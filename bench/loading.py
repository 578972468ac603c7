#!/usr/bin/env python3
"""Time loading a text list of edges, beside pandas.read_csv: loading.py GNNRUN [--edges N]

gnnrun's time is the whole of `gnnrun info`, which also numbers the nodes and builds the graph.
pandas's is the call alone. Exits 1 where gnnrun is slower, or peaks at three times its graph.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from running import ROOT, run

ORDERS = ("shuffled", "sorted by sender", "ids with gaps")
REPEATS, MEMORY_LIMIT = 3, 3


def write_edges(path: str, order: str, edges: int) -> dict[str, Any]:
    import numpy as np
    import pandas as pd

    pairs = np.random.default_rng(0).integers(0, edges // 10, (edges, 2))
    if order == "sorted by sender":
        pairs = pairs[np.lexsort(pairs.T[::-1])]
    if order == "ids with gaps":
        pairs = 7 * pairs + 3
    pd.DataFrame(pairs).to_csv(path, sep="\t", header=False, index=False)
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        pd.read_csv(path, sep="\t", header=None)
        seconds.append(time.perf_counter() - start)
    return {"seconds": min(seconds)}


def graph_mib(order: str, row: dict[str, Any]) -> float:
    """A CSR and the list of its nodes; edge ids unless the order tells them; the user's ids."""
    each_edge = 4 if order == "sorted by sender" else 8
    has_own_ids = order == "ids with gaps"
    return float(each_edge * row["edges"] + (16 if has_own_ids else 8) * row["nodes"]) / 2**20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gnnrun")
    parser.add_argument("--edges", type=int, default=20_000_000)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        print(json.dumps(write_edges(args.write[0], args.write[1], args.edges)))
        return 0
    holds = True
    for order in ORDERS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "edges.txt"
            command = [ROOT / "pyg/bin/python", __file__, "-", "--edges", args.edges]
            peer = run([*command, "--write", path, order])[0]["seconds"]
            runs = [run([args.gnnrun, "info", path, "--json"])[0] for _ in range(REPEATS)]
        ours = min(runs, key=lambda row: row["wall_s"])
        speed, memory = peer / ours["wall_s"], ours["peak_mib"] / graph_mib(order, ours)
        holds &= speed >= 1 and memory < MEMORY_LIMIT and ours["edges"] == args.edges
        print(
            f"{order:17} {ours['wall_s']:.2f} s, pandas {peer:.2f} s: {speed:.2f}x; "
            f"peak {ours['peak_mib']:.0f} MiB, {memory:.2f}x the graph",
            flush=True,
        )
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
