"""The PTX that nvcc has made of the kernels."""

import re
import shutil
from pathlib import Path

from harness import GNNRUN, Skip


def assembly():
    if not shutil.which("nvcc"):
        raise Skip("nvcc was not found")
    return sorted((Path(GNNRUN).parent / "tests").glob("*.ptx"))


def kernels(name):
    entries = [e for path in assembly() for e in path.read_text().split(".entry ")[1:]]
    found = [entry for entry in entries if re.search(name, entry.split("(")[0])]
    assert found
    return found
