"""Train and run graph neural networks on gnnrun's kernels. docs/python.md is the manual."""

from gnnrun._errors import (
    DataError,
    Error,
    FileError,
    NumericError,
    OutOfMemoryError,
    ScriptError,
    UnavailableError,
    UsageError,
)
from gnnrun._graph import Graph
from gnnrun._model import Model, load
from gnnrun._progress import Epoch
from gnnrun._smiles import from_smiles
from gnnrun._training import Script, train

__all__ = [
    "DataError",
    "Epoch",
    "Error",
    "FileError",
    "Graph",
    "Model",
    "NumericError",
    "OutOfMemoryError",
    "Script",
    "ScriptError",
    "UnavailableError",
    "UsageError",
    "from_smiles",
    "load",
    "train",
]
