"""Formulas on the edges, and products by edge type or in blocks, against the plain plan."""

import re

import numpy as np
from harness import (
    ON,
    assert_close,
    assert_says,
    formula,
    main,
    predict,
    run,
    table,
    test,
    trained,
)

PLAIN = ("--kernels", "reference", "--skip-passes", "all")
TRAIN = 'train = { optimizer = gnn.sgd(0.05), select = "last", epochs = 2 }'


def hub_data(nodes=900, edges=9000, types=11):
    """Node 0 gets a third of the edges and node 1 sends a third. The last 50 nodes get none."""
    rng = np.random.default_rng(0)
    senders, receivers = rng.integers(0, nodes, edges), rng.integers(0, nodes - 50, edges)
    receivers[::3], senders[1::3] = 0, 1
    return {
        "x": rng.standard_normal((nodes, 5)).astype(np.float32),
        "y": np.arange(nodes) % 3,
        "edge_index": np.stack([senders, receivers]),
        "edge_attr": rng.standard_normal((edges, 3)).astype(np.float32),
        "edge_type": np.minimum(rng.geometric(0.3, edges), types) - 1,
    }


def model(text, width=40):
    layer = f"""gnn.layer(function(p, g, x)
      local function linear(name, rows)
        local bias = p:weight(name .. "_bias", {{ x.width }}, 0.1)
        return rows:linear(p:weight(name, {{ x.width, rows.width }}), bias)
      end
      local own, sent = g:dst(x), g:src(x)
      return {text} end) {{}}"""
    return f"gnn.linear({width}), gnn.tanh, {layer}, gnn.tanh, gnn.linear(3), {TRAIN}"


FORMULAS = {
    "a gate": 'g:mean((linear("a", own) + linear("b", sent)):sigmoid() * sent)',
    "a network under a maximum": 'g:max(linear("b", linear("a", own:concat(sent - own)):relu()))',
    "a filter": 'g:mean(linear("b", linear("a", g:edge_features()):silu()) * sent)',
    "three reducers": "g:mean((sent * own) ^ 2) + g:max(sent * own) + g:min((sent - own):sin())",
    "a wide softmax": 'g:sum(g:softmax(linear("a", sent * own)) * sent)',
    "a product over a number": 'g:sum(linear("a", (sent + own):relu()) / 300)',
    "dropout": "g:mean((sent * own):dropout(0.4))",
    "both ends": "g:mean((sent - own):tanh()) + g:reverse():mean((sent - own):tanh())",
    "a force": 'gnn.gradient(g:mean(linear("a", sent * own):sin()), x) / 100',
    "edge types": 'g:mean(g:matmul_by_type(sent * own, p:weight("w", { 11, 40, 40 })):tanh())',
}


def assert_trains_as_the_plain_plan(script, data, *options, tolerance=1e-9):
    want = trained(script, data, "--dtype", "f64", *PLAIN)
    first = trained(script, data, "--dtype", "f64", "--epochs", 0)
    got = trained(script, data, *options, *ON, weights=first)
    assert any(np.abs(want[name] - first[name]).max() > 100 * tolerance for name in want)
    for name in want:
        assert_close(got[name], want[name], tolerance)


@table({name: (text,) for name, text in FORMULAS.items()})
def a_formula_trains_as_its_plain_plan(text):
    assert_trains_as_the_plain_plan(model(text), hub_data(300, 1500), "--dtype", "f64")


def assert_same_on_any_threads(script, data):
    one, five = (trained(script, data, "--threads", threads) for threads in (1, 5))
    for name in one:
        assert one[name].tobytes() == five[name].tobytes(), name


@table({name: (text,) for name, text in FORMULAS.items()})
def hubs_give_the_same_bits_on_any_threads(text):
    assert_same_on_any_threads(model(text), hub_data())


def arena_megabytes(script, data):
    text = run(script, data, "--explain", "--epochs", 1).stdout
    return float(re.search(r"arena +([\d.]+) MB", text)[1])


@table({name: (FORMULAS[name],) for name in list(FORMULAS)[:-1]})
def memory_follows_the_nodes(text):
    few, many = (arena_megabytes(model(text, 64), hub_data(2000, e)) for e in (100_000, 200_000))
    assert many - few < 100_000 * 64 * 4 / 1e6 / 10  # a tenth of one array of messages


@table({"alone": ("sent",), "with a product": ('linear("a", (sent * own):sin())',)})
def a_factor_that_is_infinite_where_no_edge_arrives_does_no_harm(message):
    script = model(f"g:sum({message} * g:dst(x:fill(1) / g:degree()))")
    assert_close(
        predict(script, hub_data(80, 400), *ON), predict(script, hub_data(80, 400), *PLAIN)
    )


@table(
    {
        "a product": ('linear("a", g:src(x:detach() / sends))',),
        "a part of a product": ('linear("a", own:concat(g:src(x:detach() / sends)))',),
        "two rows": ("sent * g:src(sends ^ -1)",),
    }
)
def a_row_that_no_edge_reads_may_be_infinite(message):
    text = f"(function(sends) return g:mean(({message}):tanh()) end)(g:reverse():degree())"
    assert_trains_as_the_plain_plan(model(text), hub_data(300, 500), "--dtype", "f64")


@table({"of edges": ("g:sum(g:softmax(g:src(s)))",), "of a graph": ('g:softmax(s, "graph")',)})
def a_wide_softmax_in_bfloat16_masks_and_takes_large_scores(text):
    x = np.repeat([[-1], [1], [1], [1]], 20, 1).astype(np.float32)
    data = {"x": x, "edge_index": [[0, 1, 2], [0, 3, 3]], "batch": [0, 1, 1, 1]}
    layer = formula(f"(function(s) return {text} end)(gnn.where(x, x * 1001.7, -math.huge))")
    assert_close(predict(layer, data, "--dtype", "bf16"), predict(layer, data), 0.01)


@test
def a_gate_takes_one_sweep_in_each_direction():
    text = run(model(FORMULAS["a gate"]), hub_data(), "--explain", "--epochs", 1).stdout
    step = text[text.index("Training step") : text.index("Evaluation")]
    assert re.findall(r"fused over \d+ edges(.*):", step) == ["", ", by sender"]


@test
def the_plan_says_what_it_chose():
    script, data = model(FORMULAS["a network under a maximum"], 64), hub_data(2000, 100_000)
    assert_says(
        run(script, data, "--explain", "--epochs", 1).stdout,
        "multiplies the rows of an edge's ends once for each node",
        "fused over 100000 edges",
    )


@test
def each_edge_takes_the_matrix_of_its_type():
    data = hub_data(80, 400)
    w = np.random.default_rng(1).standard_normal((12, 5, 7)).astype(np.float32)
    layer = formula('g:matmul_by_type(g:src(x), p:weight("w", { 12, 5, 7 }))')
    want = np.einsum("ei,eio->eo", data["x"][data["edge_index"][0]], w[data["edge_type"]])
    assert_close(predict(layer, data, *ON, weights={"0.w": w}), want)


WIDE = f"gnn.linear(611), gnn.relu, gnn.linear(707), gnn.relu, gnn.linear(3), {TRAIN}"


@test
def a_product_in_blocks_trains_as_the_plain_plan():
    assert_trains_as_the_plain_plan(WIDE, hub_data(101, 200), "--dtype", "f64")
    assert_trains_as_the_plain_plan(WIDE, hub_data(101, 200), tolerance=1e-5)


@test
def a_product_in_blocks_gives_the_same_bits_on_any_threads():
    assert_same_on_any_threads(WIDE, hub_data(1500, 200))


main()
