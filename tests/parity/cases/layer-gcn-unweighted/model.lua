return gnn.model {
  gnn.linear(12),
  gnn.gcn { 12, edge_weights = "none" },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
