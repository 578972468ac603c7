-- A graph convolution for each relation, as in DGL's HeteroGraphConv. It needs node types, or edge_type. A type without
-- features gets an embedding, which starts small so that it does not drown the others' features.
local args = gnn.args
local hidden, dropout = args.hidden or 64, args.dropout or 0.5

local function convolve(width) return gnn.per_relation { gnn.gcn { width, norm = "both" } } end

return gnn.model {
  gnn.embedding { hidden, keep_features = true, std = 0.001 },
  gnn.dropout(dropout), convolve(hidden), gnn.relu,
  gnn.dropout(dropout), convolve(gnn.classes),
  train = {
    epochs = args.epochs or 100,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
