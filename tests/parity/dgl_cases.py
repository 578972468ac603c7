#!/usr/bin/env python3
"""Cases of DGL's generalized SpMM, SDDMM and edge softmax. Run with DGL, it records the results.

Each case is one formula, in Lua and in DGL, of the node values u and v and the edge values e. Its
results are the output, and the gradients of its mean square for u, v and w, where e is the edge's
features times w. An SDDMM or a softmax is weighted for each edge and summed, to give node rows.
"""

import itertools
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).with_name("dgl_results.npz")
NODES, EDGES = 9, 40
SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
ENDS = {"u": "g:src(u)", "v": "g:dst(v)", "e": "e"}
# The shapes of a node's and of an edge's values
SHAPES = {"equal": ((3,), (3,)), "heads": ((2, 3), (2, 1)), "both ways": ((3, 1), (2, 3, 2))}


def inputs(shapes):
    """Node 8 receives nothing. No edge is repeated, so that nothing ties."""
    rng = np.random.default_rng(0)
    pairs = rng.choice(NODES * (NODES - 1), EDGES, replace=False)
    node, edge = (int(np.prod(shape)) for shape in SHAPES[shapes])
    sizes = {"u": (NODES, node), "v": (NODES, node), "features": (EDGES, edge), "w": edge}
    values = {name: rng.uniform(0.5, 2, n) * rng.choice([-1, 1], n) for name, n in sizes.items()}
    values["weights"] = rng.uniform(0.5, 2, EDGES)
    edges = np.stack([pairs % NODES, pairs // NODES])
    return edges, {name: array.astype(np.float32) for name, array in values.items()}


def cases():
    """Yield the name, the shapes, the Lua formula, and DGL's function with its arguments."""
    for shapes, reducer in itertools.product(SHAPES, ["sum", "mean", "max", "min"]):
        for op, sign in SIGNS.items():
            lua = f"g:{reducer}(g:src(u) {sign} e)"
            yield f"u_{op}_e_{reducer}, {shapes}", shapes, lua, f"u_{op}_e_{reducer}", "ue"
        for end in "ue" if shapes == "heads" else "":
            name = f"copy_{end}_{reducer}"
            yield name, shapes, f"g:{reducer}({ENDS[end]})", name, end
    for (a, b), op in itertools.product(["uv", "ue", "ev"], [*SIGNS, "dot"]):
        shapes = "equal" if op == "dot" and "e" in a + b else "heads"
        lua = f"{ENDS[a]}:dot({ENDS[b]})" if op == "dot" else f"({ENDS[a]} {SIGNS[op]} {ENDS[b]})"
        yield f"{a}_{op}_{b}", shapes, f"g:sum({lua} * g:weights())", f"{a}_{op}_{b}", a + b
    for by in ("receiver", "sender"):
        yield f"softmax by {by}", "equal", f'g:sum(g:softmax(e, "{by}") * g:weights())', by, "e"


def record():
    import dgl
    import torch

    results = {}
    for name, shapes, lua, function, arguments in cases():
        edges, arrays = inputs(shapes)
        graph = dgl.graph(tuple(map(torch.from_numpy, edges)), num_nodes=NODES)
        t = {
            key: torch.tensor(a, dtype=torch.float64, requires_grad=True)
            for key, a in arrays.items()
        }
        node, edge = SHAPES[shapes]
        values = {"u": t["u"].view(-1, *node), "v": t["v"].view(-1, *node)}
        values["e"] = (t["features"] * t["w"]).view(-1, *edge)
        if "softmax" in name:
            side = "dst" if function == "receiver" else "src"
            out = dgl.ops.edge_softmax(graph, values["e"], norm_by=side)
        else:
            out = getattr(dgl.ops, function)(graph, *(values[a] for a in arguments))
        out = out.flatten(1)
        if "g:weights()" in lua:
            out = dgl.ops.copy_e_sum(graph, out * t["weights"][:, None])
        out = torch.where(graph.in_degrees()[:, None] > 0, out, 0)  # DGL leaves infinities there
        out.square().mean().backward()
        slopes = [t[key].grad if t[key].grad is not None else 0 * t[key] for key in "uvw"]
        results[name] = torch.cat([part.detach().flatten() for part in (out, *slopes)]).float()
    np.savez_compressed(RESULTS, **results)


if __name__ == "__main__":
    record()
