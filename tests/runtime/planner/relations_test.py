"""Sums over relations that the planner merges into one formula, against a term for each."""

import re

import numpy as np
from harness import ON, assert_close, formula, main, run, table, test, trained

PLAIN = ("--kernels", "reference", "--skip-passes", "all", "--dtype", "f64")
MERGED = "relations in one formula"


def untyped(types=7, edges=300):
    """Node 0 gets a third of the edges, and the last 10 nodes get none."""
    rng = np.random.default_rng(0)
    ends = np.stack([rng.integers(0, 80, edges), rng.integers(0, 70, edges)])
    ends[1, ::3] = 0
    return {
        "x": rng.standard_normal((80, 5)).astype(np.float32),
        "y": np.arange(80) % 3,
        "edge_index": ends,
        "edge_attr": rng.standard_normal((edges, 3)).astype(np.float32),
        "edge_weight": rng.random(edges).astype(np.float32),
        "edge_type": rng.permutation(edges) % types,
    }


def typed(each=6):
    rng, sizes = np.random.default_rng(0), {"drug": 40, "gene": 30}
    data = {f"{t}/x": rng.standard_normal((n, 5)).astype(np.float32) for t, n in sizes.items()}
    for ends in (("drug", "gene"), ("gene", "drug"), ("gene", "gene")):
        for r in range(each):
            ids = [rng.integers(0, sizes[end] - 2, 120 // each) for end in ends]
            data[f"{ends[0]}/r{r:03}/{ends[1]}/edge_index"] = np.stack(ids)
    return data | {"gene/y": np.arange(30) % 3}


def model(layer, graph="g", train=""):
    on_graph = f"gnn.layer(function(p, g, x) return inner({graph}, x) end) {{}}"
    return f"""local function two() local inner = {layer} return {on_graph} end
      return gnn.model {{ gnn.linear(6), gnn.tanh, two(), gnn.tanh, two(), gnn.tanh, gnn.linear(3),
        train = {{ optimizer = gnn.sgd(0.1), select = "last", epochs = 2, {train} }} }}"""


def own(term):
    return f"""gnn.layer(function(p, g, x)
      local out = 0
      for number = 0, g.relations - 1 do
        local r = g:relation(number)
        local w = p:weight("w" .. number, {{ 6, 6 }})
        local a = p:weight("a" .. number, {{ 6 }}, 0.3 * number)
        out = out + {term}
      end
      return out end) {{}}"""


def rgcn(aggregate, more=""):
    return f'gnn.rgcn {{ 6, aggregate = "{aggregate}", {more} }}'


SAMPLED = "sample = { fanout = { 3, 3 } }, batch_size = 16"
RGCNS = {
    f"{aggregate} on {graph}": (model(rgcn(aggregate), graph),)
    for aggregate in ("sum", "mean", "max", "min")
    for graph in ("g", "g:reverse()", "g:drop_edges(0.3)")
}
ON_ANY_GRAPH = {
    "a mean": (model(rgcn("mean")),),
    "a maximum with bases": (model(rgcn("max", "bases = 2")),),
    "a sampled mean": (model(rgcn("mean"), train=SAMPLED),),
    "a sampled maximum": (model(rgcn("max"), train=SAMPLED),),
    "sage": (model("gnn.per_relation { gnn.sage(6) }"),),
    "sampled sage": (model("gnn.per_relation { gnn.sage(6) }", train=SAMPLED),),
    "weighted sums": (model('gnn.per_relation { gnn.graph_conv(6), aggregate = "mean" }'),),
    "attention": (model("gnn.per_relation { gnn.gat { 3, heads = 2, self_loops = false } }"),),
}
OWN = {
    "a gate": "r:mean((r:dst(x):linear(w) + r:src(x) * a):sigmoid() * r:src(x))",
    "a softmax": "r:sum(r:softmax(r:src(x):dot(r:dst(x) * a)) * r:src(x:linear(w)))",
    "features": 'r:max(r:src(x) + r:edge_features():linear(p:weight("e", { 6, 3 }))):linear(w)',
    "a degree": "r:sum(r:src(x) / r:dst(r:degree() + 1)):linear(w) * a",
    "two reducers": "r:min(r:src(x)):linear(w) + 2 * r:sum(r:src(x) - r:dst(r:mean(r:src(x))))",
}


def assert_trains_as_the_plain_plan(script, data, is_merged=True):
    want = trained(script, data, *PLAIN)
    first = trained(script, data, "--dtype", "f64", "--epochs", 0)
    got = trained(script, data, "--dtype", "f64", *ON)
    assert any(np.abs(want[name] - first[name]).max() > 1e-4 for name in want)
    for name in want:
        assert_close(got[name], want[name], 1e-9)
    assert (MERGED in run(script, data, "--explain", *ON).stdout) == is_merged


@table(RGCNS | ON_ANY_GRAPH | {name: (model(own(term)),) for name, term in OWN.items()})
def edge_types_train_as_a_term_for_each(script):
    assert_trains_as_the_plain_plan(script, untyped())


@table(ON_ANY_GRAPH)
def relations_between_node_types_train_as_a_term_for_each(script):
    assert_trains_as_the_plain_plan(script, typed())


@table(
    {
        "a step that is not linear": ("(r:sum(r:src(x)):linear(w) + a):relu()",),
        "random numbers": ("r:sum(r:src(x) * r:src(x):noise()):linear(w)",),
        "a constant that differs": ("r:sum(r:src(x):leaky_relu(number / 10)):linear(w)",),
        "a sender's sum over its incoming edges": ("r:sum(r:src(r:sum(r:src(x)))):linear(w)",),
        "a degree at the other end": ("r:reverse():degree() * r:sum(r:src(x)):linear(w)",),
        "a relation left out": ("(number > 0 and r:sum(r:src(x)):linear(w) or x)",),
    }
)
def terms_that_differ_stay_apart(term):
    assert_trains_as_the_plain_plan(model(own(term)), untyped(), is_merged=False)


def count_steps(script, data):
    return len(re.findall(r" x \d+", run(script, data, "--explain", *ON).stdout))


@table(RGCNS)
def more_edge_types_add_no_step(script):
    assert count_steps(script, untyped(10)) == count_steps(script, untyped(300))


@test
def more_relations_between_node_types_add_no_step():
    script = model(rgcn("mean"))
    assert count_steps(script, typed(4)) == count_steps(script, typed(60))


@table(
    {
        "a receiver's degree": ("g:sum(g:src(x) / g:dst(g:degree()))", "g:mean(g:src(x))"),
        "a sender's degree": (
            "g:sum(g:src(x) / g:src(g:reverse():degree()))",
            "g:sum(g:src(x / g:reverse():degree():clamp_min(1)))",
        ),
        "a sum": (
            "g:sum(g:src(x):exp() / g:dst(g:sum(g:src(x):exp())) * g:src(x))",
            "g:sum(g:softmax(g:src(x)) * g:src(x))",
        ),
    }
)
def a_formula_may_divide_by_what_dropping_leaves(*texts):
    scripts = (model(formula(text), "g:drop_edges(0.6)") for text in texts)
    got, want = (trained(script, untyped(), "--dtype", "f64", *ON) for script in scripts)
    for name in want:
        assert_close(got[name], want[name], 1e-9)


@table(
    {
        "a distance": ("x + g:sum(g:src(x) / ((g:src(x) - g:dst(x)) ^ 2):sum():sqrt())", ""),
        "a sample": ("g:mean(g:src(x)) + g:sum(g:src(x) / g:dst(g:degree()))", SAMPLED),
    }
)
def dropping_leaves_the_other_rows_of_an_edge_alone(text, train):
    data = untyped()
    data["edge_index"][0] = (data["edge_index"][1] + np.arange(300) % 50 + 1) % 80  # no self-loops
    script = model(formula(text), "g:drop_edges(0.6)", train)
    assert all(np.isfinite(w).all() for w in trained(script, data, "--dtype", "f64", *ON).values())


main()
