"""The unplanned reference, and the planned kernels, against DGL's recorded results."""

import sys

import numpy as np
from harness import ROOT, assert_close, main, predict, table, trained

sys.path.append(str(ROOT / "tests/parity"))
from dgl_cases import NODES, RESULTS, SHAPES, cases, inputs  # noqa: E402

SCRIPT = """gnn.layer(function(p, g)
  local function on_nodes(name)
    return g:node_rows(p:weight(name, { g.nodes, %d })):reshape { %s }
  end
  local u, v, features = on_nodes "u", on_nodes "v", g:edge_features()
  local e = (features * p:weight("w", features.shape)):reshape { %s }
  return %s:flatten()
end) {}, train = { epochs = 1, optimizer = gnn.sgd(1), task = "regression" }"""


@table({name: (name, shapes, lua) for name, shapes, lua, *_ in cases()})
def agrees(name, shapes, lua):
    edges, arrays = inputs(shapes)
    node, edge = (", ".join(map(str, shape)) for shape in SHAPES[shapes])
    script = SCRIPT % (arrays["u"].shape[1], node, edge, lua)
    data = {"edge_index": edges, "edge_attr": arrays["features"], "edge_weight": arrays["weights"]}
    weights = {f"0.{key}": arrays[key] for key in "uvw"}
    for options in (("--kernels", "reference", "--skip-passes", "all"), ()):
        out = predict(script, data, *options, weights=weights)
        targets = {"y": np.zeros(out.shape), "train_mask": np.ones(NODES, bool)}
        after = trained(script, data | targets, *options, weights=weights)
        slopes = [(before - after[key]).ravel() for key, before in weights.items()]
        assert_close(np.concatenate([out.ravel(), *slopes]), np.load(RESULTS)[name], 2e-5)


main()
