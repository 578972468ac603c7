return gnn.model {
  gnn.linear(12),
  gnn.gated_graph { 14, steps = 3, aggregate = "mean" },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
