return gnn.model {
  gnn.linear(12),
  gnn.graph_conv { 12, aggregate = "max" },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
