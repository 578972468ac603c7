-- Hamilton and others (2017): GraphSAGE with the mean aggregator, on the whole graph.
local args = gnn.args
local hidden, dropout, aggregate = args.hidden or 64, args.dropout or 0.5, args.aggregate or "mean"

return gnn.model {
  gnn.scale_features(args.scale),
  gnn.dropout(dropout), gnn.sage { hidden, aggregate = aggregate }, gnn.relu,
  gnn.dropout(dropout), gnn.sage { gnn.classes, aggregate = aggregate },
  train = {
    epochs = args.epochs or 200,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
