"""Force fields: their symmetries, derivatives, losses and scores."""

import numpy as np
from atoms import OWN_ENERGIES, crystals, labelled, molecules, read_xyz, write_xyz
from harness import ON, ROOT, assert_close, assert_says, figures, gnnrun, main, run, table, test

SMALL = ("hidden=8", "layers=2", "radius=3.2", *ON)
MODELS = {name: ((ROOT / "models" / f"{name}.lua").read_text(),) for name in ("schnet", "painn")}
PAIRS = """gnn.layer(function(p, g)
  local r = g:vectors():dot(g:vectors()):sqrt()
  local terms = r:fill(1):concat(r, r * r)
  return g:sum(terms * (1 - r / 3) ^ 3):linear(p:weight("w", { 1, 3 }))
end) {}, gnn.pool "sum", data = { radius = 3 }"""


def pairs(options=""):
    return f'{PAIRS}, train = {{ task = "energy", {options} }}'


def train(script, frames, *options):
    return figures(script, write_xyz("train.xyz", frames), "--save", "field.safetensors", *options)


def predicted(frames, *options):
    options = ("--dataset", write_xyz("new.xyz", frames), "--output", "out.xyz", *ON, *options)
    gnnrun("predict", "field.safetensors", *options)
    return read_xyz("out.xyz")


@table(MODELS)
def an_energy_has_the_symmetries_of_space(script):
    train(script, crystals(8), "--epochs", 1, *SMALL, "--dtype", "f64")
    rng = np.random.default_rng(1)
    turn, order = np.linalg.qr(rng.normal(size=(3, 3)))[0], [2, 0, 3, 1]
    for f in (*molecules(1, 1), *crystals(1, 1)):
        moved = f | {
            "z": f["z"][order],
            "pos": f["pos"][order] @ turn + 40,
            "cell": f["cell"] @ turn,
        }
        first, second = predicted([f, moved], "--dtype", "f64")
        assert np.abs(first["forces"]).max() > 1e-3
        assert abs(first["energy"] - second["energy"]) < 1e-9
        assert_close(second["forces"], first["forces"][order] @ turn, 1e-9)
    assert_close(second["stress"], turn.T @ first["stress"] @ turn, 1e-9)
    doubled = labelled(
        [*f["z"]] * 2, np.vstack([f["pos"], f["pos"] + f["cell"][0]]), f["cell"] * [[2], [1], [1]]
    )
    (twice,) = predicted([doubled], "--dtype", "f64")
    assert abs(twice["energy"] - 2 * first["energy"]) < 1e-9
    assert_close(twice["stress"], first["stress"], 1e-9)


@table(MODELS)
def forces_and_stress_are_the_energys_derivatives(script):
    train(script, crystals(8), "--epochs", 1, *SMALL, "--dtype", "f64")
    (f,), h = crystals(1, 1), 1e-4
    moves = [f | {"pos": f["pos"] + s * d.reshape(4, 3)} for d in h * np.eye(12) for s in (1, -1)]
    strains = [np.eye(3) + s * d.reshape(3, 3) for d in h * np.eye(9) for s in (1, -1)]
    strained = [f | {"pos": f["pos"] @ e, "cell": f["cell"] @ e} for e in strains]
    own, *others = predicted([f, *moves, *strained], "--dtype", "f64")
    slopes = np.array([each["energy"] for each in others]).reshape(-1, 2) @ [1, -1] / (2 * h)
    assert_close(own["forces"], -slopes[:12], 1e-5)
    assert_close(own["stress"], slopes[12:] / np.linalg.det(f["cell"]), 1e-5)


@table(MODELS)
def an_energy_is_smooth_at_the_cutoff(script):
    train(script, molecules(8), "--epochs", 1, *SMALL, "--dtype", "f64")
    apart = [labelled((6, 8), np.array([[0, 0, 0], [r, 0, 0]])) for r in (3.1999, 3.2001)]
    inside, outside = predicted(apart, "--dtype", "f64")
    assert abs(inside["energy"] - outside["energy"]) < 1e-6
    assert np.abs(inside["forces"]).max() < 1e-2 and not outside["forces"].any()


@table({"mae": ("mae", np.abs), "mse": ("mse", np.square)})
def the_loss_and_the_scores_are_as_documented(loss, cost):
    frames = crystals(3) + molecules(4, 1, [(6, 1, 1), (6, 1, 1, 8, 8)])
    for name in ("train", "valid", "test"):
        write_xyz(f"frames/{name}.xyz", frames)
    weights = "loss_weights = { energy = 2, forces = 3, stress = 5 }"
    script = pairs(f'loss = "{loss}", {weights}, optimizer = gnn.sgd(1e-30), batch_size = 3')
    got = figures(script, "frames", "--epochs", 1, "--save", "field.safetensors", *ON)
    misses = [
        {key: own[key] - f[key] for key in own}
        for own, f in zip(predicted(frames), frames, strict=True)
    ]
    terms = {"energy": 2, "forces": 3, "stress": 5}
    losses = [sum(terms[key] * cost(miss[key]).mean() for key in miss) for miss in misses]
    assert_close(got["loss"], np.mean(losses), 1e-4)
    assert_close(got["test_force_mae"], np.abs(np.vstack([m["forces"] for m in misses])).mean())
    assert_close(got["test_mae"], np.abs([m["energy"] for m in misses]).mean(), 1e-4)
    assert_close(got["test_baseline"], np.abs(np.vstack([f["forces"] for f in frames])).mean())


OWN_LOSS = (
    "loss = function(out, y, g, forces, known) return g:pool(((forces - known) ^ 2):sum()) end"
)
LEARNING = "epochs = 150, batch_size = 4, optimizer = gnn.adam(0.3), schedule = gnn.cosine_decay {}"


@table({"forces": ("",), "an own loss": (OWN_LOSS,)}, slow=["an own loss"] * (ON[1] != "cpu"))
def a_potential_is_learnt(options):
    got = train(pairs(f"{LEARNING}, {options}"), molecules(20), *ON)
    assert got["test_force_mae"] < 0.1 * got["test_baseline"]


@test
def energies_alone_can_be_learnt():
    frames = [{k: v for k, v in f.items() if k != "forces"} for f in molecules(20)]
    got = train(pairs("epochs = 1"), frames)
    assert got["metric"] == "mae" and got["test_force_mae"] is None
    assert predicted(frames)[0]["forces"].any()


@test
def a_total_keeps_its_last_digits():
    """Atoms out of each other's reach have only their own energies."""
    formulas = [(1,), (6, 6, 1), (8, 1), (8, 8, 8, 6, 1), (6, 8)] * 4
    frames = [
        labelled(z, 9.0 * np.eye(5, 3)[: len(z)] + 20 * np.arange(len(z))[:, None])
        for z in formulas
    ]
    assert train(pairs("epochs = 1"), frames)["test_mae"] < 1e-7
    (big,) = predicted([labelled([8] * 300, 9.0 * np.arange(900).reshape(300, 3))])
    assert abs(big["energy"] - 300 * OWN_ENERGIES[8]) < 1e-5
    gnnrun("predict", "field.safetensors", "--dataset", "new.xyz", "--output", "out.csv")
    assert np.loadtxt("out.csv", delimiter=",", skiprows=1)[1] == big["energy"]


@test
def held_out_energies_play_no_part():
    write_xyz("frames/train.xyz", molecules(20))
    losses = []
    for shift in (0, 100):
        write_xyz("frames/test.xyz", [f | {"energy": f["energy"] + shift} for f in molecules(9, 1)])
        losses.append(figures(pairs("epochs = 2"), "frames")["loss"])
    assert losses[0] == losses[1]


@test
def a_loaded_model_scores_new_frames_of_its_molecule():
    train(pairs("epochs = 1"), molecules(20))
    write_xyz("frames/train.xyz", molecules(20, 1))
    write_xyz("frames/test.xyz", molecules(9, 2))
    said = run(pairs(), "frames", "--load", "field.safetensors", "--epochs", 0).stderr
    assert_says(said, "19 train, 1 val, 9 test")


@test
def an_unknown_element_is_refused():
    train(pairs("epochs = 1"), molecules(10))
    write_xyz("new.xyz", molecules(2, 0, [(6, 1), (6, 7)]))
    done = gnnrun(
        "predict", "field.safetensors", "--dataset", "new.xyz", "--output", "o.xyz", status=1
    )
    assert_says(done.stderr, "frame 1: atom 1 is N", "only H, C, O")


@table(
    {
        "positions": (
            "g:vectors():dot(g:vectors())",
            "g:src(g:positions()):sum()",
            "only through g:vectors()",
        ),
        "no geometry": ("g:vectors():dot(g:vectors())", "g:loops()", "must depend on g:vectors()"),
        "no pooling": ('gnn.pool "sum"', "gnn.relu", "gnn.pool"),
        "no radius": ("radius = 3", "", "needs a cutoff"),
        "the nearest": ("radius = 3", "radius = 3, nearest = 2", "would jump"),
    }
)
def a_model_that_is_no_force_field_is_refused(old, new, message):
    assert_says(
        run(pairs().replace(old, new), write_xyz("a.xyz", molecules(5)), status=1).stderr, message
    )


@test
def a_lone_atom_always_trains():
    """Otherwise, one of these splits would hold out all that there is of nitrogen."""
    frames = [*molecules(9), labelled([7], np.zeros((1, 3)))]
    for options in ("--folds", 3), *(("--split-seed", seed) for seed in range(4)):
        figures(pairs(), write_xyz("all.xyz", frames), "--epochs", 1, *ON, *options)


@test
def a_test_file_is_scored_whole():
    train(pairs(), molecules(10), "--epochs", 1, *ON)
    assert_says(gnnrun("info", "field.safetensors").stdout, "H, C, O")
    frames = molecules(10, 1)
    errors = [
        abs(a["forces"] - b["forces"]) for a, b in zip(predicted(frames), frames, strict=True)
    ]
    loading = "--load", "field.safetensors", "--epochs", 0, *ON
    got = figures(pairs(), write_xyz("test.xyz", frames), *loading)
    assert_close(got["test_force_mae"], np.mean(errors))


main()
