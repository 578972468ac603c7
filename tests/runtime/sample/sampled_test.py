"""Training on sampled neighbourhoods, and evaluation layer by layer."""

import os
import shutil

import numpy as np
from harness import (
    CITES,
    ON,
    WRITES,
    assert_close,
    assert_says,
    figures,
    formula,
    gnnrun,
    graph_data,
    main,
    node_data,
    predict,
    run,
    table,
    test,
    trained,
    typed_data,
)


def rich_data(nodes=150):
    rng, data = np.random.default_rng(1), node_data(nodes)
    count = 3 * nodes
    data["edge_index"][:, :4] = [[0, 0, 7, 7], [0, 0, 14, 14]]
    data |= {"edge_weight": rng.random(count) + 0.5, "edge_attr": rng.random((count, 2))}
    data |= {"edge_type": rng.integers(0, 3, count), "train_mask": np.arange(nodes) % 7 == 0}
    return data | {"val_mask": np.arange(nodes) % 7 == 1, "test_mask": np.arange(nodes) % 7 == 2}


def sparse_data():
    x = np.random.default_rng(2).random((150, 200))
    return rich_data() | {"x": (x * (x < 0.03) * 30).astype(np.float32)}


def two(layer, more=""):
    return f"gnn.{layer} {{ 6, {more} }}, gnn.tanh, gnn.{layer} {{ 3, {more} }}"


def fanout(*counts, more="", size=1000):
    return (
        f"sample = {{ fanout = {{ {', '.join(map(str, counts))} }}, {more} }}, batch_size = {size}"
    )


def script(layers, *options):
    """Plain gradient descent, so that a step's change is its gradient."""
    train = ", ".join(["optimizer = gnn.sgd(0.2)", 'select = "last"', *options])
    return f"{layers}, train = {{ {train} }}"


def with_many_types(data):
    return data | {"edge_type": np.arange(len(data["edge_type"])) % 9}


MODELS = {
    "gcn": (two("gcn"), 2),
    "sage": (two("sage"), 2),
    "gat": (two("gat", "heads = 2, concat = false"), 2),
    "gatv2": (two("gatv2"), 2),
    "sage with max": (two("sage", 'aggregate = "max"'), 2),
    "out-degrees": (two("gcn", 'norm = "both", self_loops = false'), 2),
    "rgcn": (two("rgcn"), 2),
    "dropout": ("gnn.dropout(0.3), gnn.gcn(8), gnn.dropout(0.3), gnn.gat { 3, dropout = 0.3 }", 2),
    "gin": ("gnn.gin { gnn.linear(4), train_eps = true }, gnn.tanh, gnn.gin { gnn.linear(3) }", 2),
    "gine": ("gnn.linear(4), gnn.gine { gnn.linear(3) }", 1),
    "edge_conv": ("gnn.edge_conv { gnn.linear(3) }", 1),
    "appnp": ("gnn.linear(3), gnn.appnp { hops = 4 }", 4),
    "sgc": ("gnn.sgc { 3, hops = 3 }", 3),
    "embedding": ("gnn.embedding(4), gnn.sage(3)", 1),
    "jumping": ("gnn.jumping_knowledge { gnn.gcn(4), gnn.sage(4), gnn.gat(4) }, gnn.linear(3)", 3),
    "degrees": (formula("x / (g:degree() + 1)") + ", gnn.sage(3)", 1),
    "transformer": (two("transformer", "edge_features = true"), 2),
    "pna": ("gnn.pna(3)", 1),
    "gated": ("gnn.res_gated(4), gnn.gated_graph { 4, steps = 1 }, gnn.linear(3)", 2),
    "labels": (formula('x:concat(g:targets "train")') + ", gnn.sage(3)", 1),
    "noise": (formula("g.training and x + x:noise() or x") + ", gnn.sage(3)", 1),
    "dropped edges": ("gnn.linear(3), " + formula("g:drop_edges(0.5):mean(g:src(x))"), 1),
    "wide formulas": (
        "gnn.linear(24), gnn.res_gated(24), gnn.gine { gnn.linear(3) }",
        2,
    ),
    "no edges": ("gnn.linear(3)", 0),
}
CASES = {name: (rich_data, *model) for name, model in MODELS.items()}
CASES |= {f"sparse {name}": (sparse_data, *MODELS[name]) for name in ("gcn", "sage", "dropout")}
CASES["typed"] = (
    typed_data,
    "gnn.per_relation(gnn.sage(4)), gnn.tanh, gnn.per_relation(gnn.gat(3))",
    2,
)
CASES["many edge types"] = (lambda: with_many_types(rich_data()), two("rgcn"), 2)
CASES["typed rgcn"] = (typed_data, "gnn.linear(4), " + two("rgcn"), 2)


@table(CASES)
def all_edges_give_the_full_graphs_gradients_and_outputs(make_data, layers, hops):
    results = []
    for options in ((), (fanout(*[-1] * hops),)):
        given = ("--epochs", 2, "--output", "out.npy", *ON)
        weights = trained(script(layers, *options), make_data(), *given)
        results.append(weights | {"output": np.load("out.npy")})
    for name, want in results[0].items():
        assert_close(results[1][name], want, 2e-5)


@table({dtype: (dtype, error) for dtype, error in (("f64", 1e-12), ("bf16", 0.03))})
def other_number_types(dtype, error):
    losses = [
        figures(script(two("sage"), *o), rich_data(), "--epochs", 3, "--dtype", dtype, *ON)["loss"]
        for o in ((), (fanout(-1, -1),))
    ]
    assert_close(losses[1], losses[0], error)


@table({name: (layers,) for name, layers in (("gcn", two("gcn")), ("gat", two("gat")))})
def evaluation_ignores_the_fanout(layers):
    data = rich_data()
    weights = trained(script(layers, fanout(1, 1, size=8)), data, "--epochs", 2, *ON)
    want = predict(layers, data, weights=weights)
    assert_close(predict(script(layers, fanout(1, 1)), data, *ON, weights=weights), want)
    given = ("--epochs", 0, "--load", "given.safetensors")
    sampled = figures(script(layers, fanout(1, 1)), data, *given, *ON)
    for part in ("val", "test"):
        right = (want.argmax(1) == data["y"])[data[f"{part}_mask"]]
        assert_close(sampled[f"{part}_accuracy"], right.mean())


@test
def evaluation_takes_many_chunks():
    data, layers = node_data(nodes=1500), "gnn.sage(4000), gnn.relu, gnn.gcn(3)"
    if ON[1] != "cpu":
        data = node_data(nodes=600)
    assert_close(predict(script(layers, fanout(1, 1)), data, *ON), predict(layers, data), 1e-4)


@test
def batch_norm_trains_on_the_samples_rows():
    data, layers = rich_data(), "gnn.sage(6), gnn.batch_norm {}, gnn.relu, gnn.sage(3)"
    given = ("--epochs", 3, "--output", "sampled.npy", *ON)
    weights = trained(script(layers, fanout(2, 2, size=8)), data, *given)
    assert weights["1.num_batches_tracked"] == 9 and weights["1.running_mean"].all()
    assert_close(np.load("sampled.npy"), predict(layers, data, weights=weights))


@table(
    {
        "sum": ("g:sum(g:src(x))",),
        "mean": ("g:mean(g:src(x))",),
        "norm": ('g:sum(g:norm "both" * g:src(x))',),
        "loops": ("(function(l) return l:sum(l:norm() * l:src(x)) end)(g:with_self_loops())",),
        "softmax": ("g:sum(g:softmax(g:src(x) * 0) * g:src(x))",),
    }
)
def a_sampled_sum_is_unbiased(text):
    """Outputs are far above their targets, so the mean error is linear in them."""
    rng = np.random.default_rng(0)
    data = {"x": rng.random((3000, 1)) + 1, "y": np.full(3000, -0.5), "train_mask": [True] * 3000}
    data["edge_index"] = rng.integers(0, 3000, (2, 30000))
    layer, loss = formula(f'{text} + p:weight("b", {{ 1 }}, "zeros")'), 'loss = "mae"'
    full, sampled = (
        figures(script(layer, loss, *o), data, "--epochs", 1, *ON)["loss"] - 0.5
        for o in ((), (fanout(2, size=3000),))
    )
    assert 1e-6 < abs(sampled / full - 1) < 0.01


@table({"default": ("", 1), "1": ("fill = 1", 1), "0": ("fill = 0", 0)})
def a_relation_without_a_mask_trains_by_its_fill(fill, is_drawn):
    data = typed_data() | {f"{CITES}/edge_mask": np.arange(35) % 2}
    text = script("gnn.per_relation(gnn.sage(3))", fanout(-1, more=f'by = "edge_mask", {fill}'))
    before, after = (trained(text, data, "--epochs", epochs, *ON) for epochs in (0, 1))
    for relation, want in ((WRITES, is_drawn), (CITES, 1)):
        name = f"0.convs.<{relation.replace('/', '___')}>.lin_l.weight"
        assert (before[name] != after[name]).any() == want
    assert_says(run(text, data, "--epochs", 0).stderr, f"filled with {is_drawn}: {WRITES}")


@test
def threads_and_resuming_change_no_bit():
    data, text = node_data(nodes=2000), script(two("sage"), fanout(2, 2, size=600))
    want = trained(text, data, "--epochs", 3, "--threads", 1, *ON)
    run(text, data, "--epochs", 1, "--checkpoint", "state", *ON)
    for given in (("--threads", 2), ("--threads", 5), ("--resume", "state")):
        got = trained(text, data, "--epochs", 3, *given, *ON)
        assert all(np.array_equal(got[name], want[name]) for name in want)


@test
def it_learns_and_reports():
    text = two("sage") + f", train = {{ epochs = 10, {fanout(2, 2, size=32)} }}"
    given = ("--explain", "--profile", "--report", "run.html", *ON)
    assert figures(text, node_data(nodes=200), *given)["test_accuracy"] > 0.7


@table(
    {
        "a narrow file": (node_data(300, 5), two("sage")),
        "whole vectors": (node_data(300, 32), two("sage")),
        "typed": (typed_data(), CASES["typed"][1]),
    }
)
def mapped_features_give_the_same_results(data, layers):
    text = script(layers, fanout(2, 2, size=50))
    np.savez("packed.npz", **data)
    shutil.unpack_archive("packed.npz", "folder", "zip")
    outputs = []
    for given in ((), ("--map-features",)):
        environment = os.environ | {"TMPDIR": "."}
        run(text, "folder", "--epochs", 2, "--output", "out.npy", *given, *ON, env=environment)
        outputs.append(np.load("out.npy"))
    assert_close(*outputs)
    assert not [name for name in os.listdir() if name.startswith("gnnrun-")]
    assert_says(gnnrun("info", "packed.npz", "--map-features", status=1).stderr, "unzip")


@table(
    {
        "too few counts": (script(two("gcn"), fanout(5)), "looks 2 hops"),
        "a negative count": (script(two("gcn"), fanout(5, -2)), "-1 for all"),
        "an unknown option": (script(two("gcn"), fanout(5, 5, more="fil = 1")), "'fill'"),
        "no mask": (
            script(two("gcn"), fanout(5, 5, more='by = "edge_mask"')),
            "no array edge_mask",
        ),
        "nothing to fill": (script(two("gcn"), fanout(5, 5, more="fill = 0")), "fill needs"),
        "no fanout": (script(two("gcn"), "batch_size = 5"), "add sample"),
        "all rows": (
            script("gnn.linear(3), " + formula("x - x:mean_rows()"), fanout()),
            "all rows",
        ),
        "all pairs": (script("gnn.linear(3), gnn.gps {}", fanout()), "g:complete"),
        "a shuffle": (
            script("gnn.linear(3), " + formula("x:shuffle_rows()"), fanout()),
            "graph at once",
        ),
        "an own loop": (f"gnn.gcn(3), train = {{ loop = print, {fanout(1)} }}", "sample"),
    }
)
def mistakes_are_named(text, cause):
    assert_says(run(text, node_data(), status=1).stderr, cause)


@test
def targets_on_graphs_are_refused():
    text = script('gnn.gcn(2), gnn.pool "sum"', fanout(1))
    assert_says(run(text, graph_data(), status=1).stderr, "targets on nodes")


main()
