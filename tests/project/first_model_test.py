"""The first tutorial gives what it says, from its files and as spreadsheets save them."""

import csv
import datetime as dt
import io
import re
import subprocess
import sys
from pathlib import Path

from harness import ROOT, assert_says, gnnrun, main, table, test

BANK, PAGE = ROOT / "examples/bank", (ROOT / "docs/first-model.md").read_text()
FILES = sorted(path.relative_to(BANK) for path in BANK.glob("*/*.csv"))


def train_and_predict(bank, *arguments):
    options = [
        "--label",
        "fraud",
        "--drop",
        "closed_on",
        "metric=roc_auc",
        "--save",
        "m.safetensors",
    ]
    done = gnnrun(ROOT / "models/table.lua", "--dataset", bank / "march", *options, *arguments)
    gnnrun("predict", "m.safetensors", "--dataset", bank / "april", "--output", "april.csv")
    return done, Path("april.csv").read_text()


@test
def its_files_are_those_that_its_script_makes():
    subprocess.run([sys.executable, BANK / "make.py", "made"], check=True)
    assert len(FILES) == 4
    for name in FILES:
        assert Path("made", name).read_bytes() == (BANK / name).read_bytes()


@test
def it_prints_what_the_page_shows():
    done, rows = train_and_predict(BANK)
    shown = gnnrun("info", BANK / "march", "--label", "fraud").stdout
    assert_says(shown, re.search(r"accounts.csv\n  column.*?\n(?=```)", PAGE, re.S)[0])
    assert_says(done.stderr, *re.findall(r"^(?:predicting|from|split): .*", PAGE, re.M))
    claimed, got = (
        float(re.search(r"test roc_auc +([\d.]+)", text)[1]) for text in (PAGE, done.stdout)
    )
    assert abs(claimed - got) < 4 and got > 85
    assert rows.startswith("node,prediction,probability_no,probability_yes\nA2000,")


def restyled(cell, day, time, point):
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*", cell):
        return dt.datetime.fromisoformat(cell).strftime(day + (time if " " in cell else ""))
    return (
        cell.rstrip("0").rstrip(".").replace(".", point)
        if re.fullmatch(r"\d+\.\d+", cell)
        else cell
    )


@table(
    {
        "Windows": (",", "%Y-%m-%d", " %H:%M:%S", ".", "utf-8-sig"),
        "Excel in the US": (",", "%-m/%-d/%Y", " %-H:%M", ".", "cp1252"),
        "Excel in Britain": (",", "%d/%m/%Y", " %H:%M", ".", "utf-8-sig"),
        "Excel in Germany": (";", "%d.%m.%Y", " %H:%M", ",", "cp1252"),
        "Unicode text": ("\t", "%-m/%-d/%y", " %-I:%M %p", ".", "utf-16"),
    }
)
def it_gives_the_same_result_as_saved_by(separator, day, time, point, encoding):
    for name in FILES:
        rows, text = csv.reader((BANK / name).open()), io.StringIO()
        csv.writer(text, delimiter=separator).writerows(
            [restyled(cell, day, time, point) for cell in row] for row in rows
        )
        Path("bank", name).parent.mkdir(parents=True, exist_ok=True)
        Path("bank", name).write_bytes(text.getvalue().encode(encoding))
    assert (
        train_and_predict(Path("bank"), "--epochs", 3)[1]
        == train_and_predict(BANK, "--epochs", 3)[1]
    )


main()
