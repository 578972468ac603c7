-- The GIN of Hu and others, "Open Graph Benchmark" (2020), for molecules whose atoms and bonds are columns of codes.
local args = gnn.args
local hidden, depth, dropout = args.hidden or 300, args.layers or 5, args.dropout or 0.5

-- How many codes each column of OGB's atoms and bonds may have. For other columns, the data tells.
local ATOM_SIZES, BOND_SIZES = { 119, 5, 12, 12, 10, 6, 6, 2, 2 }, { 5, 6, 2 }

local function encoder(sizes)
  local as_ogb, as_found = gnn.categories { hidden, sizes = sizes, init = "glorot" },
    gnn.categories { hidden, init = "glorot" }
  return function(p, name, g, codes)
    return p:call_copy(name, codes.width == #sizes and as_ogb or as_found, g, codes)
  end
end

local encode_atoms, encode_bonds = encoder(ATOM_SIZES), encoder(BOND_SIZES)
local convolve = gnn.gine { gnn.mlp { 2 * hidden, hidden }, train_eps = true, project_edges = false }
local normalize = gnn.batch_norm()

local network = gnn.layer(function(p, g, x)
  x = encode_atoms(p, "atoms", g, x)
  for i = 0, depth - 1 do
    local bonds = g:has "edge_features" and encode_bonds(p, "bonds." .. i, g, g:edge_features()) or g:src(x):fill(0)
    x = p:call_copy("norms." .. i, normalize, g, p:call_copy("convs." .. i, convolve, g:with_edge_features(bonds), x))
    x = (i < depth - 1 and x:relu() or x):dropout(dropout)
  end
  return x
end)

return gnn.model {
  network { name = "gin" }, gnn.pool { "mean", name = "molecules" }, gnn.linear { gnn.classes, name = "output" },
  train = {
    task = args.task, metric = args.metric or { "rmse", "roc_auc", "accuracy" }, standardize = args.standardize,
    epochs = args.epochs or 100, batch_size = args.batch_size or 32,
    optimizer = gnn.adam { lr = args.lr or 0.001, weight_decay = args.weight_decay or 0 },
  },
}
