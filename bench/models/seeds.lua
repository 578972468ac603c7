-- Each step fits one node's row to its targets. Adam's eps plays no part, since torch's SparseAdam adds it elsewhere.
return gnn.model {
  gnn.embedding(gnn.classes),
  train = {
    task = "regression", standardize = false, sample = { fanout = {} }, batch_size = 1, select = "last",
    optimizer = gnn.adam { lr = 0.1, eps = 1e-30, sparse = true },
  },
}
