"""What `meson install` gives, in a folder other than the prefix that it was configured for."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import (
    GNNRUN,
    ROOT,
    assert_says,
    gnnrun,
    main,
    node_data,
    read_weights,
    run,
    table,
    test,
)

HOME = tempfile.TemporaryDirectory(prefix="installed-")
TAGS = "--tags=runtime,devel,doc,man"  # all but the CUDA modules, which are slow to compile
subprocess.run(
    ["meson", "install", "-C", Path(GNNRUN).parent, "--no-rebuild", TAGS, "--destdir", HOME.name],
    check=True,
    capture_output=True,
)
PREFIX = next(Path(HOME.name).rglob("include/gnnrun.h")).parents[1]
LIB = next(PREFIX.rglob("libgnnrun.a")).parent
MODELS, EXAMPLES = PREFIX / "share/gnnrun/models", ROOT / "examples"
os.environ.pop("LD_LIBRARY_PATH", None)
os.environ["PKG_CONFIG_PATH"] = str(LIB / "pkgconfig")
os.environ["LUA_CPATH"] = f"{PREFIX}/lib/lua/5.4/?.so"
LUA = shutil.which("lua5.4") or "lua"
FLAGS = "-Wall -Werror $(pkg-config --cflags --libs gnnrun)"


def sh(command, status=0):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == status, f"{command}: {done.returncode}: {done.stderr}"
    return done.stdout if status == 0 else done.stderr


@test
def the_program_finds_its_data_and_its_modules():
    os.symlink(PREFIX / "bin/gnnrun", "linked")
    models = sh("pkg-config --variable=modelsdir gnnrun").strip()
    assert (
        json.loads(sh(f"./linked {models}/gcn.lua --dataset cora --json"))["test_accuracy"] > 0.78
    )
    offline = sh("GNNRUN_DATA=. GNNRUN_MIRROR=http://127.0.0.1:9 ./linked fetch tu/MUTAG", 1)
    assert "cannot download" in offline and "libgnnrun-download" not in offline
    for name in (
        "man/man1/gnnrun.1",
        "bash-completion/completions/gnnrun",
        "gnnrun/types/gnn.lua",
        "doc/gnnrun/embedding.md",
        "doc/gnnrun/LICENSE",
    ):
        assert (PREFIX / "share" / name).is_file()


@table({"shared": ("-D", "libgnnrun.so"), "static": ("-g", "libgnnrun.a")})
def a_library_exports_the_listed_symbols_and_no_others(option, name):
    listed = (ROOT / "packaging/symbols.txt").read_text().split()
    declared = set(re.findall(r"\b(gnn_\w+)\((?!\*)", (ROOT / "include/gnnrun.h").read_text()))
    assert (
        sorted(re.findall(r" [A-Z] (\S+)", sh(f"nm {option} --defined-only {LIB / name}")))
        == listed
    )
    assert declared == set(listed)


@test
def the_shared_library_is_small_and_needs_little():
    sh(f"strip -o stripped {LIB}/libgnnrun.so")
    assert os.path.getsize("stripped") < 4_000_000
    assert_says(sh("readelf -d stripped"), "soname: [libgnnrun.so.0]")
    assert not re.search("curl|edit", sh("ldd ./stripped"))
    assert not re.search(
        r" (exit|signal|sigaction|setlocale|puts|printf)@", sh("nm -D -u stripped")
    )


@table({"C99": ("cc -std=c99 -x c",), "C++11": ("c++ -std=c++11 -x c++",)})
def the_header_and_its_initializers_are_strictly_valid(compiler):
    names = re.findall(r"#define (GNN_\w+)_INIT ", (ROOT / "include/gnnrun.h").read_text())
    lines = [f"{name.lower()} a{i} = {name}_INIT;" for i, name in enumerate(names)]
    lines += ["gnn_matrix m = GNN_MATRIX(NULL, 1, 2); gnn_buffer b = GNN_BUFFER(NULL, 0);"]
    lines += ["gnn_forces f = GNN_FORCES_INIT(NULL);"]
    Path("host.c").write_text("\n".join(["#include <gnnrun.h>", *lines, ""]))
    assert len(names) >= 10
    sh(
        f"{compiler} -pedantic -Wall -Wextra -Werror -fsyntax-only "
        "$(pkg-config --cflags gnnrun) host.c"
    )


@test
def embed_is_short_and_runs_without_arguments():
    assert len((EXAMPLES / "embed.c").read_text().splitlines()) < 40
    assert re.fullmatch(
        r"scores: harmless \S+, mutagenic \S+\n", sh(f"cc {EXAMPLES}/embed.c {FLAGS} && ./a.out")
    )


@test
def the_training_host_stops_early_and_saves():
    printed = sh(f"cc {EXAMPLES}/train.c {FLAGS} && ./a.out w.st")
    assert_says(
        printed,
        "epoch 1:",
        "stopped after epoch",
        " ".join(f"{bias:.3f}" for bias in read_weights("w.st")["2.bias"]),
    )


@test
def the_threaded_host_ranks_molecules_alike_on_any_threads():
    gnnrun(MODELS / "gin.lua", "--dataset", "mutag", "--epochs", 5, "--save", "w.st")
    sh(f"c++ -std=c++17 -pthread {EXAMPLES}/screen.cpp {FLAGS}")
    alone, together = (sh(f"./a.out {MODELS}/gin.lua w.st {threads}") for threads in (1, 8))
    assert alone == together and "7776 molecules" in alone and "NO2," in alone
    assert_says(sh("./a.out no.lua w.st", 1), "no.lua")


@test
def the_manuals_examples_run():
    blocks = dict(
        re.findall(
            r"<!-- installed -->\n```(\w+)\n(.*?)```",
            (ROOT / "docs/embedding.md").read_text(),
            re.S,
        )
    )
    run("gnn.gcn(3)", node_data(), "--save", "weights.safetensors")
    Path("host.c").write_text(
        f"#include <gnnrun.h>\n#include <stdio.h>\nint main(void) {{\n{blocks.pop('c')}}}"
    )
    Path("main.lua").write_text(blocks.pop("lua"))
    assert (
        sh(f"cc host.c {FLAGS} && ./a.out") == ""
        and float(sh(f"{LUA} main.lua")) > 0.7
        and not blocks
    )


HOST_WITH_LUA = """
#include <gnnrun.h>
#include <stdlib.h>
/* As another version of Lua would be, these are of no use to gnnrun. Nor may other names clash. */
void lua_newstate(void) { abort(); }
void lua_settop(void) { abort(); }
void luaL_error(void) { abort(); }
void finish(void) { abort(); }
int main(void) {
    gnn_model_options options = GNN_MODEL_OPTIONS_INIT;
    gnn_model *model;
    options.script_text = "return gnn.model { gnn.gcn(2) }";
    options.features = 3;
    return gnn_model_load_with(&options, &model, NULL);
}
"""
STATIC = "$(pkg-config --static --cflags --libs gnnrun | sed s/-lgnnrun/-l:libgnnrun.a/)"


@table({"shared": (FLAGS,), "static": (STATIC,)})
def a_host_may_have_a_lua_of_its_own(flags):
    Path("host.c").write_text(HOST_WITH_LUA)
    sh(f"cc -rdynamic host.c {flags} && ./a.out")


@test
def a_stock_lua_requires_gnn():
    want = json.loads(gnnrun(MODELS / "gcn.lua", "--dataset", "cora", "--json").stdout)
    Path("main.lua").write_text(f"""
        local before = {{}}
        for name in pairs(_G) do before[name] = true end
        local function hook() end
        debug.sethook(hook, "", 1000)
        local gnn = require "gnn"
        local data = gnn.dataset "cora"
        local fit = gnn.train(gnn.script "{MODELS}/gcn.lua", {{ quiet = true }})
        local function spread(g, x) return g:sum(g:src(x)) end
        local own = gnn.model {{ gnn.gcn(4), spread, gnn.gcn(gnn.classes) }}
        print(fit.test_accuracy, gnn.train(own, data, {{ epochs = 2 }}):output().rows)
        print(select(2, pcall(gnn.gcn, {{ 4, nrom = "sym" }})))
        for name in pairs(_G) do assert(before[name], name) end
        package.loaded.gnn = nil
        assert(debug.gethook() == hook and require "gnn" == gnn)
    """)
    figures, failure = sh(f"{LUA} main.lua").splitlines()
    assert list(map(float, figures.split())) == [want["test_accuracy"], 2708]
    assert_says(failure, "main.lua:12:", "did you mean 'norm'")


@test
def it_configures_as_a_subproject():
    os.mkdir("subprojects")
    os.symlink(ROOT, "subprojects/gnnrun")
    Path("meson.build").write_text(
        "project('host', 'c')\n"
        f"executable('embed', '{EXAMPLES}/embed.c', dependencies: dependency('gnnrun'))"
    )
    sh("meson setup build --force-fallback-for=gnnrun -Dgnnrun:cuda=disabled")
    planned = sh("ninja -C build -n")
    assert "libgnnrun.so" in planned and "cli" not in planned and "/tests/" not in planned


main()
