#!/usr/bin/env python3
"""Move trained weights between PyG and gnnrun, both ways: round_trip.py GNNRUN [--dataset NAME]

Each layer is trained on one side, and the other side must give its outputs. Exits 1 otherwise.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch_geometric.nn as pyg
from graph_file import read_graph
from safetensors.torch import load_file
from torch import Tensor, nn

EPOCHS, WIDTH, TOLERANCE = 20, 16, 1e-4

# Each takes its input's width, and gives WIDTH.
LAYERS: dict[str, Callable[[int], nn.Module]] = {
    "gnn.gcn { 16,": lambda n: pyg.GCNConv(n, WIDTH),
    "gnn.sage { 16,": lambda n: pyg.SAGEConv(n, WIDTH),
    "gnn.gat { 4, heads = 4,": lambda n: pyg.GATConv(n, 4, 4),
    "gnn.gatv2 { 4, heads = 4,": lambda n: pyg.GATv2Conv(n, 4, 4),
    "gnn.sgc { 16, hops = 2,": lambda n: pyg.SGConv(n, WIDTH, 2),
    "gnn.gin { gnn.mlp { 16, 16 },": lambda n: pyg.GINConv(pyg.MLP([n, WIDTH, WIDTH])),
}
SCRIPT = """return gnn.model {
  %s name = "conv1" }, gnn.batch_norm { name = "norm" }, gnn.relu,
  gnn.gcn { gnn.classes, name = "conv2" },
}"""


def errors_for(layer: str, gnnrun: str, folder: Path) -> tuple[float, float]:
    """The largest differences, as shares of the largest output: from PyG, and to it."""
    data = {name: torch.from_numpy(a) for name, a in read_graph(f"{folder}/graph.npz").items()}
    x, y, edges, train = data["x"], data["y"], data["edge_index"], data["train_mask"]
    net = nn.ModuleDict({"conv1": LAYERS[layer](x.shape[1]), "norm": nn.BatchNorm1d(WIDTH)})
    net["conv2"] = pyg.GCNConv(WIDTH, int(y.max()) + 1)

    def forward() -> Tensor:
        return net.conv2(net.norm(net.conv1(x, edges)).relu(), edges)

    def run(*options: object) -> None:
        command = [gnnrun, "model.lua", "--dataset", "graph.npz", "--output", "out.npy", *options]
        subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)

    def error() -> float:
        net.eval()
        want = forward().detach().numpy()
        return float(abs(np.load(folder / "out.npy") - want).max() / abs(want).max())

    optimizer = torch.optim.Adam(net.parameters(), 0.01)
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        nn.functional.cross_entropy(forward()[train], y[train]).backward()
        optimizer.step()
    torch.save(net.state_dict(), folder / "weights.pt")
    (folder / "model.lua").write_text(SCRIPT % layer)
    run("--load", "weights.pt", "--epochs", 0)
    from_pyg = error()
    run("--save", "weights.safetensors", "--epochs", EPOCHS)
    net.load_state_dict(load_file(folder / "weights.safetensors"), strict=True)
    return from_pyg, error()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gnnrun", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--dataset", default="cora")
    args = parser.parse_args()
    torch.manual_seed(0)
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        command = [args.gnnrun, "convert", args.dataset, f"{folder}/graph.npz"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for layer in LAYERS:
            errors = errors_for(layer, args.gnnrun, Path(folder))
            print(f"{layer.split()[0]:10} from PyG {errors[0]:.1e}, to PyG {errors[1]:.1e}")
            worst = float(np.max([worst, *errors]))
    return int(not worst < TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
