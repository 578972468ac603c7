"""Every whole script in the docs runs. One that pools is run on graphs."""

import re

from harness import ROOT, figures, main, table

EXAMPLES = {
    f"{page.name} {number}": (script,)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, script in enumerate(re.findall(r"```lua\n(.*?)```", page.read_text(), re.S), 1)
}
assert EXAMPLES


@table(EXAMPLES)
def example(script):
    assert figures(script, "mutag" if "pool" in script else "cora", "--epochs", 1)["loss"] > 0


main()
