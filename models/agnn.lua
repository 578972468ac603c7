-- Thekumparampil and others, "Attention-based Graph Neural Network for Semi-supervised Learning" (2018), with the
-- paper's width and optimizer. It has two attention layers, the first with a fixed beta.
local args = gnn.args
local hidden, dropout = args.hidden or 16, args.dropout or 0.5

return gnn.model {
  gnn.scale_features(args.scale),
  gnn.dropout(dropout), gnn.linear(hidden), gnn.relu,
  gnn.agnn { train_beta = false }, gnn.agnn {},
  gnn.dropout(dropout), gnn.linear(gnn.classes),
  train = {
    epochs = args.epochs or 1000,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
