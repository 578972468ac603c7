-- Link prediction with the GCN encoder of Kipf and Welling's "Variational Graph Auto-Encoders" (2016). The edges are
-- split 85/5/10, and a batch's own links carry no messages while they are scored.
local args = gnn.args
local hidden = args.hidden or 128

return gnn.model {
  gnn.gcn(hidden), gnn.relu, gnn.dropout(args.dropout or 0), gnn.gcn(hidden // 2),
  gnn.link(args.decoder or "dot"),
  train = {
    task = "link",
    link = { val = 0.05, test = 0.1, negatives = args.negatives or 1, whole_graph = not args.batch_size and "auto" },
    metric = args.metric or "roc_auc",
    epochs = args.epochs or 30,
    batch_size = args.batch_size or 512,
    optimizer = gnn.adam { lr = args.lr or 0.005, weight_decay = args.weight_decay or 0 },
  },
}
