"""Tiny inputs that other systems get wrong, on the tuned backend and on the unplanned reference."""

import numpy as np
from harness import assert_close, assert_says, main, predict, run, table, test, trained

BACKENDS = [(), ("--kernels", "baseline"), ("--kernels", "reference", "--skip-passes", "all")]
INF = float("inf")


def graph(edges, x, weights=None):
    data = {"edge_index": np.array(edges).T, "x": np.array(x, np.float32)[:, None]}
    return data | ({"edge_weight": np.array(weights, np.float32)} if weights else {})


PAIR = [(0, 1), (1, 0)]
P, T = graph(PAIR, [1, 2]), graph([(0, 1), (0, 2), (1, 2)], [1, 2, 4])
MAX = 'norm = "none", self_loops = false, aggregate = "max"'


@table(
    {
        "degrees are counted after loops are added": (P, "", [1.5, 1.5]),
        "a node with a loop gets no second": (graph([*PAIR, (0, 0)], [1, 2]), "", [1.5, 1.5]),
        "a loop keeps its weight": (
            graph([*PAIR, (0, 0)], [1, 2], [1, 1, 5]),
            "",
            [1.41068, 1.28868],
        ),
        "repeated loops become the last, as in PyG": (
            graph([(0, 0), *PAIR, (0, 0)], [1, 2], [3, 1, 1, 5]),
            "",
            [1.41068, 1.28868],
        ),
        "sym": (T, 'norm = "sym"', [1, 1.70711, 2.72718]),
        "both": (T, 'norm = "both"', [0.57735, 1.40825, 3.45923]),
        "right": (T, 'norm = "right"', [1, 1.5, 2.33333]),
        "left": (T, 'norm = "left"', [0.33333, 1.33333, 5.33333]),
        "none": (T, 'norm = "none"', [1, 3, 7]),
        "none, with weights": (graph(PAIR, [1, 2], [3, 4]), 'norm = "none"', [9, 5]),
        "none, with a loop weight": (P, 'norm = "none", loop_weight = 3', [5, 7]),
        "degree 0 gives factor 0": (graph([(0, 1)], [1, 2]), "self_loops = false", [0, 0]),
        "degrees are weighted": (graph(PAIR, [1, 2], [3, 3]), "", [1.75, 1.25]),
        "loop weight": (P, "loop_weight = 2", [1.33333, 1.66667]),
        "parallel edges each count": (graph(PAIR * 2, [1, 2]), "", [1.66667, 1.33333]),
        "loops without normalization": (
            graph([*PAIR, (1, 2), (2, 1)], [0, 2, 1]),
            'norm = "none", aggregate = "max"',
            [2, 2, 2],
        ),
        "the maximum of nothing is 0": (graph([(0, 1)], [-3, 5]), MAX, [0, -3]),
        "the minimum of nothing is 0": (graph([(0, 1)], [3, 5]), MAX.replace("max", "min"), [0, 3]),
        "the mean of nothing is 0": (graph([(0, 1)], [3, 5]), MAX.replace("max", "mean"), [0, 3]),
        "an infinity stays": (graph([(0, 1)], [INF, 1]), MAX, [0, INF]),
        "so does a negative one": (graph([(0, 1)], [-INF, 1]), MAX, [0, -INF]),
    }
)
def gcn(data, options, want):
    for backend in BACKENDS:
        layer = f"gnn.gcn {{ 1, bias = false, {options} }}"
        assert_close(predict(layer, data, *backend, weights={"0.lin.weight": [[1]]}), want)


@test
def a_negative_degree_names_its_node():
    data = graph([(0, 1), (1, 0), (0, 2)], [1, 2, 3], [1, 1, -2])
    assert_says(
        run("gnn.gcn(1)", data, "--epochs", 0, status=1).stderr, "node 2", "negative degree"
    )


@test
def a_norm_belongs_to_its_graph():
    """One layer and one plan, on a batch of P and then on a batch of T."""
    both = graph([*PAIR, (2, 3), (2, 4), (3, 4)], [1, 2, 1, 2, 4]) | {"batch": [0, 0, 1, 1, 1]}
    script = "gnn.gcn { 1, bias = false }, train = { batch_size = 1 }"
    for backend in BACKENDS:
        got = predict(script, both, *backend, weights={"0.lin.weight": [[1]]})
        assert_close(got, [1.5, 1.5, 1, 1.70711, 2.72718])


@table(
    {
        "eps 0.5": (P, "eps = 0.5", [3.5, 4]),
        "eps 0": (P, "", [3, 3]),
        "mean": (T, 'aggregate = "mean"', [1, 3, 5.5]),
        "max": (T, 'aggregate = "max"', [1, 3, 6]),
        "min": (T, 'aggregate = "min"', [1, 3, 5]),
        "it ignores edge weights": (graph(PAIR, [1, 2], [3, 3]), "", [3, 3]),
    }
)
def gin(data, options, want):
    for backend in BACKENDS:
        assert_close(predict(f"gnn.gin {{ gnn.sequential {{}}, {options} }}", data, *backend), want)


@table(
    {
        "an empty maximum sends none": ([(0, 1)], [-3, 5], [1, 0]),
        "a tie has one winner": ([(0, 2), (1, 2)], [3, 3, 0], [1, 0, 0]),
        "which is the lowest edge id": ([(1, 2), (0, 2)], [3, 3, 0], [0, 1, 0]),
    }
)
def gradient_of_max(edges, x, want):
    """One-hot features make the weight the input, and a far-off target makes the loss its sum."""
    nodes = len(x)
    data = {"edge_index": np.array(edges).T, "x": np.eye(nodes), "y": np.full(nodes, -99.5)}
    data["train_mask"] = np.ones(nodes, bool)
    train = f'train = {{ epochs = 1, loss = "mae", optimizer = gnn.sgd({nodes}) }}'
    for backend in BACKENDS:
        script = f"gnn.gcn {{ 1, bias = false, {MAX} }}, {train}"
        after = trained(script, data, *backend, weights={"0.lin.weight": [x]})
        assert_close(x - after["0.lin.weight"][0], want)


@test
def batch_norm_evaluates_with_its_running_statistics():
    weights = {"0.running_mean": [2], "0.running_var": [4], "0.weight": [1], "0.bias": [0]}
    for backend in BACKENDS:
        got = predict("gnn.batch_norm()", graph([(0, 0)], [3]), *backend, weights=weights)
        assert_close(got, [0.4999994], 1e-7)


@test
def a_trailing_isolated_node_keeps_its_place_in_a_batch():
    data = graph([(0, 1), (3, 4)], [1, 2, 4, 8, 16]) | {"batch": [0, 0, 0, 1, 1]}
    for size in (1, 2):
        script = f"function(g, x) return g:sum(g:src(x)) end, train = {{ batch_size = {size} }}"
        assert_close(predict(script, data), [0, 1, 0, 0, 8])


@test
def edges_and_nodes_keep_the_users_order():
    """Training moves the nodes that have a loss to the front."""
    data = graph([(2, 0), (0, 1), (3, 1)], [1, 2, 4, 8], [3, 5, 7]) | {"y": [0.5] * 4}
    data["train_mask"] = np.array([0, 0, 0, 1])
    script = 'gnn.gcn { 1, bias = false, norm = "none" }, train = { optimizer = gnn.sgd(0) }'
    trained(script, data, "--output", "out.npy", weights={"0.lin.weight": [[1]]})
    assert_close(np.load("out.npy"), [13, 63, 4, 8])


main()
