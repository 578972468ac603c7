"""Datasets for the tests of ranks and partitions."""

import json
from pathlib import Path

import numpy as np
from harness import CITES, WRITES, WRITTEN, gnnrun


def clustered(nodes=240, directed=False, seed=0):
    """Six clusters, with edges between them, a hub, loops, repeats and nodes without edges."""
    rng = np.random.default_rng(seed)
    y = np.arange(nodes) % 3
    senders = rng.integers(0, nodes - 6, 4 * nodes)
    inside = rng.integers(0, nodes // 6 - 1, len(senders)) * 6 + senders % 6
    receivers = np.where(rng.random(len(senders)) < 0.9, inside, rng.permutation(senders))
    senders[:40] = 5
    edges = np.stack([senders, receivers])
    role = rng.random(nodes)
    return {
        "x": (rng.standard_normal((nodes, 12)) + np.eye(3, 12)[y]).astype(np.float32),
        "y": y,
        "edge_index": edges if directed else np.concatenate([edges, edges[::-1]], axis=1),
        "train_mask": role < 0.2,
        "val_mask": (role >= 0.2) & (role < 0.6),
        "test_mask": role >= 0.6,
    }


def with_attributes(data):
    rng, count = np.random.default_rng(1), data["edge_index"].shape[1]
    return data | {
        "edge_weight": (rng.random(count) + 0.5).astype(np.float32),
        "edge_attr": rng.random((count, 2)).astype(np.float32),
        "edge_type": rng.integers(0, 3, count),
        "edge_mask": rng.random(count) < 0.7,
        "edge_prob": rng.random(count).astype(np.float32),
    }


def with_sparse_features(data):
    x = np.random.default_rng(2).random((len(data["x"]), 200))
    return data | {"x": (x * (x < 0.03) * 30).astype(np.float32)}


def masked_typed():
    """Authors' edges to papers have no mask."""
    rng, sizes = np.random.default_rng(3), {"author": 70, "paper": 90}
    data = {f"{t}/x": rng.standard_normal((n, 4)).astype(np.float32) for t, n in sizes.items()}
    data |= {"paper/y": np.arange(90) % 3, "paper/train_mask": np.arange(90) % 4 == 1}
    for name in (CITES, WRITTEN, WRITES):
        ends = [rng.integers(0, sizes[end], 400) for end in name.split("/")[::2]]
        data[f"{name}/edge_index"] = np.stack(ends)
        if name != WRITES:
            data[f"{name}/edge_mask"] = rng.random(400) < 0.6
    return data


def partition(data, parts, *arguments, folder="parts"):
    """Returns the command's report. The whole is left as data.npz."""
    np.savez("data.npz", **data)
    command = ("partition", "data.npz", "--parts", parts, "--output", folder, "--json")
    return json.loads(gnnrun(*command, *arguments).stdout)


def part_of_node(folder="parts"):
    return np.load(Path(folder, "gnnrun-partition.npz"))["part_of_node"]
