-- Chen and others, "Simple and Deep Graph Convolutional Networks" (2020), with the paper's settings for Cora, except
-- that one weight decay serves every layer.
local args = gnn.args
local hidden, depth, dropout = args.hidden or 64, args.layers or 64, args.dropout or 0.6

local convolutions = {}
for i = 1, depth do convolutions[i] = gnn.gcnii { alpha = args.alpha or 0.1, theta = args.theta or 0.5, depth = i } end

local function deep(g, first)
  local x = first
  for _, convolution in ipairs(convolutions) do x = convolution(g, x:dropout(dropout), first):relu() end
  return x
end

return gnn.model {
  gnn.scale_features(args.scale),
  gnn.dropout(dropout), gnn.linear(hidden), gnn.relu,
  deep,
  gnn.dropout(dropout), gnn.linear(gnn.classes),
  train = {
    epochs = args.epochs or 1500, patience = 100, select = "loss",
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
