"""TC-GNN's workflow: its graphs, random features, and counting tiles."""

import json

import numpy as np
from harness import (
    assert_close,
    assert_says,
    figures,
    gnnrun,
    graph_data,
    main,
    node_data,
    predict,
    run,
    shared_file,
    table,
    test,
)

GCN = "gnn.gcn(8), gnn.relu, gnn.gcn(gnn.classes)"
NEIGHBOUR_SUM = "function(g, x) return g:sum(g:src(x)) end"


def tiles(path, *options):
    result = json.loads(gnnrun("tiles", path, "--json", *options).stdout)
    return result["naive"], result["condensed"]


def count_by_definition(senders, receivers, height, width):
    naive = condensed = 0
    for window in set(receivers // height):
        neighbours = np.unique(senders[receivers // height == window])
        condensed += -(-len(neighbours) // width)
        while len(neighbours):
            neighbours = neighbours[neighbours >= neighbours[0] + width]
            naive += 1
    return naive, condensed


@table({f"{h}x{w}": (h, w) for h, w in [(16, 8), (8, 8), (1, 1), (5, 3), (100, 64), (9999, 7)]})
def tiles_are_counted_as_defined(height, width):
    rng = np.random.default_rng(height)
    senders, receivers = rng.integers(0, 700, 5000), rng.integers(0, 300, 5000) ** 2 // 150
    np.savez("graph.npz", edge_index=[senders, receivers], num_nodes=703)
    want = count_by_definition(senders, receivers, height, width)
    assert tiles("graph.npz", "--tile", f"{height}x{width}") == want


@table(
    {
        "cora": ("cora", [(7477, 1268), (6509, 681), (8099, 1365)]),
        "citeseer": ("citeseer", [(7624, 1197), (6918, 659), (8030, 1309)]),
    }
)
def the_counts_are_those_that_are_published(name, counts):
    path = shared_file(f"npz/tcgnn-{name}.npz")
    assert [tiles(path), tiles(path, "--tile", "16x16"), tiles(path, "--tile=8X8")] == counts


@test
def tiles_print_as_text_and_a_graph_may_be_empty():
    np.savez("graph.npz", edge_index=np.zeros((2, 0), int), num_nodes=0)
    text = gnnrun("tiles", "graph.npz").stdout
    assert text == "tile        16x8\nnaive       0\ncondensed   0\n"


@table({shape: (shape,) for shape in ["16", "16x", "x8", "0x8", "16x8x2", "-1x8", "16 x 8", ""]})
def a_wrong_shape_is_refused(shape):
    assert_says(gnnrun("tiles", "cora", "--tile", shape, status=2).stderr, "16x8", f"'{shape}'")


@test
def a_source_is_the_receiver_in_tcgnn_files():
    data = {"src_li": [0, 0, 2], "dst_li": [1, 2, 1], "num_nodes": 4, "x": [1.0, 10, 100, 1000]}
    assert_close(predict(NEIGHBOUR_SUM, data), [110, 0, 10, 0])


@test
def edge_index_wins_over_the_lists_and_the_run_says_so():
    data = {"edge_index": [[0], [1]], "src_li": [0], "dst_li": [1], "x": [1.0, 10]}
    assert_close(predict(NEIGHBOUR_SUM, data), [0, 1])
    assert_says(run(NEIGHBOUR_SUM, data, "--epochs", 0).stderr, "not used: src_li, dst_li")


@table(
    {
        "of two lengths": ({"src_li": [0, 1], "dst_li": [1]}, "dst_li has the shape [1]"),
        "only one": ({"src_li": [0, 1]}, "src_li"),
        "out of range": ({"src_li": [0], "dst_li": [5], "num_nodes": 2}, "dst_li: the sender"),
    }
)
def bad_edge_lists_are_named(arrays, message):
    np.savez("graph.npz", **arrays)
    assert_says(gnnrun("info", "graph.npz", status=1).stderr, message)


def bare(data):
    return {key: data[key] for key in ("edge_index", "batch") if key in data}


@test
def a_bare_graph_gets_features_and_labels():
    data = bare(node_data())
    assert_says(run(GCN, data, status=1).stderr, "--features random:")
    said = run(GCN, data, "--features", "random:7", "--epochs", 2).stderr
    assert_says(said, "7 features, 10 classes", "the features and labels are random")
    x = predict("function(g, x) return x end", data, "--features", "random:50")
    assert x.shape == (60, 50) and abs(x.mean()) < 0.05 and len(np.unique(x)) > 2900
    info = json.loads(gnnrun("info", "data.npz", "--features", "random:3:200", "--json").stdout)
    assert (info["features"], info["classes"]) == (3, 200)


@test
def a_bare_set_gets_a_label_for_each_graph():
    model = 'gnn.gcn(4), gnn.pool "sum", gnn.linear(gnn.classes)'
    result = figures(model, bare(graph_data()), "--features", "random:3:2", "--epochs", 1)
    assert result["parameters"] == 3 * 4 + 4 + 4 * 2 + 2


@test
def own_labels_stay():
    said = run(GCN, "cora", "--features", "random:5", "--epochs", 1).stderr
    assert_says(said, "5 features, 7 classes", "the features are random", "140 train")
    assert_says(run(GCN, "cora", "--features", "random:5:3", status=2).stderr, "targets of its own")


@table({t: (t,) for t in ["random", "random:", "random:0", "random:8:", "ones:8", "random:1e9"]})
def wrong_features_are_refused(text):
    assert_says(run(GCN, "cora", "--features", text, status=2).stderr, "random:WIDTH", f"'{text}'")


main()
