"""Trained weights outlive another file's failure, and no file replaces an input or another."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from harness import (
    GNNRUN,
    assert_says,
    main,
    node_data,
    read_weights,
    run,
    table,
    tensor_bytes,
    test,
)

DATA = node_data(2000) | {"train_mask": np.arange(2000) < 30}
TRAINING = ("--epochs", 3, "--save", "w")


def small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))


def assert_same_weights(path, other):
    assert tensor_bytes(path) == tensor_bytes(other)


@table(
    {
        "a report": ("gnn.gcn(3)", "--report", "r.html"),
        "an output": ("gnn.gcn(3)", "--output", "o.csv"),
        "a checkpoint": ("gnn.gcn(128), gnn.gcn(3)", "--checkpoint", "ck", "--checkpoint-every", 1),
    }
)
def weights_outlive_a_file_that_is_too_large(layers, option, path, *more):
    run(layers, DATA, "--epochs", 3, "--save", "want")
    Path(path).write_text("earlier")
    done = run(layers, "data.npz", *TRAINING, option, path, *more, status=1, preexec_fn=small_files)
    assert_says(done.stderr.splitlines()[-1], path, "too large", "w has the weights")
    assert_same_weights("w", "want")
    assert Path(path).read_text() == "earlier" and len(os.listdir()) == 5


@test
def the_output_outlives_weights_that_are_too_large():
    given = ("--epochs", 1, "--save", "w", "--output", "o.npy")
    done = run("gnn.gcn(999), gnn.gcn(3)", node_data(), *given, status=1, preexec_fn=small_files)
    assert_says(done.stderr, "too large", "o.npy has the output")


@test
def weights_outlive_a_report_that_takes_too_much_memory():
    for kilobytes in range(2000, 200, -100):
        limit = ("--limit", f"script-memory={kilobytes}K")
        done = run("gnn.gcn(3)", DATA, *TRAINING, "--report", "r.html", *limit, status=None)
        if done.returncode:
            break
        os.remove("w")
    assert_says(done.stderr, "r.html", "script-memory", "w has the weights")
    assert "0.bias" in read_weights("w")


@test
def a_long_runs_report_fits_in_little_memory():
    given = ("--epochs", 20_000, "--report", "r.html", "--limit", "script-memory=4M", "-q")
    run("gnn.linear(3)", node_data(), *given)


@test
def the_prompt_keeps_a_fit_that_could_not_be_written():
    given = ("--epochs", 1, "--output", "o.csv", "-i")
    run("gnn.gcn(3)", DATA, "--epochs", 1, "--save", "want")
    run("gnn.gcn(3)", "data.npz", *given, input="fit:save 'w'", status=1, preexec_fn=small_files)
    assert_same_weights("w", "want")


@table(
    {
        "two spellings of a new file": ("--save", "new", "--report", "./new"),
        "through a linked folder": ("--save", "new", "--checkpoint", "here/new"),
        "through a link to a new file": ("--save", "new", "--report", "to-new"),
        "weights over the checkpoint": ("--resume", "c", "--save", "./c"),
        "a report over the checkpoint beside": ("--resume", "w", "--report", "w.checkpoint"),
        "a checkpoint over the weights": ("--load", "w", "--checkpoint", "here/w"),
        "the implied checkpoint over the weights": ("--load", "v.checkpoint", "--save", "v"),
        "weights over a required file": ("--save", "part.lua"),
        "weights over the script": ("--save", "here/model.lua"),
        "weights over the data": ("--save", "./data.npz"),
    }
)
def a_clash_of_paths_is_refused(*arguments):
    Path("part.lua").write_text("return 3")
    layers = 'gnn.gcn(require "part")'
    run(layers, node_data(), *TRAINING, "--checkpoint", "c")
    os.link("c", "w.checkpoint"), os.link("w", "v.checkpoint")
    os.symlink(".", "here"), os.symlink("new", "to-new")

    def contents():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    before = contents()
    assert "epoch" not in run(layers, "data.npz", *arguments, status=2).stderr
    assert contents() == before


@test
def weights_may_replace_those_that_they_came_from():
    run("gnn.gcn(3)", node_data(), *TRAINING)
    before = read_weights("w")["0.bias"]
    run("gnn.gcn(3), train = { select = 'last' }", node_data(), *TRAINING, "--load", "./w")
    assert (read_weights("w")["0.bias"] != before).all()


def interrupted(command):
    """It is held for a while, so that its epoch is a long one on any machine."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as p:
        p.stdout.readline()
        time.sleep(0.05)
        p.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        p.send_signal(signal.SIGINT), p.send_signal(signal.SIGCONT)
        said = p.communicate()[1]
    assert p.returncode == -signal.SIGINT, said
    return said


@table(
    {
        "samples": ("gnn.sage(3)", "sample = { fanout = { 3 } }", {}),
        "graphs": (
            "gnn.pool 'sum', gnn.linear(3)",
            "",
            {"batch": np.arange(200_000), "edge_index": np.zeros((2, 0), int)},
        ),
    }
)
def ctrl_c_stops_between_batches_and_the_run_goes_on_to_the_same_bits(layers, settings, arrays):
    schedule = "schedule = function() print 'training' return 1 end"
    script = f"gnn.dropout(0.5), {layers}, train = {{ batch_size = 1, {schedule}, {settings} }}"
    data = node_data(200_000) | {"train_mask": np.arange(200_000) >= 100} | arrays
    run(script, data, "--epochs", 1, "--save", "want", "--threads", 1)
    command = [GNNRUN, "model.lua", "--dataset", "data.npz", "--epochs", "1", "--save", "w"]
    said = interrupted(command)
    assert_says(said, "stopping, and saving first", "stopped in epoch 1", "w has the best weights")
    assert_says(run(script, "data.npz", *command[4:], "--resume").stderr, "resuming in epoch 1")
    assert_same_weights("w", "want")


@test
def a_second_ctrl_c_loses_nothing():
    """The script fills the pipe, so the run cannot end before it has had both."""
    schedule = 'function() for _ = 1, 300 do print(("."):rep(1000)) end return 1 end'
    run(f"gnn.gcn(3), train = {{ schedule = {schedule} }}", node_data(), "--epochs", 0)
    command = [GNNRUN, "model.lua", "--dataset", "data.npz", "--save", "w"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as p:
        p.stdout.read(1)
        for pause in (1.1, 0):
            p.send_signal(signal.SIGINT)
            while "stopping" not in p.stderr.readline():
                assert p.poll() is None
            time.sleep(pause)
        assert_says(p.communicate()[1], "w has the best weights")


main()
