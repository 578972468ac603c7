"""Force fields in a simulation: the C call, the example that integrates, and LAMMPS."""

import ctypes as c
import os
import subprocess
from pathlib import Path

import numpy as np
from atoms import crystals, labelled, molecules, read_xyz, write_xyz
from harness import (
    GNNRUN,
    ON,
    ROOT,
    Skip,
    assert_close,
    assert_says,
    gnnrun,
    launcher,
    main,
    run,
    table,
    test,
)
from library import DATA, NUMERIC, USAGE, Atoms, Context, Forces, Graph, Host, Model, call, refused


def train(name="painn"):
    script, data = ROOT / "models" / f"{name}.lua", write_xyz("train.xyz", crystals(6))
    small = ("hidden=8", "layers=2", "radius=3", "epochs=1")
    gnnrun(script, "--dataset", data, *small, "--save", "field.safetensors")


def computed(context, frame, **changes):
    forces, (a, b, d) = np.full(frame["pos"].shape, np.nan), frame["pbc"]
    fields = {"count": len(forces), "elements": frame["z"].astype(np.int32), "a": a, "b": b, "c": d}
    fields |= {"positions": frame["pos"], "cell": frame["cell"]}
    call("context_forces", context, Atoms(**fields | changes), result := Forces(forces=forces))
    return result.energy, forces, np.reshape(result.virial, (3, 3))


def drifting(steps, seed=0):
    """Far enough for pairs to come and go, and for the skin to be crossed."""
    rng, (frame,) = np.random.default_rng(seed), crystals(1, 1)
    velocities = rng.normal(0, 0.02, (4, 3))
    return [frame | {"pos": frame["pos"] + t * velocities} for t in range(steps)]


@table({name: (name,) for name in ("schnet", "painn")})
def a_context_gives_what_predict_does(name):
    train(name)
    slab = crystals(1, 2)[0] | {"pbc": [True, False, True]}
    frames = [*drifting(12), slab, *molecules(3, 0, [(6, 1, 1), (8,), (6, 1, 1, 8, 8)])]
    gnnrun(
        "predict",
        "field.safetensors",
        "--dataset",
        write_xyz("new.xyz", frames),
        "--output",
        "o.xyz",
    )
    context = Context(Model(weights="field.safetensors"))
    for frame, want in zip(frames, read_xyz("o.xyz"), strict=True):
        energy, forces, virial = computed(context, frame)
        assert abs(energy - want["energy"]) < 1e-4
        assert_close(forces, want["forces"], 1e-4)
        if "stress" in want:
            assert_close(virial, -want["stress"] * np.linalg.det(frame["cell"]), 1e-3)


@test
def neither_the_skin_nor_earlier_steps_change_a_bit():
    train()
    model = Model(weights="field.safetensors")
    kept, wide = Context(model), Context(model, threads=2)
    frames = drifting(25)
    frames += [
        frames[-1] | {"cell": frames[-1]["cell"] * 0.9},
        frames[0] | {"z": frames[0]["z"][::-1]},
    ]
    for frame in frames:
        want = computed(Context(model), frame, skin=1e-9)
        for got in (computed(kept, frame), computed(wide, frame, skin=2)):
            assert all(np.array_equal(a, b) for a, b in zip(got, want, strict=True))


@test
def a_steady_step_allocates_nothing():
    train()
    libc, calls = c.CDLL(None), []
    libc.aligned_alloc.restype, libc.aligned_alloc.argtypes = c.c_void_p, [c.c_size_t] * 2

    def allocate(_, size, __):
        calls.append(size)
        return libc.aligned_alloc(64, -(-size // 64) * 64)

    host = Host(
        allocate=c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t)(allocate),
        release=c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t)(
            lambda _, p, __: libc.free(c.c_void_p(p))
        ),
    )
    model = Model(weights="field.safetensors", host=host)
    context, rng = Context(model), np.random.default_rng(0)
    grid = 1.5 * np.stack(np.unravel_index(np.arange(216), (6, 6, 6)), 1)
    frame = {"z": np.resize([6, 1, 8], 216), "cell": 9 * np.eye(3), "pbc": [True] * 3}
    for step in range(24):
        calls[:] = calls if step > 4 else []
        computed(context, frame | {"pos": grid + rng.normal(0, 0.15, grid.shape)})
    assert not calls, calls
    context.close()
    model.close()


@test
def wrong_atoms_are_refused():
    train()
    context, (frame,) = Context(Model(weights="field.safetensors")), crystals(1)
    want = computed(context, frame)[0]
    for status, cause, changes in [
        (DATA, "atom 2 is N", {"z": np.array([6, 1, 7, 8])}),
        (DATA, "atomic number -1", {"z": np.array([-1, 1, 1, 8])}),
        (DATA, "not finite", {"pos": frame["pos"] * np.inf}),
        (DATA, "independent", {"cell": np.ones((3, 3))}),
        (USAGE, "need a cell", {"cell": None}),
        (NUMERIC, "coincide", {"pos": np.zeros((4, 3))}),
    ]:
        refused(status, cause, computed, context, frame | changes)
        assert computed(context, frame)[0] == want
    assert computed(context, frame | {"z": np.zeros(0), "pos": np.zeros((0, 3))})[0] == 0
    refused(USAGE, "gnn_context_forces", context.set_graph, Graph(id_bits=32))
    refused(USAGE, "not a force field", computed, Context(Model("gnn.gcn(2)", features=1)), frame)


# ---- Hosts ----


def build(name, packages=""):
    if ON[1] != "cpu" or "LD_PRELOAD" in os.environ:
        raise Skip("it is built only against the plain library")
    folder = Path(GNNRUN).parent
    link = f"-I {ROOT}/include -L {folder} -Wl,-rpath,{folder} -lgnnrun {packages}"
    subprocess.run(
        f"cc -Wall -Werror {ROOT}/examples/{name}.c -o {name} {link}", shell=True, check=True
    )


# A learnt potential may have holes where it saw no frames, so this one has a repulsive core.
MORSE = """gnn.layer(function(p, g)
  local r = g:vectors():dot(g:vectors()):sqrt()
  local repulsion, fade = (1.5 - r):exp(), (r * (math.pi / 3)):cos() + 1
  return g:sum((repulsion * repulsion - 2 * repulsion) * fade) * p:weight("depth", { 1 }, 0.1)
end) {}, gnn.pool "sum", data = { radius = 3 },
train = { task = "energy", epochs = 1, standardize = false }"""


def save_morse():
    run(MORSE, write_xyz("train.xyz", molecules(5)), "--save", "field.safetensors")


@test
def the_example_conserves_energy():
    build("dynamics")
    save_morse()
    command = ["./dynamics", "field.safetensors", write_xyz("start.xyz", molecules(1, 1)), "20000"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    potential, total = np.array([line.split()[3::2] for line in lines], float).T
    assert len(total) == 201 and np.ptp(total) < 4e-4 < 0.05 * np.ptp(potential)


def lammps(frame, commands, elements=("1", "6", "8"), units="metal", ranks=0):
    """The frame's cell is lower triangular."""
    if subprocess.run(["pkg-config", "--exists", "liblammps"]).returncode:
        raise Skip("LAMMPS is not installed")
    build("lammps", "$(pkg-config --cflags --libs liblammps)")
    (x, _, _), (xy, y, _), (xz, yz, z) = frame["cell"]
    lines = [
        f"units {units}",
        f"region box prism 0 {x} 0 {y} 0 {z} {xy} {xz} {yz}",
        "create_box 3 box",
    ]
    for element, position in zip(frame["z"], frame["pos"], strict=True):
        place = " ".join(map(str, position))
        lines.append(f"create_atoms {[1, 6, 8].index(element) + 1} single {place} remap yes")
    Path("setup.in").write_text(
        "\n".join([*lines, "mass 1 1.008", "mass 2 12.011", "mass 3 15.999", ""])
    )
    Path("run.in").write_text(commands)
    command = [*launcher(ranks), "./lammps", "field.safetensors", "setup.in", "run.in", *elements]
    return subprocess.run(command, capture_output=True, text=True)


CRYSTAL = labelled(
    (6, 1, 1, 8),
    crystals(1, 1)[0]["pos"] + 0.3,
    np.array([[2.1, 0, 0], [0.1, 2.2, 0], [-0.1, 0.05, 2]]),
)
RUN = """timestep 0.0005
fix motion all nve
thermo_style custom step etotal pe pxx pyy pzz pxy pxz pyz
thermo_modify format float %.9f
thermo 100
run 20000
"""


@test
def lammps_conserves_energy_and_has_the_pressure():
    save_morse()
    done = lammps(CRYSTAL, RUN)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = np.array(
        [line.split() for line in done.stdout.split("Step ")[1].split("Loop")[0].splitlines()[1:]],
        float,
    )
    energy, _, virial = computed(Context(Model(weights="field.safetensors")), CRYSTAL)
    bars = 1.6021765e6 * virial.ravel()[[0, 4, 8, 1, 2, 5]] / np.linalg.det(CRYSTAL["cell"])
    assert abs(rows[0, 2] - energy) < 1e-4
    assert_close(rows[0, 3:] / np.abs(bars).max(), bars / np.abs(bars).max(), 1e-4)
    assert len(rows) == 201 and np.ptp(rows[:, 1]) < 4e-4 < 0.05 * np.ptp(rows[:, 2])


@table(
    {
        "two ranks": ({"ranks": 2}, "one MPI rank"),
        "other units": ({"units": "real"}, "units metal"),
        "too few elements": ({"elements": ["1", "6"]}, "for each atom type"),
        "an unknown element": ({"elements": ["1", "7", "8"]}, "is N"),
    }
)
def lammps_refuses(options, message):
    train()
    done = lammps(CRYSTAL, "run 0\n", **options)
    assert done.returncode
    assert_says(done.stderr, message)


main()
