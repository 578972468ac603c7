"""The real CUDA module, without a GPU. It is slow to compile."""

import contextlib
import ctypes
import os
import re
import subprocess

from harness import ROOT, Skip, assert_says, gnnrun, main, table, test
from ptx import assembly, kernels

ON_CUDA = (ROOT / "models/gcn.lua", "--dataset", ROOT / "data/cora.npz", "--device", "cuda")
os.environ.pop("LD_LIBRARY_PATH", None)


@table({"sm_80": ("sm_80",), "sm_90": ("sm_90",)})
def no_kernel_spills_or_uses_local_memory(target):
    command = ["ptxas", "-v", f"-arch={target}", "-o", "kernel.cubin"]
    reports = [subprocess.run([*command, p], capture_output=True, text=True) for p in assembly()]
    pattern = r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
    sizes = [found for report in reports for found in re.findall(pattern, report.stderr)]
    assert len(sizes) == len(kernels("")) and set(sizes) == {("0", "0", "0")}


@test
def without_a_driver_the_run_fails():
    assert assembly()
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        raise Skip("a driver is installed")
    assert_says(gnnrun(*ON_CUDA, status=1).stderr, "needs an NVIDIA driver")


main()
