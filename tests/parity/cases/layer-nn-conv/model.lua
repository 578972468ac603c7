return gnn.model {
  gnn.linear(12),
  gnn.nn_conv { 3, gnn.linear(36), aggregate = "mean" },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
