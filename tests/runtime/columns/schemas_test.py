"""A saved model meets other data, and brings it into the form of its own."""

import json

import numpy as np
from files import write
from harness import (
    CITES,
    ON,
    ROOT,
    WRITES,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    graph_data,
    looped,
    main,
    node_data,
    run,
    table,
    test,
    typed_data,
)
from user_tables import (
    MLP,
    MODEL,
    SAGE,
    colours,
    folder,
    load,
    output,
    predict,
    raw_predictions,
    rows_of,
    train,
    without,
    write_table,
)

FEW = ("--epochs", 5)
RNG = np.random.default_rng(0)
IDS = [f"n{i}" for i in range(60)]
RING = {"source": IDS, "target": IDS[1:] + IDS[:1]}
C = colours(60)


def assert_as_in_training(layers, data, *arguments, rows=slice(None)):
    """By the script and by `predict`."""
    want = np.load("first.npy")[rows]
    assert_close(output(layers, data, *arguments), want)
    assert_close(raw_predictions(data, *arguments), want)


# ---- Columns ----


@table(
    {
        "in another order": ({name: C[name] for name in ("r", "label", "p", "q")},),
        "without labels": (without(C, "label"),),
        "in other letters": ({name.upper(): column for name, column in C.items()},),
        "beside a new one": ({"shoe": C["p"] + 1} | C,),
        "beside a new one of text": (C | {"note": ["x y"] * 60},),
    }
)
def columns_are_matched_by_name(columns):
    train(SAGE, folder("a", **C), *FEW)
    assert_as_in_training(SAGE, folder("b", **columns))


@test
def a_column_without_a_name_leaves_the_others_theirs():
    train(MLP, folder("a", **{"": C["p"] ** 2} | C), *FEW)
    assert_as_in_training(MLP, folder("b", **{"": C["p"] ** 2} | dict(reversed(C.items()))))


@test
def a_missing_column_is_named():
    train(MLP, folder("a", income=C["r"], **without(C, "r")), *FEW)
    other = folder("b", shoe=C["r"], **without(C, "r"))
    assert_says(load(MLP, other, status=1).stderr, "'income'", MODEL, "--weights-only")
    assert_says(predict(other, status=1).stderr, "'income'")
    assert_close(output(MLP, other, "--weights-only"), np.load("first.npy"))


@test
def edge_columns_are_matched_by_name():
    layers, (u, v) = "gnn.gine { gnn.linear(gnn.classes) }", RNG.standard_normal((2, 60))
    train(layers, folder("a", RING | {"feat_km": u, "feat_toll": v}, **C), *FEW)
    assert_as_in_training(
        layers, folder("b", {"feat_toll": v, "target": RING["target"], "feat_km": u} | RING, **C)
    )
    assert_says(
        predict(folder("c", RING | {"feat_km": u, "feat_x": v}, **C), status=1).stderr,
        "'feat_toll'",
    )


@test
def edge_weights_are_needed_only_where_they_were_had():
    weighted = folder("weighted", RING | {"weight": 1 + RNG.random(60)}, **C)
    train("gnn.gcn(3)", folder("plain", **C), *FEW)
    assert_as_in_training("gnn.gcn(3)", weighted)
    train("gnn.gcn(3)", weighted, *FEW)
    assert_says(predict("plain", status=1).stderr, "edge weights", "'weight'")


@test
def a_converted_dataset_keeps_its_columns_names():
    train(MLP, folder("a", **C), *FEW)
    gnnrun("convert", folder("b", r=C["r"], q=C["q"], p=C["p"]), "b.npz")
    assert_as_in_training(MLP, "b.npz")


@test
def target_columns_are_matched_by_name():
    x, layers = without(C, "label"), "gnn.linear(2)"
    write_table("a/labels.csv", {"id": IDS, "height": 2 * C["p"], "mass": 100 * C["q"]})
    write_table("b/labels.csv", {"id": IDS, "mass": 100 * C["q"], "height": 2 * C["p"]})
    first = train(layers, folder("a", **x), *FEW)
    again = load(layers, folder("b", **x), "--json")
    assert_close(json.loads(again.stdout)["test_mae"], first["test_mae"])


# ---- Classes, edge types and relations ----


@test
def classes_keep_their_numbers_when_one_is_absent():
    train(MLP, folder("a", **colours()))
    new = colours(90, seed=1)
    kept = folder(
        "b",
        id=[f"m{i}" for i in range(90)][: sum(new["label"] != "blue")],
        **rows_of(new, new["label"] != "blue"),
    )
    assert json.loads(load(MLP, kept, "--json").stdout)["test_accuracy"] == 1


@table({"zeros": ("01",), "a fraction": ("1.5",)})
def a_class_that_looks_like_a_number_keeps_its_name(name):
    label = np.where(C["p"] > 1.5, name, "low")
    train(MLP, folder("a", **C | {"label": label}))
    new = rows_of(colours(90, seed=1), colours(90, seed=1)["label"] == "blue")
    ids = [f"m{i}" for i in range(len(new["p"]))]
    done = load(MLP, folder("b", id=ids, **new | {"label": [name] * len(ids)}), "--json")
    assert json.loads(done.stdout)["test_accuracy"] == 1


@test
def a_wide_output_may_learn_more_numbered_classes():
    train("gnn.linear(3)", node_data(classes=2), *FEW)
    run("gnn.linear(3)", node_data(classes=3), "--load", MODEL, *FEW, *ON)


@test
def a_loop_with_its_own_loss_does_not_keep_the_classes():
    train("gnn.linear(3)", folder("a", **C), *FEW)
    body = """run:compile(function(g, x) return ((run.model(g, x) - x) ^ 2):sum():mean_rows() end,
        { optimizer = gnn.adam() })()"""
    unlabelled = folder("b", **without(C, "label"))
    for more in ((), ("--weights-only",)):
        run(looped("gnn.linear(3)", body), unlabelled, "--load", MODEL, "--save", "own", *more)
        assert "blue" not in gnnrun("info", "own").stdout


@test
def a_new_class_is_named_unless_labels_play_no_part():
    train(MLP, folder("a", **C), *FEW)
    other = folder("b", **C | {"label": ["amber", *C["label"][1:]]})
    assert_says(load(MLP, other, status=1).stderr, "'amber'", "blue")
    assert_close(raw_predictions(other), np.load("first.npy"))


@test
def edge_types_keep_their_names():
    def graph(name, *more):
        edges = {"source": IDS + ["n5"] * len(more), "target": RING["target"] + ["n0"] * len(more)}
        return folder(name, edges | {"relation": ["likes", "hates"] * 30 + list(more)}, **C)

    train("gnn.rgcn(gnn.classes)", graph("a", "admires"), *FEW)
    assert_close(raw_predictions(graph("b"))[1:], np.load("first.npy")[1:])
    assert_says(predict(graph("c", "owes"), status=1).stderr, "'owes'", "admires")


@test
def a_typed_graph_may_lack_a_relation_but_have_no_new_one():
    layers, data = "gnn.per_relation { gnn.sage(4) }, gnn.per_type { gnn.linear(3) }", typed_data()
    train(layers, data, *FEW)
    edges = f"{CITES}/edge_index"
    want = output(layers, data | {edges: np.zeros((2, 0), int)})
    np.savez("fewer.npz", **without(data, edges, "paper/y", "paper/train_mask"))
    assert_close(raw_predictions("fewer.npz"), want)
    np.savez("more.npz", **data | {"author/admires/paper/edge_index": data[f"{WRITES}/edge_index"]})
    assert_says(predict("more.npz", status=1).stderr, "author/admires/paper")


# ---- Changes and arguments ----

DOUBLED = {"source": IDS + IDS[:9] + IDS[:5], "target": RING["target"] + IDS[1:10] + IDS[:5]}


@table(
    {
        "mirrored": ("--mirror",),
        "all three": ("--drop-loops", "--mirror", "--merge"),
        "degrees": ("--features", "degree"),
        "degrees of mirrored edges": ("--mirror", "--features", "degree:3"),
        "a constant": ("--features", "constant:4"),
        "doubles": ("--dtype", "f64"),
    }
)
def changes_to_the_data_are_remembered(*options):
    train(SAGE, folder("a", DOUBLED, **C), *FEW, *options)
    assert_as_in_training(SAGE, "a")
    assert_as_in_training(SAGE, "a", *options)
    assert raw_predictions("a").dtype == np.load("first.npy").dtype


@table({"--mirror": ("--mirror",), "degree": ("--features", "degree")})
def another_change_is_refused(*options):
    train(SAGE, folder("a", **C), *FEW)
    assert_says(load(SAGE, "a", *options, status=1).stderr, options[-1])


@test
def degrees_keep_their_width():
    hub = {"source": IDS + IDS[2:9], "target": RING["target"] + ["n0"] * 7}
    train("gnn.linear(3)", folder("a", DOUBLED, label=C["label"]), *FEW, "--features", "degree")
    got, first = raw_predictions(folder("b", hub, label=C["label"])), np.load("first.npy")
    assert_close(got[[0, 20]], first[[1, 20]])  # a degree past the largest counts as that


@test
def one_hot_columns_keep_their_widths():
    a, b = RNG.integers(0, 3, (2, 60)) % [[3], [2]]
    train(MLP, folder("a", a=a, b=b, label=(a + b) % 2), *FEW, "--features", "one-hot")
    for kept in (a < 2, a > 0):
        for options in ((), ("--features", "one-hot")):
            assert_as_in_training(MLP, folder("b", b=b[kept], a=a[kept]), *options, rows=kept)


ARGUED = """gnn.dropout(gnn.args.dropout or 0),
  gnn.gcn { gnn.classes, norm = gnn.args.norm or "sym" },
  function(g, x) return x * (gnn.args.scale or 1) end, data = { mirror = gnn.args.mirror },
  train = { optimizer = gnn.adam(gnn.args.lr or 0.01) }"""


@test
def arguments_are_remembered():
    train(ARGUED, folder("a", **C), *FEW, "norm=none", "scale=0.1234567890123456789", "mirror=true")
    assert_as_in_training(ARGUED, "a")
    assert_says(load(ARGUED, "a").stderr, "arguments of w.safetensors: mirror=true norm=none")
    assert_close(output(ARGUED, "a", "lr=3", "dropout=0.5", "norm=none"), np.load("first.npy"))


@table(
    {
        "another value": ("norm=sym", "norm=none"),
        "a new one": ("scale=2", "no scale"),
        "one for the data": ("mirror=true", "no mirror"),
    }
)
def another_argument_that_changes_the_output_is_refused(typed, cause):
    train(ARGUED, folder("a", **C), *FEW, "norm=none")
    refusal = load(ARGUED, "a", typed, status=None)
    assert refusal.returncode and typed.split("=")[0] in refusal.stderr
    load(ARGUED, "a", typed, "--weights-only")
    assert_says(run(ARGUED, "a", "--load", MODEL, *FEW, typed).stderr, "warning", cause)


@test
def an_edited_script_is_noticed():
    train(ARGUED, folder("a", **C), *FEW, "norm=none")
    said = load(ARGUED.replace("gnn.args.norm or ", ""), "a").stderr
    assert_says(said, "saved with another script", "warning", "'norm', which model.lua never reads")


@test
def a_script_draws_the_same_random_numbers_again():
    layers = (
        "gnn.linear(3), (function(k) return function(g, x) return x * k end end)(math.random())"
    )
    train(layers, folder("a", **C), *FEW, "--seed", 7)
    assert_as_in_training(layers, "a")


@test
def the_prompt_loads_and_saves_whole_models():
    train(ARGUED, folder("a", **C), *FEW, "norm=none")
    typed = f"""m = gnn.script("model.lua", {{ norm = "none" }})
        gnn.train(m, {{ load = "{MODEL}", epochs = 0 }}):save "{MODEL}"
        gnn.train(gnn.script "model.lua", {{ load = "{MODEL}", epochs = 0 }})
        gnn.train(m:replace(0, gnn.relu), {{ epochs = 1 }}):save "changed.st" """
    said = gnnrun("repl", "--dataset", "a", input=typed, status=1).stderr
    assert_says(said, "was trained with norm=none", "1 error")
    assert_close(raw_predictions("a"), np.load("first.npy"))
    refusal = gnnrun("predict", "changed.st", "--dataset", "a", "--output", "o.csv", status=1)
    assert_says(refusal.stderr, "holds no script")


# ---- Embeddings ----

EMBEDDED = "gnn.embedding(8), gnn.linear(gnn.classes)"


@test
def embeddings_follow_their_ids():
    train(EMBEDDED, folder("a", RING, label=C["label"]), *FEW)
    order = RNG.permutation(60)
    shuffled = folder("b", RING, id=np.array(IDS)[order], label=C["label"][order])
    assert_as_in_training(EMBEDDED, shuffled, rows=order)


@test
def a_new_id_gets_the_mean_row_and_is_counted():
    train(EMBEDDED, folder("a", RING, label=C["label"]), *FEW)
    other = folder("b", id=["new", "n7", "n3", "newer"], one=[1] * 4)
    done = predict(other, "--json", to="out.npy")
    assert json.loads(done.stdout) == {"rows": 4, "new_ids": 2} and "2 new ids" in done.stderr
    first = np.load("first.npy")
    assert_close(np.load("out.npy"), [first.mean(0), first[7], first[3], first.mean(0)])
    assert_says(predict(folder("c", id=["x", "y"], one=[1, 1]), status=1).stderr, "none of")


@test
def no_rows_are_lost_by_saving_over_the_loaded_model():
    train(EMBEDDED, folder("a", RING, label=C["label"]), *FEW)
    given = (EMBEDDED, folder("b", label=C["label"][:20]), "--load", MODEL, *FEW, "--save")
    assert_says(run(*given, MODEL, status=2).stderr, "lacks 40 of the ids")
    assert_says(run(*given, "other").stderr, "warning", "lacks 40 of the ids")


@test
def an_embedding_that_the_output_does_not_use_takes_any_nodes():
    layers = "gnn.embedding { 20, keep_features = true }, gnn.per_type { gnn.linear(3) }"
    data = without(typed_data(), "author/x")
    train(layers, data | {"author/num_nodes": 17}, *FEW)
    np.savez("b.npz", **data | {"author/num_nodes": 19})
    assert_as_in_training(layers, "b.npz")


@test
def numbers_as_ids_are_followed_too():
    def pairs(name, ids):
        write_table(f"{name}/edges.csv", {"source": ids, "target": np.roll(ids, 1)})
        write_table(f"{name}/nodes.csv", {"id": ids, "label": ids % 3})
        return name

    ids = np.arange(60)
    train(EMBEDDED, pairs("a", ids), *FEW)
    assert_as_in_training(EMBEDDED, pairs("b", ids[10:]), rows=ids[10:])


# ---- Amounts ----

AREA = RNG.standard_normal(300)
PRICE = 300_000.5 + 40_000 * AREA


@table({"whole": ("",), "in samples": ("sample = { fanout = {} }, batch_size = 64",)})
def a_regression_is_standardized_and_scored_in_its_own_units(settings):
    layers = f"{MLP}, train = {{ {settings} }}"
    got = train(layers, folder("a", area=AREA, label=PRICE))
    assert 1 < got["test_mae"] < 3000 and abs(np.load("first.npy")[:, 0] - PRICE).mean() < 3000
    assert_as_in_training(layers, "a")
    assert json.loads(load(layers, "a", "--json").stdout)["test_mae"] == got["test_mae"]
    assert figures(layers, "a", "--load", MODEL, *FEW, *ON)["test_mae"] < 5000


@test
def standardizing_can_be_refused_and_leaves_a_bounded_output_alone():
    data = folder("a", area=AREA, label=PRICE)
    assert train(f"{MLP}, train = {{ standardize = false }}", data, *FEW)["test_mae"] > 250_000
    train(f"{MLP}, gnn.sigmoid", folder("b", area=AREA, label=0.9 + AREA / 50))
    assert np.load("first.npy").min() > 0 and np.load("first.npy").max() <= 1


@test
def a_loop_and_the_prompt_see_a_standardized_model_in_its_units():
    train("gnn.linear(1)", folder("a", area=AREA, label=PRICE))
    body = "show(run:compile(function(g, x) return run.model(g, x) end)())"
    shown = load(looped("gnn.linear(1)", body), "a").stdout.split("\n")[0].split()[1:]
    assert_close(np.array(shown, float), np.load("first.npy"))
    said = run("gnn.linear(1)", "a", "-i", "-q", input="fit:output():row(0)[1]").stdout
    assert_close(float(said.split()[-1]), np.load("first.npy")[0, 0], 1e-3)


@test
def sets_of_graphs_are_predicted_without_targets():
    layers, data = (
        "gnn.gin { gnn.mlp { 8, 8 } }, gnn.pool 'sum', gnn.linear(gnn.classes)",
        graph_data(),
    )
    train(layers, data, *FEW)
    np.savez("b.npz", **without(data, "y"))
    assert_as_in_training(layers, "b.npz")


# ---- Version 1, as the first release wrote it ----

FORMATS = ROOT / "tests/formats"
FIRST = "gnn.gcn(4), gnn.batch_norm(), gnn.relu, gnn.linear(gnn.classes)"


@test
def first_weights_open_whole_and_nothing_is_guessed():
    old, data = FORMATS / "version-1.safetensors", node_data()
    done = run(FIRST, data, "--load", old, "--epochs", 0, "--output", "o.npy", "--save", MODEL, *ON)
    assert_says(done.stderr, "does not tell all that it was trained on")
    assert_close(np.load("o.npy"), np.load(FORMATS / "version-1-output.npy"))
    assert_close(raw_predictions("data.npz"), np.load("o.npy"))
    run(FIRST, data, "--load", MODEL, "--epochs", 1, "--save", MODEL)
    assert_says(load(FIRST, data, "-q").stderr, "does not tell all that it was trained on")
    refusal = gnnrun("predict", old, "--dataset", "data.npz", "--output", "o.csv", status=1)
    assert_says(refusal.stderr, "weights alone", "--load")
    assert_says(gnnrun("info", old).stdout, "weights alone")


@test
def first_weights_of_links_still_notice_another_split():
    layers = "gnn.gcn(4), gnn.link {}, train = { task = 'link' }"
    given = ("--load", FORMATS / "version-1-links.safetensors", "--epochs", 0)
    assert "another split" not in run(layers, node_data(), *given).stderr
    assert "another split" in run(layers, node_data(), *given, "--split-seed", 1).stderr


@test
def a_first_checkpoint_of_a_regression_goes_on_in_its_own_units():
    data = node_data()
    data["y"] = 100 + 10 * data["x"][:, 0]
    old = FORMATS / "version-1-regression.checkpoint"
    got = figures("gnn.linear(1)", data, "--resume", old, "--epochs", 6, *ON)
    assert_close(got["loss"], 11271.292)  # of that release's unbroken run


@test
def a_first_npz_opens_whole_and_is_matched_by_place():
    write({"nodes.csv": "id,age,size,label\nann,1,2,cat\nbob,3,4,dog\ncy,5,6,cat\n"}, "t")
    write({"edges.csv": "source,target\nann,bob\nbob,cy\n"}, "t")
    train("gnn.gcn(2)", "t", *FEW)
    assert_as_in_training("gnn.gcn(2)", FORMATS / "version-1.npz")


main()
