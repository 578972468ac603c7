-- Matrix factorization: an embedding for each node, and nothing else.
return gnn.model {
  gnn.embedding { 64, std = 0.1 }, gnn.link "dot",
  train = {
    task = "link", link = { val = 0, test = 0 }, loss = "bpr", metric = gnn.args.metric, select = "last",
    eval_every = gnn.args.eval_every, optimizer = gnn.adam(0.01),
  },
}
