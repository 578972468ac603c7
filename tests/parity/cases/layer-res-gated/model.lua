return gnn.model {
  gnn.linear(12),
  gnn.res_gated { 12, edge_features = true },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
