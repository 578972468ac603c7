"""The real CUDA module, without a GPU. It is slow to compile."""

import contextlib
import ctypes
import os
import re
import struct
import subprocess
from pathlib import Path

from harness import GNNRUN, ROOT, Skip, assert_says, gnnrun, main, table, test
from ptx import assembly, kernels

MODULE = Path(GNNRUN).parent / "libgnnrun-cuda.so"
ON_CUDA = (ROOT / "models/gcn.lua", "--dataset", ROOT / "data/cora.npz", "--device", "cuda")
MACHINE_CODE = 2
os.environ.pop("LD_LIBRARY_PATH", None)


@table({"sm_80": ("sm_80",), "sm_90": ("sm_90",)})
def no_kernel_spills_or_uses_local_memory(target):
    command = ["ptxas", "-v", f"-arch={target}", "-o", "kernel.cubin"]
    reports = [subprocess.run([*command, p], capture_output=True, text=True) for p in assembly()]
    pattern = r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
    sizes = [found for report in reports for found in re.findall(pattern, report.stderr)]
    assert len(sizes) == len(kernels("")) and set(sizes) == {("0", "0", "0")}


@test
def every_generation_of_cards_has_machine_code():
    assert assembly()
    known = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    command = ["objcopy", "-O", "binary", "--only-section=.nv_fatbin", MODULE, "code"]
    subprocess.run(command, check=True)
    code, found = Path("code").read_bytes(), set()
    at, end = 16, 16 + struct.unpack_from("<Q", code, 8)[0]
    while at < end:  # over the images of the first file, each with a header
        kind, header, size, generation = struct.unpack_from("<H2xIQ12xI", code, at)
        found |= {f"sm_{generation}"} if kind == MACHINE_CODE else set()
        at += header + size
    assert found == {"sm_80", "sm_90", "sm_100", "sm_120"}.intersection(known)


@test
def the_module_finds_cublas_without_the_loaders_cache():
    assert assembly()
    dynamic = subprocess.check_output(["readelf", "--dynamic", MODULE], text=True)
    folders = re.search(r"R(?:UN)?PATH.*\[(.*)\]", dynamic)[1].split(":")
    assert any(list(Path(folder).glob("libcublas.so.*")) for folder in folders)


@test
def an_nvcc_that_fails_leaves_only_the_module_out():
    Path("nvcc").write_text("#!/bin/sh\necho 'nvcc fatal: an old one' >&2; exit 1\n")
    Path("nvcc").chmod(0o755)
    environment = os.environ | {"PATH": f"{os.getcwd()}:{os.environ['PATH']}"}
    said = subprocess.check_output(["meson", "setup", "build", ROOT], env=environment, text=True)
    assert_says(said, "CUDA 12.1 or later", "an old one")
    assert "src/kernels/cuda/module.o" not in Path("build/build.ninja").read_text()


@test
def without_a_driver_the_run_fails():
    assert assembly()
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        raise Skip("a driver is installed")
    assert_says(gnnrun(*ON_CUDA, status=1).stderr, "needs an NVIDIA driver")


main()
