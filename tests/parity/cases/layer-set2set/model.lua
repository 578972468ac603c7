return gnn.model {
  gnn.linear(12),
  gnn.set2set { steps = 3 },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
