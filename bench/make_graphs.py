#!/usr/bin/env python3
"""Write those benchmark graphs that are missing, as .npz: make_graphs.py OUT_DIR [NAME ...]

PyG downloads Cora and Pubmed, with the papers' split. The others are generated. They have
the size and mean degree of well-known graphs, with heavy-tailed degrees, planted communities and
shuffled node ids. They measure speed and memory only: an accuracy on them says nothing about the
originals.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# name: (nodes, undirected edges drawn, features, classes, nodes per community)
SHAPES = {
    "arxiv-like": (169_343, 1_170_000, 128, 40, 400),
    "reddit-like": (58_000, 9_000_000, 602, 41, 1_400),
    "products-like": (1_000_000, 26_000_000, 100, 47, 1_000),
}
DEFAULT = ["arxiv-like", "reddit-like", "pyg-cora", "pyg-pubmed"]
INSIDE_COMMUNITY = 0.8


def generate(
    nodes: int, edges: int, features: int, classes: int, community_size: int, seed: int = 0
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    weight = np.minimum(rng.pareto(2.0, nodes) + 1.0, 300.0)
    bounds = np.concatenate([[0.0], np.cumsum(weight)])

    def draw(low: Any, high: Any) -> NDArray[np.int64]:
        picks = np.searchsorted(bounds, rng.uniform(low, high, edges), side="right")
        return np.minimum(picks - 1, nodes - 1)

    src = draw(0.0, bounds[-1])
    first = src // community_size * community_size
    last = np.minimum(first + community_size, nodes)
    inside = rng.random(edges) < INSIDE_COMMUNITY
    dst = draw(np.where(inside, bounds[first], 0.0), np.where(inside, bounds[last], bounds[-1]))

    new_id = rng.permutation(nodes)
    src, dst = new_id[src[src != dst]], new_id[dst[src != dst]]
    # np.unique hashes in newer NumPy, which takes minutes at this size.
    keys = np.sort(np.concatenate([src * nodes + dst, dst * nodes + src]))
    keys = keys[np.diff(keys, prepend=-1) != 0]

    y = np.empty(nodes, np.int64)
    y[new_id] = np.arange(nodes) // community_size % classes
    centres = 0.15 * rng.standard_normal((classes, features), np.float32)
    part = rng.random(nodes)
    return {
        "x": centres[y] + rng.standard_normal((nodes, features), np.float32),
        "edge_index": np.stack([keys // nodes, keys % nodes]),
        "y": y,
        "train_mask": part < 0.55,
        "val_mask": (part >= 0.55) & (part < 0.7),
        "test_mask": part >= 0.7,
    }


def planetoid(name: str, folder: Path) -> dict[str, Any]:
    from torch_geometric.datasets import Planetoid

    return {key: value.numpy() for key, value in Planetoid(str(folder), name)[0]}


def main() -> None:
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or DEFAULT:
        if (path := out / f"{name}.npz").exists():
            continue
        if name in SHAPES:
            np.savez(path, **generate(*SHAPES[name]))
        else:
            np.savez_compressed(path, **planetoid(name.removeprefix("pyg-"), out / "planetoid"))
        print("wrote", path)


if __name__ == "__main__":
    main()
