"""Extended XYZ, as ASE and other programs write it."""

import gzip
import re
import warnings
from pathlib import Path

import numpy as np
from atoms import crystals, molecules, write_xyz, xyz_text
from harness import Skip, assert_close, assert_says, gnnrun, main, table, test

FRAMES = crystals(2) + molecules(2)
TEXT = xyz_text(FRAMES)


def arrays(path, *options):
    gnnrun("convert", path, "--output", "out.npz", *options)
    return dict(np.load("out.npz"))


def assert_has_frames(got):
    assert_close(got["y"], [f["energy"] for f in FRAMES], 1e-11)
    for ours, theirs in (
        ("x", "z"),
        ("pos", "pos"),
        ("forces", "forces"),
        ("cell", "cell"),
        ("pbc", "pbc"),
    ):
        assert_close(got[ours], np.concatenate([f[theirs] for f in FRAMES]), 1e-7)
    assert_close(got["stress"][:2], [f["stress"] for f in FRAMES[:2]], 1e-9)
    assert np.isnan(got["stress"][2:]).all()


def replaced(*pairs):
    text = TEXT
    for old, new in pairs:
        assert re.search(old, text), old
        text = re.sub(old, new, text)
    return text


def rewritten(change):
    """Each stress becomes what `change` makes of its frame."""
    frames = iter(FRAMES)
    return re.sub('stress="[^"]*"', lambda _: change(next(frames)), TEXT)


def listed(array):
    return " ".join(map(repr, np.ravel(array).tolist()))


@table(
    {
        "as it is": (TEXT,),
        "CRLF and a mark": ("\ufeff" + TEXT.replace("\n", "\r\n"),),
        "tabs, and spaces at the ends": (replaced((r"(?m)^(\w+) ", r"  \1\t"), ("\n", " \n")),),
        "blank lines between frames": (replaced((r"\n4\n", "\n\n4\n")) + "\n\n",),
        "no last line break": (TEXT[:-1],),
        "atomic numbers": (replaced(("species:S", "Z:I"), ("\nH ", "\n1 "), ("\nC ", "\n6 ")),),
        "MACE's keys": (replaced(("energy=", "energy=1 REF_energy="), (":forces", ":REF_forces")),),
        "GAP's keys": (replaced(("energy=", "dft_energy="), (":forces", ":dft_force")),),
        "other cases": (
            replaced(("energy=", "Energy = "), ("Lattice", "lattice"), ("\nH ", "\nh ")),
        ),
        "free text": (replaced(("energy=", 'made by "us" note="a \\\\" energy=3 " energy=')),),
        "an empty value": (replaced(("energy=", "note= energy=")),),
        "ASE's mark of JSON": (replaced(('stress="', 'stress="_JSON ')),),
        "spaces in quotes": (replaced(('="', '=" '), ('" ', ' " ')),),
        "brackets": (replaced(('pbc="T T T"', "pbc=[True, True, True]"), ('"F F F"', "F")),),
        "periodic by default": (replaced((' pbc="T T T"', "")),),
        "further columns": (
            replaced(("pos:R:3", "tags:I:1:pos:R:3"), (r"(?m)^([CHO]) ", r"\1 7 ")),
        ),
        "Voigt's order": (
            rewritten(lambda f: f'stress="{listed(f["stress"].ravel()[[0, 4, 8, 5, 2, 1]])}"'),
        ),
        "a virial": (
            rewritten(lambda f: f'virial="{listed(-f["stress"] * np.linalg.det(f["cell"]))}"'),
        ),
    }
)
def a_file_gives_its_frames(text):
    Path("a.xyz").write_bytes(text.encode())
    assert_has_frames(arrays("a.xyz"))


@test
def packed_and_converted_files_give_the_same():
    Path("a.extxyz.gz").write_bytes(gzip.compress(TEXT.encode()))
    np.savez("again.npz", **arrays("a.extxyz.gz"))
    assert_has_frames(arrays("again.npz"))


@test
def a_file_that_ase_wrote_is_read():
    try:
        import ase.io
    except ImportError:
        raise Skip("ASE is not installed") from None
    warnings.simplefilter("ignore")  # of the forces that it has both read and stored
    ase.io.write("ase.xyz", ase.io.read(write_xyz("a.xyz", FRAMES), ":"))
    assert_has_frames(arrays("ase.xyz"))


@table({"alike": ("PBE_energy", "PBE_forces"), "unlike": ("PBE_Energy", "pbe_force")})
def a_label_names_the_energy_and_the_rest(energy, forces):
    def stresses(f):
        virial = -f["stress"] * np.linalg.det(f["cell"])
        return f'stress="1 2 3 4 5 6" PBE_virials="{listed(virial)}"'

    text = rewritten(stresses).replace("energy=", f"energy=0 {energy}=")
    text = re.sub(
        r"(?m)^([CHO] .*)", r"\1 0 0 0", text.replace(":forces:R:3", f":{forces}:R:3:forces:R:3")
    )
    Path("a.xyz").write_text(text)
    assert_has_frames(arrays("a.xyz", "--label", energy))
    assert_says(gnnrun("info", "a.xyz", "--label", energy).stdout, forces, "PBE_virials")


@test
def only_a_key_that_occurs_can_be_dropped():
    Path("a.xyz").write_text(TEXT)
    assert not {"stress", "forces"} & arrays("a.xyz", "--drop", "stress,forces").keys()
    assert_says(gnnrun("info", "a.xyz", "--drop", "stres", status=1).stderr, "'stres'")


@test
def plain_xyz_has_only_atoms():
    Path("a.xyz").write_text("2\nwater's half, E = high\nO 0 0 0\nH 0 0 1\n1\n\nC 1 2 3\n")
    got = arrays("a.xyz")
    assert got["x"].ravel().tolist() == [8, 1, 6] and "y" not in got and not got["pbc"].any()


@table(
    {
        "three files": (("train", "valid", "test_300K"), [40, 40, 40]),
        "no validation file": (("train", "test"), [38, 2, 40]),
        "joined words": (("trainset", "validset", "testset"), [40, 40, 40]),
        "several training files": (("train_a", "train_b", "output"), [76, 4, 0]),
    }
)
def the_files_are_the_parts(names, sizes):
    for seed, name in enumerate(names):
        write_xyz(f"frames/{name}.xyz", molecules(40, seed))
    got = arrays("frames")
    assert [got[f"{part}_mask"].sum() for part in ("train", "val", "test")] == sizes


@test
def few_training_frames_still_leave_one_to_validate_on():
    write_xyz("frames/train.xyz", molecules(10))
    assert arrays("frames")["val_mask"].sum() == 1


def changed_line(number, old, new):
    lines = TEXT.splitlines()
    assert re.search(old, lines[number - 1])
    lines[number - 1] = re.sub(old, new, lines[number - 1], count=1)
    return "\n".join(lines) + "\n"


@table(
    {
        "cut between atoms": (
            "\n".join(TEXT.split("\n")[:22]) + "\n",
            "line 22",
            "after 2 of the 4 atoms that line 19",
        ),
        "cut in a line": (TEXT[:-40], "line 24", "columns"),
        "cut in a number": (TEXT[:-5], "line 24", "cut short"),
        "too high a count": (changed_line(7, "4", "5"), "line 13", "atom 5 of the 5"),
        "too low a count": (changed_line(7, "4", "3"), "line 12", "more than it counts"),
        "a vast count": (changed_line(19, "4", "400000000"), "line 24", "cut short"),
        "no element": (changed_line(9, "C", "Cx"), "line 9", "'Cx' is not an element"),
        "no number": (changed_line(10, r" \S+", " nan"), "line 10", "finite"),
        "no energy": (changed_line(8, "energy=", "charge="), "line 8", "no energy"),
        "another energy": (changed_line(8, "energy=", "free_energy="), "line 8", "free_energy"),
        "no forces": (changed_line(14, ":forces", ":momenta"), "line 14", "no forces"),
        "a short lattice": (changed_line(2, r'Lattice="\S+', 'Lattice="'), "line 2", "8 numbers"),
        "an open quote": (changed_line(2, '"$', ""), "line 2", "never closes"),
        "no lattice": (changed_line(14, "F F F", "T T T"), "line 14", "no Lattice"),
        "nothing": ("", "a.xyz", "no frames"),
    }
)
def a_wrong_frame_is_named(text, *parts):
    Path("a.xyz").write_text(text)
    assert_says(gnnrun("info", "a.xyz", status=1).stderr, *parts)


main()
