"""Times one small graph per call, beside ONNX Runtime and PyG: latency.py PROGRAM [KERNELS]

The model is a GIN of 5 layers of 64, with sum pooling and a linear head. Each call gets a new tree
of 15 to 45 nodes, as an edge list, with one of 37 one-hot features on each node. All run on one
thread, in turns, on the same graphs and weights, and must give the same outputs.
"""

import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import safetensors.torch
import torch
from torch_geometric.nn import GINConv, Sequential

KINDS, WIDTH, DEPTH, GRAPHS, ROUNDS = 37, 64, 5, 2000, 5
FLOOR, MOST_LOAD_US = 5, 5000

SCRIPT = f"""
local layers = {{}}
for i = 1, {DEPTH} do
  local network = gnn.sequential {{ gnn.linear({WIDTH}), gnn.relu, gnn.linear({WIDTH}) }}
  table.insert(layers, gnn.gin {{ network, name = "module_" .. 2 * i - 2 }})
  table.insert(layers, gnn.relu)
end
table.insert(layers, gnn.pool "sum")
table.insert(layers, gnn.linear {{ gnn.classes, name = "module_{2 * DEPTH + 1}" }})
return gnn.model(layers)
"""

Graph = tuple[np.ndarray, np.ndarray]


def make_model() -> Any:
    nn, layers = torch.nn, list[Any]()
    for inputs in [KINDS, *[WIDTH] * (DEPTH - 1)]:
        network = nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        layers += [(GINConv(network), "x, edge_index -> x"), nn.ReLU()]
    layers += [lambda x: x.sum(0, keepdim=True), nn.Linear(WIDTH, 2)]
    return Sequential("x, edge_index", layers).eval()


def make_graph(random: np.random.Generator) -> Graph:
    """Each node hangs from one of the three before it, by an edge in each direction."""
    nodes = random.integers(15, 46)
    bonds = [(max(0, node - random.integers(1, 4)), node) for node in range(1, nodes)]
    edges = [(b, a) for a, b in bonds] + bonds
    x = np.zeros((nodes, KINDS), np.float32)
    x[np.arange(nodes), random.integers(KINDS, size=nodes)] = 1
    return x, np.array(edges, np.int64).T.copy()


def pack(graph: Graph) -> bytes:
    x, edges = graph
    counts = np.array([len(x), edges.shape[1]], np.int64)
    return counts.tobytes() + edges.tobytes() + x.tobytes() + bytes(x.nbytes % 8)


def time_calls(call: Callable[[Any], Any], inputs: list[Any]) -> tuple[float, np.ndarray]:
    seconds, outputs = [], []
    for given in inputs:
        start = time.perf_counter()
        output = call(given)
        seconds.append(time.perf_counter() - start)
        outputs.append(np.asarray(output))
    return 1e6 * statistics.median(seconds), np.concatenate(outputs)


def open_onnx(model: Any, example: tuple[Any, ...]) -> Any:
    file, sizes = io.BytesIO(), {"x": {0: "n"}, "edges": {1: "e"}}
    torch.onnx.export(model, example, file, input_names=[*sizes], dynamic_axes=sizes, dynamo=False)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(file.getvalue(), settings)


def measure(folder: Path) -> list[dict[str, float]]:
    random = np.random.default_rng(0)
    graphs = [make_graph(random) for _ in range(GRAPHS)]
    tensors = [(torch.from_numpy(x), torch.from_numpy(edges)) for x, edges in graphs]
    feeds = [{"x": x, "edges": edges} for x, edges in graphs]
    model = make_model()
    onnx = open_onnx(model, tensors[0])
    files = [folder / name for name in ("gin.lua", "gin.safetensors", "graphs", "outputs")]
    files[0].write_text(SCRIPT)
    safetensors.torch.save_file(model.state_dict(), files[1])
    files[2].write_bytes(b"".join(map(pack, graphs)))
    rounds = []
    for _ in range(ROUNDS):
        figures = json.loads(subprocess.check_output([sys.argv[1], *files, *sys.argv[2:]]))
        figures["onnx_us"], by_onnx = time_calls(lambda feed: onnx.run(None, feed)[0], feeds)
        with torch.inference_mode():
            figures["pyg_us"], by_pyg = time_calls(lambda pair: model(*pair), tensors)
        for peer in (by_onnx, by_pyg):
            np.testing.assert_allclose(np.fromfile(files[3], np.float32), peer.ravel(), 1e-4, 1e-4)
        rounds.append(figures)
    return rounds


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        rounds = measure(Path(folder))
    figures = {key: round(statistics.median(r[key] for r in rounds), 1) for key in rounds[0]}
    figures["speedup"] = round(statistics.median(r["onnx_us"] / r["call_us"] for r in rounds), 1)
    print(json.dumps(figures))
    sys.exit(figures["speedup"] < FLOOR or figures["first_load_us"] > MOST_LOAD_US)


main()
