#!/usr/bin/env python3
"""Time a peer's sparse kernels on one graph and print a JSON line for each width.

    spmm.py PEER GRAPH.npz [--widths 16 64 256] [--device cuda]

PEER   torch  torch.sparse CSR: MKL on the CPU, cuSPARSE on a GPU
       dgl    DGL's g-SpMM, g-SDDMM and edge softmax (LIBXSMM on the CPU)
"""

import argparse
import json
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

HEADS = 8

Kernels = dict[str, Callable[[Tensor], Tensor]]


def median_ms(call: Callable[[], object], device: str, repeats: int = 7) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        if device != "cpu":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return round(1e3 * statistics.median(times[1:]), 3)


def torch_kernels(src: Tensor, dst: Tensor, nodes: int, weight: Tensor) -> Kernels:
    matrix = torch.sparse_coo_tensor(torch.stack([dst, src]), weight, (nodes, nodes))
    matrix = matrix.coalesce().to_sparse_csr()
    rows, columns = matrix.crow_indices().int(), matrix.col_indices().int()
    matrix = torch.sparse_csr_tensor(rows, columns, matrix.values(), matrix.shape)
    kernels: Kernels = {"weighted_sum": lambda x: matrix @ x}
    if not src.is_cuda:
        kernels["max"] = lambda x: torch.sparse.mm(matrix, x, "amax")
    return kernels


def dgl_kernels(src: Tensor, dst: Tensor, nodes: int, weight: Tensor) -> Kernels:
    import dgl

    graph = dgl.graph((src, dst), num_nodes=nodes).int()
    scores = torch.randn(len(src), HEADS, device=src.device)
    return {
        "sum": lambda x: dgl.ops.copy_u_sum(graph, x),
        "weighted_sum": lambda x: dgl.ops.u_mul_e_sum(graph, x, weight),
        "max": lambda x: dgl.ops.copy_u_max(graph, x),
        "dot": lambda x: dgl.ops.u_dot_v(graph, x, x),
        "edge_softmax": lambda _: dgl.ops.edge_softmax(graph, scores),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["torch", "dgl"])
    parser.add_argument("graph")
    parser.add_argument("--widths", type=int, nargs="+", default=[16, 64, 256])
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    data = np.load(args.graph)
    src, dst = torch.from_numpy(data["edge_index"]).to(args.device)
    nodes = int(max(src.max(), dst.max())) + 1
    weight = torch.rand(len(src), device=args.device)
    kernels = (dgl_kernels if args.peer == "dgl" else torch_kernels)(src, dst, nodes, weight)
    for width in args.widths:
        x = torch.randn(nodes, width, device=args.device)
        times = {
            f"{name}_ms": median_ms(partial(kernel, x), args.device)
            for name, kernel in kernels.items()
        }
        print(json.dumps({"peer": args.peer, "width": width, **times}))


if __name__ == "__main__":
    main()
