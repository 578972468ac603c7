"""Link prediction: the split, what message passing may see, the decoders and the metrics."""

import re

import numpy as np
from harness import (
    ON,
    ROOT,
    WRITES,
    Skip,
    assert_close,
    assert_says,
    figures,
    graph_data,
    main,
    node_data,
    predict,
    run,
    table,
    test,
    typed_data,
)


def script(layers, more=""):
    return f'{layers}, train = {{ task = "link", {more} }}'


def mirrored(edges):
    return np.concatenate([edges, edges[::-1]], axis=1)


def one_hot_graph(nodes=64, mirror=True):
    """Some edges are repeated, and some run both ways."""
    edges = np.random.default_rng(0).integers(0, nodes, (2, 3 * nodes))
    edges = edges[:, edges[0] != edges[1]]
    edges = np.concatenate([edges, edges[:, :20], edges[::-1, 10:40]], axis=1)
    return {
        "x": np.eye(nodes, dtype=np.float32),
        "edge_index": mirrored(edges) if mirror else edges,
    }


# Scores a pair by the messages between its two nodes, so any that leaks moves the loss off log 2.
SPY = """gnn.layer(function(p, g, x)
  local heard, pairs = g:sum(g:src(x)), g:pairs()
  local seen = pairs:dst(heard):dot(pairs:src(x)) + pairs:src(heard):dot(pairs:dst(x))
  return seen * p:weight("w", { 1 }, 10)
end) {}"""


@table(
    {
        f"{name}, {'undirected' if mirror else 'directed'}": (more, mirror)
        for name, more in (
            ("all edges", ""),
            ("samples", "sample = { fanout = { 3 }, replace = true }"),
        )
        for mirror in (True, False)
    }
)
def no_scored_edge_carries_a_message(more, mirror):
    text = script(SPY, f"batch_size = 16, link = {{ val = 0.2, test = 0.3 }}, {more}")
    got = figures(text, one_hot_graph(mirror=mirror), "--epochs", 3, *ON)
    assert_close(got["loss"], np.log(2), 1e-6)
    assert got["val_metric"] == got["test_metric"] == 0.5


@test
def only_training_edges_are_left():
    data = one_hot_graph()
    text = script("function(g, x) return g:sum(g:src(x)) end, gnn.link {}")
    heard, edges = predict(text, data, *ON), data["edge_index"]
    counts = np.zeros((64, 64))
    np.add.at(counts, (edges[1], edges[0]), 1)
    assert np.array_equal(heard, heard.T) and np.array_equal(heard, counts * (heard > 0))
    links, said = (counts > 0).sum() // 2, run(text, data, "--epochs", 0).stderr
    train, val, test = map(int, re.search(r"(\d+) train, (\d+) val, (\d+) test", said).groups())
    assert (val, test, train) == (links // 20, links // 10, links - val - test)
    assert (heard > 0).sum() == 2 * train
    assert not np.array_equal(predict(text, data, "--split-seed", 1), heard)


@test
def the_reverse_relation_is_hidden_too():
    edges = np.unique(np.random.default_rng(0).integers(0, 30, (2, 200)), axis=1)
    data = {"a/x": np.eye(30), "b/x": np.eye(30)}
    data |= {"a/likes/b/edge_index": edges, "b/liked_by/a/edge_index": edges[::-1]}
    spy = """gnn.layer(function(p, g, x)
      local forth, back, pairs = g:relation "likes", g:relation "liked_by", g:pairs()
      return (pairs:dst(forth:sum(forth:src(x))):dot(pairs:src(x))
        + pairs:src(back:sum(back:src(x))):dot(pairs:dst(x))) * p:weight("w", { 1 }, 10)
    end) {}"""
    got = figures(
        script(spy, 'batch_size = 20, link = { relation = "likes" }'), data, "--epochs", 2, *ON
    )
    assert_close(got["loss"], np.log(2), 1e-6)
    assert got["val_metric"] == got["test_metric"] == 0.5


@table(
    {
        "by the script": ('data = { features = "degree" }',),
        "by option": ("", "--features", "degree"),
    }
)
def degree_features_count_training_edges(data, *given):
    text = script("gnn.link {}") + f", {data}"
    heard = script("function(g, x) return g:degree() end, gnn.link {}")
    got, want = predict(text, one_hot_graph(), *given), predict(heard, one_hot_graph())
    assert np.array_equal(got.argmax(1), want.ravel())


@test
def negatives_stay_within_their_graph():
    data = graph_data(size=8)
    data["x"] = np.eye(40, dtype=np.float32)[data["batch"]]
    assert figures(script("gnn.link {}"), data, "--epochs", 0, *ON)["test_metric"] == 0.5


@table({name: (name, count) for name, count in (("writes", 30), ("rev_writes", 17))})
def a_relation_is_named_after_mirroring(name, count):
    data = {key: array for key, array in typed_data().items() if "written" not in key}
    layers = "gnn.sequential { gnn.linear(4), gnn.link {} }"
    text = script(layers, f'link = {{ relation = "{name}" }}') + ", data = { mirror = true }"
    assert predict(text, data).shape == (count, 4)


@test
def another_split_is_noticed():
    text, data = script("gnn.gcn(4), gnn.link {}", "link = { val = 0.1, test = 0.2 }"), node_data()
    run(text, data, "--epochs", 1, "--save", "w.st", "--checkpoint", "state")
    assert "another split" not in run(text, data, "--epochs", 0, "--load", "w.st").stderr
    given = ("--epochs", 0, "--load", "w.st", "--split-seed", 1)
    assert_says(run(text, data, *given).stderr, "keep the parts that they had")
    swapped = text.replace("val = 0.1, test = 0.2", "val = 0.2, test = 0.1")
    assert_says(run(swapped, data, "--resume", "state", status=1).stderr, "split of links")


@test
def options_that_split_nodes_do_not_pass_in_silence():
    text, data = script("gnn.gcn(4), gnn.link {}"), node_data()
    assert "is not used" not in run(text, data, "--epochs", 1).stderr
    assert_says(run(text, data, "--epochs", 1, "--split", "seeded").stderr, "is not used")
    assert_says(run(text, data, "--folds", 3, status=2).stderr, "no folds")


def cliques(count=12, size=6):
    group = np.repeat(np.arange(count), size)
    joined = (group[:, None] == group) & ~np.eye(len(group), dtype=bool)
    return {"x": np.eye(count, dtype=np.float32)[group], "edge_index": np.array(np.nonzero(joined))}


# Of 180 links, 18 test. Each has the same score, and so do the 18 negatives.
@table(
    {
        f"{metric}, by {sign}": (metric, sign, want)
        for metric, wants in {
            "roc_auc": (1, 0.5, 0),
            "mrr": (1, 1 / 10, 1 / 19),
            "hits@1": (1, 0, 0),
            "hits@18": (1, 0, 0),
            "accuracy": (1, 0.5, 0.5),
        }.items()
        for sign, want in zip((1, 0, -1), wants, strict=True)
    }
)
def metrics_rank_links_among_negatives(metric, sign, want):
    text = script(f"gnn.link {{}}, function(g, s) return s * {sign} end", f'metric = "{metric}"')
    assert_close(figures(text, cliques(), "--epochs", 0, *ON)["test_metric"], want)


@table({"dot": ('"dot"',), "mlp": ('"mlp"',), "directed": ('"mlp", hidden = 16, directed = true',)})
def decoders_learn(decoder):
    text = script(
        f"gnn.sage(16), gnn.link {{ {decoder} }}", "batch_size = 64, link = { negatives = 2 }"
    )
    assert figures(text, cliques(), "--epochs", 15, *ON)["test_metric"] > 0.95


@test
def a_typed_graph_gives_the_receivers_rows():
    text = script(
        "gnn.per_relation(gnn.sage(4)), gnn.link {}", f'link = {{ relation = "{WRITES}" }}'
    )
    run(text, typed_data(), "--epochs", 2, "--output", "out.npy", *ON)
    assert np.load("out.npy").shape == (30, 4)


@test
def the_shipped_model_learns_cora():
    if ON[1] != "cpu":
        raise Skip("it takes the emulator too long")
    text = (ROOT / "models/link.lua").read_text()
    assert figures(text, "cora", "--epochs", 4)["test_metric"] > 0.885


@table(
    {
        "no decoder": (script("gnn.gcn(4)"), node_data, "end it with gnn.link"),
        "no task": ("gnn.gcn(4), gnn.link {}", node_data, 'task = "link"'),
        "no relation": (script("gnn.link {}"), typed_data, "name the relation"),
        "nothing left": (
            script("gnn.link {}", "link = { val = 0.5, test = 0.5 }"),
            node_data,
            "nothing",
        ),
        "another task's metric": (
            script("gnn.link {}", 'metric = "f1"'),
            node_data,
            "not for link",
        ),
        "a sum over pairs": (
            script("function(g, x) return g:pairs():sum(x) end"),
            node_data,
            "not edges",
        ),
    }
)
def mistakes_are_named(text, make_data, cause):
    assert_says(run(text, make_data(), status=1).stderr, "model.lua:", cause)


main()
