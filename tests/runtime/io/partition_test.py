"""gnnrun partition, and the folder that it writes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from graphs import (
    clustered,
    masked_typed,
    part_of_node,
    partition,
    with_attributes,
    with_sparse_features,
)
from harness import (
    GNNRUN,
    ROOT,
    Skip,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    graph_data,
    launcher,
    main,
    run,
    table,
    test,
)


@test
def the_report_is_true_and_the_parts_are_balanced():
    data = clustered(3000, directed=True)
    report, part = partition(data, 3), part_of_node()
    senders, receivers = data["edge_index"]
    is_cut = part[senders] != part[receivers]
    assert (report["cut"], report["edges"]) == (is_cut.sum(), len(senders))
    assert is_cut.mean() < 0.15
    for number, got in enumerate(report["parts"]):
        receives = part[receivers] == number
        assert got == {
            "nodes": (part == number).sum(),
            "edges": receives.sum(),
            "train": data["train_mask"][part == number].sum(),
            "halo": len(set(senders[receives & is_cut])),
        }
        assert got["edges"] < 1.1 * len(senders) / 3
        assert got["train"] < 1.1 * data["train_mask"].sum() / 3


@test
def training_nodes_are_balanced_though_they_lie_together():
    data = clustered(3000) | {"train_mask": np.arange(3000) % 6 == 0}
    del data["val_mask"], data["test_mask"]
    assert all(200 < part["train"] < 300 for part in partition(data, 2)["parts"])


@test
def the_table_tells_the_cut_and_what_is_left_behind():
    np.savez("data.npz", **clustered(), colour=np.ones(3))
    text = gnnrun("partition", "data.npz", "--parts", 2, "--output", "parts").stdout
    assert_says(text, "halo", "cut: ", "not used: colour")


def converted(name):
    gnnrun("convert", name, "whole.npz")
    return dict(np.load("whole.npz"))


def assert_same(got, want):
    assert got.keys() == want.keys()
    for name, array in want.items():
        np.testing.assert_array_equal(got[name], array, name)


RICH = with_attributes(clustered(directed=True))


@table(
    {
        "edge arrays": (RICH, 4),
        "one part": (RICH, 1),
        "as many parts as nodes": (with_attributes(clustered(48)), 48),
        "sparse features": (with_sparse_features(clustered()), 3),
        "types, one relation without a mask": (masked_typed(), 3),
        "a set of graphs": (graph_data(), 3),
        "only edges": ({"edge_index": RICH["edge_index"]}, 2),
        "no edges": (clustered() | {"edge_index": np.zeros((2, 0), int)}, 2),
        "targets to regress on": (RICH | {"y": RICH["x"][:, :2]}, 2),
    }
)
def one_process_gets_the_whole_back(data, parts):
    partition(data, parts)
    assert_same(converted("parts"), converted("data.npz"))


@test
def own_ids_and_class_names_come_along():
    os.mkdir("tables")
    nodes = "".join(f"n{i},{i / 7},{'abc'[i % 3]}\n" for i in range(40))
    Path("tables/nodes.csv").write_text(f"id,size,label\n{nodes}")
    edges = "".join(f"n{i},n{(i + 3) % 40}\n" for i in range(40))
    Path("tables/edges.csv").write_text(f"source,target\n{edges}")
    gnnrun("partition", "tables", "--parts", 2, "--output", "parts")
    assert_same(converted("parts"), converted("tables"))


@table(
    {
        "no count": (("--output", "new"), 2, "--parts 4"),
        "no folder": (("--parts", 2), 2, "--output"),
        "no parts": (("--parts", 0, "--output", "new"), 2, "parts"),
        "more parts than nodes": (("--parts", 241, "--output", "new"), 2, "only 240 nodes"),
        "past the limit": (("--parts", 5000, "--output", "new"), 2, "4096"),
        "a folder in use": (("--parts", 2, "--output", "."), 1, "not empty"),
        "a file": (("--parts", 2, "--output", "data.npz"), 1, "cannot write"),
    }
)
def a_wrong_command_writes_nothing(arguments, status, cause):
    np.savez("data.npz", **clustered())
    assert_says(gnnrun("partition", "data.npz", *arguments, status=status).stderr, cause)
    assert os.listdir() == ["data.npz"]


def changed(file, name, change):
    def damage():
        arrays = dict(np.load(f"parts/{file}"))
        arrays[name] = change(arrays[name])
        np.savez(f"parts/{file}", **{k: v for k, v in arrays.items() if v is not None})

    return damage


def part_of_another():
    partition(clustered(seed=1), 2, folder="other")
    shutil.copy("other/part-1.npz", "parts")


INDEX = "gnnrun-partition.npz"


@table(
    {
        "a later version": (changed(INDEX, "version", lambda v: v * 0 + 3), "version 3"),
        "a part is missing": (lambda: os.remove("parts/part-1.npz"), "part-1.npz"),
        "parts are mixed up": (
            lambda: shutil.copy("parts/part-0.npz", "parts/part-1.npz"),
            "part 0",
        ),
        "a part of another": (part_of_another, "another partition"),
        "owners": (changed(INDEX, "part_of_node", lambda a: a + 1), "part_of_node"),
        "counts": (changed(INDEX, "edge_counts", lambda a: a + 1), "edge_counts"),
        "ids": (changed("part-1.npz", "edges-0/ids", np.zeros_like), "ids"),
        "senders": (changed("part-1.npz", "edges-0/senders", lambda a: a + 240), "240"),
        "no weights": (changed("part-1.npz", "edges-0/edge_weight", lambda _: None), "edge_weight"),
        "short features": (changed("part-0.npz", "nodes-0/x", lambda a: a[1:]), "nodes-0/x"),
        "NaN weights": (changed("part-1.npz", "edges-0/edge_weight", lambda a: a * np.nan), "NaN"),
        "NaN edge_attr": (changed("part-1.npz", "edges-0/edge_attr", lambda a: a * np.nan), "NaN"),
    }
)
def damage_is_named(damage, cause):
    partition(RICH, 2)
    damage()
    assert_says(gnnrun("info", "parts", status=1).stderr, cause)


def ending_in(value):
    def change(array):
        array.flat[-1] = value
        return array

    return change


@table(
    {
        "dense": (RICH, "x", 0),
        "dense, on ranks": (RICH, "x", 2),
        "sparse": (with_sparse_features(clustered()), "x_data", 0),
    }
)
def features_are_checked_as_in_any_dataset(data, array, ranks):
    partition(data, 2)
    last = np.flatnonzero(part_of_node() == 1)[-1]
    changed("part-1.npz", f"nodes-0/{array}", ending_in(np.nan))()
    said = run("gnn.gcn(3)", "parts", ranks=ranks, status=1).stderr
    assert_says(said, "x: feature ", f"of node {last} is NaN")


HOST = """import ctypes as c, signal, sys
library = c.CDLL(sys.argv[1], c.RTLD_GLOBAL)
table = (c.c_void_p * 8).in_dll(library, "gnn_mpi_module")
join, leave, partition = (c.CFUNCTYPE(c.c_int)(table[i]) for i in (1, 2, 7))
"""


def in_a_host(text, ranks=0):
    """Runs Python that calls the MPI module."""
    module = Path(GNNRUN).with_name("libgnnrun-mpi.so")
    if b"libasan" in module.read_bytes() or b"__asan_init" in module.read_bytes():
        raise Skip("a sanitizer cannot be loaded into a running program")
    command = [*launcher(ranks), sys.executable, "-c", HOST + text, module]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@test
def a_host_keeps_its_signal_handler():
    text = """
def ints(values): return (c.c_int32 * len(values))(*values)
ring = ints(range(0, 34, 2)), ints([(n + d) % 16 for n in range(16) for d in (-1, 1)])
arrays = *ring, ints([1] * 16)
graph = (c.c_int64 * 4)(16 | 1 << 32, *map(c.addressof, arrays))
signal.signal(signal.SIGTERM, lambda *_: print("caught"))
assert partition(graph, 2, ints([0] * 16)) == 0
for _ in range(2): signal.raise_signal(signal.SIGTERM)"""
    assert in_a_host(text).split() == ["caught"] * 2


@test
def a_host_may_leave_after_mpi_has_ended():
    text = """
jobs = [c.create_string_buffer(64) for _ in range(2)]
for call in (join, leave):
    for job in jobs: call(job)
print("left")"""
    assert in_a_host(text, ranks=1) == "left\n"


@test
def the_first_format_is_still_read():
    """From with_attributes(clustered(48)), in two parts."""
    old, data = ROOT / "tests/formats/version-1.parts", with_attributes(clustered(48))
    want = figures("gnn.gcn(3)", data)["loss"]
    assert_same(converted(old), converted("data.npz"))
    assert_close(figures("gnn.gcn(3)", old, ranks=2)["loss"], want, 1e-4)


main()
