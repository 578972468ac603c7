"""What the tests of saved models share: tables as a user has them, training once, predicting."""

import csv
import json
import zlib
from pathlib import Path

import numpy as np
from harness import ON, figures, gnnrun, run

MLP = "gnn.linear(32), gnn.relu, gnn.linear(gnn.classes)"
SAGE = "gnn.sage(8), gnn.relu, gnn.sage(gnn.classes)"
COLOURS = np.array(["blue", "green", "red"])
MODEL = "w.safetensors"


def write_table(path, columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def folder(name, /, edges=None, **columns):
    """Its nodes are n0, n1 and so on unless `id` says otherwise, and in a ring without `edges`."""
    ids = list(columns.pop("id", [f"n{i}" for i in range(len(next(iter(columns.values()))))]))
    write_table(f"{name}/nodes.csv", {"id": ids, **columns})
    write_table(f"{name}/edges.csv", edges or {"source": ids, "target": ids[1:] + ids[:1]})
    return name


def roles(data, *arguments):
    """Each column's role, or why it has none."""
    columns = json.loads(gnnrun("info", data, "--json", *arguments).stdout)["columns"]
    return {column["name"]: column.get("reason", column["role"]) for column in columns}


def colours(count=150, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(0, 3, count)
    p, q, r = (3 * np.eye(3)[kind] + 0.3 * rng.standard_normal((count, 3))).T
    return {"p": p, "q": q, "r": r, "label": COLOURS[kind]}


def noise(count=300):
    """Its labels can only be memorized, so an honest score is near a half."""
    rng = np.random.default_rng(0)
    return {f"f{i}": rng.standard_normal(count) for i in range(40)} | {
        "label": rng.integers(0, 2, count)
    }


def rows_of(columns, which):
    return {name: np.asarray(column)[which] for name, column in columns.items()}


def without(columns, *names):
    return {name: column for name, column in columns.items() if name not in names}


def train(layers, data, *arguments):
    """Writes the model, and its output on this data as first.npy."""
    return figures(layers, data, "--save", MODEL, "--output", "first.npy", *ON, *arguments)


def load(layers, data, *arguments, **options):
    return run(layers, data, "--load", MODEL, "--epochs", 0, *ON, *arguments, **options)


def output(layers, data, *arguments):
    load(layers, data, "--output", "out.npy", *arguments)
    return np.load("out.npy")


def predict(data, *arguments, to="out.csv", **options):
    return gnnrun("predict", MODEL, "--dataset", data, "--output", to, *ON, *arguments, **options)


def predictions(data, *arguments):
    predict(data, *arguments)
    with open("out.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def raw_predictions(data, *arguments):
    predict(data, *arguments, to="out.npy")
    return np.load("out.npy")


def metadata(path=MODEL):
    raw = Path(path).read_bytes()
    return json.loads(raw[8 : 8 + int.from_bytes(raw[:8], "little")])["__metadata__"]


def edit_metadata(change, is_checksummed=True):
    raw = Path(MODEL).read_bytes()
    end = 8 + int.from_bytes(raw[:8], "little")
    header = json.loads(raw[8:end])
    texts = header["__metadata__"]
    change(texts)
    if is_checksummed:
        keys = ("gnnrun_schema", "gnnrun_ids", "gnnrun_examples")
        checksum = zlib.crc32("".join(texts.get(key, "") for key in keys).encode())
        texts["gnnrun_schema_crc32"] = str(checksum)
    text = json.dumps(header).encode()
    Path(MODEL).write_bytes(len(text).to_bytes(8, "little") + text + raw[end:])


def edit_schema(change):
    def in_json(texts):
        change(schema := json.loads(texts["gnnrun_schema"]))
        texts["gnnrun_schema"] = json.dumps(schema)

    edit_metadata(in_json)
