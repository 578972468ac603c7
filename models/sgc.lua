-- Wu and others, "Simplifying Graph Convolutional Networks" (2019), with the paper's settings for Cora.
local args = gnn.args

return gnn.model {
  gnn.scale_features(args.scale),
  gnn.sgc { gnn.classes, hops = args.hops or 2 },
  train = {
    epochs = args.epochs or 100,
    optimizer = gnn.adam { lr = args.lr or 0.2, weight_decay = args.weight_decay or 1.3e-5 },
  },
}
