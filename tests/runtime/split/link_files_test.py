"""Links that the user's files, or their times, hold out."""

import json
from pathlib import Path

import numpy as np
from harness import assert_says, figures, gnnrun, main, predict, run, table, test, trained


def script(link="", layers='gnn.embedding(4), gnn.link "dot"', metric="recall@5"):
    train = f'task = "link", loss = "bpr", metric = "{metric}", epochs = 2, link = {{ {link} }}'
    return f"{layers}, train = {{ {train} }}"


def rows(count=300, with_relations=False):
    rng = np.random.default_rng(0)
    pairs = rng.permutation([(u, i) for u in range(20) for i in range(30)])[:count]
    return [f"u{u},{f'r{(u + i) % 3},' * with_relations}i{i}" for u, i in pairs]


def write(files, header="user,item"):
    Path("links").mkdir(exist_ok=True)
    for name, lines in files.items():
        Path("links", name).write_text("\n".join([header, *lines, ""]))


def split_said(model, *options, data="links"):
    return next(line for line in run(model, data, *options).stderr.splitlines() if "split:" in line)


ALL = rows()


@table(
    {
        "all three": (
            {"valid.csv": ALL[200:240], "test.csv": ALL[240:]},
            "200 train, 40 val, 60 test",
        ),
        "no validation file": ({"test.csv": ALL[240:]}, "190 train, 10 val, 60 test"),
        "no test file": ({"val.csv": ALL[200:240]}, "180 train, 40 val, 20 test"),
        "links in two files": (
            {"val.csv": ALL[190:250], "test.csv": ALL[240:] + ALL[240:]},
            "190 train, 50 val, 60 test",
        ),
    }
)
def the_files_are_the_parts(files, sizes):
    write(files | {"train.csv": ALL[:200]})
    assert_says(split_said(script(), "--bipartite"), sizes)


@test
def the_test_file_plays_no_part_in_choosing_a_model():
    results = []
    for test_links in (ALL[240:270], ALL[270:]):
        write({"train.csv": ALL[:240], "test.csv": test_links})
        results.append(figures(script(), "links", "--bipartite", "--epochs", 5))
    assert all(results[0][key] == results[1][key] for key in ("loss", "val_metric"))
    assert results[0]["test_metric"] != results[1]["test_metric"]


DEGREES = """gnn.layer(function(p, g, x)
  local pairs = g:pairs()
  return pairs:dst(g:degree()) * pairs:src(g:degree()) * p:weight("w", { 1 })
end) {}"""


@table({"pairs": ("", [1, 0, 1, 1]), "triples": ("triples = true", [2, 1, 1, 1])})
def a_held_out_link_carries_no_message(link, degrees):
    """Other edges between a held-out triple's nodes stay."""
    edges = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 0], [1, 0, 2], [2, 0, 3], [3, 0, 0]])
    data = {
        "edge_index": edges[:, ::2].T,
        "edge_type": edges[:, 1],
        "held_out_links": [[2, 0, 0, 1]],
    }
    assert predict(script(f"val = 0, {link}", DEGREES), data).ravel().tolist() == degrees


CONVERSIONS = {"convert": ("links.npz",), "partition": ("parts", "--parts", 2)}


@table(
    {
        f"{command}, {name}": (command, *case)
        for command in CONVERSIONS
        for name, case in {
            "two sides": (False, "", ()),
            "node types": (False, "", ("--bipartite", "--mirror")),
            "relations between node types": (True, 'relation = "r1"', ("--bipartite",)),
            "triples": (True, "triples = true", ()),
        }.items()
    }
)
def a_converted_dataset_keeps_its_held_out_links(command, with_relations, link, options):
    lines, header = (
        rows(300, with_relations),
        "user,relation,item" if with_relations else "user,item",
    )
    write({"train.csv": lines[:200], "val.csv": lines[200:240], "test.csv": lines[240:]}, header)
    gnnrun(command, "links", "--output", *CONVERSIONS[command], *options)
    want, got = (
        figures(script(link), "links", *options),
        figures(script(link), CONVERSIONS[command][0]),
    )
    assert all(got[key] == want[key] for key in ("loss", "val_metric", "test_metric"))


@test
def a_manifest_names_the_files():
    write({"old.csv": ALL[:200], "next.csv": ALL[200:240], "last.csv": ALL[240:]})
    edges = {"file": "old.csv", "val_file": "next.csv", "test_file": "last.csv"}
    Path("links/manifest.json").write_text(json.dumps({"edges": edges}))
    assert_says(split_said(script()), "as the files have them: 200 train, 40 val, 60 test")


@test
def arrays_of_pairs_are_held_out_too():
    Path("links").mkdir()
    pairs = np.array([(u, 20 + i) for u in range(20) for i in range(5)])
    np.save("links/train.npy", pairs[:80])
    np.save("links/test.npy", pairs[80:])
    assert_says(split_said(script()), "76 train, 4 val, 20 test")


@table({"a part": ([3, 0, -1, 1],), "a node": ([2, 0, -1, 3],), "a relation": ([2, 0, -2, 1],)})
def a_wrong_row_of_held_out_links_is_named(row):
    data = {"edge_index": [[0, 1], [1, 2]], "held_out_links": [[2, 0, -1, 2], row]}
    assert_says(run(script(), data, status=1).stderr, "row 1 of held_out_links")


@test
def links_that_a_loaded_model_has_learnt_are_not_tested():
    write({"train.csv": ALL[:240], "test.csv": ALL[240:]})
    trained(script("val = 0"), "links", "--bipartite")
    write({"train.csv": ALL[:200], "test.csv": ALL[200:]})
    said = run(script("val = 0"), "links", "--load", "trained.safetensors", "--epochs", 0).stderr
    assert_says(said, "240 train, 0 val, 60 test", "40 held-out links are not scored")


@test
def a_saved_model_of_triples_scores_its_own_test_set_again():
    lines = rows(300, True)
    write({"train.csv": lines[:240], "test.csv": lines[240:]}, "head,relation,tail")
    model = script("triples = true", metric="filtered_mrr")
    first = figures(model, "links", "--save", "m.safetensors")
    again = figures(model, "links", "--load", "m.safetensors", "--epochs", 0)
    assert (first["val_metric"], first["test_metric"]) == (
        again["val_metric"],
        again["test_metric"],
    )


def swapped(lines):
    return [",".join(line.split(",")[::-1]) for line in lines]


@table(
    {
        "another order": (["item,user", *swapped(ALL[240:])],),
        "an index": ([",user,item", *(f"{i},{line}" for i, line in enumerate(ALL[240:]))],),
        "the usual names": (["target,source", *swapped(ALL[240:])],),
        "no header": (ALL[240:],),
    }
)
def a_held_out_file_is_read_by_its_own_header(lines):
    write({"train.csv": ALL[:240], "test.csv": ALL[240:]})
    want = figures(script(), "links", "--bipartite")["test_metric"]
    Path("links/test.csv").write_text("\n".join(lines))
    assert figures(script(), "links", "--bipartite")["test_metric"] == want


@table(
    {
        "other names": (["user,thing", *ALL[240:]], "no column 'item'"),
        "false pairs": (
            ["user,item,label", *(f"{r},{len(r) % 2}" for r in ALL[240:])],
            "true link",
        ),
        "every link": (["user,item", *ALL[:240]], "train"),
    }
)
def a_doubtful_held_out_file_is_refused(lines, message):
    write({"train.csv": ALL[:240]})
    Path("links/test.csv").write_text("\n".join(lines))
    assert_says(run(script(), "links", "--bipartite", status=1).stderr, message)


@table({"h,r,t": ("h,r,t", ()), "named": ("from,label,to", ("--relation", "label"))})
def triples_keep_their_relations(header, options):
    lines = [f"{line.replace(',', f',r{k},')}" for line in ALL[:100] for k in range(2)]
    write({"edges.csv": lines}, header)
    model = script("triples = true")
    assert_says(split_said(model, *options), "170 train, 10 val, 20 test")
    if options:
        assert_says(run(model, "links", status=1).stderr, "--relation COLUMN")


def top(*options, status=0):
    options = ("--dataset", "links", "--output", "top.csv", *options)
    result = gnnrun("predict", "model.safetensors", *options, status=status)
    return result.stderr if status else Path("top.csv").read_text().splitlines()[1:]


@test
def nodes_that_only_a_held_out_file_names_keep_their_side():
    write({"train.csv": ALL[:240], "test.csv": ["u99,i1", "u1,i99", *ALL[240:]]})
    run(script(), "links", "--save", "model.safetensors")
    assert {(row[0], row.split(",")[1][0]) for row in top("--top", 99)} == {("u", "i")}
    Path("asked.csv").write_text("source\ni99\n")
    assert_says(top("--top", 1, "--pairs", "asked.csv", status=1), "'i99' is on the side")
    assert_says(top("--sender", "item", status=1), "both the sender and the receiver")


@test
def a_source_may_have_a_space():
    write({"edges.csv": [*ALL, "u1 u2,i1"]})
    run(script(), "links", "--save", "model.safetensors")
    Path("asked.csv").write_text("u1 u2\n")
    assert top("--top", 1, "--pairs", "asked.csv")[0].startswith("u1 u2,")


@test
def a_header_that_names_the_ends_both_ways_is_refused():
    write({"edges.csv": [row.replace("i", "u") for row in ALL]}, "source,target")
    ends = ("--sender", "target", "--receiver", "source")
    run(script(), "links", *ends, "--save", "model.safetensors")
    Path("asked.csv").write_text("source,target\nu7,u4\n")
    assert_says(top("--pairs", "asked.csv", status=1), "may be in 'target'")


# ---- By time ----


def timed(times):
    """Node 0 links to node i + 1 at time i of the list."""
    write({"edges.csv": [f"0,{i + 1},{t}" for i, t in enumerate(times)]}, "source,target,when")
    return script('time = "when", val = 0.2, test = 0.2', DEGREES), "links"


SHUFFLED = np.random.default_rng(0).permutation(20)


@table(
    {
        "numbers": ([1_700_000_000 + 86400 * t for t in SHUFFLED], SHUFFLED < 12),
        "days as numbers": (20240101 + SHUFFLED, SHUFFLED < 12),
        "milliseconds": (1_700_000_000_000 + SHUFFLED, SHUFFLED < 12),
        "dates": ([f"2024-{1 + t // 2:02}-{14 + t % 2}" for t in SHUFFLED], SHUFFLED < 12),
        "ties stay together": (SHUFFLED // 3 * 0.5, SHUFFLED < 15),
    }
)
def the_latest_links_are_held_out(times, is_training):
    assert predict(*timed(times))[1:, 0].tolist() == is_training.tolist()


@test
def no_relation_shows_what_happened_later():
    bought = [f"u0,buy,i{i},{i}" for i in range(20)]
    write({"edges.csv": bought + [f"u1,view,i{i},{i}" for i in range(20)]}, "user,relation,item,t")
    layers = """gnn.layer(function(p, g, x)
      local pairs, views = g:pairs(), g:relation("view"):degree()
      return pairs:dst(views) * p:weight("w", { 1 })
    end) {}"""
    model = script('relation = "buy", time = "T", val = 0.2, test = 0.2', layers)
    assert predict(model, "links", "--bipartite").sum() == 12


@table(
    {
        "one time": ([5] * 20, "too few different times"),
        "a gap": (["", *range(19)], "edge 0 has no time"),
        "words": (["early", "late"] * 10, "neither numbers nor dates"),
    }
)
def times_that_give_no_order_are_refused(times, message):
    assert_says(run(*timed(times), status=1).stderr, message)


@test
def an_unknown_column_of_times_lists_the_others():
    model, data = timed(SHUFFLED)
    assert_says(run(model.replace("when", "day"), data, status=1).stderr, "'day'; they have when")


main()
