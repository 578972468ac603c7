return gnn.model {
  gnn.linear(12),
  gnn.graph_norm(),
  gnn.tanh,
  gnn.pool "mean",
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
