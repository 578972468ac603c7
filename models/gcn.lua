-- Kipf and Welling (2017), with the paper's settings for Cora, Citeseer and Pubmed.
local args = gnn.args
local hidden, dropout, norm = args.hidden or 16, args.dropout or 0.5, args.norm or "sym"

return gnn.model {
  gnn.scale_features(args.scale),
  gnn.dropout(dropout), gnn.gcn { hidden, norm = norm }, gnn.relu,
  gnn.dropout(dropout), gnn.gcn { gnn.classes, norm = norm },
  train = {
    epochs = args.epochs or 200,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
