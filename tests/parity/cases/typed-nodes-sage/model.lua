return gnn.model {
  gnn.per_relation { gnn.sage(23), aggregate = "sum" },
  gnn.relu,
  gnn.per_relation { gnn.sage(gnn.classes), aggregate = "max" },
  train = { epochs = 3, optimizer = gnn.sgd { lr = 0.02 } },
}
