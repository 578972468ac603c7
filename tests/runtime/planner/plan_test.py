"""The plan table and --plan, as far as the CPU heeds them."""

import numpy as np
from harness import assert_close, assert_says, main, node_data, predict, run, table, test

GCN = "gnn.gcn(8), gnn.relu, gnn.gcn(gnn.classes)"


def explained(plan, data, *options):
    return run(f"{GCN}, plan = {{ {plan} }}", data, "--explain", "--epochs", 1, *options).stdout


@table({order: (order,) for order in ["community", "degree"]})
def an_order_can_be_forced_and_changes_no_result(order):
    data, plan = node_data(), f'reorder = "{order}"'
    assert_says(explained(plan, data), f"reordered by {order}, as the plan says")
    assert_close(predict(f"{GCN}, plan = {{ {plan} }}", data), predict(GCN, data))


@test
def the_command_line_overrides_the_script():
    data = node_data()
    assert "reordered" not in explained("reorder = true", data, "--plan", "tiling=on, reorder=off")
    assert_says(explained("reorder = false", data, "--plan", "reorder=degree"), "by degree")


def large_graph(communities):
    rng, nodes = np.random.default_rng(0), 40000
    receivers = np.repeat(np.arange(nodes), 24)
    senders = receivers % communities + communities * rng.integers(0, nodes // communities, 960000)
    x = rng.standard_normal((nodes, 16)).astype(np.float32)
    return {"x": x, "y": np.arange(nodes) % 20, "edge_index": [senders, receivers]}


@test
def an_order_is_kept_only_where_it_raises_reuse():
    assert_says(
        explained("", large_graph(200)), "reordered by community", "within 4096 rows go from"
    )
    assert "reordered" not in explained('reorder = "off"', large_graph(200))
    assert_says(explained("", large_graph(1)), "nodes keep their order: no other raises reuse")


def training_groups(layers, data=None):
    text = run(layers, data or node_data(), "--explain", "--epochs", 1).stdout
    return text[text.index("Training step") : text.index("Evaluation")].split("fused over ")


@test
def attention_takes_receivers_and_their_edges_together():
    groups = training_groups("gnn.gat { 4, heads = 3, dropout = 0.5 }, gnn.linear(gnn.classes)")
    forward, backward = (group for group in groups if "nodes and their edges:" in group)
    assert_says(forward, "leaky relu", "softmax over", "dropout", "weighted sum over senders")
    assert_says(backward, "dot product", "softmax's gradient", "sum over incoming edges")


@table({"spread out": (2000, True), "few": (40, False), "one": (1, False)})
def edges_stay_apart_for_the_threads_where_their_receivers_are(receivers, is_joined):
    rng = np.random.default_rng(0)
    edges = [rng.integers(0, 2000, 50000), np.arange(50000) % receivers]
    data = {"x": np.ones((2000, 3), np.float32), "y": np.arange(2000) % 2, "edge_index": edges}
    groups = training_groups("gnn.gat(gnn.classes)", data)
    assert any("and their edges:" in group for group in groups) == is_joined


@test
def the_receivers_gradient_is_stored_by_heads_and_not_widened():
    steps = "".join(training_groups("gnn.gat { 4, heads = 3 }, gnn.linear(gnn.classes)"))
    padded = [line for line in steps.splitlines() if "extend with zeros" in line]
    assert len(padded) == 1 and " x 3," in padded[0], padded


@test
def settings_for_a_gpu_change_nothing_on_the_cpu():
    plan = 'tiling = "on", tile = "16x16", threshold = 1.5, group_size = 64.0, precision = "tf32"'
    data = node_data()
    assert np.array_equal(predict(f"{GCN}, plan = {{ {plan} }}", data), predict(GCN, data))


@table(
    {
        "a misspelt name": ('plan = { tilling = "on" }', "did you mean 'tiling'"),
        "a wrong word": ('plan = { tiling = "yes" }', '"auto", "on" or "off", not "yes"'),
        "a shape without kernels": ('plan = { tile = "32x8" }', '"16x8"'),
        "a small group": ("plan = { group_size = 2 }", "from 8 to 65536"),
        "a fraction": ("plan = { group_size = 16.5 }", "whole number"),
        "two in one": ('plan = { precision = "f32,tiling=on" }', "precision must be"),
        "a table": ("plan = { threshold = {} }", "threshold must be"),
        "no table": ('plan = "on"', "a table, such as"),
        "outside the table": ('tiling = "on"', "belongs in the plan table"),
    }
)
def a_wrong_table_names_its_line(text, message):
    said = run(f"{GCN},\n{text}", node_data(), status=1).stderr
    assert_says(said, "model.lua:2:", message)


@table(
    {
        "an unknown name": ("tiles=on", "choose from tiling, tile,"),
        "no value": ("tiling", "not ''"),
        "a wrong value": ("precision=f16", "not 'f16'"),
        "a negative number": ("threshold=-1", "from 0 to 8"),
    }
)
def a_wrong_list_is_wrong_usage(text, message):
    assert_says(run(GCN, "cora", "--plan", text, status=2).stderr, message)


main()
