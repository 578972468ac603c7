"""No score on a model's training examples is called a test score."""

import json

import numpy as np
from harness import ON, assert_says, figures, graph_data, main, run, table, test
from user_tables import MLP, MODEL, folder, load, noise, rows_of, train, write_table

MEMORIZER = f'{MLP}, train = {{ select = "last" }}'
RNG = np.random.default_rng(0)
NOISE = noise(301)
IDS = np.array([f"n{i}" for i in range(301)])
ORDER = RNG.permutation(300)
PARTS = np.repeat(["train", "val", "test"], 100)


def score(layers, data, *arguments):
    return json.loads(load(layers, data, "--json", *arguments).stdout)["test_metric"]


def first(rows=slice(300), **more):
    return {"id": IDS[rows]} | rows_of(NOISE, rows) | more


@table(
    {
        "one more node": (first(slice(301)), ()),
        "one fewer": (first(slice(1, 300)), ()),
        "shuffled rows": (first(ORDER), ()),
        "other ids": (first(ORDER, id=[f"m{i}" for i in range(300)]), ()),
        "changed features": (first(ORDER, f0=np.zeros(300)), ()),
        "another split seed": (first(), ("--split-seed", 5)),
        "a stored split": (first(split=PARTS), ()),
        "folds": (first(), ("--folds", 3)),
        "weights alone": (first(ORDER), ("--weights-only",)),
    }
)
def training_examples_stay_out_of_the_test(columns, arguments):
    train(MEMORIZER, folder("a", **first()))
    assert score(MEMORIZER, folder("b", **columns), *arguments) < 0.7


@test
def arrays_without_ids_are_known_by_their_rows():
    def arrays(rows):
        x = np.stack([NOISE[f"f{i}"] for i in range(40)], 1)[rows]
        return {"x": x, "y": NOISE["label"][rows], "edge_index": np.array([[0], [1]])}

    train(MEMORIZER, arrays(np.arange(300)))
    assert score(MEMORIZER, arrays(ORDER)) < 0.7


@test
def graphs_are_known_in_any_order():
    data = graph_data(200, 2) | {"x": RNG.standard_normal((400, 40)), "y": RNG.integers(0, 2, 200)}
    layers = f"gnn.pool 'sum', {MEMORIZER}"
    train(layers, data, "--epochs", 60)
    backwards = data["x"].reshape(200, 2, 40)[::-1].reshape(400, 40)
    assert score(layers, data | {"x": backwards, "y": data["y"][::-1]}) < 0.7
    more = ("--load", MODEL, "--epochs", 1, "--mirror", "--split-seed", 1)
    assert figures(layers, data, *more)["test_metric"] < 0.7


@table({"a split seed": ("--split-seed", 3), "runs": ("--runs", 2)})
def the_same_data_gives_the_same_test_score(*arguments):
    said = train(MEMORIZER, folder("a", **first()), *arguments)
    assert abs(score(MEMORIZER, "a") - said["test_metric"]) <= said["test_metric_std"] + 1e-9


@test
def new_data_is_scored_in_full():
    train(MEMORIZER, folder("a", **first(slice(150))))
    said = load(MEMORIZER, folder("b", **first(slice(150, 300), split=PARTS[::2]))).stderr
    assert "50 train, 50 val, 50 test" in said and "warning" not in said


@test
def a_folds_weights_are_not_tested_on_their_training_set():
    train(MEMORIZER, folder("a", **first()), "--folds", 5)
    assert score(MEMORIZER, "a") < 0.7


@test
def a_split_of_training_examples_alone_has_no_score():
    train(MEMORIZER, folder("a", **first(split=PARTS)))
    done = load(MEMORIZER, folder("b", **first(split=PARTS[::-1])), "--json")
    assert json.loads(done.stdout)["test_metric"] is None
    assert_says(done.stderr, "warning: 100 held-out examples are not scored")


@test
def further_training_adds_to_what_was_seen():
    train(MEMORIZER, folder("a", **first(slice(150))))
    train(MEMORIZER, folder("b", **first(slice(150, 300))), "--load", MODEL, "--epochs", 3)
    said = load(MEMORIZER, folder("c", **first(ORDER))).stderr
    assert_says(said, "the 300 examples that w.safetensors has seen")


@table({"one link changed": (slice(1, None), ()), "another seed": (slice(-1), ("--split-seed", 1))})
def training_links_stay_out_of_the_test(rows, arguments):
    pairs = np.unique(np.sort(RNG.integers(0, 200, (1500, 2))), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    links = {"source": pairs[:, 0], "target": pairs[:, 1]}
    layers = """gnn.embedding(64), gnn.link "dot",
        train = { task = "link", select = "last", optimizer = gnn.adam(0.05), epochs = 60 }"""
    train(layers, write_table("a.csv", rows_of(links, slice(-1))))
    assert score(layers, write_table("b.csv", rows_of(links, rows)), *arguments) < 0.65


@table({"split": ({"split": PARTS[::-1]},), "targets": ({"label": NOISE["label"][1:]},)})
def a_checkpoint_does_not_go_on_with_other_examples(change):
    figures(MLP, folder("a", **first(split=PARTS)), "--checkpoint", "run", "--epochs", 2, *ON)
    other = folder("b", **first(split=PARTS) | change)
    said = run(MLP, other, "--resume", "run", *ON, status=1).stderr
    assert_says(said, "other targets or another split")


main()
