"""Winners, reducing across relations, and the forms that edges come in."""

import numpy as np
from harness import (
    ON,
    assert_close,
    assert_says,
    formula,
    looped,
    main,
    predict,
    printed,
    run,
    table,
    test,
)

OVER_RELATIONS = """function(g, x)
  local messages = {}
  for r = g.relations - 1, 0, -1 do messages[#messages + 1] = g:relation(r):src(x) end
  %s
end"""


def random_graph(order="unsorted", nodes=40, edges=200, width=11):
    """Small whole numbers, so that there are ties. The last node receives nothing."""
    rng = np.random.default_rng(1)
    ends = np.stack([rng.integers(0, nodes, edges), rng.integers(0, nodes - 1, edges)])
    keys = {"unsorted": [np.arange(edges)], "by sender": ends[::-1], "by receiver": ends[1:]}
    x = rng.integers(-4, 5, (nodes, width)).astype(np.float32)
    return {
        "x": x,
        "edge_index": ends[:, np.lexsort(keys[order])],
        "edge_type": rng.integers(0, 3, edges),
    }


def winning_edges(data, messages, op, rank):
    """Of equal messages, the edge of the lowest rank wins."""
    found = np.full(data["x"].shape, -1)
    for node in np.unique(data["edge_index"][1]):
        own = np.flatnonzero(data["edge_index"][1] == node)
        own = own[np.argsort(rank[own], kind="stable")]
        found[node] = own[getattr(messages[own], "arg" + op)(0)]
    return found


@test
def the_maximum_of_nothing_is_0_with_winner_minus_1():
    script = """function(g, x)
      local won = g:argmax(g:src(x))
      return g:max(g:src(x)):concat(won.node, won.edge)
    end"""
    got = predict(script, {"x": [-3.0, 5], "edge_index": [[0], [1]]}, *ON)
    assert got.tolist() == [[0, -1, -1], [-3, 0, 0]]


@table(
    {
        f"{op}, {order}, {options}": (op, order, options.split())
        for op, order, options in [
            ("max", "unsorted", "--plan reorder=degree"),
            ("min", "by sender", "--plan reorder=community"),
            ("max", "by receiver", "--skip-passes all"),
            ("min", "unsorted", "--dtype f64"),
            ("max", "unsorted", "--dtype bf16"),
        ]
    }
)
def winners_have_the_users_ids(op, order, options):
    data = random_graph(order, edges=700)
    data["edge_attr"] = np.arange(700) % 3
    senders = data["edge_index"][0]
    edges = winning_edges(data, data["x"][senders] + data["edge_attr"][:, None], op, np.zeros(700))
    script = f"""function(g, x)
      local won = g:arg{op}(g:src(x) + g:edge_features())
      return (won.edge + 1):concat(won.node)
    end"""
    want = np.hstack([edges + 1, np.where(edges < 0, -1, senders[edges])])
    assert (predict(script, data, *ON, *options) == want).all()


@test
def winners_may_steer_a_model_that_trains():
    data = random_graph() | {"y": np.arange(40) % 2, "train_mask": np.arange(40) < 3}
    script = """gnn.linear(4), function(g, x)
      return x * (g:argmax(g:src(x)).node + 1):clamp_min(1):log() + g:max(g:src(x))
    end, gnn.linear(2), train = { epochs = 3 }"""
    got, want = (
        predict(script, data, *ON, "--epochs", 3, *more) for more in ([], ["--skip-passes", "all"])
    )
    assert_close(got, want)


@test
def an_added_loop_follows_the_edges():
    script = "function(g, x) g = g:with_self_loops() return g:argmax(g:src(x)).edge end"
    assert predict(
        script, {"x": [1.0, 2, 0], "edge_index": [[0, 1], [1, 2]]}, *ON
    ).ravel().tolist() == [2, 3, 1]


@table(
    {
        "a relation that sends nothing does not win": (
            [-2.0, 9, 0],
            [0, 1],
            [2, 0],
            [0, 1],
            [-2, 0],
        ),
        "an empty first relation": ([5.0, 0, 0], [0], [2], [1], [5, 1]),
        "a real infinity stays": ([-np.inf, 0, 0], [0], [2], [1], [-np.inf, 1]),
        "a tie goes to the first relation": ([3.0, 3, 0], [0, 1], [2, 2], [1, 0], [3, 0]),
        "nothing at all": ([3.0, 3, 0], [0, 1], [1, 0], [1, 0], [0, -1]),
    }
)
def maximum_across_relations(x, senders, receivers, types, want):
    data = {"x": x, "edge_index": [senders, receivers], "edge_type": types}
    script = OVER_RELATIONS % "return g:max(messages):concat(g:argmax(messages).relation)"
    assert predict(script, data, *ON)[2].tolist() == want


@table({op: (op,) for op in ("sum", "mean", "max", "min")})
def across_relations_is_as_over_all_edges(op):
    data = random_graph(edges=90)
    got = predict(OVER_RELATIONS % f"return g:{op}(messages)", data, *ON)
    assert_close(got, predict(formula(f"g:{op}(g:src(x))"), data, *ON))


@table({op: (op,) for op in ("max", "min")})
def only_the_winner_across_relations_gets_the_gradient(op):
    data = random_graph(edges=90)
    senders, types = data["edge_index"][0], data["edge_type"]
    results = f"""local won = g:arg{op}(messages)
      return won.edge, won.relation, gnn.gradient(g:{op}(messages), x)"""
    edge, relation, slopes = printed(
        looped("gnn.relu", f"show(run:compile({OVER_RELATIONS % results})())"), data, *ON
    )
    edges = winning_edges(data, data["x"][senders], op, types)
    assert (edge == edges.ravel()).all() and (
        relation == np.where(edges < 0, -1, types[edges]).ravel()
    ).all()
    want = np.zeros(data["x"].shape)
    np.add.at(want, (senders[edges[edges >= 0]], np.nonzero(edges >= 0)[1]), 1)
    assert_close(slopes, want)


@test
def ids_that_a_float_cannot_hold_are_refused():
    data = {"edge_index": [[2**24], [0]], "edge_attr": [1.0]}
    said = run(formula("g:argmax(g:edge_features()).node"), data, "--epochs", 0, status=1).stderr
    assert_says(said, "model.lua:1", "16777217 nodes", "--dtype f64")


@table({f"{form}, {ids}": (form, ids) for form in ("csr", "csc") for ids in ("int32", "int64")})
def compressed_edges_count_in_the_order_of_their_indices(form, ids):
    data = random_graph("by sender" if form == "csr" else "by receiver")
    data["edge_attr"] = np.arange(200.0)
    script = formula("g:sum(g:src(x) * g:edge_features()):concat(g:argmax(g:src(x)).edge)")
    want = predict(script, data, *ON)
    rows, columns = data.pop("edge_index")[:: 1 if form == "csr" else -1].astype(ids)
    data |= {
        f"{form}_indptr": np.searchsorted(rows, np.arange(41)).astype(ids),
        f"{form}_indices": columns,
    }
    assert (predict(script, data, *ON) == want).all()


@table(
    {
        "falling offsets": (
            {"csr_indptr": [0, 2, 1, 2], "csr_indices": [0, 1]},
            "csr_indptr must rise",
        ),
        "short offsets": ({"csc_indptr": [0, 1], "csc_indices": [0, 1]}, "which is 2"),
        "no offsets": ({"csc_indptr": np.zeros(0), "csc_indices": [0]}, "csc_indptr must rise"),
        "a large id": (
            {"csr_indptr": [0, 1, 1], "csr_indices": [7]},
            "csr_indices: the receiver of edge 0 is node 7",
        ),
        "half a pair": ({"csr_indptr": [0, 1, 1]}, "but not csr_indices"),
        "too few rows": ({"csc_indptr": [0, 1], "csc_indices": [0]}, "one more than the receivers"),
        "a fraction": (
            {"csr_indptr": [0, 1, 1], "csr_indices": [0.5]},
            "csr_indices: it holds 0.5",
        ),
    }
)
def faulty_compressed_edges_are_named(arrays, message):
    assert_says(run("gnn.relu", arrays | {"x": [1.0, 2]}, status=1).stderr, message)


@table(
    {
        "an empty list": ("g:sum {}", "needs a tensor, not nil"),
        "node rows": ("g:max { x }", "item 1 is node rows"),
        "names": ("g:max { a = g:src(x) }", "or a list of"),
    }
)
def mistakes_name_their_line(text, message):
    assert_says(run(f"\n{formula(text)}", random_graph(), status=1).stderr, "model.lua:2:", message)


main()
