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
from scipy.spatial import KDTree

Arrays = dict[str, Any]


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
    nearest = KDTree(apart).query(apart, range(2, 22))[1]
    return in_space(points, np.stack([nearest.ravel(), np.arange(nearest.size) // 20]))


def sheet(rng: Generator) -> Arrays:
    """A mesh of 128 x 128 points. An edge's features are its vector and its length."""
    grid = np.indices((128, 128)).reshape(2, -1).T
    pairs = KDTree(grid).query_pairs(1.5, output_type="ndarray").T
    edges = both_ways(pairs[:, (grid[pairs[1]] - grid[pairs[0]]).prod(1) >= 0])
    points = grid + rng.uniform(-0.3, 0.3, grid.shape)
    vectors = points[edges[0]] - points[edges[1]]
    features = np.c_[vectors, np.hypot(*vectors.T)].astype(np.float32)
    return in_space(points, edges) | {"edge_attr": features}


def liquid(rng: Generator) -> Arrays:
    """12,000 atoms with some 40 neighbours each. An edge's length is spread over 32 Gaussians."""
    points = rng.uniform(0, 52.07, (12_000, 3))
    edges = both_ways(KDTree(points).query_pairs(5, output_type="ndarray").T)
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


if __name__ == "__main__":
    for make in (point_clouds, sheet, liquid, network, triples, few_nodes):
        path = Path(sys.argv[1]) / f"{make.__name__.replace('_', '-')}.npz"
        if not path.exists():
            np.savez(path, **make(np.random.default_rng(0)))
            print("wrote", path)
