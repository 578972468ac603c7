#!/usr/bin/env python3
"""Write those graphs for compare_links.py that are missing: make_link_graphs.py OUT_DIR"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Arrays = dict[str, Any]
GROUPS = 16


def draw(rng: Generator, senders: int, relations: int, receivers: int, count: int) -> NDArray[Any]:
    """A sender and a relation choose a group of receivers, some of which are popular."""
    sender, relation = rng.integers(0, senders, count), rng.integers(0, relations, count)
    place = (receivers // GROUPS * rng.random(count) ** 2).astype(int)
    links = np.stack([sender, relation, place * GROUPS + (sender + relation) % GROUPS], 1)
    return rng.permutation(np.unique(links, axis=0))


def ratings(rng: Generator, users: int, items: int, count: int, part: int) -> Arrays:
    held_out, train = np.split(draw(rng, users, 1, items, count), [count // 5])
    return {
        "user/likes/item/edge_index": train[:, ::2].T,
        "user/num_nodes": users,
        "item/num_nodes": items,
        "held_out_links": np.insert(held_out, 0, part, 1),
    }


def facts(rng: Generator, nodes: int, relations: int, count: int) -> Arrays:
    held_out, train = np.split(draw(rng, nodes, relations, nodes, count), [400])
    return {
        "edge_index": train[:, ::2].T,
        "edge_type": train[:, 1],
        "num_nodes": nodes,
        "held_out_links": np.insert(held_out, 0, 1 + np.arange(400) % 2, 1),
    }


def pairs(rng: Generator, nodes: int, count: int) -> Arrays:
    return {"edge_index": rng.integers(0, nodes, (2, count)), "num_nodes": nodes}


def two_seeds(rng: Generator) -> Arrays:
    masks = {"train_mask": np.arange(6) < 2, "test_mask": np.arange(6) >= 2}
    return pairs(rng, 6, 1) | masks | {"y": rng.standard_normal((6, 8), np.float32)}


GRAPHS: dict[str, Callable[[Generator], Arrays]] = {
    "few-ratings": lambda rng: ratings(rng, 1900, 4500, 55_000, 2),
    "ratings": lambda rng: ratings(rng, 30_000, 41_000, 1_000_000, 1),
    "few-facts": lambda rng: facts(rng, 135, 46, 6000),
    "facts": lambda rng: facts(rng, 14_541, 237, 12_000),
    "pairs-200k": lambda rng: pairs(rng, 200_000, 1_000_000),
    "pairs-2m": lambda rng: pairs(rng, 2_000_000, 1_000_000),
    "two-seeds": two_seeds,
}

if __name__ == "__main__":
    for name, make in GRAPHS.items():
        if not (path := Path(sys.argv[1]) / f"{name}.npz").exists():
            np.savez(path, **make(np.random.default_rng(0)))
