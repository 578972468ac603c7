"""Builds a wheel with meson-python, and then copies in the system's libraries that it needs."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mesonpy

build_sdist = mesonpy.build_sdist
get_requires_for_build_sdist = mesonpy.get_requires_for_build_sdist
get_requires_for_build_wheel = mesonpy.get_requires_for_build_wheel


def run_module(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, mesonpy.build_wheel(folder, config_settings))
        repaired = Path(folder, "repaired")
        run_module("auditwheel", "repair", "--exclude", "libcublas*", "-w", repaired, plain)
        # ctypes ties it to no version of Python.
        run_module(
            "wheel", "tags", "--remove", "--python-tag=py3", "--abi-tag=none", *repaired.iterdir()
        )
        (wheel,) = repaired.iterdir()
        Path(wheel_directory, wheel.name).write_bytes(wheel.read_bytes())
    return wheel.name
