-- Schlichtkrull and others, "Modeling Relational Data with Graph Convolutional Networks" (2018), with the paper's
-- settings for classifying entities. It needs edge_type. With embed=true, nodes start from an embedding of their own.
local args = gnn.args
local hidden, bases = args.hidden or 16, args.bases

return gnn.model {
  gnn.sequential { args.embed and gnn.embedding(hidden) or nil },
  gnn.rgcn { hidden, bases = bases }, gnn.relu,
  gnn.rgcn { gnn.classes, bases = bases },
  train = {
    epochs = args.epochs or 50,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
