-- Wu and others, "Simplifying Graph Convolutional Networks" (2019), with the paper's settings for Cora.
return gnn.model {
  gnn.normalize "l1",
  gnn.sgc { gnn.classes, hops = gnn.args.hops or 2 },
  train = { epochs = 100, optimizer = gnn.adam { lr = gnn.args.lr or 0.2, weight_decay = gnn.args.decay or 1.3e-5 } },
}
