"""A script's own training loop."""

import numpy as np
from harness import (
    ON,
    assert_close,
    assert_says,
    figures,
    graph_data,
    looped,
    main,
    node_data,
    predict,
    printed,
    run,
    table,
    test,
    trained,
)

STEP = """local function loss_of(g, x) return run:loss(run.model(g, x)) end
local step = run:compile(loss_of, { optimizer = gnn.adam(0.01) })"""
NODE_LAYERS = "gnn.gcn(8), gnn.batch_norm {}, gnn.relu, gnn.dropout(0.5), gnn.gcn(gnn.classes)"
GRAPH_LAYERS = 'gnn.gin { gnn.mlp { 8, 8 } }, gnn.dropout(0.5), gnn.pool "sum", gnn.linear(2)'


def once(results, layers="gnn.relu"):
    return looped(layers, f"show(run:compile(function(g, x) {results} end)())")


@table(
    {"nodes": (NODE_LAYERS, node_data, ""), "graphs": (GRAPH_LAYERS, graph_data, "batch_size = 7")}
)
def it_can_do_just_what_the_built_in_loop_does(layers, data, options):
    body = f"""{STEP}
    local best = math.huge
    for epoch = 1, run.epochs do
      step:set_lr(0.01 * 0.5 ^ ((epoch - 1) // 2))
      for _ in run:batches "train" do step() end
      local _, loss = run:validate()
      if loss < best then best = loss run:keep() end
    end"""
    settings = 'select = "loss", schedule = gnn.step_decay { 2, factor = 0.5 }'
    built_in = f"{layers}, train = {{ {settings}, {options} }}"
    arguments = (*ON, "--epochs", 5, "--seed", 3)
    got, want = (
        trained(script, data(), *arguments) for script in (looped(layers, body, options), built_in)
    )
    for name in want:
        assert_close(got[name], want[name], 1e-6)


@test
def each_run_starts_anew():
    script = looped("gnn.gcn(3)", f"{STEP} show(step()) step()")
    both = printed(script, node_data(), *ON, "--runs", 2)
    assert both == [printed(script, node_data(), *ON, "--seed", seed)[0] for seed in (0, 1)]


@test
def keep_brings_back_those_weights():
    body = f"{STEP} step() run:keep() step() step()"
    got = trained(looped("gnn.gcn(3)", body), node_data(), *ON)
    assert (got["0.bias"] == trained("gnn.gcn(3)", node_data(), *ON, "--epochs", 1)["0.bias"]).all()


@table({"as planned": ((),), "reordered": (("--plan", "reorder=degree"),)})
def results_and_arguments_are_in_the_users_order(options):
    data = node_data() | {"edge_attr": np.arange(180.0)}
    body = """
    local nodes, edges, total = run:compile(function(g, x)
      return x, g:src(x) * g:edge_features(), x:sum_rows()
    end)()
    local step = run:compile(function(g, x, a, b, c, scale, list)
      return (a - x * 2) * scale, g:sum(b) + c + list
    end)
    show(nodes, edges, step(nodes, edges, total, 3, { 1, 2, 3, 4, 5 }))
    show((step(nodes, edges, total, -1, { 0, 0, 0, 0, 0 })), nodes:get(7, 2), edges.rows)"""
    got = printed(looped("gnn.gcn(3)", body), data, *ON, *options)
    x, (senders, receivers) = data["x"], data["edge_index"]
    edges, sums = x[senders] * data["edge_attr"][:, None], np.zeros(x.shape)
    np.add.at(sums, receivers, edges)
    for found, want in zip(
        got, [x, edges, -3 * x, sums + x.sum(0) + np.arange(1, 6), x, x[7, 2], 180], strict=True
    ):
        assert_close(found, want, 1e-4)


@test
def a_batchs_rows_rise_by_id():
    data = graph_data()
    body = """local step = run:compile(function(g, x) return g:pool(x), x, g:src(x) end)
    for ids in run:batches "train" do print("=", table.unpack(ids)) show(step()) break end
    show(step().rows)"""
    ids, pooled, nodes, edges, rows = printed(
        looped(GRAPH_LAYERS, body, "batch_size = 6"), data, *ON
    )
    chosen = np.isin(data["batch"], ids)
    senders = data["edge_index"][0]
    assert len(ids) == 6 and rows == 40
    assert_close(pooled, data["x"].reshape(40, 5, 3).sum(1)[ids.astype(int)])
    assert_close(nodes, data["x"][chosen])
    assert_close(edges, data["x"][senders[chosen[senders]]])


@table(
    {
        "GCN on sparse features": ("gnn.gcn(4), gnn.tanh, gnn.gcn(2)", 0.15),
        "GAT": ("gnn.gatv2 { 3, heads = 2 }, gnn.gat(2)", 1),
        "GINE": ("gnn.gine { gnn.mlp { 4, 2 } }", 1),
    }
)
def gradients_of_inputs_are_the_slopes(layers, density):
    rng = np.random.default_rng(0)
    mask = rng.random((60, 16)) < density
    data = {
        "edge_index": node_data()["edge_index"],
        "x": rng.standard_normal((60, 16)) * mask,
        "edge_attr": rng.random((180, 2)),
    }
    uses_edges = "gine" in layers
    results = (
        "local y = run.model(g, x) ^ 2 return gnn.gradient(y, x)"
        + ", gnn.gradient(y, g:edge_features())" * uses_edges
    )
    slopes = printed(once(results, layers), data, *ON, "--dtype", "f64")
    for name, slope in zip(["x", "edge_attr"], slopes, strict=False):
        nudge = 1e-6 * rng.standard_normal(data[name].shape)
        above, below = (
            (
                predict(layers, data | {name: data[name] + s * nudge}, *ON, "--dtype", "f64") ** 2
            ).sum()
            for s in (1, -1)
        )
        assert_close(slope @ nudge.ravel() / ((above - below) / 2), 1, 1e-6)


@test
def a_gradient_reaches_values_that_the_planner_would_merge():
    results = """local sent = g:src(x)
    local sum = g:sum(sent * 3)
    local w = run:weight "0.weight"
    local y = sum:linear(w)
    return gnn.gradient(y, sent), gnn.gradient(y, sum), gnn.gradient(y, w), w"""
    data = node_data()
    on_edges, on_nodes, on_weights, w = printed(once(results, "gnn.linear(3)"), data, *ON)
    column = w.reshape(3, 5).sum(0)
    assert_close(on_edges, np.tile(3 * column, 180))
    assert_close(on_nodes, np.tile(column, 60))
    assert_close(on_weights, np.tile(3 * data["x"][data["edge_index"][0]].sum(0), 3), 1e-4)


@test
def an_own_loss_from_targets_and_masks_is_the_built_in_one():
    results = """local out, mask = run.model(g, x), run:mask "train"
    local each = -out:log_softmax():dot(run:targets())
    return run:loss(out), (each * mask):sum_rows() / mask:sum_rows()"""
    built_in, own = printed(once(results, "gnn.gcn(3)"), node_data(), *ON)
    assert_close(own, built_in)


@test
def a_detached_value_sends_no_gradient_and_weights_are_read_before_the_update():
    body = """show(run:compile(function()
      local w = run:weight "0.bias"
      return (w * (w + gnn.gradient(w * w, w)):detach()):sum(), w
    end, { optimizer = gnn.sgd(1) })())"""
    script, start = (
        looped("gnn.linear(3)", body),
        {"0.weight": np.zeros((3, 5), np.float32), "0.bias": [1, 2, 3]},
    )
    assert_close(trained(script, node_data(), *ON, weights=start)["0.bias"], [-2, -4, -6])
    assert_close(printed(script, node_data(), *ON, "--load", "given.safetensors")[1], [1, 2, 3])


@test
def a_step_sees_the_buffers_that_another_has_changed():
    body = """local read = run:compile(function(g, x)
      return x:mean_rows() - run:weight "0.running_mean"
    end)
    local update = run:compile(function(g, x) return run.model(g, x) end, { training = true })
    show(read()) update() show(read())"""
    before, after = printed(looped("gnn.batch_norm {}", body), node_data(), *ON)
    assert_close(after, 0.9 * before)


@test
def steps_have_their_own_moments_and_draws():
    body = """local function push(sign)
      local function formula(g, x) return run:weight("0.bias"):sum() * sign, x:dropout() end
      return run:compile(formula, { optimizer = gnn.adam(1) })
    end
    local up, down = push(-1), push(1)
    show(select(2, up()), select(2, up()), (select(2, down())))"""
    script, start = (
        looped("gnn.gcn(3)", body),
        {"0.lin.weight": np.zeros((3, 5), np.float32), "0.bias": [0, 0, 0]},
    )
    assert_close(trained(script, node_data(), *ON, weights=start)["0.bias"], [1, 1, 1])
    assert len({tuple(mask) for mask in printed(script, node_data(), *ON)}) == 3


@test
def it_trains_without_targets():
    data = {key: node_data()[key] for key in ("x", "edge_index")}
    body = """local step = run:compile(function(g, x)
      return ((run.model(g, x) - x) ^ 2):mean():mean_rows()
    end, { optimizer = gnn.adam(gnn.args.lr) })
    for _ = 1, run.epochs do step() end"""
    script = looped("gnn.linear(5)", body)
    assert figures(script, data, *ON, "lr=0.05")["loss"] < 1e-3
    assert figures(script, data, *ON, "lr=0.05", "--runs", 3)["runs"] == 3
    assert_says(run(script, data, *ON, "lr=1", "--folds", 3, status=2).stderr, "--folds")
    reports = run(script, data, *ON, "lr=1", "--epochs", 2, "--explain", "--profile").stdout
    assert_says(reports, "Adam step", "the mean of 2")


@test
def without_targets_all_graphs_train():
    data = {key: value for key, value in graph_data().items() if key != "y"}
    body = 'for _ = 1, 2 do for ids in run:batches() do print("=", table.unpack(ids)) end end'
    batches = printed(looped("gnn.relu", body, "batch_size = 20"), data, *ON)
    assert sorted(np.hstack(batches[:2])) == list(range(40)) and (batches[0] != batches[2]).any()


@test
def edge_features_that_a_relation_reads_too_have_no_gradient():
    data = node_data() | {"edge_attr": np.ones(180), "edge_type": np.arange(180) % 2}
    results = """local e, r = g:edge_features(), g:relation(0)
    return gnn.gradient(g:sum(e) + r:sum(r:edge_features()), e)"""
    assert_says(run(once(results), data, *ON, status=1).stderr, "would miss a part")


def step_of(results, options="{}"):
    return f"run:compile(function(g, x, a) {results} end, {options})"


TRAINS = "{ optimizer = gnn.sgd(1) }"


@table(
    {
        "node and edge rows": (step_of("return x + g:src(x)") + "()", "need the same rows"),
        "no result": (step_of("") + "()", "returns nothing"),
        "a number as a result": (step_of("return x, 1") + "()", "result 2"),
        "a wide loss": (
            step_of("return run.model(g, x)", TRAINS) + "()",
            "one number, not node rows",
        ),
        "a constant loss": (step_of("return x:sum():sum_rows()", TRAINS) + "()", "no weight"),
        "a loss of NaN": (
            step_of("return (run.model(g, x) * 0 - 1):log():sum():sum_rows()", TRAINS) + "()",
            "loss is NaN",
        ),
        "no path": (step_of("return gnn.gradient(x, x * 2)") + "()", "no path from x to y"),
        "another copy of the weights": (
            step_of("return gnn.gradient(run.model(g, x) + g:sum(g:weights()), g:weights())")
            + "()",
            "would miss a part",
        ),
        "a foreign layer": (
            "local own = gnn.linear(2) " + step_of("return own(g, x)") + "()",
            "no part of the model",
        ),
        "a tensor from another step": (
            "local t " + step_of("t = x return x") + "() " + step_of("return x + t") + "()",
            "outside this step",
        ),
        "another shape": (
            "local s = " + step_of("return a") + " s(1) s { 1, 2 }",
            "argument 1 needs",
        ),
        "fewer arguments": ("local s = " + step_of("return a") + " s(1) s()", "with 1 arguments"),
        "a ragged list": (step_of("return a") + "{ { 1, 2 }, { 3 } }", "row 1 is not a list of 2"),
        "a string": (step_of("return a") + '"1"', 'holds "1"'),
        "a row past the end": (step_of("return x") + "():get(60, 0)", "from 0 to 59"),
        "a step inside a formula": (
            "local s = " + step_of("return x") + " " + step_of("return s()") + "()",
            "belongs in the loop",
        ),
        "a loss outside a formula": ("run:loss(1)", "while it is traced"),
        "an unknown weight": (
            step_of('return run:weight "0.bais"') + "()",
            "did you mean '0.bias'",
        ),
        "an unknown option": (step_of("return x", "{ optimiser = 1 }"), "did you mean 'optimizer'"),
        "a loss on all nodes": (
            'for _ in run:batches "all" do '
            + step_of("return run:loss(run.model(g, x))")
            + "() end",
            "one part",
        ),
        "an endless loop": ("while true do end", "instructions"),
    }
)
def mistakes_name_their_line(body, message):
    script = f"return gnn.model {{ gnn.gcn(3), train = {{ loop = function(run)\n{body}\nend }} }}"
    said = run(script, node_data(), *ON, status=1).stderr
    assert_says(said, "model.lua:2:", message)
    assert said.count("model.lua") == 1


@table(
    {
        "the loss of test graphs": (
            looped(GRAPH_LAYERS, f"{STEP} step()"),
            (),
            'run:batches "train"',
        ),
        "no epochs": (looped(GRAPH_LAYERS, f"{STEP} step()"), ("--epochs", 0), "only evaluates"),
        "an option of the built-in loop": (
            looped(GRAPH_LAYERS, "", "patience = 3"),
            (),
            "built-in loop",
        ),
        "an array of another batch": (
            looped(
                GRAPH_LAYERS,
                f"local a = {step_of('return x')}() "
                f"for _ in run:batches() do {step_of('return a')}(a) end",
                "batch_size = 3",
            ),
            (),
            "argument 1 has the rows of another batch",
        ),
    }
)
def it_refuses(script, arguments, message):
    assert_says(run(script, graph_data(), *ON, *arguments, status=1).stderr, message)


main()
