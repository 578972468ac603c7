"""--watch, in a terminal."""

import json
import os
import re
from pathlib import Path

from harness import Skip, figures, main, slow_test, table, test
from terminal import CTRL_C, terminal

WATCH = ("model.lua", "--dataset", "cora", "--watch")


def script(width=8, epochs=5, more=""):
    layers = f"gnn.gcn({width}), gnn.relu, gnn.gcn(gnn.classes), {more}"
    return f"return gnn.model {{ {layers} train = {{ epochs = {epochs} }} }}"


def save(text, name="model.lua"):
    Path(name).write_text(text)


def row(t, number, width):
    """Its cells after the parameters."""
    return t.expect(rf"\b{number} +{1441 * width + 7} (.*) s\r\n")[1].split()


def save_by_renaming(text):
    save(text, "model.lua.tmp")
    os.replace("model.lua.tmp", "model.lua")


def save_after_moving_away(text):
    os.rename("model.lua", "model.lua~")
    save(text)
    os.remove("model.lua~")


@table({"in place": (save,), "renaming": (save_by_renaming,), "vim": (save_after_moving_away,)})
def each_save_adds_a_row(saving):
    want = [figures(script(width), "cora")["test_accuracy"] for width in (4, 6, 8)]
    with terminal(*WATCH) as t:
        first = row(t, 1, 8)
        saving(script(4))
        second = row(t, 2, 4)
        saving(script(6))
        third = row(t, 3, 6)
        t.type(CTRL_C)
        assert t.end() == 0
    assert [first[1], second[2], third[2]] == [f"{100 * want[i]:.2f}%" for i in (2, 0, 1)]
    assert third[3] == f"{100 * (want[1] - want[0]):+.2f}" and t.text().count("data: cora") == 1


@test
def it_survives_errors_and_an_endless_loop():
    save("return gnn.model {\n= }")
    with terminal(*WATCH) as t:
        t.expect("model.lua:2: unexpected symbol")
        save(script(more="function(g, x) return x + x:concat(x) end,"))
        t.expect("model.lua:1: cannot add node rows of width 7 and node rows of width 14")
        save("print('in') while true do pcall(string.rep, 'x', 1e6) end")
        t.expect("in\r\n")
        t.type(CTRL_C)
        t.expect("stopped")
        save("while true do end")
        t.expect("does a loop not end")
        t.type(CTRL_C)
        t.expect("already been stopped")
        save(script())
        row(t, 1, 8)


@test
def a_save_during_training_starts_over_and_writes_nothing():
    save(script(epochs=10**9))
    with terminal(*WATCH, "--save", "w.safetensors") as t:
        t.expect(r"epoch \d+/1000000000")
        save("print('again') return 1")
        t.expect("the script returns 1")
        assert sorted(os.listdir()) == ["model.lua"]
        save(script(4))
        row(t, 1, 4)
        assert sorted(os.listdir()) == ["model.lua", "w.safetensors"]


@test
def required_files_are_watched_even_before_they_exist():
    save(script('require "parts.width"'))
    with terminal(*WATCH) as t:
        t.expect("cannot open parts/width.lua")
        os.mkdir("parts")
        save("return 3", "parts/width.lua")
        row(t, 1, 3)
        save("return 5", "parts/width.lua")
        row(t, r"\d", 5)


@test
def a_link_is_followed():
    os.mkdir("elsewhere")
    save(script(), "elsewhere/real.lua")
    os.symlink("elsewhere/real.lua", "model.lua")
    with terminal(*WATCH) as t:
        row(t, 1, 8)
        save(script(2), "elsewhere/real.lua")
        row(t, 2, 2)


def result(t):
    return json.loads(t.expect(r'\{"loss.*\}\r\n')[0])


@test
def what_is_kept_from_the_run_before_changes_no_result():
    edits = [
        script(),
        script(more="gnn.gcn { 7, loop_weight = 2 },"),
        script(more="gnn.gcn { 7, loop_weight = 3, norm = 'left' },"),
        script(more="plan = { reorder = 'community' },"),
        script(more="plan = { reorder = 'degree' },"),
        script(more="data = { split = 'seeded' },"),
        script(more="data = { features = 'degree' },"),
        script(more="data = { features = 'degree' }, gnn.gat(7),"),
        script(),
    ]
    want = [figures(text, "cora") for text in edits]
    with terminal(*WATCH, "--json", "--quiet") as t:
        result(t)
        for text, fresh in zip(edits, want):
            save(text)
            got = result(t)
            assert (got["loss"], got["test_accuracy"]) == (fresh["loss"], fresh["test_accuracy"])


@slow_test
def five_hundred_reloads_do_not_grow_memory():
    if "ASAN_OPTIONS" in os.environ:
        raise Skip("the sanitizer holds on to freed memory")
    save(script())
    with terminal(*WATCH, "--json", "--quiet") as t:
        result(t)
        sizes = []
        for i in range(550):
            save_by_renaming(script(epochs=1, more=f"gnn.gcn {{ 7, loop_weight = {i + 1} }},"))
            result(t)
            if i % 5 == 0:
                save_by_renaming(script(more=f"gnn.gcn {{ wrong{i} = 1 }},"))
                t.expect(f"no option 'wrong{i}'")
            status = Path(f"/proc/{t.process.pid}/status").read_text()
            sizes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]))
            t.raw, t.seen = b"", 0
    print(f"# KiB after 50 reloads: {max(sizes[:50])}; after 500 more: {max(sizes[-50:])}")
    assert max(sizes[-50:]) < max(sizes[:50]) + 1024


@test
def it_follows_a_folder_that_is_replaced_and_a_file_that_becomes_a_link():
    os.mkdir("lib")
    save("return 4", "lib/width.lua")
    save(script("(require 'lib.width')"))
    with terminal(*WATCH) as t:
        row(t, 1, 4)
        os.mkdir("new")
        save("return 5", "new/width.lua")
        os.rename("lib", "old")
        os.rename("new", "lib")
        row(t, r"\d", 5)
        save("return 6", "other.lua")
        os.remove("lib/width.lua")
        os.symlink("../other.lua", "lib/width.lua")
        row(t, r"\d", 6)
        save("return 7", "other.lua")
        row(t, r"\d", 7)


main()
