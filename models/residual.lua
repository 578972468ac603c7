-- Luo and others, "Classic GNNs are Strong Baselines" (2024): convolutions with skip connections and batch norm.
-- It suits graphs whose neighbours often differ in class. The defaults are the paper's for the squirrel graph.
local args = gnn.args
local hidden, depth, dropout = args.hidden or 256, args.layers or 4, args.dropout or 0.7
local convolution = ({ gcn = gnn.gcn, gat = gnn.gat, sage = gnn.sage })[args.conv or "gcn"]
  or error "conv must be gcn, gat or sage"

local function block()
  local convolve, skip = convolution { hidden }, gnn.linear { hidden }
  return gnn.sequential {
    function(g, x) return convolve(g, x) + skip(g, x) end, gnn.batch_norm(), gnn.relu, gnn.dropout(dropout),
  }
end

local blocks = {}
for i = 1, depth do blocks[i] = block() end

return gnn.model {
  gnn.sequential(blocks), gnn.linear { gnn.classes },
  train = {
    metric = args.metric, epochs = args.epochs or 500,
    optimizer = gnn.adam { lr = args.lr or 0.01, weight_decay = args.weight_decay or 5e-4 },
  },
}
