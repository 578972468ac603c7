"""--device cuda as users run it. The library path leads to the emulator, or to a real module."""

import json
import os
from pathlib import Path

import numpy as np
from harness import (
    Skip,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    graph_data,
    main,
    node_data,
    predict,
    run,
    shared_file,
    slow_test,
    table,
    test,
    trained,
)

CUDA = ("--device", "cuda")
GCN = "gnn.dropout(0.2), gnn.gcn(16), gnn.relu, gnn.dropout(0.5), gnn.gcn(gnn.classes)"
WEIGHTED_SUM = "function(g, x) return g:sum(g:weights() * g:src(x)) end"
DOTS = "function(g, x) return g:sum((g:dst(x) * g:src(x)):sum()) end"
PLANS = ["tiling=off", "tiling=on", "tiling=on,tile=16x8", "tiling=on,tile=16x16,group_size=8"]


def weighted_graph(nodes, width, edges=600):
    rng = np.random.default_rng(nodes + width)
    return {
        "x": rng.standard_normal((nodes, width)).astype(np.float32),
        "edge_index": rng.integers(0, nodes, (2, edges)),
        "edge_weight": rng.uniform(0.1, 2, edges).astype(np.float32),
    }


def check_sums_and_dots(data):
    x, (senders, receivers) = data["x"].astype(float), data["edge_index"]
    sums, dots = np.zeros_like(x), np.zeros(len(x))
    with np.errstate(invalid="ignore"):
        np.add.at(sums, receivers, data["edge_weight"][:, None] * x[senders])
        np.add.at(dots, receivers, (x[receivers] * x[senders]).sum(1))
    for plan in PLANS:
        for script, want in ((WEIGHTED_SUM, sums), (DOTS, dots[:, None])):
            got = predict(script, data, *CUDA, "--plan", plan)
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-4, err_msg=plan)


# ---- Where published tile kernels go wrong ----


@table({f"width {width}": (width,) for width in [1, 7, 16, 24, 128, 130, 300]})
def any_width_works(width):
    check_sums_and_dots(weighted_graph(37, width))


@table({f"{nodes} nodes": (nodes,) for nodes in [1, 15, 16, 17, 64]})
def any_node_count_works(nodes):
    check_sums_and_dots(weighted_graph(nodes, 20, 5 * nodes))


@table({"a window": (range(16, 32),), "the last node": ([47],), "every node": (range(48),)})
def rows_may_lack_edges(nodes):
    data = weighted_graph(48, 20)
    kept = ~np.isin(data["edge_index"], nodes).any(0)
    data["edge_index"], data["edge_weight"] = data["edge_index"][:, kept], data["edge_weight"][kept]
    check_sums_and_dots(data)


@test
def an_infinite_feature_reaches_only_its_neighbours():
    data = weighted_graph(32, 20, 100)
    data["x"][data["edge_index"][0, 0], 3] = np.inf
    check_sums_and_dots(data)
    got = predict(WEIGHTED_SUM, data, *CUDA, "--plan", "tiling=on")
    assert 0 < np.isinf(got).sum() < 8 and not np.isnan(got).any()


@table({plan: (plan,) for plan in PLANS})
def the_gradient_follows_a_directed_graph_backwards(plan):
    data = weighted_graph(40, 17) | {"y": np.full((40, 17), 0.5), "train_mask": np.ones(40, bool)}
    layer = 'gnn.layer(function(p, g, x) return x * p:weight("w", { x.width }, 1) end) {}'
    settings = "epochs = 1, optimizer = gnn.sgd(1), standardize = false"
    script = f"{layer}, {WEIGHTED_SUM}, train = {{ {settings} }}"
    matrix = np.zeros((40, 40))
    np.add.at(matrix, tuple(data["edge_index"][::-1]), data["edge_weight"])
    slope = matrix.T @ (2 * (matrix @ data["x"] - 0.5) / (40 * 17))
    weights = trained(script, data, *CUDA, "--plan", plan)
    assert_close(weights["0.w"], 1 - (slope * data["x"]).sum(0))


@test
def plain_tf32_is_asked_for():
    data = weighted_graph(64, 32)
    exact = predict(WEIGHTED_SUM, data)

    def error(plan):
        got = predict(f"{WEIGHTED_SUM}, plan = {{ {plan} }}", data, *CUDA)
        return np.linalg.norm(got - exact) / np.linalg.norm(exact)

    assert error("tiling = true") < 1e-6
    assert 1e-5 < error('tiling = true, precision = "tf32"') < 1e-3


# ---- The same results as on the CPU ----

LEARNED_FACTORS = """gnn.linear(16), function(g, x)
  return g:sum((g:dst(x) * g:src(x)):sum():sigmoid() * g:src(x))
end, gnn.linear(gnn.classes), plan = { tiling = "on" }"""
DRAWN_FACTORS = """gnn.linear(16), gnn.layer(function(p, g, x)
  return g:sum(p:buffer("scale", {}, { uniform = 1 }) * g:norm("sym") * g:src(x))
end) {}, gnn.linear(gnn.classes), plan = { tiling = "on" }"""
# Not Adam, which would blow up the rounding in the zero gradient of a bias before batch norm.
POOLED = """gnn.gin { gnn.mlp { 8, 8 } }, gnn.batch_norm(), gnn.pool "max", gnn.linear(gnn.classes),
train = { batch_size = 7, optimizer = gnn.sgd { 0.05, momentum = 0.9 } }"""


def several_labels():
    data = node_data()
    return data | {"y": data["x"] > 0}


def with_gaps(data):
    y = data["y"].astype(np.float32)
    y[::3, 0] = np.nan
    return data | {"y": y}


def labels_with_gaps():
    return with_gaps(several_labels())


def amounts_with_gaps():
    return with_gaps(regression())


def regression():
    data = node_data()
    return data | {"y": data["x"][:, :2] + 0.5}


@table(
    {
        "dropout and the best epoch": (GCN, node_data),
        "runs and folds": (GCN, node_data, "--runs", 2, "--folds", 3),
        "sparse features": (GCN, lambda: "cora"),
        "factors that learn": (LEARNED_FACTORS, node_data),
        "fixed factors that each run draws anew": (DRAWN_FACTORS, node_data, "--runs", 3),
        "batches of graphs": (POOLED, graph_data),
        "a schedule": (f"{GCN}, train = {{ schedule = gnn.step_decay(2) }}", node_data),
        "squared errors": (f'{GCN}, train = {{ select = "loss" }}', regression),
        "absolute errors": (f'{GCN}, train = {{ loss = "mae" }}', regression),
        "several labels": (f'{GCN}, train = {{ metric = "roc_auc" }}', several_labels),
        "attention": ("gnn.gat { 4, heads = 2, dropout = 0.3 }, gnn.gatv2(3)", node_data),
        "products by cuBLAS": (GCN, node_data, "--plan", "products=cublas"),
        "labels with gaps": (GCN, labels_with_gaps),
        "amounts with gaps": (GCN, amounts_with_gaps),
        "a profile": (GCN, node_data, "--profile"),
    }
)
def training_agrees_with_the_cpu(script, make_data, *options):
    results, outputs = [], []
    for device in ("cpu", "cuda"):
        arguments = ("--epochs", 6, "--output", "out.npy", "--device", device, *options)
        results.append(figures(script, make_data(), *arguments))
        outputs.append(np.load("out.npy"))
        assert results[-1].pop("device") == device and results[-1].pop("epoch_ms") > 0
    assert_close(*outputs, 2e-3)
    for key, want in results[0].items():
        assert results[1][key] == want or abs(results[1][key] - want) < 3e-3, key


@test
def a_nan_output_is_not_scored():
    script = "gnn.linear(gnn.classes), function(g, x) return x:log() end"
    assert_says(run(script, node_data(), *CUDA, "--epochs", 0, status=1).stderr, "is NaN")


@test
def a_seed_gives_the_same_bits_in_any_order_of_threads():
    data, outputs = node_data(300), []
    data["edge_index"][1, ::3] = 0
    for order in ("forward", "reverse", "shuffled"):
        environment = os.environ | {"GNNRUN_EMULATOR_ORDER": order}
        run(LEARNED_FACTORS, data, *CUDA, "--epochs", 3, "--output", "out.npy", env=environment)
        outputs.append(Path("out.npy").read_bytes())
    assert len(set(outputs)) == 1


@test
def bench_times_every_kernel():
    np.savez("graph.npz", **weighted_graph(30, 1))
    line = json.loads(gnnrun("bench", "graph.npz", "--widths", 20, *CUDA, "--json").stdout)
    assert line.pop("device") == "cuda" and line["dot_ms"] and all(t > 0 for t in line.values())


# ---- The planner ----


def explained(data, *options, script="gnn.gcn(16)"):
    return run(script, data, *CUDA, "--explain", "--epochs", 0, *options).stdout


@test
def cora_stays_on_cuda_cores():
    plan = explained("cora")
    assert_says(plan, "no tiles: the density is", "CUDA cores: 13264 entries")
    assert "Tensor Cores" not in plan


@slow_test
def the_dense_windows_of_ddi_get_tiles():
    edges = np.loadtxt(shared_file("ogb/ogbl_ddi/raw/edge.csv.gz"), np.int32, delimiter=",").T
    plan = explained({"edge_index": np.hstack([edges, edges[::-1]])}, "--features", "random:16")
    assert_says(plan, "Tensor Cores: 8x8 tiles", "CUDA cores:", "reordered by degree")


def cliques_among_paths():
    """Half of the nodes are in cliques, which the numbering hides."""
    ids = np.random.default_rng(0).permutation(1600)
    cliques = [(a, b) for a in range(800) for b in range(a // 40 * 40, a // 40 * 40 + 40)]
    edges = ids[np.array(cliques + [(a, a + 1) for a in range(800, 1599)]).T]
    return weighted_graph(1600, 16, edges.shape[1]) | {"edge_index": edges}


@test
def each_window_goes_its_own_way():
    data = cliques_among_paths()
    plan = explained(data, script=WEIGHTED_SUM)
    assert_says(plan, "reordered by community", "Tensor Cores: 8x8 tiles", "CUDA cores:")
    assert_close(predict(WEIGHTED_SUM, data, *CUDA), predict(WEIGHTED_SUM, data), 1e-4)


@table(
    {
        "no reordering": ("reorder = false", "no tiles: the density is"),
        "no tiling": ('tiling = "off"', 'no tiles: the plan says tiling = "off"'),
        "all tiles": ('tiling = "on", tile = "16x8"', "16x8 tiles in 100 of 100 windows"),
        "a threshold": ("threshold = 0.5", "(the threshold is 0.5)"),
        "a group size": ("tiling = false, group_size = 16", "800 long rows are cut into"),
        "precision": ('precision = "tf32"', "with tf32 products"),
    }
)
def a_script_overrides_the_planner(plan, words):
    script = f"{WEIGHTED_SUM}, plan = {{ {plan} }}"
    assert_says(explained(cliques_among_paths(), script=script), words)


# ---- What only the emulator can tell ----


def emulated(*options, status=0, **variables):
    if "the emulator" not in explained(node_data()):
        raise Skip("this is a real GPU")
    environment = os.environ | {f"GNNRUN_EMULATOR_{k}": str(v) for k, v in variables.items()}
    return run(GCN, node_data(), *CUDA, *options, status=status, env=environment)


def calls(*options):
    emulated(*options, LOG="log")
    return Path("log").read_text().splitlines()


@test
def tiling_decides_whether_tensor_cores_run():
    assert "mma" in calls("--epochs", 1, "--plan", "tiling=on")
    assert "mma" not in calls("--epochs", 1, "--plan", "tiling=off")


@test
def ranges_have_the_names_of_the_script():
    log = "\n".join(calls("--epochs", 1))
    assert_says(log, "range model.lua:1 gcn: weighted sum over senders + add\n", "gradient: ")
    assert log.count("range ") == log.count("\nend")


@test
def too_little_memory_fails_the_run():
    said = emulated(MEMORY=4 << 20, status=1).stderr
    assert_says(said, "the GPU is out of memory: 0.00419 GB more are needed", "0.00419 GB are free")


@slow_test
def any_call_may_fail():
    """Each gives a message and frees all, or the emulator aborts. Only a last wait goes unseen."""
    emulated("--epochs", 0)
    statuses = []
    while statuses[-12:] != [0] * 12:
        environment = os.environ | {"GNNRUN_EMULATOR_FAIL": str(len(statuses) + 1)}
        arguments = (
            "--epochs",
            2,
            "--plan",
            "tiling=on,products=cublas",
            "--output",
            "out.npy",
            *CUDA,
        )
        done = run("gnn.gcn(3)", node_data(9), *arguments, status=None, env=environment)
        assert done.returncode == 0 or "the GPU" in done.stderr or "cuBLAS" in done.stderr
        statuses.append(done.returncode)
    assert set(statuses) == {0, 1} and statuses.count(1) > 80 and statuses.count(0) <= 14


@table({name: (name,) for name in ["cuda:", "cuda:-1", "cuda:1x", "cuda0", "cuda:99999999999"]})
def a_card_is_named_by_its_number(device):
    assert_says(run(GCN, node_data(), "--device", device, status=2).stderr, "cuda:N")


@test
def a_number_chooses_the_card():
    assert_says(emulated("--device", "cuda:2", "--explain", CARDS=3).stdout, "card 2")


@test
def a_hidden_gpu_fails_the_run():
    done = run(GCN, "cora", *CUDA, status=1, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert_says(done.stderr, "finds no GPU")


main()
