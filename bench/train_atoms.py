#!/usr/bin/env python3
"""Time PyTorch's form of models/schnet.lua or painn.lua on gnnrun's weights, and print a JSON line.

    train_atoms.py eager|compiled MODEL.safetensors forces ATOMS.npz THREADS STEPS
    train_atoms.py eager|compiled MODEL.safetensors train FRAMES.npz BATCH_SIZE EPOCHS

Its neighbours are found beforehand and are not timed, unlike gnnrun's in a simulation.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file
from scipy.spatial import cKDTree
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

Weights = dict[str, Tensor]
RADIUS = 5.0


def dense(w: Weights, name: str, x: Tensor) -> Tensor:
    return F.linear(x, w[f"{name}.weight"], w[f"{name}.bias"])


def add_up(messages: Tensor, places: Tensor, count: int) -> Tensor:
    return messages.new_zeros(count, *messages.shape[1:]).index_add(0, places, messages)


def schnet(w: Weights, z: Tensor, edges: Tensor, vectors: Tensor) -> Tensor:
    def two_layers(name: str, x: Tensor) -> Tensor:
        return dense(w, f"{name}.1", F.softplus(dense(w, f"{name}.0", x)) - math.log(2))

    x, distance = w["embedding"][z], vectors.norm(dim=1, keepdim=True)
    basis = torch.exp(-0.125 * (distance * (24 / RADIUS) - torch.arange(25)) ** 2)
    cutoff = 0.5 * torch.cos(distance * (math.pi / RADIUS)) + 0.5
    for i in range(6):
        name = f"interactions.{i}"
        sent = F.linear(x, w[f"{name}.send.weight"]).index_select(0, edges[0])
        messages = sent * (two_layers(f"{name}.filter", basis) * cutoff)
        x = x + two_layers(f"{name}.update", add_up(messages, edges[1], len(x)))
    return two_layers("readout", x)


def join_parts(w: Weights) -> Weights:
    """PyTorch is quicker with one wide product than with three narrow ones."""
    groups = {f"messages.{i}": ("scalars", "along", "carried") for i in range(3)}
    groups |= {f"updates.{i}": ("shift", "scale", "gate") for i in range(3)}
    for name, parts in groups.items():
        for kind in ("weight", "bias", "filter"):
            found = [w.pop(key) for part in parts if (key := f"{name}.{part}.{kind}") in w]
            w |= {f"{name}.parts.{kind}": torch.cat(found)} if found else {}
        if f"{name}.u" in w:
            w[f"{name}.uw"] = torch.cat([w.pop(f"{name}.u"), w.pop(f"{name}.w")])
    return w


def painn(w: Weights, z: Tensor, edges: Tensor, vectors: Tensor) -> Tensor:
    s, distance = w["embedding"][z], vectors.norm(dim=1, keepdim=True)
    cutoff = 0.5 * torch.cos(distance * (math.pi / RADIUS)) + 0.5
    waves = torch.sin(distance * (torch.arange(1, 11) * (math.pi / RADIUS)))
    basis, direction = torch.cat([waves * (cutoff / distance), cutoff], 1), vectors / distance
    count, width = s.shape
    v = s.new_zeros(count, 3, width)
    for i in range(3):
        name = f"messages.{i}"
        sent = dense(w, f"{name}.parts", F.silu(dense(w, f"{name}.inner", s)))
        filters = F.linear(basis, w[f"{name}.parts.filter"])
        parts = (sent.index_select(0, edges[0]) * filters).split(width, 1)
        moved = parts[1][:, None] * direction[:, :, None]
        moved = moved + parts[2][:, None] * v.index_select(0, edges[0]) if i else moved
        s, v = s + add_up(parts[0], edges[1], count), v + add_up(moved, edges[1], count)
        name = f"updates.{i}"
        u, other = F.linear(v, w[f"{name}.uw"]).split(width, 2)
        both = torch.cat([s, ((other * other).sum(1) + 1e-8).sqrt()], 1)
        parts = dense(w, f"{name}.parts", F.silu(dense(w, f"{name}.inner", both))).split(width, 1)
        s = s + parts[0] + parts[1] * (u * other).sum(1)
        v = v + parts[2][:, None] * u if i < 2 else v
    return dense(w, "readout.1", F.silu(dense(w, "readout.0", s)))


def neighbours(positions: np.ndarray, side: float) -> tuple[Tensor, Tensor]:
    tree = cKDTree(positions % side, boxsize=side) if side else cKDTree(positions)
    pairs = tree.query_pairs(RADIUS, output_type="ndarray")
    edges = np.concatenate([pairs, pairs[:, ::-1]]).T
    edges = edges[:, np.lexsort(edges)]
    vectors = positions[edges[0]] - positions[edges[1]]
    vectors -= side * np.round(vectors / side) if side else 0
    return torch.from_numpy(edges.copy()), torch.from_numpy(vectors).float()


class Field:
    def __init__(self, path: str, is_compiled: bool, is_trained: bool) -> None:
        stored = load_file(path)
        with safe_open(path, "pt") as file:
            self.targets = json.loads(file.metadata()["gnnrun_schema"])["targets"]
        self.model = painn if "painn.embedding" in stored else schnet
        self.weights = join_parts({k.split(".", 1)[1]: v.clone() for k, v in stored.items()})
        self.is_compiled, self.is_trained = is_compiled, is_trained
        self.compiled: dict[int, Callable[..., tuple[Tensor, Tensor]]] = {}
        for weight in self.weights.values():
            weight.requires_grad_(is_trained)

    def compute(self, w: Weights, z: Tensor, edges: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        v = v.detach().requires_grad_()
        energies = self.model(w, z, edges, v) * self.targets["scales"][0]
        (pull,) = torch.autograd.grad(energies.sum(), v, create_graph=self.is_trained)
        return energies, add_up(pull, edges[1], len(z)) - add_up(pull, edges[0], len(z))

    def __call__(self, z: Tensor, edges: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The compiler takes a gradient only once it is traced. It gets each size on its own."""
        given = (self.weights, z, edges, vectors)
        if not self.is_compiled:
            return self.compute(*given)
        if len(vectors) not in self.compiled:
            traced = make_fx(lambda w, z, edges, v: self.compute(w, z, edges, v))(*given)
            for node in traced.graph.nodes:  # which would cut the second derivatives
                if node.target is torch.ops.aten.detach.default:
                    node.replace_all_uses_with(node.args[0])
            traced.recompile()
            self.compiled[len(vectors)] = torch.compile(traced, dynamic=False)
        return self.compiled[len(vectors)](*given)


def median_ms(work: Callable[[], object], count: int) -> float:
    seconds = []
    for _ in range(count + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[1:])


def time_forces(field: Field, data: dict[str, np.ndarray], threads: int, steps: int) -> object:
    torch.set_num_threads(threads)
    given = (torch.from_numpy(data["z"]), *neighbours(data["pos"], float(data["side"])))
    return {"ms": median_ms(lambda: field(*given), steps), "forces": field(*given)[1].tolist()}


def time_training(field: Field, data: dict[str, np.ndarray], size: int, epochs: int) -> object:
    """The batches are made beforehand. The rate is so low that the loss does not move."""
    frames, atoms = len(data["y"]), len(data["z"]) // len(data["y"])
    references = dict(
        zip(field.targets["elements"], field.targets["reference_energies"], strict=True)
    )
    offset = sum(references[{1: "H", 6: "C", 8: "O"}[z]] for z in data["z"][:atoms])
    batches = []
    for first in range(0, frames, size):
        rows = slice(first * atoms, (first + size) * atoms)
        apart = data["pos"][rows] + 100.0 * (data["batch"][rows, None] - first)
        labels = (data["y"][first : first + size] - offset, data["forces"][rows])
        given = (torch.from_numpy(data["z"][rows]), *neighbours(apart, 0))
        batches.append((given, *(torch.from_numpy(label).float() for label in labels)))
    optimizer = torch.optim.Adam(field.weights.values(), 1e-12, fused=True)
    losses: list[float] = []

    def epoch() -> None:
        losses.clear()
        for given, energy, force in batches:
            energies, forces = field(*given)
            loss = 0.02 * F.l1_loss(energies.view(-1, atoms).sum(1), energy)
            loss = loss + 0.98 * F.l1_loss(forces, force)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())

    return {"ms": median_ms(epoch, epochs), "loss": statistics.mean(losses)}


def main() -> None:
    mode, model, job, data, first, second = sys.argv[1:]
    field = Field(model, mode == "compiled", job == "train")
    measure = time_training if job == "train" else time_forces
    print(json.dumps(measure(field, dict(np.load(data)), int(first), int(second))))


if __name__ == "__main__":
    main()
