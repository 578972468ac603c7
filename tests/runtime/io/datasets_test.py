"""The .npz reader: every way to save the same data gives the same result, and damage is named."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
from harness import assert_close, assert_says, gnnrun, main, node_data, predict, run, table, test

DATA = node_data(features=20)
DATA["x"] = np.round(DATA["x"] * 4) * (np.random.default_rng(1).random((60, 20)) < 0.1)
DATA["train_mask"] = np.arange(60) < 30
MODEL = 'gnn.normalize "l1", gnn.dropout(0.2), gnn.gcn(3), train = { epochs = 2 }'


def sparse(x, copies=1):
    """With each value split into parts, and each row's columns backwards."""
    rows, columns = (np.repeat(ids, copies) for ids in np.nonzero(x[:, ::-1]))
    columns = x.shape[1] - 1 - columns
    parts = np.tile([3, -2] if copies == 2 else [1], len(rows) // copies)
    indptr = np.searchsorted(rows, np.arange(len(x) + 1))
    values = x[rows, columns] * parts
    return {
        "x": None,
        "x_indptr": indptr,
        "x_indices": columns,
        "x_data": values,
        "x_shape": x.shape,
    }


def changed(changes, base=DATA):
    return {name: array for name, array in (base | changes).items() if array is not None}


def output_of(data):
    run(MODEL, data, "--output", "out.npy")
    return np.load("out.npy")


@table(
    {
        "float64": ({"x": DATA["x"].astype(np.float64)},),
        "float16": ({"x": DATA["x"].astype(np.float16)},),
        "small integers": ({"x": DATA["x"].astype(np.int8), "y": DATA["y"].astype(np.uint8)},),
        "edges as rows": ({"edge_index": DATA["edge_index"].T},),
        "the first of several masks": ({"train_mask": np.c_[DATA["train_mask"], np.ones(60)]},),
        "int32 ids": ({"edge_index": DATA["edge_index"].astype(np.int32)},),
        "ids as floats": ({"edge_index": DATA["edge_index"].astype(float)},),
        "big-endian": (
            {"x": DATA["x"].astype(">f4"), "edge_index": DATA["edge_index"].astype(">i8")},
        ),
        "Fortran order": ({name: np.asfortranarray(DATA[name]) for name in ("x", "edge_index")},),
        "columns": ({"y": DATA["y"][:, None], "train_mask": DATA["train_mask"][:, None]},),
        "a mask of integers": ({"train_mask": DATA["train_mask"] * 1},),
        "weights of 1": ({"edge_weight": np.ones(180)},),
        "stated sizes": ({"num_nodes": 60, "version": 1},),
        "sparse features": (sparse(DATA["x"]),),
        "repeated sparse entries": (sparse(DATA["x"], 2),),
        "a pickle that is not needed": ({"names": np.array([{}, None])},),
    }
)
def same_result(changes):
    assert_close(output_of(changed(changes)), output_of(DATA))


@test
def compressed_archives_and_later_headers():
    with zipfile.ZipFile("other.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for (name, array), version in zip(DATA.items(), (1, 2, 3, 2)):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (version, 0))
    assert_close(output_of("other.npz"), output_of(DATA))


@test
def dense_features_stored_as_sparse():
    x = node_data(features=20)["x"]
    assert_close(predict("gnn.tanh", changed(sparse(x))), np.tanh(x))


@test
def arrays_that_are_not_used_are_named():
    assert_says(
        run(MODEL, DATA | {"valid_mask": DATA["train_mask"]}).stderr, "not used: valid_mask"
    )


@test
def overlapping_masks_stop_a_run_or_get_a_warning():
    overlap = np.arange(60) > 28
    assert_says(run(MODEL, DATA | {"test_mask": overlap}, status=1).stderr, "1 example in both")
    assert_says(run(MODEL, DATA | {"val_mask": overlap}).stderr, "more than one mask")
    assert "warning" not in run(MODEL, DATA | {"test_mask": np.arange(60) > 29}).stderr


@test
def negative_labels_are_unlabelled():
    y = np.where(np.arange(60) % 7 == 0, -1, DATA["y"])
    assert_says(run(MODEL, DATA | {"y": y}).stderr, "9 are left out as unlabelled")
    assert_close(
        output_of(DATA | {"y": y}), output_of(DATA | {"train_mask": DATA["train_mask"] & (y >= 0)})
    )


@table({"no edges": (3, np.zeros((2, 0))), "an empty list": (3, []), "no nodes": (0, [[], []])})
def an_empty_graph(nodes, edges):
    data = {"x": np.ones((nodes, 2)), "edge_index": edges}
    got = predict("gnn.gcn { 1, bias = false }", data, weights={"0.lin.weight": [[1, 2]]})
    assert got.shape == (nodes, 1) and (got == 3).all()


def at(name, index, value):
    array = np.array(DATA[name], dtype=np.result_type(DATA[name], np.array(value)))
    array[index] = value
    return {name: array}


SPARSE = sparse(DATA["x"])


@table(
    {
        "an id past the end": (
            at("edge_index", (1, 7), 60),
            "receiver of edge 7",
            "node 60",
            "60 nodes",
        ),
        "a negative id": (at("edge_index", (0, 2), -1), "sender of edge 2", "out of range"),
        "a 64-bit id": (at("edge_index", (0, 2), 2**32 + 1), "edge_index", "4294967297"),
        "a fractional id": (at("edge_index", (0, 2), 1.5), "edge_index", "1.5", "whole"),
        "edges as triples": ({"edge_index": np.ones((9, 3))}, "[9, 3]", "[2, edges]"),
        "no edges array": (
            {"edge_index": None, "links": [1]},
            "edge_index",
            "unknown arrays are links",
        ),
        "a NaN feature": (at("x", (4, 3), np.nan), "feature 3 of node 4 is NaN"),
        "a feature past float32": ({"x": np.full((60, 20), 1e60)}, "x: ", "1e+60", "float32"),
        "a NaN weight": ({"edge_weight": np.r_[1, np.nan, np.ones(178)]}, "edge_weight[1] is NaN"),
        "too few weights": ({"edge_weight": np.ones(3)}, "edge_weight", "[180]"),
        "too few targets": ({"y": DATA["y"][:9]}, "y has 9 rows", "60"),
        "an infinite target": (at("y", 5, np.inf), "row 5", "infinite"),
        "features for other nodes": ({"num_nodes": 61}, "x has the shape [60, 20]", "61"),
        "features in three axes": ({"x": np.ones((60, 2, 2))}, "x has the shape [60, 2, 2]"),
        "ids as a mask": ({"train_mask": np.arange(60)}, "train_mask[2] is 2"),
        "a mask for other nodes": (
            {"train_mask": np.ones((50, 10), bool)},
            "train_mask",
            "[50, 10]",
        ),
        "labels as text": ({"y": np.array(["a"] * 60)}, "y: ", "integers"),
        "a pickle": ({"x": np.array([{}] * 60)}, "x: ", "pickled"),
        "a later version": ({"version": 3}, "version 3"),
        "too many nodes": ({"x": None, "num_nodes": 2**31 - 1}, "limits"),
        "an edge between graphs": ({"batch": np.arange(60) // 30}, "joins graph"),
        "a negative graph": ({"batch": np.full(60, -1)}, "batch[0] is -1"),
        "sparse parts missing": (SPARSE | {"x_shape": None}, "x_shape"),
        "a sparse column out of range": (
            SPARSE | {"x_shape": (60, 16)},
            "x_indices",
            "16 features",
        ),
        "sparse rows that fall": (SPARSE | {"x_indptr": SPARSE["x_indptr"][::-1]}, "x_indptr"),
    }
)
def refused(changes, *parts):
    assert_says(run(MODEL, changed(changes), status=1).stderr, "gnnrun: data.npz: ", *parts)


def saved(save=np.savez):
    file = io.BytesIO()
    save(file, **DATA)
    return file.getvalue()


def with_header(header):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            "edge_index.npy", b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + bytes(16)
        )
    return file.getvalue()


@table(
    {
        "empty": (b"", "not a .npz"),
        "text": (b"0,1\n1,2\n", "not a .npz"),
        "cut short": (saved()[:3000], "cut short"),
        "one bit flipped": (
            saved()[:900] + bytes([saved()[900] ^ 1]) + saved()[901:],
            "x: it is damaged",
        ),
        "a huge shape": (
            with_header(b"{'descr':'<i8','fortran_order':False,'shape':(2,99999999999)}"),
            "promises",
        ),
        "a shape that overflows": (
            with_header(b"{'descr':'<i8','fortran_order':False,'shape':(4294967296,4294967296)}"),
            "damaged",
        ),
        "half a header": (
            with_header(b"{'descr':'<i8','fortran_order':False,'shape':(2,"),
            "damaged",
        ),
    }
)
def a_damaged_file(content, cause):
    Path("bad.npz").write_bytes(content)
    assert_says(gnnrun("info", "bad.npz", status=1).stderr, "gnnrun: bad.npz: ", cause)


@test
def random_damage_is_refused_or_harmless():
    rng, whole = np.random.default_rng(0), saved(np.savez_compressed)
    Path("whole.npz").write_bytes(whole)
    want = predict("gnn.gcn(3)", "whole.npz")
    for position in rng.integers(0, len(whole), 40):
        Path("bad.npz").write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        done = run("gnn.gcn(3)", "bad.npz", "--epochs", 0, "--output", "out.npy", status=None)
        assert done.returncode in (0, 1)
        assert done.returncode or np.array_equal(np.load("out.npy"), want), position


KEYS = ["nodes", "edges", "features", "classes", "graphs", "self_loops", "isolated", "symmetric"]


@table(
    {
        "cora": ("cora", [2708, 10556, 1433, 7, 1, 0, 0, True]),
        "citeseer": ("citeseer", [3327, 9104, 3703, 6, 1, 0, 48, True]),
        "mutag": ("MUTAG", [3371, 7442, 7, 2, 188, 0, 0, True]),
        "a bare graph": ("bare.npz", [5, 4, 0, 0, 1, 2, 3, False]),
    }
)
def info(name, want):
    np.savez("bare.npz", edge_index=[[0, 0, 1, 4], [1, 1, 1, 4]])
    got = json.loads(gnnrun("info", name, "--json").stdout)
    assert [got[key] for key in (*KEYS, "node_types", "relations")] == [*want, 1, 0]


@test
def cora_says_whose_split_it_has():
    said = run("gnn.gcn(7)", "cora", "--epochs", 1).stderr
    assert_says(said, "not the papers' split", "140 train, 500 val, 1000 test")


@test
def an_unknown_name_lists_those_that_ship():
    assert_says(gnnrun("info", "coar", status=1).stderr, "coar", "citeseer, cora, mutag")


main()
