"""Stopping a run, and going on from its checkpoint."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
from harness import (
    GNNRUN,
    ON,
    ROOT,
    assert_says,
    figures,
    graph_data,
    looped,
    main,
    node_data,
    read_weights,
    run,
    table,
    tensor_bytes,
    test,
)

NODES = "gnn.gcn(8), gnn.batch_norm(), gnn.relu, gnn.dropout(0.3), gnn.gat { 3, dropout = 0.2 }"
GRAPHS = "gnn.gin { gnn.mlp { 8, 8 } }, gnn.dropout(0.3), gnn.pool 'sum', gnn.linear(2)"

# It holds the run at one call of the schedule until a signal has had time to come. Its factors
# depend on all the calls before.
SCRIPT = """local calls, pause = 0, gnn.args.pause
local function schedule()
  calls = calls + 1
  for _ = 1, calls == pause and 300 or 0 do print(("."):rep(1000)) end
  return 1 / (1 + calls %% 5)
end
return gnn.model { %s, train = { epochs = 12, schedule = schedule, %s } }"""


def stopped(number, *arguments):
    """The script fills the pipe, so it cannot go on before it has the signal."""
    command = [GNNRUN, "model.lua", "--dataset", "data.npz", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as p:
        p.stdout.read(1)
        p.send_signal(number)
        message = p.communicate()[1]
    assert p.returncode == -number, message
    return message


def outcome(script, data, *arguments):
    got = figures(script, data, "--output", "out.npy", "--save", "w.st", *ON, *arguments)
    del got["epoch_ms"]
    return got, tensor_bytes("w.st"), Path("out.npy").read_bytes()


@table(
    {
        "nodes": (NODES, "", 7, ()),
        "in the first epoch": (NODES, "", 1, ()),
        "in the last epoch": (NODES, "", 12, ()),
        "between validations": (NODES, "eval_every = 5, select = 'loss'", 7, ()),
        "with patience": (NODES, "patience = 2, optimizer = gnn.adam(0.5)", 2, ("--runs", 2)),
        "momentum": (NODES, "optimizer = gnn.sgd { 0.1, momentum = 0.9 }, select = 'last'", 4, ()),
        "batches": (GRAPHS, "batch_size = 7", 5, ()),
        "runs and folds": (GRAPHS, "batch_size = 16", 41, ("--runs", 2, "--folds", 3)),
        "float64": (NODES, "", 7, ("--dtype", "f64", "--seed", 2**64 - 1)),
        "bfloat16": (NODES.replace("8", "24"), "", 7, ("--dtype", "bf16")),
    }
)
def resuming_gives_the_bits_of_an_unbroken_run(layers, settings, pause, arguments):
    script, data = SCRIPT % (layers, settings), graph_data() if "pool" in layers else node_data()
    want = outcome(script, data, *arguments)
    message = stopped(signal.SIGINT, "--save", "w.st", f"pause={pause}", *ON, *arguments)
    assert_says(message, f"stopped after epoch {(pause - 1) % 12 + 1}", "--resume w.st.checkpoint")
    assert outcome(script, data, "--resume", "--threads", 1, *arguments) == want


@table({"Ctrl-C": (signal.SIGINT,), "SIGTERM": (signal.SIGTERM,)})
def a_stopped_run_saves_its_best_weights_and_nothing_else(number):
    for rate in (0.8, 1, 2, 3, 5, 8):  # rounding decides at which the last weights are not the best
        script = SCRIPT % (NODES, f"optimizer = gnn.adam({rate})")
        kept = run(script, node_data(), "--epochs", 11, "--save", "want.st", *ON).stderr
        if "kept epoch 11" not in kept:
            break
    assert "kept epoch 11" not in kept
    stopped(number, "--save", "w.st", "--output", "o.npy", "--report", "r.html", "pause=11", *ON)
    assert tensor_bytes("w.st") == tensor_bytes("want.st")
    assert not Path("o.npy").exists() and not Path("r.html").exists()


@test
def a_checkpoint_survives_a_kill_and_lets_a_run_grow():
    script, data = SCRIPT % (NODES, "eval_every = 4"), node_data()
    want = outcome(script, data)
    stopped(signal.SIGKILL, "--checkpoint", "ck", "--checkpoint-every", 3, "pause=8", *ON)
    assert read_weights("ck")["steps"] == 6
    assert (
        "after epoch 6"
        in run(script, data, "--checkpoint", "ck", "--resume", "--epochs", 9, *ON).stderr
    )
    assert outcome(script, data, "--resume", "ck") == want


@test
def a_stopped_loop_saves_what_it_kept():
    body = """local step = run:compile(function(g, x) return run:loss(run.model(g, x)) end,
      { optimizer = gnn.adam() })
    step() run:keep() step()
    while run.epochs > 1 do print(("."):rep(1000)) end"""
    run(looped("gnn.gcn(3)", body), node_data(), "--epochs", 1, "--save", "want.st", *ON)
    assert "resume" not in stopped(signal.SIGINT, "--save", "w.st", *ON)
    assert Path("w.st").read_bytes() == Path("want.st").read_bytes()


def rewrite(old, new):
    raw = Path("ck").read_bytes()
    assert old in raw and len(old) == len(new)
    Path("ck").write_bytes(raw.replace(old, new))


@table(
    {
        "another seed": ("gnn.gcn(3)", ("--seed", 1), None, "its seed is 0, and this one's is 1"),
        "more runs": ("gnn.gcn(3)", ("--runs", 2), None, "number of runs"),
        "another dtype": ("gnn.gcn(3)", ("--dtype", "f64"), None, "its dtype is f32"),
        "fewer epochs": ("gnn.gcn(3)", ("--epochs", 2), None, "cannot go on to 2"),
        "another width": ("gnn.gcn(4)", (), None, "0.lin.weight [3, 5], where this one has [4, 5]"),
        "one more layer": (
            "gnn.gcn(3), gnn.linear(3)",
            (),
            None,
            "2 parameters, where this one has 4",
        ),
        "a later version": ("gnn.gcn(3)", (), (b"version/=2", b"version/=3"), "version 3"),
        "no epoch": ("gnn.gcn(3)", (), (b"standing/epoch/", b"standing/epocx/"), "damaged"),
        "only weights": ("gnn.gcn(3)", (), (b"gnnrun_checkpoint", b"gnnrun_checkpoinx"), "--load"),
    }
)
def a_checkpoint_that_does_not_fit(layers, arguments, damage, cause):
    run("gnn.gcn(3)", node_data(), "--epochs", 3, "--checkpoint", "ck")
    if damage:
        rewrite(*damage)
    assert_says(run(layers, node_data(), "--resume", "ck", *arguments, status=1).stderr, cause)


@test
def changed_settings_get_a_warning_and_a_checkpoint_is_not_weights():
    run("gnn.gcn(3)", node_data(), "--epochs", 3, "--checkpoint", "ck")
    assert (
        "warning"
        not in run("\n\ngnn.gcn(3), train = { epochs = 4 }", node_data(), "--resume", "ck").stderr
    )
    changed = run("gnn.gcn { 3, norm = 'left' }", node_data(), "--resume", "ck")
    assert_says(changed.stderr, "settings have changed")
    assert_says(run("gnn.gcn(3)", node_data(), "--load", "ck", status=1).stderr, "for --resume")


@test
def the_first_format_is_still_read():
    """From `gnn.linear(3)` on node_data(), with --epochs 3."""
    old = ROOT / "tests/formats/version-1.checkpoint"
    got = json.loads(run("gnn.linear(3)", node_data(), "--resume", old, "--json", *ON).stdout)
    assert np.isclose(got["loss"], figures("gnn.linear(3)", node_data())["loss"], rtol=1e-4)


@test
def other_data_or_damaged_numbers_are_refused_and_other_kernels_warned_of():
    run("gnn.gcn(3)", node_data(), "--epochs", 3, "--checkpoint", "ck")
    assert_says(
        run("gnn.gcn(3)", node_data(seed=1), "--resume", "ck", status=1).stderr,
        "other edges or features",
    )
    assert_says(
        run("gnn.gcn(3)", node_data(), "--resume", "ck", "--kernels", "reference").stderr,
        "other kernels",
    )
    assert run(
        "gnn.gcn(3)", node_data(), "--resume", "ck", "--report", "ck", status=None
    ).returncode
    rewrite(read_weights("ck")["value/0.bias"].tobytes(), bytes(12))
    assert_says(run("gnn.gcn(3)", node_data(), "--resume", "ck", status=1).stderr, "checksum")


@test
def ctrl_c_saves_though_the_reader_of_its_log_has_gone():
    command = [
        GNNRUN,
        "model.lua",
        "--dataset",
        "cora",
        "--save",
        "w.st",
        "--epochs",
        "1000000000",
    ]
    schedule = 'function(epoch) if epoch > 1 then print "epoch" end return 1 end'
    Path("model.lua").write_text(
        f"return gnn.model {{ gnn.gcn(7), train = {{ schedule = {schedule} }} }}"
    )
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    while not process.stdout.readline().startswith(b"epoch"):
        assert process.poll() is None
    process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGINT)
    process.stdout.close()
    process.send_signal(signal.SIGCONT)
    assert process.wait() == -signal.SIGINT and read_weights("w.st")


main()
