"""Which column of a table is which: by its name, by its cells, or by an option."""

from pathlib import Path

import numpy as np
from files import assert_holds, assert_refused, info, lines, load, notes, write
from harness import ROOT, assert_says, figures, gnnrun, main, run, shared_file, table, test
from user_tables import MLP, MODEL, folder, predictions, roles, write_table

RNG = np.random.default_rng(0)


def one_file(content, name="g.csv"):
    return write({name: content}) + "/" + name


def counts(path, *arguments):
    got = info(path, *arguments)
    return got["nodes"], got["edges"], got["self_loops"]


# ---- The edges' ends ----

A, B = RNG.integers(0, 30, (2, 90))
WORDS = {"a": [f"a{i}" for i in A], "b": [f"a{i}" for i in B]}
MONEY, KIND = RNG.random(90).round(2), RNG.choice(["card", "cash"], 90)


ENDS = {
    "a transaction's id": {"TX_ID": range(90), "SENDER_ACCOUNT_ID": A, "RECEIVER_ACCOUNT_ID": B},
    "camel case": {"step": A % 4, "type": KIND, "nameOrig": A, "old": MONEY, "nameDest": B},
    "three ids": {"order_id": range(90), "buyer_id": WORDS["a"], "seller_id": WORDS["b"]},
    "the only words": {"year": 2000 + A, "boss": WORDS["a"], "worker": WORDS["b"]},
    "the first two": {"user1": A, "user2": B, "years": A % 5},
    "times that start and end": {"a": A, "b": B, "start_time": 10**9 + A, "end_time": 10**9 + B},
    "an id beside its bank": {"from_bank": A % 3, "from_id": A, "to_bank": B % 3, "to_id": B},
    "semicolons in cells": {"source": A, "target": B, "tags": [f"{k};new" for k in KIND]},
    "bars in cells": {"source": A, "target": B, "tags": [f"{k}|new|old" for k in KIND]},
}


@table({name: (columns,) for name, columns in ENDS.items()})
def the_ends_are_found(columns):
    got = load(write_table("t.csv", columns))
    ids = got.get("output_node_ids", np.arange(30))
    ends = [[str(id).lstrip("a") for id in row] for row in ids[got["edge_index"]]]
    assert ends == [list(map(str, A)), list(map(str, B))]


@table(
    {
        "a counter first": ({"tx": range(90), "p": A, "q": B},),
        "a year first": ({"year": 2000 + A, "p": A, "q": B},),
        "three kinds of words": ({"kind": KIND, "p": WORDS["a"], "q": WORDS["b"], "sum": A / 7},),
        "banks beside accounts": (
            {"From Bank": A % 3, "p": WORDS["a"], "To Bank": B % 3, "q": WORDS["b"]},
        ),
    }
)
def ends_that_cannot_be_told_are_asked_for(columns):
    path = write_table("t.csv", columns)
    assert_refused(path, "--sender and --receiver")
    assert counts(path, "--sender", "P", "--receiver", "q")[:2] == (len({*A, *B}), 90)


@test
def a_semicolon_in_a_cell_is_no_separator_without_a_header_either():
    path = one_file(lines([(a, b, f"{k};new") for a, b, k in zip(A, B, KIND)]))
    assert counts(path, "--drop", 2)[1] == 90


@test
def options_take_numbers_where_there_is_no_header():
    got = load(one_file("9 0 1 0.5\n9 1 2 2\n"), "--sender", 2, "--receiver", 1, "--weight", 3)
    assert_holds(got, edge_index=[[1, 2], [0, 1]], edge_weight=[0.5, 2], edge_attr=None)


@test
def a_split_of_numbers_is_refused():
    write({"edges.csv": "0,1\n1,2\n", "y.txt": "0\n1\n0\n", "split.txt": "7\n100000\n1\n"})
    assert_says(gnnrun("info", "d", status=1).stderr, "is '7', but must be train, val, test")


@test
def times_are_no_weights():
    unix = one_file(lines([(i, i + 1, 1_600_000_000 + 977 * i) for i in range(50)], " "))
    assert not info(unix)["weighted"] and "times" in notes(unix)
    for times in (range(50), 1990 + A):
        path = one_file(lines([(i, i + 1, t) for i, t in zip(range(50), times)], " "))
        assert_refused(path, "weights or times", "--weight 2", "--drop 2")
        assert info(path, "--weight", 2)["weighted"] and not info(path, "--drop", 2)["weighted"]


@test
def a_file_may_say_that_it_is_undirected():
    assert counts(one_file("% sym unweighted\n% 3 3 3\n1 2\n2 3\n3 1\n", "out.club")) == (3, 6, 0)
    assert counts(one_file("% asym unweighted\n1 2\n2 3\n3 1\n", "out.club")) == (3, 3, 0)
    gephi = "Source,Target,Type,Id,Weight\n0,1,Undirected,0,1\n1,2,%s,1,1\n"
    assert counts(one_file(gephi % "Undirected")) == (3, 4, 0)
    assert_refused(one_file(gephi % "Directed"), "both directed and undirected", "--drop Type")
    assert counts("d/g.csv", "--drop", "Type") == (3, 2, 0)


@test
def an_empty_file_of_edges_is_refused_but_a_header_alone_is_not():
    data = folder("a", x=RNG.standard_normal(50))
    Path("a/edges.csv").write_text("")
    assert_refused(data, "edges.csv: it has no edges")
    Path("a/edges.csv").write_text("source,target\n")
    assert counts(data) == (50, 0, 0)


@test
def the_least_degree_is_counted():
    assert info(one_file("0,1\n1,2\n2,0\n"))["degree"]["min"] == 1


# ---- Triples, and two kinds of node ----


@table(
    {
        "h, r and t": ("h,r,t\n10,0,11\n11,1,12\n12,0,10\n",),
        "in another order": ("object,subject,predicate\nb,a,is\nc,b,was\na,c,is\n",),
        "no header": ("a\tis\tb\nb\twas\tc\nc\tis\ta\n",),
        "the relation last": ("a b is\nb c was\nc a is\n",),
        "numbers and words": ("0 is 1\n1 was 2\n2 is 0\n",),
        "Neo4j's": (":START_ID,:END_ID,:TYPE\n0,1,IS\n1,2,WAS\n2,0,IS\n",),
    }
)
def triples(content):
    assert_holds(load(one_file(content)), edge_index=[[0, 1, 2], [1, 2, 0]], edge_type=[0, 1, 0])


@test
def held_out_triples_count_but_carry_no_messages():
    files = {
        "train.txt": "a is b\nb was c\nc is a\n",
        "valid.txt": "a is d\n",
        "test.txt": "e was a\n",
    }
    assert_holds(
        load(write(files)), output_node_ids=list("abcde"), edge_index=[[0, 1, 2], [1, 2, 0]]
    )


RATINGS = "userId,movieId,rating\n1,1,4.0\n1,3,2.5\n2,1,5.0\n2,2,3.0\n"


@table(
    {
        "MovieLens's": (RATINGS,),
        "users and items": ("user,item\n1,1\n1,3\n2,1\n2,2\n",),
        "other names": ("student,course\n1,1\n1,3\n2,1\n2,2\n",),
    }
)
def two_kinds_of_id_are_asked_about(content):
    assert_refused(one_file(content), "--bipartite", "--sender")
    assert counts("d/g.csv", "--bipartite") == (5, 4, 0)
    sender, receiver = content.split("\n")[0].split(",")[:2]
    assert counts("d/g.csv", "--sender", sender, "--receiver", receiver)[:2] == (3, 4)


@test
def two_ranges_without_a_header_are_asked_about():
    pairs = np.c_[RNG.integers(0, 40, 2000), RNG.integers(0, 100, 2000)]
    assert_refused(one_file(lines(pairs)), "--bipartite")
    assert info("d/g.csv", "--bipartite")["nodes_by_type"] == {"sender": 40, "receiver": 100}
    assert counts(one_file(lines(RNG.integers(0, 100, (2000, 2)))))[0] == 100


@test
def a_file_may_say_that_it_has_two_kinds():
    assert counts(one_file("% bip unweighted\n1 1\n2 1\n", "out.b")) == (3, 2, 0)
    neo4j = ":START_ID(Person),:END_ID(Movie),:TYPE\n1,1,ACTED_IN\n2,1,ACTED_IN\n2,2,DIRECTED\n"
    want = {"Person/ACTED_IN/Movie": 2, "Person/DIRECTED/Movie": 1}
    assert info(one_file(neo4j))["edges_by_relation"] == want


@test
def each_kind_has_its_own_table():
    users, movies = "userId,age,label\n2,30,a\n1,40,b\n", "movieId,year\n1,1\n2,2\n3,3\n"
    data = write({"ratings.csv": RATINGS, "people.csv": users, "movies.csv": movies})
    want = {"user/x": [[40], [30]], "user/y": [1, 0], "movie/x": [[1], [2], [3]]}
    want["user/to/movie/edge_attr"] = [[4], [2.5], [5], [3]]
    assert_holds(load(data, "--bipartite"), **want)


@table(
    {
        "UMLS": ("triples/umls.tar.gz", (), 135, 5216, 46),
        "FB15k-237": ("triples/FB15k-237.tar.gz", (), 14541, 272115, 237),
        "Last.fm": ("ratings/lastfm", ("--bipartite",), 1880 + 4489, 42135, 1),
        "AMLSim": ("tables/amlsim.tgz", (), 20000, 120558, 0),
    }
)
def a_public_table(name, arguments, *want):
    got = info(shared_file(name), *arguments)
    assert (got["nodes"], got["edges"], got["relations"]) == want


# ---- Nodes ----


@table(
    {
        "named as ids": ({"user_id": [0, 1, 1, 2], "x": [1, 2, 2, 7]},),
        "one among many": ({"account": [0, 1, *range(1, 40)], "x": range(41)},),
    }
)
def a_repeated_row_does_not_make_ids_a_feature(nodes):
    write_table("a/nodes.csv", nodes)
    write_table("a/edges.csv", {"source": [2], "target": [0]})
    assert_refused("a", "line 4: it repeats the id of line 3")


@test
def ids_need_not_come_first():
    write_table("a/edges.csv", {"source": [7], "target": [9]})
    write_table("a/nodes.csv", {"age": [1.5, 2.5], "account_id": [9, 7], "code": [3, 4]})
    assert roles("a")["account_id"] == "id"
    write_table("a/nodes.csv", {"n": [1, 2], "account": [9, 7]})
    assert_holds(load("a", "--id", "account"), x=[[2], [1]])


@test
def rows_without_ids_are_not_paired_by_guess():
    files = {"edges.csv": "0,1\n1,2\n", "features.csv": "x\n4.5\n1.5\n2.5\n"}
    assert_refused(
        write(files | {"nodes.csv": "id,label\n2,c\n0,a\n1,b\n"}), "features.csv", "sort"
    )
    assert_holds(load(write({"nodes.csv": "id,label\n0,a\n1,b\n2,c\n"})), x=[[4.5], [1.5], [2.5]])


@test
def tables_are_joined_by_their_ids():
    files = {
        "edges.csv": "0,1\n",
        "features.csv": "id,a\n1,2.5\n0,1.5\n",
        "nodes.csv": "id,b\n0,7\n1,8",
    }
    assert_holds(load(write(files)), x=[[1.5, 7], [2.5, 8]])


@test
def the_last_graph_may_be_empty():
    nodes = "graph_id,id,x\n0,0,1\n0,1,2\n"
    data = write(
        {
            "edges.csv": "graph_id,src,dst\n0,0,1\n",
            "nodes.csv": nodes,
            "graphs.csv": "graph_id\n0\n1\n",
        }
    )
    gnnrun("convert", data, "g.npz")
    for each in (data, "g.npz"):
        run('gnn.pool "sum"', each, "--epochs", 0, "--output", "o.npy")
        assert np.load("o.npy").tolist() == [[3], [0]]


@test
def headers_tell_the_files_apart():
    accounts, payments = "account_id,age,fraud\na,1.5,no\nb,2,yes\n", "payer,payee,sum\na,b,3.5\n"
    data = write({"accounts.csv": accounts, "payments.csv": payments, "memo.txt": "To do\n"})
    assert_holds(load(data, "--label", "fraud"), x=[[1.5], [2]], y=[0, 1], edge_attr=[[3.5]])
    write({"branches.csv": "branch_id,size\n1,2\n2,5\n"})
    assert_refused(data, "accounts.csv or in branches.csv", "--label")
    assert info(data, "--label", "fraud")["classes"] == 2


# ---- Where the options are given ----

X = RNG.standard_normal(200)
CHURN = {
    "x": X,
    "other": RNG.standard_normal(200),
    "gone": (X > 0) * 1,
    "churn": np.where(X > 0, "y", "n"),
}


@test
def the_options_mean_the_same_everywhere():
    data, typed = (
        folder("a", **CHURN),
        ("--label", "churn", "--drop", "gone,other", "--positive", "n"),
    )
    layers = MLP + ', train = { metric = "f1", epochs = 3 }'
    want = figures(layers, data, *typed) | {"epoch_ms": 0}
    script = layers + ', data = { label = "churn", drop = { "gone", "other" }, positive = "n" }'
    assert figures(script, data) | {"epoch_ms": 0} == want
    assert (
        figures(
            layers + ', data = { label = "x", drop = "gone" }',
            data,
            *typed[:2],
            "--drop",
            "other",
            *typed[4:],
        )
        | {"epoch_ms": 0}
        == want
    )
    options = {"label": "churn", "drop": ["gone", "other"], "positive": "n"}
    for manifest in ({"nodes": "nodes.csv"} | options, {"nodes": {"file": "nodes.csv"} | options}):
        write({"m.json": {"edges": "edges.csv"} | manifest}, "a")
        assert figures(layers, "a/m.json") | {"epoch_ms": 0} == want
    opened = 'gnn.dataset { "a", label = "churn", drop = "gone" }.features'
    assert gnnrun("repl", input=f"print({opened})").stdout.strip() == "2"


@test
def a_script_may_settle_what_stops_the_reading():
    path, layers = one_file(RATINGS), "gnn.embedding(2), function(g, x) return x.movie end"
    assert_says(run(layers, path, "--epochs", 0, status=1).stderr, "--bipartite")
    run(layers + ", data = { bipartite = true }", path, "--epochs", 0, "--output", "o.npy")
    assert np.load("o.npy").shape == (3, 2)


@test
def a_saved_model_remembers_the_options():
    write_table("a/nodes.csv", {"k": range(200), "who": [f"n{i}" for i in range(200)], **CHURN})
    write_table("a/edges.csv", {"tx": range(9), "p": [f"n{i}" for i in range(9)], "q": ["n9"] * 9})
    script = MLP + ', data = { label = "churn", drop = "gone", sender = "p", receiver = "q" }'
    figures(script, "a", "--id", "who", "--drop", "k", "--save", MODEL)
    rows = predictions("a")
    assert np.mean([row["prediction"] for row in rows] == CHURN["churn"]) > 0.9
    assert rows[5]["node"] == "n5"


@test
def roles_that_never_settle_are_refused():
    write({"e.csv": "graph_id,u,v\na,2,1\n", "nodes.csv": "\na,0,1\na,1,2\nb,0,3\n"})
    assert_refused("d", "give the table a header")


@table(
    {
        "a misspelt column": (("--drop", "x,gnoe"), 1, "no column 'gnoe' for --drop", "gone"),
        "the senders as the label": (("--label", "source"), 1, "needs a column of senders"),
        "a list given twice": (("--drop", "x", "--drop", "gone"), 2, "once"),
        "an order of dates": (("--dates", "american"), 2, "day-first or month-first"),
        "a class that is none": (("--label", "churn", "--positive", "maybe"), 2, "'n', 'y'"),
    }
)
def a_wrong_option_is_refused(arguments, status, *parts):
    assert_says(gnnrun("info", folder("a", **CHURN), *arguments, status=status).stderr, *parts)


@test
def arrays_have_no_columns():
    assert_says(gnnrun("info", "cora", "--drop", "x", status=2).stderr, "--drop is for tables")
    assert_says(run(MLP + ', data = { label = "y" }', "cora", status=2).stderr, "no tables")


# ---- Where a second look is needed ----


@table({"named as an end": ("customer_id", "store_id"), "a product": ("id", "item_id")})
def a_table_of_nodes_does_not_make_two_kinds_one(own, other):
    write_table("a/nodes.csv", {own: range(30), "age": range(30)})
    write_table("a/edges.csv", {"customer_id": A, other: B % 8})
    assert_refused("a", "--bipartite", f"--sender customer_id --receiver {other}")
    assert counts("a", "--sender", "customer_id", "--receiver", other)[0] == 30


@table({"is_valid": ("is_valid", "--keep is_valid"), "batch": ("batch", "--keep batch")})
def a_feature_with_the_name_of_a_role_can_be_kept(name, advice):
    data = folder("a", **{name: [0, 1, 1, 0]}, label=[0, 0, 1, 1])
    assert_refused(data, advice)
    assert roles(data, *advice.split())[name] == "feature"


@test
def an_edge_to_null_is_refused():
    edges = {"source": ["n0", "n1"], "target": ["n1", "NULL"]}
    assert_refused(folder("a", edges, kind=["a", "a"]), "does not list 'NULL'")
    assert counts(folder("a", edges, id=["n0", "n1", "NULL"], kind=["a"] * 3))[0] == 3


@test
def a_second_part_of_the_edges_is_not_left_out():
    assert_refused(
        write({"edges.csv": "0,1\n", "edges_2.csv": "1,2\n"}), "edges_2.csv", "join them"
    )


@test
def a_scripts_options_tell_the_files_apart():
    write_table("a/ratings.csv", {"userId": A, "movieId": B})
    write_table("a/users.csv", {"userId": range(30), "age": range(30), "vip": np.arange(30) % 2})
    write_table("a/movies.csv", {"movieId": range(30), "year": range(30)})
    script = ROOT.joinpath("models/table.lua").read_text()
    Path("m.lua").write_text(
        script.replace("  train =", 'data = { label = "vip", bipartite = true }, train =')
    )
    assert_says(gnnrun("m.lua", "--dataset", "a", "--epochs", 1).stderr, "60 nodes", "vip")


@test
def an_index_is_not_taken_for_the_ids_beside_another_numbering():
    edges = {"edges.csv": "source,target\n0,1\n1,2\n"}
    path = write(edges | {"nodes.csv": ",paper,size\n0,2,4.5\n1,0,1.5\n2,1,2.5\n"})
    assert_refused(path, "unnamed index", "--id paper", "--keep paper")
    assert_holds(load(path, "--id", "paper"), x=[[1.5], [2.5], [4.5]])
    assert_holds(load(path, "--keep", "paper"), x=[[2, 4.5], [0, 1.5], [1, 2.5]])


@test
def an_index_that_repeats_is_no_feature():
    path = write({"edges.csv": ",source,target,cost\n0,0,1,7.5\n1,1,2,8.5\n0,2,0,9.5\n"})
    assert "it numbers the rows" in roles(path).values()


main()
