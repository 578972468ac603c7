"""gnn.standardize, gnn.scale_features, g:reverse and the model for tables that they make up."""

import numpy as np
from harness import (
    ON,
    ROOT,
    assert_close,
    assert_says,
    figures,
    formula,
    graph_data,
    main,
    node_data,
    predict,
    run,
    table,
    test,
    trained,
    typed_data,
)
from user_tables import MODEL, folder, raw_predictions

RNG = np.random.default_rng(0)
TRAIN = np.arange(60) < 25
DATA = node_data() | {"train_mask": TRAIN, "test_mask": ~TRAIN}
DATA |= {
    "x": DATA["x"] * [1, 1e4, 1e-3, 0, 1] + [0, 0, 0, 3, 2000],
    "edge_attr": RNG.random((180, 2)) * 50,
}
SENDERS, RECEIVERS = DATA["edge_index"]


def scaled(x, rows):
    return (x - x[rows].mean(0)) / np.where(x[rows].std(0) > 0, x[rows].std(0), 1)


def sums(values, ends, count=60):
    total = np.zeros((count, values.shape[1]))
    np.add.at(total, ends, values)
    return total


def with_layer(text):
    return f"local s = gnn.standardize()\nreturn gnn.model {{ function(g, x) return {text} end }}"


# ---- Scaling ----


@test
def columns_are_standardized_by_the_training_rows():
    assert_close(predict("gnn.standardize", DATA, *ON), scaled(DATA["x"], TRAIN), 1e-3)


@test
def so_is_a_formula_of_nodes_edges_or_graphs():
    degrees = np.log1p(np.bincount(RECEIVERS, minlength=60))[:, None]
    assert_close(
        predict(with_layer("s(g, (g:degree() + 1):log())"), DATA, *ON), scaled(degrees, TRAIN)
    )
    edges = scaled(DATA["edge_attr"], TRAIN[SENDERS] | TRAIN[RECEIVERS])
    assert_close(
        predict(with_layer("g:sum(s(g, g:edge_features()))"), DATA, *ON), sums(edges, RECEIVERS)
    )
    graphs = graph_data() | {"train_mask": np.arange(40) < 9}
    pooled = sums(graphs["x"], graphs["batch"], 40)
    assert_close(
        predict(with_layer('s(g, g:pool(x, "sum"))'), graphs, *ON),
        scaled(pooled, graphs["train_mask"]),
    )


@test
def loaded_weights_keep_their_statistics():
    saved = trained("gnn.standardize, gnn.linear(3)", DATA, "--epochs", 2, *ON)
    assert_close(saved["0.mean"], DATA["x"][TRAIN].mean(0))
    other = DATA | {"x": DATA["x"] + 1}
    again = trained("gnn.standardize, gnn.linear(3)", other, "--epochs", 2, *ON, weights=saved)
    assert np.array_equal(again["0.mean"], saved["0.mean"])


@test
def samples_are_standardized_as_the_whole_is():
    script = "gnn.standardize, gnn.sage(3), train = { epochs = 1, sample = { fanout = { 2 } } }"
    assert_close(trained(script, DATA, *ON)["0.mean"], DATA["x"][TRAIN].mean(0))


@test
def what_is_learnt_is_not_standardized():
    assert_says(
        run("gnn.linear(3), gnn.standardize", DATA, status=1).stderr, "model.lua:1", "batch_norm"
    )


@test
def a_bag_of_words_is_scaled_by_rows_and_amounts_by_columns():
    words = RNG.integers(1, 4, (60, 30)) * (RNG.random((60, 30)) < 0.1)
    assert_close(
        predict("gnn.scale_features", DATA | {"x": words}, *ON),
        words / np.maximum(words.sum(1, keepdims=True), 1),
    )
    mixed = np.c_[DATA["x"][:, 1], np.arange(60) % 4 == 0, np.full(60, 7)]
    want = np.c_[scaled(mixed, TRAIN)[:, 0], mixed[:, 1], np.ones(60)]
    assert_close(predict("gnn.scale_features", DATA | {"x": mixed}, *ON), want)


# ---- The reversed graph ----


@table(
    {
        "a product": ("r:sum(r:src(x))",),
        "a mean of a formula": ("r:mean((r:src(x) - r:dst(x) * r:edge_features():sum()):tanh())",),
        "attention": ("r:sum(r:softmax(r:src(x):dot(r:dst(x))) * r:src(x))",),
        "a norm": ('r:sum(r:norm "right" * r:src(x)) + r:degree()',),
        "loops": ("r:with_self_loops():mean(r:with_self_loops():src(x))",),
        "a relation": ("r:relation(1):sum(r:relation(1):src(x))",),
    }
)
def a_reversed_graph_trains_as_reversed_edges_do(text):
    data = node_data() | {
        "train_mask": np.arange(60) < 4,
        "edge_attr": RNG.random((180, 2)),
        "edge_type": np.arange(180) % 2,
    }

    def weights(graph, edges):
        body = f"function(g, x) local r = {graph} return {text} end"
        script = f"gnn.linear(4), {body}, gnn.linear(3), {body}, "
        script += "train = { epochs = 2, optimizer = gnn.sgd(0.01) }"
        return trained(script, data | {"edge_index": edges}, *ON)["0.weight"]

    assert_close(
        weights("g:reverse()", data["edge_index"]), weights("g", data["edge_index"][::-1]), 1e-4
    )


@test
def a_reversed_graph_is_refused_on_samples():
    sampled = (
        formula("g:reverse():sum(g:dst(x))")
        + ", gnn.linear(3), train = { sample = { fanout = { 2 } } }"
    )
    assert_says(run(sampled, DATA, status=1).stderr, "reversed graph")


# ---- The shipped models ----

COUNT = 500
AMOUNT, NOISE = np.exp(RNG.normal(8, 2, COUNT)), RNG.standard_normal(COUNT)
COUNTRY, DAY = RNG.choice(["DE", "FR", "JP", "US"], COUNT), RNG.integers(0, 1500, COUNT)
IDS = np.array([f"n{i}" for i in range(COUNT)])
SHUFFLED = {"source": IDS, "target": RNG.permutation(IDS)}
ON_CPU = ON[1] == "cpu"  # emulating these takes minutes


def shipped(name, data, *arguments):
    return figures((ROOT / f"models/{name}.lua").read_text(), data, *arguments)


@table(
    {
        "an amount": (None, {"amount": AMOUNT}, AMOUNT > 3000),
        "words": (None, {"country": COUNTRY}, np.isin(COUNTRY, ["DE", "US"])),
        "dates": (None, {"opened": np.datetime64("2019-01-01") + DAY}, DAY > 700),
        "weekdays": (None, {"opened": np.datetime64("2019-01-05") + DAY}, DAY % 7 < 2),
        "empty cells": (
            None,
            {"z": np.where(np.arange(COUNT) % 25, AMOUNT.astype(str), "")},
            AMOUNT > 3000,
        ),
        "what a node sends": (SHUFFLED | {"amount": AMOUNT}, {}, AMOUNT > 3000),
        "what it receives": (
            {"source": IDS[::-1], "target": IDS, "via": COUNTRY},
            {},
            COUNTRY < "G",
        ),
        "weights": (SHUFFLED | {"weight": AMOUNT}, {}, AMOUNT > 3000),
    }
    if ON_CPU
    else {}
)
def the_model_for_tables_learns_from(edges, columns, label):
    assert (
        shipped("table", folder("a", edges, x=NOISE, **columns, label=label))["test_accuracy"]
        >= 0.9
    )


@table({name: (name,) for name in ("gcn", "sage", "gat") if ON_CPU})
def an_amount_is_not_normalized_away(name):
    amount = RNG.uniform(10, 1000, COUNT)
    alone = {"source": IDS, "target": IDS}
    assert (
        shipped(name, folder("a", alone, amount=amount, label=amount > 500))["test_accuracy"] > 0.8
    )


@table({"nodes": (False,), "graphs": (True,)} if ON_CPU else {})
def the_model_for_tables_learns_amounts_of(graphs):
    data = graph_data(200) if graphs else node_data(300)
    y = sums(data["x"], data["batch"], 200)[:, 0] if graphs else data["x"][:, 0]
    got = shipped("table", data | {"y": 1e5 + 300 * y}, "--epochs", 60)
    assert got["test_mae"] < 0.25 * got["test_baseline"]


@table(
    {
        "classes of graphs": (graph_data(),),
        "node types": (typed_data(),),
        "no features": ({"edge_index": DATA["edge_index"], "y": DATA["y"]},),
    }
)
def the_model_for_tables_predicts_what_it_trained_on(data):
    shipped("table", data, "hidden=8", "--epochs", 2, "--save", MODEL, "--output", "first.npy", *ON)
    extra = {"edge_attr": np.ones((180, 1))} if "x" not in data and "y" in data else {}
    np.savez(
        "new.npz",
        **{name: array for name, array in data.items() if name[-1] != "y" and "mask" not in name},
        **extra,
    )
    assert_close(raw_predictions("new.npz"), np.load("first.npy"))


@test
def the_edges_are_not_scaled_as_the_nodes_words_are():
    words = {f"w{i}": np.eye(20, dtype=int)[i, :3] for i in range(20)}
    edges = {"source": ["n0"] * 3, "target": ["n0", "n1", "n2"], "amount": [10, 20, 30]}
    layer = "function(g) return g:edge_features() end, gnn.scale_features, "
    layer += "function(g, e) return g:sum(e) end"
    assert_close(predict(layer, folder("a", edges, **words)), np.array([-1, 0, 1]) * 1.5**0.5)


main()
