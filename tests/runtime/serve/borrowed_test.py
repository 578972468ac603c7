"""gnn_dataset_borrow: datasets of files and arrays that stay in the caller's memory."""

import ctypes as c
import mmap
from pathlib import Path

import numpy as np
from harness import (
    ON,
    ROOT,
    assert_close,
    graph_data,
    main,
    node_data,
    run,
    table,
    test,
    typed_data,
)
from library import (
    DATA,
    MEMORY,
    STOPPED,
    USAGE,
    Compute,
    Failure,
    Handle,
    Host,
    Item,
    Result,
    RunOptions,
    call,
    refused,
    struct,
)

Options = struct(
    "z:size s:shipped s:features s:dtype s:split s:shown i:drop_loops i:mirror i:merge p:host "
    "l:map_features p:ranks s:model l:for_predicting s:label s:id s:sender s:receiver s:weight "
    "s:relation s:drop s:keep s:categories s:unknown s:dates s:decimal l:bipartite s:positive "
    "l:for_script l:keeps_table_order"
)


def fenced(array):
    """A copy that cannot be written, and that ends where the memory does."""
    length = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, length + mmap.PAGESIZE), "u1")
    copy = pages[length - array.nbytes : length].view(array.dtype).reshape(array.shape)
    copy[...] = array
    for first, size, access in (0, length, mmap.PROT_READ), (length, mmap.PAGESIZE, 0):
        assert (
            c.CDLL(None).mprotect(c.c_void_p(pages.ctypes.data + first), c.c_size_t(size), access)
            == 0
        )
    return copy


def item(name, value, **changes):
    is_file = isinstance(value, str)
    data = fenced(np.frombuffer(value.encode(), "u1") if is_file else value)
    fields = {"name": name, "data": data, "bytes": data.nbytes}
    if not is_file:
        fields |= {"type": data.dtype.str, "rank": data.ndim, "shape": np.array(data.shape)}
    return Item(**fields | changes)


def borrow(items, **options):
    items = [item(*each) for each in items.items()] if isinstance(items, dict) else items
    listed = (Item * len(items))(*items)
    dataset = Handle("dataset", "borrow", listed, c.c_int64(len(items)), Options(**options))
    dataset.items = items
    return dataset


def train(text, dataset, dtype="f32", **options):
    compute, result = Compute(device=ON[1], dtype=dtype), Result()
    options = RunOptions(**{"epochs": 2, "script_text": text, "compute": compute} | options)
    call("run_script", "named.lua", dataset, options, result)
    return result


def shipped(name):
    return (ROOT / f"models/{name}.lua").read_text()


SAMPLED = """return gnn.model { gnn.sage(8), gnn.sage(gnn.classes),
  train = { batch_size = 16, sample = { fanout = { 3, 3 } } } }"""
WORDS = node_data(features=40)
CASES = {f"gcn of width {n}": (shipped("gcn"), node_data(features=n)) for n in (1, 3, 8, 17, 64)}
CASES |= {name: (shipped(name), node_data()) for name in ("gat", "link", "table")}
CASES |= {f"samples of width {n}": (SAMPLED, node_data(features=n)) for n in (1, 8, 16, 48, 100)}
CASES |= {
    "graphs": (shipped("gin"), graph_data()),
    "types": (shipped("typed"), typed_data()),
    "sparse": (shipped("gcn"), WORDS | {"x": WORDS["x"] * (WORDS["x"] > 1.5)}),
    "bf16": (shipped("gcn"), node_data(), "bf16"),
    "f64": (shipped("gcn"), node_data() | {"x": node_data()["x"].astype(float)}, "f64"),
    "added features": (shipped("gcn"), node_data(), "f32", "random-walk:2"),
    "other features": (shipped("gcn"), node_data(), "f32", "degree"),
}


@table(CASES)
def arrays_give_what_their_file_does(text, data, dtype="f32", features="stored"):
    options = "--epochs", 2, "--dtype", dtype, "--features", features, *ON
    run(text, data, *options, "--output", "file.npy")
    train(text, borrow(data, dtype=dtype, features=features), dtype, output="own.npy")
    assert np.array_equal(np.load("own.npy"), np.load("file.npy"))


@test
def features_take_none_of_the_datasets_memory():
    data, host = node_data(features=20000), Host(memory_limit=10**6)
    borrow(data, host=host)
    refused(MEMORY, "limit", borrow, data | {"x": data["x"].astype(float)}, host=host)


TABLES = {
    "edges.csv": "source,target\n" + "".join(f"{i},{i + 1}\n" for i in range(20)),
    "nodes.csv": "id,kind\n" + "".join(f"{i * 7 % 20},{'ab'[i % 2]}\n" for i in range(20)),
}
OF_KINDS = 'return gnn.model { gnn.embedding(gnn.classes), data = { label = "kind" } }'


@test
def tables_may_keep_their_order():
    for name, keeps in ("sorted.csv", 0), ("own.csv", 1):
        train(OF_KINDS, borrow(TABLES, keeps_table_order=keeps), output=name)
    rows, own = (np.loadtxt(name, delimiter=",", skiprows=1) for name in ("sorted.csv", "own.csv"))
    assert_close(rows[:, 0], range(21))
    assert_close(own, rows[[*np.arange(20) * 7 % 20, 20]])


@table({"tables": (TABLES,), "arrays": (node_data(),)})
def any_allocation_may_fail(items):
    for limit in range(1000, 10**7, 3001):
        try:
            borrow(items, host=Host(memory_limit=limit), keeps_table_order=1)
            break
        except Failure as failure:
            assert failure.args[0] == MEMORY
    assert 1000 < limit < 9 * 10**6


EDGES, X = item("edge_index", node_data()["edge_index"]), node_data()["x"]


@table(
    {
        "none": ([], USAGE, "at least one"),
        "no name": ([item(None, X)], USAGE, "needs a name"),
        "no data": ([item("x", X, data=None)], USAGE, "needs a name and its data"),
        "no shape": ([item("x", X, shape=None)], USAGE, "a shape"),
        "one name twice": ([EDGES, EDGES], USAGE, "edge_index twice"),
        "both kinds": ([EDGES, item("nodes.csv", "id\n1\n")], USAGE, "all files, or all arrays"),
        "too few bytes": ([EDGES, item("x", X, bytes=8)], DATA, "x: it is damaged or cut short"),
        "a negative axis": ([EDGES, item("x", X, shape=np.array([-60, -5]))], USAGE, "shape"),
        "an unknown type": ([EDGES, item("x", X, type="float")], DATA, "x: it must hold"),
        "no edges": ([item("x", X)], DATA, "no array named edge_index"),
        "a wrong line": ([item("edges.csv", "u,v\n1,2\n3\n")], DATA, "edges.csv: line 3"),
    }
)
def wrong_items_are_refused(items, status, cause):
    refused(status, cause, borrow, items)


@test
def a_manifest_reaches_no_file_on_the_disk():
    Path("edges.csv").write_text(TABLES["edges.csv"])
    manifest = f'{{"edges": "{Path("edges.csv").resolve()}"}}'
    refused(3, "which is not there", borrow, {"manifest.json": manifest})


@test
def a_stopped_run_has_its_scores():
    epochs, result = [], Result()
    show = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)(lambda *_: epochs.append(1))
    stop = c.CFUNCTYPE(c.c_int, c.c_void_p)(lambda _: len(epochs) >= 3)
    options = RunOptions(epochs=9, show_epoch=show, should_stop=stop, compute=Compute(device=ON[1]))
    dataset, script = borrow(node_data()), str(ROOT / "models/gcn.lua")
    refused(STOPPED, "after epoch 3", call, "run_script", script, dataset, options, result)
    whole = train(shipped("gcn"), dataset, epochs=3)
    assert (result.loss, result.test_accuracy) == (whole.loss, whole.test_accuracy)


main()
