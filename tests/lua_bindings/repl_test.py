"""The prompt: in a terminal, and with piped input."""

import re
from pathlib import Path

import numpy as np
from harness import (
    ON,
    ROOT,
    SHOW,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    graph_data,
    main,
    node_data,
    predict,
    read_weights,
    table,
    test,
    typed_data,
)
from terminal import CTRL_C, CTRL_D, UP, terminal

MODEL = "gnn.model { gnn.gcn(4), gnn.relu, gnn.gcn(gnn.classes), train = { epochs = 5 } }"
TRAINED = f'data = gnn.dataset "cora"\nmodel = {MODEL}\nfit = gnn.train(model)\n'


def piped(text, *arguments, status=0):
    return gnnrun("repl", "--quiet", *ON, *arguments, input=text, status=status)


def shown(text, *arguments):
    lines = piped(SHOW + text, *arguments).stdout.splitlines()
    return [np.array(line.split()[1:], float) for line in lines if line.startswith("=")]


@test
def it_survives_errors_and_keeps_its_state():
    with terminal("repl", "--dataset", "cora", *ON) as t:
        t.prompt()
        t.ask("kept = 6 * 7", "")
        t.ask("x = = 1", "stdin:2: unexpected symbol")
        t.type("print('a' .. 'b') while true do pcall(function() while true do end end) end\n")
        t.expect("ab\r\n")
        t.type(CTRL_C)
        t.expect("stdin:3: stopped")
        t.prompt()
        t.ask("gnn.train(gnn.model { function(g, x) return x + g:src(x) end })", "stdin:4: .*edge")
        t.type("function unfinished(\n")
        t.prompt("...> ")
        t.type(CTRL_C)
        t.prompt()
        t.ask("kept", "42")
        t.ask(f"gnn.train({MODEL})", r"a fit on cora: val accuracy \d")
        t.type(CTRL_D)
        assert t.end() == 0


@table(
    {
        "once": ("gnn.train(model, long)",),
        "retried": ("while 1 do pcall(gnn.train, model, long) end",),
    }
)
def ctrl_c_stops_training_and_leaves_the_fit(line):
    with terminal("repl", "--dataset", "cora") as t:
        t.prompt()
        t.ask(f"model, long = {MODEL}, {{ epochs = 1e9 }}", "")
        t.type(line + "\n")
        t.expect(r"epoch \d+/1000000000")
        t.type(CTRL_C)
        t.expect("stopped" if "pcall" in line else "the fit so far is in _")
        t.prompt()
        t.ask("_:output()", "an array of 2708 x 7")


@test
def a_run_hands_over_to_the_prompt_which_completes_and_remembers():
    with terminal(ROOT / "models/gcn.lua", "--dataset", "cora", "--epochs", 2, "-i") as t:
        t.prompt()
        t.ask("fit.par\t", "23063")
        t.ask("fit.model:la\t(2)", r"gnn.gcn \{ 16 \}")
        t.type("gnn.ga\t\t")
        t.expect("gat +gated_graph +gatv2")
        t.ask("v\t(3)", r"gnn.gatv2 \{ 3 \}")
        t.type("function f(g, x) return g:with_s\t")
        t.expect("elf_loops")
        t.ask("() end", "")
        t.ask("1000 + 1", "1001")
        t.type("exit\n")
        assert t.end() == 0
    with terminal("repl") as t:
        t.prompt()
        t.ask(UP + UP, "1001")


@test
def piped_input_goes_on_after_an_error_and_then_fails():
    done = piped(
        "1 +\n2\nnothing\nlocal a, b = 'x', { 1, k = true }\na, b\nf = function(", status=1
    )
    assert done.stdout == "3\nx\t{ 1, k = true }\n"
    assert_says(done.stderr, "stdin:3: unknown name 'nothing'", "stdin:6:", "2 errors")


@test
def a_script_can_be_pasted_as_windows_saves_it():
    text = "\ufeff" + (ROOT / "models/gin.lua").read_text().replace("\n", "\r\n")
    done = piped(text + "gnn.train(_, { epochs = 2 }).loss", "--dataset", "mutag")
    want = figures((ROOT / "models/gin.lua").read_text(), "mutag", "--epochs", 2, *ON)["loss"]
    assert_close(float(done.stdout.split()[-1]), want, 1e-12)


@table(
    {
        "a dataset": (
            "data",
            "the dataset cora: 2708 nodes, 10556 edges, 1433 features, 7 classes",
        ),
        "a graph": ("data.graph", "a graph of 2708 nodes and 10556 edges"),
        "a model": ("model", "3 layers:\n  0  gnn.gcn { 4 }\n  1  gnn.relu\n  2  gnn.gcn { 7 }\n"),
        "a layer": (
            "gnn.gin { gnn.mlp { 2, 3 }, eps = 1 }",
            "gnn.gin { gnn.mlp { 2, 3 }, eps = 1 }",
        ),
        "an array": ("data.y", "an array of 2708 x 1:\n     0 "),
        "a tensor": (
            "fit:compute(function(g, x) print(x) return x end)",
            "node rows of width 1433",
        ),
        "weights": ("fit.weights", '["0.lin.weight"] = { 4, 1433 }'),
        "a table that holds itself": ("t = {} t[1] = t\nt", "{ ... }"),
        "a long list": ("{ ('x'):rep(100):byte(1, -1) }", "120, ... 60 more }"),
    }
)
def printing(line, want):
    assert_says(piped(TRAINED + line).stdout, want)


@test
def a_layers_output_is_that_of_the_model_cut_off_there():
    data = node_data()
    np.savez("own.npz", **data)
    by_position, by_name, by_value, whole, weight, x = shown(
        """inner = gnn.linear(6)
        fit = gnn.train(gnn.model { gnn.gcn(4), gnn.relu, gnn.sequential { inner, gnn.linear(3) } },
          { epochs = 3, output = "all.npy" })
        fit:save "w.safetensors"
        show(fit:output(1), fit:output "2.0", fit:output(inner), fit:output())
        show(fit:weight "0.lin.weight", data.x)""",
        *("--dataset", "own.npz"),
    )
    w = read_weights("w.safetensors")
    assert_close(whole, np.load("all.npy"))
    first = {name: value for name, value in w.items() if name.startswith("0.")}
    hidden = predict("gnn.gcn(4), gnn.relu", data, weights=first)
    assert_close(by_position, hidden)
    assert_close(by_name, hidden @ w["2.0.weight"].T + w["2.0.bias"])
    assert_close(by_value, by_name)
    assert_close(weight, w["0.lin.weight"], 0)
    assert_close(x, data["x"], 0)


@test
def fits_on_several_datasets_live_side_by_side():
    np.savez("set.npz", **graph_data())
    np.savez("typed.npz", **typed_data())
    before, graphs, papers, after, changed = shown(
        f"""{TRAINED} show(fit:output())
        gnn.dataset "set.npz"
        show(gnn.train(gnn.script("{ROOT}/models/gin.lua", {{ epochs = 1 }})):output())
        gnn.dataset {{ "typed.npz", mirror = true }}
        show(gnn.train(gnn.script "{ROOT}/models/typed.lua", {{ epochs = 1 }}):output())
        show(fit:output())
        show(gnn.train(model:replace(0, gnn.sage(5)), data).loss)"""
    )
    assert (len(graphs), len(papers)) == (40 * 2, 30 * 3) and (before == after).all()
    want = figures("return " + MODEL.replace("gnn.gcn(4)", "gnn.sage(5)"), "cora", *ON)["loss"]
    assert_close(changed, want, 1e-12)


@table(
    {
        "no dataset yet": ("gnn.classes", "start with gnn.dataset"),
        "no such dataset": ("gnn.dataset 'corra'", "corra"),
        "not a model": ("gnn.train(gnn.gcn(3))", "takes a model"),
        "an unknown option": (TRAINED + "gnn.train(model, { epoch = 1 })", "did you mean 'epochs'"),
        "a position past the end": (TRAINED + "fit:output(3)", "positions 0 to 2"),
        "a layer of no model": (TRAINED + "fit:output(gnn.gcn(2))", "does not call gnn.gcn { 2 }"),
        "an unknown weight": (TRAINED + "fit:weight '0.bais'", "did you mean '0.bias'"),
        "an unread argument": (
            TRAINED + f"gnn.script('{ROOT}/models/gcn.lua', {{ hiden = 1 }})",
            "did you mean 'hidden'",
        ),
        "training in a formula": (
            TRAINED + "fit:compute(function() return gnn.train(model) end)",
            "no place in a formula",
        ),
        "the system": ("os.exit()", "not available"),
    }
)
def mistakes(text, cause):
    done = piped(text + "\n1 + 1", status=1)
    assert_says(done.stderr, cause)
    assert done.stdout == "2\n"


def choices(mistake):
    """The names that an error lists."""
    message = piped(mistake, status=1).stderr
    return set(re.search(r"the choices are (.*)", message)[1].split(", "))


MEMBERS = sorted(choices("gnn.qqqq"))
TYPES = (ROOT / "share/types/gnn.lua").read_text()


def annotated(name):
    block = re.search(rf"---@class gnn\.{name}\b.*\n((?:---@field.*\n)*)", TYPES)[1]
    return set(re.findall(r"@field (\w+)", block))


@test
def help_gives_the_formula_in_the_manual():
    want = "b + aggregate over j → i of norm(j, i) W x[j]"
    assert want in (ROOT / "docs/layers.md").read_text()
    for topic in ("gnn.gcn", "gnn.gcn(3)", "'gcn'", "'loop_weight'"):
        assert_says(piped(f"help({topic})").stdout, want)
    assert_says(
        piped(TRAINED + "help() help(fit) help 'train'").stdout,
        "gnn.train(",
        "fit:save",
        "patience",
    )


@table({name: (name,) for name in MEMBERS})
def help_and_annotations_cover(name):
    text = piped(f"help 'gnn.{name}'").stdout
    assert f"gnn.{name}" in text and (
        f"function gnn.{name}(" in TYPES or f"@field {name} " in TYPES
    )
    options_class = name.title().replace("_", "") + "Options"
    if f"gnn.{options_class}\n" not in TYPES or name == "train":
        return
    options = choices(f"gnn.{name} {{ qqqq = 1 }}")
    assert options == annotated(options_class)
    assert not [option for option in options - {"name"} if option not in text]


@table(
    {
        "TrainOptions": ("TrainOptions", "gnn.model { gnn.relu, train = { qqqq = 1 } }"),
        "RunOptions": ("RunOptions", TRAINED + "gnn.train(model, { qqqq = 1 })"),
        "Dataset": ("Dataset", TRAINED + "data.qqqq"),
        "Model": ("Model", TRAINED + "model.qqqq"),
        "Fit": ("Fit", TRAINED + "fit.qqqq"),
        "Array": ("Array", TRAINED + "data.y.qqqq"),
        "Graph": ("Graph", TRAINED + "data.graph.qqqq"),
        "Tensor": ("Tensor", TRAINED + "fit:compute(function(g, x) return x.qqqq end)"),
        "Scope": (
            "Scope",
            TRAINED + "gnn.train(gnn.model { gnn.layer(function(p) return p.qqqq end) {} })",
        ),
        "Run": (
            "Run",
            TRAINED
            + "gnn.train(gnn.model { gnn.gcn(7), "
            + "train = { loop = function(r) return r.qqqq end } })",
        ),
    }
)
def annotations_match(name, mistake):
    assert annotated(name) == choices(mistake)


@test
def a_required_file_is_read_as_it_is_now():
    with terminal("repl") as t:
        t.prompt()
        for number in (123, 456):
            Path("mine.lua").write_text(f"return {number}")
            t.ask('require "mine"', str(number))


@test
def a_fit_computes_with_the_arguments_of_its_script():
    scaled = "function(g, x) return x * (gnn.args.scale or 1) end"
    Path("m.lua").write_text(f"return gnn.model {{ gnn.gcn(7), {scaled} }}")
    arguments = (
        "m.lua",
        "--dataset",
        "cora",
        "--epochs",
        1,
        "scale=100",
        "--output",
        "o.npy",
        "-i",
    )
    line = gnnrun(*arguments, input=SHOW + "show(fit:output())").stdout.splitlines()[-1]
    assert_close(np.array(line.split()[1:], float), np.load("o.npy"), 1e-4)


@test
def a_name_without_a_value_is_known():
    text = "local n\nlocal k <const> = 3\nx = nil\nn, k, x, gnn.dropout(0.5)"
    assert piped(text).stdout == "nil\t3\tnil\tgnn.dropout { 0.5 }\n"


@test
def what_cannot_take_effect_shows_in_the_exit_code():
    assert_says(piped("", "--mirror", status=2).stderr, "need --dataset")
    assert gnnrun("no.lua", "--dataset", "cora", "-i", input="1 + 1", status=1).stdout == "2\n"


main()
