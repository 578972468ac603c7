"""Writes ASE's atoms as extended XYZ. ASE's own writer rounds, and keeps outdated results."""

from typing import Any

import numpy as np


def is_atoms(data: Any) -> bool:
    return hasattr(data, "get_atomic_numbers")


def are_atoms(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and all(map(is_atoms, data))


def is_outdated(atoms: Any) -> bool:
    """A calculator holds the results of the last atoms that it saw, which may be others."""
    return bool(getattr(atoms.calc, "results", None) and atoms.calc.check_state(atoms))


def numbers(array: Any) -> str:
    return " ".join(map(repr, np.ravel(array).astype(float).tolist()))


def is_numeric(name: Any, value: Any) -> bool:
    is_array = isinstance(value, int | float | np.number | np.ndarray | list | tuple)
    if not (is_array and isinstance(name, str) and not set(name) & set(' \t\r\n=:"')):
        return False
    try:
        return np.asarray(value).dtype.kind in "iuf"
    except ValueError:  # ragged
        return False


def frame_text(atoms: Any, skips_results: bool) -> str:
    results = {} if skips_results else getattr(atoms.calc, "results", {})
    of_frame = atoms.info | {name: results[name] for name in results.keys() - {"forces"}}
    of_atoms = atoms.arrays | {name: results[name] for name in results.keys() & {"forces"}}
    vectors = {
        name: value
        for name, value in of_atoms.items()
        if is_numeric(name, value) and np.shape(value) == (len(atoms), 3)
    }
    keys = [
        f'Lattice="{numbers(atoms.cell.array)}"',
        'pbc="{}"'.format(" ".join("T" if flag else "F" for flag in atoms.pbc)),
        "Properties=Z:I:1" + "".join(f":{name}:R:3" for name in vectors),
    ]
    keys += [
        f'{name}="{numbers(value)}"'
        for name, value in of_frame.items()
        if is_numeric(name, value) and np.size(value) in (1, 6, 9)
    ]
    rows = zip(atoms.numbers, np.hstack(list(vectors.values())))
    return "\n".join([str(len(atoms)), " ".join(keys), *(f"{z} {numbers(r)}" for z, r in rows), ""])
