"""Writes DataFrames, NetworkX graphs and ASE's atoms as the files that a user would save.

The library then reads those from memory, so they follow the same rules as files on the disk.
"""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gnnrun import _arrays

Files = dict[str, bytes]


def is_frame(data: Any) -> bool:
    return hasattr(data, "to_csv") and hasattr(data, "columns")


def is_networkx(data: Any) -> bool:
    return hasattr(data, "is_multigraph")


def is_atoms(data: Any) -> bool:
    return hasattr(data, "get_atomic_numbers")


def plain(cell: Any) -> Any:
    """An array's own text would be rounded, and cut short if it is long."""
    if isinstance(cell, list | tuple):
        return [plain(each) for each in cell]
    return cell.tolist() if hasattr(cell, "tolist") else cell


def of_frame(frame: Any) -> bytes:
    frame = frame.copy(deep=False)
    for place, kind in enumerate(frame.dtypes):
        if kind == np.dtype(object):
            frame.isetitem(place, frame.iloc[:, place].map(plain))
    # Default numbers of columns or of rows name nothing, and would be read as data.
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    has_index = any(frame.index.names) or not np.array_equal(frame.index, range(len(frame)))
    text: str = frame.to_csv(index=has_index and has_header, header=has_header)
    return text.encode()


def of_mapping(named: Mapping[str, Any]) -> Files:
    """Each key is a file's name, whose ending may be left out."""
    files: Files = {}
    for name, value in named.items():
        if is_frame(value):
            ending, content = ".csv", of_frame(value)
        elif isinstance(value, Mapping):
            ending, content = ".json", json.dumps(value).encode()
        else:
            stream = io.BytesIO()
            if hasattr(value, "tocsr"):
                parts = _arrays.compressed_rows("", value)
                np.savez(stream, format="csr", **{key[1:]: part for key, part in parts.items()})  # type: ignore[arg-type]
            else:
                np.save(stream, _arrays.dense(name, value), allow_pickle=False)
            ending, content = ".npz" if hasattr(value, "tocsr") else ".npy", stream.getvalue()
        files[name if name.endswith(ending) else name + ending] = content
    return files


def of_rows(ids: list[str], rows: Iterable[tuple[Any, ...]]) -> bytes:
    """Each row has its ids, and then a dict of attributes."""
    rows = list(rows)
    names = list({name: None for *_, attributes in rows for name in attributes})
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(ids + [f"{name}_attribute" if name in ids else name for name in names])
    for *own, attributes in rows:
        writer.writerow([plain(cell) for cell in own + [attributes.get(name) for name in names]])
    return stream.getvalue().encode()


def directed_edges(graph: Any) -> list[tuple[Any, ...]]:
    edges = list(graph.edges(data=True))
    reverses = [(v, u, attributes) for u, v, attributes in edges if u != v]
    return edges if graph.is_directed() else edges + reverses


def of_networkx(graph: Any) -> Files:
    return {
        "nodes.csv": of_rows(["id"], graph.nodes(data=True)),
        "edges.csv": of_rows(["source", "target"], directed_edges(graph)),
    }


def of_networkx_graphs(graphs: list[Any]) -> Files:
    nodes = [(i, *row) for i, graph in enumerate(graphs) for row in graph.nodes(data=True)]
    edges = [(i, *row) for i, graph in enumerate(graphs) for row in directed_edges(graph)]
    return {
        "graphs.csv": of_rows(["graph_id"], enumerate(graph.graph for graph in graphs)),
        "nodes.csv": of_rows(["graph_id", "id"], nodes),
        "edges.csv": of_rows(["graph_id", "source", "target"], edges),
    }


def of_atoms(frames: list[Any]) -> Files:
    from ase.io import write

    stream = io.StringIO()
    write(stream, frames, format="extxyz")
    return {"frames.xyz": stream.getvalue().encode()}
