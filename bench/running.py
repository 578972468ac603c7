"""Running gnnrun and its peers, each in a process of its own."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Row = dict[str, Any]

HERE = Path(__file__).resolve().parent
ROOT = Path(os.environ.get("GNN_PEERS", Path.home() / ".cache/gnn-peers"))

# The peers at their best: huge pages, freed memory kept, OpenBLAS left to pick its kernels.
PEER_ENV = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")} | {
    "DGLBACKEND": "pytorch",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0"
    ":glibc.malloc.trim_threshold=0xffffffffff:glibc.malloc.top_pad=0x4000000",
}
# Each library under the peers has its own switch.
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "LIBXSMM_TARGET": "hsw",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def graph_path(name: str) -> Path:
    return ROOT / "graphs" / f"{name}.npz"


def run(command: Sequence[object], env: dict[str, str] | None = None) -> list[Row]:
    """Return the command's JSON lines, each with the process's seconds and peak memory."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out:
        child = subprocess.Popen([str(word) for word in command], stdout=out, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        whole = {"wall_s": time.perf_counter() - start, "peak_mib": usage.ru_maxrss / 1024}
        if status:
            raise subprocess.CalledProcessError(status, " ".join(map(str, command)))
        out.seek(0)
        return [json.loads(line) | whole for line in out if line.startswith("{")]


def run_peer(script: str, peer: str, *arguments: object, python: str = "") -> list[Row]:
    installed = ROOT / ("dgl" if peer == "dgl" else "pyg") / "bin/python"
    return run([python or installed, HERE / script, peer, *arguments], PEER_ENV)


def report(name: str, detail: str, ratio: float, floor: float) -> bool:
    verdict = "ok   " if ratio >= floor else "SHORT"
    print(f"{verdict} {name:34} {ratio:6.1f}x (floor {floor}x)  {detail}", flush=True)
    return ratio >= floor
