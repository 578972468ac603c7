-- A learned row for each node, in place of its input, as torch.nn.Embedding on the node ids.
local layer = require "layer"
local options = require "options"

return layer.define("embedding", { options.width() }, function(p, g, _, o)
  return g:node_rows(p:weight("weight", { g.nodes, o[1] }, { normal = 1 }))
end)
