"""Samples, subgraphs and ids, through the C library and from Lua."""

import collections
import ctypes as c
import itertools
import math
import types

import numpy as np
from harness import CITES, WRITES, assert_says, gnnrun, main, node_data, table, test, typed_data
from library import DATA, USAGE, Handle, Sample, SamplerOptions, address, call, refused


def pointer(array):
    return c.c_void_p(None if array is None else address(array))


class Sampler(Handle):
    def __init__(self, data, fanouts=(), bits=64, fill=None, **options):
        np.savez("graph.npz", **data)
        self.kind, fanouts = np.dtype(f"i{bits // 8}"), np.array(fanouts, np.int32)
        options |= {"id_bits": bits, "layers": len(fanouts), "fanouts": fanouts}
        options |= {"per_relation": fanouts.ndim == 2}
        options |= {} if fill is None else {"fill": np.array([fill], float)}
        dataset = Handle("dataset", "open", "graph.npz", None)
        super().__init__("sampler", "open", dataset, SamplerOptions(**options))

    def draw(self, nodes, seed=0, kinds=None):
        """Without a seed, it is the induced subgraph."""
        nodes, s = np.array(nodes, self.kind), Sample()
        kinds = None if kinds is None else np.array(kinds, self.kind)
        given = (self, pointer(nodes), pointer(kinds), c.c_int64(len(nodes)))
        if seed is None:
            call("sampler_induce", *given, s)
        else:
            call("sampler_draw", *given, c.c_uint64(seed), s)

        def read(name, count, kind=self.kind):
            if count and not getattr(s, name):
                return None
            return np.frombuffer(c.string_at(getattr(s, name), count * kind.itemsize), kind)

        got = {name: read(name, s.nodes) for name in ("node_ids", "hops", "node_types")}
        got |= {name: read(name, s.edges) for name in ("senders", "edge_ids", "edge_types")}
        got["receivers"] = np.repeat(np.arange(s.nodes), np.diff(read("starts", s.nodes + 1)))
        got["scales"] = read("scales", s.edges, np.dtype("f4"))
        got["nodes_within"] = read("nodes_within", s.layers + 1, np.dtype("i8"))
        got["edges_within"] = read("edges_within", s.layers, np.dtype("i8"))
        return types.SimpleNamespace(**got)


def stars(count, degree, **each):
    """Edge i * degree + k leads from node count + k to node i."""
    ends = [count + np.tile(np.arange(degree), count), np.repeat(np.arange(count), degree)]
    return {"edge_index": np.stack(ends)} | {k: np.tile(v, count) for k, v in each.items()}


@table({f"{bits} bits, replace {r}": (bits, r) for bits in (32, 64) for r in (0, 1)})
def blocks_hold_the_graphs_own_edges(bits, replace):
    data, fanouts = node_data(nodes=400), (3, -1, 1)
    edges, seeds = data["edge_index"], [7, 3, 7, 399, 50]
    degrees = np.bincount(edges[1], minlength=400)
    s = Sampler(data, fanouts, bits, replace=replace).draw(seeds)
    assert list(s.node_ids[:4]) == [7, 3, 399, 50] and len(set(s.node_ids)) == len(s.node_ids)
    assert np.array_equal(edges[:, s.edge_ids], s.node_ids[[s.senders, s.receivers]])
    assert np.array_equal(np.cumsum(np.bincount(s.hops)), s.nodes_within)
    assert set(s.senders) >= set(range(4, len(s.node_ids)))
    counts = np.bincount(s.receivers, minlength=len(s.node_ids))
    for node, hop, count in zip(s.node_ids, s.hops, counts, strict=True):
        most, degree = (*fanouts, 0)[hop], degrees[node]
        assert count == (
            degree if most < 0 or not degree else most if replace else min(most, degree)
        )
    assert replace or len(set(s.edge_ids)) == len(s.edge_ids)
    np.testing.assert_allclose(s.scales, (degrees[s.node_ids] / counts.clip(1))[s.receivers], 1e-6)
    for layer, count in enumerate(s.edges_within):
        assert (
            s.receivers[:count].max()
            < s.nodes_within[layer]
            <= s.receivers[count:].min(initial=400)
        )
        assert s.senders[:count].max() < s.nodes_within[layer + 1]


def chance_of(drawn, chances, replace):
    """Of these edges in any order, when they are drawn one after another."""
    total = 0
    for order in set(itertools.permutations(drawn)):
        gone = np.cumsum([0, *chances[list(order)]])[:-1] * (not replace)
        total += (
            np.prod(chances[list(order)] / (chances.sum() - gone))
            if chances[list(order)].all()
            else 0
        )
    return total


def fits(seen, chances):
    """Pearson's test at the level 0.001, by Wilson and Hilferty's approximation."""
    total, free = seen.total(), len(chances) - 1
    statistic = sum((seen[key] - total * p) ** 2 / (total * p) for key, p in chances.items())
    return statistic < free * (1 - 2 / (9 * free) + 3.09 * math.sqrt(2 / (9 * free))) ** 3


@table(
    {
        f"{name}, replace {replace}": (by, np.array(chances), replace)
        for name, by, chances in (
            ("uniform", None, [1.0] * 7),
            ("by probability", "edge_prob", [0.1, 0, 0.5, 2, 0.3, 1]),
            ("by weight", "edge_weight", [3.0, 1, 2, 0, 1]),
            ("by mask", "edge_mask", [1.0, 0, 1, 1, 0, 1, 1]),
        )
        for replace in (0, 1)
    }
)
def draws_pass_a_chi_squared_test(by, chances, replace):
    count, degree = 60000, len(chances)
    data = stars(count, degree, **{by: chances} if by else {})
    s = Sampler(data, [3], by=by, replace=replace).draw(range(count), seed=1)
    seen = collections.Counter(map(tuple, np.sort(s.edge_ids.reshape(-1, 3) % degree).tolist()))
    choose = itertools.combinations_with_replacement if replace else itertools.combinations
    outcomes = list(choose(np.flatnonzero(chances).tolist(), 3))
    assert set(seen) <= set(outcomes)
    assert fits(seen, {key: chance_of(key, chances, replace) for key in outcomes})
    skewed = chances * np.where(np.arange(degree) == 0, 1.2, 1)
    assert not fits(seen, {key: chance_of(key, skewed, replace) for key in outcomes})


@table({"few": (20,), "nearly all": (68,)})
def many_edges_are_drawn_evenly(fanout):
    s = Sampler(stars(10000, 70), [fanout]).draw(range(10000))
    assert len(np.unique(s.edge_ids)) == 10000 * fanout
    left_out = np.setdiff1d(np.arange(10000 * 70), s.edge_ids).reshape(10000, -1) % 70
    one_of_them = np.random.default_rng(0).permuted(left_out, axis=1)[:, 0]
    assert fits(collections.Counter(one_of_them.tolist()), dict.fromkeys(range(70), 1 / 70))


@test
def the_seed_alone_decides():
    data = node_data(nodes=30000)
    samplers = [Sampler(data, [2, 2], threads=threads) for threads in (1, 2, 5)]
    first, *others = (vars(s.draw(range(0, 30000, 7), seed=3)) for s in samplers)
    assert all(np.array_equal(first[name], other[name]) for other in others for name in first)
    assert not np.array_equal(samplers[0].draw(range(0, 30000, 7), 4).edge_ids, first["edge_ids"])


@table({"all": (-1,), "three": (3,)})
def probability_0_is_never_drawn(fanout):
    s = Sampler(stars(1, 3, edge_prob=[0.0, 1, 1]), [fanout], by="edge_prob").draw([0])
    assert sorted(s.edge_ids) == [1, 2]


@table(
    {
        f"{by}, fill {fill}": (by, fill, want)
        for by in ("edge_mask", "edge_prob", "edge_weight")
        for fill, want in ((None, "A0 B0 B1"), (1, "A0 B0 B1"), (0, "A0"))
    }
)
def a_relation_without_a_mask_is_filled(by, fill, want):
    data = {f"n/{name}/n/edge_index": [[1, 2], [0, 0]] for name in "AB"} | {f"n/A/n/{by}": [1, 0]}
    s = Sampler(data, [-1], by=by, fill=fill).draw([0])
    assert " ".join("AB"[r] + str(e) for r, e in zip(s.edge_types, s.edge_ids, strict=True)) == want


@test
def each_relation_has_its_fanout():
    data = stars(50, 12, edge_type=[0, 1, 2] * 4)
    s = Sampler(data, [[1, 0, -1]]).draw(range(50))
    assert np.array_equal(data["edge_type"][s.edge_ids], s.edge_types)
    assert np.array_equal(s.edge_types.reshape(50, 5), [[0, 2, 2, 2, 2]] * 50)
    assert np.array_equal(s.scales.reshape(50, 5), [[4, 1, 1, 1, 1]] * 50)


@test
def typed_ids_count_within_their_type():
    data = typed_data()
    s = Sampler(data, [2, 2]).draw([1, 1, 5], kinds=[0, 1, 1])
    for number, name in enumerate(sorted(key for key in data if key.endswith("edge_index"))):
        own = s.edge_types == number
        ends = np.stack([s.senders[own], s.receivers[own]])
        assert own.any() and np.array_equal(data[name][:, s.edge_ids[own]], s.node_ids[ends])
        assert ([end == "paper" for end in name.split("/")[:3:2]] == s.node_types[ends].T).all()


@table({"32 bits": (32,), "64 bits": (64,)})
def subgraphs_and_edge_ids(bits):
    data = node_data(nodes=20)
    sampler, edges, nodes = Sampler(data, bits=bits), data["edge_index"], [9, 2, 15, 4, 0, 11, 3]
    s = sampler.draw(nodes, seed=None)
    assert list(s.node_ids) == nodes
    assert sorted(s.edge_ids) == list(np.flatnonzero(np.isin(edges, nodes).all(0)))
    assert np.array_equal(edges[:, s.edge_ids], s.node_ids[[s.senders, s.receivers]])
    pairs, found = np.indices((20, 20), sampler.kind).reshape(2, -1), np.empty(400, sampler.kind)
    arrays = (*map(pointer, pairs), c.c_int64(400), pointer(found))
    call("sampler_find_edges", sampler, c.c_int64(-1), *arrays)
    assert list(found) == [[*np.flatnonzero((pair == edges.T).all(1)), -1][0] for pair in pairs.T]


@table({"32 bits": ("i4", 9), "64 bits": ("i8", 1 << 40)})
def ids_by_layer_and_compaction(kind, large):
    bits, count = np.dtype(kind).itemsize * 8, c.c_int64(5)
    for outside in (5, -1):
        layer_of, ids, sizes = np.array([0, 1, 1, outside, 0], kind), *np.empty((2, 10), kind)
        arrays = (pointer(ids), pointer(sizes))
        call("ids_by_layer", pointer(layer_of), None, count, c.c_int64(2), bits, *arrays)
        assert list(ids) == [0, 4, -1, -1, -1, 1, 2, -1, -1, -1] and list(sizes[:2]) == [2, 2]
    given, known = np.array([large, 3, large, 0, 3], kind), c.c_int64()
    call("ids_compact", pointer(given), count, bits, *arrays, c.byref(known))
    assert list(ids[:5]) == [0, 1, 0, 2, 1] and list(sizes[: known.value]) == [large, 3, 0]


@test
def misuse_is_refused_and_leaves_the_sampler_usable():
    data = stars(2, 3)
    refused(USAGE, "-1 for all", Sampler, data, [-2])
    refused(USAGE, "layers", Sampler, data, [1] * 12)
    refused(USAGE, "id_bits", Sampler, data, bits=16)
    refused(USAGE, "no relations", Sampler, data, [[1]])
    refused(USAGE, "fill", Sampler, data, fill=-1)
    refused(DATA, "no array edge_mask", Sampler, data, by="edge_mask")
    refused(DATA, "edge_prob[1] is -1", Sampler, stars(1, 2, edge_prob=[1.0, -1]), by="edge_prob")
    refused(USAGE, "node types", Sampler(typed_data()).draw, [0])
    faulty = data | {"edge_prob": [1.0], "edge_mask": [1] * 6}
    refused(DATA, "edge_prob", Sampler, faulty, by="edge_prob")
    sampler = Sampler(faulty, [-1], by="edge_mask")
    for node in (-1, 5, 1 << 32):
        refused(DATA, "out of range", sampler.draw, [0, node])
    assert list(sampler.draw([1]).edge_ids) == [3, 4, 5] and not len(sampler.draw([]).node_ids)


def at_the_prompt(data, text):
    np.savez("graph.npz", **data)
    start = """data = gnn.dataset "graph.npz"
    function show(...) for _, list in ipairs { ... } do print(table.concat(list, " ")) end end\n"""
    return gnnrun("repl", input=start + text, status=None)


@test
def scripts_get_blocks_and_ids():
    text = """s = data:sample { { 3 }, fanout = { -1, -1 } }
    b = s.blocks[2]
    show(s.nodes, s.hops, s.layer_ids[2], s.layer_sizes, s.blocks[1].nodes)
    show(b.senders, b.receivers, b.edges, { b.receiver_count })
    show(data:subgraph({ 4, 1, 0 }).edges, data:edge_ids({ 1, 3 }, { 3, 1 }))
    show(gnn.compact { 8, 2, 8 })
    ids, sizes = gnn.ids_by_layer({ 0, 1, 1, 5, 0 }, 2)
    show(ids[1], ids[2], sizes)"""
    done = at_the_prompt({"edge_index": [[0, 1, 4, 2], [1, 3, 3, 0]]}, text)
    assert "|".join(done.stdout.splitlines()) == (
        "3 1 4 0|0 1 1 2|1 4 -1 -1|1 2 1|3 1 4|1 2 3|0 0 1|1 2 0|3|0|1 -1|0 1 0|8 2|"
        "0 4 -1 -1 -1|1 2 -1 -1 -1|2 2"
    ), done


@test
def scripts_name_types_and_relations():
    data = typed_data()
    text = """s = data:sample { { 2 }, type = "paper", fanout = { -1, cites = { 0 } } }
    show(s.blocks[1].edges, s.blocks[1].relations, s.types)
    show(data:subgraph({ paper = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 } }).relations)
    data:sample { { 2 }, fanout = { cites = { 1 } } }
    data:sample { { 30 }, fanout = { 1 } }"""
    done = at_the_prompt(data, text)
    edges, relations, kinds, induced = (line.split() for line in done.stdout.splitlines())
    assert list(map(int, edges)) == list(np.flatnonzero(data[f"{WRITES}/edge_index"][1] == 2))
    assert set(relations) == {WRITES} and kinds[:2] == ["paper", "author"]
    assert induced == [CITES] * (data[f"{CITES}/edge_index"] < 10).all(0).sum()
    assert_says(done.stderr, f"{WRITES} has none", "30 of the type paper")


main()
