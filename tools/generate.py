#!/usr/bin/env python3
"""Rewrite what follows from the table of options and from the layers: generate.py BUILD [--check]

Each such part of a file lies between a line that says "Generated from" and one that says "End of
the generated part". With --check it changes nothing, and exits with 1 if a part is out of date.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
MODULES = ROOT / "src/lua_bindings/lua"
PART = re.compile(r"(Generated from .*\n)(?:.*\n)*?(?=.*End of the generated part)")
Lines = Iterator[str]


def rows_of(*command: str | Path) -> list[list[str]]:
    printed = subprocess.check_output(command, encoding="utf-8")
    return [line.split("\t") for line in printed.splitlines()]


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


# ---- Options ----


class Command(NamedTuple):
    name: str  # empty for a run of a script
    arguments: str
    about: str


class Option(NamedTuple):
    commands: str  # a number, with a bit for each
    name: str  # empty for a heading, which is then in `help`
    letter: str
    value: str
    help: str
    choices: str
    page: str

    def spelling(self) -> str:
        return f"{f'-{self.letter}, ' if self.letter else ''}--{self.name} {self.value}".strip()


def roff(text: str) -> str:
    return text.replace("-", "\\-")


def man_page(commands: list[Command], options: list[Option]) -> Lines:
    yield ".SH COMMANDS"
    for command in commands:
        usage = " ".join(filter(None, ("gnnrun", command.name, command.arguments)))
        yield from (".TP", f".B {roff(usage)}", roff(command.about))
    yield ".SH OPTIONS"
    for option in options:
        if option.name:
            yield from (".TP", f".B {roff(option.spelling())}", roff(option.help))
        else:
            yield f".SS {option.help}"


def completion(commands: list[Command], options: list[Option]) -> Lines:
    yield f'_gnnrun_commands="{" ".join(command.name for command in commands[1:])}"'
    yield "# What to offer after an option that takes a value. Any other than these takes a file."
    yield "declare -gA _gnnrun_choices=("
    for option in options:
        if option.value and not re.search("FILE|PATH", option.value):
            yield f'  [--{option.name}]="{option.choices}"'
    yield ")"


def options_page(commands: list[Command], options: list[Option]) -> Lines:
    for option in options:
        if not option.name:
            yield from (
                "",
                f"## {option.help}",
                "",
                "| Option | What it does | Commands |",
                "|---|---|---|",
            )
            continue
        takers = [c.name or "run" for i, c in enumerate(commands) if int(option.commands) >> i & 1]
        more = f" [More]({option.page})" if option.page else ""
        listed = "all" if len(takers) == len(commands) else ", ".join(takers)
        yield table_row(f"`{option.spelling()}`", option.help + more, listed)
    yield ""


# ---- Layers ----


class Rule(NamedTuple):
    key: str  # "1" or "2" for a positional one
    type: str
    default: str
    placeholder: str
    is_required: str


class Layer(NamedTuple):
    name: str
    summary: str
    fields: dict[str, str]  # of its file's first comment: Output, and perhaps Parameters and List
    rules: list[Rule]


def read_layers() -> list[Layer]:
    paths = sorted((MODULES / "layers").glob("*.lua"))
    rows = rows_of("lua5.4", ROOT / "tools/list_layers.lua", MODULES, *(p.stem for p in paths))
    layers = []
    for path in paths:
        comment = re.split(r"\n(?!-- )", path.read_text(encoding="utf-8"))[0]
        summary, *rest = (line[3:] for line in comment.replace("\n--   ", " ").splitlines())
        fields = {key: text for key, _, text in (line.partition(": ") for line in rest)}
        if "Output" not in fields:
            sys.exit(f"{path}: its first comment needs a summary, and then a line 'Output: ...'")
        rules = sorted(Rule(*row[1:]) for row in rows if row[0] == path.stem)
        layers.append(Layer(path.stem, summary, fields, rules))
    return layers


def signature(layer: Layer) -> str:
    items = [layer.fields["List"].split()[0], "..."] if "List" in layer.fields else []
    for rule in layer.rules:
        if rule.key.isdigit():
            items.append(rule.placeholder or rule.default or rule.type.replace("|", " or "))
        elif rule.key != "name":
            items.append(f"{rule.key} = {rule.default}" if rule.default else rule.key)
    return f"gnn.{layer.name}" + (f" {{ {', '.join(items)} }}" if items else "")


def layers_table(layers: list[Layer]) -> Lines:
    yield from (
        "",
        "| Layer, with its defaults | What it is | Row i of the output | Parameters |",
        "|---|---|---|---|",
    )
    for layer in layers:
        output, parameters = layer.fields["Output"], layer.fields.get("Parameters", "")
        yield table_row(f"`{signature(layer)}`", layer.summary, output, parameters)
    yield ""


def annotations(layers: list[Layer]) -> Lines:
    for layer in layers:
        name = f"gnn.{layer.name.title().replace('_', '')}Options"
        forms, is_required = [name], "List" in layer.fields
        yield from ("", f"---@class {name}")
        if "List" in layer.fields:
            forms.append(layer.fields["List"].split()[1])
            yield f"---@field [integer] {forms[-1]}"
        for rule in layer.rules:
            if rule.key == "1":
                forms.append(rule.type)
            is_required |= bool(rule.is_required)
            key = (f"[{rule.key}]" if rule.key.isdigit() else rule.key) + (
                "" if rule.is_required else "?"
            )
            remark = rule.placeholder if rule.key.isdigit() else ""
            yield f"---@field {key} {rule.type} {remark}".strip()
        yield from ("", f"---{layer.summary}")
        yield f"---@param options{'' if is_required else '?'} {'|'.join(forms)}"
        yield from ("---@return gnn.Layer", f"function gnn.{layer.name}(options) end")
    yield ""


def source_list(layers: list[Layer]) -> Lines:
    yield from ("lua_sources += files(", *(f"  '{layer.name}.lua'," for layer in layers), ")")


# ---- Files ----


def all_parts(build: Path) -> dict[str, Lines]:
    rows = rows_of(build / "list_options")
    commands = [Command(*row[1:]) for row in rows if row[0] == "command"]
    options = [Option(*row[1:]) for row in rows if row[0] == "option"]
    layers = read_layers()
    return {
        "share/gnnrun.1": man_page(commands, options),
        "share/gnnrun.bash": completion(commands, options),
        "docs/options.md": options_page(commands, options),
        "docs/layers.md": layers_table(layers),
        "share/types/gnn.lua": annotations(layers),
        "src/lua_bindings/lua/layers/meson.build": source_list(layers),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--check", action="store_true")
    args = parser.parse_args()
    stale = []
    for name, lines in all_parts(args.build.resolve()).items():
        old = (ROOT / name).read_text(encoding="utf-8")
        part = PART.search(old)
        if not part:
            sys.exit(f"{name} has lost the lines that mark its generated part")
        new = old[: part.end(1)] + "".join(f"{line}\n" for line in lines) + old[part.end() :]
        if new != old:
            stale.append(name)
        if new != old and not args.check:
            (ROOT / name).write_text(new, encoding="utf-8")
    for name in stale:
        print(f"{name} is out of date; run ./dev generate" if args.check else f"rewrote {name}")
    return int(args.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
