-- Brody and others, "How Attentive are Graph Attention Networks?" (2022), with GAT's settings for Cora.
local args = gnn.args
local hidden, heads, dropout = args.hidden or 8, args.heads or 8, args.dropout or 0.6

return gnn.model {
  gnn.scale_features(args.scale),
  gnn.dropout(dropout), gnn.gatv2 { hidden, heads = heads, dropout = dropout }, gnn.elu,
  gnn.dropout(dropout), gnn.gatv2 { gnn.classes, dropout = dropout },
  train = {
    epochs = args.epochs or 1000, patience = 100, select = "loss",
    optimizer = gnn.adam { lr = args.lr or 0.005, weight_decay = args.weight_decay or 5e-4 },
  },
}
