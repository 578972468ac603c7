#!/usr/bin/env python3
"""Write those graphs for formulas.lua that are missing: make_edge_graphs.py OUT_DIR

They are generated, and measure only speed and memory.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from make_graphs import generate
from numpy.random import Generator
from numpy.typing import NDArray

Arrays = dict[str, Any]


def tree_of(points: Any, **options: Any) -> Any:
    from scipy.spatial import KDTree  # which the GPU bundle's graphs do without

    return KDTree(points, **options)


def in_space(points: NDArray[Any], edges: NDArray[Any]) -> Arrays:
    """The features are the positions, and the class is the quadrant."""
    x = ((points - points.mean(0)) / points.std(0)).astype(np.float32)
    y = (x[:, :2] > 0) @ [1, 2]
    return {"x": x, "edge_index": edges, "y": y, "train_mask": np.full(len(x), True)}


def both_ways(pairs: NDArray[Any]) -> NDArray[Any]:
    return np.hstack([pairs, pairs[::-1]])


def point_clouds(rng: Generator) -> Arrays:
    """32 clouds of 1,024 points, each of which hears its 20 nearest."""
    points = rng.standard_normal((32 * 1024, 3))
    apart = np.c_[points, np.arange(len(points)) // 1024 * 1000]
    nearest = tree_of(apart).query(apart, range(2, 22))[1]
    return in_space(points, np.stack([nearest.ravel(), np.arange(nearest.size) // 20]))


def sheet(rng: Generator) -> Arrays:
    """A mesh of 128 x 128 points. An edge's features are its vector and its length."""
    grid = np.indices((128, 128)).reshape(2, -1).T
    pairs = tree_of(grid).query_pairs(1.5, output_type="ndarray").T
    edges = both_ways(pairs[:, (grid[pairs[1]] - grid[pairs[0]]).prod(1) >= 0])
    points = grid + rng.uniform(-0.3, 0.3, grid.shape)
    vectors = points[edges[0]] - points[edges[1]]
    features = np.c_[vectors, np.hypot(*vectors.T)].astype(np.float32)
    return in_space(points, edges) | {"edge_attr": features}


def liquid(rng: Generator) -> Arrays:
    """12,000 atoms with some 40 neighbours each. An edge's length is spread over 32 Gaussians."""
    points = rng.uniform(0, 52.07, (12_000, 3))
    edges = both_ways(tree_of(points).query_pairs(5, output_type="ndarray").T)
    lengths = np.linalg.norm(points[edges[0]] - points[edges[1]], axis=1)
    features = np.exp(-10 * np.subtract.outer(lengths, np.linspace(0, 5, 32)) ** 2)
    return in_space(points, edges) | {"edge_attr": features.astype(np.float32)}


def network(rng: Generator) -> Arrays:
    """60,000 nodes with communities and hubs, and 8 features on each edge."""
    graph = generate(60_000, 520_000, 32, 10, 400)
    return graph | {"edge_attr": rng.standard_normal((len(graph["edge_index"][0]), 8), np.float32)}


def triples(rng: Generator) -> Arrays:
    """As large as FB15k-237 with its inverses: 474 relations, whose sizes follow Zipf's law."""
    graph = generate(14_541, 300_000, 64, 10, 200)
    edges, sizes = rng.permutation(graph["edge_index"], axis=1), 1 / np.arange(1, 475)
    types = np.arange(474).repeat(rng.multinomial(len(edges[0]), sizes / sizes.sum()))
    return graph | {"edge_index": edges, "edge_type": types}


def few_nodes(_: Generator) -> Arrays:
    return generate(2_000, 3_000, 16, 4, 100)


def molecules(rng: Generator) -> Arrays:
    """4,000 trees of 10 to 50 atoms, of which the first tells the class."""
    sizes = rng.integers(10, 51, 4_000)
    first, batch = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
    atoms = np.setdiff1d(np.arange(len(batch)), first)
    bonds = np.stack([atoms, rng.integers(np.maximum(atoms - 3, first[batch[atoms]]), atoms)])
    elements, part = rng.integers(0, 37, len(batch)), rng.random(len(sizes))
    return {
        "x": np.eye(37, dtype=np.float32)[elements],
        "edge_index": np.hstack([bonds, bonds[::-1]]),
        "batch": batch,
        "y": elements[first] % 2,
        "train_mask": part < 0.8,
        "test_mask": part >= 0.8,
    }


def seeded(_: Generator) -> Arrays:
    """A graph to sample from, with five batches of training nodes, and none to evaluate."""
    graph = generate(200_000, 2_500_000, 100, 47, 400)
    arrays = {name: graph[name] for name in ("x", "y", "edge_index")}
    return arrays | {"train_mask": np.arange(200_000) % 40 == 0}


MAKERS = (point_clouds, sheet, liquid, network, triples, few_nodes, molecules, seeded)

if __name__ == "__main__":
    for make in MAKERS:
        path = Path(sys.argv[1]) / f"{make.__name__.replace('_', '-')}.npz"
        if not path.exists() and path.stem in (sys.argv[2:] or [path.stem]):
            np.savez(path, **make(np.random.default_rng(0)))
            print("wrote", path)
