-- Li and others, "DeeperGCN: All You Need to Train Deeper GCNs" (2020): residual blocks that normalize and activate
-- before they convolve.
local args = gnn.args
local hidden, depth, dropout = args.hidden or 64, args.layers or 4, args.dropout or 0.5

local residual = gnn.layer(function(p, g, x, options) return x + p:call("block", options[1], g, x) end)

local blocks = {}
for i = 1, depth do
  blocks[i] = residual { gnn.sequential { gnn.layer_norm {}, gnn.relu, gnn.dropout(dropout), gnn.gcn(hidden) } }
end

return gnn.model {
  gnn.dropout(dropout), gnn.linear(hidden), gnn.sequential(blocks),
  gnn.layer_norm {}, gnn.relu, gnn.dropout(dropout), gnn.linear(gnn.classes),
  train = {
    epochs = args.epochs or 200,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
