"""Time neighbour sampling and training on samples, beside DGL: sampling.py GNNRUN

Both draw 15, 10 and 5 neighbours for batches of 1,024 nodes, and train a SAGE of three layers. A
step is the draw, the features' gather, forward, backward and Adam. DGL is tried at each of its
settings, and the fastest counts. Exits 1 where a ratio is under its floor.
"""

import argparse
import ctypes as c
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from statistics import median

import numpy as np
from running import HERE, Row, graph_path, run, run_peer

FANOUTS, BATCH, BATCHES, EPOCHS = (15, 10, 5), 1024, 20, 3
SAMPLING_FLOOR, STEP_FLOOR = 2, 3
SETTINGS = ["int64", "int64,workers", "int32", "graphbolt", "graphbolt,workers"]

SCRIPT = f"""return gnn.model {{
  gnn.sage(gnn.args.hidden), gnn.relu, gnn.dropout(0.5),
  gnn.sage(gnn.args.hidden), gnn.relu, gnn.dropout(0.5), gnn.sage(gnn.classes),
  train = {{
    sample = {{ fanout = {{ {", ".join(map(str, FANOUTS))} }} }}, batch_size = {BATCH},
    eval_every = 0, optimizer = gnn.adam(0.003),
  }},
}}"""


class SamplerOptions(c.Structure):
    _fields_ = (
        *(("size", c.c_size_t), ("id_bits", c.c_int), ("layers", c.c_int)),
        *(("fanouts", c.c_void_p), ("per_relation", c.c_int), ("replace", c.c_int)),
        *(("by", c.c_char_p), ("fill", c.c_void_p), ("threads", c.c_int64)),
    )


class Sample(c.Structure):
    _fields_ = (("size", c.c_size_t), *((n, c.c_int64) for n in ("layers", "nodes", "edges")))


def unpack(graph: Path, folder: Path) -> None:
    """As a folder of arrays, with as many training nodes as the timed batches hold."""
    with zipfile.ZipFile(graph) as archive:
        archive.extractall(folder)
    mask = np.load(folder / "train_mask.npy")
    mask[np.flatnonzero(mask)[BATCH * BATCHES :]] = False
    np.save(folder / "train_mask.npy", mask)
    for name in ("val_mask", "test_mask"):  # evaluation is not timed
        np.save(folder / f"{name}.npy", np.zeros_like(mask))


def time_sampler(gnnrun: Path, folder: Path) -> Row:
    """Through the public header, with the ids of nodes and edges, as DGL's blocks have."""
    library = c.CDLL(str(gnnrun.with_name("libgnnrun.so")))

    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, name)(*arguments, None):
            sys.exit(f"{name} failed with status {status}")

    dataset, sampler, sample = c.c_void_p(), c.c_void_p(), Sample(c.sizeof(Sample))
    fanouts = (c.c_int32 * len(FANOUTS))(*FANOUTS)
    options = SamplerOptions(c.sizeof(SamplerOptions), 32, len(FANOUTS), c.addressof(fanouts))
    options.threads = len(os.sched_getaffinity(0))
    call("gnn_dataset_open", bytes(folder), None, c.byref(dataset))
    call("gnn_sampler_open", dataset, c.byref(options), c.byref(sampler))
    nodes = np.flatnonzero(np.load(folder / "train_mask.npy")).astype(np.int32)
    seconds = []
    for epoch in range(EPOCHS):
        start = time.perf_counter()
        for seeds in np.random.default_rng(epoch).permutation(nodes).reshape(-1, BATCH):
            given = (c.c_void_p(seeds.ctypes.data), None, c.c_int64(BATCH), c.c_uint64(epoch))
            call("gnn_sampler_draw", sampler, *given, c.byref(sample))
        seconds.append(time.perf_counter() - start)
    library.gnn_sampler_close(sampler)
    library.gnn_dataset_close(dataset)
    return {"ms": 1e3 * median(seconds) / BATCHES, "nodes": sample.nodes}


def time_step(gnnrun: Path, folder: Path, hidden: int) -> Row:
    (folder.parent / "sage.lua").write_text(SCRIPT)
    command = [gnnrun, folder.parent / "sage.lua", "--dataset", folder, "--epochs", EPOCHS]
    row = run([*command, "--json", "--quiet", f"hidden={hidden}"])[0]
    return row | {"ms": row["epoch_ms"] / BATCHES}


def compare(ours: list[Row], peers: dict[str, Row], hidden: int) -> bool:
    name = f"a step at width {hidden}" if hidden else "sampling a batch"
    floor, check = (STEP_FLOOR, "loss") if hidden else (SAMPLING_FLOOR, "nodes")
    best, ms = min(peers.values(), key=lambda row: row["ms"]), median(row["ms"] for row in ours)
    print(f"{name}: {ms:.1f} ms, {best['ms'] / ms:.2f}x (floor {floor}x)")
    print("  DGL, ms:", ", ".join(f"{setting} {row['ms']:.1f}" for setting, row in peers.items()))
    print(f"  {check}: {ours[0][check]:.6g}, DGL {best[check]:.6g}")
    return bool(best["ms"] / ms >= floor)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gnnrun", type=Path)
    parser.add_argument("--hidden", type=int, nargs="*", default=[128, 256])
    parser.add_argument("--graph", type=Path, default=graph_path("products-like"))
    args = parser.parse_args()
    if not args.graph.exists():
        command = [sys.executable, HERE / "make_graphs.py", args.graph.parent, args.graph.stem]
        subprocess.run(command, check=True)
    with tempfile.TemporaryDirectory(dir=args.graph.parent) as scratch:
        unpack(args.graph, folder := Path(scratch, "graph"))
        widths = [0, *args.hidden]
        ours, peers = [], {}
        for number, setting in enumerate(SETTINGS):
            if number % 2 == 0:  # in turns, since a machine's speed drifts
                ours.append([time_sampler(args.gnnrun, folder)])
                ours[-1] += [time_step(args.gnnrun, folder, hidden) for hidden in args.hidden]
            peers[setting] = run_peer("sampling_dgl.py", "dgl", folder, setting, *widths)
    holds = [
        compare([rows[i] for rows in ours], {key: rows[i] for key, rows in peers.items()}, hidden)
        for i, hidden in enumerate(widths)
    ]
    return int(not all(holds))


if __name__ == "__main__":
    sys.exit(main())
