"""The wheel as it is installed: its libraries and structs, and its life beside other code."""

import ctypes
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, main, table, test

import gnnrun
from gnnrun import _native

TRAIN = """
def score(_=None):
    import gnnrun
    return gnnrun.train("gat", "cora", epochs=5, threads=2, verbose=False).scores["loss"]
"""
TORCH = (
    "import torch; torch.set_num_threads(2); (torch.ones(900, 900) @ torch.ones(900, 900)).exp()\n"
)


def run(text):
    Path("program.py").write_text(text)
    done = subprocess.run(
        [sys.executable, "program.py"], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def loss():
    return gnnrun.train("gat", "cora", epochs=5, verbose=False).scores["loss"]


@test
def the_structs_are_the_headers():
    structs = [each for each in vars(_native).values() if hasattr(each, "_fields_")]
    checks = ["#include <gnnrun.h>"]
    for struct in set(structs) - {_native.Sized}:
        name = "gnn" + re.sub("[A-Z]", lambda m: "_" + m[0].lower(), struct.__name__)
        facts = [f"sizeof({name}) == {ctypes.sizeof(struct)}"]
        for field, kind in struct._fields_:
            facts.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            facts.append(f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}")
        checks += [f'_Static_assert({fact}, "");' for fact in facts]
    assert len(checks) > 200
    compiler = ["cc", "-fsyntax-only", "-I", ROOT / "include", "-x", "c", "-"]
    subprocess.run(compiler, input="\n".join(checks), text=True, check=True)


@test
def it_needs_no_library_but_those_of_any_linux():
    programs = [path for path in _native.FOLDER.iterdir() if path.is_file()]
    needed = subprocess.check_output(["ldd", *programs], text=True)
    places = dict(re.findall(r"(\S+) => (\S+)", needed))
    others = {name.split(".")[0] for name, path in places.items() if "gnnrun.libs" not in path}
    assert len(places) > 20
    assert others <= {"libc", "libm", "libz", "libresolv", "libstdc++", "libgcc_s"}, others


@test
def importing_loads_nothing_heavy():
    text = "import sys, gnnrun; print(*sys.modules, open('/proc/self/maps').read())"
    assert not re.search(r"\b(torch|pandas|scipy|networkx|rdkit|ase|libgnnrun)\b", run(text))


@table({"before": (TORCH + "print(score())",), "after": ("score()\n" + TORCH + "print(score())",)})
def torch_may_be_imported(text):
    assert float(run(f"{TRAIN}\n{text}\n{TORCH}")) == loss()


@table({method: (method,) for method in ("fork", "spawn", "forkserver")})
def workers_may_be_started(method):
    """The parent has used both libraries' threads by then."""
    pool = f"multiprocessing.get_context({method!r}).Pool(2)"
    lines = [
        TORCH.strip(),
        "own = score()",
        f"with {pool} as pool: all = pool.map(score, range(3))",
    ]
    lines += ["assert all == [own] * 3 == [score()] * 3", "print(own)"]
    body = "".join(f"    {line}\n" for line in lines)
    start = "import multiprocessing, warnings; warnings.simplefilter('ignore', DeprecationWarning)"
    assert float(run(f"{start}{TRAIN}\nif __name__ == '__main__':\n{body}")) == loss()


@test
def threads_train_side_by_side():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: loss(), range(3))) == [loss()] * 3


@test
def the_gil_is_released():
    """With a long switch interval, another thread runs only while this one has let the GIL go."""
    worker = threading.Thread(target=loss)
    interval, inside = sys.getswitchinterval(), False
    sys.setswitchinterval(100)
    worker.start()
    while worker.is_alive():
        frame = sys._current_frames().get(worker.ident)
        inside |= bool(frame) and frame.f_locals.get("function") == "gnn_run_script"
        worker.join(0.0005)
    sys.setswitchinterval(interval)
    assert inside


main()
