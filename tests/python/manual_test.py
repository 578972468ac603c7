"""The manual's examples for the package run, page by page and in order."""

import os
import re
from pathlib import Path

import torch
from atoms import molecules, write_xyz
from harness import ROOT, main, node_data, table
from torch_geometric.data import Data

BLOCK = r"<!-- with the package -->\n```python\n(.*?)```"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCKS = {page.relative_to(ROOT): re.findall(BLOCK, page.read_text(), re.S) for page in PAGES}


@table({str(name): (blocks,) for name, blocks in BLOCKS.items() if blocks})
def examples(blocks):
    os.symlink(ROOT / "examples", "examples")
    rows = "".join(f"{'C' * n}O,{1 - n / 2}\n" for n in range(1, 31))
    Path("molecules.csv").write_text("smiles,solubility\n" + rows)
    for part in "train", "test":
        write_xyz(f"frames/{part}.xyz", molecules(20))
    data = Data(**{name: torch.tensor(array) for name, array in node_data().items()})
    for part, name in enumerate(("train_mask", "val_mask", "test_mask")):
        data[name] = torch.arange(60) // 20 == part
    exec("\n".join(blocks), {"data": data})


main()
