"""Weights from PyG and DGL. tests/parity/make_checkpoints.py wrote the .pt files."""

import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
from harness import (
    ROOT,
    assert_close,
    assert_says,
    main,
    predict,
    run,
    table,
    test,
    trained,
    write_weights,
)

FOLDER = ROOT / "tests/parity/checkpoints"
GRAPH = FOLDER / "graph.npz"
PYG = """gnn.gcn { 4, name = "conv1" }, gnn.batch_norm { name = "bn" }, gnn.relu,
gnn.gat { 3, heads = 2, name = "conv2" }, gnn.linear { gnn.classes, name = "out" }"""
DGL = """gnn.gcn { 4, norm = "both", self_loops = false }, gnn.sage(5),
gnn.gin { gnn.sequential { gnn.linear(4), gnn.relu }, train_eps = true },
gnn.rgcn { 4, bases = 2, aggregate = "sum" }, gnn.gat { 2, heads = 2, self_loops = false },
gnn.gcn { gnn.classes, norm = "both", self_loops = false }"""
WAYS = ("plain", "protocol-4", "parallel", "checkpoint", "before-1.6", "views")
TYPES = ("float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")


@table({name: (name, "pyg") for name in WAYS} | {name: (name, name) for name in TYPES})
def pygs_outputs(name, outputs):
    got = predict(PYG, GRAPH, "--load", FOLDER / f"{name}.pt")
    assert_close(got, np.load(FOLDER / "pyg.npz")[outputs], 1e-4)


@test
def dgls_outputs():
    got = predict(DGL, GRAPH, "--load", FOLDER / "dgl.pt")
    assert_close(got, np.load(FOLDER / "dgl.npz")["dgl"], 1e-4)


@table({"to-hetero": ("to-hetero", "gnn.sage(3)"), "hetero-conv": ("hetero-conv", "gnn.gat(3)")})
def a_typed_models_outputs(name, layer):
    script = f'gnn.per_relation {{ {layer}, name = "conv" }}'
    got = predict(script, FOLDER / "typed-graph.npz", "--load", FOLDER / f"{name}.pt")
    assert_close(got, np.load(FOLDER / "pyg-types.npz")[name], 1e-4)


@test
def dgls_weights_load_only_with_the_options_that_give_its_outputs():
    script = """local sgc = gnn.sgc { 4, hops = 2, self_loops = false, name = "1" }
    return gnn.model {
      gnn.gcn { 4, norm = "both", self_loops = false, edge_weights = "messages" },
      function(g, x) return sgc(g:with_weights(1), x) end,
      gnn.gat { 3, heads = 2, concat = false, self_loops = false },
    }"""
    want, given = np.load(FOLDER / "dgl-options.npz"), ("--load", FOLDER / "dgl-options.pt")
    data = dict(np.load(GRAPH)) | {"edge_weight": want["weights"]}
    assert_close(predict(script, data, *given), want["output"], 1e-4)
    for option in (
        ', edge_weights = "messages"',
        "2, self_loops = false",
        "false, self_loops = false",
    ):
        kept, _, name = option.partition(", ")
        said = run(script.replace(option, kept), data, "--epochs", 0, *given, status=1).stderr
        assert_says(said, "DGL's", name.split()[0])


def todays_weights():
    return trained(PYG, GRAPH, "--load", FOLDER / "plain.pt", "--epochs", 0)


def renamed(names):
    weights = todays_weights()
    for new, olds in names.items():
        value = weights.pop(new)
        weights |= {old: value.T.copy() if old == "conv1.weight" else value for old in olds.split()}
    return weights


PYG_1_7 = {"conv1.lin.weight": "conv1.weight", "conv2.att_src": "conv2.att_l"}
PYG_1_7 |= {"conv2.att_dst": "conv2.att_r"}


@table(
    {
        "1.7": (PYG_1_7 | {"conv2.lin.weight": "conv2.lin_l.weight conv2.lin_r.weight"},),
        "1.7, one twin": (PYG_1_7 | {"conv2.lin.weight": "conv2.lin_r.weight"},),
        "2.0": ({"conv2.lin.weight": "conv2.lin_src.weight conv2.lin_dst.weight"},),
        "2.0, one twin": ({"conv2.lin.weight": "conv2.lin_src.weight"},),
    }
)
def older_names(names):
    assert_close(predict(PYG, GRAPH, weights=renamed(names)), np.load(FOLDER / "pyg.npz")["pyg"])
    said = run(PYG, GRAPH, "--epochs", 0, "--load", "given.safetensors").stderr
    assert_says(said, "weights: read ", " as conv2.lin.weight")


def refusal(path, model=PYG):
    return run(model, GRAPH, "--epochs", 0, "--load", path, status=1).stderr


@test
def twins_that_differ_are_refused():
    weights = renamed({"conv2.lin.weight": "conv2.lin_src.weight"})
    write_weights("w.st", weights | {"conv2.lin_dst.weight": np.ones((6, 4))})
    assert_says(refusal("w.st"), "copies differ")


@test
def a_mismatch_is_shown_side_by_side():
    weights = renamed({"conv1.bias": "first.bias"}) | {"out.weight": np.ones((3, 5))}
    del weights["conv2.bias"]
    write_weights("w.st", weights | {"spare": np.ones((2, 2))})
    rows = [" ".join(line.split()) for line in refusal("w.st").splitlines()]
    assert rows[1:6] == [
        "the model the file",
        "misshapen out.weight [3, 6] out.weight [3, 5]",
        "missing, extra conv1.bias [4] first.bias [4]",
        "extra - spare [2, 2]",
        "missing conv2.bias [6] -",
    ]


@test
def a_whole_module_is_refused_by_name():
    assert_says(refusal(FOLDER / "module.pt"), "torch.nn.modules.linear.Linear", "state_dict()")


def with_pickle(change):
    with zipfile.ZipFile(FOLDER / "plain.pt") as old, zipfile.ZipFile("w.pt", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(".pkl") else old.read(name))
    return "w.pt"


@test
def nothing_is_run():
    class Maker:
        def __reduce__(self):
            return os.mkdir, ("made",)

    assert_says(refusal(with_pickle(lambda _: pickle.dumps(Maker()))), "posix.mkdir")
    assert not Path("made").exists()


@table({name: (name,) for name in ("plain", "before-1.6")})
def cut_short(name):
    whole = (FOLDER / f"{name}.pt").read_bytes()
    for length in (20, len(whole) // 2, len(whole) - 30):
        Path("w.pt").write_bytes(whole[:length])
        assert_says(refusal("w.pt"), "cut short")


@test
def a_shape_past_its_storage_is_refused():
    path = with_pickle(lambda raw: raw.replace(b"K\x04K\x04\x86", b"K\x04J\xff\xff\xff\x7f\x86", 1))
    assert_says(refusal(path), "conv1.lin.weight does not fit its storage")


def one_weight(view=b"N", flags=b"", beside=b""):
    """A 1 x 2 matrix at the offset 1 of a storage that holds 0 to 4, in the form before 1.6."""
    storage = b"(U\7storagectorch\nFloatStorage\nU\1kU\3cpuK\5%stQ" % view
    tensor = b"ctorch._utils\n_rebuild_tensor_v2\n(%sK\1K\1K\2\x86K\2K\1\x86\x89}%stR" % (
        storage,
        flags,
    )
    data = b"}(U\5model}U\x080.weight%ss%su." % (tensor, beside)
    start = b"".join(pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {}))
    values = (5).to_bytes(8, "little") + np.arange(5, dtype="<f4").tobytes()
    Path("w.pt").write_bytes(start + data + pickle.dumps(["k"], 2) + values)
    return "w.pt"


@table(
    {
        "a negated view": ({"flags": b"}U\3neg\x88s"}, [-1, -2]),
        "a view of a storage": ({"view": b"U\1vK\2K\3\x87"}, [3, 4]),
        "beside a long integer": ({"beside": b"U\1n" + pickle.dumps(1 << 3000, 2)[2:-1]}, [1, 2]),
        "beside an integer dtype": ({"beside": b"U\1tctorch\nint64\n"}, [1, 2]),
    }
)
def a_tensor_has_torchs_values(parts, want):
    data = {"x": np.eye(2), "edge_index": [[0], [1]]}
    got = predict("gnn.linear { 1, bias = false }", data, "--load", one_weight(**parts))
    assert_close(got, want)


LONG_TEXT = b"X" + (10**5).to_bytes(4, "little") + b"a" * 10**5
PAIRS = b"(" + b"NN\x86" * 10**4 + b"t"


@table({"bytes": (b"_codecs\nencode", LONG_TEXT), "items": (b"collections\nOrderedDict", PAIRS)})
def a_pickle_that_copies_one_value_many_times_is_refused(maker, value):
    calls = b"c%s\nq\0%s\x85q\1" % (maker, value) + b"h\0h\1R" * 200
    assert_says(refusal(with_pickle(lambda _: calls + b".")), "copies far more than it holds")


@test
def one_long_name_for_many_tensors_is_refused():
    tensor = b"ctorch._utils\n_rebuild_tensor\n((Nctorch\nFloatStorage\nU\0010tQK\0))tR"
    entries = LONG_TEXT + b"q\0" + tensor + b"q\1" + b"h\0h\1" * 200
    assert_says(refusal(with_pickle(lambda _: b"}(" + entries + b"u.")), "repeats long names")


@test
def damage_to_a_pickle_is_survived():
    rng = np.random.default_rng(0)

    def damage(raw):
        place = rng.integers(len(raw))
        return raw[:place] + rng.bytes(1) + raw[place + 1 :]

    codes = [
        run(PYG, GRAPH, "--epochs", 0, "--load", with_pickle(damage), status=None).returncode
        for _ in range(60)
    ]
    assert 1 in codes and set(codes) <= {0, 1}


@test
def a_pt_name_for_saving_gets_a_warning():
    said = run("gnn.linear(2)", GRAPH, "--epochs", 0, "--save", "w.pt").stderr
    assert_says(said, "w.pt holds safetensors")


main()
