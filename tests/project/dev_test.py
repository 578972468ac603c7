"""./dev on a machine where programs and libraries come and go between its commands."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, Skip, assert_says, main, slow_test, test

# It lists a target's commands in place of compiling, and only runs one that reports a lack.
NINJA = f"""ninja={shutil.which("ninja")}
for target; do :; done
case $target in for-*)
  $ninja -C build -t commands "$target" >planned
  grep -q 'exit 1' planned || exit 0
esac
exec $ninja "$@"
"""


def checkout():
    """A copy with a build/ of its own."""
    for path in ROOT.iterdir():
        if not path.name.startswith(("build", ".")) and path.name != "dev":
            Path(path.name).symlink_to(path)
    shutil.copy(ROOT / "dev", "dev")
    os.mkdir("bin")
    program("ninja", NINJA)


def program(name, body):
    Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
    Path("bin", name).chmod(0o755)


def dev(*arguments, status=0, path=os.environ["PATH"], **variables):
    kept = {key: value for key, value in os.environ.items() if "MESON" not in key}
    variables |= {"PATH": f"{Path('bin').resolve()}:{path}", "GNNRUN_INSTALL": "no"}
    command = ["./dev", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=kept | variables)
    assert done.returncode == status, done.stderr
    return done.stderr


@test
def a_library_that_is_installed_later_is_found():
    if not shutil.which("mpirun"):
        raise Skip("Open MPI is not installed")
    checkout()
    os.mkdir("headers")
    Path("headers/metis.h").write_text("#error it is not installed yet\n")
    hidden = {"CPATH": str(Path("headers").resolve())}
    assert_says(dev("build", "mpi", status=1, **hidden), "The MPI module needs METIS")
    os.remove("headers/metis.h")
    dev("build", "mpi", **hidden)
    assert_says(Path("planned").read_text(), "libgnnrun-mpi.so")


@slow_test
def a_program_that_is_installed_later_is_found_and_then_missed():
    folders = os.environ["PATH"].split(":")
    path = ":".join(folder for folder in folders if not Path(folder, "nvcc").exists())
    if not shutil.which("meson", path=path):
        raise Skip("nvcc cannot be hidden")
    checkout()
    on_cuda = ("run", "--device", "cuda")
    assert_says(dev(*on_cuda, status=1, path=path), "The CUDA module needs nvcc")
    program("nvcc", "exit 0")
    dev("build", path=path)
    assert_says(Path("planned").read_text(), "libgnnrun-cuda.so")
    os.remove("bin/nvcc")
    dev("build", path=path)
    assert "libgnnrun-cuda.so" not in Path("planned").read_text()


@test
def an_old_meson_is_named():
    checkout()
    program("meson", "echo 0.61.2")
    assert_says(dev("build", status=1), "Meson 0.61.2 is too old", "1.0")


@test
def a_failure_to_configure_says_why():
    checkout()
    said = dev("build", status=1, PKG_CONFIG_LIBDIR="/nowhere", PKG_CONFIG_PATH="", CMAKE="false")
    assert_says(said, '"libcjson" not found', "docs/building.md")


main()
