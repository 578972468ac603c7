"""Limits: what they stop, what they let through, and how they are changed."""

import gzip
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
from harness import (
    GNNRUN,
    ROOT,
    Skip,
    assert_says,
    gnnrun,
    main,
    node_data,
    run,
    slow_test,
    table,
    test,
)

DATA = node_data()
HAS_ASAN = b"libasan" in Path(GNNRUN).read_bytes()  # which reserves terabytes of addresses


def cap_addresses():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


CAPPED = {} if HAS_ASAN else {"preexec_fn": cap_addresses}


def within_a_gigabyte():
    if HAS_ASAN:
        raise Skip("ASan cannot run under ulimit -v")
    return CAPPED


def before_model(code):
    return f"\n{code}\nreturn gnn.model {{ gnn.gcn(3), train = {{ epochs = 1 }} }}"


A = "local a = ('a'):rep(3000)"


@table(
    {
        "a loop": ("while true do end", "'instructions'"),
        "pcall in a loop": (
            "repeat pcall(function() repeat until false end) until false",
            "'instr",
        ),
        "xpcall": ("xpcall(error, function() while true do end end)", "not available"),
        "a finalizer": ("setmetatable({}, { __gc = function() repeat until false end })", "__gc"),
        "a closer": (
            "local x <close> = setmetatable({}, { __close = function() repeat until false end })"
            " repeat until false",
            "'instructions'",
        ),
        "find": (f"{A} a:find('a*a*a*a*b')", "'instructions'"),
        "match": (f"{A} string.match(a, '(.-)(.-)(.-)(.-)[^a]')", "'instructions'"),
        "gmatch": (f"{A} for _ in ('ab' .. a):gmatch '%w+%w+%w+%w-b' do end", "'instructions'"),
        "gsub": (f"{A} a:gsub('(a+)(a+)%1%2%f[%d]', '')", "'instructions'"),
        "optional characters": (f"{A} a:find(('a?'):rep(90) .. 'b')", "'instructions'"),
        "balances": ("local _ = ('('):rep(1e6):find '%b()'", "'instructions'"),
        "a pattern in pcall": (f"{A} repeat pcall(a.find, a, 'a*a*a*a*b') until false", "'instr"),
        "table.move": ("table.move({}, 1, 1 << 60, 2)", "too many elements"),
        "table.insert": (
            "table.insert(setmetatable({}, { __len = function() return 1 << 60 end }), 1, 0)",
            "too many elements",
        ),
        "table.remove": (
            "table.remove(setmetatable({}, { __len = function() return 1 << 60 end }), 1)",
            "too many elements",
        ),
        "slow instructions": ("local s = ('a'):rep(1e6) repeat s:upper() until false", "'seconds'"),
    }
)
def a_script_without_end_is_stopped(code, cause):
    limits = "instructions=5M" + ",seconds=1" * ("seconds" in cause)
    done = run(before_model(code), DATA, "--limit", limits, status=1, timeout=120, **CAPPED)
    assert_says(done.stderr, "model.lua:2: ", cause)


@test
def long_work_that_ends_gives_luas_results():
    code = """local text, count = ("key = (a, (b)) 'q' 12\\n"):rep(5000), 0
    for k, v, q, n in text:gmatch "(%w+)%s*=%s*(%b())%s+(['\\"]).-%3 ?%f[%d]([^%s]+)" do
      count = count + #k + #v + #q + n
    end
    print("=", count, select(2, text:gsub("^k.-y", "")), text:find("(.*)1+%d*\\n$", -50))
    print("=", #(""):rep(1 << 60), #(""):rep(3, "ab"), #table.move({ 1, 2 }, 1, 2, 3))
    print("=", select(2, pcall(text.find, text, "%w*%s*[")), select(2, pcall(text.rep)))"""
    assert_says(
        run(before_model(code), DATA, "--limit", "instructions=5M").stdout,
        f"=\t{24 * 5000}\t1\t{22 * 5000 - 49}\t{22 * 5000}\t",
        "=\t0\t4\t4\n",
        "malformed pattern (missing ']')",
        "bad argument #1 to 'string.rep'",
    )


@test
def a_search_for_plain_text_is_quick_and_gives_luas_results():
    searches = """for _, text in ipairs { "", "b", "bc", "c\\0", "x", "b.", "abcabc\\0!" } do
      for start = -9, 9 do
        for _, plain in ipairs { true, false } do
          print("=", ("abcabc\\0"):find(text, start, plain))
        end
      end
    end print("=", string.find(1234, 3))"""
    expected = subprocess.check_output([shutil.which("lua5.4") or "lua", "-e", searches], text=True)
    long = """local a = ("a"):rep(5e6) print("long", (a .. a):find(a .. "b", 1, true), a:find(a))"""
    done = run(before_model(f"{searches} {long}"), DATA, timeout=60)
    assert_says(done.stdout, expected + "long\tnil\t1\t5000000\n")


def steps_in_a_loop(then, count):
    return f"""gnn.gcn(256), gnn.relu, gnn.gcn(3), train = {{ loop = function(run)
      local kept = {{}}
      for _ = 1, {count} do
        local step = run:compile(function(g, x) return run:loss(run.model(g, x)) end,
          {{ optimizer = gnn.adam() }})
        step()
        {then}
      end
    end }}"""


@slow_test
def steps_that_a_script_lets_go_are_freed():
    run(steps_in_a_loop("", 600), node_data(3000), "--threads", 2, **within_a_gigabyte())


@slow_test
def the_shipped_rgcn_takes_the_most_relations():
    edges = np.random.default_rng(0).integers(0, 50, (2, 4096))
    np.savez("g.npz", edge_index=edges, edge_type=np.arange(4096), y=np.arange(50) % 2)
    gnnrun(ROOT / "models/rgcn.lua", "--dataset", "g.npz", "--epochs", 1, "--features", "constant")


@table(
    {
        "a line": (["info", "edges.txt", "--limit", "line=2k"], "line 2: ", "'line' of 2.0 kB"),
        "axes": (["info", "deep.npz"], "limit of 8 axes"),
        "features": (
            ["info", "cora", "--features", "random:999", "--limit", "memory=9M"],
            "'memory'",
        ),
        "the language itself": (
            [ROOT / "models/gcn.lua", "--dataset", "cora", "--limit", "script-memory=200k"],
            "'script-memory'",
        ),
    }
)
def a_refusal_names_its_limit(arguments, *causes):
    Path("edges.txt").write_text(f"0{1:1999}\r\n1{2:2000}\n")
    np.savez("deep.npz", edge_index=[[0], [1]], x=np.ones((2,) + (1,) * 8))
    assert_says(gnnrun(*arguments, status=1).stderr, *causes)


@test
def the_systems_refusal_is_not_blamed_on_a_limit():
    script = before_model("local s = ('a'):rep(1 << 30)")
    done = run(script, DATA, "--limit", "script-memory=9G", status=1, **within_a_gigabyte())
    assert done.stderr.endswith("the script ran out of memory\n")


DEEP = "local layers = { train = { epochs = 1 } } for i = 1, 30 do layers[i] = gnn.gcn(3) end "


MODELS = {
    "operations": (f"{DEEP} return gnn.model(layers)", "100", "10k"),
    "instructions": (before_model("for _ = 1, 2e6 do end"), "1M", "3M"),
    "script-memory": (before_model("local s = ('a'):rep(2e7)"), "10M", "100M"),
    "memory": ("gnn.gcn(500), gnn.gcn(500), gnn.gcn(3), train = { epochs = 1 }", "1M", "1G"),
}


@table({name: (name, *case) for name, case in MODELS.items()})
def a_limit_of_a_model_can_be_changed(name, script, low, high):
    done = run(script, DATA, "--threads", 2, "--limit", f"{name}={low}", status=1, **CAPPED)
    assert_says(done.stderr, f"'{name}'")
    run(script, DATA, "--limit", f"{name}={high}")


def inflating():
    Path("data/edges.txt.gz").write_bytes(gzip.compress(b"0 1\n" + (b"#" * 9999 + b"\n") * 9000))


def long_line():
    Path("data/edges.txt").write_text("0 1\n" + "#" * ((64 << 20) + 1) + "\n1 2\n")


def many_files():
    Path("data/edges.txt").write_text("0 1\n")
    for number in range(20_000):
        Path(f"data/{number}.png").touch()


def deep_folder():
    os.makedirs("data" + "/in" * 10)
    Path("data" + "/in" * 10, "edges.txt").write_text("0 1\n")


@table(
    {
        "inflation": (inflating, "inflation=2000", "'inflation'"),
        "line": (long_line, "line=200M", "'line'"),
        "files": (many_files, "files=30k", "'files'"),
        "nesting": (deep_folder, "nesting=10", "'nesting'"),
    }
)
def a_dataset_past_a_default_opens_once_that_is_raised(make, limit, cause):
    os.mkdir("data")
    make()
    assert_says(gnnrun("info", "data", status=1, **CAPPED).stderr, cause)
    assert_says(gnnrun("info", "data", "--limit", limit).stdout, "edges")


@table(
    {
        "no such limit": ("nodes=5", "choose from memory, "),
        "no number": ("files", "whole number"),
        "zero": ("files=0", "from 1"),
        "a unit": ("memory=2GB", "'2GB'"),
        "an overflow": ("memory=99999999999T", "from 1"),
    }
)
def a_wrong_limit_is_refused(limit, cause):
    assert_says(gnnrun("info", "cora", "--limit", limit, status=2).stderr, cause)


@test
def the_page_has_every_limit_that_can_be_changed():
    listed = gnnrun("info", "cora", "--limit", "x=1", status=2).stderr.split("from ")[1]
    page = re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/limits.md").read_text(), re.M)
    assert sorted(page) == sorted(listed.strip().split(", "))


@table(
    {
        "weights": ("gnn.gcn(30000), gnn.gcn(30000), gnn.gcn(3)", "optimizer's state need 10.8"),
        "arrays": ("gnn.gcn(1e5), gnn.relu, gnn.batch_norm(), gnn.gcn(3)", "plan's arrays need"),
        "a width": ("gnn.gcn(5e6)", "4194304"),
        "a script": (before_model("local t = {} for i = 1, 1e9 do t[i] = { i } end"), "'script-"),
        "steps that are kept": (steps_in_a_loop("kept[#kept + 1] = step", 1e9), "so many steps"),
    }
)
def too_large_a_model_is_refused_under_ulimit(script, cause):
    done = run(script, node_data(3000), "--threads", 2, status=1, **within_a_gigabyte())
    assert_says(done.stderr, cause)
    assert "epoch" not in done.stderr


@table(
    {
        "nodes": ("pattern general\n600000000 600000000 1\n1 2\n", "500000000"),
        "edges": ("pattern general\n9 9 2000000000\n1 2\n", "2000000000"),
        "nodes within the limit": ("pattern general\n400000000 400000000 1\n1 2\n", "memory"),
    }
)
def too_large_a_graph_is_refused_under_ulimit(text, cause):
    Path("graph.mtx").write_text(f"%%MatrixMarket matrix coordinate {text}")
    assert_says(gnnrun("info", "graph.mtx", status=1, **within_a_gigabyte()).stderr, cause)


@test
def a_plan_larger_than_the_machine_is_refused_with_both_figures():
    done = run("gnn.gcn(4e6), gnn.relu, gnn.batch_norm(), gnn.gcn(3)", node_data(500000), status=1)
    assert re.search(r"plan's arrays need \d{4,}\.\d+ GB, and [\d.]+ .B is free", done.stderr)


main()
