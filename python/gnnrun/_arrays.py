"""Turns NumPy's, SciPy's and PyTorch's arrays, and PyG's graphs, into those of gnnrun's .npz.

None of those libraries but NumPy is imported: an object of theirs is known by its methods.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gnnrun._errors import DataError

Arrays = dict[str, NDArray[Any]]

LABELS = ("y", "edge_y")
OF_GRAPHS = ("cell", "pbc", "stress", "energy")
OF_EXAMPLES = ("y", "train_mask", "val_mask", "test_mask")
# What each graph of a list may have, and what only a whole dataset may.
JOINED = {
    *OF_GRAPHS,
    *OF_EXAMPLES,
    *("x", "z", "pos", "force", "forces", "num_nodes", "output_node_ids"),
    *(f"edge_{name}" for name in ("index", "weight", "attr", "type", "mask", "prob", *OF_EXAMPLES)),
}
NAMES = JOINED | {"batch", "class_names", "split_names", "output_graph_ids", "held_out_links"}


def is_pyg(data: Any) -> bool:
    return hasattr(data, "edge_stores") and hasattr(data, "to_dict")


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr") or "sparse" in str(getattr(value, "layout", ""))


def dense(name: str, value: Any) -> NDArray[Any]:
    """Returns the caller's own memory where that is in C order already."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = (value.float() if "bfloat" in str(value.dtype) else value).numpy()
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise DataError(f"{name} has masked cells; fill them in")
    try:
        return np.asarray(value, order="C")
    except ValueError as error:
        raise DataError(f"{name} is not an array: {error}") from None


def compressed_rows(name: str, matrix: Any) -> Arrays:
    if hasattr(matrix, "tocsr"):
        rows = matrix.tocsr()
        parts = rows.indptr, rows.indices, rows.data, rows.shape
    else:
        rows = matrix.to_sparse_csr()
        parts = rows.crow_indices(), rows.col_indices(), rows.values(), rows.shape
    endings = "indptr", "indices", "data", "shape"
    return {f"{name}_{ending}": dense(name, part) for ending, part in zip(endings, parts)}


def of_edges(edges: Any) -> Arrays:
    """Takes pairs of ids, or an adjacency matrix whose row is the sender."""
    if is_sparse(edges):
        return compressed_rows("adj", edges)
    matrix = dense("the edges", edges)
    if matrix.ndim != 2 or 2 in matrix.shape or matrix.shape[0] != matrix.shape[1]:
        return {"edge_index": matrix}
    senders, receivers = np.nonzero(matrix)
    return {
        "adj_indptr": np.searchsorted(senders, np.arange(len(matrix) + 1)),
        "adj_indices": np.ascontiguousarray(receivers),
        "adj_data": matrix[senders, receivers],
        "adj_shape": np.array(matrix.shape),
    }


def is_missing(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>"))


def of_labels(name: str, labels: NDArray[Any]) -> Arrays:
    """Numbers the classes that have names. A label that is None or NaN is unknown."""
    cells = [None if is_missing(cell) else cell for cell in labels.ravel().tolist()]
    known = [cell for cell in cells if cell is not None]
    names = sorted({cell for cell in known if isinstance(cell, str)})
    if not names:
        are_classes = np.array(known).dtype.kind in "biu" and labels.size == len(labels)
        unknown = -1 if are_classes and min(known) >= 0 else np.nan
        numbers = np.array([unknown if cell is None else cell for cell in cells])
        return {name: numbers.reshape(labels.shape)}
    if not all(isinstance(cell, str) for cell in known):
        raise DataError(f"{name} has both words and numbers")
    places: dict[str | None, int] = {each: place for place, each in enumerate(names)}
    codes = np.array([places.get(cell, -1) for cell in cells]).reshape(labels.shape)
    return {name: codes, "class_names": np.array(names)}


def with_numbered_labels(arrays: Arrays) -> Arrays:
    for path, array in list(arrays.items()):
        if path.rpartition("/")[2] in LABELS and array.dtype.kind in "OUT":
            arrays |= of_labels(path, np.atleast_1d(array))
    return arrays


def of_value(path: str, value: Any) -> Arrays:
    group, slash, name = path.rpartition("/")
    if is_sparse(value) and name == "adj_t":
        rows = compressed_rows("csc", value)
        weights, _ = rows.pop("csc_data"), rows.pop("csc_shape")
        rows |= {"edge_weight": weights} if (weights != 1).any() else {}
        return {group + slash + part: array for part, array in rows.items()}
    if is_sparse(value):
        return compressed_rows(path, value)
    array = dense(path, value)
    if name in LABELS and array.dtype.kind in "OUT":
        return {path: np.array(value, object)}  # in which a NaN among words stays one
    if array.dtype.kind in "OT":
        cells = array.tolist()
        array = dense(path, cells)  # NumPy finds the type that the objects share, if any
    return {path: array.astype(str) if array.dtype.kind == "O" else array}


def of_mapping(named: Mapping[Any, Any], prefix: str = "") -> Arrays:
    """A key may be a relation's three names, and a value the arrays of a type or a relation."""
    arrays: Arrays = {}
    for key, value in named.items():
        path = prefix + ("/".join(key) if isinstance(key, tuple) else str(key))
        if isinstance(value, Mapping) and not is_sparse(value):
            arrays |= of_mapping(value, path + "/")
        elif value is not None:
            arrays |= of_value(path, value)
    return arrays


def of_pyg(data: Any) -> Arrays:
    """Leaves out what is neither an array nor named as one, such as a molecule's name."""

    def tensors(store: Any) -> dict[str, Any]:
        return {
            name: value
            for name, value in store.items()
            if name in NAMES or (name != "ptr" and hasattr(value, "shape"))
        }

    named: dict[Any, Any] = tensors(data.stores[0])
    if hasattr(data, "node_items"):
        named |= {key: tensors(store) for key, store in [*data.node_items(), *data.edge_items()]}
    return of_mapping(named)


# ---- Many graphs ----

NO_EDGES = np.empty((2, 0), np.int64)


def node_counts(graph: Arrays) -> dict[str, int]:
    """By each type's prefix, which is empty in a graph without types."""
    counts: dict[str, int] = {}
    for path, array in graph.items():
        if path.endswith("edge_index") and array.ndim == 2:
            for prefix, ids in zip(ends_of(path), array):
                counts[prefix] = max(counts.get(prefix, 0), int(ids.max(initial=-1)) + 1)
    for name in "pos", "z", "x", "num_nodes":
        for path, array in graph.items():
            if path.rpartition("/")[2] == name:
                counts[path.removesuffix(name)] = int(array if name == "num_nodes" else len(array))
    return counts


def ends_of(path: str) -> tuple[str, str]:
    parts = path.split("/")
    return (parts[0] + "/", parts[2] + "/") if len(parts) == 4 else ("", "")


def join_edges(path: str, parts: list[NDArray[Any]], counts: Arrays) -> NDArray[Any]:
    if any(part.size and (part.ndim != 2 or len(part) != 2) for part in parts):
        raise DataError(f"in a list of graphs, each {path} must be 2 x edges")
    graphs = np.repeat(np.arange(len(parts)), [part.size // 2 for part in parts])
    ids = np.concatenate([part.reshape(2, -1) for part in parts], axis=1)
    sizes = np.stack([counts[end] for end in ends_of(path)])
    strays = np.nonzero(((ids < 0) | (ids >= sizes[:, graphs])).any(axis=0))[0]
    if strays.size:
        raise DataError(f"graph {graphs[strays[0]]}: {path} names a node that the graph lacks")
    return np.ascontiguousarray(ids + (sizes.cumsum(axis=1) - sizes)[:, graphs])


def join(path: str, parts: list[NDArray[Any]], counts: Arrays) -> NDArray[Any]:
    if path.endswith("edge_index"):
        return join_edges(path, parts, counts)
    if path in OF_GRAPHS:
        shape = {"pbc": (3,), "energy": ()}.get(path, (3, 3))
        if path == "pbc":
            parts = [np.resize(part, 3) if part.size == 1 else part for part in parts]
        if any(part.size != np.prod(shape) for part in parts):
            raise DataError(f"each graph's {path} must have the shape {list(shape)}")
        return np.stack([part.reshape(shape) for part in parts])
    lengths = [len(part) if part.ndim else -1 for part in parts]
    if path in OF_EXAMPLES and not np.array_equal(lengths, counts.get("", [])):
        return np.stack([part.ravel() for part in parts])
    return np.concatenate([np.atleast_1d(part) for part in parts if part.size] or parts[:1])


def of_graphs(each: Iterable[Arrays]) -> Arrays:
    """Puts graphs side by side, as PyG's Batch does."""
    graphs = list(each)
    if not graphs:
        raise DataError("the list has no graphs")
    own_counts = [node_counts(graph) for graph in graphs]
    prefixes = set().union(*own_counts)
    counts = {prefix: np.array([own.get(prefix, 0) for own in own_counts]) for prefix in prefixes}
    arrays: Arrays = {"output_graph_ids": np.arange(len(graphs))}
    for prefix, sizes in counts.items():
        arrays[prefix + "batch"] = np.repeat(np.arange(len(graphs)), sizes)
    for path in {path: None for graph in graphs for path in graph}:
        if path.endswith("num_nodes"):
            continue
        if path in arrays or path.endswith(("_indptr", "class_names")):
            raise DataError(f"a graph in a list cannot have {path}")
        name = path.rpartition("/")[2]
        if name not in JOINED:
            arrays[path] = np.empty(0)  # so that the run names it as unused
            continue
        lacking = [number for number, graph in enumerate(graphs) if path not in graph]
        if lacking and name != "edge_index":
            raise DataError(f"graph {lacking[0]} lacks {path}, which other graphs have")
        try:
            arrays[path] = join(path, [graph.get(path, NO_EDGES) for graph in graphs], counts)
        except DataError:
            raise
        except ValueError as error:
            raise DataError(f"the graphs' {path} differ in shape: {error}") from None
    return arrays
