#!/usr/bin/env python3
"""Time models/sage-sampled.lua with PyG's layers, and print one JSON line.

PyG's own loader samples on the host, and needs a compiled extension. Here torch draws each sample
on the device, where the graph and the features stay, and each layer computes only the rows that
the next one reads.
"""

import argparse
import json
import statistics
import time

import torch
import torch.nn.functional as F
from graph_file import read_graph
from torch import Tensor
from torch_geometric.nn import SAGEConv

FANOUTS, WIDTH, BATCH_SIZE = (15, 10, 5), 256, 1024


def draw(start: Tensor, senders: Tensor, seeds: Tensor) -> tuple[Tensor, list[tuple[Tensor, int]]]:
    """The nodes hop by hop, and for each hop the edges so far and the number of their receivers."""
    nodes, expanded, edges, blocks = seeds, 0, [], []
    place = torch.full_like(start, -1)
    place[seeds] = torch.arange(len(seeds), device=seeds.device)
    for fanout in FANOUTS:
        new = nodes[expanded:]
        new = new[start[new + 1] > start[new]].repeat_interleave(fanout)
        turns = torch.rand(len(new), device=new.device) * (start[new + 1] - start[new])
        met = senders[torch.minimum(start[new] + turns.long(), start[new + 1] - 1)]
        expanded, unknown = len(nodes), met[place[met] < 0].unique()
        place[unknown] = torch.arange(expanded, expanded + len(unknown), device=new.device)
        nodes = torch.cat([nodes, unknown])
        edges.append(torch.stack([place[met], place[new]]))
        blocks.append((torch.cat(edges, 1), expanded))
    return nodes, blocks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    torch.manual_seed(0)
    arrays = read_graph(args.graph, 0)
    x, y, ends, mask = (
        torch.from_numpy(arrays[name]).to(args.device)
        for name in ("x", "y", "edge_index", "train_mask")
    )
    senders = ends[0, ends[1].argsort()].long()
    start = F.pad(ends[1].bincount(minlength=len(x)).cumsum(0), (1, 0))
    widths = [x.shape[1], WIDTH, WIDTH, int(y.max()) + 1]
    layers = torch.nn.ModuleList(SAGEConv(*widths[i : i + 2]) for i in range(3)).to(args.device)
    optimizer, seconds = torch.optim.Adam(layers.parameters(), 0.003), []
    examples = mask.nonzero().flatten()
    for _ in range(args.epochs):
        began, total = time.perf_counter(), torch.zeros((), device=args.device)
        for seeds in examples[torch.randperm(len(examples), device=args.device)].split(BATCH_SIZE):
            nodes, blocks = draw(start, senders, seeds)
            h = x[nodes]
            for layer, (edges, receivers) in zip(layers, reversed(blocks), strict=True):
                h = layer((h, h[:receivers]), edges)
                h = h if layer is layers[-1] else F.dropout(h.relu_(), 0.5)
            loss = F.cross_entropy(h, y[seeds])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach() * len(seeds)
        mean_loss = total.item() / len(examples)  # waits for the device
        seconds.append(time.perf_counter() - began)
    print(
        json.dumps({"epoch_ms": 1e3 * statistics.median(seconds[1:] or seconds), "loss": mean_loss})
    )


if __name__ == "__main__":
    main()
