-- Hu and others, "Strategies for Pre-training Graph Neural Networks" (2020): the paper's network for molecules, five
-- layers of width 300, without pre-training. It needs a set of graphs with edge_attr.
local args = gnn.args
local hidden, depth, dropout = args.hidden or 300, args.layers or 5, args.dropout or 0.5

local layers = { gnn.linear(hidden) }
for i = 1, depth do
  layers[#layers + 1] = gnn.gine { gnn.mlp { 2 * hidden, hidden, batch_norm = false } }
  layers[#layers + 1] = gnn.batch_norm()
  if i < depth then layers[#layers + 1] = gnn.relu end
  layers[#layers + 1] = gnn.dropout(dropout)
end

return gnn.model {
  gnn.sequential(layers), gnn.pool "mean", gnn.linear(gnn.classes),
  train = {
    epochs = args.epochs or 100,
    optimizer = gnn.adam { lr = args.lr or 0.001, weight_decay = args.weight_decay or 0 },
  },
}
