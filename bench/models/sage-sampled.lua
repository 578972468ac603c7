return gnn.model {
  gnn.sage(256), gnn.relu, gnn.dropout(0.5),
  gnn.sage(256), gnn.relu, gnn.dropout(0.5),
  gnn.sage(gnn.classes),
  train = {
    eval_every = 0, optimizer = gnn.adam { lr = 0.003 },
    sample = { fanout = { 15, 10, 5 }, replace = true }, batch_size = 1024,
  },
}
