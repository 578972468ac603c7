"""Running a loaded model on a program's own arrays."""

import itertools
from pathlib import Path

import numpy as np
from harness import (
    ON,
    ROOT,
    assert_close,
    formula,
    graph_data,
    main,
    node_data,
    predict,
    table,
    test,
)
from library import (
    DATA,
    USAGE,
    Context,
    Graph,
    Model,
    RunArrays,
    buffer,
    call,
    graph_of,
    matrix,
    refused,
)

RNG = np.random.default_rng(1)
GAT = "gnn.gat { 8, heads = 2 }, gnn.relu, gnn.gcn(3)"
ON_EDGES = "gnn.gine { gnn.linear(6) }, gnn.tanh"
GRADIENTS = ("output", "feature_gradient", "edge_feature_gradient")


def rich_data(nodes=60, seed=0):
    data, rng = node_data(nodes, seed=seed), np.random.default_rng(seed)
    edges = 3 * nodes
    data["edge_attr"] = rng.standard_normal((edges, 2)).astype(np.float32)
    return data | {"edge_weight": rng.random(edges, np.float32), "edge_type": np.arange(edges) % 3}


CASES = [p for p in sorted((ROOT / "tests/parity/cases").iterdir()) if "typed-nodes" not in p.name]


@table({path.name: (path,) for path in CASES})
def a_parity_case_needs_no_sizes_and_gives_the_command_lines_output(case):
    data, script = dict(np.load(case / "graph.npz")), (case / "model.lua").read_text()
    want = predict(script, data, "--load", case / "weights.safetensors", *ON)
    if "x_indptr" in data:
        data["x"] = np.zeros(data["x_shape"], np.float32)
        rows = np.repeat(np.arange(len(data["x"])), np.diff(data["x_indptr"]))
        np.add.at(data["x"], (rows, data["x_indices"]), data["x_data"])
    assert_close(
        Model(script=case / "model.lua", weights=case / "weights.safetensors").predict(data), want
    )


@table({"f32": ("f32", 1e-5), "f64": ("f64", 1e-12), "bf16": ("bf16", 1e-5)})
def each_number_type_gives_the_command_lines_output(dtype, tolerance):
    want = predict(GAT, node_data(), "--dtype", dtype, "--seed", 5, *ON)
    assert_close(Model(GAT, dtype, features=5, seed=5).predict(node_data()), want, tolerance)


@test
def every_form_of_a_graph_gives_the_same_bits():
    data = node_data()
    model = Model(GAT, features=5)
    for bits, by in itertools.product((32, 64), (0, 1)):
        edges = data["edge_index"][:, np.argsort(data["edge_index"][by], kind="stable")]
        want = model.predict(data | {"edge_index": edges})
        ids = np.ascontiguousarray(edges, f"i{bits // 8}")
        pairs, starts = ids.T.copy(), np.searchsorted(ids[by], range(61)).astype(ids.dtype)
        coo = {"id_bits": bits, "senders": ids[0], "receivers": ids[1]}
        for form in (
            coo,
            coo | {"senders": pairs[:, 0], "receivers": pairs[:, 1], "id_stride": 2},
            coo | {("senders", "receivers")[by]: None, "starts": starts},
        ):
            assert (model.predict(data, **form) == want).all()


@table({str(width): (width,) for width in (1, 5, 8, 37)})
def every_layout_of_features_gives_the_same_bits(width):
    x = RNG.standard_normal((60, width)).astype(np.float32)
    context = Context(Model(GAT, features=width))
    context.set_graph(graph_of(node_data()))
    want, wide = context.run(x)[0], np.full((60, 2 * width + 9), np.nan, np.float32)
    wide[:, 3 : 3 + width] = x
    spread = np.repeat(x, 2, axis=1)[:, ::2]
    for other in (wide[:, 3 : 3 + width], np.asfortranarray(x), x.astype(np.float64), spread):
        assert (context.run(other)[0] == want).all()
    room = np.full((60, 7), 9.0)
    call(
        "context_run", context, matrix(x, row_stride=0, column_stride=0), buffer(room, row_stride=7)
    )
    assert (room[:, :3] == want).all() and (room[:, 3:] == 9).all()


@test
def results_do_not_depend_on_earlier_calls_or_on_threads():
    model = Model(f"{ON_EDGES}, {GAT}, gnn.rgcn(4)", features=5, edge_features=2, relations=3)
    context = Context(model, threads=2)
    for seed, nodes in enumerate([5, 300, 1, 17, 700, 2, 40]):
        data = rich_data(nodes, seed)
        context.set_graph(graph_of(data))
        context.run(data["x"] * np.nan, data["edge_attr"] * np.inf)
        assert (context.run(data["x"], data["edge_attr"])[0] == model.predict(data)).all()


@table({"auto": (None,), "tiles": ("tiling=on,precision=f32",)})
def a_prepared_graph_takes_new_features_and_edge_features(plan):
    text = formula("g:sum(g:src(x) * g:edge_features())")
    context, (senders, receivers) = (
        Context(Model(text, plan=plan, features=16, edge_features=1)),
        RNG.integers(0, 20, (2, 200)),
    )
    context.set_graph(graph_of({"num_nodes": 20, "edge_index": np.stack([senders, receivers])}))
    for _ in range(4):
        x, edges, want = (
            RNG.random((20, 16), np.float32),
            RNG.random((200, 1), np.float32),
            np.zeros((20, 16)),
        )
        np.add.at(want, receivers, x[senders] * edges)
        assert_close(context.run(x, edges)[0], want)


@test
def edge_outputs_are_in_the_callers_order():
    data = rich_data()
    model = Model(
        formula("(g:src(x) - g:dst(x)):concat(g:edge_features())"), features=5, edge_features=2
    )
    senders, receivers = data["x"][data["edge_index"]]
    assert model.info.output_rows == 1
    assert_close(model.predict(data), np.hstack([senders - receivers, data["edge_attr"]]))


@table({"nodes": ("", 0), "graphs": (', gnn.pool "mean"', 2)})
def a_batch_in_any_order_gives_each_graphs_own_result(pool, rows):
    data, model = graph_data(6), Model("gnn.gcn(4), gnn.batch_norm()" + pool, features=3)
    path = data["edge_index"][:, :4]
    want = np.vstack([model.predict({"x": x, "edge_index": path}) for x in np.split(data["x"], 6)])
    order = RNG.permutation(30)
    mixed = {"x": data["x"][order], "batch": data["batch"][order]}
    got = model.predict(mixed | {"edge_index": np.argsort(order)[data["edge_index"]]}, graphs=8)
    assert model.info.output_rows == rows
    assert_close(got, np.vstack([want, np.zeros((2, 4))]) if pool else want[order])


@table({"sum": ("sum",), "mean": ("mean",), "max": ("max",)})
def an_empty_graph_works(aggregate):
    sizes = {"features": 5, "edge_features": 2, "gradients": 3}
    context = Context(Model(f'{ON_EDGES}, {GAT}, gnn.pool "{aggregate}"', **sizes))
    context.set_graph(Graph())
    output, of_nodes, of_edges = context.run(None, wanted=GRADIENTS)
    assert output.tolist() == [[0, 0, 0]] and of_nodes.shape == (0, 5) and of_edges.shape == (0, 2)
    context.set_graph(Graph(nodes=2))
    assert context.run(np.ones((2, 5)))[0].any()
    context.set_graph(
        graph_of({"num_nodes": 0, "edge_index": np.zeros((2, 0)), "batch": np.zeros(0)})
    )
    assert context.run(None)[0].shape == (0, 3)


@test
def forces_are_the_gradient_of_a_spring_energy():
    springs = formula("g:pool(g:sum(((g:src(x) - g:dst(x)) ^ 2):sum() * 0.5))")
    data, context = node_data(features=3), Context(Model(springs, features=3, gradients=1))
    context.set_graph(graph_of(data))
    senders, receivers = data["edge_index"]
    for x in (data["x"], 2 * data["x"], data["x"] + 1):
        stretch, want = x[senders] - x[receivers], np.zeros((60, 3))
        np.add.at(want, senders, stretch)
        np.add.at(want, receivers, -stretch)
        energy, gradient = context.run(x, wanted=GRADIENTS[:2])
        assert_close(energy, (stretch**2).sum() / 2)
        assert_close(gradient, want, 1e-4)


@table({"plain": (False,), "weighted": (True,)})
def gradients_match_finite_differences(is_weighted):
    data = rich_data(12)
    context = Context(
        Model(f"{ON_EDGES}, gnn.gcn(3)", "f64", features=5, edge_features=2, gradients=3)
    )
    context.set_graph(graph_of(data))
    inputs = [data["x"].astype(float), data["edge_attr"].astype(float)]
    weights = RNG.standard_normal((12, 3)) if is_weighted else None
    output, *gradients = context.run(*inputs, wanted=GRADIENTS, weights=weights)
    assert_close(output, context.run(*inputs)[0], 1e-12)
    assert (context.run(*inputs, wanted=GRADIENTS[2:], weights=weights)[0] == gradients[1]).all()
    for which, gradient in enumerate(gradients):
        step = 1e-6 * RNG.standard_normal(gradient.shape)
        moved = [
            [x + sign * step if i == which else x for i, x in enumerate(inputs)] for sign in (1, -1)
        ]
        change = (context.run(*moved[0])[0] - context.run(*moved[1])[0]) * (
            weights if is_weighted else 1
        )
        assert np.isclose(change.sum() / 2, (gradient * step).sum(), rtol=1e-5, atol=0)


@table(
    {
        "edges": ("mirror = true, merge = true, drop_loops = true", 5),
        "degrees": ('features = "degree:20"', 0),
        "constants": ('features = "constant:2", mirror = true', 0),
    }
)
def the_scripts_data_table_applies_to_each_graph(changes, features):
    text, data = f"gnn.gin {{ gnn.linear(3) }}, data = {{ {changes} }}", node_data()
    model = Model(text, features=features)
    assert model.info.features == features
    assert_close(model.predict(data), predict(text, data))


@test
def changed_edges_cannot_have_the_callers_rows():
    model = Model(ON_EDGES + ", data = { mirror = true }", features=5, edge_features=2)
    refused(DATA, "--mirror", Context(model).set_graph, graph_of(node_data()))
    Context(model).set_graph(graph_of({"num_nodes": 2, "edge_index": [[0, 1], [1, 0]]}))


def changed(name, index, value):
    array = (rich_data() | {"batch": np.zeros(60, int), "starts": np.arange(61) * 3})[name]
    array[index] = value
    return array


@table(
    {
        "a sender out of range": (
            {"senders": changed("edge_index", (0, 7), 60)[0]},
            DATA,
            "senders[7] is 60",
        ),
        "a negative receiver": (
            {"receivers": changed("edge_index", (1, 0), -1)[1]},
            DATA,
            "receivers[0] is -1",
        ),
        "an id past 32 bits": (
            {"senders": changed("edge_index", (0, 1), 2**32)[0]},
            DATA,
            "4294967296",
        ),
        "no senders": ({"senders": None}, USAGE, "needs senders"),
        "all three": ({"starts": np.arange(61) * 3}, USAGE, "needs senders"),
        "falling starts": (
            {"senders": None, "starts": changed("starts", 9, 2)},
            DATA,
            "starts[9] is 2",
        ),
        "short starts": (
            {"senders": None, "starts": changed("starts", 60, 179)},
            DATA,
            "starts[60]",
        ),
        "starts from 1": ({"senders": None, "starts": changed("starts", 0, 1)}, DATA, "starts[0]"),
        "no id_bits": ({"id_bits": 0}, USAGE, "32 or 64"),
        "misaligned ids": ({"senders": np.zeros(2000, np.int8)[1:]}, USAGE, "aligned"),
        "negative nodes": ({"nodes": -1}, USAGE, "count of nodes"),
        "too many edges": ({"edges": 2**40}, USAGE, "count of edges"),
        "a pointer's size": ({"size": 8}, USAGE, "size"),
        "no edge types": ({"edge_types": None}, USAGE, "edge_types"),
        "an unknown edge type": ({"edge_types": changed("edge_type", 4, 3)}, DATA, "3 relations"),
        "an edge between graphs": ({"batch": changed("batch", 0, 1)}, DATA, "joins graph"),
        "a graph out of range": (
            {"batch": changed("batch", 0, 2), "graphs": 2},
            DATA,
            "batch[0] is 2",
        ),
        "graphs without a batch": ({"graphs": 2}, USAGE, "batch array"),
        "too few weights": ({"edge_weights": matrix(np.ones(3))}, USAGE, "3 rows, and need 180"),
        "a NaN weight": ({"edge_weights": matrix(changed("edge_weight", 2, np.nan))}, DATA, "NaN"),
        "a negative degree": ({"edge_weights": matrix(-np.ones(180))}, DATA, "negative degree"),
    }
)
def a_wrong_graph_leaves_the_context_usable(changes, status, cause):
    data, model = rich_data(), Model("gnn.gcn(4), gnn.rgcn(3)", features=5, relations=3)
    context = Context(model)
    context.set_graph(graph_of(data))
    refused(status, cause, context.set_graph, graph_of(data, **changes))
    refused(USAGE, "no graph", context.run, data["x"])
    context.set_graph(graph_of(data))
    assert (context.run(data["x"])[0] == model.predict(data)).all()


X, ROOM = node_data()["x"], np.zeros(360, np.float32)


@table(
    {
        "no features": ({"features": None}, "the features are needed"),
        "NULL data": ({"features": matrix(X, data=None)}, "NULL"),
        "a wrong width": ({"features": matrix(X[:, :4])}, "width 4, and need 5"),
        "too few rows": ({"features": matrix(X[1:])}, "59 rows, and need 60"),
        "rows that overlap": ({"features": matrix(X, row_stride=4)}, "row stride of 4"),
        "a negative stride": ({"features": matrix(X[::-1])}, "stride"),
        "an unknown type": ({"features": matrix(X, type=2)}, "GNN_FLOAT"),
        "no edge features": ({"edge_features": None}, "the edge features are needed"),
        "no buffer": ({"output": None}, "needs a buffer"),
        "a short buffer": (
            {"output": buffer(ROOM[1:])},
            "room for 360 numbers; its buffer has 359",
        ),
        "a NULL buffer": ({"output": buffer(ROOM, data=None)}, "NULL"),
        "a short stride": ({"output": buffer(ROOM, row_stride=5)}, "row stride of 5"),
        "no gradients": ({"feature_gradient": buffer(ROOM)}, "GNN_OF_FEATURES"),
        "no size": ({"size": 0}, "size"),
        "on a device": ({"features": matrix(X.astype(float), on_device=1)}, "device"),
    }
)
def wrong_arrays_leave_the_context_usable(changes, cause):
    data, model = rich_data(), Model(ON_EDGES, features=5, edge_features=2)
    context = Context(model)
    context.set_graph(graph_of(data))
    arrays = {
        "features": matrix(X),
        "edge_features": matrix(data["edge_attr"]),
        "output": buffer(ROOM),
    }
    refused(USAGE, cause, call, "context_run_with", context, RunArrays(**arrays | changes))
    assert not ROOM.any()
    assert (context.run(X, data["edge_attr"])[0] == model.predict(data)).all()


@test
def a_short_buffer_is_told_its_shape_and_null_pointers_are_refused():
    context, empty = Context(Model(GAT, features=5)), buffer(ROOM[:0], data=None)
    refused(USAGE, "no graph", context.run, X)
    context.set_graph(graph_of(node_data()))
    refused(USAGE, "room for 180", call, "context_run", context, matrix(X), empty)
    assert (empty.rows, empty.width) == (60, 3)
    refused(USAGE, "NULL", call, "context_run", None, matrix(X), empty)
    refused(USAGE, "needs a graph", context.set_graph, None)
    refused(USAGE, "threads", Context, Model(GAT, features=5), threads=-1)
    refused(USAGE, "needs a model", call, "context_open", None, None, None)


@test
def a_context_outlives_its_model_and_its_files():
    Path("m.lua").write_text(f"return gnn.model {{ {GAT} }}")
    model = Model(script="m.lua", features=5)
    want, context = model.predict(node_data()), Context(model)
    model.close()
    Path("m.lua").unlink()
    context.set_graph(graph_of(node_data()))
    assert (context.run(X)[0] == want).all()


main()
