"""What the command-line tests share: a TAP runner, and ways to feed gnnrun and read its files.

A test file is run as `NAME_test.py GNNRUN [PART OF A TEST'S NAME]`, with this folder in PYTHONPATH.
Each test starts in an empty folder.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
from tiers import TIER, sample

ROOT = Path(__file__).resolve().parents[2]
GNNRUN = str(Path(sys.argv[1]).resolve())
TESTS = []
ON = ("--device", os.environ.get("GNNRUN_TEST_DEVICE", "cpu"))


class Skip(Exception):
    pass


def test(function):
    TESTS.append((function.__name__.replace("_", " "), function))


def slow_test(function):
    """One that the quick tier leaves out. Its file belongs in Meson's suite `sweeps`."""
    if TIER != "quick":
        test(function)


def table(cases, one_in=1, slow=()):
    """Make a test of each entry: its name, and the function's arguments.

    The quick tier takes one in `one_in` of them, and none of those named in `slow`.
    """

    def register(function):
        for name, arguments in sample(cases.items(), one_in):
            if name in slow and TIER == "quick":
                continue
            title = f"{function.__name__.replace('_', ' ')}: {name}"
            TESTS.append((title, functools.partial(function, *arguments)))

    return register


def main():
    chosen = [(name, function) for name, function in TESTS if "".join(sys.argv[2:]) in name]
    chosen = sample(chosen, int(os.environ.get("GNNRUN_TEST_ONE_IN", 1)))
    print(f"1..{len(chosen)}")
    failed = False
    for number, (name, function) in enumerate(chosen, 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                function()
                print(f"ok {number} - {name}", flush=True)
            except Skip as reason:
                print(f"ok {number} - {name} # SKIP {reason}")
            except Exception:
                failed = True
                print(f"not ok {number} - {name}")
                print("".join(f"# {line}\n" for line in traceback.format_exc().splitlines()))
            os.chdir(ROOT)
    sys.exit(failed)


def launcher(ranks):
    """What goes before a command to run it on so many ranks, and nothing for 0."""
    # Launchers that start at once would race to make one folder.
    own = ["--mca", "orte_tmpdir_base", os.getcwd(), "--mca", "odls_base_sigkill_timeout", "0"]
    # They need no network, and looking for one takes most of the time to start.
    local = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--bind-to", "none"]
    anyhow = ["--allow-run-as-root", "--oversubscribe", "--quiet", "--timeout", "200"]
    # Open MPI leaks from plugins that it has unloaded, where no suppression can name them.
    return (
        ["env", "LSAN_OPTIONS=detect_leaks=0", "mpirun", *own, *local, *anyhow, "-n", str(ranks)]
        if ranks
        else []
    )


def gnnrun(*arguments, status=0, ranks=0, **options):
    command = [*launcher(ranks), GNNRUN, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert status in (done.returncode, None), f"exit code {done.returncode}: {done.stderr}"
    return done


def run(script, data, *arguments, **options):
    """`data` is a dataset's name or a dict of arrays. A script without `return` lists layers."""
    whole = script if "gnn.model" in script else f"return gnn.model {{ {script} }}"
    Path("model.lua").write_text(whole)
    if isinstance(data, dict):
        np.savez("data.npz", **data)
        data = "data.npz"
    return gnnrun("model.lua", "--dataset", data, *arguments, **options)


def formula(text):
    return f"gnn.layer(function(p, g, x) return {text} end) {{}}"


def figures(script, data, *arguments, **options):
    return json.loads(run(script, data, "--json", *arguments, **options).stdout)


def predict(script, data, *arguments, weights=None):
    if weights is not None:
        write_weights("given.safetensors", weights)
        arguments += ("--load", "given.safetensors")
    run(script, data, "--epochs", 0, "--output", "out.npy", *arguments)
    return np.load("out.npy")


def trained(script, data, *arguments, weights=None):
    if weights is not None:
        write_weights("given.safetensors", weights)
        arguments += ("--load", "given.safetensors")
    run(script, data, "--save", "trained.safetensors", *arguments)
    return read_weights("trained.safetensors")


def printed(script, data, *arguments, **options):
    """The numbers on each line that the script prints."""
    lines = run(script, data, "--json", *arguments, **options).stderr.splitlines()
    return [np.array(line.split()[1:], float) for line in lines if line.startswith("=")]


SHOW = """local function show(...)
  for _, a in ipairs { ... } do
    local words = { "=" }
    for r = 0, type(a) == "number" and 0 or a.rows - 1 do
      for _, v in ipairs(type(a) == "number" and { a } or a:row(r)) do
        words[#words + 1] = ("%.17g"):format(v)
      end
    end
    print(table.concat(words, " "))
  end
end
"""


def looped(layers, body, options=""):
    """A script with its own loop, in which `show` prints numbers and arrays for `printed`."""
    loop = f"function(run) {body} end"
    return f"{SHOW}return gnn.model {{ {layers}, train = {{ loop = {loop}, {options} }} }}"


def shared_file(name):
    """A public dataset that is no part of the project, from a folder beside it."""
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        raise Skip(f"{name} is not at hand")
    return path


def assert_says(text, *parts):
    for part in parts:
        assert part in text, f"{part!r} is not in {text!r}"


def assert_close(got, want, tolerance=1e-5):
    want = np.asarray(want, float).reshape(np.shape(got))
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, equal_nan=False)


DTYPES = {"F32": "<f4", "F64": "<f8", "F16": "<f2", "I64": "<i8", "BF16": "<u2"}


def write_weights(path, tensors, metadata=None):
    """A list becomes float32, and uint16 stands for the bits of bfloat16."""
    header, data = {"__metadata__": metadata} if metadata else {}, b""
    for name, value in tensors.items():
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        dtype = next(key for key, code in DTYPES.items() if array.dtype == code)
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def read_weights(path):
    raw = Path(path).read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    return {
        name: np.frombuffer(raw[start:][slice(*t["data_offsets"])], DTYPES[t["dtype"]]).reshape(
            t["shape"]
        )
        for name, t in json.loads(raw[8:start]).items()
        if name != "__metadata__"
    }


def tensor_bytes(path):
    """What a file of weights holds beside its schema."""
    return {name: tensor.tobytes() for name, tensor in read_weights(path).items()}


def node_data(nodes=60, features=5, classes=3, seed=0):
    """A directed graph whose features tell its classes apart."""
    rng = np.random.default_rng(seed)
    y = np.arange(nodes) % classes
    x = rng.standard_normal((nodes, features)) + 2 * np.eye(classes, features)[y]
    return {"x": x.astype(np.float32), "y": y, "edge_index": rng.integers(0, nodes, (2, 3 * nodes))}


def graph_data(graphs=40, size=5, seed=0):
    """Paths, each with its class in all of its nodes' features."""
    rng = np.random.default_rng(seed)
    batch, y = np.repeat(np.arange(graphs), size), np.arange(graphs) % 2
    senders = np.flatnonzero(batch[:-1] == batch[1:])
    x = rng.standard_normal((len(batch), 3)) + 2 * y[batch, None] - 1
    edges = np.stack([senders, senders + 1])
    return {"x": x.astype(np.float32), "y": y, "batch": batch, "edge_index": edges}


WRITES, WRITTEN, CITES = "author/writes/paper", "paper/written_by/author", "paper/cites/paper"
SIZES = {"author": 17, "paper": 30}


def typed_data():
    """Papers have sparse features. The last of each type has no edges."""
    rng = np.random.default_rng(0)
    data = {
        "paper/x": (rng.standard_normal((30, 20)) * (rng.random((30, 20)) < 0.15)).astype(
            np.float32
        ),
        "author/x": rng.standard_normal((17, 3)).astype(np.float32),
        "paper/y": np.arange(30) % 3,
        "paper/train_mask": np.arange(30) % 10 == 1,
    }
    for name, count in ((WRITTEN, 25), (WRITES, 40), (CITES, 35)):
        ends = name.split("/")[::2]
        data[f"{name}/edge_index"] = np.stack(
            [rng.integers(0, SIZES[end] - 1, count) for end in ends]
        )
    return data
