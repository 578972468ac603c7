return gnn.model {
  gnn.linear(12),
  gnn.gcn { 12, normalize = false },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
