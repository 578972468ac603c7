"""--log, --output-layer and --partial."""

import csv
from pathlib import Path

import numpy as np
from harness import (
    assert_close,
    assert_says,
    figures,
    gnnrun,
    main,
    node_data,
    run,
    test,
    trained,
)

DATA = node_data()
LAYERS = 'gnn.linear { 4, name = "first" }, gnn.tanh, gnn.linear(gnn.classes)'


def logged():
    with open("log.csv") as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


@test
def a_log_has_a_row_for_each_epoch_of_each_run():
    script = LAYERS + ', train = { eval_every = 2, select = "last" }'
    result = figures(script, DATA, "--epochs", 4, "--runs", 2, "--log", "log.csv")
    rows = logged()
    assert [(row["run"], row["epoch"]) for row in rows] == [(r, e) for r in "12" for e in "1234"]
    assert [bool(row["val_accuracy"]) for row in rows] == [False, True] * 4
    for column in ("loss", "val_accuracy"):
        assert_close(np.mean([float(row[column]) for row in rows[3::4]]), result[column])


@test
def a_resumed_run_goes_on_with_its_log():
    run(LAYERS, DATA, "--epochs", 6, "--log", "log.csv")
    want = logged()
    run(LAYERS, DATA, "--epochs", 3, "--log", "log.csv", "--checkpoint", "c")
    run(LAYERS, DATA, "--epochs", 6, "--log", "log.csv", "--resume", "c")
    assert logged() == want


@test
def a_log_does_not_replace_the_data():
    run(LAYERS, DATA, "--epochs", 0)
    before = Path("data.npz").read_bytes()
    assert run(LAYERS, "data.npz", "--log", "data.npz", status=None).returncode
    assert Path("data.npz").read_bytes() == before


@test
def a_layers_rows_are_written_by_a_run_and_by_predict():
    weights = trained(LAYERS, DATA, "--epochs", 3, "--output", "a.npy", "--output-layer", "first")
    want = DATA["x"] @ weights["first.weight"].T + weights["first.bias"]
    assert_close(np.load("a.npy"), want)
    command = ("predict", "trained.safetensors", "--dataset", "data.npz", "--output", "b.npy")
    gnnrun(*command, "--output-layer", 1)
    assert_close(np.load("b.npy"), np.tanh(want))
    assert_says(gnnrun(*command, "--output-layer", "frist", status=1).stderr, "first")


@test
def a_partial_load_takes_what_fits():
    first = trained(LAYERS, DATA, "--epochs", 3)
    other, given = node_data(classes=4), ("--epochs", 0, "--partial")
    fresh = trained(LAYERS, other, "--epochs", 0)
    got = trained(LAYERS, other, *given, weights=first)
    for name, value in got.items():
        assert_close(value, (first if name.startswith("first") else fresh)[name], 0)
    given += ("--load", "given.safetensors")
    assert_says(run(LAYERS, other, *given).stderr, "of another shape, so new: 2.")
    assert_says(run("gnn.linear(4)", other, *given, status=1).stderr, "does not fit")


main()
