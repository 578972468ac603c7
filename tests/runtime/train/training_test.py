"""Optimizers, selection, splits, batches and repeatability."""

import json
import os
import re

import numpy as np
from harness import (
    ROOT,
    Skip,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    graph_data,
    main,
    node_data,
    predict,
    read_weights,
    run,
    shared_file,
    table,
    tensor_bytes,
    test,
    trained,
)

DATA = node_data()
GCN = "gnn.dropout(0.3), gnn.gcn(8), gnn.relu, gnn.gcn(gnn.classes)"


def sgd(lr, momentum=0.0, nesterov=False, decay=0.0):
    def step(w, g, state, _, factor):
        g = g + decay * w
        state["v"] = momentum * state.get("v", 0) + g
        return w - lr * factor * (g + momentum * state["v"] if nesterov else state["v"])

    return step


def adam(lr, b1=0.9, b2=0.999, eps=1e-8, decay=0.0, shrink=0.0):
    def step(w, g, state, t, factor):
        g = g + decay * w
        m = state["m"] = b1 * state.get("m", 0) + (1 - b1) * g
        v = state["v"] = b2 * state.get("v", 0) + (1 - b2) * g * g
        change = m / (1 - b1**t) / (np.sqrt(v / (1 - b2**t)) + eps)
        return w - lr * factor * (shrink * w + change)

    return step


STEADY = [1] * 5


@table(
    {
        "the default": ("", adam(0.01), STEADY),
        "momentum": ("optimizer = gnn.sgd { lr = 0.1, momentum = 0.9 }", sgd(0.1, 0.9), STEADY),
        "nesterov": (
            "optimizer = gnn.sgd { 0.1, momentum = 0.5, nesterov = true, weight_decay = 0.1 }",
            sgd(0.1, 0.5, True, 0.1),
            STEADY,
        ),
        "adam": (
            "optimizer = gnn.adam { 0.1, betas = { 0.5, 0.9 }, eps = 0.01, weight_decay = 0.3 }",
            adam(0.1, 0.5, 0.9, 0.01, 0.3),
            STEADY,
        ),
        "adamw": ("optimizer = gnn.adamw { lr = 0.1 }", adam(0.1, shrink=0.01), STEADY),
        "step decay": (
            "schedule = gnn.step_decay { every = 2, factor = 0.5 }",
            adam(0.01),
            [1, 1, 0.5, 0.5, 0.25],
        ),
        "cosine decay": (
            "schedule = gnn.cosine_decay { warmup = 2, final = 0.2 }",
            adam(0.01),
            [0.5, 1, 1, 0.8, 0.4],
        ),
        "own schedule": (
            "schedule = function(epoch, epochs) return epoch / epochs end",
            adam(0.01),
            [0.2, 0.4, 0.6, 0.8, 1],
        ),
    }
)
def optimizer(options, step, factors):
    rng = np.random.default_rng(1)
    x, y, w = DATA["x"], rng.standard_normal((60, 2)), rng.standard_normal((2, 5))
    data = {**DATA, "y": y, "train_mask": np.ones(60, bool)}
    script = f"gnn.linear {{ gnn.classes, bias = false }}, train = {{ epochs = 5, {options} }}"
    got = trained(script, data, weights={"0.weight": w})["0.weight"]
    state = {}
    for t, factor in enumerate(factors, 1):
        w = step(w, 2 * (x @ w.T - y).T @ x / y.size, state, t, factor)
    assert_close(got, w)


def masked(data, rows):
    part = np.arange(rows) // 3 % 3
    return data | {"train_mask": part == 0, "val_mask": part == 1, "test_mask": part == 2}


def cross_entropy(out, y):
    return np.log(np.exp(out).sum(1)) - out[np.arange(len(y)), y]


@table(
    {name: (name, every) for name, every in (("metric", 1), ("loss", 1), ("last", 1))}
    | {"every third": ("loss", 3), "never": ("metric", 0)}
)
def selection(select, every):
    """A run of k epochs that keeps its last shows what epoch k of a longer run was like."""
    data, history = masked(DATA, 60), {}
    val = data["val_mask"]

    def script(select, every):
        options = f'select = "{select}", eval_every = {every}, optimizer = gnn.adam(0.5)'
        return f"{GCN}, train = {{ {options} }}"

    for epoch in range(1, 9):
        run(script("last", 0), data, "--epochs", epoch, "--output", "out.npy")
        history[epoch] = np.load("out.npy")

    def rank(epoch):
        out, y = history[epoch][val], data["y"][val]
        return (-(out.argmax(1) == y).mean() * (select == "metric"), cross_entropy(out, y).mean())

    seen = [e for e in history if e == 8 or (every and select != "last" and e % every == 0)]
    best = min(seen, key=rank)
    assert len(seen) == 1 or best != 8, "the case must tell the best epoch from the last"
    result = figures(script(select, every), data, "--epochs", 8, "--output", "out.npy")
    assert np.array_equal(np.load("out.npy"), history[best])
    for part in ("val", "test"):
        hits = history[best].argmax(1) == data["y"]
        assert_close(result[f"{part}_accuracy"], hits[data[f"{part}_mask"]].mean())


@test
def patience_stops_a_run():
    said = run(f"{GCN}, train = {{ epochs = 5000, patience = 7 }}", DATA).stderr
    stopped, kept = map(
        int, re.search(r"stopped early at epoch (\d+), kept epoch (\d+)", said).groups()
    )
    assert stopped == kept + 7


@test
def runs_use_successive_seeds_and_save_the_best():
    singles = [
        figures(GCN, DATA, "--epochs", 9, "--seed", s, "--save", f"{s}.st") for s in (4, 5, 6)
    ]
    result = figures(GCN, DATA, "--epochs", 9, "--seed", 4, "--runs", 3, "--save", "best.st")
    tests = [single["test_accuracy"] for single in singles]
    assert_close(
        [result["test_accuracy"], result["test_accuracy_std"]], [np.mean(tests), np.std(tests)]
    )
    kept = [tensor_bytes(f"{s}.st") for s in (4, 5, 6)].index(tensor_bytes("best.st"))
    assert singles[kept]["val_accuracy"] == max(single["val_accuracy"] for single in singles)


def training_set(y, *arguments):
    """With one-hot features, only the weights of the training nodes change."""
    data = {"x": np.eye(len(y)), "y": y, "edge_index": np.zeros((2, 0), int)}
    script = "gnn.linear { gnn.classes, bias = false }, train = { epochs = 1 }"
    start = {"0.weight": np.zeros((max(y) + 1, len(y)))}
    return trained(script, data, *arguments, weights=start)["0.weight"].any(0)


@test
def the_default_split_is_stratified_and_follows_the_split_seed():
    y = np.repeat([0, 1, 2, -1], [50, 20, 10, 7])
    chosen = training_set(y)
    assert np.bincount(y[chosen]).tolist() == [30, 12, 6]
    assert np.array_equal(chosen, training_set(y, "--seed", 9))
    assert not np.array_equal(chosen, training_set(y, "--split-seed", 9))


@test
def folds_are_stratified_and_cover_every_example_once():
    """The model is frozen and says class 0, and each fold of five has four of that class."""
    y = np.repeat([0, 1], [16, 4])
    data = {"x": np.ones((20, 1)), "y": y, "edge_index": [[0], [1]]}
    predict("gnn.linear(2)", data, weights={"0.weight": [[1], [0]], "0.bias": [0, 0]})
    result = figures(
        "gnn.linear(2)", data, "--folds", 4, "--epochs", 0, "--load", "given.safetensors"
    )
    assert_close(
        [result["test_accuracy"], result["test_accuracy_std"], result["runs"]], [0.8, 0, 4]
    )
    data["y"] = 0.5 + 2.0 ** np.arange(20)  # the mean error then spells out which were tested
    zero = "function(g, x) return x * 0 end"
    assert_close(
        figures(zero, data, "--folds", 4, "--epochs", 0)["test_mae"], data["y"].mean(), 1e-9
    )


@test
def a_fold_is_not_trained_on():
    """Only memorizing could beat chance here, and it makes the training loss tiny."""
    y = np.random.default_rng(0).permutation(200) % 2
    data = {"x": np.eye(200), "y": y, "edge_index": [[0], [1]]}
    script = 'gnn.linear(2), train = { epochs = 30, select = "last", optimizer = gnn.adam(0.3) }'
    result = figures(script, data, "--folds", 5)
    assert (
        result["loss"] < 0.01 and result["test_accuracy"] < 0.65 and result["val_accuracy"] < 0.65
    )


@table({"graphs": ('gnn.pool "mean",', False), "nodes of graphs": ("", True)})
def an_epochs_loss_is_the_mean_over_its_examples(pool, per_node):
    data = graph_data()
    if per_node:
        data["y"] = data["y"][data["batch"]]
    data = masked(data, len(data["y"]))
    script = f"gnn.gcn(2), {pool} train = {{ batch_size = 6, epochs = 1, optimizer = gnn.sgd(0) }}"
    result = figures(script, data, "--output", "out.npy")
    assert_close(
        result["loss"], cross_entropy(np.load("out.npy"), data["y"])[data["train_mask"]].mean()
    )


@test
def batches_are_shuffled_by_the_seed():
    script = (
        'gnn.pool "sum", gnn.linear { 2, bias = false }, train = { batch_size = 4, epochs = 1 }'
    )
    start = {"1.weight": np.zeros((2, 3))}
    a, b, c = (
        trained(script, graph_data(), "--seed", s, weights=start)["1.weight"] for s in (0, 0, 1)
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@table({"nodes": (False,), "graphs": (True,)})
def regression_learns(per_graph):
    data = graph_data(200)
    y = data["x"] @ [[1.0, 0.5], [-2, 0], [0, 1]]
    data["y"] = y.reshape(200, 5, 2).mean(1) if per_graph else y
    pool = 'gnn.pool "mean",' * per_graph
    result = figures(
        f"{pool} gnn.linear(gnn.classes), train = {{ optimizer = gnn.adam(0.05) }}", data
    )
    assert result["test_mae"] < 0.01 and result["test_accuracy"] is None


@test
def a_seed_gives_the_same_bits_at_any_thread_count():
    script = f"gnn.sage(70), gnn.batch_norm(), gnn.relu, {GCN}"
    data = node_data(20000, 33)
    saved = [trained(script, data, "--epochs", 2, "--threads", t) for t in (1, 2, 7)]
    assert all(
        saved[0][name].tobytes() == other[name].tobytes() for other in saved for name in other
    )


@test
def reordering_changes_no_result():
    rng = np.random.default_rng(0)
    data, ids = node_data(30000, 20), rng.permutation(30000)
    src = rng.integers(0, 30000, 200000)
    data["edge_index"] = ids[np.stack([src, src // 100 * 100 + rng.integers(0, 100, len(src))])]
    script = "gnn.dropout(0.5), gnn.gcn(32), gnn.tanh, gnn.gcn(3),"
    script += "train = { epochs = 2, optimizer = gnn.sgd(1) }"
    assert_says(
        run(script, data, "--explain", "--output", "a.npy").stdout, "reordered by community"
    )
    assert (
        "reordered"
        not in run(
            script, data, "--explain", "--output", "b.npy", "--skip-passes", "reorder"
        ).stdout
    )
    assert_close(np.load("a.npy"), np.load("b.npy"))


@table(
    {
        "gcn on cora": ("gcn", "cora", [], 0.77),
        "gcn on citeseer": ("gcn", "citeseer", [], 0.68),
        "sage on cora": ("sage", "cora", ["--epochs", 60], 0.76),
        "gin on mutag": ("gin", "mutag", ["--folds", 3, "--epochs", 60], 0.75),
    }
)
def shipped_models_learn(model, dataset, arguments, floor):
    done = gnnrun(ROOT / f"models/{model}.lua", "--dataset", dataset, "--json", *arguments)
    assert json.loads(done.stdout)["test_accuracy"] >= floor


@table({"cora": ("pyg-cora", 0.81), "pubmed": ("pyg-pubmed", 0.78)}, slow=["pubmed"])
def gcn_reaches_the_papers_accuracy(name, floor):
    if "ASAN_OPTIONS" in os.environ:
        raise Skip("twenty runs take minutes under a sanitizer")
    path = shared_file(f"npz/{name}.npz")
    done = gnnrun(ROOT / "models/gcn.lua", "--dataset", path, "--runs", 20, "--json")
    assert json.loads(done.stdout)["test_accuracy"] >= floor


@test
def saved_weights_give_the_output_again():
    run(GCN, DATA, "--epochs", 5, "--save", "w.st", "--output", "first.npy")
    assert_close(predict(GCN, DATA, weights=read_weights("w.st")), np.load("first.npy"))


main()
