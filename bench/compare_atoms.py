"""The rows of compare.py for force fields, against the faster of eager and compiled PyTorch."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from running import HERE, Row, report, run, run_peer

ATOM_ROWS = [
    f"atoms {model} {job}" for model in ("schnet", "painn") for job in ("molecule", "cell", "epoch")
]
ETHANOL = np.array([6, 6, 8, 1, 1, 1, 1, 1, 1])
FRAMES, BATCH_SIZE = 960, 32


def points(count: int, side: int, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """Shaken points of a cubic grid."""
    places = np.stack(np.unravel_index(np.arange(count), (side,) * 3), 1)
    return spacing * (places + rng.uniform(-0.15, 0.15, (count, 3)))


def write_frames(path: Path, rng: np.random.Generator) -> None:
    """Molecules of ethanol's size, all of whose atoms are neighbours. Only times mean anything."""
    atoms = FRAMES * len(ETHANOL)
    np.savez(
        path,
        z=np.tile(ETHANOL, FRAMES),
        pos=np.concatenate([points(len(ETHANOL), 3, 1.3, rng) for _ in range(FRAMES)]),
        batch=np.arange(atoms) // len(ETHANOL),
        y=rng.normal(-4209, 0.2, FRAMES),
        forces=rng.normal(size=(atoms, 3)),
        train_mask=np.ones(FRAMES, bool),
    )


def race(*arguments: object) -> tuple[list[Row], Row, str]:
    peers = [run_peer("train_atoms.py", mode, *arguments)[0] for mode in ("eager", "compiled")]
    times = "eager {:.4g}, compiled {:.4g}".format(*(peer["ms"] for peer in peers))
    return peers, min(peers, key=lambda peer: peer["ms"]), times


def compare_forces(gnnrun: str, name: str, model: Path, rng: np.random.Generator) -> Iterator[bool]:
    """The cell has as many atoms in each volume as water has."""
    is_cell = name.endswith("cell")
    count, side, threads, steps = (
        (3000, 15 * 2.07, len(os.sched_getaffinity(0)), 7) if is_cell else (9, 0, 1, 501)
    )
    positions = (
        points(15**3, 15, 2.07, rng)[np.sort(rng.permutation(15**3)[:count])]
        if is_cell
        else points(9, 3, 1.3, rng)
    )
    z, atoms, forces = (
        np.resize(ETHANOL, count),
        model.with_name("atoms"),
        model.with_name("forces"),
    )
    np.append(side, np.column_stack([z, positions])).tofile(atoms)
    np.savez(atoms, z=z, pos=positions, side=side)
    ours = run([Path(gnnrun).parent / "bench/forces", model, atoms, forces, threads, steps])[0]
    peers, best, times = race(model, "forces", f"{atoms}.npz", threads, steps)
    got = np.fromfile(forces)
    miss = max(np.abs(got - np.ravel(peer["forces"])).max() for peer in peers) / np.abs(got).max()
    detail = f"{ours['ms']:.4g} ms; {times}; forces within {miss:.1g}"
    yield report(name, detail, best["ms"] / ours["ms"] if miss < 1e-3 else 0, 4 if is_cell else 10)
    if is_cell:
        least = min(peer["peak_mib"] for peer in peers)
        detail = f"{ours['peak_mib']:.0f} MiB, the peer {least:.0f}; {ours['edges']} edges"
        yield report(f"{name} memory", detail, least / ours["peak_mib"], 4)


def compare_atoms(gnnrun: str, name: str) -> Iterator[bool]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        frames, model = Path(folder, "frames.npz"), Path(folder, "model.safetensors")
        write_frames(frames, rng)
        script = HERE.parent / "models" / f"{name.split()[1]}.lua"
        train = [gnnrun, script, "--dataset", frames, "--json", "-q", f"batch_size={BATCH_SIZE}"]
        run([*train, "--epochs", 1, "--save", model])
        if not name.endswith("epoch"):
            yield from compare_forces(gnnrun, name, model, rng)
            return
        ours = run([*train, "--epochs", 5, "--load", model, "lr=1e-12"])[0]
        peers, best, times = race(model, "train", frames, BATCH_SIZE, 3)
        agrees = all(abs(peer["loss"] / ours["loss"] - 1) < 1e-3 for peer in peers)
        detail = (
            f"{ours['epoch_ms']:.4g} ms; {times}; loss {ours['loss']:.4f} and {best['loss']:.4f}"
        )
        yield report(name, detail, best["ms"] / ours["epoch_ms"] if agrees else 0, 4)
