"""A wrong script gets its file and line, what was wrong, and what would be right."""

from pathlib import Path

import numpy as np
from harness import assert_says, gnnrun, graph_data, main, node_data, run, table, test

DATA = node_data()


def in_model(item):
    """The item stands on line 3."""
    return f"return gnn.model {{\n  gnn.gcn(4),\n  {item},\n  gnn.linear(gnn.classes),\n}}"


def in_function(statement):
    """The statement stands on line 3."""
    return f"local conv = gnn.gcn(4)\nfunction f(g, x)\n{statement}\nend return gnn.model {{ f }}"


def in_layer(statement):
    return f"own = gnn.layer(\nfunction(p, g, x)\n{statement}\nend) return gnn.model {{ own() }}"


@table(
    {
        "a misspelt option": (
            in_model("gnn.gcn { 4, self_loop = true }"),
            "'self_loop'",
            "'self_loops'?",
        ),
        "an option on a later line": (
            "return gnn.model {\ngnn.gcn { 3,\n nrom = 'sym' } }",
            "'norm'?",
        ),
        "a misspelt train option": (in_model("train = { epoch = 3 }"), "'epochs'?"),
        "a train option outside train": (in_model("epochs = 3"), "train = { epochs"),
        "an optimizer's option": (in_model("train = { optimizer = gnn.adam { rate = 1 } }"), "lr"),
        "an optimizer never called": (in_model("train = { optimizer = gnn.adam }"), "gnn.adam {"),
        "a wrong choice": (in_model('gnn.gcn { 4, norm = "symmetric" }'), '"sym", "both"'),
        "a wrong width": (in_model("gnn.gcn(2.5)"), "whole number", "2.5"),
        "a width as text": (in_model('gnn.linear "16"'), 'not "16"'),
        "no width": (in_model("gnn.sage {}"), "needs the output width"),
        "an input width": (in_model("gnn.gcn(4, 16)"), "inferred"),
        "two widths": (in_model("gnn.gcn { 4, 16 }"), "16 without a name"),
        "a hole among widths": (in_model("gnn.mlp { 4, nil, 4 }"), "needs the output width"),
        "a rate over 1": (in_model("gnn.dropout(50)"), "from 0 to 1"),
        "an unknown layer": (in_model("gnn.rellu"), "'relu'?"),
        "an unknown global": (in_model("gnm.relu"), "'gnm'", "'gnn'?"),
        "a misspelt local": (in_function("local hidden = x; return hiden"), "'hidden'?"),
        "a missing prefix": (in_model("relu"), "'gnn.relu'?"),
        "a nil among layers": (in_model("nil"), "item 2", "nil"),
        "a constructor never called": (
            in_model("gnn.batch_norm"),
            "gnn.batch_norm",
            "never called",
        ),
        "an inner one never called": (in_model("gnn.gin { gnn.mlp }"), "gnn.mlp", "never called"),
        "a name used twice": (
            "return gnn.model {\ngnn.gcn { 4, name = 'a' },\ngnn.gcn { 3, name = 'a' } }",
            "'a' is used twice",
        ),
        "a syntax error": (in_model("gnn.relu gnn.relu"), "expected"),
        "curly quotes": (in_model("gnn.pool “sum”"), "plain quotes"),
        "no model returned": ("\n\ngnn.model { gnn.relu }", "return gnn.model"),
        "a missing return": (
            "\n\nlocal function f(g, x)\n x:relu()\nend\nreturn gnn.model { f }",
            "'return' missing",
        ),
        "widths that do not fit": (in_function("return conv(g, x) + x"), "width 4", "width 5"),
        "a shared layer on two widths": (
            in_function("return conv(g, conv(g, x))"),
            "{ 4, 5 }",
            "{ 4, 4 }",
        ),
        "a layer made while tracing": (
            in_function("return gnn.gcn(3)(g, x)"),
            "outside the function",
        ),
        "a layer without the graph": (in_function("return conv(x)"), "layer(g, x)"),
        "node rows as messages": (in_function("return g:sum(x)"), "edge rows", "g:src(x)"),
        "node rows with edge rows": (in_function("return x * g:src(x)"), "node rows", "edge rows"),
        "edges of two graphs": (
            in_function("return g:sum(g:with_self_loops():src(x))"),
            "self-loops",
        ),
        "an argument too many": (
            in_function("return g:sum(g:src(x), g:weights())"),
            "g:sum takes one argument, not 2",
        ),
        "an axis": (in_function("return x:log_softmax(0)"), "takes no axis"),
        "tensors joined as strings": (in_function("return x .. x"), "x:concat(y)"),
        "a schedule never called": (
            in_model("train = { schedule = gnn.cosine_decay }"),
            "never called",
        ),
        "a convolution after pooling": (
            "return gnn.model {\ngnn.pool 'sum',\ngnn.gcn(3) }",
            "in gnn.gcn",
            "graph rows",
        ),
        "a misspelt method": (in_function("return x:sigmod()"), "'sigmoid'?"),
        "a dot for a colon": (in_function("return g.src(x)"), "g:src("),
        "a tensor compared": (in_function("return x > 0"), "cannot be compared"),
        "nil in a formula": (in_function("local y; return x + y"), "needs a tensor, not nil"),
        "Lua's own error": (in_function("return ({}).a.b"), "attempt to index"),
        "the script's own error": (in_function("error 'no good'"), "no good"),
        "a transposed weight": (
            in_layer("return x:linear(p:weight('w', { 5, 3 }))"),
            "{ outputs, 5 }",
        ),
        "a weight as a factor": (in_layer("return x * p:weight('w', { 3, 5 })"), "x:linear(w)"),
        "a wrong initializer": (in_layer("return x * p:weight('w', { 5 }, 'zero')"), '"zeros"'),
        "a wrong shape": (in_layer("return x * p:weight('w', 5)"), "shape"),
        "a buffer of another shape": (
            in_layer("p:buffer('b', { 2 }) p:update('b', x)"),
            "vector of width 2",
        ),
        "too few outputs": (
            "return gnn.model {\n gnn.gcn(4),\n gnn.gcn(2) }",
            "width 2",
            "3 classes",
            "gnn.classes",
        ),
        "pooling for node targets": (
            "return gnn.model {\n gnn.gcn(3),\n gnn.pool 'sum' }",
            "each node",
        ),
        "edge rows as the output": (
            "return gnn.model {\n gnn.gcn(3),\n function(g, x) return g:src(x) end }",
            "edge rows",
        ),
        "a file": (in_model("io.open 'x'"), "'io' is not available"),
        "an endless loop": (in_function("while true do end"), "instructions"),
        "a layer that calls itself": (in_function("return f(g, x) + 1"), "overflow"),
    }
)
def on_line_3(script, *parts):
    assert_says(run(script, DATA, status=1).stderr, "gnnrun: model.lua:3: ", *parts)


@table(
    {
        "a number among layers": ("gnn.relu, 16", DATA, "model.lua:1: item 2 of gnn.model is 16"),
        "no pooling": ("gnn.gcn(2)", graph_data(), "gnn.pool"),
        "no targets": ("gnn.gcn(2)", {"x": DATA["x"], "edge_index": [[0], [1]]}, "no targets"),
        "no features": ("gnn.gcn(2)", {"edge_index": [[0], [1]]}, "no node features"),
        "no weights": ("function(g, x) return x end", DATA, "no weights to train"),
        "whole floats": ("gnn.gcn(3)", {**DATA, "y": DATA["y"] * 1.0}, 'task = "classification"'),
        "classes from reals": (
            'gnn.gcn(3), train = { task = "classification" }',
            {**DATA, "y": DATA["x"][:, 0]},
            "whole number",
        ),
        "a loss of another task": (
            'gnn.gcn(3), train = { task = "classification", loss = "mse" }',
            DATA,
            '"mse" is not for classification',
        ),
        "batches of one graph": ("gnn.gcn(3), train = { batch_size = 8 }", DATA, "one graph"),
        "an empty training set": (
            "gnn.gcn(3)",
            {**DATA, "test_mask": np.ones(60, bool)},
            "nothing to train on",
        ),
        "a NaN target": (
            "gnn.gcn(1)",
            {**DATA, "y": np.r_[np.nan, [0.5] * 59], "train_mask": [1] * 60},
            "NaN in row 0",
        ),
        "a schedule that returns nothing": (
            "gnn.gcn(3), train = { schedule = function() end }",
            DATA,
            "factor",
        ),
        "endless memory": (
            "(function() local s = 'x' while true do s = s .. s end end)()",
            DATA,
            "memory",
        ),
        "divergence": (
            "gnn.gcn(8), gnn.gcn(1), train = { optimizer = gnn.sgd(1e3) }",
            {**DATA, "y": DATA["x"][:, 0]},
            "lower learning rate",
        ),
        "a NaN loss": (
            "function(g, x) return x:log() end, gnn.relu, gnn.linear(3)",
            DATA,
            "loss is NaN in epoch 1",
        ),
        "NaN in evaluation alone": (
            "gnn.linear(3), function(g, x) return g.training and x or x:log() end,"
            "train = { eval_every = 0 }",
            DATA,
            "the output for node",
        ),
        "an infinite feature": (
            "gnn.linear(3)",
            {**DATA, "x": DATA["x"] * np.float32("inf")},
            "infinite features",
        ),
        "a last step that overflows": (
            "gnn.linear(3), train = { epochs = 1, eval_every = 0, optimizer = gnn.sgd(1e40) }",
            DATA,
            "0.weight became NaN",
        ),
    }
)
def a_run_fails_and_leaves_files_whole(script, data, cause):
    for name in ("old.st", "old.npy"):
        Path(name).write_text("earlier")
    done = run(script, data, "--save", "old.st", "--output", "old.npy", status=1)
    assert_says(done.stderr, cause)
    assert not done.stdout
    assert [path.read_text() for path in Path().glob("old*")] == ["earlier", "earlier"]


@test
def an_error_in_a_required_file_names_that_file():
    Path("mine.lua").write_text("\nreturn gnn.gcn { 4, bais = false }")
    assert_says(run('require "mine"', DATA, status=1).stderr, "mine.lua:2: ", "'bias'?")


@test
def a_long_path_is_not_shortened():
    path = Path("a-long-folder-name" * 5) / "model.lua"
    path.parent.mkdir()
    for text in ("\nreturn nil + 1", "\nreturn return"):
        path.write_text(text)
        assert_says(gnnrun(path, "--dataset", "mutag", status=1).stderr, f"gnnrun: {path}:2: ")


@test
def a_compiled_chunk_is_refused():
    Path("model.lua").write_bytes(b"\x1bLuaT\0")
    assert_says(gnnrun("model.lua", "--dataset", "mutag", status=1).stderr, "model.lua", "binary")


@test
def an_argument_that_is_never_read_is_wrong_usage():
    done = run("gnn.gcn(gnn.args.hidden or 3)", DATA, "hiden=8", status=2)
    assert_says(done.stderr, "'hiden'", "'hidden'?")
    scheduled = "gnn.gcn(3), train = { schedule = function() return gnn.args.factor or 1 end }"
    run(scheduled, DATA, "factor=2")
    assert_says(run(scheduled, DATA, "facter=2", status=2).stderr, "'factor'?")


main()
