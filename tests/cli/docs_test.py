"""Every whole script in the docs runs: on graphs if it pools, and on types if it is marked so."""

import re

from harness import ROOT, figures, main, table, typed_data

BLOCK = r"(typed graph -->\n)?```lua\n(.*?)```"
EXAMPLES = {
    f"{page.name} {number}": (script, bool(typed))
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, (typed, script) in enumerate(re.findall(BLOCK, page.read_text(), re.S), 1)
}
assert EXAMPLES


@table(EXAMPLES)
def example(script, is_typed):
    data = typed_data() if is_typed else "mutag" if "pool" in script else "cora"
    assert figures(script, data, "--epochs", 1)["loss"] > 0


main()
