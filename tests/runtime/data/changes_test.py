"""Mirroring, merging, dropping loops, made features and splits; and what `info` tells."""

import collections

import numpy as np
from files import assert_holds, edge_set, info, load, write
from harness import assert_close, assert_says, gnnrun, main, predict, run, table, test, typed_data

DATA = {
    "edge_index": np.array([[0, 2, 0, 1, 1, 3], [1, 2, 1, 0, 3, 1]]),
    "edge_weight": np.array([1, 2, 4, 8, 16, 32.0]),
    "num_nodes": 5,
}


def saved(data=DATA):
    return write({"g.npz": data}) + "/g.npz"


@table(
    {
        "no loops": (["--drop-loops"], [[0, 0, 1, 1, 3], [1, 1, 0, 3, 1]], [1, 4, 8, 16, 32]),
        "merged": (["--merge"], [[0, 1, 1, 2, 3], [1, 0, 3, 2, 1]], [5, 8, 16, 2, 32]),
        "mirrored": (
            ["--mirror"],
            [[0, 2, 0, 1, 1, 3, 1], [1, 2, 1, 0, 3, 1, 0]],
            [1, 2, 4, 8, 16, 32, 4],
        ),
        "all three": (
            ["--merge", "--mirror", "--drop-loops"],
            [[0, 1, 1, 3], [1, 0, 3, 1]],
            [5, 12, 16, 32],
        ),
    }
)
def edges(options, want, weights):
    assert_holds(load(saved(), *options), edge_index=want, edge_weight=weights, num_nodes=5)


@test
def random_multigraphs_with_types_and_features():
    rng = np.random.default_rng(0)
    for count in (0, 1, 30, 300):
        pairs, types = rng.integers(0, 7, (2, count)), rng.integers(0, 3, count)
        attr = rng.integers(1, 9, (count, 2))
        path = saved({"edge_index": pairs, "edge_type": types, "edge_attr": attr, "num_nodes": 7})
        keys = list(zip(*pairs.tolist(), types.tolist()))
        have, sums = collections.Counter(keys), collections.defaultdict(int)
        for key, row in zip(keys, attr):
            sums[key] += row
        assert info(path)["duplicates"] == count - len(have)

        got = load(path, "--mirror")
        reverses = collections.Counter((v, u, t) for u, v, t in keys)
        assert collections.Counter(zip(*got["edge_index"], got["edge_type"])) == have | reverses
        assert_holds(load(saved(got), "--mirror"), **got)

        got = load(saved({"edge_index": pairs, "edge_type": types, "edge_attr": attr}), "--merge")
        assert list(zip(*got["edge_index"], got["edge_type"])) == sorted(have)
        assert got["edge_attr"].tolist() == [sums[key].tolist() for key in sorted(have)]


@table(
    {
        "degree": ("degree", np.eye(4)[[1, 3, 1, 1, 0]]),
        "degree up to 2": ("degree:2", np.eye(3)[[1, 2, 1, 1, 0]]),
        "degree up to 40": ("degree:40", np.eye(41)[[1, 3, 1, 1, 0]]),
        "constant": ("constant", np.ones((5, 1))),
        "a wide constant": ("constant:3", np.ones((5, 3))),
    }
)
def features(kind, want):
    assert_holds(load(saved(), "--features", kind), x=want)
    assert_close(predict(f'gnn.tanh, data = {{ features = "{kind}" }}', DATA), np.tanh(want))


@test
def a_script_changes_edges_as_the_command_line_does():
    model = "gnn.gcn { 2, self_loops = false }"
    data = 'data = { mirror = true, merge = true, drop_loops = true, features = "degree" }'
    options = ("--mirror", "--merge", "--drop-loops", "--features", "degree")
    want = predict(model, DATA, *options)
    assert np.array_equal(predict(f"{model}, {data}", DATA), want)
    assert np.array_equal(predict(f"{model}, {data}", DATA, *options), want)
    assert not np.array_equal(predict(model, DATA, "--features", "degree:2"), want)
    said = run(f"{model}, {data}", DATA, "--epochs", 0).stderr
    assert_says(said, "4 weighted edges", "dropped 1 self-loops", "added 1 rev", "merged 2")


@test
def the_command_line_overrules_a_script():
    masks = np.eye(5, 3, dtype=bool)
    data = DATA | {"y": np.arange(5) % 2, "train_mask": masks, "test_mask": np.arange(5) > 2}
    model = 'gnn.gcn(2), data = { features = "degree", split = 2 }, train = { epochs = 1 }'
    assert_says(run(model, data).stderr, "4 features", "'2' of the 3", "1 train, 0 val, 2 test")
    said = run(model, data, "--features", "constant", "--split", "seeded").stderr
    assert_says(said, "1 features", "60/20/20")
    assert_says(run(model.replace("2 }", "3 }"), data, status=2).stderr, "model.lua:1", "0, 1, 2")


@test
def a_script_can_use_the_relations_that_it_adds():
    data = typed_data()
    model = "function(g, x) g = g:relation 'rev_writes' return g:sum(g:src(x.paper)) end"
    got = predict(f"{model}, data = {{ mirror = true }}", data | {"paper/y": data["paper/y"]})
    want = np.zeros((17, 20))
    authors, papers = data["author/writes/paper/edge_index"]
    np.add.at(want, authors, data["paper/x"][papers])
    assert_close(got, want)


@test
def a_typed_graph_gets_features_only_where_it_has_none():
    data = typed_data()
    del data["author/x"]
    got = load(saved(data | {"author/num_nodes": 17}), "--features", "constant")
    assert_holds(got, **data, **{"author/x": np.ones((17, 1))})


@table(
    {
        "a kind": (["--features", "degrees"], 2, "'degrees'"),
        "no width": (["--features", "random"], 2, "random:WIDTH"),
        "nothing to encode": (["--features", "one-hot"], 2, "no features"),
        "attributes": (["--features", "attributes"], 2, "TU"),
        "a split": (["--split", "stored"], 2, "it stores none"),
    }
)
def refused(options, status, cause):
    assert_says(gnnrun("info", saved(), *options, status=status).stderr, cause)


@test
def info_tells_what_to_know_before_training():
    path = saved(DATA | {"y": [0, 2, 2, -1, 2], "val_mask": [0, 1, 1, 0, 0]})
    want = {
        "duplicates": 1,
        "self_loops": 1,
        "isolated": 2,
        "symmetric": False,
        "weighted": True,
        "degree": {"min": 0, "median": 1, "p99": 3, "max": 3, "mean": 1.2},
        "class_sizes": [1, 0, 3],
        "unlabelled": 1,
        "splits": [{"name": "0", "train": 0, "val": 2, "test": 0}],
    }
    assert {key: info(path)[key] for key in want} == want
    said = gnnrun("info", path).stdout
    assert_says(said, "duplicates  1", "--mirror", "from 0 to 3", "largest class has 75.0%")


@test
def random_walks_are_added_to_the_features():
    rng = np.random.default_rng(0)
    edges, x = rng.integers(0, 12, (2, 40)), rng.random((13, 2), np.float32)
    step = np.zeros((13, 13))
    np.add.at(step, tuple(edges), 1)
    step /= np.maximum(step.sum(1, keepdims=True), 1)
    returns = [np.diag(np.linalg.matrix_power(step, k)) for k in (1, 2, 3)]
    got = load(saved({"edge_index": edges, "x": x}), "--features", "random-walk:3")["x"]
    np.testing.assert_allclose(got, np.c_[x, np.transpose(returns)], rtol=1e-6)


@test
def convert_keeps_doubles_and_its_input():
    path = saved(DATA | {"x": np.full((5, 2), 0.1)})
    got = load(path, "--dtype", "f64")
    assert got["x"].dtype == np.float64 and got["x"][0, 0] == 0.1 and got["version"] == 1
    assert edge_set(got["edge_index"]) == edge_set(DATA["edge_index"])
    assert_says(gnnrun("convert", path, path, status=2).stderr, "would be lost")
    assert_says(gnnrun("convert", path, "out.csv", status=2).stderr, ".npz")
    assert_says(gnnrun("convert", path, "no/out.npz", status=1).stderr, "cannot write")


main()
