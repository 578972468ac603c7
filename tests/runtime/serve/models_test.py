"""Loading, training and changing a model from C, and what its host lends it."""

import ctypes as c
import itertools
import locale
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from harness import (
    ON,
    ROOT,
    assert_close,
    assert_says,
    formula,
    graph_data,
    main,
    node_data,
    predict,
    read_weights,
    run,
    table,
    test,
    trained,
    write_weights,
)
from library import (
    DATA,
    FILE,
    MEMORY,
    SCRIPT,
    STOPPED,
    UNAVAILABLE,
    USAGE,
    Context,
    Epoch,
    Error,
    Function,
    Handle,
    Host,
    Model,
    RunOptions,
    ShellOptions,
    Value,
    WriteText,
    call,
    dataset_of,
    graph_of,
    matrix,
    refused,
    strings,
)

GCN = "gnn.gcn(8), gnn.batch_norm(), gnn.relu, gnn.dropout(0.5), gnn.gcn(gnn.classes)"
SIZES = {"features": 5, "classes": 3}
RICH = node_data() | {"edge_attr": np.ones((180, 4), np.float32), "edge_type": np.arange(180) % 6}


def assert_same(got, want):
    assert got.keys() == want.keys() and all((got[name] == want[name]).all() for name in want)


# ---- Loading ----


@table(
    {
        "features and classes": (GCN, (5, 0, 0, 0, 3)),
        "heads of classes": ("gnn.gat { gnn.classes, heads = 4, concat = false }", (5, 0, 0, 0, 3)),
        "a concatenation": (
            formula("x:concat(x):concat(g:degree())") + ", gnn.linear(3)",
            (5, 0, 0, 0, 3),
        ),
        "edge features": ("gnn.gine { gnn.linear(gnn.classes) }", (5, 4, 0, 0, 3)),
        "both, joined": (
            formula(
                "g:sum(g:edge_features():concat(g:src(x:linear(p:weight('w', { 2, x.width })))))"
            )
            + ", gnn.linear(3)",
            (5, 4, 0, 0, 3),
        ),
        "relations": ("gnn.rgcn { 3, bases = 2 }", (5, 0, 6, 0, 3)),
        "stated relations": ("gnn.rgcn { 3, relations = 7 }", (5, 0, 7, 0, 3)),
        "layers for each relation": ("gnn.per_relation { gnn.sage(3) }", (5, 0, 6, 0, 3)),
        "a clipped width": (
            "gnn.linear(math.max(16, gnn.classes)), gnn.linear(gnn.classes)",
            (5, 0, 0, 0, 3),
        ),
        "a width like a probe": ("gnn.linear(2018), gnn.linear(gnn.classes)", (5, 0, 0, 0, 3)),
        "an embedding": ("gnn.embedding(4), gnn.gcn(3)", (0, 0, 0, 60, 3)),
        "degrees": ("gnn.gcn(3), data = { features = 'degree' }", (0, 0, 0, 0, 3)),
        "a weight for training alone": (
            formula("g.training and x * p:weight('w', { 1 }) or x") + ", gnn.gcn(3)",
            (5, 0, 0, 0, 3),
        ),
    }
)
def sizes_are_read_off_the_weights(layers, sizes):
    trained(layers, RICH, "--epochs", 2, "--output", "want.npy", *ON)
    saved = Model(script="model.lua", weights="trained.safetensors")
    assert_close(saved.predict(RICH), np.load("want.npy"))
    write_weights("bare.st", read_weights("trained.safetensors"))
    model = Model(script="model.lua", weights="bare.st")
    info = model.info
    assert (
        info.features,
        info.edge_features,
        info.relations,
        info.nodes,
        info.output_width,
    ) == sizes
    assert_close(model.predict(RICH), np.load("want.npy"))


@table(
    {
        "features": ("gnn.pool 'sum'", {"features": 5}),
        "classes": ("gnn.linear(3), function(g, x) return x / gnn.classes end", {"classes": 3}),
        "rounded classes": (
            "gnn.linear((gnn.classes + 7) // 8 * 8), "
            "function(g, x) return x:slice(0, gnn.classes) end",
            {"classes": 3},
        ),
        "nodes": ("gnn.linear(3), function(g, x) return x / g.nodes end", {"nodes": 60}),
        "edge_features": (
            "gnn.linear(4), gnn.gine { gnn.relu, project_edges = false }",
            {"edge_features": 4},
        ),
        "relations": ("gnn.linear(3), function(g, x) return x * g.relations end", {"relations": 6}),
    }
)
def a_size_that_the_weights_do_not_tell_is_asked_for(layers, size):
    want = predict(layers, RICH, "--save", "w.st")
    assert_close(Model(layers, weights="w.st").predict(RICH), want)  # its schema tells it
    write_weights("w.st", read_weights("w.st"))
    status = USAGE if "edge_features" in size else SCRIPT
    refused(status, f"set `{next(iter(size))}`", Model, layers, weights="w.st")
    assert_close(Model(layers, weights="w.st", **size).predict(RICH), want)


@test
def a_link_model_scores_the_callers_pairs():
    text, pairs = (ROOT / "models/link.lua").read_text(), np.array([[5, 0, 5, 9], [1, 7, 1, 9]])
    trained(text, node_data(), "--epochs", 1)
    rows = predict(
        text.replace("0.05, test = 0.1", "0, test = 0"),
        node_data(),
        "--load",
        "trained.safetensors",
    )
    given = {"pairs": 4, "pair_senders": pairs[0], "pair_receivers": pairs[1]}
    model = Model(text, weights="trained.safetensors")
    assert_close(model.predict(node_data(), **given), rows[pairs].prod(0).sum(1), 1e-4)
    pairs[1, 3] = 60
    refused(DATA, "pair_receivers", model.predict, node_data(), **given)


@test
def a_model_of_triples_scores_the_callers_triples():
    text, heads, tails = (ROOT / "models/knowledge.lua").read_text(), [5, 0, 5], [1, 7, 1]
    text = text.replace('or "complex"', 'or "distmult"')
    weights = trained(text, RICH, "--epochs", 1)
    x, relations, types = weights["0.weight"], weights["1.relations"], np.array([2, 0, 5])
    given = {"pairs": 3, "pair_senders": np.array(heads), "pair_receivers": np.array(tails)}
    model = Model(text, weights="trained.safetensors")
    got = model.predict(RICH, pair_types=types, **given)
    assert_close(got, (x[heads] * relations[types] * x[tails]).sum(1))
    refused(USAGE, "need pair_types", model.predict, RICH, **given)
    refused(DATA, "pair_types[2] is 12", model.predict, RICH, pair_types=types + 7, **given)


OF_PAIRS, OF_ATOMS = ("link", "lightgcn", "knowledge"), ("schnet", "painn")
SHIPPED = [
    path
    for path in (ROOT / "models").glob("*.lua")
    if path.stem not in ("typed", *OF_PAIRS, *OF_ATOMS)
]


@table({path.name: (path,) for path in SHIPPED})
def a_shipped_model_loads_its_weights(path):
    data = RICH
    if "pool" in path.read_text():
        data = graph_data() | {"edge_attr": np.ones((160, 2), np.float32)}
    if path.stem == "molecule":
        data["x"] = np.abs(data["x"]).round()
    trained(path.read_text(), data, "--epochs", 1, "--output", "want.npy")
    assert_close(
        Model(script=path, weights="trained.safetensors").predict(data), np.load("want.npy"), 1e-4
    )


@test
def a_script_and_weights_come_from_memory():
    want = trained(GCN, node_data(), "--epochs", 2)
    raw = np.fromfile("trained.safetensors", np.uint8)
    model = Model(
        f"\ufeffreturn gnn.model {{\r\n{GCN} }}", weights_data=raw, weights_bytes=raw.size
    )
    raw[:] = 0
    assert_same(model.parameters(), want)
    refused(DATA, "weights_data", Model, GCN, weights_data=raw, weights_bytes=20)
    refused(DATA, "weights_data", Model, GCN, weights_data=raw, weights_bytes=0)


@table({name: (name,) for name in ("plain.pt", "before-1.6.pt")})
def what_torch_saved_comes_from_memory(name):
    path = ROOT / "tests/parity/checkpoints" / name
    raw = np.fromfile(path, np.uint8)
    refused(
        DATA,
        "conv1.lin.weight",
        Model,
        "gnn.relu",
        features=1,
        weights_data=raw,
        weights_bytes=raw.size,
    )
    refused(DATA, "cut short", Model, "gnn.relu", weights_data=raw, weights_bytes=raw.size // 2)


@test
def arguments_and_files_beside_a_script_reach_it():
    os.mkdir("lib")
    Path("lib/width.lua").write_text("return 2 * gnn.args.half")
    model = Model(
        "gnn.linear((require 'width'))", script="lib/m.lua", arguments=strings("half=3"), features=1
    )
    assert model.info.output_width == 6


@table(
    {
        "no script": (None, {}, USAGE, "needs a script"),
        "a missing script": (None, {"script": "no.lua"}, FILE, "no.lua"),
        "missing weights": (GCN, {"weights": "no.st"}, FILE, "no.st"),
        "two kinds of weights": (
            GCN,
            {"weights": "a", "weights_data": np.zeros(1)},
            USAGE,
            "not both",
        ),
        "no weights and no sizes": (
            "gnn.gcn(3)",
            {},
            SCRIPT,
            "no weights to tell it, so set `features`",
        ),
        "a negative size": (GCN, {"features": -1}, USAGE, "features must be"),
        "a syntax error": ("\n\n=", {"script": "mine"}, SCRIPT, "mine:3:"),
        "a wrong option": (
            "gnn.gcn { 3,\nnorn = 1 }",
            {},
            SCRIPT,
            "script:2: gnn.gcn has no option",
        ),
        "an unread argument": (GCN, SIZES | {"arguments": strings("a=1")}, USAGE, "never reads"),
        "an output without rows": (formula("x:mean_rows()"), SIZES, SCRIPT, "a row for each"),
        "an output with loops": (
            formula("g:with_self_loops():src(x)"),
            SIZES,
            SCRIPT,
            "a row for each",
        ),
        "a gradient of nothing": (GCN, SIZES | {"gradients": 2}, USAGE, "does not take"),
        "an unknown gradient": (GCN, SIZES | {"gradients": 4}, USAGE, "GNN_OF_FEATURES"),
        "half an allocator": (GCN, {"host": Host(allocate=1)}, USAGE, "or neither"),
    }
)
def a_load_that_fails(text, options, status, cause):
    refused(status, cause, Model, text, **options)


@test
def an_embedding_is_for_one_count_of_nodes():
    context = Context(Model("gnn.embedding(4)", nodes=60))
    refused(USAGE, "has 9 nodes", context.set_graph, graph_of(node_data(9)))


@table({"without": (node_data(),), "with": (node_data() | {"edge_weight": np.full(180, 2.0)},)})
def a_script_that_asks_about_edge_weights_is_told(data):
    layers, is_weighted = (
        "function(g, x) return g.weighted and g:sum(g:src(x)) or x end, gnn.linear(3)",
        len(data) > 3,
    )
    assert_close(
        Model(layers, features=5, weighted=is_weighted).predict(data), predict(layers, data)
    )
    other = Model(layers, features=5, weighted=not is_weighted)
    refused(USAGE, "g.weighted", other.predict, data)
    refused(DATA, "g.weighted", other.train, dataset_of(data))


@test
def training_encodes_degrees_as_contexts_do():
    model = Model("gnn.gcn(3), data = { features = 'degree' }", features=30)
    assert model.train(dataset_of(node_data()), 1).parameters == 93


# ---- Parameters and training ----


@test
def parameters_are_written_read_and_saved():
    model, weight = (
        Model("gnn.linear { 2, bias = false }", features=5),
        np.arange(10.0).reshape(2, 5),
    )
    context = Context(model)
    refused(USAGE, "has contexts", call, "model_write_parameter", model, "0.weight", matrix(weight))
    context.close()
    call("model_write_parameter", model, "0.weight", matrix(weight))
    for status, cause, name, values in (
        (USAGE, "no parameter 'w'", "w", weight),
        (USAGE, "5 rows, and need 2", "0.weight", weight.T),
        (DATA, "NaN", "0.weight", weight * np.nan),
    ):
        refused(status, cause, call, "model_write_parameter", model, name, matrix(values))
    assert_close(model.predict(node_data()), node_data()["x"] @ weight.T)
    call("model_save", model, "w.st")
    assert_same(read_weights("w.st"), {"0.weight": weight})
    refused(FILE, "no/w.st", call, "model_save", model, "no/w.st")


@table(
    {
        "nodes": (GCN, node_data(), SIZES),
        "graphs": (GCN + ", gnn.pool 'sum'", graph_data(), {"features": 3, "classes": 2}),
        "amounts": (
            "gnn.gine { gnn.linear(2) }",
            RICH | {"y": RICH["x"][:, :2]},
            {"features": 5, "edge_features": 4},
        ),
        "changed data": (GCN + ", data = { mirror = true }", node_data(), SIZES),
    }
)
def training_gives_the_bits_of_the_command_line(layers, data, sizes):
    want = trained(layers, data, "--epochs", 6, "--seed", 3, "--output", "want.npy", *ON)
    model = Model(layers, seed=3, **sizes)
    assert model.train(dataset_of(data), 6, seed=3).loss > 0
    assert_same(model.parameters(), want)
    assert_close(model.predict(data), np.load("want.npy"))


@test
def training_goes_on_from_the_parameters_on_one_dataset_after_another():
    model, roles = Model(GCN, **SIZES), np.array([1, 1, 2, 4] * 15, np.uint8)
    masks = {f"{part}_mask": roles == 1 << i for i, part in enumerate(("train", "val", "test"))}
    for seed in range(3):
        want = trained(
            GCN, node_data(seed=seed) | masks, "--epochs", 4, *ON, weights=model.parameters()
        )
        model.train(dataset_of(node_data(seed=seed), roles=roles), 4)
        assert_same(model.parameters(), want)


@test
def a_model_keeps_its_split_of_links():
    layers, data = "gnn.gcn(4), gnn.link {}, train = { task = 'link' }", node_data()
    model = Model(layers, features=5)
    model.train(dataset_of(data), 1, split_seed=1)
    call("model_save", model, "trained.st")
    call("model_save", Model(layers, features=5, weights="trained.st"), "copied.st")
    for path, seed in itertools.product(("trained.st", "copied.st"), (1, 2)):
        said = run(layers, data, "--epochs", 0, "--load", path, "--split-seed", seed).stderr
        assert ("keep the parts" in said) == (seed == 2)
    lines = []
    listen = WriteText(lambda _user, _kind, text: lines.append(text.decode()))
    for seed in (1, 2):
        model.train(dataset_of(data), 1, split_seed=seed, write_text=c.cast(listen, c.c_void_p))
        assert ("keep the parts" in "".join(lines)) == (seed == 2)


@table({"stop": (1,), "abandon": (2,)})
def a_callback_sees_progress_and_cancels(answer):
    model, data, epochs = Model(GCN, **SIZES), dataset_of(node_data()), []
    before = model.parameters()

    def show(_, epoch):
        epochs.append(epoch[0].epoch)
        refused(USAGE, "being changed", Context, model)

    callbacks = {
        "show_epoch": c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Epoch))(show),
        "should_stop": c.CFUNCTYPE(c.c_int, c.c_void_p)(lambda _: answer * (len(epochs) >= 4)),
    }
    refused(STOPPED, "stopped", model.train, data, **callbacks)
    assert epochs == [1, 2, 3, 4]
    assert_same(
        model.parameters(), before if answer == 2 else trained(GCN, node_data(), "--epochs", 4, *ON)
    )
    assert model.train(data, 1).runs == 1


@test
def training_that_cannot_work_leaves_the_model_as_it_was():
    model, data = Model(GCN, **SIZES), node_data()
    before = model.parameters()
    refused(
        DATA,
        "for 5 features, and the dataset has 6",
        model.train,
        dataset_of(node_data(features=6)),
    )
    refused(USAGE, "GNN_RUN_OPTIONS_INIT", model.train, dataset_of(data), 0)
    refused(USAGE, "each run", model.train, dataset_of(data), runs=2)
    refused(
        DATA, "for 3 classes, and the dataset has 4", model.train, dataset_of(node_data(classes=4))
    )
    refused(USAGE, "its own script, weights", model.train, dataset_of(data), load="w.st")
    refused(USAGE, "needs a model and a dataset", model.train, None)
    assert_same(model.parameters(), before)
    refused(DATA, "roles[0] is 8", dataset_of, data, roles=np.full(60, 8, np.uint8))
    refused(USAGE, "not both", dataset_of, data, targets=matrix(data["x"]))
    refused(USAGE, "batch array", dataset_of, data, per_graph=1)
    refused(USAGE, "needs a graph", dataset_of, data, graph=None)


# ---- The host ----


def host_with(**functions):
    kind = c.CFUNCTYPE(
        c.c_int, c.c_void_p, c.POINTER(Value), c.c_int, c.POINTER(Value), c.POINTER(Error)
    )
    made = [
        Function(
            name=name,
            call=kind(lambda _, v, n, result, error, f=f: f(v[:n], result[0], error[0]) or 0),
        )
        for name, f in functions.items()
    ]
    log = []
    host = Host(
        functions=(Function * (len(made) + 1))(*made),
        write_text=WriteText(lambda _, kind, text: log.append((kind, text.decode()))),
    )
    host.made = made
    return host, log


def first(values, result, _):
    c.memmove(c.addressof(result), c.addressof(values[0]), c.sizeof(result))


def failing(values, result, error):
    error.message = b"no such sensor"
    return UNAVAILABLE


@test
def scripts_call_the_hosts_functions_and_print_to_its_log():
    host, log = host_with(first=first, failing=failing)
    script = """local f = gnn.host.first
        print(f(nil), f(true, 2), f(2.5), f "é", table.concat(f { 1, 0.5 }, " "), #f {})
        return gnn.model { gnn.linear(f(4.0)) }"""
    assert Model(script, features=1, host=host).info.output_width == 4
    assert set(log) == {(1, "nil\ttrue\t2.5\té\t1 0.5\t0")}
    for status, cause, text in (
        (UNAVAILABLE, "script:1: gnn.host.failing: no such sensor", "gnn.host.failing()"),
        (SCRIPT, "did you mean 'first'", "gnn.host.frist()"),
        (SCRIPT, "argument 2 is not", "gnn.host.first(1, { a = 1 })"),
        (SCRIPT, "argument 1 is not", "gnn.host.first(gnn.gcn(1))"),
        (SCRIPT, "argument 1 is a function", "gnn.host.first(print)"),
    ):
        refused(status, cause, Model, text, host=host)


@table(
    {
        "time": (
            "while true do pcall(error) end",
            {"script_seconds": 0.05},
            STOPPED,
            "0.05 seconds",
        ),
        "memory": (
            "local t = {} for i = 1, 1e9 do t[i] = {} end",
            {"memory_limit": 4 << 20},
            MEMORY,
            "4 MiB",
        ),
    }
)
def a_limit_gives_an_error_that_a_host_recovers_from(text, limit, status, cause):
    host = Host(**limit)
    refused(status, cause, Model, f"{text} return gnn.model {{}}", host=host)
    refused(status, cause, Model, f"function() {text} end", host=host)
    shell = Handle("shell", "open", None, ShellOptions(host=host))
    refused(status, cause, call, "shell_eval", shell, f"do {text} end", None, None)
    call("shell_eval", shell, "assert(#('a'):rep(1000) == 1000)", None, None)


@test
def the_time_limit_is_checked_after_a_function_of_the_hosts():
    calls = []
    host, _ = host_with(slow=lambda *_: calls.append(time.sleep(0.3)))
    host.script_seconds = 0.25
    refused(
        STOPPED,
        "0.25 seconds",
        Model,
        "for _ = 1, 9 do gnn.host.slow() end return gnn.model {}",
        host=host,
    )
    assert len(calls) <= 1


@test
def a_context_recovers_from_a_graph_past_its_limit():
    model = Model("gnn.gcn(64), gnn.relu, gnn.gcn(64), gnn.pool 'sum'", features=5)
    context, small = Context(model, memory_limit=1 << 20), node_data()
    for nodes in (100_000, 5_000) if ON[1] == "cpu" else (100_000,):
        refused(MEMORY, "of the limit of 1048576", context.set_graph, graph_of(node_data(nodes)))
        context.set_graph(graph_of(small))
        assert (context.run(small["x"])[0] == model.predict(small)).all()


@test
def a_shell_keeps_its_state_and_refuses_its_own_callbacks():
    host, log = host_with(
        again=lambda *_: refused(USAGE, "own callback", call, "shell_eval", shell, "1", None, None)
    )
    shell, is_unfinished = (
        Handle("shell", "open", dataset_of(node_data()), ShellOptions(host=host)),
        c.c_int(),
    )
    Path("m.lua").write_text(f"return gnn.model {{ {GCN} }}")
    call("shell_run", shell, "m.lua", RunOptions(epochs=2), None)
    call("shell_eval", shell, "gnn.host.again(", None, c.byref(is_unfinished))
    call("shell_eval", shell, "fit.parameters, gnn.host.again()", None, None)
    assert is_unfinished and log[-1] == (1, "91\tnil")
    names = []
    receive = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)(lambda _, name: names.append(name))
    call("shell_complete", shell, "gnn.gc", receive, None)
    assert names == [b"gcn", b"gcnii"]


@test
def the_hosts_locale_changes_no_result_and_is_its_own_in_callbacks():
    def work():
        host, log = host_with(first=lambda *_: points.append(locale.localeconv()["decimal_point"]))
        script = "gnn.host.first() print(0.5, tonumber '1,5', ('i'):upper()) "
        script += f"return gnn.model {{ {GCN} }}"
        model = Model(script, arguments=strings(), host=host, **SIZES)
        model.train(dataset_of(node_data()), 3, output="o.csv", checkpoint="ck", report="r.html")
        model.train(dataset_of(node_data()), 5, resume="ck", save="w.st")
        return log[0], Path("o.csv").read_text(), Path("w.st").read_bytes()

    points = []
    want = work()
    os.environ["LOCPATH"] = os.getcwd()
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "UTF-8", "./tr"], check=True)
    locale.setlocale(locale.LC_ALL, "tr")
    try:
        assert work() == want
        assert points[-1] == locale.localeconv()["decimal_point"] == ","
    finally:
        locale.setlocale(locale.LC_ALL, "C")
    assert_says(want[0][1], "0.5\tnil\tI")


main()
