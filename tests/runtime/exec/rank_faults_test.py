"""Errors, signals and kills among ranks. The launcher's timeout makes a hang a wrong status."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from graphs import clustered, part_of_node, partition, with_attributes
from harness import (
    GNNRUN,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    launcher,
    looped,
    main,
    run,
    table,
    test,
)

GCN = "gnn.gcn(8), gnn.batch_norm(), gnn.relu, gnn.dropout(0.3), gnn.gcn(3)"


def only_error(log):
    (line,) = [line for line in log.splitlines() if line.startswith("gnnrun: ")]
    return line


def on_two(first, second, status=1):
    """Each rank has arguments of its own."""
    command = [*launcher(1), GNNRUN, *first, ":", "-n", "1", GNNRUN, *second]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return only_error(done.stderr)


@table(
    {
        "in the script": ("gnn.gcn(-1)", (), 1, "model.lua:1"),
        "in an option": (GCN, ("--epoch", "x"), 2, "epoch"),
        "a file that cannot be written": (GCN, ("--save", "no/w.st"), 1, "no/w.st"),
        "weights that are not there": (GCN, ("--load", "none.st"), 1, "none.st"),
        "a loss that is not finite": (
            f"{GCN}, train = {{ optimizer = gnn.sgd(1e30) }}",
            (),
            1,
            "NaN",
        ),
        "the prompt": (GCN, ("-i",), 2, "single process"),
        "pooling by max": (
            looped(GCN, "run:compile(function(g, x) return g:pool(x, 'max') end)()"),
            (),
            1,
            "sum or mean",
        ),
    }
)
def an_error_of_all_ranks_is_told_once(script, arguments, status, cause):
    partition(clustered(), 3)
    assert_says(only_error(run(script, "parts", *arguments, ranks=3, status=status).stderr), cause)


FAILS_LATER = """local function schedule(epoch)
  return assert(epoch ~= gnn.args.at, "given up") and 1
end
local train = { schedule = schedule, optimizer = gnn.adam(gnn.args.lr or 0.1) }
return gnn.model { gnn.gcn(gnn.args.width or 8), gnn.gcn(3), train = train }"""
RUN = ("model.lua", "--dataset", "parts", "--output", "out.npy")


@table(
    {
        "in training": (("at=-1",), ("at=5",), 1, ("rank 1: ", "given up")),
        "in training, on the first": (("at=5",), ("at=-1",), 1, ("rank 0: ", "given up")),
        "no dataset": ((), ("--dataset", "nowhere"), 1, ("rank 1: ", "nowhere")),
        "a wrong option": ((), ("--no-such",), 2, ("rank 1: ", "command line")),
        "another model": ((), ("width=9",), 2, ("not doing the same",)),
        "another seed": ((), ("--seed", "1"), 2, ("not doing the same",)),
        "another split": ((), ("--split", "seeded"), 2, ("not doing the same",)),
        "another rate": ((), ("lr=0.5",), 2, ("not doing the same",)),
        "other weights": ((), ("--load", "w.st"), 2, ("not doing the same",)),
        "fewer epochs": ((), ("--epochs", "3"), 2, ("not doing the same",)),
    }
)
def an_error_of_one_rank_ends_all(first, second, status, causes):
    partition(clustered(), 2)
    run(FAILS_LATER, "parts", "--epochs", 1, "--save", "w.st")
    assert_says(on_two(RUN + first, RUN + second, status), *causes)
    assert not Path("out.npy").exists()


@table(
    {
        f"{name}, {'in parts' if parts else 'whole'}": (name, parts)
        for name in ("y", "train_mask", "edge_weight", "edge_mask")
        for parts in (True, False)
    }
)
def a_stale_copy_of_the_data_is_refused(name, parts):
    data = with_attributes(clustered()) | {"val_mask": np.zeros(240, bool)}
    del data["test_mask"]
    for folder, arrays in (("a", data), ("b", data | {name: data[name][::-1]})):
        partition(arrays, 2, folder=folder)
        os.rename("data.npz", f"{folder}.npz")
    Path("model.lua").write_text(FAILS_LATER)
    first, second = (("model.lua", "--dataset", f + ".npz" * (not parts)) for f in "ab")
    assert_says(on_two(first, second, 2), "not doing the same")


@test
def ranks_that_call_different_steps_are_refused():
    body = """local steps = {
      run:compile(function(g, x) return run:loss(run.model(g, x)) end),
      run:compile(function(g, x) return run:loss(run.model(g, x * 2)) end) }
    steps[1]() steps[2]() steps[gnn.args.last]()"""
    partition(clustered(), 2)
    Path("model.lua").write_text(looped(GCN, body))
    assert_says(on_two((*RUN, "last=1"), (*RUN, "last=2"), 2), "not doing the same")


@table({"missing": (os.remove,), "cut short": (lambda path: os.truncate(path, 300),)})
def a_bad_part_ends_all(damage):
    partition(clustered(), 3)
    damage("parts/part-2.npz")
    assert_says(only_error(run(GCN, "parts", ranks=3, status=1).stderr), "rank 2: ", "part-2.npz")


@test
def a_nan_on_one_rank_ends_all():
    data = clustered()
    partition(data, 2)
    part = dict(np.load("parts/part-1.npz"))
    part["nodes-0/x"][:] = 3e38
    assert data["train_mask"][part_of_node() == 1].any()
    np.savez("parts/part-1.npz", **part)
    assert_says(only_error(run(GCN, "parts", ranks=2, status=1).stderr), "loss")


@test
def more_ranks_than_parts_are_refused():
    partition(clustered(), 2)
    assert_says(only_error(run(GCN, "parts", ranks=3, status=1).stderr), "2 parts, too few for 3")


# Rank 0 fills its pipe in one epoch, and so holds the job there until the test reads on.
HELD = f"""local function schedule(epoch)
  for _ = 1, epoch == gnn.args.pause and 20000 or 0 do print(("."):rep(1000)) end
  return 1
end
return gnn.model {{ {GCN}, train = {{ epochs = 12, schedule = schedule }} }}"""


def signalled(number, *arguments):
    """The log of a job whose last rank got the signal."""
    os.mkfifo("pipe")
    command = [GNNRUN, "model.lua", "--dataset", "parts", "pause=6", *arguments]
    start = 'echo $$ >"pid-$PMIX_RANK"; [ "$PMIX_RANK" != 0 ] || exec >pipe; exec "$@"'
    command = [*launcher(3), "sh", "-c", start, "-", *command]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job, open("pipe") as pipe:
        pipe.read(1)
        os.kill(int(Path("pid-2").read_text()), number)
        pipe.read()
        log = job.communicate()[1]
    assert job.returncode == 128 + number or (number, job.returncode) == (signal.SIGTERM, 1), log
    for rank in range(3):
        status = Path("/proc", Path(f"pid-{rank}").read_text().strip(), "stat")
        deadline = time.monotonic() + 30
        while status.exists() and ") Z" not in status.read_text():
            assert time.monotonic() < deadline
    return log


@table(
    {
        "a kill": (signal.SIGKILL, 3),
        "a request to stop": (signal.SIGTERM, 3),
        "then fewer ranks": (signal.SIGKILL, 2),
        "then one process": (signal.SIGKILL, 0),
    }
)
def a_run_goes_on_from_its_checkpoint(number, ranks):
    partition(clustered(), 3)
    want = figures(HELD, "parts", ranks=3)["loss"]
    log = signalled(number, "--checkpoint", "ck", "--checkpoint-every", "2")
    assert ("stopped after epoch" in log) == (number == signal.SIGTERM)
    done = run(HELD, "parts", "--resume", "ck", "--json", ranks=ranks)
    assert "epoch 3/12" not in done.stderr and "epoch 8/12" in done.stderr
    got = float(done.stdout.split('"loss":')[1].split(",")[0])
    assert_close(got, want, 0 if ranks == 3 else 1e-4)


@test
def a_signal_to_one_rank_ends_a_sweep():
    partition(clustered(), 3)
    Path("model.lua").write_text(HELD.replace("epochs = 12", "epochs = gnn.args.n"))
    log = signalled(signal.SIGTERM, "--sweep", "n=2,12,3")
    assert "setting 1/3" in log and "setting 3/3" not in log
    assert_says(only_error(log), "stopped")


@test
def without_the_module_only_ranks_and_partitioning_fail():
    partition(clustered(), 2)
    Path("model.lua").write_text(f"return gnn.model {{ {GCN} }}")
    alone, environment = shutil.copy(GNNRUN, "."), os.environ | {"LD_LIBRARY_PATH": ""}

    def bare(*arguments, **more):
        return subprocess.run(
            [alone, *arguments], capture_output=True, text=True, env=environment | more
        )

    linked = subprocess.check_output(["ldd", alone], text=True)
    assert "libmpi" not in linked and "metis" not in linked
    assert bare(*RUN).returncode == 0
    assert_says(bare(*RUN, OMPI_COMM_WORLD_SIZE="2").stderr, "./dev build mpi")
    assert bare(*RUN, OMPI_COMM_WORLD_SIZE="2", GNNRUN_MPI="0").returncode == 0
    assert_says(
        bare("partition", "data.npz", "--parts", "2", "--output", "new").stderr, "./dev build mpi"
    )
    assert not Path("new").exists()


@test
def processes_that_mpi_does_not_join_are_refused():
    """As under the launcher of another MPI."""
    environment = os.environ | {"PMI_SIZE": "2", "LSAN_OPTIONS": "detect_leaks=0"}
    assert_says(
        gnnrun("m.lua", "--dataset", "cora", env=environment, status=1).stderr, "MPI sees 1"
    )


main()
