"""--sweep."""

import csv
import io
import json
from pathlib import Path

import numpy as np
from atoms import atom_data
from harness import ROOT, assert_says, figures, gnnrun, main, node_data, run, table, test
from terminal import CTRL_C, terminal

GCN = (ROOT / "models/gcn.lua").read_text()
SWEEP = ("--sweep", "hidden=4, 16", "--sweep", "norm=sym,right", "--runs", 3, "epochs=8")


def rows(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]


@test
def every_combination_has_the_figures_of_its_own_run_and_the_best_is_saved():
    got = rows(GCN, "cora", *SWEEP, "--save", "best.st")
    assert len({tuple(row["arguments"].values()) for row in got}) == 4
    assert [row["val_accuracy"] for row in got] == sorted(
        (r["val_accuracy"] for r in got), reverse=True
    )
    for row in reversed(got):
        given = [f"{name}={value}" for name, value in row["arguments"].items()]
        want = figures(GCN, "cora", *SWEEP[4:], *given, "--save", "own.st")
        assert all(row[key] == want[key] for key in want if key != "epoch_ms")
    assert Path("best.st").read_bytes() == Path("own.st").read_bytes()
    each = [figures(GCN, "cora", "epochs=8", *given, "--seed", s)["val_metric"] for s in range(3)]
    assert np.isclose(got[0]["val_metric_std"], np.std(each))


@test
def the_table_and_the_csv_agree_with_the_json():
    want = rows(GCN, "cora", *SWEEP)
    lines = run(GCN, "cora", *SWEEP).stdout.splitlines()
    table = csv.DictReader(io.StringIO(run(GCN, "cora", *SWEEP, "--csv").stdout))
    assert lines[0].split()[:5] == ["rank", "hidden", "norm", "val", "accuracy"]
    for row, line, fields in zip(want, lines[1:], table, strict=True):
        spread = f"{100 * row['val_metric']:.2f}% +- {100 * row['val_metric_std']:.2f}"
        assert_says(line, spread, row["arguments"]["norm"])
        assert np.isclose(float(fields["test_accuracy"]), row["test_accuracy"])
        assert int(fields["hidden"]) == row["arguments"]["hidden"]


@test
def a_lower_error_ranks_higher():
    data = node_data() | {"y": node_data()["x"][:, 0] * 1.5}
    script = "gnn.linear(1), train = { optimizer = gnn.adam(gnn.args.lr) }"
    assert [row["arguments"]["lr"] for row in rows(script, data, "--sweep", "lr=0,0.05")] == [
        0.05,
        0,
    ]


@test
def a_setting_that_fails_is_ranked_last():
    got = rows(GCN, "cora", "--sweep", "norm=wrong,sym", "epochs=1", status=1)
    assert "error" not in got[0] and "wrong" in got[1]["error"]


@test
def text_stays_text_in_csv():
    values = ["=1+1", "@SUM(A1)", '+a"b', "-2", "a;b"]
    script = "gnn.linear(gnn.args.v and 3), train = { epochs = 1 }"
    text = run(script, node_data(), "--sweep", "v=" + ",".join(values), "--csv").stdout
    got = [row["v"] for row in csv.DictReader(io.StringIO(text))]
    assert got == ["'=1+1", "'@SUM(A1)", "'+a\"b", "-2", "a;b"]


@test
def ctrl_c_prints_the_table_so_far():
    with terminal(
        ROOT / "models/gcn.lua", "--dataset", "cora", "--sweep", "epochs=1,1000000000"
    ) as t:
        t.expect(r"epoch \d+/1000000000")
        t.type(CTRL_C)
        t.expect(r"1 +1 +\d+\.\d\d%")
        assert t.end() == -2


@table(
    {
        "no values": (("--sweep", "hidden"), "name=a,b"),
        "an empty value": (("--sweep", "hidden=1,,2"), "empty value"),
        "a value twice": (("--sweep", "hidden=1,1"), "hidden=1 twice"),
        "also fixed": (("--sweep", "hidden=1,2", "hidden=3"), "given twice"),
        "never read": (("--sweep", "hiden=1,2"), "did you mean 'hidden'"),
        "too many": ([f"--sweep={name}=0,1,2,3,4,5,6,7,8,9" for name in "abcdef"], "100000"),
        "with a watch": (("--sweep", "hidden=1", "--watch"), "cannot be combined"),
        "epochs twice": (("--sweep", "epochs=1,2", "--epochs", 3), "overrule"),
        "a wrong output": (("--sweep", "hidden=1,2", "--output", "o.txt"), ".npy or .csv"),
        "CSV alone": (("--csv",), "--output FILE.csv"),
    }
)
def wrong_usage(arguments, cause):
    done = run(GCN, "cora", *arguments, status=2)
    assert_says(done.stderr, cause)
    assert not done.stdout


@table({path.name: (path,) for path in sorted((ROOT / "models").glob("*.lua"))})
def a_shipped_model_takes_its_main_settings(path):
    line = f"gnn.script('{path}', {{ epochs = 7, lr = 0.25, weight_decay = 0.125 }})"
    typed = np.arange(180) % 2
    codes = {"x": np.ones((60, 2))}
    np.savez("d.npz", **node_data() | codes, edge_type=typed, edge_attr=typed[:, None] * 1.0)
    if 'task = "energy"' in path.read_text():
        np.savez("d.npz", **atom_data())
    text = gnnrun("repl", "--dataset", "d.npz", input=line).stdout
    assert_says(text, "epochs = 7", "lr = 0.25", "weight_decay = 0.125")


main()
