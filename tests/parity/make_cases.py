#!/usr/bin/env python3
"""Write parity cases with PyG: make_cases.py OUT_DIR [SEED]

A case is a model written both in Lua and in PyG, on a random directed multigraph with
self-loops, a hub and isolated nodes. PyG computes, in float64, the output in evaluation
mode and the weights after three optimizer steps. The seed changes graphs and widths.
"""

import copy
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from safetensors.torch import save_file
from torch import nn
from torch_geometric.utils import add_remaining_self_loops, scatter, softmax

STEPS = 3
CLASSES, EDGE_FEATURES, RELATIONS = 5, 6, 4
EDGE_INPUTS = {pyg.GCNConv: "edge_weight", pyg.GINEConv: "edge_attr", pyg.RGCNConv: "edge_type"}


class Pool(nn.Module):
    def __init__(self, reduce):
        super().__init__()
        self.reduce = pyg.resolver.aggregation_resolver(reduce)


class SharedSkip(pyg.GCNConv):
    LUA = """local conv = gnn.gcn { WIDTH, name = "shared" }
local function twice(g, x)
  local h = conv(g, x):relu() + x
  return conv(g, h) + h
end
"""

    def forward(self, x, edge_index):
        h = super().forward(x, edge_index).relu() + x
        return super().forward(h, edge_index) + h


class Attend(pyg.MessagePassing):
    LUA = """local attend = gnn.layer(function(p, g, x, options)
  local width, heads = options[1], options.heads
  g = g:with_self_loops()
  local z = x:linear(p:weight("w", { heads * width, x.width })):heads(heads)
  local sent = z:dot(p:weight("sender", { heads, width }))
  local received = z:dot(p:weight("receiver", { heads, width }))
  local attention = g:softmax((g:src(sent) + g:dst(received)):leaky_relu(0.2))
  return g:sum(attention * g:src(z)):flatten()
end)
"""

    def __init__(self, n_in, width, heads):
        super().__init__()
        self.w = nn.Parameter(0.2 * torch.randn(heads * width, n_in))
        self.sender, self.receiver = (nn.Parameter(0.2 * torch.randn(heads, width)) for _ in "sr")

    def forward(self, x, edge_index):
        src, dst = add_remaining_self_loops(edge_index, num_nodes=len(x))[0]
        z = F.linear(x, self.w).view(len(x), *self.sender.shape)
        score = (z * self.sender).sum(-1)[src] + (z * self.receiver).sum(-1)[dst]
        attention = softmax(F.leaky_relu(score, 0.2), dst, num_nodes=len(x))
        return scatter(attention[..., None] * z[src], dst, dim_size=len(x)).flatten(1)


class Gated(pyg.MessagePassing):
    LUA = """local gated = gnn.layer(function(p, g, x, options)
  local function project(name) return x:linear(p:weight(name, { options[1], x.width })) end
  local gate = (g:dst(project "key") - g:src(project "query")):sigmoid()
  return g:mean(gate * g:src(project "value")) + p:weight("bias", { options[1] }, "zeros")
end)
"""

    def __init__(self, n_in, width):
        super().__init__()
        self.key, self.query, self.value = (
            nn.Parameter(0.2 * torch.randn(width, n_in)) for _ in "kqv"
        )
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x, edge_index):
        src, dst = edge_index
        gate = (F.linear(x, self.key)[dst] - F.linear(x, self.query)[src]).sigmoid()
        messages = gate * F.linear(x, self.value)[src]
        return scatter(messages, dst, dim_size=len(x), reduce="mean") + self.bias


def mlp(n_in, width, batch_norm=False):
    lua = f"gnn.linear({width}), {'gnn.batch_norm(), ' * batch_norm}gnn.relu, gnn.linear({width})"
    norm = [nn.BatchNorm1d(width)] * batch_norm
    module = nn.Sequential(nn.Linear(n_in, width), *norm, nn.ReLU(), nn.Linear(width, width))
    return f"gnn.sequential {{ {lua} }}", module


def wrap(lua, conv, inner, **options):
    return lua.replace("INNER", inner[0]), conv(inner[1], **options)


def models(f, h):
    """Yield (case, options, layers); a layer is (Lua, module) or (Lua, module, name)."""
    c = CLASSES
    relu, elu = ("gnn.relu", nn.ReLU()), ("gnn.elu", nn.ELU())
    stem = (f"gnn.linear({h})", nn.Linear(f, h))
    head = ("gnn.linear(gnn.classes)", nn.Linear(h, c))

    def pair(layer, conv, lua="", **options):
        return [
            (f"gnn.{layer} {{ {h}{lua} }}", conv(f, h, **options)),
            relu,
            (f"gnn.{layer} {{ gnn.classes{lua} }}", conv(h, c, **options)),
        ]

    def gin(n_in, lua="", batch_norm=False, **options):
        return wrap(f"gnn.gin {{ INNER{lua} }}", pyg.GINConv, mlp(n_in, h, batch_norm), **options)

    def gcn(lua="", **options):
        return pair("gcn", pyg.GCNConv, lua, **options)

    yield "core-gcn", {}, gcn()
    yield "core-gcn-sparse-features", {"sparse": True}, gcn()
    yield "core-gcn-weighted", {"edge_weight": True}, gcn()
    yield "core-gcn-adam", {"adam": True}, gcn()
    yield "core-gcn-no-loops", {}, gcn(", self_loops = false", add_self_loops=False)
    for reduce in ("mean", "max"):
        lua = f', norm = "none", self_loops = false, aggregate = "{reduce}"'
        yield f"core-gcn-{reduce}", {}, gcn(lua, normalize=False, aggr=reduce)
    yield (
        "core-gcn-named",
        {},
        [
            (
                f'gnn.gcn {{ {h}, bias = false, name = "conv1" }}',
                pyg.GCNConv(f, h, bias=False),
                "conv1",
            ),
            relu,
            ('gnn.gcn { gnn.classes, name = "conv2" }', pyg.GCNConv(h, c), "conv2"),
        ],
    )
    for reduce in ("mean", "sum", "max", "min"):
        lua = f', aggregate = "{reduce}"'
        yield f"core-sage-{reduce}", {}, pair("sage", pyg.SAGEConv, lua, aggr=reduce)
    yield "core-gin", {}, [gin(f), relu, gin(h, ", eps = 0.5", eps=0.5), relu, head]
    yield "core-gin-batch-norm", {}, [gin(f, batch_norm=True), relu, gin(h, batch_norm=True), head]
    skip = ("twice", SharedSkip(h, h), "shared")
    yield (
        "core-shared-skip",
        {"prelude": SharedSkip.LUA.replace("WIDTH", str(h))},
        [stem, skip, head],
    )
    yield "core-gin-learned-eps", {}, [gin(f, ", train_eps = true", train_eps=True), relu, head]
    for reduce in ("sum", "mean", "max"):
        layers = [gin(f, batch_norm=True), relu, gin(h, batch_norm=True), relu]
        pool = (f'gnn.pool "{reduce}"', Pool(reduce))
        yield f"core-gin-graphs-{reduce}", {"graphs": True}, [*layers, pool, head]

    for name, conv in (("gat", pyg.GATConv), ("gatv2", pyg.GATv2Conv)):
        last = f"gnn.{name} {{ gnn.classes, heads = 2, concat = false }}"
        yield (
            f"message-{name}",
            {},
            [
                (f"gnn.{name} {{ {h}, heads = 3 }}", conv(f, h, 3)),
                elu,
                (last, conv(3 * h, c, 2, concat=False)),
            ],
        )
    attend = (f"attend {{ {h}, heads = 2 }}", Attend(f, h, 2))
    wide_head = ("gnn.linear(gnn.classes)", nn.Linear(2 * h, c))
    yield "message-own-attention", {"prelude": Attend.LUA}, [attend, elu, wide_head]
    yield "message-own-gate", {"prelude": Gated.LUA}, [(f"gated({h})", Gated(f, h)), relu, head]
    yield "message-agnn", {}, [stem, elu, ("gnn.agnn {}", pyg.AGNNConv()), head]
    appnp = ("gnn.appnp { hops = 4, alpha = 0.15 }", pyg.APPNP(4, 0.15))
    yield "message-appnp", {}, [stem, relu, head, appnp]
    yield "message-sgc", {}, [("gnn.sgc { gnn.classes, hops = 3 }", pyg.SGConv(f, c, 3))]
    yield "message-tag", {}, [("gnn.tag { gnn.classes, hops = 2 }", pyg.TAGConv(f, c, 2))]
    gine = wrap("gnn.gine { INNER }", pyg.GINEConv, mlp(f, h), edge_dim=EDGE_FEATURES)
    yield "message-gine", {"edge_attr": True}, [gine, relu, head]
    edge_conv = wrap("gnn.edge_conv { INNER }", pyg.EdgeConv, mlp(2 * f, h))
    yield "message-edge-conv", {}, [edge_conv, ("gnn.layer_norm()", nn.LayerNorm(h)), head]
    typed = {"edge_type": True}
    yield "typed-rgcn", typed, pair("rgcn", pyg.RGCNConv, num_relations=RELATIONS)
    bases = {"num_relations": RELATIONS, "num_bases": 2}
    yield "typed-rgcn-bases", typed, pair("rgcn", pyg.RGCNConv, ", bases = 2", **bases)


class Call(nn.Module):
    """Gives a module the named arrays of the graph after x, and keeps its parameters' names."""

    def __init__(self, module, *arrays):
        super().__init__()
        self._modules, self._parameters = module._modules, module._parameters
        self._buffers, self.arrays, self.inner = module._buffers, arrays, [module]

    def train(self, mode=True):
        self.inner[0].train(mode)

    def forward(self, x, data):
        return self.inner[0](x, *[data[name] for name in self.arrays])


def further_models(f, h):
    """The layers that take more than the edges, with options that are not their defaults."""
    stem, tanh = (f"gnn.linear({h})", nn.Linear(f, h)), ("gnn.tanh", nn.Tanh())

    def case(name, lua, module, arrays, width=h, **options):
        head = ("gnn.linear(gnn.classes)", nn.Linear(width, CLASSES))
        options |= dict.fromkeys(arrays.split(), True) | (
            {"graphs": 1} if "batch" in arrays else {}
        )
        pool = [('gnn.pool "mean"', Pool("mean"))] * ("batch" in arrays and "pools" not in options)
        layers = [stem, (lua, Call(module, *arrays.split())), tanh, *pool, head]
        return f"layer-{name}", options, layers

    e, weighted, featured = EDGE_FEATURES, "edge_index edge_weight", "edge_index edge_attr"
    lua = f'gnn.graph_conv {{ {h}, aggregate = "max" }}'
    yield case("graph-conv", lua, pyg.GraphConv(h, h, "max"), weighted)
    yield case("cheb", f"gnn.cheb {{ {h}, k = 4 }}", pyg.ChebConv(h, h, 4), weighted)
    lua = f"gnn.gcn {{ {h}, normalize = false }}"
    yield case("gcn-unnormalized", lua, pyg.GCNConv(h, h, normalize=False), weighted)
    lua = f'gnn.gcn {{ {h}, edge_weights = "none" }}'
    yield case("gcn-unweighted", lua, pyg.GCNConv(h, h), "edge_index", edge_weight=True)
    yield case("light-gcn", "gnn.light_gcn()", pyg.LGConv(), weighted)
    lua = f"gnn.res_gated {{ {h}, edge_features = true }}"
    yield case("res-gated", lua, pyg.ResGatedGraphConv(h, h, edge_dim=e), featured)
    lua = f'gnn.gated_graph {{ {h + 2}, steps = 3, aggregate = "mean" }}'
    yield case("gated-graph", lua, pyg.GatedGraphConv(h + 2, 3, "mean"), weighted, h + 2)
    lua = "gnn.gen { 5, learn_t = true, t = 0.5, edge_features = true, layers = 3 }"
    module = pyg.GENConv(h, 5, learn_t=True, t=0.5, edge_dim=e, num_layers=3)
    yield case("gen", lua, module, featured, 5)
    lua = "gnn.transformer { 4, heads = 2, edge_features = true }"
    yield case("transformer", lua, pyg.TransformerConv(h, 4, 2, edge_dim=e), featured, 8)
    for name, conv in (("gat", pyg.GATConv), ("gatv2", pyg.GATv2Conv)):
        lua = f"gnn.{name} {{ 4, heads = 2, edge_features = true, residual = true }}"
        yield case(f"{name}-edges", lua, conv(h, 4, 2, edge_dim=e, residual=True), featured, 8)
    lua = f'gnn.nn_conv {{ 3, gnn.linear({3 * h}), aggregate = "mean" }}'
    yield case("nn-conv", lua, pyg.NNConv(h, 3, nn.Linear(e, 3 * h), "mean"), featured, 3)
    lua = f"""gnn.pna {{ {h}, towers = 2, divide_input = true, edge_features = true,
    aggregators = {{ "sum", "max", "var" }}, scalers = {{ "linear", "attenuation" }} }}"""
    lists = ["sum", "max", "var"], ["linear", "attenuation"], torch.tensor([1, 5, 9, 4])
    yield case("pna", lua, pyg.PNAConv(h, h, *lists, e, 2, divide_input=True), featured)
    lua = f"gnn.gps {{ gnn.sage({h}), heads = 2 }}"
    yield case("gps", lua, pyg.GPSConv(h, pyg.SAGEConv(h, h), 2), "edge_index batch")
    yield case("graph-norm", "gnn.graph_norm()", pyg.GraphNorm(h), "batch")
    yield case("layer-norm", 'gnn.layer_norm { mode = "graph" }', pyg.LayerNorm(h), "batch")
    lua = "gnn.attention_pool { gnn.linear(1), values = gnn.linear(5) }"
    module = pyg.aggr.AttentionalAggregation(nn.Linear(h, 1), nn.Linear(h, 5))
    yield case("attention-pool", lua, module, "batch", 5, pools=True)
    module = pyg.aggr.Set2Set(h, 3)
    yield case("set2set", "gnn.set2set { steps = 3 }", module, "batch", 2 * h, pools=True)


def random_graph(rng, features, options):
    nodes = int(rng.integers(70, 110))
    src, dst = rng.integers(0, nodes - 3, (2, 4 * nodes))  # the last three nodes have no edges
    dst[: nodes // 2] = 7  # a hub
    keep = (src != dst) & (dst != 11)  # node 11 only sends
    if "graphs" in options:
        src, dst = src[keep], np.minimum(src[keep] // 9 * 9 + dst[keep] % 9, nodes - 1)
        keep = src != dst
    loops = np.array([2, 5, 20])
    src, dst = (np.r_[ends[keep], ends[keep][:9], loops] for ends in (src, dst))  # 9 duplicates
    order = rng.permutation(len(src))
    x = 0.5 * rng.standard_normal((nodes, features), np.float32)
    if "sparse" in options:
        x *= 6 * (rng.random(x.shape) < 0.03)
    graph = {"x": x, "edge_index": np.stack([src[order], dst[order]])}
    labelled = nodes
    if "graphs" in options:
        graph["batch"] = np.arange(nodes) // 9
        labelled = graph["batch"][-1] + 1
    graph["y"] = rng.permutation(labelled) % CLASSES
    graph["train_mask"] = rng.random(labelled) < (1.0 if "graphs" in options else 0.3)
    extras = {
        "edge_weight": rng.uniform(0.2, 3.0, len(src)).astype(np.float32),
        "edge_attr": rng.standard_normal((len(src), EDGE_FEATURES), np.float32),
        "edge_type": rng.integers(0, RELATIONS, len(src)),
    }
    return graph | {key: value for key, value in extras.items() if key in options}


TYPED_RELATIONS = [("a", "to", "b"), ("b", "back", "a"), ("b", "self", "b")]


def typed_graph(rng, features):
    sizes = {"a": 31, "b": 47}
    graph = {
        "a/x": rng.standard_normal((sizes["a"], 7), np.float32),
        "b/x": rng.standard_normal((sizes["b"], features), np.float32),
        "b/y": rng.permutation(sizes["b"]) % CLASSES,
        "b/train_mask": rng.random(sizes["b"]) < 0.3,
    }
    for key in TYPED_RELATIONS:
        ends = [rng.integers(0, sizes[end] - 2, 90) for end in key[::2]]
        graph["/".join(key) + "/edge_index"] = np.stack(ends)
    return graph


def typed_models(features, hidden):
    def per_relation(lua, make, widths, aggregate):
        widths = dict(zip("ab", widths, strict=True))
        convs = {k: make((widths[k[0]], widths[k[2]]), k[0] == k[2]) for k in TYPED_RELATIONS}
        lua = f'gnn.per_relation {{ {lua}, aggregate = "{aggregate}" }}'
        return lua, pyg.HeteroConv(convs, aggregate)

    def attention(conv, width):
        return lambda widths, loops: conv(widths, width, heads=3, add_self_loops=loops)

    relu, first, second = ("gnn.relu", nn.ReLU()), (7, features), (hidden, hidden)
    yield (
        "typed-nodes-sage",
        [
            per_relation(f"gnn.sage({hidden})", lambda w, _: pyg.SAGEConv(w, hidden), first, "sum"),
            relu,
            per_relation(
                "gnn.sage(gnn.classes)", lambda w, _: pyg.SAGEConv(w, CLASSES), second, "max"
            ),
        ],
    )
    yield (
        "typed-nodes-attention",
        [
            per_relation("gnn.gat { 4, heads = 3 }", attention(pyg.GATConv, 4), first, "mean"),
            relu,
            per_relation(
                "gnn.gatv2 { 2, heads = 3 }", attention(pyg.GATv2Conv, 2), (12, 12), "min"
            ),
        ],
    )


def forward_typed(layers, data):
    x = {name: data[f"{name}/x"] for name in "ab"}
    edges = {key: data["/".join(key) + "/edge_index"] for key in TYPED_RELATIONS}
    for _, module in layers:
        is_conv = isinstance(module, pyg.HeteroConv)
        x = module(x, edges) if is_conv else {name: module(rows) for name, rows in x.items()}
    return x["b"]


def forward(layers, data):
    if "b/x" in data:
        return forward_typed(layers, data)
    x = data["x"]
    for _, module, *_ in layers:
        if isinstance(module, Pool):
            x = module.reduce(x, data["batch"])
        elif isinstance(module, Call):
            x = module(x, data)
        elif isinstance(module, pyg.MessagePassing):
            extra = [data[key] for key in [EDGE_INPUTS.get(type(module))] if key in data]
            x = module(x, data["edge_index"], *extra)
        else:
            x = module(x)
    return x


def write_case(folder, graph, options, layers):
    net = nn.ModuleDict({(layer[2:] or [str(i)])[0]: layer[1] for i, layer in enumerate(layers)})
    with torch.no_grad():  # so that no bias, scale or statistic keeps a neutral value
        for name, value in net.state_dict().items():
            if value.is_floating_point():
                value += (
                    torch.rand_like(value) * 0.1
                    if "var" in name
                    else torch.randn_like(value) * 0.05
                )
    folder.mkdir(parents=True, exist_ok=True)
    save_file(
        {k: v.contiguous() for k, v in net.state_dict().items()}, folder / "weights.safetensors"
    )
    np.savez_compressed(folder / "graph.npz", **graph)

    net.double()
    data = {k: torch.from_numpy(v) for k, v in graph.items()}
    data = {k: v.double() if v.is_floating_point() else v for k, v in data.items()}
    net.eval()
    expected = {"output": forward(layers, data).detach().numpy()}
    if "adam" in options:
        lua = "gnn.adam { lr = 0.01, weight_decay = 0.05 }"
        optimizer = torch.optim.Adam(net.parameters(), lr=0.01, weight_decay=0.05)
    else:
        lua, optimizer = "gnn.sgd { lr = 0.02 }", torch.optim.SGD(net.parameters(), lr=0.02)
    net.train()
    for _ in range(STEPS):
        optimizer.zero_grad()
        mask, y = (data.get(key, data.get(f"b/{key}")) for key in ("train_mask", "y"))
        F.cross_entropy(forward(layers, data)[mask], y[mask]).backward()
        optimizer.step()
    expected |= {k: v.numpy() for k, v in net.state_dict().items() if v.is_floating_point()}
    np.savez_compressed(folder / "expected.npz", **expected)

    lines = [layer[0] for layer in layers] + [f"train = {{ epochs = {STEPS}, optimizer = {lua} }}"]
    body = "".join(f"  {line},\n" for line in lines)
    prelude = options["prelude"] + "\n" if "prelude" in options else ""
    (folder / "model.lua").write_text(f"{prelude}return gnn.model {{\n{body}}}\n")


if __name__ == "__main__":
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    features, hidden = (19, 23) if seed == 0 else map(int, rng.integers(9, 70, 2))
    for case, options, layers in models(features, hidden):
        graph = random_graph(rng, features, options)
        write_case(Path(sys.argv[1]) / case, graph, options, copy.deepcopy(layers))
    for case, layers in typed_models(features, hidden):
        write_case(Path(sys.argv[1]) / case, typed_graph(rng, features), {}, layers)
    narrow = 2 * (hidden % 4 + 3)
    for case, options, layers in further_models(features, narrow):
        graph = random_graph(rng, features, options)
        write_case(Path(sys.argv[1]) / case, graph, options, copy.deepcopy(layers))
