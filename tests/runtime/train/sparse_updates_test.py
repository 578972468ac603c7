"""Steps that change only the rows of an embedding that their batch reads."""

import numpy as np
from harness import ON, assert_close, main, run, table, test, trained

NODES = 12


def on_seeds(optimizer, width, more=""):
    """Each training node is a batch, and its loss depends on its own row alone."""
    script = f"""gnn.embedding({width}), train = {{ task = "regression", standardize = false,
      sample = {{ fanout = {{}} }}, batch_size = 1, select = "last",
      optimizer = {optimizer}, {more} }}"""
    y = np.random.default_rng(0).standard_normal((NODES, width))
    masks = {"train_mask": np.arange(NODES) < 2, "test_mask": np.arange(NODES) >= 2}
    return script, {"edge_index": np.array([[0], [1]]), "num_nodes": NODES, "y": y} | masks


def adam(row, gradient, state, step, decay=0, shrink=1):
    gradient = gradient + decay * row
    state[0] = 0.9 * state[0] + 0.1 * gradient
    state[1] = 0.999 * state[1] + 0.001 * gradient**2
    size = np.sqrt(state[1] / (1 - 0.999**step)) + 1e-8
    return shrink * row - 0.1 * state[0] / (1 - 0.9**step) / size


def sgd(row, gradient, state, _):
    state[0] = 0.5 * state[0] + gradient + 0.2 * row
    return row - 0.1 * state[0]


RULES = {
    "adam": ("adam { lr = 0.1, weight_decay = 0.2,", lambda *x: adam(*x, decay=0.2)),
    "adamw": ("adamw { lr = 0.1, weight_decay = 0.2,", lambda *x: adam(*x, shrink=0.98)),
    "sgd": ("sgd { lr = 0.1, weight_decay = 0.2, momentum = 0.5,", sgd),
}


@table(
    {
        f"{name}, width {width}, {dtype}": (*RULES[name], width, dtype)
        for name in RULES
        for width, dtype in ((1, "f32"), (5, "f32"), (20, "f32"), (5, "f64"))
    }
)
def only_the_rows_that_are_read_change(options, rule, width, dtype):
    script, data = on_seeds(f"gnn.{options} sparse = true }}", width, "clip = 1.5")
    first = trained(script, data, "--epochs", 0, "--dtype", dtype)["0.weight"]
    got = trained(script, data, "--epochs", 2, "--dtype", dtype, *ON)["0.weight"]
    assert np.array_equal(got[2:], first[2:])

    def after(order):
        rows, states = first.astype(float), np.zeros((NODES, 2, width))
        for step, node in enumerate(order, 1):
            gradient = 2 * (rows[node] - data["y"][node]) / width
            gradient /= max(1, (np.linalg.norm(gradient) + 1e-6) / 1.5)
            rows[node] = rule(rows[node], gradient, states[node], step)
        return rows

    orders = [a + b for a in ([0, 1], [1, 0]) for b in ([0, 1], [1, 0])]
    assert_close(got, min(map(after, orders), key=lambda rows: np.abs(rows - got).max()), 1e-5)


def graph(nodes):
    return {"edge_index": np.random.default_rng(0).integers(0, nodes, (2, 200)), "num_nodes": nodes}


LINKS = (
    'gnn.embedding(6), gnn.sage(6), gnn.link "dot", train = { task = "link", batch_size = 16, %s }'
)


@table(
    {
        "a large table": (10000, "", True),
        "a small table": (9999, "", False),
        "a large table that is to be dense": (10000, "sparse = false", False),
    }
)
def the_default_follows_the_tables_size(nodes, option, is_sparse):
    script = LINKS % f"optimizer = gnn.adam {{ {option} }}"
    said = run(script, graph(nodes), "--epochs", 1, "--explain", *ON).stdout
    assert ("Adam step on the batch's rows" in said) == is_sparse


@test
def no_pass_changes_which_rows_count_as_read():
    script = LINKS % 'select = "last", optimizer = gnn.adam { weight_decay = 0.1, sparse = true }'
    given = (script, graph(90), "--epochs", 2, "--dtype", "f64")
    want = trained(*given, "--kernels", "reference", "--skip-passes", "all")
    for name, got in trained(*given, *ON).items():
        assert_close(got, want[name], 1e-9)


main()
