return gnn.model {
  gnn.linear(12),
  gnn.gen { 5, learn_t = true, t = 0.5, edge_features = true, layers = 3 },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
