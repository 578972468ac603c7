"""Edges between neighbours, in open space and in periodic cells."""

import numpy as np
from atoms import images
from harness import Skip, assert_close, assert_says, formula, main, predict, run, table, test

VECTORS = formula("g:vectors()")


def found(data, options):
    """Each edge as its receiver, its sender and its vector."""
    run(
        f"{VECTORS}, data = {{ {options} }}",
        data,
        "--epochs",
        0,
        "--dtype",
        "f64",
        "--output",
        "out.csv",
    )
    with open("out.csv") as file:
        rows = np.array([line.split(",") for line in file][1:], float)
    return rows[:, [1, 0, *range(2, rows.shape[1])]]


def assert_same_edges(got, *want):
    got, want = (rows[np.lexsort(rows.round(6).T)] for rows in (got, np.column_stack(want)))
    assert got.shape == want.shape and len(got), (got.shape, want.shape)
    assert_close(got, want, 1e-9)


def random_frame(seed, pbc, size, count):
    rng = np.random.default_rng(seed)
    cell = size * (np.eye(3) + np.tril(rng.uniform(-0.7, 0.7, (3, 3)), -1))
    cell = cell @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    pos = rng.uniform(-0.4, 1.4, (count, 3)) @ cell
    return {"pos": pos, "cell": cell * np.array(pbc)[:, None], "pbc": np.array(pbc)}


CELLS = {
    "open space": ([False] * 3, 6, 70),
    "a skewed cell": ([True] * 3, 7, 60),
    "a cell within the cutoff": ([True] * 3, 2.4, 3),
    "one atom": ([True] * 3, 2.2, 1),
    "a slab": ([True, False, True], 3.5, 25),
    "a wire": ([False, True, False], 2.5, 20),
}


@table(CELLS)
def a_radius_finds_every_pair(*shape):
    frame = random_frame(0, *shape)
    assert_same_edges(found(frame, "radius = 3"), *images(frame, 3))


@table(CELLS)
def a_radius_finds_what_ase_does(*shape):
    try:
        from ase import Atoms
        from ase.neighborlist import neighbor_list
    except ImportError:
        raise Skip("ASE is not installed") from None
    for seed in range(1, 4):
        frame = random_frame(seed, *shape)
        frame["pos"][0] += 17 * frame["cell"].sum(0)
        atoms = Atoms(positions=frame["pos"], cell=frame["cell"], pbc=frame["pbc"])
        assert_same_edges(found(frame, "radius = 5"), *neighbor_list("ijD", atoms, 5.0))


@table(CELLS)
def a_half_list_and_its_reverse_are_the_whole(*shape):
    frame = random_frame(4, *shape)
    half = found(frame, "radius = 3, half = true")
    both = np.vstack([half, np.column_stack([half[:, 1], half[:, 0], -half[:, 2:]])])
    assert_same_edges(both, *images(frame, 3))


@table(
    {
        f"{name}{bound}": (bound, *shape)
        for name, shape in CELLS.items()
        for bound in ("", ", radius = 2.9")
    }
)
def the_nearest_are_found(bound, *shape):
    frame = random_frame(5, *shape)
    got = found(frame, f"nearest = 7{bound}")
    receivers, _, vectors = images(frame, 2.9 if bound else 40)
    for point in range(len(frame["pos"])):
        want = np.sort(np.linalg.norm(vectors[receivers == point], axis=1))[:7]
        assert_close(np.sort(np.linalg.norm(got[got[:, 0] == point, 2:], axis=1)), want, 1e-9)


@table({f"{width} dimensions": (width,) for width in (1, 2, 6)})
def clouds_of_points_keep_apart(width):
    rng = np.random.default_rng(0)
    pos, batch = rng.normal(size=(150, width)) ** 3, rng.integers(0, 3, 150)
    apart = np.linalg.norm(pos[:, None] - pos, axis=2) + 1e9 * (batch[:, None] != batch)
    senders, receivers = np.argsort(apart)[:, 1:5].ravel(), np.arange(600) // 4
    got = found({"pos": pos, "batch": batch}, "nearest = 4")
    assert_same_edges(got, receivers, senders, pos[senders] - pos[receivers])


@test
def many_equal_points_are_quick():
    degrees = predict(
        f"{formula('g:degree()')}, data = {{ nearest = 3 }}", {"pos": np.zeros((200_000, 3))}
    )
    assert (degrees == 3).all()


@test
def a_pair_at_the_radius_is_left_out():
    assert len(found({"pos": [[0.0, 0, 0], [2, 0, 0], [3, 0, 0]]}, "radius = 2")) == 2


@test
def clean_ups_follow_the_search():
    script, data = f"{formula('g:degree()')}, data = {{ nearest = 1 }}", {"pos": [[0.0], [2], [3]]}
    assert predict(script, data, "--mirror").ravel().tolist() == [1, 2, 1]


@test
def a_gradient_reaches_positions_across_a_cell():
    frame = random_frame(6, *CELLS["a slab"])
    layer = formula("gnn.gradient(g:vectors() ^ 2, g:positions())")
    receivers, _, vectors = images(frame, 3)
    want = np.zeros((25, 3))
    np.add.at(want, receivers, -4 * vectors)
    assert_close(predict(f"{layer}, data = {{ radius = 3 }}", frame, "--dtype", "f64"), want, 1e-9)


ONE = {"pos": [[0.0, 0, 0]]}


@table(
    {
        "no positions": ({"edge_index": [[0], [1]]}, "radius = 1", "no array pos"),
        "a flat cell": (ONE | {"cell": np.ones((3, 3))}, "radius = 1", "independent"),
        "a tiny cell": (ONE | {"cell": 1e-3 * np.eye(3)}, "radius = 5", "so thin"),
        "a far point": ({"pos": [[1e9, 0, 0]], "cell": np.eye(3)}, "radius = 1", "wrap it"),
        "a cell of another shape": (ONE | {"cell": [1.0, 1, 1]}, "radius = 1", "[3, 3]"),
        "half of the nearest": (ONE, "nearest = 2, half = true", "radius alone"),
        "changed edges in a cell": (
            ONE | {"cell": np.eye(3)},
            "radius = 2, merge = true",
            "periodic cell",
        ),
    }
)
def a_search_that_cannot_be_made_is_refused(data, options, message):
    assert_says(
        run(f"{VECTORS}, data = {{ {options} }}", data, "--epochs", 0, status=1).stderr, message
    )


main()
