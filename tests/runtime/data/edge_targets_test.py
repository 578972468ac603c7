"""Targets on edges, from arrays and from tables."""

import numpy as np
from files import assert_holds, load
from harness import (
    ON,
    ROOT,
    WRITES,
    assert_close,
    assert_says,
    figures,
    main,
    run,
    table,
    test,
    typed_data,
)
from user_tables import MODEL, folder, predictions, write_table

RNG = np.random.default_rng(0)
COUNT = 400
X = RNG.standard_normal((60, 2)).astype(np.float32)
SRC, DST = np.divmod(RNG.choice(3600, COUNT, replace=False), 60)
Y = 1 * (X[SRC, 0] > X[DST, 0])
PART = np.arange(COUNT) % 4
DATA = {"x": X, "edge_index": np.stack([SRC, DST]), "edge_y": Y}
MASKS = {"edge_train_mask": PART < 2, "edge_val_mask": PART == 2, "edge_test_mask": PART == 3}
ENDS = "function(g, x) return g:src(x):concat(g:dst(x)) end, gnn.linear(gnn.classes)"
TABLE = (ROOT / "models/table.lua").read_text()


@table({"one graph": ({},), "many graphs": ({"batch": np.arange(120) // 60},)})
def the_score_is_that_of_the_written_rows(more):
    data = DATA | MASKS | more
    if more:
        data |= {
            "x": np.r_[X, X],
            "edge_index": DATA["edge_index"] + 60 * (np.arange(COUNT) % 3 > 0),
        }
    got = figures(
        ENDS + ", train = { batch_size = 1 }" * bool(more),
        data,
        "--output",
        "out.npy",
        "--epochs",
        80,
        *ON,
    )
    is_right = np.load("out.npy").argmax(1) == Y
    assert_close(got["test_accuracy"], is_right[PART == 3].mean())
    assert got["test_accuracy"] > 0.9


@test
def converting_keeps_them_and_a_reverse_has_none():
    np.savez("d.npz", **DATA | MASKS)
    assert_holds(load("d.npz"), edge_y=Y, version=2, **MASKS)
    mirrored = load("d.npz", "--mirror")["edge_y"]
    assert list(mirrored[:COUNT]) == list(Y) and set(mirrored[COUNT:]) == {-1}


@test
def a_drawn_split_does_not_test_on_the_reverse_of_a_training_edge():
    """The labels are noise, the same in both directions, and can be learnt by heart."""
    pairs = np.arange(600).reshape(2, -1)
    data = {"edge_index": np.c_[pairs, pairs[::-1]], "edge_y": np.tile(RNG.integers(0, 2, 300), 2)}
    layers = "gnn.embedding(2), function(g, x) return g:src(x) + g:dst(x) end"
    script = layers + ', train = { optimizer = gnn.adam(0.3), select = "last" }'
    got = figures(script, data, "--epochs", 30, *ON)
    assert got["loss"] < 0.05 and got["test_accuracy"] < 0.7


@test
def one_relation_of_a_typed_graph_has_them():
    data = {k: v for k, v in typed_data().items() if k not in ("paper/y", "paper/train_mask")}
    data[f"{WRITES}/edge_y"] = data["author/x"][data[f"{WRITES}/edge_index"][0], 0]
    layers = "function(g, x) return g:relation(g.target_relation):src(x) end, gnn.linear(1)"
    got = figures(layers + ", train = { optimizer = gnn.adam(0.05) }", data, *ON)
    assert got["test_mae"] < 0.1 * got["test_baseline"]


@test
def a_column_of_payments_is_learnt_and_predicted():
    amount = RNG.random(COUNT) * 1000
    edges = {"source": [f"n{i}" for i in SRC], "target": [f"n{i}" for i in DST], "amount": amount}
    truth = np.where(amount > 600, "fraud", "fine")
    data = folder("a", edges | {"verdict": truth}, age=X[:, 0])
    got = figures(
        TABLE, data, "--label", "verdict", "hidden=8", "--epochs", 60, "--save", MODEL, *ON
    )
    assert got["test_accuracy"] > 0.85
    rows = predictions(folder("b", edges, age=X[:, 0]))
    assert [(row["source"], row["target"]) for row in rows] == list(
        zip(*list(edges.values())[:2], strict=True)
    )
    assert np.mean([row["prediction"] for row in rows] == truth) > 0.85


@test
def a_rating_is_no_feature_of_its_own_edge():
    write_table("ratings.csv", {"userId": SRC, "movieId": DST, "rating": RNG.random(COUNT) * 5})
    got = figures(
        TABLE, "ratings.csv", "--bipartite", "--label", "rating", "hidden=8", "--epochs", 30, *ON
    )
    assert got["test_mae"] > 0.8 * got["test_baseline"]


@table(
    {
        "node rows": ("gnn.linear(2)", DATA, (), "returns edge rows"),
        "samples": (ENDS + ", train = { sample = { fanout = { 2 } } }", DATA, (), "sample"),
        "a merge": (
            ENDS,
            DATA | {"edge_index": np.stack([SRC // 9, DST // 9])},
            ("--merge",),
            "merge",
        ),
        "too few": (ENDS, DATA | {"edge_y": Y[1:]}, (), "edge_y"),
    }
)
def what_cannot_be_is_refused(script, data, arguments, message):
    assert_says(run(script, data, *arguments, status=1).stderr, message)


main()
