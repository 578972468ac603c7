"""Binary and multi-label losses, ROC-AUC and F1, against their definitions."""

import numpy as np
from harness import (
    assert_close,
    assert_says,
    figures,
    graph_data,
    main,
    node_data,
    run,
    table,
    test,
    trained,
)

GIVEN = "function(g, x) return x end"  # the features are the output


def auc(scores, truth):
    yes, no = scores[truth == 1, None], scores[truth == 0]
    return ((yes > no) + (yes == no) / 2).mean()


def f1(said, truth):
    return 2 * (said & (truth == 1)).sum() / (said[~np.isnan(truth)].sum() + (truth == 1).sum())


def answers(width, classes=2, columns=1):
    """Scores with many ties, and every second example to test on."""
    rng = np.random.default_rng(width)
    y = rng.integers(0, classes, (400, columns))
    hint = y if width == columns else np.eye(width)[y[:, 0]]
    x = np.round(rng.standard_normal((400, width)) + hint - 0.5, 1).astype(np.float32)
    chosen = np.arange(400) % 2 == 0
    return {"x": x, "y": y, "edge_index": [[0], [1]], "test_mask": chosen, "val_mask": ~chosen}


def tested(data, train):
    result = figures(f"{GIVEN}, train = {{ {train} }}", data, "--epochs", 0)
    return result["metric"], result["test_metric"], result["test_accuracy"]


@test
def average_precision_counts_tied_scores_together():
    data = answers(1)
    x, y = data["x"][::2, 0], data["y"][::2, 0]
    want = np.mean([y[x >= score].mean() for score in x[y == 1]])
    assert_close(tested(data, 'task = "binary", metric = "average_precision"')[1], want)


@test
def rmse_and_r2_have_their_definitions():
    data = answers(1)
    data["y"] = data["x"] * 2 + data["y"] + 0.25
    errors, y = (data["x"] - data["y"])[::2], data["y"][::2]
    assert_close(
        tested(data, 'metric = "rmse", standardize = false')[1], np.sqrt((errors**2).mean())
    )
    assert_close(
        tested(data, 'metric = "r2", standardize = false')[1], 1 - (errors**2).mean() / y.var()
    )


@test
def a_binary_task_has_one_output():
    data = answers(1)
    x, y = data["x"][::2, 0], data["y"][::2, 0]
    name, metric, accuracy = tested(data, 'task = "binary"')
    assert name == "roc_auc"
    assert_close([metric, accuracy], [auc(x, y), ((x > 0) == y).mean()])
    assert_close(tested(data, 'loss = "binary_cross_entropy", metric = "f1"')[1], f1(x > 0, y))


@test
def two_classes_are_ranked_by_their_difference():
    data = answers(2)
    margin, y = np.diff(data["x"][::2])[:, 0], data["y"][::2, 0]
    assert_close(tested(data, 'metric = "roc_auc"')[1], auc(margin, y))
    assert_close(tested(data, 'metric = "f1"')[1], f1(margin > 0, y))
    assert tested(data, "")[:2] == ("accuracy", ((margin > 0) == y).mean())


@test
def macro_f1_is_the_mean_over_the_classes():
    data = answers(5, classes=5)
    said, y = data["x"][::2].argmax(1), data["y"][::2, 0]
    want = np.mean([f1(said == c, (y == c).astype(int)) for c in range(5)])
    assert_close(tested(data, 'metric = "macro_f1"')[1], want)


def with_gaps():
    data = answers(4, columns=4)
    data["y"] = data["y"].astype(float)
    data["y"][::3, 1] = data["y"][10] = np.nan
    data["y"][:, 3] = 0
    return data


@test
def several_labels_may_have_gaps():
    data = with_gaps()
    x, y = data["x"][::2], data["y"][::2]
    name, metric, accuracy = tested(data, "")
    assert name == "f1"
    assert_close([metric, accuracy], [f1(x > 0, y), ((x > 0) == y)[~np.isnan(y)].mean()])
    each_auc = [auc(x[:, c], y[:, c]) for c in range(3)]  # the last label is never true
    assert_close(tested(data, 'metric = "roc_auc"')[1], np.mean(each_auc))
    each_f1 = [f1(x[:, c] > 0, y[:, c]) for c in range(4)]
    assert_close(tested(data, 'metric = "macro_f1"')[1], np.mean(each_f1))


@table({"from 0, where |x| has a corner": (0,), "from elsewhere": (1.5,), "from far out": (90,)})
def the_loss_is_torchs_binary_cross_entropy(start):
    data = with_gaps() | {"train_mask": np.ones(400, bool), "test_mask": np.zeros(400, bool)}
    layer = f'gnn.layer(function(p, g, x) return x * p:weight("w", {{ 4 }}, {start}) end) {{}}'
    script = f"{layer}, train = {{ epochs = 1, optimizer = gnn.sgd(1) }}"
    x, y = data["x"].astype(float), data["y"]
    assert_close(
        figures(script, data)["loss"], np.nanmean(np.logaddexp(0, start * x) - start * x * y)
    )
    slope = np.nansum((0.5 + np.tanh(start * x / 2) / 2 - y) * x, 0) / (~np.isnan(y)).sum()
    assert_close(trained(script, data)["0.w"], start - slope)


@test
def batches_of_graphs_learn_and_are_ranked_together():
    script = """gnn.gcn(8), gnn.pool "mean", gnn.linear(gnn.classes),
    train = { task = "binary", batch_size = 3 }"""
    done = run(script, graph_data(80), "--epochs", 10, "--runs", 2)
    assert_says(done.stderr, "one binary label", "stratified", "val roc_auc")
    assert_says(done.stdout, "test roc_auc   100.00% +- 0.00", "test accuracy")


@test
def a_metric_that_is_not_defined_leaves_the_choice_to_the_loss():
    data = answers(1)
    data["train_mask"] = ~data["test_mask"]
    data["val_mask"] &= data["y"][:, 0] == 1
    script = 'gnn.linear(1), train = { task = "binary", epochs = 30 }'
    result = figures(script, data)
    assert result["val_metric"] is None and result["test_metric"] is not None
    assert_says(run(script, data).stderr, "warning: val roc_auc is undefined in 1 of 1 runs")
    by_loss = trained(script.replace("epochs", 'select = "loss", epochs'), data)
    assert_close(trained(script, data)["0.weight"], by_loss["0.weight"], 0)


@test
def a_fold_of_one_class_is_left_out_of_the_mean():
    data = node_data(30) | {"y": (np.arange(30) < 3).astype(int)}
    script = 'gnn.linear(1), train = { task = "binary", epochs = 3 }'
    done = run(script, data, "--folds", 5)
    assert_says(done.stderr, "test roc_auc is undefined in 2 of 5 runs")
    assert_says(done.stdout, "test roc_auc")
    assert_says(
        run(script, data | {"y": 2 * data["y"] - 1}, status=1).stderr, "-1 means unlabelled"
    )


@table(
    {
        "binary on three classes": ('task = "binary"', "labels of only 0 and 1"),
        "multi-label on one column": ('task = "multi_label"', "several columns"),
        "roc_auc on three classes": ('metric = "roc_auc"', "needs two classes"),
        "mae on classes": ('metric = "mae"', 'the metric "mae" is not for classification'),
    }
)
def a_task_must_fit_its_targets(train, message):
    script = f"gnn.linear(gnn.classes), train = {{ {train} }}"
    assert_says(run(script, node_data(), status=1).stderr, "model.lua:1:", message)


@table(
    {
        "a confident answer": ("binary", [[-30.0], [40]], [0, 1], np.exp([-30, -40]).mean()),
        "an infinite logit": ("binary", [[-np.inf], [0]], [0, 1], np.log(2) / 2),
        "beside an unknown target": (
            "multi_label",
            [[np.inf, 0], [0, 0]],
            [[np.nan, 1], [0, 1]],
            np.log(2),
        ),
    }
)
def the_validation_loss_is_exact(task, logits, y, want):
    logits = np.array(logits * 2)
    data = {
        "x": np.where(np.isinf(logits), 0, 1 / np.where(logits == 0, 1e-30, logits)),
        "y": np.array(y * 2),
    }
    data["x"] = np.copysign(data["x"], logits)
    data |= {
        "edge_index": [[0], [1]],
        "train_mask": np.arange(4) < 2,
        "val_mask": np.arange(4) >= 2,
    }
    loop = "loop = function(run) print(select(2, run:validate())) end"
    script = f'function(g, x) return 1 / x end, train = {{ task = "{task}", {loop} }}'
    got = float(run(script, data, "--epochs", 0).stdout.split()[0])
    assert abs(got - want) < 1e-4 * want


@test
def an_outlier_among_the_validation_targets_does_not_end_the_run():
    data = {"x": np.arange(4.0), "y": [0.5, 1, 2, 1e20], "edge_index": [[0], [1]]}
    data |= {"train_mask": np.arange(4) < 2, "val_mask": np.arange(4) >= 2}
    assert figures("gnn.linear(1)", data, "--epochs", 2)["val_mae"] > 1e19


main()
