"""What nvcc makes of the kernels, the real module without a GPU, and faults put in on purpose."""

import contextlib
import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import GNNRUN, ROOT, Skip, assert_says, gnnrun, main, table, test

BUILD = Path(GNNRUN).parent
EMULATOR = BUILD / "tests/emulator"
MODULE = "libgnnrun-cuda.so"
ON_CUDA = (ROOT / "models/gcn.lua", "--dataset", ROOT / "data/cora.npz", "--device", "cuda")
os.environ.pop("LD_LIBRARY_PATH", None)  # Meson points it at the emulator


def need_nvcc():
    if not (BUILD / MODULE).exists():
        raise Skip("nvcc was not found")


def assembly():
    need_nvcc()
    return sorted((BUILD / "tests").glob("*.ptx"))


def kernels(name):
    entries = [e for path in assembly() for e in path.read_text().split(".entry ")[1:]]
    found = [entry for entry in entries if re.search(name, entry.split("(")[0])]
    assert found
    return found


@table({"sm_80": ("sm_80",), "sm_90": ("sm_90",)})
def no_kernel_spills_or_uses_local_memory(target):
    command = ["ptxas", "-v", f"-arch={target}", "-o", "kernel.cubin"]
    reports = [subprocess.run([*command, p], capture_output=True, text=True) for p in assembly()]
    pattern = r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
    sizes = [found for report in reports for found in re.findall(pattern, report.stderr)]
    assert len(sizes) == len(kernels("")) and set(sizes) == {("0", "0", "0")}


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
def nothing_is_atomic():
    assert not [kernel for kernel in kernels("") if re.search(r"\s(atom|red)\.", kernel)]


@test
def without_a_driver_the_run_fails():
    need_nvcc()
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        raise Skip("a driver is installed")
    assert_says(gnnrun(*ON_CUDA, status=1).stderr, "needs an NVIDIA driver")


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
