"""gnnrun.train and its models, beside the wheel's own command."""

import contextlib
import io
import json
import os
import pickle
import signal
import sys
import threading
import types
import warnings
from pathlib import Path

import numpy as np
from harness import ROOT, assert_close, assert_says, main, node_data, table, test
from harness import gnnrun as command

import gnnrun

GCN = ROOT / "models/gcn.lua"
FOREVER = 10**9


def train(*arguments, **keywords):
    return gnnrun.train(*arguments, **{"verbose": False} | keywords)


def failure(kind, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind.__name__}")


@table(
    {
        "defaults": ("gcn", "cora", {}, ""),
        "options and arguments": (
            "gcn",
            "citeseer",
            {"epochs": 9, "seed": np.int64(3), "runs": 2, "hidden": 8, "mirror": True, "lr": 1e-3},
            "--epochs 9 --seed 3 --runs 2 hidden=8 --mirror lr=0.001",
        ),
        "folds in float64": (
            "gin",
            "mutag",
            {"epochs": 2, "folds": 3, "dtype": "f64", "threads": 1, "args": {"hidden": 4}},
            "--epochs 2 --folds 3 --dtype f64 --threads 1 hidden=4",
        ),
    }
)
def results_are_the_command_lines(name, dataset, keywords, words):
    model = train(name, dataset, **keywords)
    files = "--json", "--save", "own.safetensors", "--output", "own.npy"
    printed = command(ROOT / f"models/{name}.lua", "--dataset", dataset, *words.split(), *files)
    expected = json.loads(printed.stdout)
    assert model.scores.keys() == expected.keys()
    for key in expected.keys() - {"epoch_ms"}:
        assert model.scores[key] == expected[key] or np.isclose(
            model.scores[key], expected[key], 1e-14
        )
    model.save("saved.safetensors")
    assert Path("saved.safetensors").read_bytes() == Path("own.safetensors").read_bytes()
    output = gnnrun.load("own.safetensors")(dataset)
    assert output.dtype == np.load("own.npy").dtype
    assert_close(output, np.load("own.npy"))
    assert np.array_equal(model.predict(dataset), output.argmax(1))


@test
def every_option_of_a_run_is_a_keyword():
    from gnnrun import _options

    rows = [row.split(" | ") for row in (ROOT / "docs/options.md").read_text().splitlines()]
    named = [
        row[0].split("--")[1].split()[0].strip("`")
        for row in rows
        if "run," in row[-1] or row[-1] == "run |"
    ]
    others = {"sweep", "watch", "interactive", "dataset", "offline", "json", "csv", "load"}
    keywords = _options.DATASET | _options.COMPUTE | _options.RUN
    assert {name.replace("-", "_") for name in named} - others == keywords


@test
def a_script_may_be_a_path_or_text():
    models = [train(each, node_data(), epochs=3) for each in ("gcn", GCN, str(GCN))]
    models.append(train(gnnrun.Script(GCN.read_text()), node_data(), epochs=3))
    for model in models:
        assert np.array_equal(model(node_data()), models[0](node_data()))


@table(
    {
        "a script's line": (
            gnnrun.ScriptError,
            gnnrun.Script("\nreturn gnn.model { gnn.gnc(3) }", "mine.lua"),
            {},
            "mine.lua:2:",
        ),
        "a model's name": (gnnrun.UsageError, "gnc", {}, "gat, gatv2, gcn"),
        "text as a path": (gnnrun.UsageError, "return\n1", {}, "gnnrun.Script"),
        "no file": (OSError, "absent.lua", {}, "absent.lua"),
        "a misspelt argument": (gnnrun.Error, "gcn", {"hiden": 3}, "hiden"),
        "a fraction of an epoch": (ValueError, "gcn", {"epochs": 1.5}, "whole number"),
        "a negative seed": (ValueError, "gcn", {"seed": -1}, "out of range"),
        "too many runs for an int": (ValueError, "gcn", {"runs": 2**32 + 1}, "out of range"),
        "a zero byte": (ValueError, "gcn", {"split": "a\0b"}, "zero byte"),
        "a limit": (gnnrun.Error, "gcn", {"limit": {"operations": 5}}, "operations"),
        "no GPU": (gnnrun.UnavailableError, "gcn", {"device": "cuda"}, "cuda"),
        "divergence": (ArithmeticError, "gcn", {"lr": 1e38}, "learning rate"),
    }
)
def failures_are_exceptions(kind, model, keywords, cause):
    assert_says(failure(kind, train, model, node_data(), **keywords), cause)


@test
def messages_name_the_users_own_things():
    model = train("gcn", node_data(), epochs=1)
    assert "gnnrun-" not in failure(gnnrun.DataError, model, node_data(features=4))
    assert_says(failure(gnnrun.UsageError, model, node_data(), epochs=1), "epochs")
    Path("junk").write_text("junk" * 9)
    assert_says(failure(gnnrun.DataError, gnnrun.load, "junk"), "junk")
    assert_says(failure(gnnrun.FileError, model.save, "absent/m"), "absent/m")
    os.mkfifo("pipe")
    assert_says(failure(gnnrun.FileError, model.save, "pipe"), "regular file")
    assert sorted(os.listdir()) == ["junk", "pipe"]


@test
def a_callback_sees_each_epoch_and_may_stop():
    seen = []
    model = train("gcn", "cora", callback=lambda epoch: seen.append(epoch) or epoch.epoch == 7)
    assert [epoch.epoch for epoch in seen] == list(range(1, 8)) and seen == model.history
    whole = train("gcn", "cora", epochs=7)
    assert model.was_stopped and not whole.was_stopped
    assert model.scores["test_accuracy"] == whole.scores["test_accuracy"]
    assert np.array_equal(model("cora"), whole("cora"))
    failure(ZeroDivisionError, train, "gcn", "cora", epochs=FOREVER, callback=lambda _: 1 / 0)


@test
def ctrl_c_returns_the_model_so_far():
    started = threading.Event()
    sender = threading.Thread(target=lambda: started.wait() and os.kill(os.getpid(), signal.SIGINT))
    sender.start()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = train(
            "gcn", "cora", epochs=FOREVER, callback=lambda e: e.epoch > 50 and started.set()
        )
    assert model.was_stopped and model.scores["test_accuracy"] > 0.7
    assert_says(str(caught[-1].message), "interrupted")
    assert caught[-1].filename == __file__
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@test
def ctrl_c_before_any_model_is_raised():
    class Interrupting(io.StringIO):
        def write(self, _):
            os.kill(os.getpid(), signal.SIGINT)

    with contextlib.redirect_stdout(Interrupting()):
        failure(KeyboardInterrupt, train, gnnrun.Script("print(1) while true do end"), "cora")


@test
def what_another_handler_raises_is_not_lost():
    def time_out(*_):
        raise TimeoutError

    def alarm(epoch):
        if epoch.epoch == 1:
            signal.setitimer(signal.ITIMER_REAL, 0.01)

    signal.signal(signal.SIGALRM, time_out)
    failure(TimeoutError, train, "gcn", "cora", epochs=FOREVER, callback=alarm)


@test
def progress_and_warnings():
    data = node_data() | {"train_mask": np.arange(60) < 30, "test_mask": np.arange(60) >= 40}
    data["val_mask"] = np.arange(60) < 40
    for verbose in True, False:
        shown = contextlib.redirect_stderr(io.StringIO())
        with shown as text, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            gnnrun.train("gcn", data, epochs=3, verbose=verbose)
        assert ("epoch 3/3" in text.getvalue()) == verbose == bool(text.getvalue())
        assert "validation" in str(caught[0].message) and caught[0].filename == __file__


@test
def models_pickle_and_train_further():
    model = train("gcn", "cora", epochs=20)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.scores == model.scores and np.array_equal(copy("cora"), model("cora"))
    scored = train("gcn", "cora", load=copy, epochs=0)
    assert scored.scores["test_accuracy"] == model.scores["test_accuracy"]
    assert train("gcn", "cora", load=copy, epochs=1).scores["loss"] < model.history[5].loss
    assert model("cora", output_layer="2").shape == (2708, 16)


@test
def a_notebook_gets_the_report():
    plain = train("gcn", "cora", epochs=3)
    assert "test_accuracy" in plain._repr_html_() and plain.report is None
    kernel = types.SimpleNamespace(kernel=True)
    sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: kernel)
    try:
        model = train("gcn", "cora", epochs=3)
    finally:
        del sys.modules["IPython"]
    assert "<svg" in model.report and "&lt;svg" in model._repr_html_()
    assert np.array_equal(model("cora"), plain("cora"))


@test
def a_published_name_is_found_in_the_data_folder():
    os.makedirs("store/mine/graph")
    np.savez("store/mine/graph/graph.npz", **node_data())
    os.environ["GNNRUN_DATA"] = "store"
    assert train("gcn", "mine/graph", epochs=1)("mine/graph").shape == (60, 3)
    assert_says(failure(gnnrun.FileError, train, "gcn", "planetoid/absent"), "planetoid/pubmed")


main()
