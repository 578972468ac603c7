"""Each folder of src/ has one job, and uses only the folders that Meson lists before it."""

import json
import re
import subprocess
from pathlib import Path

from harness import GNNRUN, ROOT, main, test

SOURCE = ROOT / "src"
MOST_MODULES = 25


def in_order(folder):
    """A folder's own files come after its subfolders, but for the kernels' shared headers."""
    below = re.findall(r"^subdir\('(\w+)'\)", (folder / "meson.build").read_text(), re.M)
    inner = [each for name in below for each in in_order(folder / name)]
    return [folder, *inner] if folder.name == "kernels" else [*inner, folder]


RANK = {folder: i for i, folder in enumerate(in_order(SOURCE))}
MODULES = SOURCE / "lua_bindings/lua"


def sources(*patterns):
    found = [path for pattern in patterns for path in SOURCE.rglob(pattern)]
    assert found
    return [path for path in found if path.parent != MODULES / "types"]


def includes():
    return [
        (path, name, bracket == "<")
        for path in sources("*.[ch]", "*.cu*")
        for bracket, name in re.findall(r'#\s*include (["<])(.*?)[">]', path.read_text())
    ]


def own_includes():
    return [
        (path, SOURCE / name)
        for path, name, system in includes()
        if not system and name != "gnnrun.h"
    ]


def assert_none_points_ahead(uses):
    assert len(uses) > 100
    ahead = [f"{user} uses {used}" for user, used in uses if RANK[used.parent] > RANK[user.parent]]
    assert not ahead, "\n".join(ahead)


@test
def no_folder_includes_a_later_one():
    assert_none_points_ahead(own_includes())


@test
def no_folder_calls_a_later_one():
    """An early header could declare a later folder's function, which includes would not show."""
    build, definers, uses = Path(GNNRUN).parent, {}, []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not re.match(r"src/lib(small_)?core\.a\.p/", entry["output"]):
            continue
        path = (build / entry["file"]).resolve()
        if SOURCE not in path.parents:
            continue
        symbols = subprocess.check_output(["nm", "-gP", build / entry["output"]], text=True)
        for name, kind, *_ in map(str.split, symbols.splitlines()):
            if kind == "U":
                uses.append((path, name))
            else:
                definers[name] = path
    assert_none_points_ahead([(path, definers[name]) for path, name in uses if name in definers])


@test
def no_lua_module_requires_one_of_a_later_folder():
    assert_none_points_ahead(
        [
            (path, MODULES / name.replace(".", "/"))
            for path in sources("*.lua")
            for name in re.findall(r'require[ (]"(\w+\.\w+)"', path.read_text())
            if (MODULES / name.replace(".", "/")).with_suffix(".lua").exists()
        ]
    )


@test
def no_folder_has_too_many_modules():
    """Each layer is a file of the same kind, so their number says nothing of the folder's job."""
    for folder in set(RANK) - {MODULES / "layers"}:
        modules = [path for path in folder.iterdir() if path.suffix in (".c", ".cu", ".lua")]
        assert len(modules) <= MOST_MODULES, folder


@test
def the_command_line_sees_only_the_public_header():
    cli = SOURCE / "cli"
    assert not [used for user, used in own_includes() if user.parent == cli != used.parent]


@test
def only_the_bindings_see_lua():
    seers = {
        path.relative_to(SOURCE).parts[0]
        for path, name, _ in includes()
        if re.match(r"lua\w*\.h|lauxlib|lua_bindings/\w+/", name)
    }
    assert seers == {"lua_bindings"}


main()
