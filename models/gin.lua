-- Xu and others (2019), for classifying graphs: every layer's output is pooled and scored.
local args = gnn.args
local hidden, depth, dropout = args.hidden or 32, args.layers or 4, args.dropout or 0.5

local convolutions, scorers = {}, {}
for i = 1, depth do
  convolutions[i] = gnn.gin { gnn.mlp { hidden, hidden, plain_last = false }, name = "conv" .. i }
end
for i = 0, depth do
  scorers[i] = gnn.linear { gnn.classes, name = "score" .. i }
end

local function score_every_layer(g, x)
  local scores = scorers[0](g, g:pool(x, "sum")):dropout(dropout)
  for i = 1, depth do
    x = convolutions[i](g, x)
    scores = scores + scorers[i](g, g:pool(x, "sum")):dropout(dropout)
  end
  return scores
end

return gnn.model {
  score_every_layer,
  train = {
    epochs = args.epochs or 200,
    batch_size = args.batch_size or 32,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 0 },
    schedule = gnn.step_decay { every = 50, factor = 0.5 },
  },
}
