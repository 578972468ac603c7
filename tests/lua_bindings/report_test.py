"""--report."""

import os
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from harness import (
    ON,
    ROOT,
    assert_says,
    figures,
    gnnrun,
    graph_data,
    looped,
    main,
    node_data,
    run,
    table,
    test,
    typed_data,
)


class Page(HTMLParser):
    """The elements of each section, as (tag, attributes, texts)."""

    def __init__(self):
        super().__init__()
        self.all, self.open, self.sections = [], [], {}
        self.feed(Path("r.html").read_text())
        assert not self.open
        for element in self.all:
            if element[0] == "h2":
                section = self.sections[element[2][0]] = []
            if self.sections:
                section.append(element)

    def handle_starttag(self, tag, attributes):
        self.all.append((tag, dict(attributes), []))
        self.open += [self.all[-1]] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, text):
        if self.open:
            self.open[-1][2].append(text)

    def find(self, section, tag):
        return [element for element in self.sections[section] if element[0] == tag]

    def confusion(self):
        cells = [int(texts[0]) for _, _, texts in self.find("Confusion matrix", "td")]
        return np.reshape(cells, (round(len(cells) ** 0.5), -1))


def report(script, data, *arguments):
    got = figures(script, data, "--report", "r.html", "--output", "o.npy", *ON, *arguments)
    return Page(), got


@test
def the_charts_hold_the_runs_own_numbers():
    page, _ = report("gnn.gcn(8), gnn.relu, gnn.gcn(7)", "cora", "--epochs", 9)
    data, want = np.load(ROOT / "data/cora.npz"), np.zeros((7, 7), int)
    tested = data["test_mask"].astype(bool)
    np.add.at(want, (data["y"][tested], np.load("o.npy").argmax(1)[tested]), 1)
    assert (page.confusion() == want).all()
    assert [len(a["points"].split()) for _, a, _ in page.find("Loss", "polyline")] == [9, 9]
    tiles = re.findall(r"\d+", gnnrun("tiles", "cora").stdout)[2:]
    assert_says(page.find("Adjacency", "figcaption")[0][2][0], *tiles)
    shares = [t[0] for _, _, t in page.find("Plan", "td") if t and t[0].endswith("%")]
    assert abs(sum(float(share[:-1]) for share in shares) - 300) < 3  # of three stages


@test
def embeddings_are_along_the_principal_components():
    data = node_data(150)
    data["x"] *= np.float32([5, 1, 3, 0.2, 0.1])
    page, _ = report("function(g, x) return x end", data, "--epochs", 0)
    got = np.array([(a["cx"], a["cy"]) for _, a, _ in page.find("Embeddings", "circle")], float)
    want, sizes, _ = np.linalg.svd(data["x"] - data["x"].mean(0), full_matrices=False)
    for k in range(2):
        fits = [np.corrcoef(np.sort(got[:, k]), np.sort(s * want[:, k]))[0, 1] for s in (1, -1)]
        assert max(fits) > 0.99999
        share = f"component {k + 1}, {100 * sizes[k] ** 2 / (sizes**2).sum():.0f}%"
        assert share in Path("r.html").read_text()


@test
def of_several_folds_it_shows_the_one_that_validated_best():
    script = "gnn.linear(3), train = { epochs = 1 }"
    done = run(script, node_data(300), "--folds", 5, "--report", "r.html", "--split-seed", 1, *ON)
    scores = np.array(re.findall(r"val accuracy (\S+)%  test accuracy (\S+)%", done.stderr), float)
    best = scores[scores[:, 0] == scores[:, 0].max(), 1]
    counts = Page().confusion()
    assert scores[-1, 1] not in best and round(100 * counts.trace() / counts.sum(), 2) in best


STEP = (
    "run:compile(function(g, x) return run:loss(run.model(g, x)) end, { optimizer = gnn.adam() })()"
)
X = node_data()["x"]


@table(
    {
        "graphs": (
            "gnn.gin { gnn.mlp { 4 } }, gnn.pool 'sum', gnn.linear(2)",
            graph_data(),
            "Confusion matrix",
        ),
        "regression": ("gnn.gcn(1)", node_data() | {"y": X[:, 0]}, "Predictions"),
        "several labels": (
            "gnn.gcn(2)",
            node_data() | {"y": (X[:, :2] > 0) * 1},
            "Confusion matrix",
        ),
        "many classes": ("gnn.gcn(30)", node_data(300, classes=30), "Confusion matrix"),
        "node types": ((ROOT / "models/typed.lua").read_text(), typed_data(), "Adjacency"),
        "an own loop": (looped("gnn.gcn(3)", STEP), node_data(), "Confusion matrix"),
        "no edges": ("gnn.gcn(3)", node_data() | {"edge_index": np.zeros((2, 0), int)}, "Loss"),
        "all alike": ("gnn.linear(3)", node_data() | {"x": X * 0}, "Loss"),
    }
)
def any_run_has_a_report(script, data, section):
    page, got = report(script, data, "--epochs", 2)
    assert {section, "Embeddings", "Plan"} <= set(page.sections) and page.find(
        "Embeddings", "circle"
    )
    assert not re.search(r"\b(nan|inf)\b", Path("r.html").read_text())
    assert got["loss"] == figures(script, data, "--epochs", 2, *ON)["loss"]


@test
def users_text_stays_text_and_the_page_needs_nothing_else():
    odd = "<img src=x onerror='a'>&amp;"
    os.mkdir(odd)
    Path(odd, "edges.csv").write_text("source,target\n0,1\n1,2\n")
    labels = "".join(f"{i},{i},{'<script>' if i % 2 else '</td>'}\n" for i in range(20))
    Path(odd, "nodes.csv").write_text("id,size,label\n" + labels)
    Path(f"{odd}.lua").write_text("return gnn.model { gnn.gcn(gnn.args.a and 2) }")
    gnnrun(f"{odd}.lua", "--dataset", odd, "--report", "r.html", "--epochs", 1, "a=</p><b>")
    page = Page()
    assert not {"img", "script", "link"} & {tag for tag, _, _ in page.all}
    assert not {"src", "href", "onerror"} & {name for _, a, _ in page.all for name in a}
    assert [t for tag, _, t in page.all if tag == "h1"] == [[f"{odd}.lua on {odd}"]]
    assert ["<script>"] in [texts for _, _, texts in page.find("Confusion matrix", "th")]


@test
def it_replaces_no_input():
    assert_says(
        run("gnn.gcn(7)", "cora", "--report", "model.lua", status=2).stderr, "would be lost"
    )


main()
