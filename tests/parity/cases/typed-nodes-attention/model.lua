return gnn.model {
  gnn.per_relation { gnn.gat { 4, heads = 3 }, aggregate = "mean" },
  gnn.relu,
  gnn.per_relation { gnn.gatv2 { 2, heads = 3 }, aggregate = "min" },
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
