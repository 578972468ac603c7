"""Every example in the docs runs, page by page and in order, on small stand-ins for users' files.

Only those that install the peers, run these tests or need a real GPU or a cluster do not. Those
that need an installed library are in install_test.py, but the guides' C programs are only compiled.
Those for the Python package are in python/manual_test.py.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
from atoms import atom_data, molecules, write_xyz
from files import info, write
from harness import (
    ROOT,
    Skip,
    figures,
    gnnrun,
    graph_data,
    main,
    node_data,
    table,
    test,
    typed_data,
)
from terminal import terminal

BLOCK = r"(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)```"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCKS = {str(page.relative_to(ROOT)): re.findall(BLOCK, page.read_text(), re.S) for page in PAGES}
MARKED_ELSEWHERE = ("installed", "as ./dev test-packaging does", "on a cluster", "with the package")
ELSEWHERE = ("./dev test", "./dev bench", "./dev build", "gpu-bundle/run", "pip install")
PYG = Path(os.environ.get("GNN_PEERS", Path.home() / ".cache/gnn-peers"), "pyg/bin/python")


def make_stand_ins():
    for name in ("models", "examples"):
        os.symlink(ROOT / name, name)
    np.savez("citeseer.npz", edge_index=node_data()["edge_index"])
    for name in ("cora", "pubmed"):
        os.makedirs(f"planetoid/{name}")
        shutil.copy(ROOT / "data/cora.npz", f"planetoid/{name}")
    edges = "source,target\n" + "".join(f"{i},{(i + 3) % 30}\n" for i in range(30))
    nodes = "id,size,label\n" + "".join(f"{i},{i / 7},{i % 3}\n" for i in range(30))
    write({"edges.csv": edges, "nodes.csv": nodes}, "my-folder")
    write({"edges.csv": "source,target\n7,8\n", "nodes.csv": "size,id\n1,7\n2,8\n"}, "new-folder")
    Path("edges.csv").write_text(edges)
    plays = [f"{i % 9}\t{i % 14}\n" for i in range(100)]
    write({"train.txt": "".join(plays[:80]), "test.txt": "".join(plays[80:])}, "plays")
    facts = "".join(f"n{i % 7}\t{('treats', 'causes')[i % 2]}\tn{i % 9}\n" for i in range(60))
    write({"train.txt": facts}, "facts")
    for part in ("train", "test"):
        write_xyz(f"frames/{part}.xyz", molecules(20))
    Path("questions.csv").write_text("source,relation,target\nn1,treats,\n?,causes,n2\n")


def run_lua(mark, text):
    if mark == "at the prompt":
        assert ("a fit on" if "gnn.train" in text else "{") in gnnrun("repl", input=text).stdout
        return
    if saved := re.fullmatch(r"saved as (\S+)", mark):
        Path(saved[1]).write_text(text)
        return
    if edit := re.fullmatch(r"in (\S+) from line (\d+)", mark):
        lines, new = Path(edit[1]).read_text().splitlines(), text.splitlines()
        first = int(edit[2]) - 1
        lines[first : first + len(new)] = new
        Path(edit[1]).write_text("\n".join(lines))
        return
    data = (
        typed_data() if mark.endswith("typed graph") else "mutag" if "gnn.pool" in text else "cora"
    )
    if mark == "with positions":
        data = graph_data() | {"pos": np.random.default_rng(0).random((200, 3))}
    if mark == "on atoms":
        data = atom_data()
    assert figures(text, data, "--epochs", 1, "--save", "weights.pt")["loss"] > 0


def run_sh(mark, text):
    for line in text.splitlines():
        if line.startswith(ELSEWHERE):
            continue
        words = shlex.split(re.sub(r"^(\./dev run|build/gnnrun)", "gnnrun", line), comments=True)
        ranks = 0
        if words[:2] == ["mpirun", "-n"]:
            ranks, words = int(words[2]), words[3:]
        assert Path(words.pop(0)).name == "gnnrun", line
        if words[0].endswith(".lua") and "--epochs" not in words:
            words += ["--epochs", "1"]
        if mark != "needs a terminal":
            gnnrun(*words, input="", ranks=ranks, status=int(mark == "stops"))
            continue
        with terminal(*words) as t:
            t.expect(r"\d%")


def run_c(_, text):
    command = ["cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "-I", ROOT / "include"]
    subprocess.run([*command, "-x", "c", "-"], input=text, text=True, check=True)


def run_json(_, text):
    Path("manifest.json").write_text(text)
    Path("writes.csv").write_text("who,what\nann,0\nbob,1\n")
    Path("cites.txt").write_text("0 1\n2 1\n")
    Path("authors.csv").write_text("name,age,papers\nann,30,1\nbob,40,2\n")
    np.savez(
        "words.npz", format="csr", shape=[3, 2], indptr=[0, 1, 1, 2], indices=[0, 1], data=[1, 1]
    )
    np.save("topics.npy", [0, 1, 0])
    assert info("manifest.json")["node_types"] == len(json.loads(text)["nodes"])


class Data(list):
    """As much of PyG's Data and HeteroData as the examples use."""

    stores = [{}]

    def node_items(self):
        return [("a", {"x": np.ones((2, 1))})]

    def edge_items(self):
        return [(("a", "to", "a"), {"edge_index": np.array([[0], [1]])})]


def run_python(_, text):
    if "torch" in text:
        return  # see with_pyg
    tensors = [(k, types.SimpleNamespace(numpy=lambda a=a: a)) for k, a in node_data().items()]
    exec(text, {"numpy": np, "data": Data(tensors)})
    assert info("graph.npz")["edges"] > 0


@table({name: (blocks,) for name, blocks in BLOCKS.items() if blocks})
def examples(blocks):
    make_stand_ins()
    for mark, language, text in blocks:
        if language != "text" and mark not in MARKED_ELSEWHERE:
            getattr(sys.modules[__name__], f"run_{language}")(mark, text)


@table({"weights.md": (BLOCKS["docs/weights.md"],)})
def with_pyg(blocks):
    if not PYG.exists():
        raise Skip("PyG is not installed; ./dev round-trip installs it")
    make_stand_ins()
    program = "import safetensors.torch, torch\nfrom torch_geometric.nn import GCNConv\n"
    for mark, language, text in blocks:
        if language == "lua":
            Path("model.lua").write_text(text)
        elif language == "sh":
            run_sh(mark, text)
        elif language == "python":
            program += text
            subprocess.run([PYG, "-c", program], check=True)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@test
def every_link_resolves():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken, broken


main()
