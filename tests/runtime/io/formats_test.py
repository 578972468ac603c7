"""Each published format, in small files made here; archives; and the public samples."""

import bz2
import collections
import gzip
import io
import lzma
import os
import pickle
import shutil
import sys
import tarfile
import types
import zipfile
import zlib
from pathlib import Path

import numpy as np
from files import (
    assert_holds,
    assert_refused,
    csr_parts,
    edge_set,
    info,
    lines,
    load,
    notes,
    write,
)
from harness import assert_says, gnnrun, main, shared_file, table, test

A = np.array([[0, 2, 0], [0, 0, 3], [4, 0, 5.0]])
X = np.array([[1, 0], [0, 2], [3, 4.5]])


def adjacency(arrays):
    matrix = np.zeros((arrays["num_nodes"],) * 2)
    np.add.at(matrix, tuple(arrays["edge_index"]), arrays.get("edge_weight", 1))
    return matrix


def market(kind, body):
    return f"%%MatrixMarket matrix {kind}\n% a comment\n\n{body}"


GENERAL = market("coordinate real general", "3 3 4\n1 2 2\n2 3 3e0\n3 1 4\n3 3 5\n")
HALF = np.array([[0, 0, 0], [2, 0, 0], [3, 4, 0]])
COO = {"row": [0, 1, 2, 2], "col": [1, 2, 0, 2], "data": [2, 3, 4, 5], "shape": (3, 3)}


@table(
    {
        "general": ("a.mtx", GENERAL, A),
        "CRLF and a mark": ("a.mtx", "\ufeff" + GENERAL.replace("\n", "\r\n"), A),
        "symmetric": (
            "a.mtx",
            market("coordinate pattern symmetric", "3 3 2\n2 1\n2 2\n"),
            [[0, 1, 0], [1, 1, 0], [0, 0, 0]],
        ),
        "skew": ("a", market("array integer skew-symmetric", "3 3\n2\n3\n4\n"), HALF - HALF.T),
        "half an array": (
            "a.mtx",
            market("array real symmetric", "3 3\n1\n2\n3\n1\n4\n1\n"),
            HALF + HALF.T + np.eye(3),
        ),
        "an array": ("a.mtx", market("array real general", "3 3\n" + lines(A.T.ravel())), A),
        "Fortran's exponents": (
            "a.mtx",
            market("coordinate real general", "3 3 4\n1 2 .2D+01\n2 3 30d-1\n3 1 0.4+001\n3 3 5\n"),
            A,
        ),
        "CSR": ("a.npz", csr_parts(A) | {"format": b"csr"}, A),
        "CSC": ("a.npz", csr_parts(A.T) | {"format": b"csc"}, A),
        "COO": ("a.npz", COO | {"format": "coo", "_is_array": True}, A),
        "dense": ("a.npy", A, A),
        "pairs as rows": ("a.npy", np.argwhere(A), A != 0),
        "pairs as columns": ("a.npy", np.argwhere(A).T.astype(">u2"), A != 0),
        "pairs in Fortran order": ("a.npy", np.asfortranarray(np.argwhere(A), float), A != 0),
    }
)
def a_row_is_the_sender(name, content, want):
    np.testing.assert_array_equal(adjacency(load(f"{write({name: content})}/{name}")), want)


@table(
    {
        "cut short": ("a.mtx", GENERAL[:-6], "promises 4 entries, but it has 3"),
        "cut in a line": ("a.mtx", GENERAL[:-3], "line 8", "cut short"),
        "one more": ("a.mtx", GENERAL + "1 1 1\n", "line 9", "one more"),
        "ids from 0": ("a.mtx", GENERAL.replace("1 2 2", "0 2 2"), "line 5", "from 1 to 3"),
        "many entries": ("a.mtx", GENERAL.replace("3 3 4", "3 3 1500000000"), "cut short"),
        "huge sizes": ("a.mtx", GENERAL.replace("3 3 4", "99999999999 3 4"), "line 4", "limit"),
        "no banner": ("a.mtx", "3 3 1\n1 2 5\n", "line 1", "banner"),
        "a difference": ("a.mtx", GENERAL.replace("3e0", "3-1"), "'3-1'", "finite number"),
        "complex": ("a.mtx", GENERAL.replace("real", "complex"), "complex"),
        "not square": ("a.mtx", GENERAL.replace("3 3 4", "3 4 4"), "[3, 4]", "relation"),
        "an entry outside": ("a.npz", COO | {"format": "coo", "shape": (2, 2)}, "outside"),
        "blocks": ("a.npz", csr_parts(A) | {"format": "bsr"}, "'bsr'", "tocsr"),
        "another format": ("a.gml", "graph [\n]\n", "GML"),
        "a pickle": ("a.pkl", pickle.dumps([1]), "pickle", "numpy.savez"),
    }
)
def a_matrix_is_refused(name, content, *parts):
    assert_refused(f"{write({name: content})}/{name}", *parts)


@table(
    {
        "no byte order": ("{'descr': 'f8', 'fortran_order': False, 'shape': (3, 3)}",),
        "any order and blanks": ('{"shape":\t(3,\n3),"fortran_order":\nFalse,"descr":"=f8"}',),
    }
)
def a_npy_header_may_have(text):
    start = b"\x93NUMPY\1\0" + (len(text) + 1).to_bytes(2, "little")
    path = write({"a.npy": start + text.encode() + b"\n" + A.tobytes()}) + "/a.npy"
    np.testing.assert_array_equal(adjacency(load(path)), np.load(path))


@test
def ids_in_a_npy_stay_apart():
    top = 2**63 - 1
    assert info(write({"edges.npy": np.uint64([[top, 1], [top - 1, 1], [1, 1]])}))["nodes"] == 3
    assert_refused(write({"edges.npy": np.uint64([[top + 1, 1]] * 3)}), "out of range")
    assert_refused(write({"edges.npy": np.array([[b"a\0b", b"a\0c"]] * 3)}), "zero byte inside")


@table({"underscores": ("adj_", "attr_"), "dots": ("adj_matrix.", "attr_matrix.")})
def the_benchmark_layout(edges, features):
    arrays = {edges + name: part for name, part in csr_parts((A != 0) * 1.0).items()}
    arrays |= {features + name: part for name, part in csr_parts(X).items()}
    arrays |= {"labels": np.int8([1, 0, 1]), "class_names": ["no", "yes"], "attr_matrix": None}
    got = load(write({"a.npz": arrays}))
    assert_holds(got, edge_index=np.argwhere(A).T, edge_weight=None, x=X, y=[1, 0, 1])
    assert_holds(got, class_names=["no", "yes"])


@test
def pairs_with_several_splits():
    masks = np.array([[1, 0, 0], [0, 1, 0]], bool)
    arrays = {"edges": [[0, 1], [2, 1]], "node_features": X, "node_labels": [0, 1, 1]}
    path = write({"a.npz": arrays | {"train_masks": masks, "test_masks": ~masks}})
    assert_holds(load(path), edge_index=[[0, 2, 1, 1], [1, 1, 0, 2]], train_mask=masks.T)
    Path("converted.npz").rename("both.npz")
    assert_holds(load("both.npz", "--split", 1), train_mask=masks[1], test_mask=~masks[1])
    assert_holds(load(path, "--split", "seeded"), train_mask=None)
    assert_says(gnnrun("info", path, "--split", 2, status=2).stderr, "it stores 0, 1")


@test
def an_unzipped_npz():
    arrays = {"edge_index": [[0], [1]], "batch": [0, 0, 1], "x": X, "y": [0.5, 2]}
    assert_holds(load(write({f"{k}.npy": np.array(v) for k, v in arrays.items()})), **arrays)


TU = {
    "T_A.txt": "1, 2\n2, 1\n2, 2\n4, 3\n3, 4\n",
    "T_graph_indicator.txt": "1\n1\n2\n2\n2\n",
    "T_graph_labels.txt": "1\n-1\n",
    "T_node_labels.txt": "3\n5\n3\n4\n5\n",
    "T_node_attributes.txt": "0.5\n1\n2\n3\n4\n",
    "T_edge_labels.txt": "0\n0\n1\n1\n1\n",
    "README.txt": "Some graphs.",
}
TU_ARRAYS = {
    "edge_index": [[0, 1, 2, 3], [1, 0, 3, 2]],
    "edge_attr": np.eye(2)[[0, 0, 1, 1]],
    "x": np.eye(3)[[0, 2, 0, 1, 2]],
    "y": [1, 0],
    "batch": [0, 0, 1, 1, 1],
}


def zipped(path, files, prefix="T//"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
        archive.writestr(f"__MACOSX/{prefix}._{name}", "litter")
    return path


def tarred(path, files):
    with tarfile.open(path, "w:" + path.partition(".tar")[2].strip(".")) as archive:
        archive.add(write(files, "source"), "./T")
    return path


def tar_of(*members):
    """Each is a name and a text; or a name, a kind of link and its target."""
    with tarfile.open("t.tar", "w") as archive:
        for name, *rest in members:
            member, content = tarfile.TarInfo(name), b"" if rest[1:] else rest[0].encode()
            member.size = len(content)
            if rest[1:]:
                member.type, member.linkname = rest
            archive.addfile(member, io.BytesIO(content))
    return "t.tar"


LABELS, HARD, SYMBOLIC = "T_node_labels.txt", tarfile.LNKTYPE, tarfile.SYMTYPE
UNLABELLED = [(f"./T/{name}", text) for name, text in TU.items() if name != LABELS]


def with_labels(*link):
    return tar_of(
        ("./all/l", TU[LABELS]), ("m", SYMBOLIC, "all/l"), (f"T/{LABELS}", *link), *UNLABELLED
    )


def zstd_after_a_skipped_frame(data):
    block = (len(data) << 3 | 1).to_bytes(3, "little") + data
    return b"P*M\x18\4\0\0\0skip" + b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + block


def packed(files, ending, compress):
    return write({name + ending: compress(text.encode()) for name, text in files.items()})


@table(
    {
        "a folder": (lambda: write(TU, "d/T/raw") and "d",),
        "one of its files": (lambda: write(TU) + "/T_A.txt",),
        "a folder with a bare name": (lambda: write(TU, "mine"),),
        "a zip": (lambda: zipped("t.zip", TU),),
        "a zip alone in a folder": (lambda: os.mkdir("z") or zipped("z/t.zip", TU) and "z",),
        "a path inside a zip": (lambda: zipped("t.zip", TU) + "/T",),
        "a tar": (lambda: tarred("t.tar", TU),),
        "a tar.gz": (lambda: tarred("t.tar.gz", TU),),
        "a tar.xz": (lambda: tarred("t.tar.xz", TU),),
        "gzip files": (lambda: packed(TU, ".gz", gzip.compress),),
        "gzip in two parts": (
            lambda: packed(TU, ".gz", lambda b: gzip.compress(b[:3]) + gzip.compress(b[3:])),
        ),
        "bzip2 files": (lambda: packed(TU, ".bz2", bz2.compress),),
        "xz files": (lambda: packed(TU, ".xz", lzma.compress),),
        "zstd files": (lambda: packed(TU, ".zst", zstd_after_a_skipped_frame),),
        "a tar with a hard link": (lambda: with_labels(HARD, "./all/l"),),
        "a tar with a symbolic link": (lambda: with_labels(SYMBOLIC, "../all/l"),),
        "a tar with a link to a link": (lambda: with_labels(SYMBOLIC, "../m"),),
        "a tar that was added to": (lambda: tar_of((LABELS, "1\n" * 5), *TU.items()),),
        "a tar with a file twice": (lambda: tar_of(*TU.items(), (LABELS, HARD, LABELS)),),
        "a tar with a linked copy": (
            lambda: tar_of(*TU.items(), *((f"copy/{name}", HARD, name) for name in TU)),
        ),
    }
)
def tu_in(make):
    assert_holds(load(make()), **TU_ARRAYS)


@table({"nowhere": ("gone",), "outside": ("/all/l",), "above": ("../../all/l",)})
def a_link_in_an_archive_is_refused_if_it_leads(target):
    assert_refused(with_labels(SYMBOLIC, target), LABELS, f"a link to {target}")


@test
def a_second_name_in_an_archive_is_no_second_dataset():
    links = ("latest.mtx", SYMBOLIC, "a.mtx"), ("data", SYMBOLIC, "/data")
    got = load(tar_of(("a.mtx", GENERAL), ("README", "A graph."), *links))
    np.testing.assert_array_equal(adjacency(got), A)


@table({"bzip2": (".bz2", bz2.compress), "xz": (".xz", lzma.compress)})
def an_empty_file_may_be_packed(ending, compress):
    got = info(packed({"T_A.txt": "", "T_graph_indicator.txt": "1\n2\n"}, ending, compress))
    assert (got["nodes"], got["edges"]) == (2, 0)
    Path(f"d/T_A.txt{ending}").write_bytes(compress(b"1, 1\n")[:20])
    assert_refused("d", "cut short")


@test
def an_encrypted_zip_is_not_called_damaged():
    raw = Path(zipped("t.zip", TU)).read_bytes()
    for start in (b"PK\3\4\x14\0", b"PK\1\2\x14\3\x14\0"):
        raw = raw.replace(start + b"\0", start + b"\1")
    Path("t.zip").write_bytes(raw)
    assert_refused("t.zip", "it is encrypted")


@test
def tu_says_what_it_leaves_out():
    assert_says(notes(write(TU)), "dropped 1 self-loops", "--features attributes")
    x = np.c_[[0.5, 1, 2, 3, 4], TU_ARRAYS["x"]]
    assert_holds(load("d", "--features", "attributes"), x=x, class_names=[-1, 1])


@table(
    {
        "a short file": ({"T_node_labels.txt": "1\n"}, "T_node_labels.txt", "1 rows", "5 nodes"),
        "a node past the end": ({"T_A.txt": "1, 6\n"}, "T_A.txt", "1 to 5"),
        "two datasets": ({"U_graph_indicator.txt": "1\n"}, "2 datasets"),
    }
)
def tu_is_refused(changes, *parts):
    assert_refused(write(TU | changes), *parts)


def ogb(folder, files):
    return zipped(
        "o.zip", {f"{k}.csv.gz": gzip.compress(v.encode()) for k, v in files.items()}, folder
    )


@test
def ogb_graphs_have_local_ids_and_gaps_in_their_labels():
    raw = {"num-node-list": "2\n3\n", "num-edge-list": "1\n2\n", "edge": "0,1\n0,2\n2,1\n"}
    raw |= {"edge-feat": "7\n8\n9\n", "node-feat": "0,1\n2,0\n0,0\n1,1\n0,1\n"}
    files = {f"raw/{name}": text for name, text in (raw | {"graph-label": ",1,\n,,\n"}).items()}
    path = ogb("any/", files | {"split/scaffold/train": "1\n", "split/scaffold/test": "0\n"})
    assert_holds(
        load(path),
        edge_index=[[0, 2, 4, 1, 4, 3], [1, 4, 3, 0, 2, 4]],
        edge_attr=[[7], [8], [9], [7], [8], [9]],
        y=[[np.nan, 1, np.nan], [np.nan] * 3],
        train_mask=[0, 1],
        split_names=["scaffold"],
    )
    shutil.unpack_archive(path)
    assert_holds(load("any/raw"), train_mask=[0, 1])
    x = np.c_[np.eye(3)[[0, 2, 0, 1, 0]], np.eye(2)[[1, 0, 0, 1, 1]]]
    assert_holds(load(path, "--features", "one-hot"), x=x)


@table({"directed": ("arxiv/", 2), "undirected": ("ogbn_products/", 4)})
def ogb_knows_direction_by_name(folder, edges):
    raw = {"num-node-list": "4\n", "num-edge-list": "2\n", "edge": "0,1\n2,1\n"}
    got = info(ogb(f"{folder}raw/", raw | {"node-label": "0\n2\nnan\n1\n"}))
    assert [got[key] for key in ("nodes", "edges", "classes", "unlabelled")] == [4, edges, 3, 1]


@test
def ogb_with_node_types():
    files = {
        "raw/num-node-dict": "author,paper\n3,2\n",
        "raw/triplet-type-list": "author,writes,paper\n",
        "raw/relations/author___writes___paper/edge": "0,1\n1,1\n",
        "raw/node-feat/paper/node-feat": "1,2\n2,4\n",
        "raw/node-label/paper/node-label": "1\n0\n",
        "split/time/paper/valid": "1\n",
    }
    want = {"author/writes/paper/edge_index": [[0, 1], [1, 1]], "author/num_nodes": 3}
    want |= {"paper/x": [[1, 2], [2, 4]], "paper/y": [1, 0], "paper/val_mask": [0, 1]}
    assert_holds(load(ogb("mag/", files)), **want)


@test
def linqs_links_run_from_the_citing_paper():
    files = {
        "c.content": "31\t0\t1\tAI\nsmith97\t1\t0\tDB\n7\t1\t1\tAI\n",
        "c.cites": "31\t7\n7\tlost\n",
    }
    for path in (write(files), "d/c.cites"):
        assert_holds(
            load(path),
            output_node_ids=["31", "smith97", "7", "lost"],
            edge_index=[[2, 3], [0, 2]],
            x=[[0, 1], [1, 0], [1, 1], [0, 0]],
            y=[0, 1, 0, -1],
        )


@test
def dgl_graphs_have_local_ids():
    meta = (
        "dataset_name: g\nseparator: '|'\nedge_data:\n  - file_name: e.csv\n    src_id_field: a\n"
    )
    meta += "node_data: [{file_name: n.csv}]\ngraph_data:\n  file_name: g.csv  # the labels\n"
    files = {
        "meta.yaml": meta,
        "e.csv": "graph_id|a|dst_id|feat\n5|0|1|1,200\n9|1|0|3,4\n",
        "n.csv": "graph_id|node_id|feat\n5|0|0.5,1\n5|1|2,3\n9|0|4,5\n9|1|6,7\n",
        "g.csv": "graph_id|label|train_mask\n9|0|False\n5|1|True\n",
    }
    assert_holds(
        load(write(files)),
        edge_index=[[0, 3], [1, 2]],
        edge_attr=[[1, 200], [3, 4]],
        x=[[0.5, 1], [2, 3], [4, 5], [6, 7]],
        batch=[0, 0, 1, 1],
        y=[1, 0],
        train_mask=[1, 0],
        output_graph_ids=[5, 9],
    )


@test
def dgl_with_node_types():
    meta = "edge_data:\n- file_name: e.csv\n  etype: [user, like, item]\nnode_data:\n"
    meta += "- {file_name: u.csv, ntype: user}\n- {file_name: i.csv, ntype: item}\n"
    files = {"meta.yaml": meta, "e.csv": "src_id,dst_id\n1,0\n", "i.csv": "node_id\n0\n1\n2\n"}
    got = load(write(files | {"u.csv": "node_id,label\n1,0\n0,1\n"}))
    assert_holds(
        got, **{"user/like/item/edge_index": [[1], [0]], "user/y": [1, 0], "item/num_nodes": 3}
    )
    assert_refused(write({"meta.yaml": "edge_data: [\n"}), "meta.yaml", "not YAML")


@table(
    {
        "deep": ("[" * 200 + "]" * 200, "line 1", "limit of 100 deep"),
        "anchors": ("".join(f"- &a{i} 1\n" for i in range(5000)), "anchors are over the limit"),
    }
)
def yaml_that_would_take_long_is_refused(meta, *parts):
    assert_refused(write({"meta.yaml": meta}), "meta.yaml", *parts)


def planetoid(protocol, **changes):
    """The test nodes are 5 and 3, and 4 has no row. A stand-in has the name of SciPy's class."""
    for name in ("scipy", "scipy.sparse", "scipy.sparse._csr"):
        sys.modules[name] = types.ModuleType(name)
    csr = sys.modules[name].csr_matrix = type("csr_matrix", (), {"__module__": name})

    def sparse(matrix):
        made = csr()
        made.__dict__ = csr_parts(matrix) | {"_shape": matrix.shape}
        return made

    graph = collections.defaultdict(list, {0: [1, 1, 0], 1: [0], 5: [3], 3: [5]})
    parts = {"allx": sparse(X), "tx": sparse(np.float32([[7, 0], [0, 8]])), "x": sparse(X[:1])}
    parts |= {"ally": np.eye(3, dtype=int), "ty": np.eye(3)[[2, 1]].T.copy().T, "y": np.eye(1, 3)}
    parts = {k: pickle.dumps(v, protocol) for k, v in (parts | {"graph": graph} | changes).items()}
    return write({f"ind.p.{k}": v for k, v in (parts | {"test.index": "5\n3\n"}).items()})


@table({f"protocol {n}": (n,) for n in (2, 3, 4, 5)})
def planetoid_as_pyg_reads_it(protocol):
    assert_holds(
        load(planetoid(protocol)),
        edge_index=[[0, 1, 3, 5], [1, 0, 5, 3]],
        x=[*X, [0, 8], [0, 0], [7, 0]],
        y=[0, 1, 2, 1, -1, 2],
        train_mask=[1, 0, 0, 0, 0, 0],
        val_mask=[0, 1, 1, 0, 0, 0],
        test_mask=[0, 0, 0, 1, 0, 1],
    )


@test
def a_pickle_runs_nothing():
    class Maker:
        def __reduce__(self):
            return os.mkdir, ("made",)

    assert_refused(planetoid(2, graph=Maker()), "ind.p.graph", "posix.mkdir")
    assert not Path("made").exists()


@table(
    {
        "a pickle": (lambda: planetoid(2) + "/ind.p.allx",),
        "a zip": (lambda: zipped("t.zip", TU),),
        "a tar.gz": (lambda: tarred("t.tar.gz", TU),),
        "a gzip": (lambda: packed({"g": lines(np.argwhere(A))}, ".gz", gzip.compress) + "/g.gz",),
        "a .npy": (lambda: write({"a.npy": A}) + "/a.npy",),
    }
)
def cutting_short_is_refused_and_damage_is_survived(make):
    path, rng = Path(make()), np.random.default_rng(0)
    whole, want = path.read_bytes(), load(path)
    for length in (len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert_refused(path, "cut short")
    for place in rng.integers(0, len(whole), 25):
        path.write_bytes(whole[:place] + rng.bytes(1) + whole[place + 1 :])
        code = gnnrun("info", path, status=None).returncode
        assert code in (0, 1), place
        if code == 0 and path.suffix == ".gz":
            assert_holds(load(path), **want)


def endless(start, repeated):
    """A deflate stream of 10 GB that never ends, made of one block many times over."""
    packer = zlib.compressobj(9, wbits=-15)
    first, block = (
        packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)
        for data in (start, repeated * (10**7 // len(repeated)))
    )
    return first + block * 1000


def zip_with_stream(path, name, stream, size):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, stream)
        archive.filelist[0].compress_type, archive.filelist[0].file_size = 8, size
        archive.fp.seek(0)
        archive.fp.write(archive.filelist[0].FileHeader(False))
        archive.fp.seek(0, os.SEEK_END)
    return path


def npy_header(shape, descr="<i8"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def tar_header():
    entry = tarfile.TarInfo("edges.txt")
    entry.size = 8 * 10**9
    return entry.tobuf()


GZIP = b"\x1f\x8b\x08" + bytes(7)


@table(
    {
        "edges": (lambda: write({"g.gz": GZIP + endless(b"", b"0 1\n")}), "400 times"),
        "comments": (lambda: write({"g.gz": GZIP + endless(b"", b"#" * 999 + b"\n")}), "times"),
        "one line": (lambda: write({"g.gz": GZIP + endless(b"", b"7")}), "limit"),
        "zeros": (lambda: write({"g.gz": GZIP + endless(b"", b"\0")}), "not text"),
        "a tar": (lambda: write({"g.tgz": GZIP + endless(tar_header(), b"\n")}), "inflates"),
        "a zip": (
            lambda: zip_with_stream("g.zip", "g.txt", endless(b"", b" "), 2 * 10**9),
            "limit",
        ),
        "a .npz": (
            lambda: zip_with_stream(
                "g.npz",
                "edge_index.npy",
                endless(npy_header((2, 10**8)), b"\0")[: 2 * 10**6],
                128 + 16 * 10**8,
            ),
            "inflates to 1.60 GB",
        ),
        "strings without a length": (
            lambda: write({"g.npy": npy_header((10**6, 2), "<U0")}),
            "strings have no length",
        ),
        "a header in a gzip": (
            lambda: write({"g.npy.gz": gzip.compress(npy_header((2, 10**12)))}),
            "limit",
        ),
    }
)
def what_inflates_without_end_is_refused(make, cause):
    assert_refused(make(), cause)


@table(
    {
        name: (name, counts)
        for name, counts in {
            "planetoid/cora": (2708, 10556, 1433, 7, 1),
            "planetoid/citeseer": (3327, 9104, 3703, 6, 1),
            "npz/pyg-cora.npz": (2708, 10556, 1433, 7, 1),
            "npz/pyg-pubmed.npz": (19717, 88648, 500, 3, 1),
            "npz/csr-cora.npz": (2708, 5429, 1433, 7, 1),
            "npz/tolokers.npz": (11758, 1038000, 10, 2, 1),
            "npz/minesweeper.npz": (10000, 78804, 7, 2, 1),
            "npz/tcgnn-cora.npz": (2708, 10556, 0, 0, 1),
            "npz/tcgnn-citeseer.npz": (3327, 9228, 0, 0, 1),
            "npz/gowalla.npz": (196591, 1900654, 0, 0, 1),
            "tu/MUTAG.zip": (3371, 7442, 7, 2, 188),
            "tu/PROTEINS.zip": (43471, 162088, 3, 2, 1113),
            "tu/IMDB-BINARY.zip": (19773, 193062, 0, 2, 1000),
            "tu/NCI1.zip": (122747, 265506, 37, 2, 4110),
            "edge-lists/ca-GrQc.txt": (5242, 28980, 0, 0, 1),
            "edge-lists/facebook_combined.txt": (4039, 88234, 0, 0, 1),
            "mtx/karate.mtx": (34, 156, 0, 0, 1),
            "mtx/cora.mtx": (2708, 13264, 0, 0, 1),
            "mtx/pubmed.mtx": (19717, 88651, 0, 0, 1),
            "ogb/ogbg_molbace": (51577, 111536, 9, 2, 1513),
            "ogb/ogbl_ddi": (4267, 2135822, 0, 0, 1),
            "csv/lastfm": (7624, 27806, 0, 18, 1),
            "csv/dgl-authors": (333, 2519, 224, 0, 1),
            "typed/acm": (4019 + 7167 + 60, 13407 + 4019, 1902, 3, 1),
        }.items()
    }
)
def a_public_sample(name, counts):
    gnnrun("convert", shared_file(name), "converted.npz")
    got, again = info(shared_file(name)), info("converted.npz")
    assert tuple(got[key] for key in ("nodes", "edges", "features", "classes", "graphs")) == counts
    got.pop("own_name", None)
    assert got | {"notes": [], "columns": []} == again


@test
def planetoid_cora_is_pygs():
    got, want = load(shared_file("planetoid/cora")), dict(np.load(shared_file("npz/pyg-cora.npz")))
    assert edge_set(got["edge_index"]) == edge_set(want.pop("edge_index"))
    assert_holds(got, **want)


@test
def a_shipped_name_wins_over_a_folder_and_says_so():
    shutil.move(write(TU), "cora")
    assert info("cora")["nodes"] == 2708 and info("./cora")["nodes"] == 5
    assert_says(notes("cora"), "./cora")


main()
