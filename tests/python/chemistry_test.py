"""Molecules from SMILES, and force fields in ASE."""

import copy
import pickle

import ase.io
import numpy as np
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.optimize import BFGS
from atoms import crystals, molecules, write_xyz
from harness import assert_close, assert_says, main, table, test
from harness import gnnrun as command

import gnnrun
import gnnrun.ase

SMALL = {"hidden": 16, "layers": 2, "radius": 3, "verbose": False}


@test
def atoms_and_bonds_have_ogbs_codes():
    arrays = gnnrun.from_smiles(["[NH3+][C@H](C)/C=C/c1ccoc1", " [Na+] ", "*[CH2]"]).arrays
    assert arrays["batch"].tolist() == [0] * 10 + [1] + [2] * 2
    assert arrays["x"][[0, 1, 8, 10, 11, 12]].tolist() == [
        [6, 0, 4, 6, 3, 0, 2, 0, 0],
        [5, 2, 4, 5, 1, 0, 2, 0, 0],
        [7, 0, 2, 5, 0, 0, 1, 1, 1],
        [10, 0, 0, 6, 0, 0, 5, 0, 0],
        [118, 0, 1, 5, 0, 0, 5, 0, 0],
        [5, 0, 3, 5, 2, 1, 2, 0, 0],
    ]
    assert arrays["edge_index"][:, [0, 1, 6, 7, -1]].tolist() == [
        [0, 1, 3, 4, 12],
        [1, 0, 4, 3, 11],
    ]
    assert arrays["edge_attr"][[0, 6, 7, 10]].tolist() == [
        [0, 0, 0],
        [1, 2, 1],
        [1, 2, 1],
        [3, 0, 1],
    ]


@table({"a ring left open": ("C1CC",), "empty": ("",), "missing": (np.nan,)})
def wrong_smiles_name_their_row(text):
    try:
        gnnrun.from_smiles(["C", text])
    except gnnrun.DataError as error:
        assert_says(str(error), "row 1")
        return
    raise AssertionError("it was taken")


@test
def molecules_train_and_predict():
    smiles = ["C" * n + end for n in range(1, 31) for end in ("O", "F")]
    kinds = ["alcohol" if text.endswith("O") else "other" for text in smiles]
    small = {"hidden": 16, "layers": 1, "dropout": 0, "lr": 0.02, "batch_size": 8, "epochs": 40}
    model = gnnrun.train("molecule", gnnrun.from_smiles(smiles, kinds), **small, verbose=False)
    assert model.predict(gnnrun.from_smiles(["FCC", "OCC"])).tolist() == ["other", "alcohol"]
    assert model.predict(gnnrun.from_smiles("[U]")).shape == (1,)


@test
def the_calculator_gives_what_predict_does():
    frames = ase.io.read(write_xyz("all.xyz", crystals(8)), ":")
    model = gnnrun.train("painn", frames, epochs=2, dtype="f64", **SMALL)
    model.save("field.safetensors")
    command("predict", "field.safetensors", "--dataset", "all.xyz", "--output", "known.xyz")
    calculator = gnnrun.ase.Calculator("field.safetensors")
    copies = copy.deepcopy(calculator), pickle.loads(pickle.dumps(calculator))
    for known, each in zip(ase.io.read("known.xyz", ":"), [calculator, *copies, calculator]):
        atoms = known.copy()
        atoms.calc = each
        assert_close(atoms.get_potential_energy(), known.get_potential_energy(), 1e-9)
        assert_close(atoms.get_forces(), known.get_forces(), 1e-6)
        assert_close(atoms.get_stress(), known.get_stress(), 1e-6)
    assert_close(atoms.get_forces(), calculate_numerical_forces(atoms, 1e-4))
    assert_close(atoms.get_stress(), calculate_numerical_stress(atoms, 1e-5))
    assert_close(model.predict(frames[3]), known.get_potential_energy(), 1e-9)
    atoms.numbers[0] = 79
    try:
        atoms.get_forces()
    except gnnrun.DataError as error:
        assert_says(str(error), "Au")
        return
    raise AssertionError("an unknown element was taken")


@test
def frames_have_their_own_results():
    frames = ase.io.read(write_xyz("all.xyz", crystals(8)), ":")
    frames[0].info |= {"note": "two\nlines", "source": {"a": 1}}
    parts = {"train": frames[:6], "test": frames[6:]}
    for name, part in parts.items():
        write_xyz(f"parts/{name}.xyz", [crystals(8)[frames.index(each)] for each in part])
    model = gnnrun.train("painn", parts, epochs=1, **SMALL)
    of_files = gnnrun.train("painn", "parts", epochs=1, **SMALL)
    assert model.scores["test_metric"] == of_files.scores["test_metric"]
    frames[2].calc = frames[3].calc
    assert len(model.predict(frames)) == 8
    try:
        gnnrun.train("painn", frames, epochs=1, **SMALL)
    except gnnrun.DataError as error:
        assert_says(str(error), "frames[2]", "other atoms")
        return
    raise AssertionError("it trained on another frame's energy")


@test
def an_optimizer_relaxes_a_molecule():
    model = gnnrun.train("painn", write_xyz("all.xyz", molecules(200)), epochs=20, **SMALL)
    atoms = ase.io.read("all.xyz", 0)
    atoms.calc = gnnrun.ase.Calculator(model, threads=2)
    start = atoms.get_potential_energy()
    assert BFGS(atoms, logfile=None).run(fmax=0.005, steps=200)
    assert atoms.get_potential_energy() < start - 1e-3


main()
