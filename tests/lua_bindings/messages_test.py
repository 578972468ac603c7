"""Formulas with heads, edge features and edge types, and what the planner makes of them.

With GNNRUN_TEST_DEVICE set, they run on that device.
"""

import itertools
import operator
import re

import numpy as np
from atoms import atom_data
from harness import (
    ON,
    ROOT,
    assert_close,
    assert_says,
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
)

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
NODES, EDGES = 23, 150


def lua(shape):
    return "{ " + ", ".join(map(str, shape)) + " }"


def graph(node_shape, edge_shape):
    """The last node receives nothing, and node 0 a third of the edges."""
    rng = np.random.default_rng(0)
    senders, receivers = rng.integers(0, NODES, EDGES), rng.integers(0, NODES - 1, EDGES)
    receivers[::3] = 0
    x, e = (
        (rng.uniform(0.5, 2, size) * rng.choice([-1, 1], size)).astype(np.float32)
        for size in ((NODES, *node_shape), (EDGES, *edge_shape))
    )
    data = {"x": x.reshape(NODES, -1), "edge_attr": e.reshape(EDGES, -1)}
    return data | {"edge_index": np.stack([senders, receivers])}, x, e


def reduced(messages, ends, reducer):
    groups = [messages[ends == node] for node in range(NODES)]
    return [getattr(m, reducer)(0) if len(m) else np.zeros(m.shape[1:]) for m in groups]


def padded(array, rank):
    return array.reshape(len(array), *[1] * (rank - array.ndim), *array.shape[1:])


SHAPES = [
    ((7,), (7,)),
    ((7,), (1,)),
    ((1,), (7,)),
    ((3, 5), (3, 1)),
    ((3, 5), (5,)),
    ((3, 1), (5, 3, 4)),
    ((2, 1, 3), (1, 4, 1)),
]


@table({f"{a} with {b}": (a, b) for a, b in SHAPES})
def every_operator_meets_every_reducer(node_shape, edge_shape):
    data, x, e = graph(node_shape, edge_shape)
    senders, receivers = data["edge_index"]
    rank = max(x.ndim, e.ndim)
    sent, edge = (
        f"g:src(x:reshape {lua(node_shape)})",
        f"g:edge_features():reshape {lua(edge_shape)}",
    )
    messages = {sent: x[senders], edge: e}
    for sign, combine in OPERATORS.items():
        messages[f"{sent} {sign} {edge}"] = combine(padded(x[senders], rank), padded(e, rank))
    messages[f"{sent} * {edge} + {edge} - 2"] = padded(x[senders] + 1, rank) * padded(e, rank) - 2
    messages[f"{edge} / {sent}"] = padded(e, rank) / padded(x[senders], rank)
    for reducer in ("sum", "mean", "max", "min"):
        parts = [f"g:{reducer}({message}):flatten()" for message in messages]
        want = [np.reshape(reduced(m, receivers, reducer), (NODES, -1)) for m in messages.values()]
        got = predict(formula(f"({parts[0]}):concat({', '.join(parts[1:])})"), data, *ON)
        assert_close(got, np.hstack(want), 3e-5)


@table({f"{heads} heads of {size}": (heads, size) for heads, size in [(1, 9), (3, 5), (8, 8)]})
def any_two_of_sender_receiver_and_edge_combine(heads, size):
    """The edge's own weight shows that each result lies on the right edge."""
    data, x, e = graph((heads, size), (heads, size))
    senders, receivers = data["edge_index"]
    data["edge_weight"] = weights = np.linspace(1, 2, EDGES, dtype=np.float32)
    operands = {
        f"g:src(x:heads({heads}))": x[senders],
        f"g:dst(x:heads({heads}))": x[receivers],
        f"g:edge_features():heads({heads})": e,
    }
    for (left, a), (right, b) in itertools.permutations(operands.items(), 2):
        scores = {f"{left} {sign} {right}": combine(a, b) for sign, combine in OPERATORS.items()}
        scores[f"{left}:dot({right})"] = (a * b).sum(-1, keepdims=True)
        parts = [f"g:sum(({score}) * g:weights()):flatten()" for score in scores]
        want = [
            reduced(s.reshape(EDGES, -1) * weights[:, None], receivers, "sum")
            for s in scores.values()
        ]
        got = predict(formula(f"({parts[0]}):concat({', '.join(parts[1:])})"), data, *ON)
        assert_close(got, np.hstack(want), 2e-4)


@table(
    {f"by {by}, {heads} heads": (by, heads) for by in ("receiver", "sender") for heads in (1, 3)}
)
def softmax_is_among_the_edges_of_one_node(by, heads):
    data, x, e = graph((heads,), (heads,))
    senders, receivers = data["edge_index"]
    ends = receivers if by == "receiver" else senders
    shares = np.exp(e) / np.array(reduced(np.exp(e), ends, "sum"))[ends]
    got = predict(formula(f'g:sum(g:softmax(g:edge_features(), "{by}") * g:src(x))'), data, *ON)
    assert_close(got, reduced(shares * x[senders], receivers, "sum"))


@table(
    {
        "does not overflow": ([1000, 1001], [0, 0], [0.26894, 0.73106]),
        "gives each node its own maximum": (
            [1, -1, -np.inf, 50],
            [0, 0, 1, 1],
            [0.8808, 0.1192, 0, 1],
        ),
        "gives 0 where all are masked": ([-np.inf, -np.inf], [0, 0], [0, 0]),
    }
)
def softmax(scores, receivers, want):
    count = len(scores)
    data = {"x": np.eye(count), "edge_index": [range(count), receivers], "edge_attr": scores}
    got = predict(formula("g:sum(g:softmax(g:edge_features()) * g:src(x))"), data, *ON)
    assert_close(got.sum(0), want)


@test
def weights_broadcast_and_reshape_as_in_numpy():
    data, x, _ = graph((2, 3), (1,))
    w, v = np.arange(24, dtype=np.float32).reshape(4, 2, 3), np.array([[2], [5]], np.float32)
    script = formula(
        '(x:heads(2) * (p:weight("w", { 4, 2, 3 }) - p:weight("v", { 2, 1 }))):mean_heads():sum()'
    )
    want = (x[:, None] * (w - v)).mean(1).sum(-1)
    assert_close(predict(script, data, *ON, weights={"0.w": w, "0.v": v}), want)
    assert_close(predict(formula("x - x:heads(2):mean_rows():flatten()"), data, *ON), x - x.mean(0))
    one_head = formula('x + (p:weight("w", { 1, 6 }, 1) * 2):slice(0, 6):sum_heads()')
    assert_close(predict(one_head, data, *ON), x + 2)
    assert_close(predict(formula("x:slice(2, 3)"), data, *ON), data["x"][:, 2:5])


@test
def added_loops_have_no_edge_features():
    data = {"x": [1.0, 1, 1], "edge_index": [[0, 1], [1, 2]], "edge_attr": [[3, 4], [5, 6]]}
    script = "function(g, x) g = g:with_self_loops() return g:mean(g:edge_features()) end"
    assert_close(predict(script, data, *ON), [[0, 0], [1.5, 2], [2.5, 3]])


@test
def edge_features_follow_their_edges_into_batches():
    data = graph_data()
    data["edge_attr"] = np.arange(data["edge_index"].shape[1], dtype=np.float32)
    script = (
        "function(g, x) return g:pool(g:sum(g:edge_features())) end, train = { batch_size = 7 }"
    )
    assert_close(predict(script, data, *ON), data["edge_attr"].reshape(40, 4).sum(1))


@test
def a_relation_keeps_only_its_edges_and_may_have_none():
    data = {"x": [1.0, 10, 100], "edge_index": [[0, 1, 0], [2, 2, 1]], "edge_type": [2, 0, 2]}
    script = """function(g, x)
      local function of(r) return g:relation(r):sum(g:relation(r):src(x)) end
      return of(0):concat(of(1), of(g.relations - 1))
    end"""
    assert_close(predict(script, data, *ON), [[0, 0, 0], [0, 0, 1], [10, 0, 1]])


@test
def an_embedding_needs_no_features_and_learns_only_its_own_rows():
    data = {"edge_index": [[0], [1]], "num_nodes": 4, "y": [0, 1, 1, 0], "train_mask": [0, 1, 1, 0]}
    script = "gnn.embedding(2), train = { epochs = 1, optimizer = gnn.sgd(1) }"
    start = {"0.weight": np.zeros((4, 2), np.float32)}
    after = trained(script, data, *ON, weights=start)["0.weight"]
    assert_close(after, [[0, 0], [-0.25, 0.25], [-0.25, 0.25], [0, 0]])


@test
def jumping_knowledge_combines_every_layer():
    data, layers = node_data(), "function(g, x) return -x end, function(g, x) return x * 2 end"
    x = data["x"]
    assert_close(
        predict(f"gnn.jumping_knowledge {{ {layers} }}", data, *ON), np.hstack([-x, -2 * x])
    )
    got = predict(f'gnn.jumping_knowledge {{ mode = "max", {layers} }}', data, *ON)
    assert_close(got, np.maximum(-x, -2 * x))
    far = "function(g, x) return x * 0 - 1e8 end, function(g, x) return x * 0 + 0.25 end"
    assert (predict(f'gnn.jumping_knowledge {{ mode = "max", {far} }}', data, *ON) == 0.25).all()


@test
def gcnii_mixes_in_the_first_layer_and_the_identity():
    data = {"x": [[1.0, 0], [3, 2]], "edge_index": [[0, 1], [1, 0]]}
    script = """local conv = gnn.gcnii { alpha = 0.25, theta = 1, depth = 2, name = "c" }
    return gnn.model { function(g, x) return conv(g, x, x * 10) end }"""
    w, beta, x = np.array([[1, 2], [3, 4]], np.float32), np.log(1.5), np.array(data["x"])
    h = 0.75 * x.mean(0) + 2.5 * x
    assert_close(
        predict(script, data, *ON, weights={"c.weight1": w}), (1 - beta) * h + beta * h @ w
    )


# ---- The planner ----


def widest_on_edges(script, data):
    plan = run(script, data, *ON, "--explain", "--epochs", 1).stdout
    return max(map(int, re.findall(r"arrays?, up to width (\d+)", plan)), default=1), plan


def learned(message):
    edges = 'g:weights():linear(p:weight("w", { 4, 1 })):exp():heads(4)'
    return f"""gnn.linear(64), gnn.layer(function(p, g, x)
      local x, e = x:heads(4), {edges}
      return {message}:flatten()
    end) {{}}"""


DOT_ATTENTION = """gnn.linear(64), function(g, x)
  x = x:heads(4)
  return g:sum(g:softmax(g:dst(x):dot(g:src(x)) / 4):dropout(0.5) * g:src(x)):flatten()
end"""


@table(
    {
        "GAT": ("gnn.gat { 16, heads = 4, dropout = 0.5 }", 4),
        "GATv2": ("gnn.gatv2 { 16, heads = 4, dropout = 0.5 }", 4),
        "GATv2 with one head": ("gnn.gatv2(64)", 1),
        "AGNN": ("gnn.linear(64), gnn.agnn {}", 1),
        "a maximum with an addend": (learned("g:max(g:src(x) - e)"), 4),
        "a minimum with a divisor": (learned("g:min(g:src(x) / e)"), 4),
        "a function of the sender": (learned("g:sum((g:src(x) * 2):tanh() * e)"), 4),
        "more terms": (learned('g:sum(e * g:src(x) + e - p:weight("b", { 4, 16 }) + 1)'), 4),
        "a scaled query": (learned("g:sum((g:dst(x) / 2):dot(g:src(x)) * e * g:src(x))"), 4),
        "dot products": (DOT_ATTENTION, 4),
        "a sum of terms": (
            "gnn.linear(64), function(g, x) return g:sum(g:src(x) - g:weights()) end",
            1,
        ),
    }
)
def nothing_is_stored_of_edges_times_width(layers, heads):
    widest, plan = widest_on_edges(f"{layers}, gnn.linear(gnn.classes)", node_data())
    assert widest == heads, plan


@test
def explain_names_the_line_that_costs_the_memory():
    script = """gnn.linear(64),
    function(g, x)
      return g:sum((g:src(x) * g:dst(x)):tanh())
    end, gnn.linear(3)"""
    widest, plan = widest_on_edges(script, node_data())
    assert widest == 64
    assert_says(plan.split("Stored for each edge")[1].splitlines()[1], "model.lua:3 ")


@test
def the_tutorials_attention_gets_the_steps_of_gat():
    page = (ROOT / "docs/attention.md").read_text()
    own = next(block for block in re.findall(r"```lua\n(.*?)```", page, re.S) if "att_src" in block)
    built_in = own.replace("attend {", "gnn.gat {")
    plans = [
        run(script, node_data(), *ON, "--explain", "--epochs", 2).stdout
        for script in (own, built_in)
    ]
    steps = [re.findall(r"model\.lua:\d+ \w+ +(.* x \d+.*)", plan) for plan in plans]
    assert len(steps[0]) > 50 and sorted(steps[0]) == sorted(steps[1])


SHIPPED = (
    sorted((ROOT / "models").glob("*.lua")) if ON[1] == "cpu" else []
)  # emulating takes minutes


@table({path.stem: (path,) for path in SHIPPED})
def every_shipped_model_learns(path):
    data = node_data() if path.stem == "table" or "pool" not in path.read_text() else graph_data()
    if path.stem == "molecule":
        data["x"] = np.abs(data["x"]).round()
    if '"energy"' in path.read_text():
        data = atom_data() | {"edge_index": np.zeros((2, 0), int)}
    edges = data["edge_index"].shape[1]
    np.savez("data.npz", **data, edge_attr=np.ones((edges, 2)), edge_type=np.arange(edges) % 3)
    done = gnnrun(path, "--dataset", "data.npz", "--epochs", 50)
    losses = [float(loss) for loss in re.findall(r"loss (\d\S*)", done.stderr)]
    assert min(losses[2:]) < losses[0]


@table(
    {
        "shapes that do not fit": ("x:heads(2) + x:heads(3)", "{ 2, 3 } and { 3, 2 }"),
        "unequal heads": ("x:heads(4)", "width of 6 into 4"),
        "a reshape of another size": ("x:reshape { 2, 2 }", "{ 6 } into { 2, 2 }"),
        "a product of heads": ('x:heads(2):linear(p:weight("w", { 3, 4 }))', "width 3"),
        "no heads": ("x:mean_heads()", "x has no heads"),
        "a softmax over nodes": ("g:softmax(x)", "takes edge rows, but got node rows"),
        "node and edge rows": ("x:heads(2) * g:src(x):heads(2)", "need the same rows"),
        "a slice past the end": ("x:slice(4, 3)", "from 1 to 2"),
        "a slice of heads": ("x:heads(2):slice(0, 1)", "x:slice needs one axis"),
        "a table of three axes": ('g:node_rows(p:weight("w", { 30, 2, 2 }))', "{ 30, 2, 2 }"),
        "transposed rows": ("x:transpose()", "is for weights"),
        "too many numbers": ('x:heads(6) * p:weight("w", { 4000, 1, 4000 })', "over the limit"),
        "missing edge types": ("g:relation(0)", "no array edge_type of whole numbers"),
        "a short edge_attr": ("g:edge_features()", "edge_attr has the shape [2]"),
        "a table for other nodes": ('g:node_rows(p:weight("w", { 5, 2 }))', "with 60 nodes"),
    }
)
def mistakes_name_their_line(text, message):
    data = node_data(features=6) | {"edge_attr": [1.0, 2], "edge_type": ["a"] * 180}
    assert_says(run(f"\n{formula(text)}", data, status=1).stderr, "model.lua:2:", message)


@test
def faulty_edge_arrays_matter_only_to_scripts_that_use_them():
    data = node_data() | {"edge_attr": [np.nan] * 180, "edge_type": ["a"] * 180}
    assert_says(run("gnn.gcn(3)", data, "--epochs", 1).stderr, "not used: edge_type, edge_attr")


main()
