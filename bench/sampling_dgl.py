"""DGL's side of sampling.py: sampling_dgl.py dgl FOLDER SETTING HIDDEN...

With a HIDDEN of 0 it only samples. It prints a JSON line for each.
"""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dgl
import dgl.graphbolt as gb
import numpy as np
import torch
import torch.nn.functional as F
from sampling import BATCH, BATCHES, EPOCHS, FANOUTS
from torch import Tensor

Batches = Iterator[tuple[Tensor, Tensor, Callable[[], list[Any]]]]  # inputs, seeds and blocks


def make_loader(edges: Tensor, nodes: int, seeds: Tensor, setting: str) -> Callable[[], Batches]:
    ids = torch.int64 if "int64" in setting else torch.int32
    graph = dgl.graph(tuple(edges), num_nodes=nodes, idtype=ids).formats("csc")
    workers, seeds = torch.get_num_threads() * ("workers" in setting), seeds.to(ids)
    fanouts = list(reversed(FANOUTS))  # DGL lists them from the input on
    if "graphbolt" in setting:
        stored = gb.fused_csc_sampling_graph(*graph.adj_tensors("csc")[:2])
        items = gb.ItemSampler(gb.ItemSet(seeds, names="seeds"), BATCH, shuffle=True)
        pipe = gb.DataLoader(items.sample_neighbor(stored, fanouts), num_workers=workers)
        return lambda: ((b.input_nodes, b.seeds, lambda b=b: b.blocks) for b in pipe)  # type: ignore[misc]
    loader = dgl.dataloading.DataLoader(
        graph,
        seeds,
        dgl.dataloading.NeighborSampler(
            fanouts, fused=ids == torch.int64
        ),  # fused, it is wrong in int32
        batch_size=BATCH,
        shuffle=True,
        num_workers=workers,
        persistent_workers=workers > 0,
    )
    return lambda: ((inputs, seeds, blocks.copy) for inputs, seeds, blocks in loader)


def make_step(x: Tensor, y: Tensor, hidden: int) -> Callable[[Tensor, Tensor, list[Any]], float]:
    widths = [x.shape[1], hidden, hidden, int(y.max()) + 1]
    layers = torch.nn.ModuleList(dgl.nn.SAGEConv(*widths[i : i + 2], "mean") for i in range(3))
    for linear in layers.modules():  # PyG's initial weights, as ours are, so that losses compare
        if isinstance(linear, torch.nn.Linear):
            linear.reset_parameters()
    optimizer = torch.optim.Adam(layers.parameters(), 0.003)

    def step(inputs: Tensor, seeds: Tensor, blocks: list[Any]) -> float:
        h = x.index_select(0, inputs)
        for layer, block in zip(layers, blocks, strict=True):
            h = layer(block, h)
            h = h if layer is layers[-1] else F.dropout(h.relu_(), 0.5)
        loss = F.cross_entropy(h, y[seeds])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def main() -> None:
    warnings.simplefilter("ignore")
    folder, setting = Path(sys.argv[2]), sys.argv[3]
    x, y, edges, mask = (
        torch.from_numpy(np.load(folder / f"{name}.npy"))
        for name in ("x", "y", "edge_index", "train_mask")
    )
    batches = make_loader(edges, len(x), mask.nonzero().flatten(), setting)
    del edges
    for hidden in map(int, sys.argv[4:]):
        step, seconds = make_step(x, y, hidden) if hidden else None, []
        for _ in range(EPOCHS):
            start, loss = time.perf_counter(), 0.0
            for inputs, seeds, blocks in batches():
                loss += step(inputs, seeds, blocks()) / BATCHES if step else 0
                nodes = len(inputs)
            seconds.append(time.perf_counter() - start)
        ms = 1e3 * statistics.median(seconds) / BATCHES
        print(json.dumps({"ms": ms, "loss": loss, "nodes": nodes}))


if __name__ == "__main__":
    main()
