"""Allocations and writes that fail, a full disk, and kills during a save."""

import gzip
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
from atoms import atom_data, crystals, xyz_text
from files import write
from graphs import clustered, masked_typed, with_attributes, with_sparse_features
from harness import (
    CITES,
    GNNRUN,
    ROOT,
    Skip,
    assert_says,
    gnnrun,
    graph_data,
    looped,
    main,
    node_data,
    run,
    table,
    test,
)
from tiers import sample

# ---- Allocations ----


def each_allocation_fails(*arguments):
    program = Path(GNNRUN).parent / "tests/fail_allocations"
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:2000] + done.stderr[:4000]
    assert int(done.stdout.split()[0]) > 20


EDGES = "source,target,weight\nann,bob,1\nbob,cy,2\n"
NODES = "id,size,label,split\nann,1,a,train\nbob,2,b,val\ncy,3,a,test\n"
META = "edge_data: [{file_name: e.csv}]\nnode_data: [{file_name: n.csv}]\n"
TU = {"A": "1, 2\n4, 3\n", "graph_indicator": "1\n1\n2\n2\n", "graph_labels": "1\n2\n"}
OGB = {"edge": "0,1\n", "num-node-list": "2\n", "num-edge-list": "1\n", "node-label": "0\n1\n"}
MANIFEST = {"edges": "e.csv", "nodes": "n.csv", "undirected": True}


@table(
    {
        "tables": ({"edges.csv.gz": gzip.compress(EDGES.encode()), "nodes.csv": NODES},),
        "a manifest": ({"manifest.json": json.dumps(MANIFEST), "e.csv": EDGES, "n.csv": NODES},),
        "DGL": ({"meta.yaml": META, "e.csv": "src_id,dst_id\n0,1\n", "n.csv": "node_id\n0\n1\n"},),
        "TU": ({f"T_{name}.txt": text for name, text in TU.items()},),
        "OGB": ({f"raw/{name}.csv": text for name, text in OGB.items()},),
        "XYZ": ({"train.xyz": xyz_text(crystals(2))},),
        "LINQS": ({"c.content": "3\t0\t1\tAI\n7\t1\t0\tDB\n", "c.cites": "3\t7\n"},),
        "Matrix Market": (
            {"a.mtx": "%%MatrixMarket matrix array real general\n2 2\n0\n1\n1\n0\n"},
        ),
    }
)
def allocations_fail_in_reading(files):
    write(files, "data")
    each_allocation_fails("data")


@table({"npz": (with_attributes(clustered(48)),), "typed npz": (masked_typed(),)})
def allocations_fail_in_reading_arrays(data):
    np.savez_compressed("data.npz", **data)
    each_allocation_fails("data.npz")


@test
def allocations_fail_in_reading_a_partition():
    each_allocation_fails(ROOT / "tests/formats/version-1.parts")


SMALL = node_data(12)
LOOP = (
    "run:compile(function(g, x) return run:loss(run.model(g, x)) end, { optimizer = gnn.adam() })()"
)
FORCE_FIELD = """function(g) return g:sum(g:vectors() ^ 2) end, gnn.linear(1), gnn.pool 'sum',
  data = { radius = 3 }, train = { task = 'energy' }"""
LINKS = f"""gnn.per_relation(gnn.sage(2)), gnn.link 'dot', train = {{ task = 'link',
  link = {{ relation = '{CITES}' }}, sample = {{ fanout = {{ 2 }} }} }}"""


@table(
    {
        "nodes": ("gnn.dropout(0.1), gnn.gat(3)", with_sparse_features(SMALL), ()),
        "graphs": (
            "gnn.gcn(2), gnn.batch_norm(), gnn.pool 'max', train = { batch_size = 4 }",
            graph_data(10),
            (),
        ),
        "a force field": (FORCE_FIELD, atom_data(5) | {"cell": 4 * np.eye(3)}, ()),
        "sampled links": (LINKS, masked_typed(), ()),
        "an own loop": (looped("gnn.gcn(3)", LOOP), SMALL, ("--load", "w.safetensors")),
        "going on": ("gnn.linear(3)", SMALL, ("--resume", "w.checkpoint")),
    }
)
def allocations_fail_in_training_and_saving(script, data, arguments):
    saving = ("--checkpoint", "w.checkpoint") if "--resume" in arguments else ()
    run(script, data, "--epochs", 1, "--save", "w.safetensors", *saving)
    name = shutil.copy("model.lua", "loop.lua") if "loop" in script else "model.lua"
    each_allocation_fails("data.npz", name, *arguments)


# ---- Writes ----

MODEL = "gnn.gcn(300), gnn.relu, gnn.gcn(3)"
TRAIN = ("model.lua", "--dataset", "data.npz", "-q", "--threads", 1, "--epochs")
FILES = ("--checkpoint", "out/ck", "--save", "out/w.st", "--output", "out/o.csv")
COMMANDS = {
    "a run": ((*TRAIN, 1, *FILES), (*TRAIN, 2, *FILES)),
    "a report": ((*TRAIN, 1, "--report", "out/r.html"), (*TRAIN, 2, "--report", "out/r.html")),
    "convert": (
        ("convert", "data.npz", "out/d.npz"),
        ("convert", "data.npz", "out/d.npz", "--mirror"),
    ),
    "partition": ((), ("partition", "data.npz", "--parts", 2, "--output", "out/parts")),
}


def contents():
    """A report has times in it, so it counts by its last epoch and its end."""
    files = {str(p): p.read_bytes() for p in Path("out").rglob("*") if p.is_file()}
    for name in filter(lambda name: name.endswith(".html"), files):
        files[name] = (files[name].count(b"<circle"), files[name][-16:])
    return files


def prepare(earlier, command):
    """What is there before the command, and after it."""
    if command[0] == "partition" and not (Path(GNNRUN).parent / "libgnnrun-mpi.so").exists():
        raise Skip("the MPI module is not built")
    run(MODEL, node_data(400), "--epochs", 0)
    os.mkdir("out")
    if earlier:
        gnnrun(*earlier)
    shutil.copytree("out", "before")
    before = contents()
    gnnrun(*command)
    return before, contents()


def traced(command, *options):
    shutil.rmtree("out")
    shutil.copytree("before", "out")
    words = ["strace", "-o", "trace", *options, GNNRUN, *map(str, command)]
    environment = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}  # it cannot run under a tracer
    return subprocess.run(words, capture_output=True, text=True, env=environment)


def calls_that_save(command):
    """Each one's name, and its number among those of that name."""
    if traced(command, "-y", "-e", "trace=openat,write,fsync,close,/^rename").returncode:
        raise Skip("strace cannot trace here")
    counts, calls = {}, []
    for line in Path("trace").read_text().splitlines():
        name = line.partition("(")[0]
        counts[name] = counts.get(name, 0) + 1
        calls += [(name, counts[name])] * (".partial" in line)
    assert {name[:5] for name, _ in calls} == {"opena", "write", "fsync", "close", "renam"}
    return sample(calls, 3)


@table(COMMANDS)
def each_write_fails(earlier, command):
    before, after = prepare(earlier, command)
    for name, number in calls_that_save(command):
        done = traced(command, "-e", f"inject={name}:error=ENOSPC:when={number}")
        got = contents()
        if done.returncode == 0:  # the file was only opened to see that it can be
            assert name == "close" and got == after
            continue
        assert done.returncode == 1
        assert re.search(r"out/\S+: cannot write it: No space left", done.stderr), done.stderr
        assert got.keys() == before.keys(), (name, number)
        assert all(got[file] in (before[file], after[file]) for file in got), (name, number)


@table(COMMANDS)
def a_kill_at_each_write_leaves_whole_files(earlier, command):
    before, after = prepare(earlier, command)
    for name, number in calls_that_save(command):
        done = traced(command, "-e", f"inject={name}:signal=KILL:when={number}")
        assert done.returncode == -signal.SIGKILL
        got = {file: data for file, data in contents().items() if not file.endswith(".partial")}
        assert got.keys() >= before.keys()
        assert all(got[file] in (before.get(file), after[file]) for file in got), (name, number)
        if not earlier:  # an unfinished partition is no dataset
            assert got != after
            gnnrun("info", "out/parts", status=1)


@test
def a_full_disk_keeps_the_last_checkpoint():
    run(MODEL, node_data(400), "--epochs", 1, "--checkpoint", "old")
    os.mkdir("out")
    script = """mount -t tmpfs -o size=$(($(wc -c <old) * 3 / 2)) none out || exit 9
    cp old out/ck; "$@"; echo "$?"; cmp old out/ck && ls out"""
    command = [GNNRUN, *map(str, TRAIN), "2", "--checkpoint", "out/ck", "--resume"]
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "-", *command], capture_output=True, text=True
    )
    if not done.stdout:
        raise Skip("a small disk cannot be mounted here")
    assert done.stdout == "1\nck\n"
    assert_says(done.stderr, "out/ck: cannot write it: No space left")


@table({"a run": ((*TRAIN, 1),), "info": (("info", "data.npz"),)})
def results_that_cannot_be_printed_are_a_failure(command):
    run(MODEL, SMALL, "--epochs", 0)
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [GNNRUN, *map(str, command)], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 1
    assert_says(done.stderr, "No space left")


main()
