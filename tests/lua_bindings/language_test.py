"""The layers, primitives and naming rules, against NumPy."""

import math
from pathlib import Path

import numpy as np
from harness import (
    assert_close,
    assert_says,
    figures,
    graph_data,
    main,
    node_data,
    predict,
    run,
    table,
    test,
    trained,
)

DATA = node_data()
X = DATA["x"].astype(float)
SRC, DST = DATA["edge_index"]
DEGREE = np.bincount(DST, minlength=len(X))[:, None]


def sum_in(messages):
    out = np.zeros((len(X), messages.shape[1]))
    np.add.at(out, DST, messages)
    return out


@table(
    {
        "relu": ("gnn.relu", np.maximum(X, 0)),
        "relu with parentheses": ("gnn.relu()", np.maximum(X, 0)),
        "leaky_relu": ("gnn.leaky_relu", np.where(X > 0, X, 0.01 * X)),
        "leaky_relu with a slope": ("gnn.leaky_relu(0.2)", np.where(X > 0, X, 0.2 * X)),
        "elu": ("gnn.elu", np.where(X > 0, X, np.expm1(X))),
        "gelu": ("gnn.gelu", X * (1 + np.vectorize(math.erf)(X / 2**0.5)) / 2),
        "silu": ("gnn.silu", X / (1 + np.exp(-X))),
        "sigmoid": ("gnn.sigmoid", 1 / (1 + np.exp(-X))),
        "tanh": ("gnn.tanh", np.tanh(X)),
        "log_softmax": ("gnn.log_softmax", X - np.log(np.exp(X).sum(1, keepdims=True))),
        "l1": ('gnn.normalize "l1"', X / abs(X).sum(1, keepdims=True)),
        "l2": ('gnn.normalize "l2"', X / np.linalg.norm(X, axis=1, keepdims=True)),
        "dropout in evaluation": ("gnn.dropout(0.9)", X),
        "pooling one graph": ('gnn.pool "mean"', X.mean(0)),
    }
)
def layer(script, want):
    assert_close(predict(script, DATA), want)


@table(
    {
        "arithmetic": ("(2 - x) / (x * x + 1) - -x", (2 - X) / (X * X + 1) + X),
        "whole powers": ("x ^ 3 + (x:abs() + 1) ^ -2 + x ^ 0", X**3 + (abs(X) + 1) ** -2 + 1),
        "other powers": ("x:abs() ^ 0.5 + x:abs() ^ 1.5", abs(X) ** 0.5 + abs(X) ** 1.5),
        "exp and log": ("(x:exp() + 1):log():clamp_min(0.5)", np.log1p(np.exp(X)).clip(0.5)),
        "within rows": ("x:sum():concat(x:mean(), x)", np.c_[X.sum(1), X.mean(1), X]),
        "across rows": (
            "x - x:mean_rows() + x:sum_rows() / x:row_count() ^ 2",
            X - X.mean(0) * 59 / 60,
        ),
        "both ends": ("g:sum(g:src(x) * g:dst(x))", sum_in(X[SRC] * X[DST])),
        "mean and degree": ("g:mean(g:src(x)) * g:degree()", sum_in(X[SRC])),
        "weights": ("g:sum(g:weights())", DEGREE),
        "widths": ("x:concat(x) * x.width", np.c_[X, X] * 5),
    }
)
def formula(text, want):
    assert_close(predict(f"function(g, x) return {text} end", DATA), want)


@table({name: (name,) for name in ("sum", "mean", "max", "min")})
def pooling_follows_batch_in_any_order(name):
    data = graph_data()
    order = np.random.default_rng(0).permutation(len(data["x"]))
    shuffled = {"x": data["x"][order], "batch": data["batch"][order]}
    shuffled["edge_index"] = np.argsort(order)[data["edge_index"]]
    want = getattr(data["x"].reshape(40, 5, 3), name)(1)
    assert_close(predict(f'gnn.pool "{name}"', shuffled), want)


@test
def mlp_is_pygs():
    script = "gnn.mlp { 4, 3, activation = gnn.tanh, dropout = 0.5 }"
    w = trained(script, DATA, "--epochs", 3)
    assert w["0.norms.0.module.num_batches_tracked"].dtype == np.int64
    w = {name[2:].replace("norms.0.module.", ""): value for name, value in w.items()}
    assert len(w) == 9
    h = X @ w["lins.0.weight"].T + w["lins.0.bias"]
    h = (h - w["running_mean"]) / np.sqrt(w["running_var"] + 1e-5) * w["weight"] + w["bias"]
    want = np.tanh(h) @ w["lins.1.weight"].T + w["lins.1.bias"]
    assert_close(predict(script, DATA, "--load", "trained.safetensors"), want)


@test
def sage_without_root_and_normalized():
    script = "gnn.sage { 3, root_weight = false, normalize = true }"
    w = trained(script, DATA, "--epochs", 0, "--output", "out.npy")
    out = sum_in(X[SRC]) / DEGREE.clip(1) @ w["0.lin_l.weight"].T + w["0.lin_l.bias"]
    assert sorted(w) == ["0.lin_l.bias", "0.lin_l.weight"]
    assert_close(np.load("out.npy"), out / np.linalg.norm(out, axis=1, keepdims=True))


@test
def initializers_are_pygs():
    own = """gnn.layer(function(p, g, x)
      return x * p:weight("n", { x.width }, { normal = 3 }) + p:weight("c", {}, 0.5) end)()"""
    w = trained(f"gnn.linear(400), gnn.gcn(2000), {own}", DATA, "--epochs", 0)
    for name, bound in {"0.weight": 5**-0.5, "0.bias": 5**-0.5, "1.lin.weight": 0.05}.items():
        assert 0.97 * bound < abs(w[name]).max() <= bound * 1.000001
        assert abs(w[name].std() * 3**0.5 / bound - 1) < 0.07
    assert not w["1.bias"].any() and w["2.c"] == 0.5 and abs(w["2.n"].std() - 3) < 0.2


PRELUDE = """
local a, b = gnn.linear { 5, bias = false }, gnn.linear { 5, bias = false }
local named = gnn.linear { 5, bias = false, name = "n" }
local function both(g, x) return a(g, named(g, b(g, x))) + b(g, x) end
local own = gnn.layer(function(p, g, x) return named(g, p:call("inner", b, g, a(g, x))) end)
"""


@table(
    {
        "positions count from 0": ("gnn.relu, a, gnn.sequential { gnn.relu, b }", "1 2.1"),
        "a name replaces a position": ("gnn.sequential { named, a, name = 's' }", "s.n s.1"),
        "a function numbers by first use": ("gnn.relu, both", "1.0 1.1 n"),
        "a function under a holder": (
            "gnn.gin { both, train_eps = true }",
            "0.eps 0.nn.0 0.nn.1 0.n",
        ),
        "an own layer": ("own()", "0.0 0.inner 0.n"),
        "a shared layer is saved under each": ("a, gnn.relu, a", "0 2"),
    }
)
def names(layers, want):
    saved = trained(f"{PRELUDE} return gnn.model {{ {layers} }}", DATA, "--epochs", 0)
    assert sorted(name.removesuffix(".weight") for name in saved) == sorted(want.split())


@test
def a_shared_layer_loads_from_any_position():
    w = np.random.default_rng(0).standard_normal((5, 5)).astype(np.float32)
    for name in ("0.weight", "1.weight"):
        got = predict(f"{PRELUDE} return gnn.model {{ a, a }}", DATA, weights={name: w})
        assert_close(got, X @ w.T @ w.T)


@test
def a_buffer_that_is_updated_twice_sees_its_first_update():
    script = "local norm = gnn.batch_norm() return gnn.model { gnn.linear(3), norm, norm }"
    saved = trained(script, {**DATA, "train_mask": np.ones(60, bool)}, "--epochs", 4)
    assert saved["1.num_batches_tracked"] == 8


@test
def batch_norm_learns_no_statistics_from_one_row():
    script = 'gnn.pool "sum", gnn.batch_norm(), gnn.linear(2), train = { batch_size = 8 }'
    saved = trained(script, graph_data() | {"train_mask": np.arange(40) == 0}, "--epochs", 1)
    assert (saved["1.running_var"] == 1).all() and not saved["1.running_mean"].any()


@test
def a_power_above_1_has_a_slope_of_0_at_0():
    script = "gnn.linear(3), function(g, x) return x + (x:sigmoid() * 0) ^ 1.5 end"
    plain = trained("gnn.linear(3)", DATA, "--epochs", 2)["0.weight"]
    assert_close(trained(script, DATA, "--epochs", 2)["0.weight"], plain)


@test
def classes_come_from_the_weights_without_targets():
    weights = {"0.weight": np.ones((8, 5), np.float32), "0.bias": np.zeros(8, np.float32)}
    script = "print(gnn.classes) return gnn.model { gnn.linear(2 * gnn.classes) }"
    assert predict(script, {"x": X, "edge_index": [SRC, DST]}, weights=weights).shape == (60, 8)


@test
def classes_follow_the_task():
    script = 'gnn.linear(gnn.classes), train = { task = "regression" }'
    assert figures(script, DATA, "--epochs", 1)["parameters"] == 6


@test
def arguments_are_converted():
    script = """for name, v in pairs(gnn.args) do print(name, math.type(v) or type(v), v) end
    return gnn.model { gnn.relu }"""
    arguments = ["a=16", "b=5e-4", "c=false", "d=right", "e=x=y", "f="]
    assert run(script, DATA, "--epochs", 0, *arguments).stdout.splitlines()[:6] == [
        "a\tinteger\t16",
        "b\tfloat\t0.0005",
        "c\tboolean\tfalse",
        "d\tstring\tright",
        "e\tstring\tx=y",
        "f\tstring\t",
    ]


@test
def a_script_requires_files_beside_it():
    Path("mine").mkdir()
    Path("mine/twice.lua").write_text("return function(g, x) return x * 2 end")
    assert_close(predict('require "mine.twice", (require "mine.twice")', DATA), 4 * X)


@table(
    {
        "CRLF": (lambda text: text.replace(b"\n", b"\r\n"),),
        "a byte-order mark": (lambda text: b"\xef\xbb\xbf" + text,),
        "a shebang": (lambda text: b"#!/usr/bin/env gnnrun\n" + text,),
        "a Latin-1 comment": (lambda text: b"-- caf\xe9\n" + text,),
    }
)
def a_script_as_people_save_it(change):
    Path("saved.lua").write_bytes(
        change(b"-- halves\nreturn function(g, x)\n  return x / 2\nend\n")
    )
    assert_close(predict('require "saved"', DATA), X / 2)


@test
def an_output_wider_than_the_classes_gets_a_warning():
    assert_says(
        run("gnn.gcn(16)", DATA, "--epochs", 1).stderr, "warning: model.lua:1", "gnn.classes"
    )


@test
def pairs_has_one_order():
    script = """local t = { "one", "two", [0.5] = 1, b = false, a = 1, d = 1, c = 1, [true] = 1 }
    local seen, own = {}, { __pairs = function() return ipairs { "own" } end }
    for key in pairs(t) do seen[#seen + 1], t.c, t[key] = tostring(key), nil, nil end
    for _, v in pairs(setmetatable({ x = 1 }, own)) do
      print(table.concat(seen, " "), next(t), v)
    end
    return gnn.model { gnn.gcn(3) }"""
    assert_says(run(script, node_data(), "--epochs", 0).stdout, "0.5 1 2 a b d true\tnil\town")


main()
