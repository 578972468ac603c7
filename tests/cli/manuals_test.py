"""--help, the man page, bash's completion, and the progress that a run shows."""

import re
import subprocess
import sys
from pathlib import Path

from harness import GNNRUN, ROOT, assert_says, gnnrun, main, table, test
from terminal import terminal

COMMANDS = re.findall(r"^  gnnrun ([a-z]+) ", gnnrun("--help").stdout, re.M)
RUN = (ROOT / "models/gcn.lua", "--dataset", "cora", "--epochs", 20)


def options_of(*command):
    return set(re.findall(r"^  (--[a-z-]+)", gnnrun(*command, "--help").stdout, re.M))


ALL = options_of().union(*map(options_of, COMMANDS))


@table({command: (command,) for command in COMMANDS})
def help_lists_what_a_command_takes(command):
    own = options_of(command)
    assert gnnrun(command, "-h").stdout.startswith(f"Usage:\n  gnnrun {command} ") and own < ALL
    for option in ALL - {"--help", "--version"}:
        message = gnnrun(command, option, "1", "--no-such", status=2).stderr
        assert ("does not apply" in message) == (option not in own), option


@test
def what_is_generated_is_up_to_date():
    command = [sys.executable, ROOT / "tools/generate.py", Path(GNNRUN).parent, "--check"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@table({"man": ("share/gnnrun.1",), "manual": ("docs/options.md",)})
def every_command_and_option_is_described(page):
    text = (ROOT / page).read_text().replace("\\-", "-")
    assert set(re.findall(r"--[a-z][a-z-]+", text)) == ALL
    assert_says(text, *COMMANDS)


@table(
    {
        "a command": ("re", {"repl"}),
        "a script": ("mi", {"mine.lua"}),
        "an option": ("mine.lua --sw", {"--sweep"}),
        "a command's own options": ("tiles --t", {"--tile"}),
        "a dataset": ("mine.lua --dataset m", {"mutag", "mine.lua"}),
        "a value": ("mine.lua --device = cu", {"cuda"}),
    }
)
def bash_completes(words, want):
    Path("mine.lua").touch()
    script = f"""source "$1"; COMP_WORDS=(gnnrun {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
    _gnnrun "$2"; echo "${{COMPREPLY[@]}}" """
    command = ["bash", "-c", script, "-", ROOT / "share/gnnrun.bash", GNNRUN]
    assert set(subprocess.check_output(command, text=True).split()) == want


def on_terminal(*arguments, **environment):
    with terminal(*RUN, *arguments, **environment) as t:
        assert t.end() == 0
    return t.raw.decode()


@test
def a_terminal_gets_a_bar_with_curves():
    text = on_terminal()
    assert re.search(r"epoch 20/20 .*━+.*loss \S+ .*█.*▁.*accuracy \d", text) and "\x1b[36m" in text
    assert "epoch 10/20  loss" not in text
    with terminal(*RUN[:-1], 10**9) as t:
        t.expect(r"\d:\d\d left")


@test
def no_color_and_plain_terminals_are_honoured():
    assert not re.search(r"\x1b\[\d*m", on_terminal(NO_COLOR="1"))
    assert on_terminal(LC_ALL="C").isascii()
    for text in (on_terminal(TERM="dumb"), gnnrun(*RUN).stderr):
        assert "\x1b" not in text and "epoch 10/20  loss" in text


@test
def quiet_leaves_results_and_warnings():
    assert on_terminal("--quiet").startswith("test accuracy")
    assert re.fullmatch(r"warning: .*\n", gnnrun(*RUN, "-q", "--save", "w.pt").stderr)


main()
