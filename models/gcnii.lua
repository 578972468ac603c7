-- Chen and others, "Simple and Deep Graph Convolutional Networks" (2020), with the paper's settings for Cora, except
-- that one weight decay serves every layer.
local hidden, depth, dropout = gnn.args.hidden or 64, gnn.args.layers or 64, gnn.args.dropout or 0.6

local convolutions = {}
for i = 1, depth do convolutions[i] = gnn.gcnii { alpha = 0.1, theta = 0.5, depth = i } end

local function deep(g, first)
  local x = first
  for _, convolution in ipairs(convolutions) do x = convolution(g, x:dropout(dropout), first):relu() end
  return x
end

return gnn.model {
  gnn.normalize "l1",
  gnn.dropout(dropout), gnn.linear(hidden), gnn.relu,
  deep,
  gnn.dropout(dropout), gnn.linear(gnn.classes),
  train = { epochs = 1500, patience = 100, select = "loss",
    optimizer = gnn.adam { lr = gnn.args.lr or 0.01, weight_decay = 5e-4 } },
}
