"""--dtype f64 and bf16, from the file to the results."""

import re

import numpy as np
from harness import (
    ON,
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
)

F64, BF16 = (*ON, "--dtype", "f64"), (*ON, "--dtype", "bf16")


@table({"dense": (1,), "sparse": (0.1,)})
def float64_keeps_every_digit_of_the_files(density):
    rng = np.random.default_rng(0)
    data = node_data() | {"edge_weight": rng.random(180), "edge_attr": rng.random((180, 3))}
    data["x"] = rng.standard_normal((60, 20)) * (rng.random((60, 20)) < density)
    senders, receivers = data["edge_index"]
    w, want = rng.standard_normal((3, 20)), np.zeros((60, 3))
    degrees = np.bincount(receivers, data["edge_weight"], 60)
    messages = (
        np.tanh(data["x"] @ w.T * 0.1)[senders]
        * (data["edge_weight"] / degrees[receivers])[:, None]
    )
    np.add.at(want, receivers, messages + data["edge_attr"])
    sent = 'g:src((x:linear(p:weight("w", { 3, 20 })) * 0.1):tanh())'
    script = formula(f'g:sum({sent} * g:norm "right" + g:edge_features())')
    got = predict(script, data, *F64, weights={"0.w": w})
    assert got.dtype == np.float64
    assert_close(got, want, 1e-14)
    run(script, data, *F64, "--epochs", 0, "--load", "given.safetensors", "--output", "out.csv")
    assert (np.loadtxt("out.csv", delimiter=",", skiprows=1)[:, 1:] == got).all()


@test
def float64_trains_on_exact_targets_and_saves_doubles():
    data = {"x": [1e200], "edge_index": [[0], [0]], "y": [1 + 1e-12], "train_mask": [True]}
    script = (
        formula('(x * 0 + p:weight("b", { 1 }, 1))')
        + ", train = { epochs = 1, optimizer = gnn.sgd(0.5) }"
    )
    after = trained(script, data, *F64)["0.b"]
    assert after.dtype == np.float64 and after[0] == 1 + 1e-12


@table({"f64": (F64,), "bf16": (BF16,)})
def weights_move_between_the_types(options):
    data, script = (
        node_data(),
        "gnn.gcn(16), gnn.batch_norm {}, gnn.linear(3), train = { epochs = 3 }",
    )
    weights = trained(script, data, *options)
    assert weights["0.bias"].dtype == (np.float64 if options is F64 else np.float32)
    assert_close(
        predict(script, data, *ON, weights=weights),
        predict(script, data, *options, weights=weights),
        0.05,
    )


@table({"sum": ("sum", 4096), "mean": ("mean", 1)})
def bfloat16_accumulates_in_float32(op, want):
    data = {"x": np.ones((4097, 32)), "edge_index": [np.arange(1, 4097), np.zeros(4096)]}
    script = formula(f"g:{op}(g:src(x:abs()))")
    assert (predict(script, data, *BF16)[0] == want).all()
    assert_says(run(script, data, *BF16, "--epochs", 0, "--explain").stdout, "x 32, bf16")


@test
def bfloat16_rounds_what_it_stores_to_even():
    x = np.repeat([[1 + 2**-8], [1 + 3 * 2**-8], [1 + 2**-8 + 2**-20], [-np.inf]], 16, 1)
    got = predict(
        formula("g:sum(g:src(x * 1))"), {"x": x, "edge_index": [range(4), range(4)]}, *BF16
    )
    assert got[:, 5].tolist() == [1, 1 + 2**-6, 1 + 2**-7, -np.inf]


@test
def bfloat16_centres_features_before_it_rounds_them():
    data = node_data(features=12)
    data["x"] += 2000
    assert_close(
        predict(formula("x - x:mean_rows()"), data, *BF16), data["x"] - data["x"].mean(0), 0.01
    )


@test
def a_mean_is_that_of_the_rows_as_bfloat16_stores_them():
    data = node_data() | {"x": np.full((60, 12), 2001.0)}
    assert_close(predict(formula("x:abs() - x:abs():mean_rows()"), data, *BF16), np.zeros((60, 12)))


@test
def float64_has_its_own_constants():
    data = {"x": [0, 1e-40], "edge_index": np.zeros((2, 0))}
    looped = "g:with_self_loops(0.1)"
    got = predict(formula(f"(x ^ 1.5):concat({looped}:sum({looped}:weights()))"), data, *F64)
    assert got[0].tolist() == [0, 0.1] and abs(got[1, 0] / 1e-60 - 1) < 1e-13


@test
def bfloat16_keeps_master_weights():
    """Each step is far below what a bfloat16 near 1 could hold."""
    data = {
        "x": np.zeros((1, 16)),
        "edge_index": [[0], [0]],
        "y": np.full((1, 16), 0.5),
        "train_mask": [True],
    }
    script = (
        formula('g:sum(g:src(x + p:weight("b", { 16 }, 1)))')
        + ", train = { epochs = 10, optimizer = gnn.sgd(1.6e-4) }"
    )
    assert_close(trained(script, data, *BF16)["0.b"], np.full(16, 1 - 1e-4), 1e-6)


@table(
    {
        "GCN": ("gnn.gcn(32), gnn.relu, gnn.dropout(0.2), gnn.gcn(32)", node_data),
        "SAGE with max": (
            'gnn.linear(20), gnn.sage { 24, aggregate = "max" }, gnn.layer_norm {}',
            node_data,
        ),
        "GATv2": ("gnn.gatv2 { 8, heads = 4 }, gnn.elu, gnn.gat { 12, heads = 2 }", node_data),
        "GIN in batches": ('gnn.gin { gnn.mlp { 32, 32 } }, gnn.pool "mean"', graph_data),
    }
)
def every_type_learns_alike(layers, data):
    script = (
        f"{layers}, gnn.linear(gnn.classes), train = {{ epochs = 4, optimizer = gnn.sgd(0.05) }}"
    )
    single, double, half = (
        figures(script, data(), *options)["loss"] for options in (ON, F64, BF16)
    )
    assert single != double and single != half
    assert_close(single, double)
    assert_close(single, half, 5e-3)


@test
def bfloat16_halves_the_arena():
    script = "gnn.gcn(256), gnn.relu, gnn.gcn(256), gnn.relu, gnn.gcn(3)"
    plans = [
        run(script, node_data(nodes=3000), *options, "--epochs", 0, "--explain").stdout
        for options in (ON, BF16)
    ]
    single, half = (float(re.search(r"arena +([\d.]+) MB", plan)[1]) for plan in plans)
    assert half < 0.55 * single


main()
