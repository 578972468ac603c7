#!/usr/bin/env python3
"""Writes the made-up bank of docs/first-model.md: make.py FOLDER

Fraudulent accounts are young, and pass large online payments among themselves at night.
"""

import csv
import random
import sys
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from pathlib import Path

COUNTRIES = ["DE", "ES", "FR", "NL", "PL"]


def write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


def account(rng: random.Random, name: str, is_fraud: bool, month: date) -> list[object]:
    age = rng.randint(20, 900 if is_fraud else 2500)
    balance = "" if rng.random() < 0.04 else f"{rng.lognormvariate(7, 1.2):.2f}"
    verified = "yes" if rng.random() < (0.5 if is_fraud else 0.8) else "no"
    return [name, rng.choice(COUNTRIES), month - timedelta(age), balance, verified]


def payment(rng: random.Random, ends: list[str], is_fraud: bool, month: date) -> list[object]:
    hour = rng.randint(0, 9) if is_fraud else rng.randint(5, 23)
    sent = datetime(month.year, month.month, rng.randint(1, 28), hour, rng.randint(0, 59))
    channel = rng.choices(["online", "card", "branch"], [6, 1, 1] if is_fraud else [3, 4, 1])[0]
    return [*ends, f"{rng.lognormvariate(5.5 if is_fraud else 4, 1):.2f}", channel, sent]


def make_month(folder: Path, month: date, first: int, count: int, has_labels: bool) -> None:
    rng = random.Random(first)
    names = [f"A{number}" for number in range(first, first + count)]
    frauds = rng.sample(names, count // 8)
    accounts = [account(rng, name, name in frauds, month) for name in names]
    header = "account_id,country,opened,balance,verified"
    if has_labels:
        header += ",closed_on,fraud"
        for name, row in zip(names, accounts, strict=True):
            closed = month + timedelta(rng.randint(30, 90))
            row += [closed, "yes"] if name in frauds else ["", "no"]
    write(folder / "accounts.csv", header, accounts)
    payments = [payment(rng, rng.sample(names, 2), False, month) for _ in range(2 * count)]
    payments += [payment(rng, rng.sample(frauds, 2), True, month) for _ in range(len(frauds))]
    payments.sort(key=lambda row: str(row[-1]))
    rows = ([f"P{4 * first + i}", *row] for i, row in enumerate(payments))
    write(
        folder / "payments.csv", "payment_id,from_account,to_account,amount,channel,sent_at", rows
    )


if __name__ == "__main__":
    make_month(Path(sys.argv[1], "march"), date(2024, 3, 1), 1000, 600, has_labels=True)
    make_month(Path(sys.argv[1], "april"), date(2024, 4, 1), 2000, 120, has_labels=False)
