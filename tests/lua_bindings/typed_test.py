"""Graphs with node types."""

import json

import numpy as np
from harness import (
    CITES,
    ON,
    ROOT,
    SIZES,
    WRITES,
    WRITTEN,
    Skip,
    assert_close,
    assert_says,
    figures,
    formula,
    gnnrun,
    looped,
    main,
    predict,
    printed,
    run,
    shared_file,
    table,
    test,
    trained,
    typed_data,
)


def adjacency(data, name):
    senders, _, receivers = name.split("/")
    matrix = np.zeros((SIZES[receivers], SIZES[senders]))
    np.add.at(matrix, tuple(data[f"{name}/edge_index"][::-1]), data.get(f"{name}/edge_weight", 1))
    return matrix


def then(name):
    return f"function(g, x) return x.{name} end"


@table(
    {
        "as planned": ((),),
        "reordered": (("--plan", "reorder=degree"),),
        "f64": (("--dtype", "f64"),),
    }
)
def messages_follow_relations_between_types(options):
    data = typed_data() | {f"{WRITES}/edge_weight": np.linspace(1, 2, 40)}
    script = """function(g, x)
      local writes, back = g:relation "writes", g:relation "paper/written_by/author"
      return writes:sum(writes:weights() * writes:src(back:sum(back:weights() * back:src(x))))
    end"""
    want = adjacency(data, WRITES) @ adjacency(data, WRITTEN) @ data["paper/x"]
    assert_close(predict(script, data, *ON, *options), want)


@test
def the_norm_both_counts_each_end_in_its_own_type():
    data = typed_data()
    a = adjacency(data, WRITES)
    scale = [
        np.divide(1, np.sqrt(d), where=d > 0, out=np.zeros(d.shape)) for d in (a.sum(1), a.sum(0))
    ]
    script = 'function(g, x) g = g:relation "writes" return g:sum(g:norm "both" * g:src(x)) end'
    assert_close(predict(script, data, *ON), scale[0][:, None] * a * scale[1] @ data["author/x"])


@test
def no_loops_are_invented_between_types():
    data = {"a/x": [1.0, 2], "b/x": [4.0, 8, 16], "a/to/b/edge_index": [[0], [1]]}
    got = predict(f"gnn.per_relation {{ gnn.gat(2) }}, {then('b')}", data, *ON)
    assert (got != 0).any(1).tolist() == [False, True, False]


@test
def the_winner_across_relations_has_a_type_and_a_relation():
    data = {
        "a/x": [1.0, -7],
        "b/x": [3.0, -9, 0],
        "a/r/b/edge_index": [[1, 0], [1, 0]],
        "b/s/b/edge_index": [[1, 0], [1, 0]],
    }
    script = """function(g, x)
      local messages = { g:relation("s"):src(x), g:relation("r"):src(x) }
      local won = g:argmax(messages)
      return g:max(messages):concat(won.node_type, won.relation, won.node, won.edge)
    end"""
    assert predict(script, data, *ON).tolist() == [
        [3, 1, 1, 0, 1],
        [-7, 0, 0, 1, 0],
        [0, -1, -1, -1, -1],
    ]


@test
def each_relation_has_edge_features_of_its_own_width():
    data = typed_data() | {
        f"{WRITES}/edge_attr": np.arange(40.0),
        f"{CITES}/edge_attr": np.arange(70.0).reshape(35, 2),
    }
    results = """local writes, cites = g:relation "writes", g:relation "cites"
    cites = cites:with_self_loops()
    return writes:edge_features() * writes:src(x), cites:edge_features(), x.author"""
    written, cited, authors = printed(
        looped(then("paper"), f"show(run:compile(function(g, x) {results} end)())"), data, *ON
    )
    senders, receivers = data[f"{CITES}/edge_index"]
    assert_close(
        written, data["author/x"][data[f"{WRITES}/edge_index"][0]] * np.arange(40)[:, None]
    )
    assert_close(
        cited, np.vstack([data[f"{CITES}/edge_attr"][senders != receivers], np.zeros((30, 2))])
    )
    assert_close(authors, data["author/x"])


DEEP = """gnn.linear(12), gnn.relu, gnn.dropout(0.3), gnn.jumping_knowledge {
  gnn.per_relation {
    gnn.gatv2 { 6, heads = 2 }, relations = { cites = gnn.gcn(12) }, aggregate = "max",
  },
  gnn.rgcn { 12, bases = 2 }, gnn.per_relation { gnn.gin { gnn.linear(12) }, aggregate = "mean" },
}, gnn.per_type { types = { paper = gnn.linear(gnn.classes) } },
train = { epochs = 3, optimizer = gnn.sgd(0.1) }"""


@test
def the_planner_changes_nothing():
    got, want = (
        trained(DEEP, typed_data(), *ON, *more)
        for more in (("--plan", "reorder=community"), ("--skip-passes", "all"))
    )
    assert {
        "0.author.weight",
        "3.0.convs.<paper___cites___paper>.lin.weight",
        "4.paper.bias",
    } < set(got)
    assert "3.2.convs.<author___writes___paper>.nn.weight" in got and "4.author.bias" not in got
    for name in want:
        assert_close(got[name], want[name])
    assert_says(run(DEEP, typed_data(), *ON, "--explain").stdout, "3 nodes have one")


@test
def the_order_of_the_arrays_plays_no_part():
    data = typed_data()
    assert (predict(DEEP, data, *ON) == predict(DEEP, dict(reversed(data.items())), *ON)).all()


@test
def rgcn_is_the_same_with_edge_types():
    data = typed_data() | {"author/x": np.ones((17, 20))}
    first, lists = {"author": 0, "paper": 17}, []
    for name in (WRITES, CITES, WRITTEN):
        lists.append(data[f"{name}/edge_index"] + [[first[end]] for end in name.split("/")[::2]])
    plain = {"x": np.vstack([data["author/x"], data["paper/x"]]), "edge_index": np.hstack(lists)}
    plain["edge_type"] = np.repeat(range(3), [40, 35, 25])
    assert_close(predict("gnn.rgcn(4)", data, *ON), predict("gnn.rgcn(4)", plain, *ON)[17:])


@test
def per_relation_takes_edge_types_too():
    data = {"x": [1.0, 10, 100], "edge_index": [[0, 1, 0], [2, 2, 1]], "edge_type": [1, 0, 1]}
    own = formula('g:sum(g:src(x)) * p:weight("w", {})')
    got = predict(
        f"gnn.per_relation {{ {own} }}", data, *ON, weights={"0.convs.0.w": 2, "0.convs.1.w": 3}
    )
    assert_close(got, [0, 3, 23])


@test
def types_without_features_get_an_embedding():
    data = typed_data()
    del data["author/x"]
    data["author/lives/città/edge_index"] = [[0], [4]]
    data["nobody/reads/paper/edge_index"] = np.zeros((2, 0))
    script = """gnn.dropout(0.1), gnn.embedding { 4, keep_features = true },
    gnn.per_relation { gnn.sage(3) }, train = { epochs = 1 }"""
    shapes = {
        name: w.shape for name, w in trained(script, data, *ON).items() if name.startswith("1.")
    }
    assert shapes == {
        "1.author.weight": (16, 4),
        "1.città.weight": (5, 4),
        "1.nobody.weight": (1, 4),
    }


def typed_set():
    """Graph k has one hub and k % 3 leaves, and each leaf sends to its hub."""
    graph_of_leaf = np.repeat(np.arange(12), np.arange(12) % 3)
    return {
        "hub/x": np.arange(12.0),
        "hub/batch": np.arange(12),
        "leaf/x": graph_of_leaf + 0.5,
        "leaf/batch": graph_of_leaf,
        "leaf/of/hub/edge_index": [np.arange(12), graph_of_leaf],
        "y": np.arange(12) % 3,
    }


@test
def typed_graphs_go_in_batches():
    script = """function(g, x)
      g = g:relation "of"
      return { hub = x.hub + g:sum(g:src(x)), leaf = x.leaf }
    end, gnn.pool "mean", train = { batch_size = 5 }"""
    k = np.arange(12)
    assert_close(
        predict(script, typed_set(), *ON),
        np.stack([k + k % 3 * (k + 0.5), (k % 3 > 0) * (k + 0.5)], 1),
    )
    learns = """gnn.linear(8), gnn.per_relation { gnn.sage(8) }, gnn.pool "sum", gnn.linear(3),
    train = { batch_size = 2 }"""
    assert (
        figures(learns, typed_set(), *ON, "--epochs", 20)["loss"]
        < figures(learns, typed_set(), *ON, "--epochs", 1)["loss"]
    )


@test
def each_relations_unused_features_are_listed():
    data = typed_data() | {f"{WRITES}/edge_attr": np.ones(40), f"{CITES}/edge_attr": np.ones(35)}
    script = 'function(g) g = g:relation "cites" return g:sum(g:edge_features()) end, gnn.linear(3)'
    assert_says(run(script, data, *ON, "--epochs", 1).stderr, f"not used: {WRITES}/edge_attr\n")


@test
def info_counts_all_types():
    np.savez("data.npz", **typed_data())
    info = json.loads(gnnrun("info", "data.npz", "--json").stdout)
    assert [info[key] for key in ("nodes", "edges", "features", "node_types", "relations")] == [
        47,
        100,
        20,
        2,
        3,
    ]


@table(
    {
        "a bare graph layer": ("gnn.sage(3)", "wrap it in gnn.per_relation"),
        "edges without a relation": (formula("g:src(x.paper)"), "g:relation(name)"),
        "rows of two types": (
            formula("x.paper:sum() + x.author:sum()"),
            "node rows of paper at width 1 and node rows of author",
        ),
        "the wrong end": (
            formula('g:relation("writes"):dst(x.author)'),
            "layer(g, senders, receivers)",
        ),
        "an unknown relation": (formula('g:relation "write"'), "did you mean 'writes'"),
        "an unknown type": (
            "gnn.per_type { types = { papers = gnn.relu } }",
            "did you mean 'paper'",
        ),
        "an unknown type in a result": (formula("{ papers = x.paper }"), "did you mean 'paper'"),
        "a symmetric norm": ("gnn.per_relation { gnn.gcn(3) }", 'with a `norm` takes "both"'),
        "two widths": ("gnn.rgcn(3)", "not 3 and 20"),
        "two output widths": (
            "gnn.per_relation { gnn.sage(3), relations = { cites = gnn.sage(1) } }",
            "not 3 and 1",
        ),
        "a method of tensors": (formula("x:relu()"), "not a tensor"),
        "arithmetic": (formula("x + x"), "not a tensor"),
        "a misspelt type": (then("papr"), "did you mean 'paper'"),
        "no layer": ("gnn.per_relation {}", "needs a layer"),
        "another type's rows": (then("author"), "targets on the node type paper"),
        "two receiving types": (
            formula("g:sum { g:relation(0):src(x), g:relation(2):src(x) }"),
            "end at one node type",
        ),
    }
)
def mistakes_name_their_line(layers, message):
    assert_says(run(f"\n{layers}", typed_data(), status=1).stderr, "model.lua:2:", message)


@table(
    {
        "an id of another type": (
            {f"{WRITES}/edge_index": [[20], [0]]},
            f"{WRITES}: edge_index: the sender of edge 0 is node 20",
        ),
        "NaN": ({"author/x": np.full((17, 1), np.nan)}, "author: x: feature 0 of node 0"),
        "short targets": ({"paper/y": [0, 1]}, "paper: y has 2 rows"),
        "two targets": ({"author/y": np.zeros(17)}, "both author/y and paper/y"),
        "a stray mask": ({"test_mask": np.zeros(30)}, "as paper/train_mask does"),
        "one batch": ({"paper/batch": np.zeros(30)}, "needs author/batch too"),
        "weights without edges": ({"a/b/c/edge_weight": [1.0]}, "no array named a/b/c/edge_index"),
        "offsets of the other end": (
            {"author/a/paper/csr_indptr": np.zeros(31), "author/a/paper/csr_indices": []},
            "author/a/paper: csr_indptr has the shape [31]",
        ),
        "too many types": ({f"t{i}/num_nodes": 1 for i in range(1024)}, "limit of 1024"),
    }
)
def faulty_files_are_named(changes, message):
    assert_says(
        run("gnn.linear(3)", typed_data() | changes, status=1).stderr, "data.npz: ", message
    )


@test
def the_typed_model_beats_an_mlp_on_acm():
    if ON[1] != "cpu":
        raise Skip("emulating takes minutes")
    folder = shared_file("typed/acm")
    x = np.load(folder / "p_feat.npz")
    data = {f"paper/x_{key}": x[key] for key in ("indptr", "indices", "data", "shape")}
    data["paper/y"] = np.load(folder / "labels.npy").astype(int)
    for part in ("train", "val", "test"):
        data[f"paper/{part}_mask"] = np.isin(np.arange(4019), np.load(folder / f"{part}_60.npy"))
    for other in ("author", "subject"):
        edges = np.loadtxt(folder / f"p{other[0]}.txt", int).T
        data |= {
            f"paper/has/{other}/edge_index": edges,
            f"{other}/of/paper/edge_index": edges[::-1],
        }
    mlp = """function(g, x) return x.paper end, gnn.dropout(0.5),
    gnn.mlp { 64, 3, dropout = 0.5, batch_norm = false },
    train = { optimizer = gnn.adam { lr = 0.01, weight_decay = 5e-4 } }"""
    typed, plain = (
        figures(script, data)["test_accuracy"]
        for script in ((ROOT / "models/typed.lua").read_text(), mlp)
    )
    assert typed > plain + 0.03


main()
