-- Brody and others, "How Attentive are Graph Attention Networks?" (2022), with GAT's settings for Cora.
local hidden, heads, dropout = gnn.args.hidden or 8, gnn.args.heads or 8, gnn.args.dropout or 0.6

return gnn.model {
  gnn.normalize "l1",
  gnn.dropout(dropout), gnn.gatv2 { hidden, heads = heads, dropout = dropout }, gnn.elu,
  gnn.dropout(dropout), gnn.gatv2 { gnn.classes, dropout = dropout },
  train = { epochs = 1000, patience = 100, select = "loss",
    optimizer = gnn.adam { lr = gnn.args.lr or 0.005, weight_decay = 5e-4 } },
}
