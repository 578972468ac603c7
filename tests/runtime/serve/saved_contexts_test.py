"""The C library opens a saved model alone, and goes on working after a fork."""

import ctypes as c
import os
import signal

import numpy as np
from harness import (
    ROOT,
    assert_close,
    main,
    node_data,
    predict,
    table,
    test,
    typed_data,
)
from library import (
    DATA,
    FILE,
    USAGE,
    Compute,
    Context,
    EdgeList,
    Graph,
    Handle,
    Matrix,
    Model,
    PredictOptions,
    PredictResult,
    RunOptions,
    buffer,
    call,
    dataset_of,
    matrix,
    refused,
    strings,
)
from user_tables import MLP, MODEL, SAGE, colours, folder, metadata, raw_predictions, train, without

CLASSES, TARGETS, FEATURES, EDGE_FEATURES, NODE_TYPES, RELATIONS, NODE_IDS = range(7)
FIRST = ROOT / "tests/formats/version-1.safetensors"
C = colours(60)
RING = {"edge_index": np.stack([np.arange(60), np.roll(np.arange(60), -1)])}
X = {"x": np.stack([C["p"], C["q"], C["r"]], 1).astype(np.float32)}


def names(model, kind, group=0):
    texts, count = c.POINTER(c.c_char_p)(), c.c_int64()
    call("model_names", model, kind, c.c_int64(group), c.byref(texts), c.byref(count))
    return [texts[i].decode() for i in range(count.value)] if texts else count.value


@test
def a_file_opens_alone_with_its_names_changes_and_arguments():
    layers = "gnn.gcn { gnn.classes, norm = gnn.args.norm }"
    train(layers, folder("a", **C), "--mirror", "norm=none", "--epochs", 3)
    for model in (Model(weights=MODEL), Model(layers, weights=MODEL)):
        assert names(model, FEATURES) == ["p", "q", "r"]
        assert names(model, CLASSES) == ["blue", "green", "red"]
        assert_close(model.predict(RING | X), np.load("first.npy"))
    refused(USAGE, "norm=none", Model, weights=MODEL, arguments=strings("norm=sym"))


@test
def made_features_are_made_again():
    train(SAGE, folder("a", **C), "--features", "degree", "--epochs", 3)
    model = Model(weights=MODEL)
    assert model.info.features == 0
    assert_close(model.predict(RING | {"num_nodes": 60}), np.load("first.npy"))


@test
def an_embeddings_ids_are_told():
    train("gnn.embedding(4), gnn.gcn(3)", folder("a", label=C["label"]), "--epochs", 1)
    assert names(Model(weights=MODEL), NODE_IDS) == [f"n{i}" for i in range(60)]


@test
def weights_alone_need_a_script():
    refused(DATA, "weights alone", Model, weights=FIRST)


@test
def weights_alone_are_saved_without_a_guessed_schema():
    layers = "gnn.gcn(4), gnn.batch_norm(), gnn.relu, gnn.linear(gnn.classes)"
    call("model_save", Model(layers, weights=FIRST), MODEL)
    assert metadata() == {"format": "pt", "gnnrun_version": "1"}


@test
def a_model_that_had_edge_weights_needs_them():
    data = node_data() | {"edge_weight": np.arange(180.0)}
    train("gnn.gcn(3)", data, "--epochs", 1)
    assert_close(Model(weights=MODEL).predict(data), np.load("first.npy"))
    refused(USAGE, "edge weights", Model(weights=MODEL).predict, node_data())


@test
def a_typed_model_trains_only_on_its_own_types():
    train("gnn.per_type { gnn.linear(3) }", typed_data(), "--epochs", 1)
    np.savez("b.npz", **typed_data() | {"author/likes/author/edge_index": [[0], [1]]})
    other = Handle("dataset", "open", "b.npz", None)
    refused(USAGE, "other node types", Model(weights=MODEL).train, other, 1, weights_only=1)


@table({"by relation": ("gnn.per_relation { gnn.sage(3) }",), "shipped": (None,)})
def a_context_takes_a_typed_graph(layers):
    data = typed_data()
    if not layers:
        layers = (ROOT / "models/typed.lua").read_text()
        data = without(data, "author/x") | {"author/num_nodes": 17}
    train(layers, data, "--epochs", 3)
    model = Model(weights=MODEL)
    types = names(model, NODE_TYPES)
    assert types[model.info.output_type] == "paper" and names(model, FEATURES, 1) == 20
    ends = [data[f"{name}/edge_index"] for name in names(model, RELATIONS)]
    lists = (EdgeList * 3)(
        *(EdgeList(edges=e.shape[1], senders=e[0], receivers=e[1]) for e in ends)
    )
    context, got = Context(model), np.empty((30, 3), np.float32)
    counts = np.array([17, 30])
    context.set_graph(Graph(id_bits=64, nodes_by_type=counts, edges_by_relation=lists))
    features = (Matrix * 2)(*(matrix(data.get(f"{name}/x")) or Matrix() for name in types))
    call("context_run", context, features, buffer(got))
    assert_close(got, np.load("first.npy"))
    ends[0][0, 0] = 17
    refused(
        DATA,
        "17",
        context.set_graph,
        Graph(id_bits=64, nodes_by_type=counts, edges_by_relation=lists),
    )


@test
def a_model_that_a_host_trains_is_standardized_and_saved_whole():
    data = node_data(300)
    data["y"] = 5000 + 100 * data["x"][:, :1]
    model = Model(MLP, features=5, classes=1)
    model.train(dataset_of(data))
    got = model.predict(data)
    assert abs(got - data["y"]).mean() < 20
    model.train(dataset_of(data), 1)
    call("model_save", model, MODEL)
    np.savez("b.npz", **without(data, "y"))
    for again in (raw_predictions("b.npz"), Model(weights=MODEL).predict(data)):
        assert_close(again, model.predict(data))
    assert abs(again - data["y"]).mean() < 40


@test
def a_loaded_model_trains_on_columns_by_name():
    train(MLP, folder("a", **C))
    model = Model(weights=MODEL)
    other = folder("b", **dict(reversed(C.items())))
    assert model.train(Handle("dataset", "open", other, None), 1).test_accuracy == 1
    assert names(model, FEATURES) == ["p", "q", "r"]


@test
def a_model_keeps_its_training_though_a_file_fails():
    model = Model("gnn.gcn(3)", features=5)
    before = model.parameters()["0.bias"]
    os.mkdir("gone")
    stop = c.CFUNCTYPE(c.c_int, c.c_void_p)(
        lambda _: os.path.isdir("gone") and os.rmdir("gone") or 0
    )
    options = {"save": "w", "output": "gone/o.npy", "should_stop": stop}
    refused(FILE, "w has the weights", model.train, dataset_of(node_data()), 3, **options)
    assert (model.parameters()["0.bias"] != before).all()


@test
def a_program_predicts_as_the_command_does():
    train(MLP, folder("a", **C), "--epochs", 3)
    dataset, result = Handle("dataset", "open", "a", None), PredictResult()
    call("predict", MODEL, dataset, PredictOptions(output="o.npy"), result)
    assert result.rows == 60
    assert_close(np.load("o.npy"), np.load("first.npy"))


@test
def a_child_of_a_fork_trains_on_threads():
    def loss():
        options = RunOptions(epochs=2, compute=Compute(threads=2), save=f"{os.getpid()}.st")
        call("run_script", "model.lua", dataset, options, None)
        with open(f"{os.getpid()}.st", "rb") as file:
            return file.read()

    predict("gnn.gcn(64), gnn.gcn(3)", node_data(20_000))
    dataset = Handle("dataset", "open", "data.npz", None)
    want = loss()
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(loss() != want)
    assert loss() == want and os.waitpid(child, 0)[1] == 0


main()
