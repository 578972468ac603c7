"""The rows of compare.py for models of links. A row takes a public dataset where --data has it."""

import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from running import HERE, Row, graph_path, report, run, run_peer

MODELS = HERE.parent / "models"
RECALL_SLACK, LOSS_SLACK = 0.01, 0.03


class Race(NamedTuple):
    gnnrun: str
    name: str
    graph: Path
    scratch: Path

    def ours(self, script: Path, *options: object) -> Row:
        return run([self.gnnrun, script, "--dataset", self.graph, "--json", "-q", *options])[0]

    def peer(self, job: str, *options: object) -> Row:
        return run_peer("train_links.py", job, self.graph, *options)[0]

    def report(self, ours: float, peer: Row, floor: float, detail: str, agrees: bool) -> bool:
        text = f"{self.graph.stem}: {ours:.4g} ms, the peer {peer['epoch_ms']:.4g}; {detail}"
        text += "" if agrees else ", which disagree"
        return report(self.name, text, peer["epoch_ms"] / ours if agrees else 0, floor)


def lightgcn(race: Race) -> bool:
    ours = race.ours(MODELS / "lightgcn.lua", "--epochs", 200)
    peer = race.peer("lightgcn", "--epochs", 200)
    scores = ours["test_metric"], peer["test_metric"]
    detail = "recall@20 {:.4f} and {:.4f}".format(*scores)
    return race.report(ours["epoch_ms"], peer, 5, detail, abs(scores[0] - scores[1]) < RECALL_SLACK)


def knowledge(race: Race, epochs: int = 9) -> bool:
    """The learning rate stays as it is, since the schedule would need the peer's validation."""
    script = race.scratch / "knowledge.lua"
    lines = (MODELS / script.name).read_text().splitlines()
    script.write_text("\n".join(line for line in lines if "gnn.plateau" not in line))
    ours, peer = race.ours(script, "--epochs", epochs), race.peer("knowledge", "--epochs", epochs)
    agrees = abs(ours["loss"] / peer["loss"] - 1) < LOSS_SLACK
    detail = f"loss {ours['loss']:.4f} and {peer['loss']:.4f}"
    return race.report(ours["epoch_ms"], peer, 3, detail, agrees)


def ranking(race: Race) -> bool:
    """Ours is what a validation after every epoch adds to a run."""
    epochs, weights = 9, race.scratch / "weights.safetensors"
    options = ("--epochs", epochs, "--save", weights, "metric=recall@20")
    always, once = (
        race.ours(HERE / "models/factors.lua", *options, f"eval_every={n}") for n in (1, epochs)
    )
    peer = race.peer("ranking", "--weights", weights)
    scores = once["val_metric"], peer["test_metric"]
    detail = "recall@20 {:.5f} and {:.5f}".format(*scores)
    ours = 1000 * (always["wall_s"] - once["wall_s"]) / (epochs - 1)
    return race.report(ours, peer, 2, detail, abs(scores[0] - scores[1]) < 1e-4)


def link(race: Race) -> bool:
    ours = race.ours(MODELS / "link.lua", "--features", "random:64", "--epochs", 5)
    peer = race.peer("link", "--epochs", 5)
    detail = f"loss {ours['loss']:.3f} and {peer['loss']:.3f}"
    return race.report(ours["epoch_ms"], peer, 3, detail, ours["loss"] < peer["loss"] + LOSS_SLACK)


def sparse_updates(race: Race) -> bool:
    """Both graphs have as many links, and so as many steps."""
    larger = race._replace(graph=graph_path("pairs-2m"))
    given = (HERE / "models/factors.lua", "--epochs", 3, "eval_every=0")
    small, large = (
        statistics.median(each.ours(*given)["epoch_ms"] for _ in range(3))
        for each in (race, larger)
    )
    script, first, last = HERE / "models/seeds.lua", race.scratch / "first", race.scratch / "last"
    few = race._replace(graph=graph_path("two-seeds"))
    for epochs, path in ((0, first), (3, last)):
        few.ours(script, "--epochs", epochs, "--save", path.with_suffix(".safetensors"))
    difference = few.peer("sparse_adam", "--weights", race.scratch)["difference"]
    detail = f"{small:.3g} ms an epoch at 200,000 nodes, {large:.3g} at 2 million; "
    detail += f"weights within {difference:.1g} of torch's SparseAdam"
    return report(race.name, detail, small / large if difference < 1e-5 else 0, 0.5)


# Each has the generated graph that it takes by default, and the files and options of a public one.
ROWS: dict[str, tuple[Callable[[Race], bool], str, tuple[str, ...]]] = {
    "links lightgcn": (lightgcn, "few-ratings", ("ratings/lastfm", "--bipartite")),
    "links knowledge small": (knowledge, "few-facts", ("triples/umls.tar.gz",)),
    "links knowledge large": (lambda race: knowledge(race, 3), "facts", ()),
    "links ranking": (ranking, "ratings", ()),
    "links link.lua": (link, "network", ("npz/gowalla.npz",)),
    "links sparse updates": (sparse_updates, "pairs-200k", ()),
}


def compare_links(gnnrun: str, name: str, data: Path | None) -> Iterator[bool]:
    race, generated, public = ROWS[name]
    graph, scratch = graph_path(generated), Path(tempfile.mkdtemp())
    if data and public and (data / public[0]).exists():
        graph = scratch / f"{Path(public[0]).name.split('.')[0]}.npz"
        run([gnnrun, "convert", data / public[0], graph, "-q", *public[1:]])
    try:
        yield race(Race(gnnrun, name, graph, scratch))
    finally:
        shutil.rmtree(scratch)
