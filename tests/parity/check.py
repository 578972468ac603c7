#!/usr/bin/env python3
"""Check gnnrun against the parity cases and print TAP. Needs only NumPy.

    check.py GNNRUN [--only PREFIX] [--cases DIR] [-- extra gnnrun options]

make_cases.py made the cases. For each, the output with the given weights, and the change of every
weight over three optimizer steps, must agree with PyG's.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

OUTPUT_TOLERANCE = 2e-5  # of the output's norm
CHANGE_TOLERANCE = 2e-3  # of the norm of the weight's change
ROUNDING = 1e-6  # of the weight's norm: what float32 storage alone can move


def read_safetensors(path):
    raw = Path(path).read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    return {
        name: np.frombuffer(raw[start:][slice(*t["data_offsets"])], kind).reshape(t["shape"])
        for name, t in json.loads(raw[8:start]).items()
        if (kind := {"F32": "<f4", "F64": "<f8"}.get(t.get("dtype")))
    }


def differs(name, got, want, allowed):
    if got is None or got.shape != want.shape:
        return f"{name}: shape {getattr(got, 'shape', 'missing')}, expected {want.shape}"
    error = np.linalg.norm(got - want)
    return None if error <= allowed else f"{name}: off by {error:.2e}, allowed {allowed:.2e}"


def check(gnnrun, case, extra, scratch):
    output, trained = scratch / "output.npy", scratch / "trained.safetensors"
    command = [gnnrun, case / "model.lua", "--dataset", case / "graph.npz", *extra]
    command += ["--load", case / "weights.safetensors"]
    for options in (["--epochs", "0", "--output", output], ["--save", trained]):
        run = subprocess.run(command + options, capture_output=True, text=True, check=False)
        if run.returncode:
            return f"exit {run.returncode}: {' '.join(run.stderr.split())[-200:]}"

    expected = dict(np.load(case / "expected.npz"))
    want = expected.pop("output")
    faults = [differs("output", np.load(output), want, OUTPUT_TOLERANCE * np.linalg.norm(want))]
    before, after = read_safetensors(case / "weights.safetensors"), read_safetensors(trained)
    for name, want in expected.items():
        allowed = CHANGE_TOLERANCE * np.linalg.norm(want - before[name])
        allowed += ROUNDING * np.linalg.norm(want)
        faults.append(differs(name, after.get(name), want, allowed))
    return next(filter(None, faults), None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gnnrun")
    parser.add_argument("--only", default="")
    parser.add_argument("--cases", type=Path, default=Path(__file__).parent / "cases")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:cut])

    cases = sorted(args.cases.glob(args.only + "*"))
    print(f"1..{len(cases)}")
    failed = 0
    for number, case in enumerate(cases, 1):
        with tempfile.TemporaryDirectory() as scratch:
            fault = check(args.gnnrun, case, sys.argv[cut + 1 :], Path(scratch))
        failed += bool(fault)
        print(f"not ok {number} - {case.name}: {fault}" if fault else f"ok {number} - {case.name}")
    print(f"# {len(cases) - failed} of {len(cases)} agree with PyG")
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
