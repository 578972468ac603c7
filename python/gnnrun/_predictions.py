"""Reads the CSV file of `gnnrun predict` into arrays of numbers, booleans and strings."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

IDS = ("node", "graph", "source", "relation", "target")


def is_plain_integer(text: str) -> bool:
    """Unlike 007, it is written the same way again as a number."""
    digits = text.removeprefix("-")
    return digits.isascii() and digits.isdigit() and len(digits) < 19 and str(int(text)) == text


def names_of(cells: tuple[str, ...], possible: list[str]) -> NDArray[Any]:
    """The type follows from all the possible names, and not from those that happen to occur."""
    if all(map(is_plain_integer, possible)):
        return np.array(cells, dtype=np.int64)
    if {name.lower() for name in possible} == {"false", "true"}:
        return np.array([cell.lower() == "true" for cell in cells], dtype=bool)
    # The file has an apostrophe before what a spreadsheet would take for a formula.
    guarded = [cell[:1] == "'" and cell.lstrip("'").startswith(tuple("=+-@\t\r")) for cell in cells]
    return np.array([cell[skip:] for cell, skip in zip(cells, guarded)], dtype=str)


def read(path: Path, info: dict[str, Any]) -> dict[str, NDArray[Any]]:
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        header, *rows = csv.reader(file)
    targets = info["schema"].get("targets", {})
    table = {}
    for name, cells in zip(header, list(zip(*rows)) or [()] * len(header)):
        if name in IDS:
            table[name] = names_of(cells, list(cells))
        elif name == "prediction" and any(each.startswith("probability_") for each in header):
            classes = [
                each.removeprefix("probability_") for each in header[header.index(name) + 1 :]
            ]
            is_list = targets.get("task") == "multi_label"
            table[name] = names_of(cells, [""] if is_list else classes)
        else:
            table[name] = np.array(cells, dtype=np.int64 if name == "rank" else np.float64)
    return table
