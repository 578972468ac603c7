return gnn.model {
  gnn.linear(12),
  gnn.attention_pool { gnn.linear(1), values = gnn.linear(5) },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
