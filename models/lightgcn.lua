-- A recommender: He and others' "LightGCN" (2020). Each user and item has an embedding, which is averaged with its
-- neighbours' up to a few hops away. Run it with --bipartite. It ignores weights, such as ratings or counts.
local args = gnn.args
local layers, penalty = args.layers or 3, args.penalty or 1e-4

local light_gcn = gnn.layer(function(p, g, x)
  local links, candidates = g:links():with_weights(1), g:pairs()
  local back, is_one_kind = links:reverse(), links.senders == links.receivers
  local own_users, own_items = x, x
  if links.senders then own_users, own_items = x[links.senders], x[links.receivers] end

  local of_users, of_items = back:degree(), links:degree()
  if is_one_kind then of_users, of_items = of_users + of_items, of_users + of_items end
  local norm = (links:src(of_users) * links:dst(of_items)) ^ -0.5

  local users, items = own_users, own_items
  local all_users, all_items = users, items
  for _ = 1, layers do
    users, items = back:sum(norm * back:src(items)), links:sum(norm * links:src(users))
    if is_one_kind then users, items = users + items, users + items end
    all_users, all_items = all_users + users, all_items + items
  end
  local score = candidates:dst(all_items / (layers + 1)):dot(candidates:src(all_users / (layers + 1)))
  local sizes = candidates:src((own_users ^ 2):sum()) + candidates:dst((own_items ^ 2):sum())
  p:add_loss(penalty * sizes:mean_rows())
  return score
end)

return gnn.model {
  gnn.embedding { args.hidden or 64, std = 0.1 },
  light_gcn(),
  train = {
    task = "link",
    link = { val = args.val or 0.05, test = args.test or 0.1, time = args.time, relation = args.relation,
      whole_graph = true },
    loss = "bpr",
    metric = args.metric or "recall@20",
    epochs = args.epochs or 1000,
    eval_every = 10,
    patience = args.patience or 200,
    batch_size = args.batch_size,
    optimizer = gnn.adam { lr = args.lr or 0.005, weight_decay = args.weight_decay or 0 },
  },
}
