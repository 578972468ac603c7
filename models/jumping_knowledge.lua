-- Xu and others, "Representation Learning on Graphs with Jumping Knowledge Networks" (2018), with the paper's settings
-- for citation graphs. mode=max takes the maximum of the layers' outputs.
local args = gnn.args
local hidden, dropout = args.hidden or 32, args.dropout or 0.5

local layers = { mode = args.mode or "cat" }
for i = 1, args.layers or 6 do layers[i] = gnn.sequential { gnn.dropout(dropout), gnn.gcn(hidden), gnn.relu } end

return gnn.model {
  gnn.jumping_knowledge(layers), gnn.dropout(dropout), gnn.linear(gnn.classes),
  train = {
    epochs = args.epochs or 200,
    optimizer = gnn.adam { lr = args.lr or 0.005, weight_decay = args.weight_decay or 5e-4 },
  },
}
