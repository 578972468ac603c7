-- Xu and others, "Representation Learning on Graphs with Jumping Knowledge Networks" (2018), with the paper's settings
-- for citation graphs. mode=max takes the maximum of the layers' outputs.
local hidden, dropout = gnn.args.hidden or 32, gnn.args.dropout or 0.5

local layers = { mode = gnn.args.mode or "cat" }
for i = 1, gnn.args.layers or 6 do layers[i] = gnn.sequential { gnn.dropout(dropout), gnn.gcn(hidden), gnn.relu } end

return gnn.model {
  gnn.jumping_knowledge(layers), gnn.dropout(dropout), gnn.linear(gnn.classes),
  train = { epochs = 200, optimizer = gnn.adam { lr = gnn.args.lr or 0.005, weight_decay = 5e-4 } },
}
