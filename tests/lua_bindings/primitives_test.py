"""The primitives for own layers, against their definitions in NumPy."""

import re

import numpy as np
from harness import (
    ON,
    assert_close,
    assert_says,
    figures,
    formula,
    gnnrun,
    looped,
    main,
    predict,
    printed,
    run,
    table,
    test,
)

RNG = np.random.default_rng(0)
NODES, EDGES = 24, 70
BATCH = np.repeat(np.arange(4), [3, 9, 1, 11])
SRC = RNG.integers(0, NODES, EDGES)
DST = np.array([RNG.choice(np.flatnonzero(BATCH[s] == BATCH)) for s in SRC])
X = RNG.standard_normal((NODES, 6)).astype(np.float32)
POS = RNG.standard_normal((NODES, 3)).astype(np.float32)
E = RNG.random((EDGES, 2)).astype(np.float32) + 0.1
DATA = {"x": X, "edge_index": np.stack([SRC, DST]), "batch": BATCH, "pos": POS, "edge_attr": E}
SAME_GRAPH = BATCH[:, None] == BATCH


def total(rows, index, count=NODES):
    out = np.zeros((count, *rows.shape[1:]))
    np.add.at(out, index, rows)
    return out


def largest(rows, index):
    return np.array([rows[index == i].max(0) if i in index else 0 * rows[0] for i in range(NODES)])


def softmax(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def normalized(w):
    degree = total(w, DST)
    inverse = np.where(degree > 0, 1 / np.sqrt(np.maximum(degree, 1e-30)), 0)
    return inverse[SRC] * w * inverse[DST]


ATTEND = "c:sum(c:softmax(c:dst(x):dot(c:src(x))) * c:src(x))"
VALUES = {
    "sine and cosine": ("x:sin() + (x * 100):cos()", np.sin(X) + np.cos(X * 100)),
    "row maximum and minimum": ("x:max():concat(x:min())", np.c_[X.max(1), X.min(1)]),
    "softmax of heads": ("x:heads(2):softmax():flatten()", softmax(X.reshape(-1, 2, 3))),
    "where": ("gnn.where(x:greater(0), x:log(), -1)", np.where(X > 0, np.log(abs(X)), -1)),
    "bounds": ("x:clamp_max(0.5):minimum(-x)", np.minimum(np.minimum(X, 0.5), -X)),
    "a constant": ("x:heads(2):matmul(gnn.constant { 1, 2, 3 })", X.reshape(-1, 2, 3) @ [1, 2, 3]),
    "products of rows": (
        "x:reshape { 2, 3 }:matmul(x:reshape { 3, 2 }):flatten()",
        X.reshape(-1, 2, 3) @ X.reshape(-1, 3, 2),
    ),
    "an outer sum": ("x:linear(x:slice(0, 2):outer_sum(x))", X @ (X[:, :2].T @ X).T),
    "a lookup": (
        "x:slice(0, 1):greater(0):lookup(gnn.constant { { 1, 2 }, { 3, 4 } })",
        np.array([[1, 2], [3, 4]])[1 * (X[:, 0] > 0)],
    ),
    "unpool": ('g:unpool(g:pool(x, "sum"))', SAME_GRAPH @ X),
    "a softmax in graphs": ('g:softmax(x, "graph")', np.exp(X) / (SAME_GRAPH @ np.exp(X))),
    "a reversed maximum": ("g:reverse():max(g:dst(x))", largest(X[DST], SRC)),
    "a reversed degree": ("g:reverse():degree()", np.bincount(SRC, minlength=NODES)),
    "vectors": ("g:sum(g:vectors())", total(POS[SRC] - POS[DST], DST)),
    "loops": ("g:sum(g:loops())", total(1.0 * (SRC == DST), DST)),
    "given weights": (
        'g:sum(g:with_weights(g:edge_features():slice(0, 1)):norm "sym" * g:src(x))',
        total(normalized(E[:, :1]) * X[SRC], DST),
    ),
    "all pairs": (
        "g:complete():max(g:complete():src(x) * g:complete():dst(x))",
        np.where(SAME_GRAPH[..., None], X[:, None] * X, -np.inf).max(1),
    ),
    "attention over all pairs": (
        f"(function(c) return {ATTEND} end)(g:complete())",
        softmax(np.where(SAME_GRAPH, X @ X.T, -np.inf)) @ X,
    ),
    "a second derivative": (
        "gnn.gradient(gnn.gradient(x:sin() * x, x), x)",
        2 * np.cos(X) - X * np.sin(X),
    ),
    "forces": (
        "gnn.gradient(g:vectors() ^ 2, g:positions())",
        total(2 * (POS[SRC] - POS[DST]), SRC) - total(2 * (POS[SRC] - POS[DST]), DST),
    ),
    "the gradient at a bound": ("gnn.gradient((x * 0):clamp_min(0), x * 0)", np.ones_like(X)),
}


@table(VALUES)
def a_primitive_has_its_definition(text, want):
    assert_close(predict(formula(text), DATA, *ON), want, 1e-4)


@test
def a_computed_code_past_the_end_gives_nan():
    assert np.isnan(
        predict(formula("x:fill(2, 1):lookup(gnn.constant { { 1 }, { 3 } })"), DATA, *ON)
    ).all()


def drawn(text, data, calls=2):
    body = f"local step = run:compile(function(g, x) return {text} end, {{ training = true }})"
    return printed(looped("gnn.linear(1)", f"{body} {'show(step()) ' * calls}"), data, *ON)


LINE = {"x": np.arange(4000.0)[:, None], "edge_index": [np.arange(4000), np.arange(4000) // 2]}


@test
def noise_is_standard_normal_and_new_in_each_step():
    first, second = drawn("x:noise()", LINE)
    assert abs(first.mean()) < 0.06 and abs(first.std() - 1) < 0.05
    assert abs((first**4).mean() - 3) < 0.4 and abs(np.corrcoef(first, second)[0, 1]) < 0.06


@test
def a_shuffle_is_a_new_permutation_in_each_step():
    first, second = drawn("x:shuffle_rows()", LINE)
    assert sorted(first) == sorted(second) == list(range(4000))
    assert np.mean(first == second) < 0.01 and abs(np.corrcoef(first, range(4000))[0, 1]) < 0.06


@test
def dropped_edges_count_nowhere():
    text = """(function(h) return h:degree():concat(h:sum(h:softmax(h:src(x) * 0)),
      h:mean(h:src(x):fill(1)), h:max(-h:src(x) - 1):greater(-0.5)) end)(g:drop_edges(0.3))"""
    degree, *ones, is_empty = drawn(text, LINE, 1)[0].reshape(-1, 4).T
    assert abs(degree.sum() / 4000 - 0.7) < 0.03
    assert_close(ones, [degree > 0] * 2)
    assert_close(is_empty, degree == 0)
    assert predict(formula("g:drop_edges(0.3):degree()"), LINE, *ON).sum() == 4000


@test
def only_the_training_targets_reach_a_model():
    y, train = np.arange(NODES) % 3, np.arange(NODES) < 9
    data = {"x": X, "edge_index": DATA["edge_index"], "y": y, "train_mask": train}
    got = predict(formula('g:targets "train"'), data | {"test_mask": ~train}, *ON)
    assert_close(got, np.eye(3)[y] * train[:, None])
    assert_says(run(formula('g:targets "test"'), data, status=1).stderr, 'takes "train"')


@test
def a_saved_model_gets_the_targets_of_the_split_that_it_drew():
    data = {"x": X, "edge_index": DATA["edge_index"], "y": np.arange(NODES) % 3}
    data["train_mask"] = np.arange(NODES) < 20
    layer = formula('g:targets "train" + 0 * p:weight("w", { 1 })')
    run(layer, data, "--split", "seeded", "--epochs", 1, "--save", "m.safetensors")
    want = predict(layer, data, "--split", "seeded")
    assert_close(predict(layer, data, "--load", "m.safetensors"), want)
    gnnrun("predict", "m.safetensors", "--dataset", "data.npz", "--output", "out.npy")
    assert_close(np.load("out.npy"), want)


@test
def a_loop_that_was_dropped_is_added_as_a_new_one():
    data = {"x": X, "edge_index": [np.arange(NODES)] * 2, "edge_weight": np.full(NODES, 5.0)}
    text = """(function(h, k) return h:degree():concat(k(h):sum(k(h):weights()),
      k(h):sum(k(h):edge_features())) end)(g:drop_edges(0.5),
      function(h) return h:with_self_loops(2) end)"""
    got = drawn(text, data | {"edge_attr": np.ones((NODES, 1))}, 1)[0]
    kept, weight, feature = got.reshape(-1, 3).T
    assert 0 < kept.sum() < NODES
    assert_close([weight, feature], [np.where(kept, 5, 2), kept])


@test
def relations_are_turned_round_with_their_graph():
    data = {"a/x": X[:3, :2], "b/x": X[3:5, :2], "a/to/b/edge_index": [[0, 0, 2], [0, 1, 1]]}
    script = """local sum = gnn.per_relation { function(g, x) return g:sum(g:src(x)) end }
      return gnn.model { function(g, x) return sum(g:reverse(), x).a end }"""
    assert_close(predict(script, data, *ON), [X[3, :2] + X[4, :2], [0, 0], X[4, :2]])


@test
def attention_over_all_pairs_stores_no_pair():
    count = 3000 if ON[1] == "cpu" else 300
    data = {"x": RNG.random((count, 4)), "edge_index": [[0], [1]], "y": np.arange(count) % 4}
    script = f"gnn.linear(4), function(g, x) local c = g:complete() return {ATTEND} end"
    limit = ("--limit", f"memory={count * 700}", "--epochs", 1, *ON)
    assert figures(script, data, *limit)["loss"] > 0
    stored = script.replace("c:softmax(", "(")
    assert re.search("memory|needs", run(stored, data, *limit, status=1).stderr)


@table(
    {
        "shapes": ("x:heads(2):matmul(x:heads(2))", "{ 2, 3 } and { 2, 3 }"),
        "a code in the data": ("x:slice(0, 1):lookup(gnn.constant { { 1 }, { 2 } })", "a code is"),
        "weights of nodes": ("g:with_weights(x):degree()", "takes edge rows"),
        "a ragged constant": ("x + gnn.constant { { 1 }, { 1, 2 } }", "lists of one length"),
        "an added loss of rows": ("p:add_loss(x)", "mean_rows()"),
        "unpooled nodes": ("g:unpool(x)", "graph rows"),
    }
)
def a_mistake_names_its_line(text, message):
    said = run(f"\n{formula(text)}", DATA, "--epochs", 0, status=1).stderr
    assert_says(said, "model.lua:2:", message)


main()
