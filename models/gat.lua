-- Veličković and others, "Graph Attention Networks" (2018), with the paper's settings for Cora.
local hidden, heads, dropout = gnn.args.hidden or 8, gnn.args.heads or 8, gnn.args.dropout or 0.6

return gnn.model {
  gnn.normalize "l1",
  gnn.dropout(dropout), gnn.gat { hidden, heads = heads, dropout = dropout }, gnn.elu,
  gnn.dropout(dropout), gnn.gat { gnn.classes, dropout = dropout },
  train = { epochs = 1000, patience = 100, select = "loss",
    optimizer = gnn.adam { lr = gnn.args.lr or 0.005, weight_decay = 5e-4 } },
}
