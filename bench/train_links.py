#!/usr/bin/env python3
"""Time the peers' forms of the shipped models of links, and print one JSON line.

    train_links.py JOB GRAPH.npz [--epochs N] [--batch-size N] [--weights FILE]

The graph is as `gnnrun convert` writes it.
"""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor
from torch_geometric.nn import GCNConv, LGConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import negative_sampling, to_torch_csr_tensor

Arrays = dict[str, Tensor]
Figures = dict[str, float]
TOP, USERS_AT_ONCE = 20, 1024


def time_epochs(epoch: Callable[[], float], count: int) -> Figures:
    seconds, loss = [], 0.0
    for _ in range(count):
        start = time.perf_counter()
        loss = epoch()
        seconds.append(time.perf_counter() - start)
    return {"epoch_ms": 1000 * statistics.median(seconds), "loss": loss}


def step(optimizer: torch.optim.Optimizer, loss: Tensor) -> float:
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.step()
    return loss.item()


def normalized(ends: Tensor, nodes: int, add_self_loops: bool) -> Tensor:
    """Once, as a sparse matrix, which is PyG's fastest form on a CPU."""
    ends, weights = gcn_norm(ends, None, nodes, add_self_loops=add_self_loops)
    return to_torch_csr_tensor(ends, weights, nodes)


def ratings_in(arrays: Arrays) -> tuple[Tensor, Tensor, int, int]:
    """The training links, those of the last part, and the numbers of users and of items."""
    name = next(name for name in arrays if name.endswith("/edge_index"))
    users, items = (int(arrays[f"{end}/num_nodes"]) for end in name.split("/")[:3:2])
    held_out = arrays["held_out_links"]
    return arrays[name], held_out[held_out[:, 0] == held_out[:, 0].max()][:, 1::2].T, users, items


def recall(users: Tensor, items: Tensor, known: Tensor, tested: Tensor) -> float:
    known = known[:, known[0].argsort()]
    starts = torch.searchsorted(known[0].contiguous(), torch.arange(len(users) + USERS_AT_ONCE))
    tops = []
    for first in range(0, len(users), USERS_AT_ONCE):
        scores = users[first : first + USERS_AT_ONCE] @ items.T
        own = known[:, starts[first] : starts[first + USERS_AT_ONCE]]
        scores[own[0] - first, own[1]] = -torch.inf
        tops.append(scores.topk(TOP).indices)
    found = (torch.cat(tops)[tested[0]] == tested[1, :, None]).any(1)
    counts = torch.bincount(tested[0], minlength=len(users))
    return float((found / counts[tested[0]]).sum() / (counts > 0).sum())


def lightgcn(arrays: Arrays, args: argparse.Namespace) -> Figures:
    """With the last 5% of a shuffle left out, as gnnrun leaves them out to validate."""
    known, tested, users, items = ratings_in(arrays)
    links = known[:, torch.randperm(known.shape[1])[known.shape[1] // 20 :]]
    ends = links + torch.tensor([[0], [users]])
    adjacency = normalized(torch.cat([ends, ends.flip(0)], 1), users + items, False)
    table, convolve = torch.nn.Parameter(0.1 * torch.randn(users + items, 64)), LGConv(False)
    optimizer = torch.optim.Adam([table], 0.005, fused=True)
    keys = (ends[0] * (users + items) + ends[1]).sort().values

    def embed() -> Tensor:
        layers: list[Tensor] = [table]
        for _ in range(3):
            layers.append(convolve(layers[-1], adjacency))
        return (layers[0] + layers[1] + layers[2] + layers[3]) / 4

    def draw_negatives(askers: Tensor) -> Tensor:
        drawn = users + torch.randint(items, askers.shape)
        for _ in range(3):
            own = askers * (users + items) + drawn
            is_link = keys[torch.searchsorted(keys, own).clamp(max=len(keys) - 1)] == own
            drawn[is_link] = users + torch.randint(items, (int(is_link.sum()),))
        return drawn

    def epoch() -> float:
        losses = []
        for batch in torch.randperm(ends.shape[1]).chunk(4):
            (user, liked), x, sizes = ends[:, batch], embed(), table.square().sum(1)
            other = draw_negatives(user)
            excess = (x[user] * (x[other] - x[liked])).sum(1)
            penalty = (sizes[user] + (sizes[liked] + sizes[other]) / 2).mean()
            losses.append(step(optimizer, F.softplus(excess).mean() + 1e-4 * penalty))
        return statistics.mean(losses)

    figures = time_epochs(epoch, args.epochs)
    x = embed().detach()
    return figures | {"test_metric": recall(x[:users], x[users:], known, tested)}


def knowledge(arrays: Arrays, args: argparse.Namespace) -> Figures:
    """ComplEx with reverse relations, dropout, the N3 penalty and a softmax over all nodes."""
    (heads, tails), types = arrays["edge_index"], arrays["edge_type"]
    count = int(types.max()) + 1
    triples = torch.cat(
        [torch.stack([heads, types, tails]), torch.stack([tails, types + count, heads])], 1
    )
    nodes, relations = (
        torch.nn.Parameter(0.1 * torch.randn(rows, 400))
        for rows in (int(arrays["num_nodes"]), 2 * count)
    )
    optimizer = torch.optim.Adam([nodes, relations], 0.005, fused=True)

    def epoch() -> float:
        total = 0.0
        for batch in torch.randperm(triples.shape[1]).split(args.batch_size):
            own = triples[:, batch]
            head, tail = F.embedding(own[::2], nodes)
            relation = F.embedding(own[1], relations)
            (a, b), (c, d) = (F.dropout(x, 0.2).chunk(2, 1) for x in (head, relation))
            scores = torch.cat([a * c - b * d, a * d + b * c], 1) @ nodes.T
            cubes = (head.abs() ** 3 + relation.abs() ** 3 + tail.abs() ** 3).sum(1).mean()
            total += len(batch) * step(optimizer, F.cross_entropy(scores, own[2]) + 0.005 * cubes)
        return total / triples.shape[1]

    return time_epochs(epoch, args.epochs)


def ranking(arrays: Arrays, args: argparse.Namespace) -> Figures:
    known, tested, _, _ = ratings_in(arrays)
    weights = load_file(args.weights)
    users, items = weights["0.user.weight"], weights["0.item.weight"]
    figures = time_epochs(lambda: recall(users, items, known, tested), args.epochs)
    return {"epoch_ms": figures["epoch_ms"], "test_metric": figures["loss"]}


def link(arrays: Arrays, args: argparse.Namespace) -> Figures:
    """One step on the whole graph, as in PyG's own example."""
    ends, nodes = arrays["edge_index"], int(arrays["edge_index"].max()) + 1
    links = ends[:, ends[0] < ends[1]]
    links = links[:, torch.randperm(links.shape[1])[: int(0.85 * links.shape[1])]]
    both_ways = torch.cat([links, links.flip(0)], 1)
    adjacency, x = normalized(both_ways, nodes, True), torch.randn(nodes, 64)
    first, second = GCNConv(64, 128, normalize=False), GCNConv(128, 64, normalize=False)
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.005, fused=True)

    def epoch() -> float:
        pairs = torch.cat([links, negative_sampling(both_ways, nodes, links.shape[1])], 1)
        z = second(first(x, adjacency).relu(), adjacency)
        scores = (z.index_select(0, pairs[0]) * z.index_select(0, pairs[1])).sum(1)
        labels = (torch.arange(len(scores)) < links.shape[1]).float()
        return step(optimizer, F.binary_cross_entropy_with_logits(scores, labels))

    return time_epochs(epoch, args.epochs)


def sparse_adam(arrays: Arrays, args: argparse.Namespace) -> Figures:
    """How far gnnrun's weights are from torch's, in the nearest order of two seeds in 3 epochs."""
    first, last = (
        load_file(f"{args.weights}/{n}.safetensors")["0.weight"] for n in ("first", "last")
    )

    def difference(order: tuple[tuple[int, int], ...]) -> float:
        table = torch.nn.Parameter(first.clone())
        optimizer = torch.optim.SparseAdam([table], 0.1, eps=1e-30)
        for node in torch.tensor(order).view(-1, 1):
            step(optimizer, F.mse_loss(F.embedding(node, table, sparse=True), arrays["y"][node]))
        return float((table.detach() - last).abs().max())

    return {"difference": min(map(difference, itertools.product([(0, 1), (1, 0)], repeat=3)))}


def main() -> None:
    jobs = {job.__name__: job for job in (lightgcn, knowledge, ranking, link, sparse_adam)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("graph")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--weights")
    args = parser.parse_args()
    torch.manual_seed(0)
    stored = np.load(args.graph)
    numbers = {name: stored[name] for name in stored if stored[name].dtype.kind in "if"}
    arrays = {
        k: torch.from_numpy(a.astype(int) if a.dtype.kind == "i" else a) for k, a in numbers.items()
    }
    print(json.dumps(jobs[args.job](arrays, args)))


if __name__ == "__main__":
    main()
