-- Gasteiger and others, "Predict then Propagate" (2019), with the paper's width, hops and alpha. The weight decay
-- is on every layer, and the edges have no dropout, as in PyG's benchmark.
local args = gnn.args
local hidden, dropout = args.hidden or 64, args.dropout or 0.5

return gnn.model {
  gnn.scale_features(args.scale),
  gnn.dropout(dropout), gnn.linear(hidden), gnn.relu,
  gnn.dropout(dropout), gnn.linear(gnn.classes),
  gnn.appnp { hops = args.hops or 10, alpha = args.alpha or 0.1 },
  train = {
    epochs = args.epochs or 200,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
