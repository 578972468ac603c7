-- Wang and others, "Dynamic Graph CNN for Learning on Point Clouds" (2019): the paper's widths for classification,
-- on a set of graphs whose edges are given, and not found anew in each layer.
local args = gnn.args
local leaky = gnn.leaky_relu(0.2)

local function block(...)
  return gnn.mlp { activation = leaky, plain_last = false, ... }
end

return gnn.model {
  gnn.jumping_knowledge {
    gnn.edge_conv { block(64) }, gnn.edge_conv { block(64) },
    gnn.edge_conv { block(128) }, gnn.edge_conv { block(256) },
  },
  block(1024), gnn.pool "max",
  gnn.mlp { 512, 256, gnn.classes, activation = leaky, dropout = args.dropout or 0.5 },
  train = {
    epochs = args.epochs or 250,
    optimizer = gnn.sgd { lr = args.lr or 0.1, momentum = 0.9, weight_decay = args.weight_decay or 1e-4 },
    schedule = gnn.cosine_decay { final = 0.01 },
  },
}
