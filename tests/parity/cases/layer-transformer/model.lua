return gnn.model {
  gnn.linear(12),
  gnn.transformer { 4, heads = 2, edge_features = true },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
