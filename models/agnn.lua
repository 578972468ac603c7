-- Thekumparampil and others, "Attention-based Graph Neural Network for Semi-supervised Learning" (2018), with the
-- paper's width and optimizer. It has two attention layers, the first with a fixed beta.
local hidden, dropout = gnn.args.hidden or 16, gnn.args.dropout or 0.5

return gnn.model {
  gnn.normalize "l1",
  gnn.dropout(dropout), gnn.linear(hidden), gnn.relu,
  gnn.agnn { train_beta = false }, gnn.agnn {},
  gnn.dropout(dropout), gnn.linear(gnn.classes),
  train = { epochs = 1000, optimizer = gnn.adam { lr = gnn.args.lr or 0.01, weight_decay = 5e-4 } },
}
