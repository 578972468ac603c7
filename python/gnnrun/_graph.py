"""Finds which kind of data a user has given, and opens it as a dataset."""

import contextlib
import ctypes as c
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from gnnrun import _arrays, _atoms, _files, _native, _options
from gnnrun._errors import DataError, FileError, UsageError

PUBLISHED_NAME = re.compile(r"\w[\w-]*/[\w-]+")


class Graph:
    """A dataset, with the options that say how to read it.

    Graph(edges, nodes, graphs) takes DataFrames. Graph(edges, x=..., y=...) takes pairs of ids or
    an adjacency matrix, and the arrays of gnnrun's .npz by name. In place of the edges, it takes
    anything else that `train` does. The other keywords are the dataset's options, such as `label`.
    """

    def __init__(self, edges: Any, nodes: Any = None, graphs: Any = None, **keywords: Any) -> None:
        self.options = _options.take(keywords, _options.DATASET)
        self.name: str | os.PathLike[str] | None = None
        self.arrays: _arrays.Arrays = {}
        self.files: _files.Files = {}
        self.coded_columns: list[str] = []
        self.label_fault: str | None = None  # why it can be predicted for, but not trained on
        if nodes is not None or graphs is not None:
            tables = {"edges": edges, "nodes": nodes, "graphs": graphs}
            if not _files.is_frame(graphs if nodes is None else nodes):
                raise UsageError("nodes and graphs must be DataFrames; name arrays, as in x=...")
            edges = {name: table for name, table in tables.items() if table is not None}
        self._take(edges)
        may_be_added = _arrays.NAMES if self.arrays else set()
        _options.refuse_others({name: None for name in keywords if name not in may_be_added})
        self.arrays = _arrays.with_numbered_labels(self.arrays | _arrays.of_mapping(keywords))

    def _take(self, data: Any) -> None:
        if isinstance(data, Graph):
            vars(self).update(vars(data), options=data.options | self.options)
        elif isinstance(data, str | os.PathLike):
            self.name = data
        elif _files.is_frame(data):
            self._take_tables({"edges": data})
        elif _files.is_networkx(data):
            self.files = _files.of_networkx(data)
        elif _atoms.is_atoms(data):
            self._take_atoms({"frames": [data]})
        elif _arrays.is_pyg(data):
            self.arrays = _arrays.of_pyg(data)
        elif hasattr(data, "shape"):
            self.arrays = _arrays.of_edges(data)
        elif isinstance(data, Mapping) and not isinstance(data, Set):  # NetworkX's edges are both
            self._take_mapping(data)
        elif hasattr(data, "collate_fn"):  # a DataLoader
            self._take(data.dataset)
        elif isinstance(data, Iterable) or hasattr(data, "__getitem__"):
            self._take_list(list(data))
        else:
            raise UsageError(f"gnnrun cannot read a graph from {type(data).__name__}")

    def _take_tables(self, named: Mapping[str, Any]) -> None:
        self.files = _files.of_mapping(named)
        self.coded_columns = _files.coded_columns(filter(_files.is_frame, named.values()))

    def _take_atoms(self, named: Mapping[str, list[Any]]) -> None:
        for name, frames in named.items():
            outdated = list(map(_atoms.is_outdated, frames))
            text = "".join(map(_atoms.frame_text, frames, outdated))
            self.files[name.removesuffix(".xyz") + ".xyz"] = text.encode()
            if any(outdated):
                first = outdated.index(True)
                self.label_fault = (
                    f"{name}[{first}]: its calculator holds the results of other atoms; "
                    "give each frame a SinglePointCalculator of its own"
                )

    def _take_mapping(self, named: Mapping[Any, Any]) -> None:
        if any(map(_files.is_frame, named.values())):
            self._take_tables(named)
        elif named and all(map(_atoms.are_atoms, named.values())):
            self._take_atoms(named)
        else:
            self.arrays = _arrays.of_mapping(named)

    def _take_list(self, each: list[Any]) -> None:
        if each and all(map(_files.is_frame, each)):  # their headers then tell which is which
            self._take_tables({f"table{i}": frame for i, frame in enumerate(each)})
        elif _atoms.are_atoms(each):
            self._take_atoms({"frames": each})
        elif each and all(map(_files.is_networkx, each)):
            self.files = _files.of_networkx_graphs(each)
        elif all(_arrays.is_pyg(graph) or isinstance(graph, Mapping | Graph) for graph in each):
            self.arrays = _arrays.of_graphs(map(arrays_of, each))
        elif any(isinstance(cell, str) for cell in each):
            raise UsageError("a list of texts is no graph; gnnrun.from_smiles reads SMILES")
        else:
            self.arrays = _arrays.of_edges(each)

    def _for_training(self) -> "Graph":
        """A trained model knows its columns' kinds, and needs no labels."""
        if self.label_fault:
            raise DataError(self.label_fault)
        categories = [*self.coded_columns, self.options.get("categories", [])]
        return Graph(self, categories=categories) if self.coded_columns else self

    def __repr__(self) -> str:
        shapes = [f"{name}={list(array.shape)}" for name, array in self.arrays.items()]
        return f"Graph({self.name or ', '.join([*self.files, *shapes])})"


def arrays_of(member: Any) -> _arrays.Arrays:
    """Of a graph in a list, whose labels are numbered once all are joined."""
    if not isinstance(member, Graph):
        return _arrays.of_pyg(member) if _arrays.is_pyg(member) else _arrays.of_mapping(member)
    if not member.arrays or member.options:
        raise UsageError("a Graph in a list must be of arrays, and without options")
    arrays = dict(member.arrays)
    if "class_names" in arrays and "y" in arrays:
        arrays["y"] = np.array([*arrays.pop("class_names").tolist(), None], object)[arrays["y"]]
    return arrays


def find(name: str | os.PathLike[str]) -> bytes:
    """Has the command download a name such as planetoid/pubmed, since the library never does."""
    path = _options.encode(name)
    if not (isinstance(name, str) and PUBLISHED_NAME.fullmatch(name)) or os.path.exists(name):
        return path
    fetch = subprocess.run([_native.FOLDER / "gnnrun", "fetch", name], capture_output=True)
    if fetch.returncode:
        raise FileError(_native.text_of(fetch.stderr).rpartition("gnnrun: ")[2].strip())
    return fetch.stdout.rstrip(b"\n")


def items_of(graph: Graph) -> c.Array[_native.Item]:
    items = [
        _native.Item(_options.encode(name), np.frombuffer(content, "u1").ctypes.data, len(content))
        for name, content in graph.files.items()
    ]
    for name, array in graph.arrays.items():
        shape = (c.c_int64 * array.ndim)(*array.shape)
        place = array.ctypes.data, array.nbytes, array.dtype.str.encode()
        items.append(_native.Item(_options.encode(name), *place, array.ndim, shape))
    if not items:
        raise DataError("the data has no arrays")
    return (_native.Item * len(items))(*items)


@contextlib.contextmanager
def opened(graph: Graph, options: _native.DatasetOptions) -> Iterator[c.c_void_p]:
    """The graph's memory is lent to the library until the block ends."""
    _options.fill(options, graph.options)
    dataset = c.c_void_p()
    try:
        if graph.name is None:
            items = items_of(graph)
            options.keeps_table_order = True
            _native.call(
                "gnn_dataset_borrow", items, c.c_int64(len(items)), options, c.byref(dataset)
            )
        else:
            options.shown_name = _options.encode(graph.name)
            _native.call("gnn_dataset_open_with", find(graph.name), options, c.byref(dataset))
        yield dataset
    finally:
        _native.library().gnn_dataset_close(dataset)
