"""Writes DataFrames and NetworkX graphs as the files that a user would save.

The library then reads those from memory, so they follow the same rules as files on the disk.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gnnrun import _arrays
from gnnrun._errors import DataError

Files = dict[str, bytes]

COMMENT = re.compile(r"^\s*(#|%|//)", re.MULTILINE)
LINK_TABLES = "edges", "train", "val", "valid", "validation", "test"


def is_frame(data: Any) -> bool:
    return hasattr(data, "to_csv") and hasattr(data, "columns")


def is_networkx(data: Any) -> bool:
    return hasattr(data, "is_multigraph")


def plain(cell: Any) -> Any:
    """An array's own text would be rounded, and cut short if it is long."""
    if isinstance(cell, list | tuple):
        return [plain(each) for each in cell]
    return cell.tolist() if hasattr(cell, "tolist") else cell


def plain_column(column: Any) -> Any:
    """Gives cells whose text the tables' rules understand."""
    kinds = getattr(column.dtype, "categories", column).dtype
    if kinds.name.startswith("interval"):  # whose own text, [1, 2], is that of a list
        return column.map(lambda span: f"from {span.left} to {span.right}", na_action="ignore")
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    return column.map(plain) if column.dtype == np.dtype(object) else column


def has_names(frame: Any) -> bool:
    """Default numbers of columns name nothing, and would be read as a row."""
    return list(frame.columns) != list(range(frame.shape[1]))


def flat_name(name: Any) -> str:
    """Joins the levels of a column's name."""
    return "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def of_frame(frame: Any, is_of_edges: bool = False) -> bytes:
    frame = frame.copy(deep=False)
    for place in range(frame.shape[1]):
        frame.isetitem(place, plain_column(frame.iloc[:, place]))
    if frame.columns.nlevels > 1:
        frame.columns = list(map(flat_name, frame.columns))
    counts_rows = is_of_edges or np.array_equal(frame.index, range(len(frame)))
    has_index, has_header = any(frame.index.names) or not counts_rows, has_names(frame)
    if has_index and not has_header:
        frame.columns = [f"feature_{number}" for number in frame.columns]
    # A row of empty cells would be a blank line, and one that starts with # a comment.
    missing = "NA" if frame.isna().all(axis=1).any() else ""
    form = {"index": has_index, "header": has_header or has_index, "na_rep": missing}
    text: str = frame.to_csv(**form)
    return (frame.to_csv(**form, quoting=csv.QUOTE_ALL) if COMMENT.search(text) else text).encode()


def coded_columns(frames: Iterable[Any]) -> list[str]:
    """The categorical columns of numbers, which their text does not tell from amounts."""
    return [
        flat_name(name)
        for frame in filter(has_names, frames)
        for name, kind in frame.dtypes.items()
        if kind.name == "category" and kind.categories.dtype.kind in "iuf"
    ]


def of_array(name: str, value: Any) -> tuple[str, bytes]:
    stream = io.BytesIO()
    if hasattr(value, "tocsr"):
        parts = {key[1:]: part for key, part in _arrays.compressed_rows("", value).items()}
        np.savez(stream, format="csr", **parts)  # type: ignore[arg-type]
        return ".npz", stream.getvalue()
    array = _arrays.dense(name, value)
    if array.dtype.kind in "OT":
        array = _arrays.dense(name, array.tolist())
    if array.dtype.kind not in "biuf":
        raise DataError(f"{name} must hold numbers; give words as a column of a DataFrame")
    np.save(stream, array)
    return ".npy", stream.getvalue()


def of_mapping(named: Mapping[str, Any]) -> Files:
    """Each key is a file's name, whose ending may be left out."""
    files: Files = {}
    for name, value in named.items():
        if value is None:
            continue
        if hasattr(value, "to_frame"):  # a Series, whose index may hold the ids
            value = value.to_frame(name if value.name is None else value.name)
        if is_frame(value):
            is_of_links = name.partition(".")[0] in LINK_TABLES
            ending, content = ".csv", of_frame(value, is_of_links)
        elif isinstance(value, Mapping) and not _arrays.is_sparse(value):
            ending, content = ".json", json.dumps(value).encode()
        else:
            ending, content = of_array(name, value)
        files[name if name.endswith(ending) else name + ending] = content
    return files


def of_rows(ids: list[str], rows: Iterable[tuple[Any, ...]]) -> bytes:
    """Each row has its ids, and then a dict of attributes."""
    rows = list(rows)
    names = list({name: None for *_, attributes in rows for name in attributes})
    header = ids + [f"{name}_attribute" if name in ids else name for name in names]
    lines = [[plain(cell) for cell in own + list(map(cells.get, names))] for *own, cells in rows]
    has_comment = any(COMMENT.match(str(line[0])) for line in lines)
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL if has_comment else csv.QUOTE_MINIMAL)
    writer.writerows([header, *lines])
    return stream.getvalue().encode()


def of_pairs(pairs: Any) -> bytes:
    """Takes a DataFrame, or rows of a sender, perhaps a relation, and a receiver."""
    if is_frame(pairs):
        return of_frame(pairs, is_of_edges=True)
    rows = plain(pairs if hasattr(pairs, "tolist") else list(pairs))
    widths = {len(row) if isinstance(row, list) else 0 for row in rows}
    if widths not in ({2}, {3}):
        raise DataError("each row of pairs must be a sender and a receiver, or a triple")
    names = ["source", "target"] if widths == {2} else ["source", "relation", "target"]
    return of_rows(names, [(*row, {}) for row in rows])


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
