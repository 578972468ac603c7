"""What a table's labels are taken for, and what stops a score that could not be believed."""

import json
from pathlib import Path

import numpy as np
from files import info, write
from harness import (
    ROOT,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    main,
    node_data,
    read_weights,
    run,
    shared_file,
    table,
    test,
)
from user_tables import MLP, MODEL, folder, predictions, write_table

RNG = np.random.default_rng(0)
COUNT = 300
X, NOISE = RNG.standard_normal((2, COUNT))
YES = X > 0.8
GIVEN = "function(g, x) return x end"


def learn(data, *arguments, train=""):
    return figures(f"{MLP}, train = {{ epochs = 60, {train} }}", data, *arguments)


def assert_stops(data, *parts, arguments=()):
    assert_says(run(MLP, data, "--epochs", 1, *arguments, status=1).stderr, *parts)


# ---- Which column ----


@table(
    {
        "a category beside a flag": (
            {"category": RNG.choice(list("abc"), COUNT), "is_fraud": YES * 1},
        ),
        "two sure names": ({"label": NOISE > 0, "class": YES},),
        "Gephi's caption": (
            {"Label": [f"Name{i}" for i in range(COUNT)], "modularity_class": YES * 1},
        ),
        "no such name": ({"churned": YES},),
    }
)
def the_label_is_asked_for(columns):
    data = folder("a", x=X, **columns)
    assert_stops(data, "--label")
    assert learn(data, "--label", list(columns)[-1])["test_accuracy"] > 0.9


@test
def a_sure_name_beats_a_category():
    assert info(folder("a", category=RNG.choice(list("abc"), COUNT), label=YES))["classes"] == 2
    assert info(folder("a", x=X, category=RNG.choice(list("abc"), COUNT)))["classes"] == 3


@test
def a_run_says_what_it_predicts_from_what():
    data = folder(
        "a", age=X, town=RNG.choice(list("ab"), COUNT), state=np.where(YES, "gone", "here")
    )
    said = run(MLP, data, "--label", "state", "--epochs", 1).stderr
    assert_says(
        said, "predicting: state of each node (gone, here; positive: gone)", "from: age, town\n"
    )


# ---- Classes or amounts ----


@table(
    {
        "-1 and 1": ([-1, 1], ["-1", "1"], "1"),
        "1 and 2": ([1, 1, 2], ["1", "2"], "2"),
        "2 and 1": ([2, 2, 1], ["1", "2"], "1"),
        "tens": ([10, 20, 30], ["10", "20", "30"], None),
        "a scale around 0": ([-2, -1, 0, 1, 2], ["-2", "-1", "0", "1", "2"], None),
        "from 0, with a gap": ([0, 1, 3], [], None),
        "a rare 0": ([1, 1, 0], [], "1"),
        "booleans": (["True", "TRUE", "False"], ["false", "true"], "true"),
        "yes and no": (["Yes", "yes", "No"], ["No", "Yes"], "No"),
        "words": (["legit", "legit", "fraud"], ["fraud", "legit"], "fraud"),
        "floats": (["1.0", "2.0", "2.0"], ["1", "2"], "1"),
        "codes": (["01", "02", "10"], ["01", "02", "10"], None),
    }
)
def classes(labels, names, positive):
    got = info(folder("a", label=labels * 10))
    assert (got["class_names"], got.get("positive"), got["unlabelled"]) == (names, positive, 0)


@test
def renumbered_classes_come_back_by_name_or_as_amounts():
    data = folder("a", x=X, label=np.where(YES, 30, -10))
    learn(data, "--save", MODEL)
    assert (
        np.mean([int(row["prediction"]) for row in predictions(data)] == np.where(YES, 30, -10))
        > 0.9
    )
    gnnrun("convert", data, "g.npz")
    for each in (data, "g.npz"):
        assert 4 < learn(each, train='task = "regression"')["test_baseline"] < 16


@test
def prices_are_amounts():
    prices = np.rint(2000 + 300 * X)
    assert learn(folder("a", x=X, label=prices))["test_mae"] < 30
    assert learn(node_data(COUNT) | {"x": X[:, None], "y": prices})["test_mae"] < 30
    assert_stops(node_data(COUNT) | {"y": prices.astype(int)}, "classes or amounts")


@test
def large_amounts_are_learnt():
    assert learn(folder("a", x=X, label=-4209.3 + 2 * X))["test_mae"] < 0.3


@test
def whole_numbers_that_may_be_either_are_asked_about():
    data = folder("a", x=X, orders=np.arange(COUNT) % 40)
    assert_stops(
        data, "'orders'", "classes or amounts", "regression", arguments=("--label", "orders")
    )
    assert learn(data, "--label", "orders", train='task = "regression"')["test_mae"] > 0
    assert info(data, "--label", "orders", "--categories", "orders")["classes"] == 40
    assert info(folder("a", label=np.arange(COUNT) % 40))["classes"] == 40


@test
def names_are_no_classes_and_words_no_amounts():
    assert_stops(
        folder("a", x=X, who=[f"p{i}" for i in range(COUNT)]),
        "names and no classes",
        arguments=("--label", "who"),
    )
    words = folder("a", x=X, label=np.where(YES, "a", "b"))
    assert_says(run(MLP + ', train = { task = "regression" }', words, status=1).stderr, "are words")


# ---- Unknown labels ----


@test
def unknown_labels_are_counted_and_spelt():
    data = folder("a", x=X, label=["EU", "NA", "AS", "", "unknown", "EU"] * 50)
    assert_says(
        run(MLP, data, "--epochs", 1).stderr,
        "150 labels are taken as unknown: 'NA', empty, 'unknown'",
    )
    assert info(data, "--unknown", "unknown")["class_names"] == ["AS", "EU", "NA"]
    assert info(data, "--unknown=")["unlabelled"] == 50


@test
def one_and_two_beside_unknown_are_two_classes():
    label = np.where(NOISE > 0.5, "unknown", np.where(YES, "1", "2"))
    assert learn(folder("a", x=X, label=label), train='metric = "roc_auc"')["test_metric"] > 0.95


@test
def minus_one_is_unknown_only_where_that_is_sure():
    assert info(folder("a", label=[-1, 0, 1, 2] * 9))["unlabelled"] == 9
    data = folder("a", x=X, label=[-1, 0, 1] * 100)
    assert_stops(data, "--unknown=-1")
    assert_says(gnnrun("convert", data, "g.npz", status=1).stderr, "--unknown=-1")
    assert info(data, "--unknown=-1")["class_sizes"] == [100, 100]
    assert info(data, "--unknown=")["class_names"] == ["-1", "0", "1"]
    assert learn(data, train='task = "regression"')["test_mae"] > 0
    assert_stops(node_data() | {"y": np.arange(60) % 2 * 2 - 1}, "only the class 1")


@test
def a_class_that_training_lacks_is_named():
    data = folder("a", x=range(6), label=list("ababcb"), split=["train"] * 4 + ["test"] * 2)
    assert_says(run(MLP, data, "--epochs", 1).stderr, "a class that training lacks: 'c'")


# ---- Several labels ----


@test
def several_labels_keep_the_order_of_the_option():
    data = folder("a", x=X, tall=np.where(YES, "yes", "no"), low=X < 0)
    assert learn(data, "--label", "low,tall", "--save", MODEL)["test_metric"] > 0.9
    assert list(predictions(data)[0])[2:] == ["probability_low", "probability_tall"]
    assert_stops(
        folder("a", p=["u", "v"], q=[1, 2]), "each of several labels", arguments=("--label", "p,q")
    )


@test
def a_row_may_lack_one_amount():
    y = np.array(
        [[0.5, np.nan], [np.nan, 2.5], [1.5, np.nan], [2.5, 3.5], [1.5, 2.5], [np.nan] * 2]
    )
    split = ["train", "train", "test", "test", "train", "test"]
    data = folder("a", x=range(6), p=y[:, 0], q=y[:, 1], split=split)
    layer = 'gnn.layer(function(p, g, x) return x * 0 + p:weight("b", { 2 }, 0) end) {}'
    script = layer + ", train = { standardize = false, optimizer = gnn.sgd(1), epochs = 1 }"
    assert_close(figures(script, data, "--label", "p,q", "--epochs", 0)["test_mae"], 2.5)
    assert_close(
        figures(script, data, "--label", "p,q", "--save", MODEL)["loss"],
        np.nanmean(y[[0, 1, 4]] ** 2),
    )
    assert_close(read_weights(MODEL)["0.b"], [2 * 2 / 4, 2 * 5 / 4])


# ---- Leaks ----

FILLED = RNG.integers(1, 150, COUNT)


@table(
    {
        "a copy as numbers": (YES * 1, "a copy"),
        "a copy in other words": (np.where(YES, "bad", "good"), "a copy"),
        "a copy with a slip": (YES ^ (np.arange(COUNT) == 0), "a copy"),
        "a step for each fraud": (np.where(YES, FILLED, -1), "-1 just where"),
        "a step for some frauds": (np.where(YES & (FILLED > 60), FILLED, -1), "-1 wherever"),
        "a date for each fraud": (
            np.where(YES, (np.datetime64("2020-01-01") + FILLED).astype(str), ""),
            "missing just",
        ),
        "a kind of fraud": (
            np.where(YES, RNG.choice(["card", "loan"], COUNT), "none"),
            "just where",
        ),
    }
)
def a_leak_stops_the_run(column, how):
    data = folder("a", x=NOISE, tell=column, label=np.where(YES, "fraud", "legit"))
    assert_stops(data, "'tell' gives the label away", how, "--drop tell", "--keep tell")
    assert_says(gnnrun("convert", data, "g.npz", status=1).stderr, "'tell'")
    assert_says(info(data)["stops_training"][0], "'tell'")
    run(MLP, data, "--epochs", 1, "--drop", "tell")
    run(MLP, data, "--epochs", 1, "--keep", "tell")


@test
def leaks_of_other_tasks_and_tables():
    three = RNG.integers(0, 3, COUNT)
    assert_stops(folder("a", code=7 * three, label=np.array(list("abc"))[three]), "'code'")
    assert_stops(folder("a", paid=X, label=X), "'paid'")
    assert_stops(folder("a", z=YES, p=NOISE > 0, q=YES), "'z'", arguments=("--label", "p,q"))
    ids = [f"n{i}" for i in range(COUNT)]
    edges = {"source": ids * 2, "target": ids[::-1] * 2, "isFraud": np.r_[YES, [False] * COUNT]}
    assert_stops(
        folder("a", edges, x=NOISE, fraud=YES),
        "edges' column 'isFraud'",
        arguments=("--label", "fraud"),
    )
    write_table("g/graphs.csv", {"graph_id": range(COUNT), "label": YES})
    write_table(
        "g/nodes.csv",
        {"graph_id": np.repeat(range(COUNT), 2), "id": [0, 1] * COUNT, "active": np.repeat(YES, 2)},
    )
    write({"edges.csv": "graph_id,u,v\n0,0,1\n"}, "g")
    assert_says(info("g")["stops_training"][0], "'active'")


@table(
    {
        "a threshold": (X,),
        "one category of several": (np.where(YES, "DE", RNG.choice(["FR", "US"], COUNT)),),
        "a condition": (YES | (NOISE > 0),),
        "gaps in both classes": (np.where(NOISE > 0, "", X.astype(str)),),
    }
)
def a_good_feature_is_no_leak(column):
    assert not info(folder("a", c=column, label=YES))["stops_training"]


@test
def the_leak_of_amlsim_is_found():
    assert_says(
        info(shared_file("tables/amlsim.tgz"), "--label", "isFraud")["stops_training"][0],
        "fraudStep",
    )


@test
def training_examples_are_no_test_examples():
    place = np.arange(COUNT)
    data = folder("a", x=X, label=YES, train_mask=place < 200, test_mask=place >= 150)
    assert_stops(data, "overlap", "50 examples in both")
    run(MLP, data, "--epochs", 1, "--split", "seeded")


@test
def probabilities_are_not_taken_for_logits():
    script = 'gnn.linear(1), gnn.sigmoid, train = { task = "binary" }'
    assert_says(run(script, folder("a", x=X, label=YES), status=1).stderr, "ends with a sigmoid")


@test
def batch_norm_needs_two_rows():
    script = 'gnn.pool "sum", gnn.batch_norm(), gnn.linear(2), train = { batch_size = 1 }'
    assert_says(run(script, "mutag", status=1).stderr, "model.lua:1", "two rows", "batch_size")


# ---- Scores ----


def f1(said, truth):
    return 2 * (said & truth).sum() / (said.sum() + truth.sum())


@table({"classes": ("x:concat(-x)", ""), "one output": ("-x", 'task = "binary",')})
def f1_is_of_the_positive_class(output, task):
    truth = NOISE + X > 1.5
    data = folder("a", x=X - 1, label=np.where(truth, "fraud", "legit"), split=["test"] * COUNT)
    script = f'function(g, x) return {output} end, train = {{ {task} metric = "f1", epochs = 0 }}'
    got = figures(script, data)
    assert_close([got["test_metric"], got["test_baseline"]], [f1(X > 1, truth), f1(X < 9, truth)])
    assert_close(figures(script, data, "--positive", "legit")["test_metric"], f1(X <= 1, ~truth))


def best_constant(script, y, answers):
    """By trying each answer."""
    data = {"edge_index": [[0], [1]], "y": y, "test_mask": np.ones(len(y), bool)}
    runs = [
        figures(script, data | {"x": np.tile(answer, (len(y), 1))}, "--epochs", 0)
        for answer in answers
    ]
    return runs[0]["test_baseline"], [each["test_metric"] for each in runs]


SIGNS = [[a, b, c] for a in (-1.0, 1) for b in (-1.0, 1) for c in (-1.0, 1)]
THREE = RNG.choice(3, 90, p=[0.2, 0.5, 0.3])
LABELS = np.where(RNG.random((90, 3)) < 0.1, np.nan, RNG.random((90, 3)) < [0.05, 0.7, 0.45])


@table(
    {f"classes, {m}": (m, THREE, np.eye(3)) for m in ("accuracy", "macro_f1")}
    | {f"two classes, {m}": (m, THREE % 2, np.eye(2)) for m in ("f1", "roc_auc")}
    | {f"labels, {m}": (m, LABELS, SIGNS) for m in ("accuracy", "f1", "macro_f1", "roc_auc")}
)
def the_baseline_is_the_best_constant_answer(metric, y, answers):
    baseline, scores = best_constant(f'{GIVEN}, train = {{ metric = "{metric}" }}', y, answers)
    assert_close(baseline, max(scores))


@test
def the_baseline_of_amounts_is_the_medians_error():
    y = np.exp(X)
    assert_close(best_constant(GIVEN, y, [[0.0]])[0], abs(y - np.median(y)).mean())


@test
def each_score_is_printed_beside_its_baseline():
    data = folder("a", x=NOISE, label=np.arange(COUNT) % 10 == 0)
    lines = run(MLP + ', train = { metric = "roc_auc" }', data, "--epochs", 1).stdout.splitlines()
    assert [line.split("  (baseline ")[1] for line in lines[:4]] == ["50.00%)"] * 2 + [
        "90.00%)"
    ] * 2


@test
def the_report_has_precision_and_recall():
    truth = NOISE + X > 1.5
    data = folder("a", x=X, label=np.where(truth, "fraud", "legit"), split=["test"] * COUNT)
    run("function(g, x) return x:concat(x * 0) end", data, "--epochs", 0, "--report", "r.html")
    ranked = truth[np.argsort(-X)]
    precision = (np.cumsum(ranked) / np.arange(1, COUNT + 1))[ranked].mean()
    assert_says(
        Path("r.html").read_text(),
        "Confusion matrix",
        "positive class, fraud",
        f"precision is {100 * precision:.1f}%",
        "test baseline",
    )


@test
def each_stored_split_gets_a_run():
    masks = np.arange(60)[:, None] % 3 == np.arange(3)
    data = node_data() | {
        "y": np.arange(60) // 20,
        "train_mask": masks,
        "test_mask": np.roll(masks, 1, 1),
        "val_mask": np.roll(masks, 2, 1),
    }
    layers = "gnn.standardize, " + MLP + ", train = { epochs = 5 }"
    each = [figures(layers, data, "--split", k) for k in range(3)]
    got = figures(layers, data, "--split", "all", "--save", MODEL)
    assert got["runs"] == 3
    assert_close(got["test_metric"], np.mean([one["test_metric"] for one in each]))
    best = int(json.loads(gnnrun("info", MODEL, "--json").stdout)["schema"]["split"])
    assert each[best]["val_metric"] == max(one["val_metric"] for one in each)
    assert (
        figures(layers, data, "--load", MODEL, "--epochs", 0)["test_metric"]
        == each[best]["test_metric"]
    )
    assert_says(run(layers, data, "--split", "all", "--folds", 2, status=2).stderr, "--split all")


# ---- Links ----


@test
def hits_need_enough_negatives():
    data = {"edge_index": RNG.integers(0, 80, (2, 150))}
    script = 'gnn.embedding(8), gnn.link "dot", '
    script += 'train = { task = "link", metric = "hits@20", epochs = 1 }'
    assert_says(run(script, data, status=1).stderr, "at least 20 negative pairs")


@table({"one way": (), "mirrored": ("--mirror",)})
def negatives_of_a_bipartite_graph_cross_it(*arguments):
    side = RNG.permutation(400) < 200
    edges = [RNG.choice(np.flatnonzero(side == each), 3000) for each in (True, False)]
    data = {"edge_index": np.stack(edges), "x": np.c_[side, ~side].astype(float)}
    script = 'gnn.linear(16), gnn.relu, gnn.link { "mlp", directed = true }, '
    script += 'train = { task = "link", epochs = 10 }'
    got = figures(script, data, *arguments)
    assert got["test_metric"] < 0.6 and got["test_baseline"] == 0.5


# ---- Scores that would mean nothing ----


@test
def one_class_is_refused():
    data = folder("a", x=range(20), label=["x", ""] * 10)
    assert_says(run(MLP, data, status=1).stderr, "all its labels are 'x'")


@test
def two_spellings_of_a_class_are_refused():
    data = folder("a", x=range(21), label=["cat", "Cat.", "dog"] * 7)
    assert_says(run(MLP, data, status=1).stderr, "'cat' and 'Cat.'", "--categories label")
    run(MLP, data, "--categories", "label", "--epochs", 1)


@table(
    {
        "many classes": (np.arange(150), ""),
        "codes": (100 + 7 * np.arange(30), ', train = { task = "classification" }'),
    }
)
def a_copy_of_many_classes_is_a_leak(classes, training):
    label = np.tile(classes, 10)
    data = folder("a", sector=[f"s{c}" for c in label], label=label)
    assert_says(run(MLP + training, data, status=1).stderr, "'sector' gives the label away")


@test
def a_leak_stops_training_from_a_saved_model_too():
    label = np.arange(60) % 2
    run(
        MLP, folder("a", c=np.arange(60) % 7, label=label), "--epochs", 1, "--save", "w.safetensors"
    )
    done = run(MLP, folder("b", c=label, label=label), "--load", "w.safetensors", status=1)
    assert_says(done.stderr, "'c' gives the label away")


@test
def a_label_that_each_graph_repeats_on_its_nodes_is_the_graphs():
    graph = np.arange(60) // 3
    edges = {"source": ["n0"], "target": ["n1"]}
    data = folder("a", edges, graph_id=graph, x=np.arange(60) % 7, label=graph % 2)
    assert info(data)["class_sizes"] == [10, 10]
    gnnrun(ROOT / "models/table.lua", "--dataset", data, "--epochs", 1, "--save", "w.safetensors")
    gnnrun("predict", "w.safetensors", "--dataset", data, "--output", "o.npy")
    gnnrun(ROOT / "models/table.lua", "--dataset", data, "--epochs", 1, "--load", "w.safetensors")
    assert len(np.load("o.npy")) == 20
    assert info(folder("a", edges, graph_id=graph, label=np.arange(60) % 2))["class_sizes"] == [
        30,
        30,
    ]


main()
