"""What the tests of file formats share: writing files, and seeing what gnnrun makes of them."""

import json
from pathlib import Path

import numpy as np
from harness import assert_says, gnnrun


def write(files, folder="d"):
    """Each value is text, bytes, an array for .npy, or a dict for .npz or .json."""
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(path, content)
        elif name.endswith(".json") and isinstance(content, dict):
            path.write_text(json.dumps(content))
        elif isinstance(content, dict):
            np.savez(path, **content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def info(path, *arguments, **options):
    return json.loads(gnnrun("info", path, "--json", *arguments, **options).stdout)


def notes(path, *arguments):
    return "\n".join(info(path, *arguments)["notes"])


def load(path, *arguments):
    """The arrays that `convert` writes, with dense features."""
    gnnrun("convert", path, "converted.npz", *arguments)
    arrays = dict(np.load("converted.npz"))
    for prefix in [name[: -len("x_shape")] for name in arrays if name.endswith("x_shape")]:
        start, columns, values, shape = (
            arrays.pop(f"{prefix}x_{part}") for part in ("indptr", "indices", "data", "shape")
        )
        x = arrays[f"{prefix}x"] = np.zeros(shape, values.dtype)
        x[np.repeat(np.arange(shape[0]), np.diff(start)), columns] = values
    return arrays


def assert_holds(got, **want):
    """None stands for an array that must be absent."""
    for name, array in want.items():
        assert (name in got) == (array is not None), f"{name} in {list(got)}"
        if array is not None:
            array = np.asarray(array)
            array = array.astype(got[name].dtype) if got[name].dtype.kind == "f" else array
            assert got[name].shape == array.shape, f"{name}: {got[name]!r}"
            np.testing.assert_array_equal(got[name], array, name)


def edge_set(edge_index):
    return sorted(map(tuple, np.transpose(edge_index).tolist()))


def assert_refused(path, *parts, arguments=()):
    assert_says(gnnrun("info", path, *arguments, status=1, timeout=120).stderr, *parts)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, np.atleast_1d(row))) + "\n" for row in rows)


def csr_parts(matrix):
    rows, columns = np.nonzero(matrix)
    return {
        "data": matrix[rows, columns],
        "indices": columns,
        "indptr": np.searchsorted(rows, np.arange(len(matrix) + 1)),
        "shape": np.array(matrix.shape),
    }
