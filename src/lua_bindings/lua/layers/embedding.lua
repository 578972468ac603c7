-- A learned row for each node, as torch.nn.Embedding on the node ids.
-- Output: The row of node i, so the dataset needs no features. With `keep_features`, nodes that have features keep
--   them instead.
-- Parameters: `weight`
local layer = require "language.layer"
local options = require "util.options"
local tensor = require "language.tensor"

return layer.define("embedding", {
  options.width(),
  std = options.positive(1),
  keep_features = options.boolean(false),
  on_types = "all",
}, function(p, g, x, o)
  if o.keep_features and not tensor.is_absent(x) then return x end
  return g:node_rows(p:weight("weight", { math.max(g.nodes, 1), o[1] }, { normal = o.std }))
end)
