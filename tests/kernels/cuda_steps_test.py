"""What a step asks of the GPU, by the emulator's log, and what that must not change."""

import collections
import os
from pathlib import Path

import numpy as np
from harness import (
    Skip,
    assert_close,
    assert_says,
    formula,
    main,
    node_data,
    run,
    table,
    tensor_bytes,
    test,
    trained,
)

CUDA = ("--device", "cuda")
SGD = 'optimizer = gnn.sgd(0.05), select = "last"'


def calls_of_steps(script, data, *options):
    """How often each call is made from the start of one training step to that of the next."""
    run(script, data, *CUDA, *options, env=os.environ | {"GNNRUN_EMULATOR_LOG": "log"})
    if not Path("log").exists():
        raise Skip("this is a real GPU")
    steps = Path("log").read_text().split("range Training step\n")[1:-1]
    return [collections.Counter(line.split()[0] for line in s.splitlines()) for s in steps], steps


@test
def an_epoch_on_one_graph_is_two_launches_and_brings_back_only_sums():
    script = "gnn.dropout(0.2), gnn.gcn(16), gnn.relu, gnn.gcn(gnn.classes)"
    counts, texts = calls_of_steps(script, node_data(600), "--epochs", 5, "--plan", "tiling=off")
    assert (counts[-1]["graph"], counts[-1]["upload"], counts[-1]["allocate"]) == (2, 1, 0)
    lines = [line.split() for line in texts[-1].splitlines()]
    assert [int(line[1]) for line in lines if line[0] == "download"][:2] == [4, 80]


@test
def a_product_wider_than_a_block_keeps_its_input_until_it_ends():
    residual = formula('x:linear(p:weight("w", { 160, 160 })):relu() + x')
    script = f"return gnn.model {{ gnn.linear(160), {residual}, gnn.gcn(3), train = {{ {SGD} }} }}"
    want = trained(script, node_data(40), "--epochs", 2, "--kernels", "reference")
    got = trained(script, node_data(40), "--epochs", 2, *CUDA, "--plan", "products=own")
    for name in want:
        assert_close(got[name], want[name], 1e-4)


def molecules(graphs=96):
    """Of 1 to 24 nodes. Some have no edges, and one has a hub."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 25, graphs)
    first, batch = np.cumsum(sizes) - sizes, np.repeat(np.arange(graphs), sizes)
    senders = np.concatenate(
        [np.flatnonzero(batch % 5).repeat(2), first[1] + rng.integers(0, sizes[1], 90)]
    )
    receivers = first[batch[senders]] + rng.integers(0, sizes[batch[senders]])
    receivers[-90:] = first[1]
    return {
        "x": rng.standard_normal((len(batch), 5)).astype(np.float32),
        "edge_index": np.stack([senders, receivers]),
        "edge_type": rng.integers(0, 4, len(senders)),
        "batch": batch,
        "y": np.arange(graphs) % 2,
    }


def pooled(layers, batch_size=8):
    head = 'gnn.pool "mean", gnn.linear(gnn.classes)'
    return f"gnn.linear(12), {layers}, {head}, train = {{ batch_size = {batch_size}, {SGD} }}"


GIN = "gnn.gin { gnn.mlp { 12, 12 } }, gnn.batch_norm(), gnn.dropout(0.2)"
IN_BATCHES = {
    "batch norm": (pooled(GIN),),
    "attention": (pooled("gnn.gat { 3, heads = 4, dropout = 0.3 }, gnn.gatv2(6)"),),
    "a formula": (
        pooled(formula("g:max((g:src(x) * g:dst(x)):linear(p:weight('w', { 20, 12 })):tanh())")),
    ),
    "relations": (pooled("gnn.rgcn(6)"),),
    "single graphs": (pooled("gnn.sage(6), gnn.gcn(6)", 1),),
}


@test
def a_batch_is_one_upload_and_one_replayed_graph():
    counts, _ = calls_of_steps(f"{pooled(GIN)[:-1]}, eval_every = 0 }}", molecules(), "--epochs", 3)
    assert all(count["upload"] == 1 for count in counts)
    # The others follow a batch that is larger than any before, or end an epoch.
    steady = [
        c for c in counts if c["graph"] == 1 and not c["kernel"] + c["wait"] + c["instantiate"]
    ]
    assert len(steady) > len(counts) / 2


@table(IN_BATCHES)
def batches_of_any_size_train_as_on_the_cpu(script):
    options = ("--epochs", 2, "--dtype", "f64")
    got, want = (trained(script, molecules(32), *options, *on) for on in (CUDA, ()))
    for name in want:
        assert_close(got[name], want[name], 1e-9)


@test
def a_sweep_stays_whole_where_only_some_of_its_inputs_become_views():
    dropped = "x:dropout(0.3):linear(p:weight('w', { 12, 12 })):tanh()"
    layer = formula(f"g:sum((g:src(x) * g:dst({dropped})):tanh())")
    done = run(f"gnn.linear(12), {layer}, gnn.linear(3)", node_data(), "--explain", *CUDA)
    gathers = [line for line in done.stdout.splitlines() if "row to each edge" in line]
    assert gathers and all("not stored" in line for line in gathers), gathers


@test
def the_batches_before_change_no_bit():
    """A run that is resumed has seen no large batch yet, so its kernels have other bounds."""
    script, data = pooled(GIN, 12), molecules()
    run(script, data, *CUDA, "--epochs", 3, "--save", "whole.safetensors")
    run(script, data, *CUDA, "--epochs", 2, "--checkpoint", "state")
    run(script, data, *CUDA, "--epochs", 3, "--resume", "state", "--save", "resumed.safetensors")
    assert tensor_bytes("whole.safetensors") == tensor_bytes("resumed.safetensors")


def sampled(layers, how="fanout = { 4, 3 }"):
    return f"{layers}, train = {{ sample = {{ {how} }}, batch_size = 40, {SGD}, eval_every = 0 }}"


def graph_with_hubs(nodes=200):
    data = node_data(nodes)
    data["edge_index"][1, ::4], data["edge_index"][0, 1::4] = 0, 1
    data["edge_index"][:, 2::50] = np.arange(3 * nodes // 50)  # self-loops
    rng = np.random.default_rng(1)
    return data | {
        "edge_weight": rng.random(3 * nodes).astype(np.float32),
        "edge_attr": rng.random((3 * nodes, 3)).astype(np.float32),
        "train_mask": np.arange(nodes) % 2 == 0,
    }


SAGE = "gnn.sage(8), gnn.relu, gnn.dropout(0.3), gnn.sage(gnn.classes)"
GATE = formula("g:mean((g:src(x) * g:dst(x)):sigmoid():dropout(0.2) * g:edge_features():sum())")
SAMPLED = {
    "sage": (sampled(SAGE),),
    "in float64": (sampled(SAGE), "--dtype", "f64"),
    "every edge, and with replacement": (sampled(SAGE, "fanout = { -1, 5 }, replace = true"),),
    "a large fanout": (sampled(SAGE, "fanout = { 100, 70 }"),),
    "norms and loops": (sampled("gnn.gcn(8), gnn.relu, gnn.gcn(gnn.classes)"),),
    "attention": (sampled("gnn.gat { 4, heads = 2, dropout = 0.3 }, gnn.gatv2(gnn.classes)"),),
    "maxima": (
        sampled(
            'gnn.linear(6), gnn.sage { 8, aggregate = "max" }, gnn.edge_conv { gnn.mlp { 8, 3 } }'
        ),
    ),
    "a formula": (sampled(f"gnn.linear(12), {GATE}, gnn.batch_norm(), gnn.sage(gnn.classes)"),),
    "an embedding": (sampled(f"gnn.embedding(6), {SAGE}"),),
    "two splits": (sampled(SAGE), "--folds", 2),
}


@table(SAMPLED)
def the_card_draws_the_hosts_samples(script, *options):
    for sampler in ("auto", "host"):
        saved = ("--plan", f"sampler={sampler}", "--output", f"{sampler}.npy", "--explain")
        said = run(script, graph_with_hubs(), *CUDA, "--epochs", 2, *saved, *options).stdout
        assert_says(said, "drawn on the GPU" if sampler == "auto" else "drawn on the host")
    assert Path("auto.npy").read_bytes() == Path("host.npy").read_bytes()


@test
def a_sample_of_thousands_is_numbered_alike():
    script = sampled("gnn.sage(2), gnn.sage(gnn.classes)").replace("= 40", "= 2500")
    for sampler in ("auto", "host"):
        options = ("--plan", f"sampler={sampler}", "--save", f"{sampler}.safetensors")
        run(script, graph_with_hubs(5000), *CUDA, "--epochs", 1, *options)
    assert tensor_bytes("auto.safetensors") == tensor_bytes("host.safetensors")


@table({"on the card": ("auto",), "on the host": ("host",)})
def a_sampled_step_does_not_wait(sampler):
    data = graph_with_hubs(800)
    counts, _ = calls_of_steps(sampled(SAGE), data, "--epochs", 1, "--plan", f"sampler={sampler}")
    assert counts[-1]["upload"] == 1 and counts[-1]["wait"] == 0
    assert (counts[-1]["side-wait"] > 0) == (sampler == "auto")


main()
