"""A table's columns of numbers, categories, booleans and dates, as a model gets them."""

import datetime as dt

import numpy as np
from files import assert_refused, info, write
from harness import (
    ROOT,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    main,
    predict,
    read_weights,
    run,
    table,
    test,
)
from user_tables import MLP, MODEL, folder, raw_predictions, roles, train, write_table

RNG = np.random.default_rng(0)
GIVEN = "function(g, x) return x end"
OF_EDGES = "function(g) return g:sum(g:edge_features()) end"


def encoded(cells, *arguments, **others):
    return predict(GIVEN, folder("a", c=cells, **others), *arguments)


def parts(train, others):
    return {"label": np.arange(train + others) % 2, "split": ["train"] * train + ["test"] * others}


# ---- Kinds ----


@table(
    {
        "exponents": (["1e3", "-2.5E-1", "+4", "1234.5"], [1000, -0.25, 4, 1234.5]),
        "currencies": (["$1,234.50", "-$2.00", "($3.25)", "£4"], [1234.5, -2, -3.25, 4]),
        "euros": (["1.234,50 €", "2,25 €", "-3 €"], [1234.5, 2.25, -3]),
        "spaces between thousands": (
            ["18,5", "1 234,25", "2\u202f210,75"],
            [18.5, 1234.25, 2210.75],
        ),
        "apostrophes": (["1'234.5", "12"], [1234.5, 12]),
        "percent": (["12%", "0.5 %"], [0.12, 0.005]),
        "thousands that a million shows": (["1,234", "1,234,567", "5"], [1234, 1234567, 5]),
        "thousands that a fraction shows": (["1,234", "0.5"], [1234, 0.5]),
        "booleans": (["TRUE", "false", "True", "0"], [1, 0, 1, 0]),
        "yes and no": (["Y", "n", "y"], [1, 0, 1]),
    }
)
def numbers(cells, want):
    assert_close(encoded(cells), want)


@test
def decimals_are_the_nearest_doubles():
    values = RNG.standard_normal(3000) * 10.0 ** RNG.integers(-25, 25, 3000)
    digits = [f"{RNG.integers(10**18)}e{RNG.integers(-30, 10)}" for _ in range(3000)]
    cells = [
        *map(repr, values.tolist()),
        *digits,
        "9007199254740993.0",
        "0.000000000000000000000012345",
    ]
    assert encoded(cells, "--dtype", "f64")[:, 0].tolist() == list(map(float, cells))


@table(
    {
        "words": ([""] * 300 + ["a", "b"] * 50, "categories"),
        "words after numbers": (["1", "2"] * 150 + ["a", "b"] * 200, "categories"),
        "dates": ([""] * 300 + ["2020-01-02"] * 5, "dates"),
        "numbers after words": (["x"] * 201 + ["1.5"] * 300, None),
        "a leading zero": (["12", "13"] * 200 + ["07"], "categories"),
        "a fraction": (["1"] * 400 + ["1.5"], "numbers"),
        "a decimal comma": (["1"] * 400 + ["1,5"], "numbers"),
    }
)
def the_whole_column_tells_its_kind(cells, kind):
    if kind is None:
        assert_refused(folder("a", c=cells), "line 2", "'x'", "--drop c", "--categories c")
    else:
        assert info(folder("a", c=cells))["columns"][1]["kind"] == kind


@test
def a_word_among_numbers_is_refused_unless_they_are_names():
    cells = ["1", "2", "3", "4+"] * 3
    assert_refused(folder("a", c=cells), "line 5", "'4+'")
    assert_close(encoded(cells, "--categories", "c"), np.tile(np.eye(4), (3, 1)))


@test
def names_ids_and_free_text_are_left_out():
    count = 3000
    columns = {
        "name": [f"person {i}" for i in RNG.integers(0, 2500, count)],
        "town": [f"town {i}" for i in RNG.integers(0, 900, count)],
        "tax_id": RNG.permutation(count),
        "row_number": range(count),
        "memo": [""] * count,
        "phone": [f"555 {RNG.integers(1000)} {i}" for i in range(count)],
        "branch_id": RNG.integers(100, 104, count),
        "age": RNG.permutation(count),
    }
    got = roles(folder("a", **columns))
    assert [got[name] for name in columns] == [
        "names or free text",
        "too many categories",
        "it identifies the row",
        "it identifies the row",
        "empty",
        "names or free text",
        "feature",
        "feature",
    ]
    assert info("a")["features"] == 4 + 1
    assert info("a", "--keep", "town,tax_id")["features"] == 4 + 1 + 256 + 1


@test
def info_shows_each_column():
    data = folder(
        "a", size=[2.5, "NA", 7], day=["2020-01-31", "2021-03-01", ""], kind=["b", "b", "a"]
    )
    rows = [line.split() for line in gnnrun("info", data).stdout.splitlines()]
    assert ["size", "feature", "numbers", "1", "2.5", "to", "7"] in rows
    assert ["day", "feature", "dates", "1", "2020-01-31", "to", "2021-03-01"] in rows
    assert ["kind", "feature", "categories", "0", "2:", "b,", "a"] in rows


def semicolons(**columns):
    rows = [("id", *columns), *zip(range(99), *columns.values())]
    return write(
        {"edges.csv": "0,1\n", "nodes.csv": "".join(";".join(map(str, r)) + "\n" for r in rows)}
    )


@test
def a_point_between_semicolons_may_mark_thousands():
    data = semicolons(c=["250", "76.500", "1.200"])
    assert_refused(data, "line 3", "'76.500'", "--decimal ,")
    assert_close(predict(GIVEN, data, "--decimal", ","), [250, 76500, 1200])
    assert_close(predict(GIVEN, data, "--decimal", "."), [250, 76.5, 1.2])
    assert_close(
        predict(GIVEN, semicolons(c=["76.500", "2"], d=["1", "0.5"])), [[76.5, 1], [2, 0.5]]
    )
    assert_close(encoded(["1,234", "5"], "--decimal", "."), [1234, 5])


@test
def amounts_as_excel_saves_them_on_windows():
    text = "id;größe;c\n0;1;4.384,24\xa0€\n1;2;£7,50\n".encode("cp1252")
    data = write({"edges.csv": "0,1\n", "nodes.csv": text})
    assert_close(predict(GIVEN, data), [[1, 4384.24], [2, 7.5]])
    assert_refused(data, "not in UTF-8", arguments=["--label", "größe"])


@test
def decimal_commas_under_the_name_of_a_list():
    assert_close(predict(GIVEN, folder("a", x=["3.389,73", "2,5"])), [3389.73, 2.5])
    assert info(folder("a", c=[1, 2], target=["12,5", "3,25"]))["columns"][2]["kind"] == "numbers"
    assert_close(predict(GIVEN, folder("a", x=["1,0", "2,5"])), [[1, 0], [2, 5]])


@test
def a_dash_is_a_missing_number_but_a_fair_category():
    assert encoded(["-", "-", "-", 1, 3]).tolist() == [[2, 1]] * 3 + [[1, 0], [3, 0]]
    assert encoded(["-", "+", "-", "+"]).tolist() == [[0, 1], [1, 0]] * 2


@test
def numbers_with_a_unit_are_not_taken_for_text():
    assert_refused(folder("a", c=[f"{i}.5 kg" for i in range(50)]), "the unit 'kg'", "--drop c")
    assert info(folder("a", c=["36 months", "60 months"] * 25))["features"] == 2


@test
def differences_that_a_float_would_lose_are_refused():
    cells = 1_700_000_000_000 + np.arange(0, 60_000, 1000)
    assert_refused(folder("a", c=cells), "float32", "--dtype f64")
    assert encoded(cells, "--dtype", "f64")[:, 0].tolist() == cells.tolist()
    assert_refused(
        folder("a", c=range(60), label=1.7e9 + 3.1 * np.arange(60)), "'label'", "float32"
    )


@test
def categories_that_differ_only_in_case_are_pointed_out():
    assert_says(" ".join(info(folder("a", c=["DE", "de", "DE", "FR"]))["notes"]), "'DE' and 'de'")


# ---- Dates ----

MOMENTS = [
    dt.datetime(1969, 12, 25) + dt.timedelta(minutes=int(m)) for m in RNG.integers(0, 3 * 10**7, 40)
]


def calendar(moments, has_times):
    days = np.array([(m - dt.datetime(1970, 1, 1)).total_seconds() / 86400 for m in moments])
    days = days if has_times else np.floor(days)
    turns = [2 * np.pi * days / period for period in (365.2425, 7, 1)[: 2 + has_times]]
    return np.stack(
        [(days - days.mean()) / days.std(), *[f(t) for t in turns for f in (np.sin, np.cos)]], 1
    )


@table(
    {
        form: (form,)
        for form in (
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d.%m.%Y",
            "%-m/%-d/%y",
            "%d/%m/%Y",
            "%d-%b-%Y",
            "%B %-d, %Y",
            "%Y-%m-%dT%H:%M:%S.000Z",
            "%-m/%-d/%Y %-I:%M %p",
            "%d.%m.%Y %H:%M",
        )
    }
)
def dates(form):
    got = encoded([moment.strftime(form) for moment in MOMENTS], "--dtype", "f64")
    assert_close(got, calendar(MOMENTS, "%M" in form), 1e-6)


@test
def a_time_zone_is_taken_off():
    cells = [f"{moment + dt.timedelta(minutes=330):%Y-%m-%d %H:%M}+05:30" for moment in MOMENTS]
    assert_close(encoded(cells, "--dtype", "f64"), calendar(MOMENTS, True), 1e-6)


@test
def the_order_of_day_and_month_is_shown_or_said():
    cells, iso = ["1/2/2020", "3/4/2021", "5/6/2022"], ["2020-02-01", "2021-04-03", "2022-06-05"]
    assert_refused(folder("a", c=cells), "--dates day-first")
    assert_close(encoded(cells, "--dates", "day-first"), encoded(iso))
    late = encoded(cells * 100 + ["13/1/2020"])
    assert_close(late, encoded(iso * 100 + ["2020-01-13"]))
    train(GIVEN, folder("a", c=cells * 100 + ["13/1/2020"]), "--epochs", 0)
    assert_close(raw_predictions(folder("b", c=cells)), late[:3])
    assert_refused(folder("a", c=iso + ["2021-02-30"]), "line 5", "a date")


@test
def a_cycle_that_training_does_not_span_is_left_out():
    got = encoded([f"2020-03-{day:02}" for day in range(1, 29)])
    assert not got[:, 1:3].any() and got[:, 3:].any()


# ---- What is learnt, and from which rows ----


@test
def categories_are_those_of_the_training_rows():
    got = encoded(["b", "a", "", "b", "c", "NA", "a"], **parts(4, 3))
    assert got.tolist() == [
        [0, 1, 0],
        [1, 0, 0],
        [0, 0, 1],
        [0, 1, 0],
        [0, 0, 0],
        [0, 0, 1],
        [1, 0, 0],
    ]


@test
def a_missing_number_is_the_training_mean():
    assert encoded([1, 3, "", 100, "NaN"], **parts(3, 2)).tolist() == [
        [1, 0],
        [3, 0],
        [2, 1],
        [100, 0],
        [2, 1],
    ]
    assert encoded([1, 3, 100, ""], **parts(2, 2)).tolist() == [[1], [3], [100], [2]]


def mixed(count, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "size": np.where(
            rng.random(count) < 0.1, "", rng.normal(50, 9, count).round(2).astype(str)
        ),
        "kind": rng.choice(["a", "b", "c", ""], count),
        "day": np.datetime64("2019-01-01") + rng.integers(0, 1500, count),
    }


@test
def held_out_rows_change_nothing_that_is_learnt():
    def weights(seed):
        nodes = {k: np.r_[own, mixed(40, seed)[k]] for k, own in mixed(60).items()}
        nodes["kind"][-1] = "xyz"[seed]
        ids = np.array([f"n{i}" for i in range(100)])
        edges = {k: np.r_[own, mixed(30, seed)[k]] for k, own in mixed(50, 9).items()}
        edges |= {"source": np.r_[ids[:50], ids[60:90]], "target": np.r_[ids[1:51], ids[61:91]]}
        data = folder("a", edges, **nodes, **parts(60, 40))
        gnnrun(
            ROOT / "models/table.lua",
            "--dataset",
            data,
            "--epochs",
            3,
            "--save",
            MODEL,
            "--dtype",
            "f64",
        )
        return read_weights(MODEL)

    one, other = weights(1), weights(2)
    for name, tensor in one.items():
        assert_close(tensor, other[name], 1e-9)


@test
def new_rows_are_encoded_as_in_training():
    columns = mixed(200)
    train(MLP, folder("a", **columns, label=np.arange(200) % 2), "--epochs", 2)
    for row in (0, 7):  # one row shows none of its columns' kinds
        one = {name: columns[name][row : row + 1] for name in reversed(columns)}
        assert_close(raw_predictions(folder("b", **one)), np.load("first.npy")[row])


@table(
    {
        "the category None": (["None", "a", "a", "None"], ["None"]),
        "a decimal comma": (["3.500", "900", "3.389,73"], ["3.500", "900"]),
        "a decimal point": (["3,500", "900", "3,389.73"], ["3,500", "900"]),
        "the month first": (["3/4/2020", "1/31/2021"], ["3/4/2020"]),
    }
)
def new_cells_that_show_less_are_read_as_in_training(cells, first):
    days = ["2/1/2020"] + ["31/1/2020"] * 3
    train(GIVEN, folder("a", c=cells, day=days[: len(cells)]), "--epochs", 0)
    new = folder("b", c=first, day=days[: len(first)])
    assert_close(raw_predictions(new), np.load("first.npy")[: len(first)])


@test
def dates_take_the_order_that_others_of_their_table_show():
    for shown, iso in (("31/1/2020", "2020-04-03"), ("1/31/2020", "2020-03-04")):
        want = encoded([iso, "2020-01-01"], d=["2020-01-31"] * 2)
        assert_close(encoded(["3/4/2020", "1/1/2020"], d=[shown] * 2), want)


@test
def held_out_rows_take_no_place_from_a_trained_category():
    cells = [f"k{i}" for i in range(100)] * 2 + [f"new{i}" for i in range(256)] * 3
    got = encoded(cells, "--split", "all", **parts(200, 768))
    assert got[:200].sum(1).all() and not got[200:].any()


@test
def categories_that_look_like_something_else_stay_categories():
    kinds = {
        "rooms": ["1", "2", "x", "x", "y"],
        "sex": list("FMFMF"),
        "zip": ["01", "7", "7", "01", "7"],
    }
    train(GIVEN, folder("a", **kinds, shop_id=[3, 4, 3, 4, 3]), "--epochs", 0)
    new = folder("b", rooms=["1"], sex=["F"], zip=["7"], shop_id=["3.0"])
    assert raw_predictions(new).tolist() == [[1, 0, 0, 0, 1, 0, 0, 1, 1, 0]]


@test
def what_training_has_not_met_has_a_defined_encoding():
    train(GIVEN, folder("a", kind=["a", "b", "a"], size=[1, 2, 6]), "--epochs", 0)
    new = folder("b", kind=["z", "", "b"], size=["", 5, 5])
    done = gnnrun("predict", MODEL, "--dataset", new, "--output", "o.npy", "--quiet")
    assert np.load("o.npy").tolist() == [[0, 0, 3], [0, 0, 5], [0, 1, 5]]
    assert_says(done.stderr, "not learnt, and get zeros: 'z'", "'size' has missing cells")
    words = folder("c", kind=["a"], size=["big"])
    assert_says(
        gnnrun("predict", MODEL, "--dataset", words, "--output", "o.npy", status=1).stderr, "'big'"
    )


@test
def each_fold_learns_from_its_own_training_rows():
    size = np.r_[RNG.normal(0, 100, 30).round(), [np.nan] * 10]
    data = folder(
        "a", size=size, kind=["a"] * 20 + [f"k{i // 2}" for i in range(20)], label=np.arange(40) % 2
    )
    layers = f"{GIVEN[:-4]}:slice(0, 2) end"
    run(layers, data, "--folds", 2, "--epochs", 0, "--output", "o.npy")
    fill = np.load("o.npy")[-1, 0]
    assert abs(fill - np.nanmean(size)) > 1e-3 and abs(fill) < 100


@test
def a_run_over_folds_resumes_exactly():
    data = folder("a", **mixed(90), label=np.arange(90) % 3)
    script = "gnn.standardize, " + MLP + ", train = { epochs = 4 }"
    whole = figures(script, data, "--folds", 3, "--output", "whole.npy", "--checkpoint", "c")
    again = figures(script, data, "--folds", 3, "--output", "again.npy", "--resume", "c")
    assert again | {"epoch_ms": 0} == whole | {"epoch_ms": 0}
    assert np.array_equal(np.load("whole.npy"), np.load("again.npy"))


@table(
    {"converted": ("convert", "g.npz"), "partitioned": ("partition", "--parts", 1, "--output", "g")}
)
def a_stored_copy_gives_the_same_result(command, *arguments):
    ids = [f"n{i}" for i in range(80)]
    data = folder(
        "a",
        mixed(80, 1) | {"source": ids, "target": ids[::-1]},
        **mixed(80),
        label=np.arange(80) % 2,
    )
    gnnrun(command, data, *arguments)
    outputs = []
    for each in (data, arguments[-1]):
        gnnrun(ROOT / "models/table.lua", "--dataset", each, "--epochs", 2, "--output", "o.npy")
        outputs.append(np.load("o.npy"))
    assert_close(*outputs)


# ---- Edges and graphs ----


@test
def edges_have_columns_too():
    edges = {"source": [0, 0, 0], "target": [0, 1, 2], "sum": [1, "", 5], "how": list("aba")}
    data = write_table("e.csv", edges)
    assert predict(OF_EDGES, data).tolist() == [[1, 0, 1, 0], [3, 1, 0, 1], [5, 0, 1, 0]]


@test
def merged_edges_add_numbers_and_keep_a_category():
    edges = {
        "source": [0] * 5,
        "target": [1, 1, 1, 0, 0],
        "sum": ["", 2, 5, "", ""],
        "how": ["", "b", "a", "a", "a"],
    }
    assert predict(OF_EDGES, write_table("e.csv", edges), "--merge").tolist() == [
        [7, 1, 1, 0],
        [7, 0, 0, 1],
    ]


@test
def a_fault_on_the_edges_stops_only_a_model_that_reads_them():
    data = write_table("e.csv", {"source": [0, 1, 2], "target": [1, 2, 0], "sum": [1, 2, "ten"]})
    predict("gnn.gcn(1)", data, "--features", "constant")
    assert_says(run(OF_EDGES, data, "--epochs", 0, status=1).stderr, "line 4", "'ten'")


@test
def a_nodes_own_loop_keeps_its_features():
    data = write_table(
        "e.csv", {"source": [0, 0, 1, 1], "target": [0, 1, 1, 2], "feature": [7, 100, 9, 1]}
    )
    looped = "function(g) local l = g:with_self_loops() return l:sum(l:edge_features()) end"
    assert predict(looped, data).tolist() == [[7], [109], [1]]


@test
def a_graphs_columns_reach_its_nodes():
    nodes = "graph_id,id,x\ng,0,1\nh,0,2\ng,1,3\n"
    graphs = "graph_id,heat,solvent,label\nh,20,oil,1\ng,30,oil,0\ni,5,water,0\n"
    data = write({"edges.csv": "graph_id,u,v\ng,0,1\n", "nodes.csv": nodes, "graphs.csv": graphs})
    assert predict(GIVEN, data).tolist() == [[30, 1, 1], [20, 1, 2], [30, 1, 3]]


# ---- Weights without a schema ----


@test
def bare_weights_get_the_columns_and_classes_that_they_were_trained_on():
    columns = {
        "x": [1, 3, 2],
        "kind": list("aab"),
        "ok": [True, False, True],
        "zip": ["01", "02", "02"],
        "label": [1, 2, 1],
    }
    weights = {"1.weight": np.eye(3, dtype="f4"), "1.bias": [0, 0, 0]}
    got = predict(
        "gnn.scale_features, gnn.linear(gnn.classes)", folder("a", **columns), weights=weights
    )
    assert_close(got, np.array([[1, 1, 1], [3, 0, 2], [2, 1, 2]]) / [[3], [5], [5]])


@test
def bare_weights_get_no_amounts_with_signs_and_no_mirrored_edges():
    edges = {"Source": ["n0"], "Target": ["n1"], "Type": ["Undirected"]}
    data = folder("a", edges, x=[1, 3], share=["12%", "5%"])
    weights = {"0.weight": np.ones((1, 1), "f4"), "0.bias": [0]}
    got = predict("gnn.linear(1), function(g, x) return g:sum(g:src(x)) end", data, weights=weights)
    assert_close(got, [0, 1])


main()
