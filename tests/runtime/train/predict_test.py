"""`gnnrun predict` and `gnnrun info MODEL`, and what a saved model's file holds."""

import csv
import json
from pathlib import Path

import numpy as np
from files import load as arrays_of
from files import write
from harness import assert_close, assert_says, gnnrun, graph_data, main, node_data, table, test
from user_tables import (
    COLOURS,
    MLP,
    MODEL,
    colours,
    edit_metadata,
    edit_schema,
    folder,
    load,
    predict,
    predictions,
    raw_predictions,
    rows_of,
    train,
    without,
    write_table,
)

FEW = ("--epochs", 3)
C = colours(60)
RNG = np.random.default_rng(0)


def column(rows, name):
    return [row[name] for row in rows]


def numbers(rows, *names):
    return np.array([column(rows, name) for name in names], float).T


@test
def one_file_predicts_names_and_probabilities():
    Path("parts").mkdir()
    Path("parts/head.lua").write_text("return function() return gnn.linear(gnn.classes) end")
    layers = 'gnn.linear(gnn.args.width), gnn.relu, require("parts.head")()'
    train(layers, folder("a", **colours()), "width=9")
    for name in ("model.lua", "parts/head.lua"):
        Path(name).unlink()
    new = colours(40, seed=1)
    got = predictions(folder("b", **without(new, "label")))
    names = [f"probability_{colour}" for colour in COLOURS]
    assert list(got[0]) == ["node", "prediction", *names]
    assert column(got, "node") == [f"n{i}" for i in range(40)]
    assert column(got, "prediction") == list(new["label"])
    odds = np.exp(raw_predictions("b"))
    assert_close(numbers(got, *names), odds / odds.sum(1, keepdims=True))


@test
def classes_keep_their_names_when_one_is_absent():
    train(MLP, folder("a", **C))
    kept = rows_of(C, C["label"] != "blue")
    assert column(predictions(folder("b", **kept)), "prediction") == list(kept["label"])


@table(
    {
        "a word among numbers": ({"label": ["1"] * 59 + ["unknown"]},),
        "two that may be labels": ({"target_a": C["p"], "target_b": C["q"]},),
        "a split of another kind": ({"split": ["new"] * 60},),
    }
)
def labels_and_splits_play_no_part(columns):
    train(MLP, folder("a", **C), *FEW)
    got = raw_predictions(folder("b", **without(C, "label"), **columns))
    assert_close(got, np.load("first.npy"))


@test
def the_training_manifest_serves_unlabelled_data():
    manifest = '{"edges": "edges.csv", "nodes": {"file": "nodes.csv", "label": "churn"}}'
    for name, labels in {"a": {"churn": C["label"]}, "b": {}}.items():
        Path(folder(name, **without(C, "label"), **labels), "manifest.json").write_text(manifest)
    train(MLP, "a", *FEW)
    assert_close(raw_predictions("b"), np.load("first.npy"))


@test
def a_file_of_labels_is_passed_over():
    write_table("a/labels.csv", {"label": C["label"]})
    train(MLP, folder("a", id=range(60), **without(C, "label")), *FEW)
    assert_close(raw_predictions("a"), np.load("first.npy"))


@test
def amounts_come_back_in_their_own_units():
    area = RNG.standard_normal(300)
    price = 300_000.5 + 40_000 * area
    train(MLP, folder("a", area=area, label=price))
    got = predictions(folder("b", area=area))
    assert list(got[0]) == ["node", "prediction"]
    assert abs(numbers(got, "prediction")[:, 0] - price).mean() < 3000


@test
def a_binary_task_gives_both_probabilities():
    label = np.where(C["p"] > 1.5, "yes", "no")
    train(f'{MLP}, train = {{ task = "binary" }}', folder("a", **C | {"label": label}))
    got, yes = predictions("a"), 1 / (1 + np.exp(-np.load("first.npy")))
    assert column(got, "prediction") == list(label)
    assert_close(numbers(got, "probability_no", "probability_yes"), np.c_[1 - yes, yes])


@test
def several_labels_each_have_their_columns():
    labels = {"big": (C["p"] > 1.5) * 1, "old": (C["q"] > 1.5) * 1}
    write_table("a/labels.csv", {"id": [f"n{i}" for i in range(60)]} | labels)
    train(MLP, folder("a", **without(C, "label")))
    got = predictions(folder("b", **without(C, "label")))
    for name, want in labels.items():
        assert [name in row["prediction"].split("|") for row in got] == list(want)
        assert_close(numbers(got, f"probability_{name}") > 0.5, want)


@test
def graphs_have_a_row_each():
    data = graph_data() | {"output_graph_ids": [f"g{i}" for i in range(40)]}
    train("gnn.pool 'mean', gnn.linear(gnn.classes)", data)
    got = predictions("data.npz")
    assert column(got, "graph") == data["output_graph_ids"]
    assert_close(numbers(got, "prediction"), np.load("first.npy").argmax(1))


@test
def a_model_of_links_ranks_each_senders_new_links():
    ends = np.array([f"n{i}" for i in range(30)])[RNG.integers(0, 30, (2, 150))]
    data = write_table("a.csv", {"source": ends[0], "target": ends[1]})
    train('gnn.embedding(8), gnn.link "dot", train = { task = "link" }', data, *FEW)
    rows, ids = raw_predictions(data), list(arrays_of(data)["output_node_ids"])
    got, known = predictions(data, "--top", 3), set(zip(*np.c_[ends, ends[::-1]], strict=True))
    assert list(got[0]) == ["source", "target", "score", "rank"] and len(got) == 3 * len(ids)
    for i, sender in enumerate(ids):
        is_new = [other != sender and (sender, other) not in known for other in ids]
        scores = np.where(is_new, rows @ rows[i], -np.inf)
        own = [row for row in got if row["source"] == sender]
        assert column(own, "target") == [ids[j] for j in np.argsort(-scores)[:3]]
        assert column(own, "rank") == ["1", "2", "3"]
    assert len(predictions(data)) == 10 * len(ids)


@test
def names_stay_text_in_a_spreadsheet_and_come_back_unchanged():
    ids = ["=1+1", "+A1", "-x", "@SUM(A1)", 'a,"b"', "'=q", "two\nlines", "Zoë", "plain"]
    classes = ["=cmd|' /C calc'!A0", "@b", "c"] * 3
    typed = [name.replace("'", "''") for name in ids]  # as a spreadsheet has them
    train(MLP, folder("a", id=typed, x=range(9), label=classes), *FEW)
    predictions("a")
    with open("out.csv", newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in cells if cell[0] in "=+-@\t\r"]
    Path("a/nodes.csv").write_text(Path("out.csv").read_text().replace("prediction", "label", 1))
    again = arrays_of("a")
    assert list(again["output_node_ids"]) == ids
    assert set(again["class_names"]) <= set(classes)


@table(
    {
        "no output": (("--dataset", "a"), "name a saved model"),
        "an argument": (("--dataset", "a", "--output", "o.csv", "k=1"), "its own arguments"),
        "another ending": (("--dataset", "a", "--output", "o.txt"), ".npy or .csv"),
        "the top of classes": (("--dataset", "a", "--output", "o.csv", "--top", 3), "links"),
        "its own input": (("--dataset", "a", "--output", "a/./nodes.csv"), "nodes.csv"),
    }
)
def wrong_usage_is_named(arguments, cause):
    train(MLP, folder("a", **C), *FEW)
    assert_says(gnnrun("predict", MODEL, *arguments, status=2).stderr, cause)


@test
def info_says_what_a_model_expects():
    train("gnn.gcn(gnn.args.k)", folder("a", **C), *FEW, "--mirror", "k=3")
    said = gnnrun("info", MODEL).stdout
    assert_says(said, "classification", "p, q, r", "blue, green, red", "mirror", "model.lua", "k=3")
    schema = json.loads(gnnrun("info", MODEL, "--json").stdout)["schema"]
    assert [each["name"] for each in schema["nodes"][0]["columns"]] == ["p", "q", "r"]


@test
def the_file_holds_none_of_the_rows():
    ids, secret = [f"patient-{i}" for i in range(60)], np.float32(1234.5677)
    column = np.where(np.arange(60) % 3 == 0, secret, C["p"])
    Path("private").mkdir()
    train(MLP, folder("private/ward", id=ids, **C | {"p": column}), *FEW)
    raw = Path(MODEL).read_bytes()
    for text in (b"patient", b"1234.5", secret.tobytes(), b"private", b"ward", bytes(Path.cwd())):
        assert text not in raw, text


# ---- Files that are not to be trusted ----


def with_script(text):
    edit_schema(lambda schema: schema["script"]["files"][0].update(text=text))


@table(
    {
        "files": ('io.open("made", "w")', "scripts are confined"),
        "a file on the disk": ('require "beside"', "holds no file beside.lua"),
        "no end": ("while true do end", "instructions"),
        "memory": ('local t = {} while true do t[#t + 1] = ("x"):rep(1e6) end', "script-memory"),
        "bytecode": ("\x1bLuaT", "binary chunk"),
        "a terminal's codes": (r'print "\27[2J" error "\27]0;title\7"', "title"),
    }
)
def a_stored_script_is_confined(text, cause):
    train(MLP, folder("a", **C), *FEW)
    Path("beside.lua").write_text("print 'it ran'")
    with_script(text)
    done = predict("a", "--limit", "instructions=1M,script-memory=20M", status=1)
    assert_says(done.stderr, cause)
    assert not {"\x1b", "\a"} & set(done.stdout + done.stderr) and not Path("out.csv").exists()


@test
def load_and_info_run_nothing_from_the_file():
    train(MLP, folder("a", **C), *FEW)
    with_script("error 'it ran'")
    load(MLP, "a")
    gnnrun("info", MODEL)


def setting(key, value):
    return lambda texts: texts.update({key: value})


@table(
    {
        "a changed byte": (
            lambda: edit_metadata(setting("gnnrun_examples", "a"), False),
            "checksum",
        ),
        "no JSON": (lambda: edit_metadata(setting("gnnrun_schema", "{")), "damaged"),
        "deep JSON": (lambda: edit_metadata(setting("gnnrun_schema", "[" * 10**5)), "damaged"),
        "too large": (lambda: edit_metadata(setting("gnnrun_schema", " " * 17_000_000)), "limit"),
        "examples": (lambda: edit_metadata(setting("gnnrun_examples", "!")), "examples"),
        "a width": (lambda: edit_schema(lambda s: s["nodes"][0].update(width=4)), "columns"),
        "a class": (lambda: edit_schema(lambda s: s["targets"].update(classes=2)), "class_names"),
        "a type": (lambda: edit_schema(lambda s: s["edges"][0].update(senders=1)), "edges"),
    }
)
def a_damaged_schema_is_refused(damage, cause):
    train(MLP, folder("a", **C), *FEW)
    damage()
    for done in (predict("a", status=1), load(MLP, "a", status=1), gnnrun("info", MODEL, status=1)):
        assert_says(done.stderr, MODEL, cause)


@test
def a_checkpoint_is_no_model_to_predict_with():
    train("gnn.gcn(3)", node_data(), *FEW, "--checkpoint", "ck")
    said = gnnrun("predict", "ck", "--dataset", "data.npz", "--output", "o.csv", status=1).stderr
    assert_says(said, "--resume")
    assert_says(gnnrun("info", "ck").stdout, "a checkpoint")


def one_molecule(**columns):
    return folder(
        "one",
        {"source": ["n0", "n1"], "target": ["n1", "n2"], **columns.pop("edges", {})},
        **columns,
    )


@test
def a_model_of_graphs_takes_one_graph_from_tables():
    layers = 'gnn.gine { gnn.linear(4) }, gnn.pool "sum", gnn.linear(2), train = { batch_size = 8 }'
    train(layers, "mutag", "--epochs", 1)
    x, bonds = np.eye(7)[:3], np.eye(4)[[1, 3]]
    np.savez("one.npz", x=x, edge_index=[[0, 1], [1, 2]], edge_attr=bonds)
    tables = one_molecule(**dict(zip("abcdefg", x.T)), edges=dict(zip("pqrs", bonds.T)))
    assert_close(raw_predictions(tables), raw_predictions("one.npz"))


@test
def a_model_of_a_tu_dataset_takes_a_column_of_its_codes():
    files = {
        "A": "1, 2\n2, 3\n4, 5\n",
        "graph_indicator": "1\n1\n1\n2\n2\n",
        "graph_labels": "0\n1\n",
    }
    data = write(
        {
            f"T_{name}.txt": text
            for name, text in (files | {"node_labels": "3\n5\n4\n3\n3\n"}).items()
        },
        "tu",
    )
    train('gnn.gcn(4), gnn.pool "sum", gnn.linear(2)', data, "--epochs", 0)
    assert_close(raw_predictions(one_molecule(labels=[3, 5, 4])), np.load("first.npy")[0])


main()
