"""Frames of atoms whose energies, forces and stresses are those of a smooth pair potential."""

import itertools
from pathlib import Path

import numpy as np

SYMBOLS = {1: "H", 6: "C", 7: "N", 8: "O"}
OWN_ENERGIES = {1: -13.6123, 6: -1029.8631, 7: -1485.3017, 8: -2042.6112}
REACH = 3.0


def images(frame, radius):
    """Every pair within the radius, found by trying all: receivers, senders and vectors."""
    cell, pos = frame["cell"], frame["pos"]
    spans = [range(-5, 6) if periodic else [0] for periodic in frame["pbc"]]
    shifts = np.array(list(itertools.product(*spans))) @ cell
    vectors = pos[None, :, None] - pos[:, None, None] + shifts
    distances = np.linalg.norm(vectors, axis=-1)
    i, j, k = np.nonzero((distances < radius) & (distances > 0))
    return i, j, vectors[i, j, k]


def labelled(z, pos, cell=None):
    frame = {"z": np.array(z), "pos": pos, "pbc": [cell is not None] * 3}
    frame["cell"] = np.zeros((3, 3)) if cell is None else cell
    i, _, v = images(frame, REACH)
    r = np.linalg.norm(v, axis=1, keepdims=True)
    well, fade = (r - 1.4) ** 2 - 0.5, (1 - r / REACH) ** 3
    pull = (2 * (r - 1.4) * fade - 3 / REACH * well * (1 - r / REACH) ** 2) * v / r * 8
    frame["energy"] = 8 * (well * fade).sum() + sum(OWN_ENERGIES[each] for each in z)
    frame["forces"] = np.zeros_like(pos)
    np.add.at(frame["forces"], i, 2 * pull)
    if cell is not None:
        frame["stress"] = v.T @ pull / abs(np.linalg.det(cell))
    return frame


CORNERS = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1.7]])


def molecules(count, seed=0, formulas=((6, 1, 1, 8),)):
    rng = np.random.default_rng(seed)
    chosen = itertools.islice(itertools.cycle(formulas), count)
    return [labelled(z, CORNERS[: len(z)] + rng.normal(0, 0.1, (len(z), 3))) for z in chosen]


def crystals(count, seed=0):
    """In skewed cells that are smaller than any cutoff."""
    rng = np.random.default_rng(seed)
    cells = 2.1 * np.eye(3) + rng.normal(0, 0.08, (count, 3, 3))
    return [labelled((6, 1, 1, 8), CORNERS[:4] + rng.normal(0, 0.1, (4, 3)), c) for c in cells]


def numbers(array):
    return " ".join(f"{x:.12f}" for x in np.ravel(array))


def xyz_text(frames):
    lines = []
    for f in frames:
        keys = [f'Lattice="{numbers(f["cell"])}"'] if np.any(f["cell"]) else []
        keys += ["Properties=species:S:1:pos:R:3" + ":forces:R:3" * ("forces" in f)]
        keys += [f"energy={numbers(f['energy'])}"] if "energy" in f else []
        keys += [f'stress="{numbers(f["stress"])}"'] if "stress" in f else []
        keys += ['pbc="{}"'.format(" ".join("FT"[bool(p)] for p in f["pbc"]))]
        rows = np.hstack([f["pos"], f["forces"]]) if "forces" in f else f["pos"]
        lines += [str(len(rows)), " ".join(keys)]
        lines += [f"{SYMBOLS[z]} {numbers(row)}" for z, row in zip(f["z"], rows, strict=True)]
    return "\n".join(lines) + "\n"


def write_xyz(path, frames):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(xyz_text(frames))
    return path


def read_xyz(path):
    """Of what gnnrun writes."""
    lines, frames = iter(Path(path).read_text().splitlines()), []
    for count in lines:
        keys = next(lines)
        rows = np.array([next(lines).split()[1:] for _ in range(int(count))], float)
        frames.append({"energy": float(keys.split("energy=")[1].split()[0]), "forces": rows[:, 3:]})
        if "stress=" in keys:
            stress = keys.split('stress="')[1].split('"')[0].split()
            frames[-1]["stress"] = np.array(stress, float).reshape(3, 3)
    return frames


def atom_data(count=20):
    """As the arrays of a .npz."""
    frames = molecules(count)
    data = {key: np.concatenate([f[key] for f in frames]) for key in ("z", "pos", "forces")}
    return data | {"y": [f["energy"] for f in frames], "batch": np.arange(4 * count) // 4}
