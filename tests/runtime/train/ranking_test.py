"""Ranking links among all their candidates: metrics, losses and predictions, against NumPy."""

import csv
import json
from pathlib import Path

import numpy as np
from harness import (
    ON,
    ROOT,
    assert_close,
    assert_says,
    figures,
    gnnrun,
    main,
    run,
    table,
    test,
    trained,
    write_weights,
)

VAL, TEST = 1, 2


def with_held_out(parts, nodes, has_types):
    """`parts` has rows of a sender, a relation and a receiver for training, validation and test."""
    train, rows = parts[0], [[p, *link] for p in (VAL, TEST) for link in parts[p]]
    data = {"edge_index": train[:, [0, 2]].T, "num_nodes": nodes, "held_out_links": np.array(rows)}
    if has_types:
        return data | {"edge_type": train[:, 1]}
    data["held_out_links"][:, 2] = -1
    return data


def draw_links(senders, relations, receivers, count, seed=0):
    rng = np.random.default_rng(seed)
    popular = (receivers * rng.random(count) ** 2).astype(int)
    drawn = [rng.integers(0, senders, count), rng.integers(0, relations, count), popular]
    links = rng.permutation(np.unique(np.stack(drawn, 1), axis=0))
    return np.split(links, [len(links) * 6 // 10, len(links) * 8 // 10])


def triples(nodes=300, count=900):
    parts = draw_links(40, 3, nodes, count)
    return parts, with_held_out(parts, nodes, True)


def ratings(users=30, items=600, count=900):
    parts = draw_links(users, 1, items, count)
    rows = [[p, *link] for p in (VAL, TEST) for link in parts[p]]
    return parts, {
        "user/likes/item/edge_index": parts[0][:, [0, 2]].T,
        "user/num_nodes": users,
        "item/num_nodes": items,
        "held_out_links": np.array(rows),
    }


def gain_of(metric, places):
    name, _, k = metric.partition("@")
    if name.endswith("mrr"):
        return 1 / places
    return (places <= int(k)) / (np.log2(places + 1) if name == "ndcg" else 1)


def expected(metric, parts, part, scores_of):
    """Sorts each question's candidates, and gives those of one score the mean of their gains."""
    is_list, results = metric.startswith(("recall", "ndcg")), []
    known = np.concatenate(parts[: part + 1 if is_list else 3])
    for asker, relation in {(s, r) for s, r, _ in parts[part]}:
        scores = scores_of(asker, relation)
        answers = [t for s, r, t in parts[part] if (s, r) == (asker, relation)]
        others = np.delete(scores, known[(known[:, :2] == (asker, relation)).all(1), 2])
        gains = []
        for answer in answers:
            ranked = -np.sort(-np.append(others, scores[answers if is_list else [answer]]))
            gains.append(gain_of(metric, 1 + np.flatnonzero(ranked == scores[answer])).mean())
        best = gain_of(metric, np.arange(1, len(answers) + 1)).sum()
        results += [sum(gains) / (best if "ndcg" in metric else len(answers))] if is_list else gains
    return np.mean(results)


def both_ways(parts, relations=3):
    return [np.concatenate([p, p[:, ::-1] + (0, relations, 0)]) for p in parts]


def model(score, more="", width=4, link="triples = true"):
    return f"""local decoder = gnn.layer(function(p, g, x)
        local pairs = g:pairs()
        local h, t = pairs:src(x), pairs:dst(x)
        local r = pairs:relation_rows(p:weight("r", {{ pairs.relations, x.width }}))
        return {score}
      end)
      return gnn.model {{ gnn.embedding({width}), decoder(),
        train = {{ task = "link", link = {{ {link} }}, {more} }} }}"""


def whole_numbers(*shape, seed=0):
    """Their scores are exact, and tie often."""
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(np.float32)


def squared(x):
    return (x**2).sum(-1)


# Each is a script's formula, the same in NumPy, and whether it is a function of products.
DECODERS = {
    "a product": ("(h * r * t):sum()", lambda h, r, t: t @ (h * r), True),
    "a distance": (
        "-(((h + r - t) ^ 2):sum() + 1):sqrt()",
        lambda h, r, t: -np.sqrt(squared(h + r - t) + 1),
        True,
    ),
    "slices and a bias": (
        "(h * t):slice(1, 2):sum() * 2 - t:relu():sum() + r:sum() + (t * r - h):slice(0, 1)",
        lambda h, r, t: 2 * t[:, 1:3] @ h[1:3] - t.clip(0).sum(1) + r.sum() + t[:, 0] * r[0] - h[0],
        True,
    ),
    "a falling function": (
        "3 - (h:dot(t) / 8 + r:sum() / 8):exp()",
        lambda h, r, t: 3 - np.exp(t @ h / 8 + r.sum() / 8),
        True,
    ),
    "a function that neither rises nor falls": (
        "(h + r):dot(t):abs()",
        lambda h, r, t: np.abs(t @ (h + r)),
        True,
    ),
    "a sum of absolute values": (
        "-(h + r - t):abs():sum()",
        lambda h, r, t: -np.abs(h + r - t).sum(1),
        False,
    ),
}


def scored(script, data, weights, *options):
    write_weights("given.safetensors", weights)
    return figures(script, data, "--load", "given.safetensors", "--epochs", 0, *ON, *options)


@table(
    {f"{name}, filtered_mrr": (*decoder[:2], "filtered_mrr") for name, decoder in DECODERS.items()}
    | {m: (*DECODERS["a product"][:2], m) for m in ("hits@10", "filtered_hits@1", "recall@300")}
)
def triples_are_ranked_from_both_ends(text, formula, metric):
    (parts, data), x, r = triples(), whole_numbers(300, 4), whole_numbers(6, 4, seed=1)
    got = scored(model(text, f'metric = "{metric}"'), data, {"0.weight": x, "1.r": r})
    parts = both_ways(parts)
    counts = np.zeros((6, 300))
    np.add.at(counts, (parts[0][:, 1], parts[0][:, 2]), 1)
    for name, part in (("val", VAL), ("test", TEST)):
        want = expected(metric, parts, part, lambda s, k: formula(x[s].astype(float), r[k], x))
        assert_close(got[f"{name}_metric"], want, 1e-6)
        assert_close(got[f"{name}_baseline"], expected(metric, parts, part, lambda _, k: counts[k]))


def recommender(metric, width=4, more=""):
    return f"""gnn.embedding({width}), gnn.link "dot",
      train = {{ task = "link", loss = "bpr", metric = "{metric}", {more} }}"""


@table(
    {
        f"{metric} {' '.join(options)}": (metric, options)
        for metric in ("recall@20", "ndcg@7", "filtered_mrr")
        for options in ((), ("--dtype", "f64"))
    }
)
def items_are_ranked_for_each_user(metric, options):
    (parts, data), users, items = ratings(), whole_numbers(30, 4), whole_numbers(600, 4, seed=1)
    weights = {"0.user.weight": users, "0.item.weight": items}
    got = scored(recommender(metric), data, weights, *options)
    counts = np.bincount(parts[0][:, 2], minlength=600)
    for name, part in (("val", VAL), ("test", TEST)):
        want = expected(metric, parts, part, lambda user, _: items @ users[user])
        assert_close(got[f"{name}_metric"], want, 1e-6)
        assert_close(got[f"{name}_baseline"], expected(metric, parts, part, lambda *_: counts))


@table({f"width {width}": (width,) for width in (1, 37, 1700)})
def constant_scores_are_no_better_than_chance(width):
    (parts, data), row = ratings(), np.random.default_rng(0).standard_normal(width, np.float32)
    weights = {"0.user.weight": np.tile(row, (30, 1)), "0.item.weight": np.tile(row, (600, 1))}
    known = np.bincount(np.concatenate(parts[:2])[:, 0])[np.unique(parts[TEST][:, 0])]
    got = scored(recommender("recall@20", width), data, weights)
    assert_close(got["test_metric"], np.mean(20 / (600 - known)), 1e-6)


@table({"directed": (False,), "mirrored": (True,)})
def a_node_is_no_candidate_of_itself_or_of_its_neighbours(is_mirrored):
    parts = [p[p[:, 0] < p[:, 2]] for p in draw_links(50, 1, 50, 700)]
    parts[0][::2] = parts[0][::2, ::-1]
    x, options = whole_numbers(50, 4), ["--mirror"] * is_mirrored
    got = scored(recommender("ndcg@5"), with_held_out(parts, 50, False), {"0.weight": x}, *options)
    asked = both_ways(parts, 0)[TEST] if is_mirrored else parts[TEST]
    loops = np.arange(50)[:, None] * (1, 0, 1)
    known = {tuple(link) for link in np.concatenate([*both_ways(parts, 0), loops])}
    known = np.array(sorted(known - {tuple(link) for link in asked}))
    want = expected("ndcg@5", [known, known[:0], asked], TEST, lambda s, _: x @ x[s])
    assert_close(got["test_metric"], want, 1e-6)


# ---- Losses ----


def gradient_of(loss, weights):
    """By central differences."""
    gradients = {name: np.zeros_like(w) for name, w in weights.items()}
    for name, w in weights.items():
        for at in np.ndindex(w.shape):
            step = np.zeros_like(w)
            step[at] = 1e-6
            higher, lower = (loss(weights | {name: w + sign * step}) for sign in (1, -1))
            gradients[name][at] = (higher - lower) / 2e-6
    return gradients


def assert_steps_down(loss, script, data, weights):
    got = trained(script, data, "--dtype", "f64", "--epochs", 1, *ON, weights=weights)
    for name, gradient in gradient_of(loss, weights).items():
        assert np.abs(gradient).max() > 1e-4
        assert_close(weights[name] - got[name], gradient, 1e-6)


ONE_STEP = 'optimizer = gnn.sgd(1), select = "last"'


@table({name: decoder[:2] for name, decoder in DECODERS.items() if decoder[2]})
def the_cross_entropy_is_over_all_nodes(text, formula):
    (parts, data), rng = triples(41, 40), np.random.default_rng(0)
    weights = {"0.weight": rng.standard_normal((41, 4)), "1.r": rng.standard_normal((6, 4))}
    links = both_ways(parts)[0]

    def loss(w):
        x = w["0.weight"]
        scores = np.stack([formula(x[s], w["1.r"][r], x) for s, r, _ in links])
        return np.mean(np.log(np.exp(scores).sum(1)) - scores[np.arange(len(links)), links[:, 2]])

    assert_steps_down(loss, model(text, f'loss = "cross_entropy", {ONE_STEP}'), data, weights)


@test
def many_candidates_train_as_on_the_reference():
    script = model(DECODERS["a distance"][0], f'loss = "cross_entropy", {ONE_STEP}', width=130)
    data = triples(3200, 180)[1]
    want = trained(script, data, "--epochs", 1, "--kernels", "reference", "--skip-passes", "all")
    for name, got in trained(script, data, "--epochs", 1, *ON).items():
        assert_close(got, want[name], 1e-4)


@table(
    {
        f"{loss}, {more}": (loss, more)
        for loss in ("bpr", "cross_entropy")
        for more in ("whole_graph = true", "whole_graph = false")
    }
)
def a_link_is_compared_with_its_senders_negatives(loss_name, more):
    """Each user lacks one item, which is then every negative."""
    links = np.array([(u, i) for u in range(3) for i in range(3) if i != u])
    data, rng = {"user/likes/item/edge_index": links.T}, np.random.default_rng(0)
    weights = {f"0.{name}.weight": rng.standard_normal((3, 4)) for name in ("user", "item")}

    def loss(w):
        scores = w["0.user.weight"] @ w["0.item.weight"].T
        excess = scores[links[:, 0], links[:, 0]] - scores[tuple(links.T)]
        return np.mean(np.log1p(np.exp(excess) * (1 if loss_name == "bpr" else 3)))

    link = f"link = {{ val = 0, test = 0, negatives = 3, {more} }}, {ONE_STEP}"
    script = recommender("recall@1", more=link).replace("bpr", loss_name)
    assert_steps_down(loss, script, data, weights)


@table(
    {
        "a score of no such form": (
            model(DECODERS["a sum of absolute values"][0]),
            "negatives = 64",
        ),
        "samples": (model("h:dot(t)", "sample = { fanout = {} }"), "needs the whole graph"),
        "accuracy": (model("h:dot(t)", 'metric = "accuracy"'), "only orders the scores"),
        "no triples": (model("h:dot(t)", link=""), "link = { triples = true }"),
        "a mean of all nodes": (model("h:dot(t) * x:mean_rows():sum()"), "a decoder cannot use"),
    }
)
def what_cannot_be_done_is_named(script, advice):
    script = script.replace('task = "link",', 'task = "link", loss = "cross_entropy",')
    assert_says(run(script, triples()[1], status=1).stderr, advice)


@test
def batches_on_the_whole_graph_are_those_of_samples():
    """Without an encoder, no edge is hidden from either."""
    more = "batch_size = 100, optimizer = gnn.adam(0.1), link = { whole_graph = %s }"
    whole, sampled = (
        trained(recommender("recall@5", more=more % word), ratings()[1], "--epochs", 2, *ON)
        for word in ("true", "false")
    )
    for name in whole:
        assert_close(whole[name], sampled[name], 1e-4)


@table({"a hub": (True, "4 in an epoch"), "a ring": (False, "")})
def the_whole_graph_is_used_where_a_sample_is_most_of_it(has_hub, said):
    ring = np.stack([np.arange(500), (np.arange(500) + 1) % 500])
    edges = np.concatenate([ring, ring * [[0], [1]]], 1) if has_hub else ring
    script = """gnn.embedding(4), gnn.light_gcn(), gnn.light_gcn(), gnn.light_gcn(), gnn.link "dot",
      train = { task = "link", batch_size = 8, link = { whole_graph = "auto" } }"""
    done = run(script, {"edge_index": edges}, "--mirror", "--epochs", 1, *ON)
    assert said in done.stderr and ("on the whole graph" in done.stderr) == has_hub


# ---- Predictions ----


def predicted(*options, status=0):
    given = ("trained.safetensors", "--dataset", "data.npz", "--output", "out.csv", *ON)
    done = gnnrun("predict", *given, *options, status=status)
    return done.stderr if status else list(csv.reader(Path("out.csv").read_text().splitlines()))


def best_of(scores, known, top):
    return [t for t in np.argsort(-scores, kind="stable") if t not in known][:top]


def save(script, data, weights):
    trained(script, data, "--epochs", 0, weights=weights)


@table({name: DECODERS[name][:2] for name in ("a distance", "a sum of absolute values")})
def the_top_of_each_question_is_listed(text, formula):
    (parts, data), x, r = triples(), whole_numbers(300, 4), whole_numbers(6, 4, seed=1)
    save(model(text), data, {"0.weight": x, "1.r": r})
    header, *rows = predicted("--top", 3)
    want = [
        (s, k, t, scores[t], rank + 1)
        for s, k in sorted({(s, k) for s, k, _ in parts[0]})
        for scores in [formula(x[s], r[k], x)]
        for rank, t in enumerate(best_of(scores, {t for *q, t in parts[0] if q == [s, k]}, 3))
    ]
    assert header == ["source", "relation", "target", "score", "rank"]
    assert_close(np.array(rows, float), want)


@test
def given_triples_are_scored_and_given_questions_are_answered():
    (parts, data), x, r = triples(), whole_numbers(300, 4), whole_numbers(6, 4, seed=1)
    save(model("(h * r * t):sum()"), data, {"0.weight": x, "1.r": r})
    Path("asked.csv").write_text("Target,source,relation\n7,3,2\n7,3,2\n0,299,0\n")
    rows = np.array(predicted("--pairs", "asked.csv")[1:], float)
    assert_close(
        rows, [(s, k, t, x[s] * r[k] @ x[t]) for s, k, t in [(3, 2, 7)] * 2 + [(299, 0, 0)]]
    )
    Path("asked.txt").write_text("?\t1\t0\n?\t1\t0\n")
    rows = np.array(predicted("--pairs", "asked.txt", "--top", 2)[1:], float)
    heads = best_of(x @ (x[0] * r[4]), {s for s, *q in parts[0] if q == [1, 0]}, 2)
    assert_close(rows[:, :3], [(head, 1, 0) for head in heads])


@table(
    {
        "an unknown id": ("0,1\n0,600\n", "asked.csv: line 2: the target '600' is not in"),
        "an unknown header": (
            "who,what\n0,1\n",
            "a header must call the columns source and target",
        ),
        "one column": ("0\n1\n", "no column for the target"),
        "nothing": ("", "asked.csv"),
    }
)
def a_fault_in_the_pairs_is_named(text, message):
    trained(recommender("recall@5"), ratings()[1], "--epochs", 1)
    Path("asked.csv").write_text(text)
    assert_says(predicted("--pairs", "asked.csv", status=1), message)
    assert not Path("out.csv").exists()


# ---- The shipped models ----


def write_tastes():
    """Each user likes most of one of 8 groups of items, which popularity cannot tell."""
    rng = np.random.default_rng(0)
    rows = [f"u{u},i{i}" for u in range(80) for i in range(u % 8, 96, 8) if rng.random() < 0.7]
    Path("likes.csv").write_text("\n".join(["user,item", *rows]))


@table({"two node types": ("--bipartite",), "two sides of one type": ()})
def lightgcn_finds_each_users_group(*options):
    write_tastes()
    given = ("--dataset", "likes.csv", *options, *ON)
    settings = ("hidden=8", "lr=0.1", "metric=recall@8", "--epochs", 30, "--json")
    saved = ("--save", "m.safetensors")
    got = json.loads(gnnrun(ROOT / "models/lightgcn.lua", *given, *settings, *saved).stdout)
    assert got["test_metric"] > 0.9 and got["test_baseline"] < 0.2
    gnnrun("predict", "m.safetensors", *given, "--top", 1, "--output", "top.csv")
    rows = list(csv.DictReader(Path("top.csv").read_text().splitlines()))
    assert len(rows) == 80 and all(r["source"][0] + r["target"][0] == "ui" for r in rows)
    assert np.mean([int(r["source"][1:]) % 8 == int(r["target"][1:]) % 8 for r in rows]) > 0.9


@table(
    {name: (f"decoder={name}",) for name in ("complex", "distmult", "transe", "rotate")}
    | {"an encoder": ("encoder=1", "bases=2"), "negatives": ("negatives=8",)}
)
def knowledge_finds_each_relations_group(*options):
    pairs = [(h, t) for h in range(24) for t in range(24)]
    rows = [f"a{h}\tr{r}\tb{t}\n" for h, t in pairs for r in (0, 1) if t % 4 == h % 3 + r]
    Path("facts.tsv").write_text("".join(rows))
    given = ("--dataset", "facts.tsv", "hidden=8", "lr=0.1", "dropout=0", "--epochs", 25, "--json")
    got = json.loads(gnnrun(ROOT / "models/knowledge.lua", *given, *options, *ON).stdout)
    assert got["test_metric"] > 0.9 and got["test_baseline"] < 0.3


main()
