#!/usr/bin/env python3
"""Write checkpoints with torch.save, and the outputs that they give.

make_checkpoints.py pyg|pyg-types|dgl|dgl-options

Each framework trains a small model on one graph. checkpoints_test.py has it in Lua.
"""

import argparse
import datetime
import sys
import types
from pathlib import Path

import numpy as np
import torch
from torch import nn

OUT = Path(__file__).parent / "checkpoints"
rng = np.random.default_rng(0)
X = torch.from_numpy(rng.standard_normal((12, 4)).astype(np.float32))
EDGES = torch.from_numpy(
    np.c_[rng.integers(0, 12, (2, 30)), [np.arange(12), np.roll(range(12), 1)]]
)
EDGES = EDGES[:, EDGES[0] != EDGES[1]]
TYPES, Y = torch.arange(EDGES.shape[1]) % 3, torch.arange(12) % 3


def train(net, forward):
    optimizer = torch.optim.Adam(net.parameters(), 0.05)
    for _ in range(5):
        optimizer.zero_grad()
        nn.functional.cross_entropy(forward(), Y).backward()
        optimizer.step()
    net.eval()
    return optimizer


def with_pyg():
    import torch_geometric.nn as pyg

    layers = {"conv1": pyg.GCNConv(4, 4), "bn": pyg.BatchNorm(4), "conv2": pyg.GATConv(4, 3, 2)}
    net = nn.ModuleDict(layers | {"out": nn.Linear(6, 3)})

    def forward():
        return net.out(net.conv2(net.bn(net.conv1(X, EDGES)).relu(), EDGES))

    optimizer = train(net, forward)
    state, outputs = net.state_dict(), {"pyg": forward()}
    torch.save(state, OUT / "plain.pt")
    torch.save(state, OUT / "protocol-4.pt", pickle_protocol=4)
    torch.save(nn.DataParallel(net).state_dict(keep_vars=True), OUT / "parallel.pt")
    extras = {"optimizer": optimizer.state_dict(), "best": np.float64(0.5), "epoch": 5}
    extras |= {"version": torch.__version__, "folder": Path("runs/1"), "seeds": range(3)}
    checkpoint = extras | {"net": state, "args": argparse.Namespace(rate=0.05)}
    torch.save(checkpoint, OUT / "checkpoint.pt")
    torch.save(checkpoint, OUT / "before-1.6.pt", _use_new_zipfile_serialization=False)
    views = {k: torch.stack([v + 1, v], -1)[..., 1] for k, v in state.items()}
    torch.save(views, OUT / "views.pt")
    torch.save(net.out, OUT / "module.pt")
    exact = {name: value.clone() for name, value in state.items()}
    for name in ("float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"):
        dtype = getattr(torch, name)
        cast = {k: v.to(dtype) if v.is_floating_point() else v for k, v in exact.items()}
        torch.save(cast, OUT / f"{name}.pt")
        net.load_state_dict({name: value.float() for name, value in cast.items()})
        outputs[name] = forward()
    np.savez(OUT / "graph.npz", x=X, edge_index=EDGES, edge_type=TYPES)
    return outputs


def with_pyg_types():
    import torch_geometric.nn as pyg

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = pyg.SAGEConv(4, 3)

        def forward(self, x, edge_index):
            return self.conv(x, edge_index)

    x, edges = {"a": X, "b": -X}, {("a", "to", "b"): EDGES, ("b", "is near", "a"): EDGES.flip(0)}
    attention = {key: pyg.GATConv(4, 3, add_self_loops=False) for key in edges}
    converted = pyg.to_hetero(Net(), (list(x), list(edges)))
    wrapped = nn.ModuleDict({"conv": pyg.HeteroConv(attention)})
    extras = {"day": datetime.date(2020, 1, 2), "args": types.SimpleNamespace(rate=0.1)}
    torch.save(extras | {"model": converted.state_dict()}, OUT / "to-hetero.pt")
    torch.serialization.set_crc32_options(False)
    torch.save(wrapped.state_dict(), OUT / "hetero-conv.pt")
    arrays = {"/".join(key) + "/edge_index": value for key, value in edges.items()}
    np.savez(OUT / "typed-graph.npz", **arrays, **{"a/x": X, "b/x": -X, "b/y": Y})
    return {"to-hetero": converted(x, edges)["b"], "hetero-conv": wrapped.conv(x, edges)["b"]}


def with_dgl_options():
    import dgl

    graph, d, weights = dgl.graph(tuple(EDGES)), dgl.nn, TYPES + 0.5
    net = nn.ModuleList([d.GraphConv(4, 4), d.SGConv(4, 4, 2), d.GATConv(4, 3, 2)])

    def forward():
        return net[2](graph, net[1](graph, net[0](graph, X, edge_weight=weights))).mean(1)

    train(net, forward)
    torch.save(net.state_dict(), OUT / "dgl-options.pt")
    return {"output": forward(), "weights": weights}


def with_dgl():
    import dgl

    graph, d = dgl.graph(tuple(EDGES)), dgl.nn
    net = nn.ModuleList(
        [
            d.GraphConv(4, 4),
            d.SAGEConv(4, 5, "mean"),
            d.GINConv(nn.Sequential(nn.Linear(5, 4), nn.ReLU()), learn_eps=True),
            d.RelGraphConv(4, 4, 3, "basis", 2),
            d.GATConv(4, 2, 2),
            d.GraphConv(4, 3),
        ]
    )

    def forward():
        x = X
        for layer in net:
            x = layer(graph, x, *[TYPES] * isinstance(layer, d.RelGraphConv)).flatten(1)
        return x

    train(net, forward)
    torch.save(net.state_dict(), OUT / "dgl.pt")
    return {"dgl": forward()}


if __name__ == "__main__":
    torch.manual_seed(0)
    OUT.mkdir(exist_ok=True)
    results = globals()["with_" + sys.argv[1].replace("-", "_")]()
    np.savez(OUT / f"{sys.argv[1]}.npz", **{k: v.detach().numpy() for k, v in results.items()})
