"""Each folder of src/ uses only those before it."""

import re

from harness import ROOT, main, test

RUNTIME = ["base", "graph", "io", "ir", "plan", "exec"]
ORDER = ["kernels", *(f"runtime/{name}" for name in RUNTIME), "lua_bindings", "api", "cli"]


def rank(path):
    return next(i for i, folder in enumerate(ORDER) if path.startswith(f"{folder}/"))


def includes():
    found = [
        (path.relative_to(ROOT / "src").as_posix(), name, bracket == "<")
        for pattern in ("*.[ch]", "*.cu*")
        for path in (ROOT / "src").rglob(pattern)
        for bracket, name in re.findall(r'#\s*include (["<])(.*?)[">]', path.read_text())
    ]
    assert {rank(path) for path, *_ in found} == set(range(len(ORDER)))
    return found


def own_includes():
    return [(path, name) for path, name, system in includes() if not system and name != "gnnrun.h"]


@test
def no_folder_includes_a_later_one():
    assert not [(path, name) for path, name in own_includes() if rank(name) > rank(path)]


@test
def the_command_line_sees_only_the_public_header():
    assert not [
        name
        for path, name in own_includes()
        if path.startswith("cli/") and not name.startswith("cli/")
    ]


@test
def only_the_bindings_see_lua():
    seers = {
        path.split("/")[0]
        for path, name, _ in includes()
        if re.match(r"lua\w*\.h|lauxlib|lua_bindings/host", name)
    }
    assert seers == {"lua_bindings"}


main()
