"""Several ranks give the results of one process."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from graphs import (
    clustered,
    masked_typed,
    part_of_node,
    partition,
    with_attributes,
    with_sparse_features,
)
from harness import (
    CITES,
    GNNRUN,
    ON,
    ROOT,
    WRITES,
    Skip,
    assert_close,
    assert_says,
    figures,
    formula,
    graph_data,
    launcher,
    looped,
    main,
    printed,
    run,
    table,
    test,
)

MODELS = {
    "GCN": "gnn.dropout(0.5), gnn.gcn(16), gnn.relu, gnn.dropout(0.5), gnn.gcn(3)",
    "GIN": "gnn.gin { gnn.mlp { 16, 16 } }, gnn.dropout(0.5), gnn.gin { gnn.mlp { 8, 3 } }",
    "GAT": "gnn.dropout(0.4), gnn.gat { 4, heads = 4, dropout = 0.4 }, gnn.elu, "
    "gnn.gat { 3, dropout = 0.4 }",
}
EVERY_LOSS = """local step = run:compile(function(g, x) return run:loss(run.model(g, x)) end,
  { optimizer = gnn.adam(0.01) })
for _ = 1, 20 do show(step()) end"""


def train_only_outside_part_0(data, folder):
    data["train_mask"] &= part_of_node(folder) != 0
    nodes = dict(np.load(f"{folder}/nodes.npz"))
    assert nodes["train_mask"].sum() > data["train_mask"].sum() > 5
    np.savez(f"{folder}/nodes.npz", **nodes | {"train_mask": data["train_mask"]})


@table(
    {
        f"{model}, {graph}, {ranks} ranks": (MODELS[model], graph, ranks)
        for model in MODELS
        for graph in ("undirected", "directed", "a part that does not train")
        for ranks in (1, 2, 4)
        if ranks > 1 or "part" not in graph
    },
    one_in=7,
)
def twenty_losses_are_those_of_one_process(layers, graph, ranks):
    data = clustered(directed=graph == "directed")
    partition(data, ranks)
    if "part" in graph:
        train_only_outside_part_0(data, "parts")
    want = printed(looped(layers, EVERY_LOSS), data, *ON)
    assert len(want) == 20 and want[-1] < want[0]
    got = printed(looped(layers, EVERY_LOSS), "parts", *ON, ranks=ranks)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4)
    want = figures(layers, data, "--epochs", 20, *ON)["loss"]
    assert abs(figures(layers, "parts", "--epochs", 20, *ON, ranks=ranks)["loss"] - want) < 1e-4


def outcome(script, data, *arguments, ranks=0):
    done = run(script, data, "--json", "--output", "out.npy", *ON, *arguments, ranks=ranks)
    assert (f"ranks: {ranks}," in done.stderr) == (ranks > 0)
    (line,) = done.stdout.splitlines()
    scores = re.findall(r'"(?:loss|val_metric|test_metric)":([-\d.e]+)', line)
    return np.concatenate([np.array(scores, float), np.load("out.npy").ravel()])


def model(name):
    return (ROOT / "models" / f"{name}.lua").read_text()


def sampled(layers, more="", task=""):
    sample = f"sample = {{ fanout = {{ 3, 2 }}, {more} }}"
    return f"{layers}, train = {{ {task} batch_size = 20, {sample} }}"


def between(text):
    return f"gnn.linear(6), gnn.tanh, {formula(text)}, gnn.linear(3)"


RICH = with_attributes(clustered(directed=True))
SAGE = "gnn.sage(8), gnn.relu, gnn.dropout(0.3), gnn.sage(3)"
TYPED = "gnn.per_relation(gnn.sage(6)), gnn.relu, gnn.per_relation(gnn.sage(3))"
LINKS = f'task = "link", link = {{ relation = "{CITES}" }},'
SPARSE = """train = { task = "link", loss = "bpr", metric = "ndcg@10", batch_size = 64, clip = 0.1,
  optimizer = gnn.adam { lr = 0.01, sparse = true } }"""


def with_edge_types(data):
    return data | {"edge_type": data["edge_index"].sum(0) % 3}


BRANCHES = """local branches = {}
for name in ("abcdef"):gmatch "." do branches[name] = gnn.gcn { 3, name = name } end
return gnn.model { function(g, x)
  local sum = 0
  for _, branch in pairs(branches) do sum = sum + branch(g, x):dropout(0.3) end
  return sum
end }"""
OWN_LOSS = """loss = function(out, y) return ((out - y) ^ 2):sum() end, clip = 0.01,
  optimizer = gnn.sgd { lr = 5, groups = { ["*.bias"] = { lr = 1 } } }"""
ON_ANY_PART = {
    "a reversed graph": "g:reverse():sum(g:reverse():norm 'sym' * g:dst(x))",
    "learned weights": "g:sum(g:with_weights(g:src(x):dot(g:dst(x)):sigmoid()):norm() * g:src(x))",
    "dropped edges": "g:drop_edges(0.4):with_self_loops():degree() * x",
    "noise": "x + x:noise()",
    "the training labels": "x:concat(g:sum(g:src(g:targets 'train')))",
    "an outer sum": "x:linear(x:outer_sum(x)) / 100",
    "unpooling": "x - g:unpool(g:pool(x, 'mean'))",
}
CASES = {
    "weighted edges": (
        "gnn.gcn { 8, norm = 'both' }, gnn.relu, gnn.gcn { 3, norm = 'left' }",
        RICH,
    ),
    "sparse features": (model("gcn"), with_sparse_features(clustered())),
    "batch norm": ("gnn.gcn(8), gnn.batch_norm(), gnn.relu, gnn.gcn(3)", RICH),
    "edge features": (between("g:sum(g:src(x) * g:edge_features():sum())"), RICH),
    "edge types": (model("rgcn"), RICH),
    "many edge types": (
        model("rgcn"),
        RICH | {"edge_type": np.arange(len(RICH["edge_type"])) % 40},
    ),
    "wide formulas": (
        "gnn.linear(24), gnn.res_gated(24), gnn.gine { gnn.linear(3) }",
        RICH,
    ),
    "GATv2": (model("gatv2"), RICH),
    "a maximum": (between("g:max(g:src(x) - g:dst(x))"), RICH),
    "a softmax by sender": (between("g:sum(g:softmax(g:dst(x), 'sender') * g:src(x))"), RICH),
    "node types": (model("typed"), masked_typed()),
    "a set of graphs": (model("gin"), graph_data(graphs=70)),
    "samples": (sampled(SAGE), RICH),
    "samples by probability": (sampled(SAGE, "by = 'edge_prob'"), RICH),
    "typed samples": (sampled(TYPED, "by = 'edge_mask', fill = 0"), masked_typed()),
    "links": (model("link"), clustered()),
    "a recommender on the whole graph": (model("lightgcn"), clustered()),
    "triples against all candidates": (model("knowledge"), with_edge_types(clustered())),
    "sparse updates": (f"gnn.embedding(6), gnn.sage(6), gnn.link 'dot', {SPARSE}", clustered()),
    "sampled links": (
        sampled(f"{TYPED}, gnn.link 'dot'", "by = 'edge_mask'", LINKS),
        masked_typed(),
    ),
    **{name: (between(text), RICH) for name, text in ON_ANY_PART.items()},
    "an own loss, clipping and groups": (f"gnn.gcn(3), train = {{ {OWN_LOSS} }}", RICH),
    "a gradient penalty": (between("x + gnn.gradient(g:sum(g:src(x) * g:dst(x)):sin(), x)"), RICH),
    "all pairs in batches": (
        "gnn.linear(4), gnn.gps { gnn.gcn(4) }, gnn.graph_norm(), gnn.set2set { steps = 2 }, "
        "gnn.linear(2), train = { batch_size = 8 }",
        graph_data(),
    ),
    "layers in the order of pairs": (BRANCHES, RICH),
    "a rank without nodes": (
        "gnn.gin { gnn.mlp { 4, 4 } }, gnn.pool 'mean', gnn.linear(2), train = { batch_size = 2 }",
        graph_data(graphs=10),
    ),
}


@table(
    {
        "a shuffle": ("x:shuffle_rows()", "cannot run on ranks"),
        "all pairs": ("g:complete():max(g:complete():src(x))", "cannot share one"),
        "a reversed maximum": ("g:reverse():max(g:dst(x))", "no max or min"),
    }
)
def what_needs_one_process_is_refused(text, reason):
    assert_says(run(between(text), RICH, ranks=2, status=1).stderr, reason)


@test
def scores_and_outputs_come_from_each_ranks_own_card():
    if ON[1] != "cuda":
        raise Skip("this is for the emulator")
    cards = os.environ | {"GNNRUN_EMULATOR_CARDS": "2"}
    script = "gnn.gcn(gnn.classes)"
    logged = 'GNNRUN_EMULATOR_LOG=log$OMPI_COMM_WORLD_RANK exec "$@"'
    run(script, RICH, "--epochs", 0)  # writes the files
    command = ["sh", "-c", logged, "sh", GNNRUN, "model.lua", "--dataset", "data.npz", *ON]
    subprocess.run([*launcher(3), *command, "--epochs", "1", "-q"], env=cards, check=True)
    for rank in range(3):
        assert set(re.findall(r"on card (\d)", Path(f"log{rank}").read_text())) == {str(rank % 2)}


@table(CASES, one_in=3)
def scores_and_outputs_are_those_of_one_process(script, data):
    """In float64, since Adam makes much of the rounding in a gradient that should be 0."""
    arguments = ("--epochs", 3, "--dtype", "f64")
    partition(data, 5, *arguments[2:])
    want = outcome(script, "data.npz", *arguments)
    assert_close(outcome(script, "parts", *arguments, ranks=3), want, 1e-6)
    assert_close(outcome(script, "data.npz", *arguments, ranks=2), want, 1e-6)


@table(
    {
        "bfloat16": (("--dtype", "bf16"), 0.03),
        "no passes": (("--skip-passes", "all"), 1e-4),
        "reordered": (("--plan", "reorder=community"), 1e-4),
        "threads": (("--threads", 3), 1e-4),
        "changed edges": (("--mirror", "--merge", "--features", "degree"), 1e-4),
        "folds": (("--folds", 3), 1e-4),
    }
)
def options_work_on_ranks(arguments, tolerance):
    partition(clustered(3000, directed=True), 2)
    arguments += ("--epochs", 2)
    want = outcome(MODELS["GCN"], "data.npz", *arguments)
    assert_close(outcome(MODELS["GCN"], "parts", *arguments, ranks=2), want, tolerance)


@test
def degrees_that_a_partition_made_do_not_count_held_out_links():
    partition(clustered(), 2, "--features", "degree")
    want = outcome(model("link"), "data.npz", "--epochs", 2, "--features", "degree")
    assert_close(outcome(model("link"), "parts", "--epochs", 2, ranks=2), want, 1e-3)


@test
def ranks_exchange_only_the_rows_of_an_embedding_that_a_batch_reads():
    def megabytes(nodes):
        data = {"edge_index": clustered()["edge_index"], "num_nodes": nodes}
        said = run(f"gnn.embedding(64), gnn.link 'dot', {SPARSE}", data, "--epochs", 1, ranks=2)
        return float(re.search(r"exchanged: (\S+) MB", said.stderr)[1])

    assert megabytes(24000) < 1.5 * megabytes(2400)


@test
def a_rank_needs_only_its_own_part():
    partition(clustered(), 2)
    want = figures(MODELS["GCN"], "data.npz", "--epochs", 3, *ON)["loss"]
    commands = []
    for rank in range(2):
        Path(f"at-{rank}").mkdir()
        for name in ("gnnrun-partition.npz", "nodes.npz", f"part-{rank}.npz"):
            Path(f"at-{rank}", name).hardlink_to(f"parts/{name}")
        commands += [":", "-n", "1", GNNRUN, "model.lua", "--dataset", f"at-{rank}"]
        commands += ["--epochs", "3", "--json", *ON]
    done = subprocess.run([*launcher(1), *commands[3:]], capture_output=True, text=True, check=True)
    assert_close(float(re.search(r'"loss":([\d.]+)', done.stdout)[1]), want)


@test
def the_narrower_side_is_exchanged_and_its_bytes_are_told():
    data = clustered() | {"train_mask": np.ones(240, bool)}
    del data["val_mask"], data["test_mask"]
    halo = sum(part["halo"] for part in partition(data, 2)["parts"])
    layers = "gnn.linear(64), gnn.relu, gnn.gcn(16), gnn.relu, gnn.gcn(64), gnn.relu, gnn.linear(3)"
    done = run(layers, "parts", "--epochs", 2, "--explain", *ON, ranks=2)
    assert re.findall(r"(?:exchange|return) the halo.* x (\d+)", done.stdout) == ["16"] * 6
    weights = int(re.search(r"parameters +(\d+)", done.stdout)[1])
    told = float(re.search(r"exchanged: (\S+) MB", done.stderr)[1]) * 1e6
    assert 1 <= told / (4 * halo * 16 * 4 + 2 * weights * 4) * 1.001 < 1.15


def drawn(dataset, fill, ranks):
    program = Path(GNNRUN).parent / "tests/edge_loader"
    subprocess.run([*launcher(ranks), program, dataset, str(fill), "drawn"], check=True)
    return [Path(f"drawn-{rank}").read_text().splitlines() for rank in range(ranks or 1)]


@table({"fill 1": (1,), "fill 0": (0,)})
def the_edge_loader_draws_what_one_process_draws(fill):
    partition(masked_typed(), 2)
    (want,) = drawn("data.npz", fill, 0)
    assert len(want) > 1000 and any(WRITES in line for line in want) == fill
    for dataset in ("parts", "data.npz"):
        first, second = drawn(dataset, fill, 2)
        assert min(len(first), len(second)) > len(want) / 4
        assert sorted(first + second) == sorted(want)
    script = sampled(f"{TYPED}, gnn.link 'dot'", f"by = 'edge_mask', fill = {fill}", LINKS)
    want = outcome(script, "data.npz", "--epochs", 2)
    assert_close(outcome(script, "parts", "--epochs", 2, ranks=2), want, 1e-3)
    assert_says(run(script, "parts", "--epochs", 0, ranks=2).stderr, f"with {fill}: {WRITES}")


main()
