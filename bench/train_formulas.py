#!/usr/bin/env python3
"""Train a model of formulas.lua in a peer, from gnnrun's weights, and print a JSON line.

    train_formulas.py torch|dgl FORMULA GRAPH.npz WEIGHTS.safetensors DEPTH EPOCHS [DEVICE]

`torch` gathers and scatters as PyG's MessagePassing does. `dgl` uses DGL's fused operators.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


class Graph:
    def __init__(self, arrays: dict[str, Tensor]) -> None:
        self.arrays, self.nodes = arrays, len(arrays["x"])
        self.src, self.dst = arrays["edge_index"]
        self.degree = self.dst.bincount(minlength=self.nodes).float().unsqueeze(1)

    def sent(self, x: Tensor) -> Tensor:
        return x.index_select(0, self.src)

    def own(self, x: Tensor) -> Tensor:
        return x.index_select(0, self.dst)

    def add_ends(self, of_senders: Tensor, of_receivers: Tensor) -> Tensor:
        return self.sent(of_senders) + self.own(of_receivers)

    def reduce(self, kind: str, messages: Tensor) -> Tensor:
        empty = torch.zeros(self.nodes, messages.shape[1])
        places = self.dst.unsqueeze(1).expand_as(messages)
        if kind == "sum":
            return empty.scatter_add(0, places, messages)
        return empty.scatter_reduce(0, places, messages, f"a{kind}", include_self=False)

    def sum_scaled(self, x: Tensor, scales: Tensor) -> Tensor:
        return self.reduce("sum", self.sent(x) * scales)

    def averaged(self, sums: Tensor) -> Tensor:
        return sums / self.degree.clamp(min=1)


class DglGraph(Graph):
    def __init__(self, arrays: dict[str, Tensor]) -> None:
        import dgl

        super().__init__(arrays)
        self.ops, self.graph = dgl.ops, dgl.graph((self.src, self.dst), num_nodes=self.nodes).int()

    def add_ends(self, of_senders: Tensor, of_receivers: Tensor) -> Tensor:
        return self.ops.u_add_v(self.graph, of_senders, of_receivers)

    def reduce(self, kind: str, messages: Tensor) -> Tensor:
        reduced = getattr(self.ops, f"copy_e_{kind}")(self.graph, messages)
        return reduced if kind == "sum" else reduced.masked_fill(self.degree == 0, 0)

    def sum_scaled(self, x: Tensor, scales: Tensor) -> Tensor:
        return self.ops.u_mul_e_sum(self.graph, x, scales)


class Scope:
    """The weights under one prefix."""

    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        self.weights, self.prefix = weights, prefix

    def __getitem__(self, name: str) -> Tensor:
        return self.weights[self.prefix + name]

    def dense(self, name: str, rows: Tensor) -> Tensor:
        return F.linear(rows, self[f"{name}.weight"], self[f"{name}.bias"])

    def network(self, name: str, rows: Tensor) -> Tensor:
        return self.dense(f"{name}.out", self.dense(f"{name}.in", rows).relu())

    def normed_network(self, name: str, rows: Tensor) -> Tensor:
        scale, bias = self[f"{name}.norm.weight"], self[f"{name}.norm.bias"]
        return F.layer_norm(self.network(name, rows), scale.shape, scale, bias)


def gated(p: Scope, g: Graph, x: Tensor) -> Tensor:
    gate = g.add_ends(p.dense("query", x), p.dense("key", x)).sigmoid()
    return F.relu(p.dense("skip", x) + g.averaged(g.sum_scaled(p.dense("value", x), gate)))


def gine(p: Scope, g: Graph, x: Tensor) -> Tensor:
    received = g.reduce("sum", F.relu(g.sent(x) + p.dense("edge", g.arrays["edge_attr"])))
    return F.relu(p.normed_network("update", x + received))


def edge_conv(p: Scope, g: Graph, x: Tensor) -> Tensor:
    own = g.own(x)
    return F.relu(g.reduce("max", p.network("message", torch.hstack([own, g.sent(x) - own]))))


def pna(p: Scope, g: Graph, x: Tensor) -> Tensor:
    message = p.dense("message", torch.hstack([g.own(x), g.sent(x)]))
    mean, squares = (g.averaged(g.reduce("sum", m)) for m in (message, message * message))
    deviation = (F.relu(squares - mean * mean) + 1e-3).sqrt()
    summary = torch.hstack([mean, g.reduce("min", message), g.reduce("max", message), deviation])
    return F.relu(p.dense("update", torch.hstack([x, summary, summary * (g.degree.log1p() / 3)])))


def continuous_filter(p: Scope, g: Graph, x: Tensor) -> Tensor:
    scales = p.dense("filter.out", F.silu(p.dense("filter.in", g.arrays["edge_attr"])))
    return x + p.dense("update", F.silu(g.sum_scaled(p.dense("value", x), scales)))


def relational(p: Scope, g: Graph, x: Tensor) -> Tensor:
    """The edges are sorted by type, so each type takes one product."""
    matrices = p["conv.weight"].unbind()
    pieces = g.sent(x).split(g.arrays["edge_type"].bincount(minlength=len(matrices)).tolist())
    messages = torch.vstack(list(map(torch.matmul, pieces, matrices)))
    return F.relu(x @ p["conv.root"] + g.reduce("sum", messages))


def mesh(p: Scope, g: Graph, x: Tensor) -> Tensor:
    state = p.dense("edge", g.arrays["edge_attr"])
    for step in range(4):
        ends = torch.hstack([g.sent(x), g.own(x), state])
        state = state + p.normed_network(f"message{step}", ends)
        x = x + p.normed_network(f"update{step}", torch.hstack([x, g.reduce("sum", state)]))
    return x


def wide(p: Scope, g: Graph, x: Tensor) -> Tensor:
    return F.relu(x + p.dense("update", g.averaged(g.reduce("sum", g.sent(x)))))


LAYERS: dict[str, Callable[[Scope, Graph, Tensor], Tensor]] = {
    "gated": gated,
    "gine": gine,
    "edge-conv": edge_conv,
    "pna": pna,
    "filter": continuous_filter,
    "relational": relational,
    "mesh": mesh,
    "wide": wide,
}


def read_weights(path: str) -> dict[str, Tensor]:
    """DGL's environment has no safetensors, and these files hold only float32."""
    raw = Path(path).read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    weights = {}
    for name, entry in json.loads(raw[8:start]).items():
        if name != "__metadata__":
            first, end = entry["data_offsets"]
            values = np.frombuffer(raw, "<f4", (end - first) // 4, start + first)
            weights[name] = torch.tensor(values.reshape(entry["shape"]), requires_grad=True)
    return weights


def main(
    peer: str, formula: str, graph: str, saved: str, depth: str, epochs: str, device: str = "cpu"
) -> None:
    torch.set_default_device(device)
    arrays = {name: torch.as_tensor(array) for name, array in np.load(graph).items()}
    g, weights = (DglGraph if peer == "dgl" else Graph)(arrays), read_weights(saved)
    optimizer, whole = torch.optim.Adam(weights.values(), 0.001), Scope(weights, "")
    rows, losses, seconds = arrays["train_mask"].nonzero().flatten(), [], []
    for _ in range(int(epochs)):
        start = time.perf_counter()
        optimizer.zero_grad()
        x = whole.dense("0", arrays["x"])
        for position in range(1, int(depth) + 1):
            x = LAYERS[formula](Scope(weights, f"{position}."), g, x)
        loss = F.cross_entropy(whole.dense(str(int(depth) + 1), x)[rows], arrays["y"][rows])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
    ms = 1000 * statistics.median(seconds[1:])
    print(json.dumps({"peer": peer, "epoch_ms": ms, "first_loss": losses[0], "loss": losses[-1]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
