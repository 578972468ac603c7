"""`seeds.py FOLDER` writes each fuzzer's first inputs to FOLDER/TARGET/, in folder.h's form."""

import argparse
import bz2
import collections
import gzip
import io
import json
import lzma
import pickle
import sys
import tarfile
import types
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

TESTS = Path(__file__).resolve().parents[1]
Files = dict[str, Any]
Seeds = Iterator[bytes]


def whole_npy(value: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, value)
    return file.getvalue()


def npy(value: Any) -> bytes:
    """Only the header's dict and the data."""
    header, data = whole_npy(value)[10:].split(b"\n", 1)
    return header.rstrip() + b"\n" + data


def pieces(files: Files) -> Iterator[tuple[str, bytes]]:
    """Each value is text, bytes, an array, or a dict for JSON, a .npz or another zip."""
    for name, content in files.items():
        if isinstance(content, str | bytes):
            yield name, content.encode() if isinstance(content, str) else content
        elif name.endswith(".json"):
            yield name, json.dumps(content).encode()
        elif name.endswith(".npz"):
            yield from ((f"{name}|{key}.npy", npy(value)) for key, value in content.items())
        elif isinstance(content, dict):
            yield from ((f"{name}|{inner}", data) for inner, data in pieces(content))
        else:
            yield name, npy(content)


def folder(files: Files, *heading: str) -> bytes:
    marked = (b"\n@@%s\n%s" % (name.encode(), data) for name, data in pieces(files))
    return "\n".join(heading).encode() + b"".join(marked)


def csr(matrix: np.ndarray, prefix: str = "") -> Files:
    rows, columns = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
    parts = {"data": matrix[rows, columns], "indices": columns, "indptr": starts}
    return {prefix + name: part for name, part in (parts | {"shape": matrix.shape}).items()}


def tar(files: Files) -> bytes:
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, data in pieces(files):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()[: 1024 * (len(files) + 1)]


def deflated(files: Files) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in pieces(files):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def gzipped(data: bytes) -> bytes:
    return gzip.compress(data, mtime=0)


EDGES = "0,1\n1,2\n2,0\n2,3\n"
EDGE_INDEX = np.array([[0, 1, 2, 2], [1, 2, 0, 3]], np.int32)
A = np.array([[0, 2, 0, 0], [0, 0, 3, 0], [4, 0, 5, 1], [0, 0, 0, 0]], np.float32)
X = np.array([[1, 0], [0, 2], [3, 4.5], [0, 0]], np.float32)
WIDE = np.eye(4, 20, dtype=np.float32)
Y = np.array([1, 0, 2, 1], np.int8)
MASK = np.array([1, 0, 1, 0], bool)


def edges() -> Seeds:
    for text in (
        EDGES,
        "# Nodes: 4 Edges: 2\n% sym\n# dst src\n 30   7 # x\r\n// y\r\n-4 4611686018427387905",
        "My graph\nsource\ttarget\tweight\trelation\nann\tbob\t.5\ta\nbob\tZoë\t−1e2\tb\n",
        "sep=;\n;Source ID;Target ID;w;\n0;0;1e+00;1.234,5;\n1;7;2;3,5;\n",
        'u,v,why,feat\n007,1,"a, ""b""\nc","[1, 2]"\n1,7,5" disk,"[3\n 4]"\n',
        '"a" "b"\r"1" 0 1\r"2" 1 2\r',
        "0 1 {'weight': 2}\n1 2 {'weight': 0.5}\n",
        "\ufeff0|1|7\n1|2|8\n" + "2|3|1\n" * 210,
        "src,dst,x1,edge_type\n0,1,1,0\nsrc,dst,x1,edge_type\n1,1,2,3\n",
        EDGES.encode("utf-16"),
    ):
        yield folder({"g.txt": text}, "g.txt")
    yield folder({"g.txt": "0 1 2\n0 1 3\n1 1 4\n"}, "", "dlmj", "degree:3")
    for ending, pack in {"gz": gzipped, "bz2": bz2.compress, "xz": lzma.compress}.items():
        yield folder({f"g.{ending}": pack(EDGES.encode())})
    yield folder({"g.tar": tar({"./a/edges.csv": EDGES})}, "g.tar/a", "", "random:2:3")
    yield folder({"g.tgz": gzipped(tar({"g": EDGES}))})
    yield folder({"g.zip": deflated({"a//g.txt": EDGES, "__MACOSX/._g": ""})}, "", "", "constant")


def matrices() -> Seeds:
    for kind, body in {
        "coordinate real general": "3 3 3\n1 2 2\n2 3 3e0\n3 3 5\n",
        "coordinate pattern symmetric": "3 3 2\n2 1\n2 2\n",
        "coordinate integer skew-symmetric": "3 3 1\n2 1 4\n",
        "array integer skew-symmetric": "3 3\n2\n3\n4\n",
        "array real symmetric": "2 2\n1\n2\n3\n",
        "array real general": "3 3\n" + "1\n0\n2\n" * 3,
    }.items():
        text = f"%%MatrixMarket matrix {kind}\n% a comment\n{body}"
        yield folder({"a.mtx": text})
        yield folder({"edges.txt": "0 1\n", "x.mtx": text})
    coo = {"row": [0, 3], "col": [1, 2], "data": [2, 3], "shape": (4, 4), "format": "coo"}
    for arrays in (csr(A) | {"format": b"csr"}, csr(A.T) | {"format": b"csc"}, coo):
        yield folder({"a.npz": arrays})
        yield folder({"edges.txt": EDGES, "x.npz": arrays, "y.npz": arrays}, "", "d")
    for array in (A, A.astype("f2"), A > 0, EDGE_INDEX.astype(">u2"), EDGE_INDEX.T.astype(">f8")):
        yield folder({"a.npy": array})
    yield folder({"a.npy.gz": gzipped(whole_npy(A))})
    yield folder({"a.npy": whole_npy(np.asfortranarray(EDGE_INDEX))})


def tables() -> Seeds:
    all_files: list[Files] = [
        {"nodes.csv": "id,a,b,label,split\n2,3,4,2,train\n0,1,.5,1,val\n3,5,6,NA,test\n1,1,2,0,\n"},
        {"nodes.csv": 'node,feat,y,train\n0,"1,.5",a,True\n1,[1 2],B,0\n2,3 4,b,1\n3,5 6,,0\n'},
        {"x.csv": "a,b\n" + "1.5,2\n" * 4, "labels.txt": "y\n1\n0\n2\n1\n", "README": ""},
        {"x.tsv": "3\t.5\n0\t1\n2\t2\n1\t3\n", "y.csv": "id,label1,label2\n3,1,0\n2,0,1\n"},
        {"feat.npy": X, "labels.npy": Y * 1.0, "train_60.npy": Y[:2], "test_60.npy": MASK},
        {"x.npz": {"arr_0": X}, "y.npy": np.array(list("abca")), "split.txt": "train\nval\n" * 2},
        {"y.txt": "0.5\n1\n2\n3\n", "train.txt": "0\n1\n", "val_mask.csv": "0\n0\n1\n0\n"},
        {"edge_weight.txt": "1\n2\n3\n4\n", "edge_type.npy": Y, "edge_attr.npy": X},
        {
            "batch.txt": "1\n1\n1\n1\n0\n",
            "graphs.csv": "graph_id,label,split\n0,1,train\n1,0,test\n",
        },
        {"edges.csv": "from,to\nann,bob\n", "nodes.csv": "name;h;class\nbob;1,5;x\nann;2;y\n"},
        {"edges.csv": "1 2\n4 2\n", "x.npy": X, "train_ids.txt": "4\n1\n", "y.npy": X},
        {"edges.csv": "graph_id,u,v\na,0,1\n", "nodes.csv": "graph_id,id,x\na,0,1\na,1,2\nb,0,3\n"},
    ]
    for files in all_files:
        yield folder({"edges.csv": EDGES} | files)
    yield folder({"edges.npy": EDGE_INDEX, "x.npy": X.round(), "y.npy": Y}, "", "m", "one-hot")
    yield folder({"pa.txt": EDGES, "ps.txt": "0 0\n", "p_feat.npz": csr(X) | {"format": "csr"}})


def columns() -> Seeds:
    """Each kind of cell, and each way to tell a column's role."""
    cells = {
        "day": ["2020-01-31", "", "2021-03-01T10:30:00.5+05:30", "2019/12/1 7:05 PM"],
        "seen": ["13.2.2020", "1/2/21", "3 Apr 2020", '"April 3, 2020"'],
        "sum": ['"$1,234.50"', "($3.25)", "NA", "12%"],
        "euros": ['"1.234,50 €"', '"1 234,25"', "?", "3"],
        "kind": ["a", "None", "a", ""],
        "flag": ["yes", "N", "", "y"],
        "zip": ["01", "7", "01", "7"],
        "shop_id": ["3", "4", "3", "3.0"],
        "label": ["-1", "1", "1", "unknown"],
    }
    rows = [",".join(row) for row in (cells, *zip(*cells.values(), strict=True))]

    def table(*keys: str) -> str:
        return "".join(f"{key},{row}\n" for key, row in zip(keys, rows, strict=True))

    nodes = {"edges.csv": EDGES, "nodes.csv": table("id", *"0123")}
    yield folder(nodes, "", "e")
    yield folder(nodes, "", "se", "", "label", "flag,day", "zip", "shop_id", "unknown", "1")
    yield folder({"e.csv": table("from,to", *EDGES.split())}, "e.csv", "m", "", "label")
    yield folder(nodes, "", "de", "", "sum,euros", "label")
    yield folder({"e.csv": table("from,to", "0,1", "0,1", "1,1", "2,0")}, "e.csv", "mj")
    yield folder({"e.csv": table("a,b", *EDGES.split())}, "e.csv", "", *[""] * 7, "b", "a")
    graphs = {"batch.txt": "0\n1\n2\n3\n", "graphs.csv": table("graph_id", *"0123")}
    yield folder({"edges.csv": "0,0\n"} | graphs, "", "e")
    yield folder(
        {"edges.csv": EDGES, "y.txt": "0\n1\n0\n1\n", "split.txt": "train\nval\ntest\ntrain\n"}
    )
    leaking = "".join(f"{i},{i % 2},{i % 2 or ''},{'ab'[i % 2]}\n" for i in range(32))
    yield folder({"edges.csv": EDGES, "nodes.csv": "id,label,closed,kind\n" + leaking})
    ratings = {"ratings.csv": "userId,movieId,rating\n1,1,4.5\n1,2,3\n2,1,5\n"}
    yield folder(ratings | {"users.csv": "userId,age,label\n1,30,a\n2,40,b\n"}, "", "b")
    yield folder({"train.txt": "a\tr\tb\nb\ts\tc\nc\tr\ta\n", "test.txt": "d\tr\ta\n"})
    for text in (
        "% bip unweighted\n1 1\n1 2\n",
        "Source,Target,Type,Id\n1,2,Undirected,0\n2,3,Undirected,1\n",
        ":START_ID(P),:END_ID(M),:TYPE\n1,1,A\n1,2,B\n",
        "tx_id,sender_account,receiver_account,time\n1,5,6,1600000000\n2,6,5,1600000007\n",
        "subject,predicate,object\na,r,b\nb,r,c\n",
    ):
        yield folder({"g.csv": text}, "g.csv")
    entry = {"file": "nodes.csv", "drop": ["day"], "categories": ["shop_id"], "dates": "day-first"}
    options = {"version": 2, "label": "kind", "unknown": [], "positive": "a", "keep": ["zip"]}
    yield folder(nodes | {"manifest.json": {"edges": "edges.csv", "nodes": entry} | options})


def manifests() -> Seeds:
    held_out = {"edges": {"file": "e", "val_file": "v", "test_file": "v"}}
    yield folder({"e": "a r b\nb s c\nc r a\n", "v": "a t d\n", "manifest.json": held_out})
    form = {"separator": ":", "decimal": ",", "header": False, "comments": False}
    columns = {"sender": 3, "receiver": 1, "type": 2, "features": [0, 4], "weight": False}
    manifest: Files = {"edges": {"file": "t"} | form | columns, "nodes": {"count": 4}}
    yield folder({"t": "7:1:a:0:8\n5:2:b:1:6,5\n", "m.json": manifest | {"version": 1}}, "m.json")
    links = {"file": "e", "weights_file": "y", "types_file": "y", "features_file": "x.npy"}
    nodes = {"features_file": "x.npy", "labels_file": "y", "train_file": "t", "test_file": "t"}
    files = {"f/e": EDGES, "f/x.npy": X, "f/y": "1\n0\n2\n1\n", "f/t": "3\n"}
    yield folder(files | {"manifest.json": {"folder": "f", "edges": links, "nodes": nodes}})
    relations = [{"file": "w", "relation": "a/writes/p"}, {"file": "c", "relation": "p/cites/p"}]
    kinds = [{"type": "p", "file": "p", "id": "id", "label": "k", "features": ["a"]}]
    manifest = {"edges": relations, "nodes": kinds, "undirected": True, "ids": "text"}
    files = {"w": "from,to\nann,10\n", "c": "30,10\n", "p": "id,a,k\n10,1,0\n30,3,1\n"}
    yield folder(files | {"manifest.json": manifest})
    files = {
        "e": "graph_id,a,dst_id,feat\n5,0,1,1 2\n9,1,0,3 4\n",
        "n": "graph_id,node_id,feat\n5,0,.5\n5,1,2\n9,0,4\n9,1,6\n",
        "g": "graph_id,label,train_mask\n9,0,False\n5,1,True\n",
    }
    manifest = {"edges": {"file": "e", "graph": 0}, "nodes": "n", "graphs": {"file": "g", "id": 0}}
    yield folder(files | {"manifest.json": manifest})
    meta = "dataset_name: g\nseparator: ','\nedge_data:\n  - file_name: e\n    src_id_field: a\n"
    meta += "node_data: [{file_name: n, node_id_field: node_id}]\ngraph_data:\n  file_name: g\n"
    yield folder(files | {"meta.yaml": meta})
    meta = "edge_data:\n- file_name: e\n  etype: [&u user, like, item]\nnode_data:\n"
    meta += "- {file_name: u, ntype: *u}\n- {file_name: i, ntype: item}\n"
    files = {"e": "src_id,dst_id\n1,0\n", "i": "node_id\n0\n1\n", "u": "node_id,label\n1,0\n0,1\n"}
    yield folder(files | {"meta.yaml": meta})


def published() -> Seeds:
    tu = {"A": "1, 2\n2, 1\n2, 2\n4, 3\n", "graph_indicator": "1\n1\n2\n2\n"}
    tu |= {"node_labels": "3\n5\n3\n4\n", "edge_labels": "0\n0\n1\n1\n"}
    tu |= {"node_attributes": ".5\n1\n2\n3\n", "edge_attributes": "1, 2\n" * 4}
    files = {f"T_{name}.txt": text for name, text in tu.items()}
    yield folder(files | {"T_graph_labels.txt": "1\n-1\n"}, "T_A.txt")
    yield folder({"t.zip": files | {"T_graph_attributes.txt": ".5\n2\n"}}, "", "", "attributes")

    def ogb(tables: dict[str, str], *heading: str) -> bytes:
        files = {f"ddi/{name}.csv": text for name, text in tables.items()}
        return folder(files | {"ddi/RELEASE_v1.txt": "ogbl-ddi"}, *heading)

    raw = {"raw/num-node-list": "2\n3\n", "raw/num-edge-list": "1\n2\n"}
    raw |= {"raw/edge": "0,1\n0,2\n2,1\n", "raw/edge-feat": "7\n8\n9\n"}
    raw |= {"raw/node-feat": "0,1\n" * 5, "split/s/train": "1\n", "split/s/test": "0\n"}
    yield ogb(raw | {"raw/graph-label": ",1,\n,,\n"}, "ddi/raw", "", "one-hot")
    raw |= {"raw/num-node-list": "5\n", "raw/num-edge-list": "3\n"}
    yield ogb(raw | {"raw/node-label": "0\n2\nnan\n1\n1\n"})
    typed = {"raw/num-node-dict": "a,p\n3,2\n", "raw/triplet-type-list": "a,w,p\n"}
    typed |= {"raw/relations/a___w___p/edge": "0,1\n1,1\n", "split/t/p/valid": "1\n"}
    typed |= {"raw/node-feat/p/node-feat": "1,2\n2,4\n", "raw/node-label/p/node-label": "1\n0\n"}
    yield ogb(typed)
    yield folder({"c.content": "31\t0\t1\tAI\ns97\t1\t0\tDB\n", "c.cites": "31\ts97\n7\t31\n"})


def planetoid() -> Seeds:
    """A stand-in has the name of SciPy's class."""
    for name in ("scipy", "scipy.sparse", "scipy.sparse._csr"):
        sys.modules[name] = types.ModuleType(name)
    stand_in = type("csr_matrix", (), {"__module__": name})
    vars(sys.modules[name])["csr_matrix"] = stand_in

    def sparse(matrix: np.ndarray) -> object:
        made = stand_in()
        made.__dict__ = csr(matrix) | {"_shape": matrix.shape}
        return made

    graph = collections.defaultdict(list, {0: [1, 1, 0], 1: [0], 5: [3], 3: [5]})
    parts = {"allx": sparse(X[:3]), "tx": sparse(X[1:3]), "graph": graph, "y": np.eye(1, 3)}
    parts |= {"ally": np.eye(3, dtype="i1"), "ty": np.asfortranarray(np.eye(2, 3, dtype=">f4"))}
    for protocol in (2, 3, 4, 5):
        files = {f"ind.p.{name}": pickle.dumps(part, protocol) for name, part in parts.items()}
        yield folder(files | {"ind.p.test.index": "5\n3\n"})


TYPED = {
    "a/w/p/edge_index": EDGE_INDEX,
    "p/c/p/edge_index": EDGE_INDEX[:, :1],
    "a/num_nodes": 3,
    "p/num_nodes": 4,
    "p/y": Y,
    "p/train_mask": MASK,
}


def npz() -> Seeds:
    plain = {"edge_index": EDGE_INDEX, "x": X, "y": Y}
    masks = np.c_[MASK, ~MASK]
    all_arrays: list[Files] = [
        plain | {"train_mask": masks, "split_names": ["a", "b"], "split_note": "é", "version": 1},
        plain | {"held_out_links": [[1, 0, 2, 1], [2, 3, 0, 1]], "version": 2},
        plain | {"class_names": [b"a", b"b", b"c"], "output_node_ids": list("wxyz"), "z": 0},
        plain | {"edge_weight": X[:, 0], "edge_attr": X, "edge_type": Y, "edge_mask": MASK},
        plain | {"batch": [0, 0, 0, 0], "y": X[:1], "output_graph_ids": [7], "edge_prob": Y},
        {"edge_index": EDGE_INDEX, "pos": X, "edge_y": Y, "edge_train_mask": MASK, "version": 2},
        {"csr_indptr": [0, 1, 1, 2, 2], "csr_indices": Y[:2]} | csr(WIDE, "x_"),
        {"csc_indptr": [0, 1, 2], "csc_indices": Y[:2], "y": np.eye(2, dtype=bool)},
        {"src_li": Y, "dst_li": Y[::-1], "num_nodes": 5},
        csr(A, "adj_") | csr(X, "attr_") | {"labels": Y},
        csr(A, "adj_matrix.") | {"attr_matrix": X},
        {"edges": EDGE_INDEX.T, "node_features": X, "node_labels": Y, "train_masks": masks.T},
        TYPED | {"a/x": X[:3], "a/w/p/edge_weight": Y, "p/c/p/edge_attr": X[:1]},
        TYPED | csr(WIDE, "p/x_") | {"a/output_node_ids": [7, 8, 9]},
    ]
    for arrays in all_arrays:
        yield folder({"a.npz": arrays})
    yield folder({"a.npz": all_arrays[2]}, "a.npz", "dlmj", "degree")
    yield folder({"a.npz": all_arrays[4]}, "a.npz", "lmj", "random-walk:3")
    yield folder({"a.npz": all_arrays[-2]}, "a.npz", "lmj", "constant:2")
    yield folder(
        {"a.npz": deflated({f"{name}.npy": whole_npy(array) for name, array in plain.items()})}
    )
    for arrays in (plain, TYPED | {"p/x": X}):
        yield folder({f"{name}.npy": np.array(array) for name, array in arrays.items()}, "", "x")


def partition() -> Seeds:
    """In two parts, each of two nodes of the last type."""

    def parts(nodes: Files, index: Files, part: Files) -> bytes:
        facts = {"version": 1, "parts": 2, "stamp": 7, "fingerprint": 0, "real_bytes": 4}
        facts |= {"relations": 0, "tidiness": 0, "is_symmetric": 0, "has_infinite_features": 0}
        sizes = {"part_of_node": [0, 0, 1, 1], "edge_counts": [4], "feature_widths": [2]}
        sizes["has_degrees"] = [0]
        index = {name: np.array(value, np.int8) for name, value in (facts | sizes | index).items()}
        files = {"gnnrun-partition.npz": index, "nodes.npz": nodes}
        for number in (0, 1):
            own = np.array([0, 1], np.int8) + 2 * number
            links = {"edges-0/senders": own[::-1], "edges-0/receivers": own, "edges-0/ids": own}
            files[f"part-{number}.npz"] = {"stamp": 7, "part": number} | links | part
        return folder(files)

    none = np.zeros((2, 0), np.int8)
    nodes = {"edge_index": none, "num_nodes": 4}
    values = {"edges-0/edge_weight": X[0], "edges-0/edge_attr": X[:2], "edges-0/edge_type": Y[:2]}
    yield parts(nodes | {"y": Y}, {"relations": 2}, values | {"nodes-0/x": X[:2]})
    yield parts(
        nodes | {"batch": [0, 0, 1, 1]}, {"feature_widths": [20]}, csr(WIDE[:2], "nodes-0/x_")
    )
    typed = {"a/w/p/edge_index": none, "a/num_nodes": 4, "p/num_nodes": 4}
    index = {"relations": 1, "part_of_node": [0, 0, 1, 1] * 2, "feature_widths": [0, 2]}
    index["has_degrees"] = [0, 0]
    yield parts(typed, index, {"nodes-1/x": X[:2], "edges-0/edge_mask": X[0]})


def without_length(safetensors: bytes) -> bytes:
    end = 8 + int.from_bytes(safetensors[:8], "little")
    return safetensors[8:end].rstrip() + b"\0" + safetensors[end:]


CHECKPOINT = (TESTS / "formats/version-1.checkpoint").read_bytes()


def torch_members(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {f"w/{name.partition('/')[2]}": archive.read(name) for name in archive.namelist()}


def weights() -> Seeds:
    saved = TESTS / "parity/checkpoints"
    yield folder({"w.pt": (saved / "before-1.6.pt").read_bytes()}, "w.pt")
    for name in ("bfloat16", "checkpoint", "float8_e4m3fn", "parallel", "protocol-4", "views"):
        yield folder({"w.pt": torch_members(saved / f"{name}.pt")}, "w.pt")
    members = torch_members(saved / "float16.pt")
    extras = [argparse.Namespace(a={1, 2.5}, b=Path("p")), 2**70, None, b"x", Y]
    pair = members["w/data.pkl"][:-1] + pickle.dumps(extras, 2)[2:-1] + pickle.TUPLE2 + pickle.STOP
    yield folder({"w.pt": members | {"w/data.pkl": pair}}, "w.pt", "doubles")
    for dtype, size in {"F64": 8, "F16": 2, "BF16": 2, "I64": 8, "U8": 1, "F8_E4M3": 1}.items():
        header = {
            "__metadata__": {"gnnrun_version": "1"},
            "module.conv1.weight": {"dtype": dtype, "shape": [2, 1], "data_offsets": [0, 2 * size]},
            "b": {"dtype": "F32", "shape": [], "data_offsets": [2 * size, 2 * size + 4]},
        }
        data = json.dumps(header).encode() + bytes(2 * size + 5)
        yield folder({"w.safetensors": data}, "w.safetensors", "doubles")
    yield folder({"w": CHECKPOINT}, "w")


def with_checksum(checkpoint: bytes) -> bytes:
    text, data = checkpoint.split(b"\0", 1)
    header, total = json.loads(text), 0
    for tensor in (entry for entry in header.values() if "dtype" in entry):
        stored = data[slice(*tensor["data_offsets"])]
        numbers = np.frombuffer(stored, "<f4" if tensor["dtype"] == "F32" else "<i8")
        total += zlib.crc32(numbers.astype(float).tobytes())
    header["checksum"] = {"dtype": "I64", "shape": [], "data_offsets": [len(data), len(data) + 8]}
    return json.dumps(header).encode() + b"\0" + data + (total % 2**32).to_bytes(8, "little")


def checkpoint() -> Seeds:
    first = without_length(CHECKPOINT)
    yield folder({"run.safetensors": first})
    yield folder({"run.safetensors": b"{}\0", "run.safetensors.checkpoint": CHECKPOINT})
    yield folder({"run.safetensors": with_checksum(first)})
    scores = ("val_loss", "val", "test", "val_mean", "test_mean", "epoch", "loss")
    lines = [f"standing/outcomes/1/{name}/=1" for name in scores]
    lines += ["standing/best_trial/=1", "run/kernels/='reference", "version/"]
    second = first.replace(b"version/", "\\n".join(lines).encode())
    second = second.replace(b"runs/='1", b"runs/='2").replace(b"epochs/=3", b"epochs/=4")
    yield folder({"run.safetensors": second}, "two runs")
    yield folder({"run.safetensors": second.replace(b"best_epoch/0", b"best_run/0")}, "two runs")


def schema() -> Seeds:
    def lines(fields: Files, ids: str = "", seen: str = "") -> bytes:
        return f"{json.dumps(fields)}\n{ids}\n{seen}".encode()

    columns = [{"name": "a"}, {"name": "b", "encoding": "one-hot", "width": 2, "first_code": -1}]
    nodes = {"count": 2, "width": 3, "columns": columns, "id_column": "id", "is_read": True}
    classes = {"task": "classification", "kind": "integer", "width": 1, "classes": 2}
    script = {
        "files": [{"name": "m.lua", "text": "return %FF"}],
        "arguments": ["k=1"],
        "classes": 2,
    }
    plain: Files = {"nodes": [nodes], "edges": [{"is_weighted": True}], "script": script}
    yield lines(plain | {"targets": classes | {"class_names": ["x", "y"]}}, seen=SEEN)
    fitted: list[Files] = [
        {"name": "k", "encoding": "one-hot", "categories": ["a"], "has_missing": True, "width": 2},
        {"name": "d", "encoding": "calendar", "has_times": True, "scale": 3, "width": 7},
        {"name": "n", "mean": 2.5},
    ]
    table = nodes | {"width": 10, "columns": fitted, "is_fitted": True}
    yield lines(plain | {"nodes": [table], "targets": classes})
    amounts = {"task": "regression", "kind": "real", "width": 1, "means": [2.5], "scales": [3]}
    made = {"edges": ["mirror"], "features": "degree", "size": 2}
    yield lines(plain | {"targets": amounts, "opening": made, "preparation": made, "split": "a"})
    yield lines(plain | {"targets": amounts | {"elements": ["H"], "reference_energies": [-13.6]}})
    yield lines(plain | {"relations": 2, "edge_types": ["p", "q"], "reads_edge_types": True})
    types = [{"name": "a", "count": 2, "embedding_ids": "listed"}, nodes | {"name": "p"}]
    typed = {"nodes": types, "edges": [{"name": "a/w/p", "receivers": 1}], "relations": 1}
    yield lines(typed | {"targets": {"task": "link"}}, "ann|b%7Cob|")


SEEN = "MbbbadbEbEb"  # 44 bits, a digest, own ids, no sketch, and three keys


def pairs() -> Seeds:
    yield folder({"pairs.csv": "ann,bo\n'=c,ann\n"}, "")
    yield folder({"pairs.csv": "target;User\n7;bo\n-4;ann\n"}, "b")
    yield folder({"pairs.csv": "ann\t1\tbo\n"}, "t")
    yield folder({"pairs.csv": "source,relation,target\n?,0,bo\nann,1,\n"}, "tq")


def xyz() -> Seeds:
    columns = "Properties=species:S:1:pos:R:3:forces:R:3"
    atoms = "H 0 0 0 1 0 0\nO 0 0.5 1 -1 0 0\n"
    cell = 'Lattice="2 0 0 .5 2 0 0 0 3" pbc="T F T"'
    yield folder({"a.xyz": "2\nplain\nH 0 0 0\n8 0 0 1.5\n"}, "", "r")
    yield folder(
        {"a.xyz": f'2\n{cell} {columns} energy=-4.5 stress="1 2 3 4 5 6"\n{atoms}'}, "", "r"
    )
    frame = (
        f"2\n{columns} REF_energy = 1 note='a b' virial=[[1,0,0],[0,1,0],[0,0,1]] {cell}\n{atoms}"
    )
    yield folder({"train.xyz": frame * 2, "test.extxyz": frame}, "", "rd")
    arrays = {
        "z": [1, 8],
        "pos": np.eye(2, 3),
        "y": [1.5],
        "forces": np.eye(2, 3),
        "cell": np.eye(3),
    }
    yield folder({"a.npz": arrays | {"pbc": [1, 0, 1], "stress": np.eye(3)}}, "", "r")


def options() -> Seeds:
    yield b"tiling=on,tile=16x8, threshold = 2.5,group_size=64,reorder=degree,precision=tf32"
    yield b"products=own,sampler=host"
    yield from b"degree:10 random-walk:5 random:4:3 constant one-hot prune,fuse all bf16".split()


TARGETS = [edges, matrices, tables, columns, manifests, published, planetoid, npz, partition]
TARGETS += [weights, checkpoint, schema, options, pairs, xyz]

for target in TARGETS:
    own = Path(sys.argv[1]) / target.__name__
    own.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target()):
        (own / f"seed-{number}").write_bytes(seed)
