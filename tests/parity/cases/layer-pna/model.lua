return gnn.model {
  gnn.linear(12),
  gnn.pna { 12, towers = 2, divide_input = true, edge_features = true,
    aggregators = { "sum", "max", "var" }, scalers = { "linear", "attenuation" } },
  gnn.tanh,
  gnn.linear(gnn.classes),
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
