"""Text tables: however saved, one gives the clean file's graph, or a message with the cause."""

from pathlib import Path

import numpy as np
from files import assert_holds, assert_refused, info, lines, load, notes, write
from harness import assert_says, gnnrun, main, run, table, test

EDGES = [[0, 1, 2, 2], [1, 2, 0, 3]]
WEIGHTS = [0.5, 1.25, 2, -3]
CLEAN = "0,1\n1,2\n2,0\n2,3\n"
WEIGHTED = "source,target,weight\n0,1,0.5\n1,2,1.25\n2,0,2\n2,3,-3\n"


def one_file(content):
    return write({"g.txt": content}) + "/g.txt"


@table(
    {
        "clean": (CLEAN,),
        "tabs": (CLEAN.replace(",", "\t"),),
        "semicolons": (CLEAN.replace(",", ";"),),
        "bars": (CLEAN.replace(",", "|"),),
        "aligned": ("  0   1\n  1   2 \n  2   0\n  2   3\n",),
        "tabs and spaces mixed": ("0\t1\n1 2\n2\t0\n2\t3\n",),
        "a space after the comma": (CLEAN.replace(",", ", "),),
        "no-break spaces": (CLEAN.replace(",", "\u00a0,"),),
        "quotes": ('"0","1"\n"1","2"\n"2","0"\n"2","3"\n',),
        "CRLF": (CLEAN.replace("\n", "\r\n"),),
        "CR": (CLEAN.replace("\n", "\r"),),
        "no last line break": (CLEAN[:-1],),
        "a byte-order mark": ("\ufeff" + CLEAN,),
        "UTF-16": (CLEAN.encode("utf-16"),),
        "comments": ("# a graph, by me\n% sym\n0 1 # first\n#7 8\n1 2\n// x\n2 0\n2 3\n",),
        "blank rows": ("\n0,1\n\n1,2\n,\n2,0\n  \n2,3\n\n",),
        "a header": ("src,dst\n" + CLEAN,),
        "an unknown header": ("boss,worker\n" + CLEAN,),
        "the receivers first": ("Target ID,Source ID\n1,0\n2,1\n0,2\n3,2\n",),
        "a header as a comment": ("# dst src\n1 0\n2 1\n0 2\n3 2\n",),
        "a title": ("My graph\n" + CLEAN,),
        "a title and a header": ("Edges, 2024, final\nExported,\n\nfrom,to\n" + CLEAN,),
        "a title as wide as the table": ("My graph\nsrc dst\n" + CLEAN.replace(",", " "),),
        "two files joined": ("src,dst\n0,1\n1,2\nsrc,dst\n2,0\n2,3\n",),
        "Excel's hint": ("sep=;\n" + CLEAN.replace(",", ";"),),
        "trailing separators": (CLEAN.replace("\n", ",\n"),),
        "an empty first column": (",0,1\n,1,2\n,2,0\n,2,3\n",),
        "ids as floats": ("0.0,1.0\n1.0,2.0\n2.0,0.0\n2.0,3.0\n",),
        "savetxt": (lines([[f"{v:.18e}" for v in row] for row in np.transpose(EDGES)], " "),),
        "pandas's index": (",a,b\n0,0,1\n1,1,2\n2,2,0\n3,2,3\n",),
        "pandas's numbered columns": (",0,1\n0,0,1\n1,1,2\n2,2,0\n3,2,3\n",),
        "an index written twice": ("Unnamed: 0,a,b\n0,0,1\n1,1,2\n2,2,0\n3,2,3\n",),
        "R's row names": ('"a" "b"\n"1" 0 1\n"2" 1 2\n"3" 2 0\n"4" 2 3\n',),
        "NetworkX": ("0 1 {}\n1 2 {}\n2 0 {}\n2 3 {}\n",),
        "a column of prose": ('u,v,why\n0,1,"a, ""b""\nc"\n1,2,5" disk\n2,0,\n2,3,x\n',),
    }
)
def same_edges(content):
    assert_holds(load(one_file(content)), edge_index=EDGES, edge_weight=None, output_node_ids=None)


@table(
    {
        "named": (WEIGHTED,),
        "a third column": (WEIGHTED.split("\n", 1)[1],),
        "decimal commas": (WEIGHTED.replace(",", ";").replace(".", ","),),
        "decimal commas and spaces": (WEIGHTED.replace(",", " ").replace(".", ","),),
        "a minus sign": (WEIGHTED.replace("-", "\u2212"),),
        "first": ("w,a,b\n5e-1,0,1\n1.25,1,2\n+2,2,0\n-3,2,3\n",),
        "NetworkX": (lines([(u, v, {"weight": w}) for u, v, w in zip(*EDGES, WEIGHTS)], " "),),
    }
)
def same_weights(content):
    assert_holds(load(one_file(content)), edge_index=EDGES, edge_weight=WEIGHTS)


@test
def what_is_skipped_or_assumed_is_said():
    assert_says(notes(one_file("My graph\n" + CLEAN)), "line 1 is skipped as a title: 'My graph'")
    assert_says(notes(one_file("0 1 7\n1 2 8\n")), "third column is taken as the edges' weights")
    assert_says(notes(one_file("src,dst,memo\n0,1,x\n")), "not used: column 'memo'")
    assert_says(notes(one_file("# Nodes: 4 Edges: 9\n" + CLEAN)), "promises 9 edges")
    assert_says(notes(one_file("0,1\n5,6\n6,7\n")), "pandas's header")
    assert not notes(one_file(WEIGHTED))


@table({"commas": ('0,1,"1,234.5"\n',), "points": ("0;1;1.234,5\n",)})
def thousands_beside_decimals(content):
    assert_holds(load(one_file(content)), edge_weight=[1234.5])


@table(
    {
        "a word among numbers": (CLEAN + "Total,6\n", "line 5", "'Total'", "whole number"),
        "a typo in the first row": ("O,1\n" + CLEAN, "line 1", "'O'"),
        "a fraction": (CLEAN + "1.5,2\n", "line 5", "'1.5'"),
        "an empty id": (CLEAN + "1,\n", "line 5", "column 1 is empty"),
        "a longer row": (CLEAN + "1,2,3\n", "line 5", "3 columns"),
        "a count above the edges": ("4\n" + CLEAN, "line 1", "1 column,"),
        "half a last row": (CLEAN + "1", "line 5", "cut short"),
        "fewer edges than promised": ("# Nodes: 4 Edges: 9\n" + CLEAN[:-1], "cut short"),
        "four unnamed columns": ("0 1 1 999\n1 2 1 998\n", "line 1", "4 columns and no header"),
        "three unnamed words": ("a b c\nb c a\nc a b\n", "line 1", "3 columns and no header"),
        "a matrix": (",a,b,c\na,0,1,0\nb,1,0,0\nc,0,0,0\n", "looks like a matrix"),
        "edges side by side": ("0 1 2 3\n1 2 3 0\n", "side by side"),
        "a known word as a name": ("SRC\tEGFR\nTP53\tMDM2\n", "header or data"),
        "one column": ("1\n2\n", "line 1", "senders"),
        "thousands or decimals": ("0;1;1,234\n1;2;5\n", "line 1", "'1,234'", "thousands"),
        "a rounded id": ("1,2\n1.23457E+11,2\n", "line 2", "spreadsheet"),
        "an empty weight": (WEIGHTED + "1,0,\n", "line 6", "'weight' is empty"),
        "a huge weight": (WEIGHTED + "1,0,1e60\n", "line 6", "float32"),
        "two columns of senders": ("src,from,to\n0,1,2\n", "'src' and 'from'"),
        "a header or an edge": ("boss,worker\nann,bob\nbob,cy\n", "line 1", "header or data"),
        "a comment or a name": ("a,b\n#c,a\nb,a\n", "line 2", "'#c'"),
        "an open quote": (CLEAN + '"1,2\n3,0\n', "line 5", "quote"),
        "a line after a quoted break": ('u,v,why\n0,1,"a\nb"\n1,2,c\nx,1,d\n', "line 5"),
        "zeros": (bytes(100), "line 1", "not text"),
        "nothing": ("# only this\n", "no edges"),
    }
)
def refused(content, *parts):
    assert_refused(one_file(content), "gnnrun: d/g.txt: ", *parts)


@table(
    {
        "gaps": ("30,7\n7,1000\n", [7, 30, 1000], [[1, 0], [0, 2]]),
        "from 1": ("1,2\n3,2\n", [1, 2, 3], [[0, 2], [1, 1]]),
        "long and negative": (
            f"{2**62 + 1},5\n-4,{2**62}\n",
            [-4, 5, 2**62, 2**62 + 1],
            [[3, 0], [1, 2]],
        ),
        "names": ("Ann Lee,Zoë\nZoë,Bob\n", ["Ann Lee", "Zoë", "Bob"], [[0, 1], [1, 2]]),
        "names under a header": ("from,to\nx,y\n", ["x", "y"], [[0], [1]]),
        "names that are a header's": ("u,v\nv,w\n", ["u", "v", "w"], [[0, 1], [1, 2]]),
        "leading zeros": ("007,7\n7,08\n", ["007", "7", "08"], [[0, 1], [1, 2]]),
    }
)
def own_ids(content, ids, edges):
    assert_holds(load(one_file(content)), output_node_ids=ids, edge_index=edges)
    for data in ("d/g.txt", "converted.npz"):
        run("gnn.gcn(1)", data, "--features", "constant", "--epochs", 0, "--output", "out.csv")
        rows = Path("out.csv").read_text().splitlines()[1:]
        assert [row.split(",")[0] for row in rows] == list(map(str, ids))


@test
def ids_stay_text_in_a_spreadsheet():
    path = one_file('from,to\n=1+1,"a,""b"""\n')
    run("gnn.gcn(1)", path, "--features", "constant", "--epochs", 0, "--output", "out.csv")
    assert_says(Path("out.csv").read_text(), '\n"\'=1+1",', '\n"a,""b""",')


@test
def long_files_in_any_form_give_the_same_graph():
    rng = np.random.default_rng(0)
    ids = np.unique(np.r_[rng.integers(0, 5000, 900), rng.integers(-(2**40), 2**40, 300)])
    edges = np.r_[np.c_[ids, ids[::-1]], rng.choice(ids, (40000, 2))]
    for rows in (edges, edges[np.lexsort(edges.T[::-1])], edges[np.lexsort(edges.T)]):
        text = lines(rows, "\t")
        for content in (text, text.replace("\n", "\r\n").encode("utf-16")):
            got = load(one_file(content))
            assert_holds(got, output_node_ids=ids, edge_index=np.searchsorted(ids, rows.T))


X, Y = [[1, 0.5], [1, 2], [3, 4], [5, 6]], [1, 0, 2, 1]


@table(
    {
        "one table": ({"nodes.csv": "id,a,b,label\n2,3,4,2\n0,1,.5,1\n3,5,6,1\n1,1,2,0\n"},),
        "no ids": ({"features.csv": lines(X), "labels.txt": lines(Y)},),
        "ids without a header": (
            {
                "x.tsv": lines([(i, *X[i]) for i in (3, 0, 2, 1)], "\t"),
                "y.csv": "3,1\n0,1\n1,0\n2,2",
            },
        ),
        "arrays": ({"feat.npy": np.asfortranarray(X), "labels.npy": np.array(Y, float)},),
        "an array in an archive": ({"x.npz": {"arr_0": np.array(X)}, "y.npy": np.array(Y)},),
        "pandas's numbered columns": (
            {"x.csv": "0,1\n" + lines(np.array(X)), "citation_labels.txt": lines(Y)},
        ),
        "an empty column and flags": (
            {
                "nodes.csv": "id,pos_x,pos_y,memo,train,y\n"
                + lines([(str(i), *X[i], "", 1, Y[i]) for i in range(4)])
            },
        ),
        "lists": (
            {
                "nodes.csv": 'node_id,year,feat,class\n0,9,"1,.5",1\n1,9,"[1, 2]",0\n'
                '2,9,"[3.\n 4.]",2\n3,9,"5, 6",1.0\n'
            },
        ),
        "classes by name": ({"x.csv": lines(X), "target.csv": "id,kind\n0,m\n1,a\n2,z\n3,m\n"},),
    }
)
def same_nodes(files):
    assert_holds(load(write(files | {"edges.csv": CLEAN})), edge_index=EDGES, x=X, y=Y)


@test
def named_nodes_keep_the_order_of_their_table():
    nodes = "name;height;team;split\ncy;1,5;red;train\nann;2;blue;val\nbob;3;;test\ndee;4;red;\n"
    files = {"links.csv": "boss,worker\nann,bob\nbob,cy\n", "nodes.csv": nodes}
    files["manifest.json"] = {"edges": "links.csv", "nodes": {"file": "nodes.csv", "label": "team"}}
    assert_holds(
        load(write(files)),
        output_node_ids=["cy", "ann", "bob", "dee"],
        edge_index=[[1, 2], [2, 0]],
        x=[[1.5], [2], [3], [4]],
        y=[1, 0, -1, 1],
        class_names=["blue", "red"],
        train_mask=[1, 0, 0, 0],
        test_mask=[0, 0, 1, 0],
    )


@test
def ids_from_one_meet_rows_without_ids():
    folder = write({"edges.txt": "1 2\n4 2\n", "x.npy": np.array(X), "y.npy": np.array(Y)})
    write({"train_ids.txt": "4\n1\n", "test_mask.npy": np.array([0, 1, 0, 0], bool)})
    assert_holds(
        load(folder),
        edge_index=[[0, 3], [1, 1]],
        x=X,
        output_node_ids=[1, 2, 3, 4],
        train_mask=[1, 0, 0, 1],
        test_mask=[0, 1, 0, 0],
    )
    assert_says(notes(folder), "count from 1")


@test
def some_nodes_may_lack_labels():
    folder = write({"edges.csv": CLEAN, "labels.csv": "id,label\n1,1\n9,0\n", "old.json": ""})
    assert_holds(load(folder), y=[-1, 1, -1, -1, 0], output_node_ids=[0, 1, 2, 3, 9])
    assert_says(notes(folder), "no row for 3 of the 5", "not used: old.json")


@table({"words": (["b", "a", "N/A"], [1, 0, -1]), "numbers": (["10", "9", '""'], [1, 0, -1])})
def labels_that_start_late(last, want):
    folder = write({"edges.csv": CLEAN, "y.csv": "label\n" + '""\n' * 300 + lines(last)})
    assert_holds(load(folder), y=[-1] * 300 + want)


@table(
    {
        "an unlisted node": ({"x.csv": "id,a\n0,1\n1,1\n2,1\n"}, "edges.csv: line 4", "x.csv"),
        "ids or a feature": ({"x.csv": "0,5\n1,5\n2,5\n7,5\n"}, "line 4", '"id": false'),
        "too few rows": ({"x.npy": np.ones((2, 2))}, "edges.csv: line 4", "only 2 nodes"),
        "ids from 0 to the rows": ({"x.npy": np.ones((3, 2))}, "x.npy", "from 0 to 3"),
        "a node twice": ({"y.csv": "id,y\n0,1\n1,1\n0,2\n"}, "y.csv: line 4", "line 2"),
        "an empty feature without a name": (
            {"x.csv": "0.5,2\n,3\n"},
            "x.csv: line 2",
            "column 0 is empty",
        ),
        "ragged lists": ({"x.csv": 'id,feat\n0,"1, 2"\n1,"1, 2, 3"\n'}, "line 3", "of 2 numbers"),
        "rows that differ": ({"x.csv": lines(X), "y.txt": lines(Y[:3])}, "y.txt", "3 rows"),
        "pandas's header or a label": ({"y.csv": lines([0, *Y])}, "y.csv", "header=False"),
        "pandas's header or an example": (
            {"y.txt": lines(Y), "train.csv": "0\n1\n", "test.csv": "0\n2\n"},
            "header=False",
        ),
        "two labels for a node": ({"y.txt": "0 1\n0 2\n2 3\n"}, "y.txt: line 2", "line 1"),
        "labels of other nodes": ({"y.csv": "id,y\n70,1\n80,0\n"}, "no edge has any of its ids"),
        "a negative type": ({"edge_type.txt": "0\n-9\n1\n1\n"}, "edge 1 is -9"),
        "weights without a column": ({"edge_weight.npy": np.ones((4, 0))}, "one number for each"),
        "types without a column": ({"edge_type.npy": np.ones((4, 0))}, "one number for each"),
        "two files of edges": ({"old_edges.csv": CLEAN}, "edges.csv, old_edges.csv"),
        "a split's unknown id": ({"y.txt": lines(Y), "train.txt": "7\n"}, "train.txt", "'7'"),
    }
)
def a_folder_is_refused(files, *parts):
    assert_refused(write(files | {"edges.csv": CLEAN}), *parts)


@test
def a_manifest_says_which_column_is_which():
    edges = {"file": "t.txt", "sender": 3, "receiver": 1, "type": 2, "features": [0, 4]}
    manifest = {"edges": edges, "nodes": {"count": 4}, "undirected": True, "version": 1}
    write({"t.txt": "7 1 likes 0 8\n5 2 hates 1 6\n", "m.json": manifest})
    assert_holds(
        load("d/m.json"),
        num_nodes=4,
        edge_index=[[0, 1, 1, 2], [1, 2, 0, 1]],
        edge_type=[1, 0, 1, 0],
        edge_attr=[[7, 8], [5, 6], [7, 8], [5, 6]],
    )


@table(
    {
        "a header": ("boss,worker\nann,bob\n", {"header": True}, {}, 2),
        "no header": ("boss,worker\nann,bob\n", {"header": False}, {}, 4),
        "no comments": ("a,b\n#c,a\n", {"comments": False}, {}, 3),
        "a decimal comma": ("0;1;1,234\n", {"decimal": ","}, {}, 2),
        "a separator": ("0:1\n1:2\n", {"separator": ":"}, {}, 3),
        "text ids": (CLEAN + "Total,3\n", {}, {"ids": "text"}, 5),
    }
)
def a_manifest_settles(content, edges, rest, nodes):
    write({"g.txt": content, "m.json": {"edges": {"file": "g.txt"} | edges} | rest})
    assert info("d/m.json")["nodes"] == nodes


@test
def a_manifest_gives_types_and_relations():
    write({"w.csv": "who,what\nann,10\nbob,10\nbob,30\n", "c.csv": "30,10\n"}, "files")
    write({"p.csv": "id,a,label\n10,1,0\n20,2,1\n30,3,1\n"}, "files")
    edges = [
        {"file": "w.csv", "relation": "author/writes/paper"},
        {"file": "c.csv", "relation": "paper/cites/paper"},
    ]
    nodes = [{"type": "paper", "file": "p.csv"}]
    write({"manifest.json": {"folder": "../files", "edges": edges, "nodes": nodes}})
    want = {
        "author/writes/paper/edge_index": [[0, 1, 1], [0, 0, 2]],
        "paper/rev_writes/author/edge_index": [[0, 0, 2], [0, 1, 1]],
        "paper/cites/paper/edge_index": [[2, 0], [0, 2]],
        "author/output_node_ids": ["ann", "bob"],
        "paper/x": [[1], [2], [3]],
        "paper/y": [0, 1, 1],
    }
    assert_holds(load("d", "--mirror"), **want)
    Path("converted.npz").rename("typed.npz")
    assert_holds(load("typed.npz", "--mirror"), **want)


@test
def a_type_that_a_zip_cannot_name_is_not_converted():
    write({"g.txt": CLEAN, "m.json": b'{"edges": {"file": "g.txt", "relation": "a/b/caf\xe9"}}'})
    assert_says(gnnrun("convert", "d/m.json", "g.npz", status=1).stderr, "is not UTF-8")
    assert not Path("g.npz").exists()


@table(
    {
        "not JSON": ('{\n"edges": "g.txt",\n}', "line 3", "not JSON"),
        "an unknown key": ({"edges": "g.txt", "directed": True}, '"directed"', "undirected"),
        "no edges": ({"nodes": "g.txt"}, "not a manifest"),
        "a missing file": ({"edges": "h.txt"}, "needs the file h.txt"),
        "a missing column": ({"edges": {"file": "g.txt", "sender": "from"}}, "are src, dst"),
        "a column past the end": ({"edges": {"file": "g.txt", "weight": 2}}, "no column 2"),
        "a bad relation": ({"edges": {"file": "g.txt", "relation": "a/b"}}, "three parts"),
        "a huge count": ({"edges": "g.txt", "nodes": {"count": 1e12}}, "limit"),
        "a later version": ({"version": 3}, "version"),
    }
)
def a_manifest_is_refused(manifest, *parts):
    write({"g.txt": "src,dst\n" + CLEAN, "m.json": manifest})
    assert_refused("d/m.json", *parts)


@test
def an_output_does_not_replace_a_table():
    folder = write({"edges.csv": CLEAN, "x.csv": lines(X)})
    done = run("gnn.gcn(1)", folder, "--epochs", 0, "--output", "d/x.csv", status=2)
    assert_says(done.stderr, "an input of this run")


main()
