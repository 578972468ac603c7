#!/usr/bin/env python3
"""Train a model of models/ in PyG, with the same settings, and print its mean test accuracy.

accuracy.py MODEL GRAPH.npz [--runs 20]

GRAPH.npz is as `gnnrun convert` writes it. If it has several splits, the runs take them in turn.
"""

import argparse
import json
import statistics
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from graph_file import read_graph
from torch import Tensor
from torch.nn import Linear, ModuleList
from torch_geometric import nn
from train import drop

Forward = Callable[[Tensor, Tensor, bool], Tensor]


def gat(features: int, classes: int) -> tuple[ModuleList, Forward]:
    net = ModuleList(
        [nn.GATConv(features, 8, 8, dropout=0.6), nn.GATConv(64, classes, dropout=0.6)]
    )

    def forward(x: Tensor, edges: Tensor, training: bool) -> Tensor:
        hidden = F.elu(net[0](drop(x, 0.6, training), edges))
        return net[1](drop(hidden, 0.6, training), edges)

    return net, forward


def agnn(features: int, classes: int) -> tuple[ModuleList, Forward]:
    attention = [nn.AGNNConv(requires_grad=False), nn.AGNNConv()]
    net = ModuleList([Linear(features, 16), *attention, Linear(16, classes)])

    def forward(x: Tensor, edges: Tensor, training: bool) -> Tensor:
        hidden = net[2](net[1](net[0](drop(x, 0.5, training)).relu(), edges), edges)
        return net[3](drop(hidden, 0.5, training))

    return net, forward


def appnp(features: int, classes: int) -> tuple[ModuleList, Forward]:
    net = ModuleList([Linear(features, 64), Linear(64, classes), nn.APPNP(10, 0.1, cached=True)])

    def forward(x: Tensor, edges: Tensor, training: bool) -> Tensor:
        hidden = net[0](drop(x, 0.5, training)).relu()
        return net[2](net[1](drop(hidden, 0.5, training)), edges)

    return net, forward


def sgc(features: int, classes: int) -> tuple[ModuleList, Forward]:
    net = ModuleList([nn.SGConv(features, classes, 2, cached=True)])
    return net, lambda x, edges, _: net[0](x.to_dense(), edges)


def residual(
    conv: type[nn.MessagePassing], features: int, classes: int
) -> tuple[ModuleList, Forward]:
    """models/residual.lua, with its defaults."""
    blocks = [
        ModuleList([conv(width, 256), Linear(width, 256), torch.nn.BatchNorm1d(256)])
        for width in (features, 256, 256, 256)
    ]
    net = ModuleList([*blocks, Linear(256, classes)])

    def forward(x: Tensor, edges: Tensor, training: bool) -> Tensor:
        for convolve, skip, normalize in blocks:
            x = F.dropout(normalize(convolve(x, edges) + skip(x)).relu(), 0.7, training)
        return net[-1](x)

    return net, forward


class Settings(NamedTuple):
    build: Callable[[int, int], tuple[ModuleList, Forward]]
    epochs: int
    rate: float
    decay: float
    patience: int | None = None  # with one, the best epoch is that of the lowest loss
    normalizes: bool = True


MODELS = {
    "gat": Settings(gat, 1000, 0.005, 5e-4, patience=100),
    "agnn": Settings(agnn, 1000, 0.01, 5e-4),
    "appnp": Settings(appnp, 200, 0.01, 5e-4),
    "sgc": Settings(sgc, 100, 0.2, 1.3e-5),
    "residual": Settings(partial(residual, nn.GCNConv), 500, 0.01, 5e-4, normalizes=False),
    "residual-gat": Settings(partial(residual, nn.GATConv), 500, 0.01, 5e-4, normalizes=False),
}


def test_accuracy(settings: Settings, data: dict[str, Tensor], run: int) -> float:
    x, y, edges = data["x"], data["y"], data["edge_index"]
    masks = [data[f"{part}_mask"].reshape(len(y), -1) for part in ("train", "val", "test")]
    train, val, test = (mask[:, run % mask.shape[1]] for mask in masks)
    net, forward = settings.build(x.shape[1], int(y.max()) + 1)
    optimizer = torch.optim.Adam(net.parameters(), settings.rate, weight_decay=settings.decay)
    best, best_epoch, accuracy = (-1.0, 0.0), 0, 0.0
    for epoch in range(settings.epochs):
        net.train()
        optimizer.zero_grad()
        F.cross_entropy(forward(x, edges, True)[train], y[train]).backward()
        optimizer.step()
        net.eval()
        with torch.no_grad():
            output = forward(x, edges, False)
        right = (output.argmax(1) == y).float()
        metric = 0 if settings.patience else right[val].mean().item()
        merit = (metric, -F.cross_entropy(output[val], y[val]).item())
        if merit > best:
            best, best_epoch, accuracy = merit, epoch, right[test].mean().item()
        if settings.patience and epoch - best_epoch >= settings.patience:
            break
    return accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("graph")
    parser.add_argument("--runs", type=int, default=20)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    data = {name: torch.from_numpy(array) for name, array in read_graph(args.graph).items()}
    if MODELS[args.model].normalizes:
        data["x"] = F.normalize(data["x"], p=1, dim=1)
    data["x"] = data["x"].to_sparse_csr()
    results = []
    for seed in range(args.runs):
        torch.manual_seed(seed)
        results.append(test_accuracy(MODELS[args.model], data, seed))
        print(f"run {seed}: {results[-1]:.4f}", file=sys.stderr)
    mean, spread = statistics.mean(results), statistics.pstdev(results)
    print(json.dumps({"model": args.model, "test_accuracy": mean, "test_accuracy_std": spread}))


if __name__ == "__main__":
    main()
