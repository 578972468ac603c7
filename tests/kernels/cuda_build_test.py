"""What nvcc makes of the kernels, a run without the module, and faults put in on purpose."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import GNNRUN, ROOT, Skip, assert_says, main, table, test
from ptx import kernels

BUILD = Path(GNNRUN).parent
EMULATOR = BUILD / "tests/emulator"
MODULE = "libgnnrun-cuda.so"
ON_CUDA = (ROOT / "models/gcn.lua", "--dataset", ROOT / "data/cora.npz", "--device", "cuda")
os.environ.pop("LD_LIBRARY_PATH", None)  # Meson points it at the emulator


@test
def tiles_run_on_tensor_cores():
    for kernel in kernels("tile_sums|tile_dots"):
        assert_says(kernel, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32")


# In a mangled name, Layout1 is the template argument ALIGNED.
@table({name: (name,) for name in ["aggregate_pieces", "dot_pieces", "tile_sums", "tile_dots"]})
def aligned_rows_are_gathered_128_bits_at_a_time(name):
    for kernel in kernels(name + ".*Layout1E"):
        assert len(re.findall(r"ld\.global\.nc\.v4\.[fb]32", kernel)) >= 3


@test
def only_integers_are_atomic():
    atomics = {a for kernel in kernels("") for a in re.findall(r"\s(?:atom|red)\.\S+", kernel)}
    assert atomics and all(re.search(r"(add|min)\.[us]32$", atomic) for atomic in atomics)


@table({"none": (None, "cannot be loaded"), "another library": ("m", "another build")})
def without_the_module_the_run_fails(library, message):
    shutil.copy(GNNRUN, "gnnrun")
    if library:
        subprocess.run(["cc", "-shared", f"-l{library}", "-o", MODULE], check=True)
    done = subprocess.run(["./gnnrun", *ON_CUDA], capture_output=True, text=True)
    assert done.returncode == 1 and not done.stdout
    assert_says(done.stderr, "CUDA module", message)


@table(
    {
        "a barrier gone from the transpose": ("transpose_barrier", "transpose"),
        "a barrier gone from the sum": ("sum_barrier", "sum over rows"),
        "two fragments swapped in SpMM": ("sum_fragments", "sum"),
        "two fragments swapped in SDDMM": ("dot_fragments", "dot product"),
    }
)
def the_kernel_cases_notice(fault, cases):
    Path(MODULE).symlink_to(EMULATOR / f"lib{fault}.so")
    command = [BUILD / "tests/device_kernels_test", "--small", cases]
    environment = os.environ | {"LD_LIBRARY_PATH": "."}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 1
    assert_says(done.stdout, "on the emulator", "not ok")


@test
def the_emulator_gives_the_lanes_of_a_real_mma():
    recording = ROOT / "tests/emulator/mma-lanes.txt"
    if not recording.exists():
        raise Skip("no GPU has recorded them")
    assert subprocess.check_output([EMULATOR / "record_mma"], text=True) == recording.read_text()


main()
