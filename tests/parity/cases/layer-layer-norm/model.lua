return gnn.model {
  gnn.linear(12),
  gnn.layer_norm { mode = "graph" },
  gnn.tanh,
  gnn.pool "mean",
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
