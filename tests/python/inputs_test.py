"""Each kind of data gives what the same data gives in a file."""

import csv
import os

import networkx as nx
import numpy as np
import pandas as pd
import safetensors.torch
import scipy.sparse
import torch
from harness import (
    ROOT,
    assert_close,
    assert_says,
    graph_data,
    main,
    node_data,
    table,
    test,
    typed_data,
)
from harness import gnnrun as command
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.loader import DataLoader
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import to_torch_csr_tensor

import gnnrun
from gnnrun import Graph

SAGE = gnnrun.Script('return gnn.model { gnn.sage { gnn.classes, name = "conv" } }')


def train(model, data, **keywords):
    return gnnrun.train(model, data, **{"epochs": 3, "verbose": False} | keywords)


def refusal(make):
    try:
        train("gcn", make())
    except ValueError as error:
        return str(error)
    raise AssertionError("it was taken")


def assert_like_file(model, data, arrays, **keywords):
    np.savez("own.npz", **arrays)
    got, want = train(model, data, **keywords), train(model, "own.npz", **keywords)
    assert got.scores["test_metric"] == want.scores["test_metric"]
    assert_close(got(data), want("own.npz"))


def tensors(arrays):
    return {name: torch.tensor(array) for name, array in arrays.items()}


PLAIN = node_data()
PLAIN["edge_index"] = np.unique(PLAIN["edge_index"], axis=1)
EDGES, X, Y = PLAIN["edge_index"], PLAIN["x"], PLAIN["y"]
MATRIX = scipy.sparse.coo_array((np.ones(EDGES.shape[1]), tuple(EDGES)), (60, 60))
FROZEN = np.frombuffer(X.tobytes(), X.dtype).reshape(X.shape)
UNALIGNED = np.frombuffer(b"." + X.tobytes(), X.dtype, offset=1).reshape(X.shape)
FORMS = {
    "a dict": PLAIN,
    "read-only": PLAIN | {"x": FROZEN},
    "unaligned": PLAIN | {"x": UNALIGNED},
    "strided": {name: np.repeat(array, 2, -1)[..., ::2] for name, array in PLAIN.items()},
    "reversed": PLAIN | {"x": X[::-1].copy()[::-1]},
    "Fortran order": {name: np.asfortranarray(array) for name, array in PLAIN.items()},
    "other types": {"x": X.astype(">f8"), "y": Y.astype("u1"), "edge_index": EDGES.astype("i2")},
    "lists": {name: array.tolist() for name, array in PLAIN.items()},
    "objects": {name: array.astype(object) for name, array in PLAIN.items()},
    "Data": Data(**tensors(PLAIN), name="mine", num_nodes=60),
    "with gradients": Data(**tensors(PLAIN) | {"x": torch.tensor(X, requires_grad=True)}),
    "adj_t": Data(
        x=torch.tensor(X).to_sparse(),
        y=torch.tensor(Y),
        adj_t=to_torch_csr_tensor(torch.tensor(EDGES).flip(0), size=(60, 60)),
    ),
    "pairs": Graph(EDGES.T, x=X, y=Y),
    "a list of pairs": Graph(EDGES.T.tolist(), x=pd.DataFrame(X), y=pd.Series(Y)),
    "SciPy": Graph(MATRIX, x=scipy.sparse.csc_matrix(X), y=Y),
    "a dict of keys": Graph(MATRIX.todok(), x=scipy.sparse.dok_matrix(X), y=Y),
    "NetworkX's edges": Graph(nx.DiGraph(EDGES.T.tolist()).edges, x=X, y=Y),
    "Data of lists": Data(**tensors(PLAIN) | {"y": Y.tolist()}),
    "a dense matrix": Graph(MATRIX.toarray(), x=X, y=Y),
}


@table({name: (data,) for name, data in FORMS.items()})
def arrays_in_any_form(data):
    assert_like_file("gcn", data, PLAIN)


@test
def a_matrix_has_weights():
    weights = np.linspace(0.5, 2, EDGES.shape[1])
    matrix = scipy.sparse.coo_array((weights, tuple(EDGES)), (60, 60))
    for form in matrix, matrix.toarray():
        assert_like_file("gcn", Graph(form, x=X, y=Y), PLAIN | {"edge_weight": weights})


@test
def features_are_not_copied():
    """The training would not notice a change to a copy. It gathers each batch's rows anew."""
    data = graph_data()

    def spoil(_):
        data["x"][:] = np.nan

    try:
        train("gin", data, batch_size=4, callback=spoil)
    except gnnrun.NumericError:
        return
    raise AssertionError("they were copied")


@test
def labels_may_be_words():
    words = np.array(["-", "=b", "c d"], object)[Y]
    words[0] = None
    data = Graph(EDGES, x=X, y=words)
    predicted = train(SAGE, data, epochs=99).predict(data)
    assert set(predicted) == {"-", "=b", "c d"} and (predicted == words).mean() > 0.5


@table({"None": (None,), "NaN": (np.nan,), "pandas's": (pd.NA,)})
def a_label_may_be_unknown(unknown):
    for known, codes in ([2, 0], [-1, 2, 0]), (["b", "a"], [-1, 1, 0]):
        labels = np.array([unknown, *known], object)
        assert Graph(EDGES, y=labels).arrays["y"].tolist() == codes
    assert Graph(EDGES, y=[unknown, "b", "a"]).arrays["class_names"].tolist() == ["a", "b"]


@test
def hetero_data():
    data = HeteroData()
    for path, array in tensors(typed_data()).items():
        *key, name = path.split("/")
        data[tuple(key) if key[1:] else key[0]][name] = array
    assert_like_file("typed", data, typed_data(), split="seeded")


def separate(arrays):
    for graph, label in enumerate(arrays["y"]):
        edges = arrays["edge_index"][:, arrays["batch"][arrays["edge_index"][0]] == graph]
        own = {"x": arrays["x"][arrays["batch"] == graph], "edge_index": edges - 5 * graph}
        yield Data(**tensors(own), y=torch.tensor([label]), smiles="C")


@test
def lists_of_graphs():
    graphs = list(separate(graph_data()))
    for data in graphs, Batch.from_data_list(graphs), separate(graph_data()), DataLoader(graphs, 8):
        assert_like_file("gin", Graph(data), graph_data())
    for graph in graphs:
        graph.y = torch.arange(5) % 2
    assert_like_file("gcn", graphs, graph_data() | {"y": np.arange(200) % 5 % 2})


@test
def graphs_of_a_list_may_differ_in_what_is_unused():
    graphs = list(separate(graph_data()))
    for number, graph in enumerate(graphs):
        graph.y, graph.extra = "ab"[graph.y], torch.zeros(1, number)
    assert_like_file("gin", graphs, graph_data())
    assert_like_file("gin", [Graph(graph) for graph in graphs], graph_data())
    assert Graph([ONE | {"edge_index": None}, ONE]).arrays["edge_index"].tolist() == [[2], [3]]


@test
def lists_of_typed_graphs():
    rng, graphs = np.random.default_rng(0), []
    for label in range(30):
        graph, (atoms, rings) = HeteroData(y=torch.tensor([label % 2])), rng.integers(1, 5, 2)
        graph["atom"].x, graph["ring"].x = torch.randn(atoms, 3), torch.randn(rings, 2)
        graph["atom", "in", "ring"].edge_index = torch.tensor([[atoms - 1, 0], [0, rings - 1]])
        graphs.append(graph)
    own, batched = Graph(graphs).arrays, Graph(Batch.from_data_list(graphs)).arrays
    assert own.keys() - batched.keys() == {"output_graph_ids"}
    for name, array in batched.items():
        assert np.array_equal(own[name].ravel(), array.ravel()), name
    assert len(Graph(graphs).arrays["y"]) == 30


ONE = {"x": X[:2], "edge_index": [[0], [1]], "y": 1}


@table(
    {
        "an id past the end": (lambda: PLAIN | {"edge_index": EDGES + 1}, "60"),
        "an id of the next graph": (lambda: [ONE | {"edge_index": [[0], [2]]}, ONE], "graph 0"),
        "a graph without labels": (lambda: [ONE, ONE | {"y": None}], "graph 1 lacks y"),
        "graphs of two widths": (lambda: [ONE, ONE | {"x": X[:2, :2]}], "x differ"),
        "no graphs": (lambda: [], "no graphs"),
        "no arrays": (lambda: {}, "no arrays"),
        "a NaN": (lambda: PLAIN | {"x": X * np.nan}, "NaN"),
        "masked cells": (lambda: PLAIN | {"y": np.ma.masked_equal(Y, 0)}, "masked"),
        "ragged rows": (lambda: PLAIN | {"x": [[1], [1, 2]]}, "x is not an array"),
        "complex numbers": (lambda: PLAIN | {"x": X * 1j}, "floats"),
        "words among numbers": (lambda: PLAIN | {"y": np.array([1, "a"], object)}, "both"),
        "a mistyped array": (lambda: Graph(EDGES, x=X, y=Y, train_masc=Y > 0), "train_masc"),
        "SMILES": (lambda: ["CCO", "C"], "from_smiles"),
        "a stress of six": (lambda: [ONE | {"stress": np.zeros(6)}], "[3, 3]"),
        "a number": (lambda: 3, "from int"),
        "an array without a name": (lambda: Graph(EDGES, X), "x=..."),
        "arrays beside tables": (lambda: Graph(pd.DataFrame(EDGES.T), lable="a"), "lable"),
    }
)
def wrong_data_is_refused(make, cause):
    assert_says(refusal(make), cause)


# ---- Tables ----


def bank(month):
    folder = ROOT / "examples/bank" / month
    return pd.read_csv(folder / "payments.csv"), pd.read_csv(folder / "accounts.csv")


def written(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@test
def data_frames_follow_the_rules_of_files():
    options = {"label": "fraud", "drop": ["closed_on"], "epochs": 30}
    payments, accounts = bank("march")
    typed = accounts.astype(
        {"country": "category", "opened": "datetime64[s]", "balance": "Float64"}
    )
    of_files = train("table", ROOT / "examples/bank/march", **options)
    forms = Graph(payments, accounts), (accounts, payments), {"accounts": typed, "edges": payments}
    for data in *forms, Graph(payments, accounts.set_index("account_id")):
        model = train("table", data, **options)
        assert model.scores["val_metric"] == of_files.scores["val_metric"]
        assert np.array_equal(model(bank("april")), of_files(ROOT / "examples/bank/april"))
    model = train("table", forms[0], **options)
    model.save("model.safetensors")
    command(
        "predict",
        "model.safetensors",
        "--dataset",
        ROOT / "examples/bank/april",
        "--output",
        "p.csv",
    )
    rows, columns = written("p.csv"), model.predict_table(bank("april"))
    assert list(columns) == list(rows[0])
    for name, column in columns.items():
        assert column.tolist() == [type(column[0].item())(row[name]) for row in rows]
    assert np.array_equal(model.predict(bank("april")), columns["prediction"])


def frames(ids):
    nodes = pd.DataFrame(X, columns=list("abcde")).assign(id=ids, label=Y)
    return pd.DataFrame({"source": ids[EDGES[0]], "target": ids[EDGES[1]]}), nodes


SHUFFLED = np.random.default_rng(0).permutation(60)


@table(
    {
        "rows": (SHUFFLED,),
        "gaps": (SHUFFLED * 7 + 100,),
        "text": (np.char.add("=", SHUFFLED.astype(str)),),
    }
)
def rows_keep_their_order_and_pyg_agrees(ids):
    edges, nodes = frames(ids)
    model = train(SAGE, Graph(edges, nodes))
    model.save("model.safetensors")
    net = torch.nn.ModuleDict({"conv": SAGEConv(5, 3)})
    net.load_state_dict(safetensors.torch.load_file("model.safetensors"))
    expected = net["conv"](torch.tensor(X), torch.tensor(EDGES)).detach().numpy()
    assert_close(model((edges, nodes)), expected)
    assert np.array_equal(model.predict((edges, nodes)), expected.argmax(1))
    assert np.array_equal(model.predict_table((edges, nodes))["node"], ids)
    some = nodes.sample(frac=1, random_state=0)  # whose index is now no count of its rows
    assert_close(model(Graph(edges, some)), expected[some.index])


@test
def default_numbers_are_neither_edges_nor_features():
    nodes = pd.DataFrame(X, columns=list("abcde")).assign(label=Y)
    assert_like_file(SAGE, Graph(pd.DataFrame(EDGES.T), nodes), PLAIN)
    assert_like_file(SAGE, {"edges": pd.DataFrame(EDGES.T), "x": X, "labels": Y}, PLAIN)
    sparse = scipy.sparse.csr_array(X)
    assert_like_file(SAGE, {"edges": pd.DataFrame(EDGES.T), "x": sparse, "labels": Y}, PLAIN)


@test
def an_index_holds_the_ids_of_nodes_but_nothing_of_edges():
    order = np.random.default_rng(1).permutation(EDGES.shape[1])
    edges = pd.DataFrame(EDGES.T).set_axis(order % 7)
    model, some = train(SAGE, PLAIN), pd.DataFrame(X).iloc[SHUFFLED]
    assert_close(model(Graph(edges, some)), model(PLAIN)[SHUFFLED])
    named = {"edges": edges.set_axis(["u", "v"], axis=1), "x": X, "labels": pd.Series(Y), "z": None}
    assert_like_file(SAGE, named, PLAIN)
    rival = pd.DataFrame({"paper": np.arange(60), "a": X[:, 0], "label": Y}, SHUFFLED)
    assert_says(refusal(lambda: Graph(edges, rival)), "--id paper")


@test
def no_row_is_lost():
    ids = np.array([f"{'#%'[i % 2]}tag{i}" for i in range(60)])
    graph = nx.DiGraph(ids[EDGES.T].tolist())
    graph.add_nodes_from((name, {"feat": x, "label": y}) for name, x, y in zip(ids, X, Y))
    for data in frames(ids), graph:
        assert set(train(SAGE, data).predict_table(data)["node"]) == set(ids)
    nodes = pd.DataFrame({"a": X[:, 0], "label": Y}).mask(np.arange(120).reshape(60, 2) < 2)
    data = Graph(pd.DataFrame(EDGES.T), nodes)
    assert np.array_equal(train(SAGE, data).predict_table(data)["node"], np.arange(60))


@test
def pandas_types_keep_their_meaning():
    edges, nodes = frames(np.arange(60))
    kinds = np.arange(60) % 4
    own = nodes.assign(
        k=pd.Categorical(kinds), band=pd.cut(kinds, 2), wait=pd.to_timedelta(kinds, "m")
    )
    spelt = nodes.assign(k=kinds, band=np.where(kinds < 2, "a", "b"), wait=kinds * 60.0)
    want = train(SAGE, (edges, spelt), categories="k")((edges, spelt))
    assert_close(train(SAGE, (edges, own))((edges, own)), want)
    own.columns = pd.MultiIndex.from_product([own.columns, [""]])
    assert_close(train(SAGE, (edges, own), categories="k")((edges, own)), want)


@test
def cells_may_be_long_arrays():
    edges, nodes = frames(np.arange(60))
    wide = np.tile(X, 250)
    nodes = nodes[["id", "label"]].assign(embedding=list(wide))
    assert_like_file(SAGE, Graph(edges, nodes), PLAIN | {"x": wide})


@test
def a_script_may_say_how_tables_are_read():
    edges, nodes = frames(SHUFFLED)
    script = gnnrun.Script('return gnn.model { gnn.sage(gnn.classes), data = { label = "kind" } }')
    data = Graph(edges, nodes.rename(columns={"label": "kind"}).assign(kind=Y == 1))
    assert train(script, data).predict(data).dtype == bool


@test
def amounts_and_labels_have_their_shapes():
    edges, nodes = frames(SHUFFLED)
    nodes = nodes.drop(columns="label").assign(p=X[:, 0] ** 3 + 1000, q=np.sin(X[:, 1]))
    assert train("table", (edges, nodes), label="p").predict((edges, nodes)).min() > 900
    assert train("table", (edges, nodes), label=["p", "q"]).predict((edges, nodes)).shape == (60, 2)
    flags = PLAIN | {"y": np.eye(3, dtype=int)[Y] | (X[:, 3:4] > 0)}
    assert "0|1|2" in train("gcn", flags, epochs=50).predict(flags)


@test
def links_in_the_users_ids():
    rng = np.random.default_rng(0)
    plays = pd.DataFrame({"user": rng.integers(50, size=600), "song": rng.integers(900, 990, 600)})
    plays = plays.drop_duplicates()
    data = Graph({"train": plays[:500], "test": plays[500:]}, bipartite=True)
    model = train("lightgcn", data)
    best = pd.DataFrame(model.predict_table(data, top=3))
    assert len(best) == 150 and best["target"].min() >= 900 and best["rank"].max() == 3
    scored = model.predict_table(data, pairs=best[["source", "target"]][::-1])
    assert_close(scored["score"], best["score"][::-1])
    listed = model.predict_table(data, pairs=zip(best["source"], best["target"]))
    assert_close(listed["score"], best["score"])


@table({"directed": (nx.MultiDiGraph,), "undirected": (nx.Graph,)})
def networkx_graphs(kind):
    graph, names = kind(), [(i, "a, b") for i in SHUFFLED]
    graph.add_nodes_from((name, {"feat": x, "label": y}) for name, x, y in zip(names, X, Y))
    graph.add_edges_from((names[u], names[v]) for u, v in EDGES.T)
    both = np.unique(np.hstack([EDGES, EDGES[::-1]]), axis=1)
    assert_like_file(SAGE, graph, PLAIN | {"edge_index": EDGES if graph.is_directed() else both})


@test
def lists_of_networkx_graphs():
    graphs = [nx.path_graph(5, nx.DiGraph) for _ in range(40)]
    for graph, own in zip(graphs, separate(graph_data())):
        graph.graph["label"] = own.y.item()
        nx.set_node_attributes(graph, dict(enumerate(own.x)), "feat")
    assert_like_file("gin", graphs, graph_data())


@test
def no_temporary_file_is_left():
    import tempfile

    tempfile.tempdir = os.getcwd()
    try:
        train("gcn", PLAIN, callback=lambda _: True, report=True).predict(PLAIN)
    finally:
        tempfile.tempdir = None
    assert not os.listdir()


main()
