"""--load, --save and --output."""

import json
import os
import resource
import signal
from pathlib import Path

import numpy as np
from harness import (
    assert_close,
    assert_says,
    graph_data,
    main,
    node_data,
    predict,
    read_weights,
    run,
    table,
    test,
    trained,
    write_weights,
)

DATA = node_data()
LINEAR = "gnn.linear { 3, bias = false }, train = { epochs = 1 }"
W = (np.arange(15, dtype=np.float32).reshape(3, 5) - 7) / 4


@table(
    {
        "F64": (W.astype(np.float64),),
        "F16": (W.astype(np.float16),),
        "BF16": ((W.view(np.uint32) >> 16).astype(np.uint16),),
    }
)
def other_number_types_load(stored):
    assert_close(predict(LINEAR, DATA, weights={"0.weight": stored}), DATA["x"] @ W.T)


@table({f"U{bits}": (bits,) for bits in (16, 32, 64)})
def unsigned_integers_load(bits):
    values = np.full((3, 5), 2 ** (bits - 1), f"<u{bits // 8}")
    entry = {"dtype": f"U{bits}", "shape": [3, 5], "data_offsets": [0, values.nbytes]}
    text = json.dumps({"0.weight": entry}).encode()
    Path("w.st").write_bytes(len(text).to_bytes(8, "little") + text + values.tobytes())
    assert_close(
        predict(LINEAR, DATA, "--load", "w.st") / values[0, 0], DATA["x"] @ np.ones((5, 3))
    )


@test
def tensors_that_overlap_are_refused():
    write_weights("w.st", {"0.weight": W, "0.bias": [1, 2, 3]})
    Path("w.st").write_bytes(Path("w.st").read_bytes().replace(b"[60, 72]", b"[56, 68]"))
    assert_says(run("gnn.linear(3)", DATA, "--load", "w.st", status=1).stderr, "overlap")


@test
def a_saved_file_is_versioned_aligned_and_without_holes():
    trained("gnn.linear(3), gnn.batch_norm()", DATA, "--epochs", 1)
    raw = Path("trained.safetensors").read_bytes()
    length = int.from_bytes(raw[:8], "little")
    header = json.loads(raw[8 : 8 + length])
    assert header.pop("__metadata__").items() >= {"format": "pt", "gnnrun_version": "2"}.items()
    assert length % 8 == 0 and header["1.num_batches_tracked"]["data_offsets"] == [0, 8]
    starts, ends = zip(*sorted(entry["data_offsets"] for entry in header.values()))
    assert [*starts, len(raw) - 8 - length] == [0, *ends]


@test
def a_mismatch_lists_every_fault():
    write_weights("w.st", {"0.weight": W.T.copy(), "1.weight": [1]})
    assert_says(
        run("gnn.linear(3)", DATA, "--load", "w.st", status=1).stderr,
        "misshapen       0.weight [3, 5]  0.weight [5, 3]",
        "extra           -                1.weight [1]",
        "missing         0.bias [3]       -",
    )


@test
def the_copies_of_a_shared_weight_must_agree():
    write_weights("w.st", {"0.weight": np.eye(5), "1.weight": 2 * np.eye(5)})
    script = "local a = gnn.linear { 5, bias = false } return gnn.model { a, a }"
    assert_says(run(script, DATA, "--load", "w.st", status=1).stderr, "copies differ")


@table(
    {
        "empty": (lambda raw: b"", "not a safetensors file"),
        "cut in the header": (lambda raw: raw[:20], "cut short"),
        "cut in the data": (lambda raw: raw[:-4], "ends before 0.weight"),
        "a huge header": (lambda raw: b"\xff" * 8 + raw[8:], "not a safetensors file"),
        "not JSON": (lambda raw: raw.replace(b"{", b"<", 1), "not JSON"),
        "a wrong shape": (lambda raw: raw.replace(b"[3, 5]", b"[3, 6]"), "do not fit its shape"),
        "a negative size": (lambda raw: raw.replace(b"[3, 5]", b"[3,-5]"), "damaged"),
        "an unknown type": (lambda raw: raw.replace(b"F32", b"C64"), "C64"),
        "a later version": (lambda raw: raw.replace(b'"1"', b'"3"'), "version 3"),
        "NaN": (lambda raw: raw[:-4] + b"\xff" * 4, "holds NaN       0.weight"),
        "the start of a zip": (lambda raw: b"PK\3\4" + raw, "cut short"),
    }
)
def damaged_weights(damage, cause):
    write_weights("w.st", {"0.weight": W}, {"gnnrun_version": "1"})
    Path("w.st").write_bytes(damage(Path("w.st").read_bytes()))
    assert_says(run(LINEAR, DATA, "--load", "w.st", status=1).stderr, "gnnrun: w.st", cause)


@table({"nodes": ("", "node", 200), "graphs": ('gnn.pool "sum",', "graph", 40)})
def csv_holds_the_same_floats(pool, name, rows):
    want = predict(f"{pool} gnn.linear(2)", graph_data())
    run(f"{pool} gnn.linear(2)", graph_data(), "--epochs", 0, "--output", "out.CSV")
    assert Path("out.CSV").read_text().startswith(f"{name},output_0,output_1\n")
    got = np.loadtxt("out.CSV", np.float32, delimiter=",", skiprows=1)
    assert np.array_equal(got, np.c_[np.arange(rows), want])


@test
def a_path_that_cannot_be_written_fails_before_training():
    os.mkfifo("pipe")
    for path in ("no/such/w.st", ".", "pipe"):
        said = run(LINEAR, DATA, "--save", path, status=1).stderr
        assert said.startswith(f"gnnrun: {path}: cannot write")


@test
def a_run_does_not_write_over_its_script_or_its_dataset():
    for path in ("./data.npz", "model.lua"):
        assert_says(run(LINEAR, DATA, "--save", path, status=2).stderr, "an input of this run")


@test
def a_write_that_fails_replaces_neither_file():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(
            resource.RLIMIT_FSIZE, (500, 500)
        )  # the weights fit, the output does not

    for name in ("old.st", "old.npy"):
        Path(name).write_text("earlier")
    arguments = ("--save", "old.st", "--output", "old.npy")
    done = run(LINEAR, DATA, *arguments, status=1, preexec_fn=limit_file_size)
    assert_says(done.stderr, "old.npy: cannot write")
    assert [path.read_text() for path in Path().glob("old*")] == ["earlier", "earlier"]


@test
def saving_over_the_loaded_file_keeps_its_link_and_mode():
    write_weights("real.st", {"0.weight": W})
    Path("real.st").chmod(0o600)
    Path("link.st").symlink_to("real.st")
    run(LINEAR, DATA, "--load", "link.st", "--save", "link.st")
    assert Path("link.st").is_symlink() and Path("real.st").stat().st_mode & 0o777 == 0o600
    assert_close(abs(read_weights("real.st")["0.weight"] - W), np.full(15, 0.01), 1e-4)


main()
