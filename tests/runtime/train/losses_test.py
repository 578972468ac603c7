"""Own and weighted losses, clipping, groups and plateaus, by one step of gradient descent."""

import csv
from pathlib import Path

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
    node_data,
    predict,
    run,
    table,
    test,
    trained,
)

DATA = node_data() | {"train_mask": np.arange(60) % 7 < 4, "y": np.arange(60) % 4 % 3}
X, Y = DATA["x"][DATA["train_mask"]], np.eye(3)[DATA["y"][DATA["train_mask"]]]
START = {"0.weight": np.linspace(-1, 1, 15, dtype=np.float32).reshape(3, 5), "0.bias": [0, 1, 0]}
OUT = X @ START["0.weight"].T + START["0.bias"]
P = np.exp(OUT) / np.exp(OUT).sum(1, keepdims=True)


def step(train, layers="gnn.linear(3)", data=DATA, optimizer="gnn.sgd(1)"):
    """How far one step moves the weight and the bias down."""
    script = f'{layers}, train = {{ optimizer = {optimizer}, select = "last", {train} }}'
    after = trained(script, data, "--epochs", 1, *ON, weights=START)
    return np.c_[START["0.weight"] - after["0.weight"], START["0.bias"] - after["0.bias"]]


def gradient(of_output):
    return of_output.T @ np.c_[X, np.ones(len(X))]


def of_cross_entropy(weights=(1, 1, 1), smoothing=0):
    wanted = (Y * (1 - smoothing) + smoothing / 3) * weights
    return gradient(P * wanted.sum(1, keepdims=True) - wanted) / (Y @ weights).sum()


PLAIN = of_cross_entropy()


@table(
    {
        "weights": ("gnn.cross_entropy { weights = { 1, 0, 5 } }", of_cross_entropy((1, 0, 5))),
        "balanced": ('gnn.cross_entropy { weights = "balanced" }', of_cross_entropy(1 / Y.sum(0))),
        "both": (
            "gnn.cross_entropy { weights = { 1, 2, 5 }, smoothing = 0.2 }",
            of_cross_entropy((1, 2, 5), 0.2),
        ),
        "own": (
            "function(out, y) return ((out - y) ^ 2):sum() end",
            gradient(2 * (OUT - Y)) / len(X),
        ),
    }
)
def a_loss_has_its_gradient(loss, want):
    assert_close(step(f"loss = {loss}"), want, 1e-4)


@test
def the_huber_loss_bounds_each_error():
    data = DATA | {"y": DATA["x"][:, :3] * 0.5}
    want = gradient(np.clip(OUT - X[:, :3] * 0.5, -1, 1)) / OUT.size
    assert_close(step('loss = "huber"', data=data), want, 1e-4)


@test
def further_values_reach_the_loss_and_added_losses_count():
    layers = """gnn.linear(3), gnn.layer(function(p, g, x)
      p:add_loss(x:sum():mean_rows()) return x, 2 * x end) {}"""
    everywhere = np.c_[DATA["x"], np.ones(60)].mean(0)
    want = gradient(2 * Y) / len(X) + everywhere
    assert_close(
        step("loss = function(_, y, _, twice) return twice:dot(y) end", layers), want, 1e-4
    )


@table({"too long": (0.1, 0.1 / np.linalg.norm(PLAIN)), "short enough": (100, 1)})
def clipping_scales_all_gradients_alike(most, factor):
    assert_close(step(f"clip = {most}"), PLAIN * factor, 1e-4)


@test
def groups_have_their_own_options():
    groups = '{ ["0.*"] = { lr = 0.5, weight_decay = 2 }, ["0.bias"] = { lr = 0 } }'
    moved = step("", optimizer=f"gnn.sgd {{ lr = 1, groups = {groups} }}")
    assert_close(moved[:, :5], 0.5 * (PLAIN[:, :5] + 2 * START["0.weight"]), 1e-4)
    assert not moved[:, 5].any()


@test
def a_plateau_lowers_the_rate():
    train = "optimizer = gnn.sgd(1e-20), schedule = gnn.plateau { 0.5, patience = 2, least = 0.25 }"
    run(
        f"gnn.linear(3), train = {{ {train} }}",
        node_data(),
        "--epochs",
        12,
        "--log",
        "log.csv",
        *ON,
    )
    with open("log.csv") as file:
        rates = [float(row["lr"]) * 1e20 for row in csv.DictReader(file)]
    assert_close(rates, [1] * 4 + [0.5] * 3 + [0.25] * 5)


@table(
    {
        "a wide loss": ("loss = function(out, y) return out - y end", "width 3"),
        "no weight": ("loss = function(_, y) return y:sum() end", "depends on no weight"),
        "two class weights": ("loss = gnn.cross_entropy { weights = { 1, 2 } }", "3"),
        "a misspelt group": ('optimizer = gnn.sgd { groups = { ["0.bais"] = {} } }', "0.bias"),
        "all frozen": ('optimizer = gnn.sgd { groups = { ["*"] = { lr = 0 } } }', "every weight"),
    }
)
def a_mistake_names_its_line(train, message):
    said = run(f"gnn.linear(3), train = {{\n{train} }}", DATA, status=1).stderr
    assert_says(said, "model.lua:2:", message)


@test
def a_validation_loss_sees_no_test_label():
    parts = np.arange(60) % 3
    data = node_data() | {f"{p}_mask": parts == i for i, p in enumerate(("train", "val", "test"))}
    loss = "function(out, y, g) return ((out - g:mean(g:src(y))) ^ 2 / y):sum() end"
    logs = []
    for hidden in (1, 9):
        y = np.where(parts == 2, hidden, 2 + data["x"][:, 0] ** 2)
        script = f"gnn.linear(1), train = {{ loss = {loss} }}"
        run(script, data | {"y": y}, "--epochs", 2, "--log", "log.csv", *ON)
        logs.append(
            [row["val_loss"] for row in csv.DictReader(Path("log.csv").read_text().split())]
        )
    assert logs[0] == logs[1] and np.isfinite(np.array(logs, float)).all()


@test
def a_vector_that_is_learnt_from_positions_turns_with_them():
    points = np.random.default_rng(0).standard_normal((60, 3))
    turn = np.linalg.qr(points[:3])[0]
    data = node_data() | {"pos": points, "y": points * [1, 5, 20] + 3}
    layer = formula('g:sum(g:vectors() * g:src(x):linear(p:weight("w", { 1, 5 })))')
    weights = trained(layer, data, "--epochs", 3, *ON)
    assert weights["0.w"].any()
    plain, turned = (
        predict(layer, data | {"pos": pos}, "--load", "trained.safetensors", *ON)
        for pos in (points, points @ turn)
    )
    assert_close(turned, plain @ turn, 1e-4)


@test
def embeddings_from_a_loop_are_not_taken_for_classes():
    size = "function(g, x) return (run.model(g, x) ^ 2):sum():mean_rows() end"
    script = looped("gnn.linear(8)", f"run:compile({size}, {{ optimizer = gnn.sgd() }})()")
    assert figures(script, DATA, "--save", "model.safetensors").get("test_accuracy") is None
    gnnrun("predict", "model.safetensors", "--dataset", "data.npz", "--output", "out.csv")
    assert Path("out.csv").read_text().startswith("node,output_0,")


@test
def of_several_metrics_the_first_that_suits_is_taken():
    script = 'gnn.linear(gnn.classes), train = { metric = { "rmse", "roc_auc", "accuracy" } }'
    targets = {"rmse": DATA["x"][:, 0], "roc_auc": DATA["y"] % 2, "accuracy": DATA["y"]}
    for name, y in targets.items():
        assert figures(script, node_data() | {"y": y}, "--epochs", 0)["metric"] == name


main()
