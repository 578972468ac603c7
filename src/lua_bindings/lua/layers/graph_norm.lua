-- Cai and others' graph normalization, as PyG's GraphNorm.
-- Output: Each column, less a learned share of its mean in the graph of node i, and over the deviation that is left
-- Parameters: `weight`, `bias`, `mean_scale`
local layer = require "language.layer"
local options = require "util.options"

return layer.define("graph_norm", { eps = options.positive(1e-5), on_types = "each" }, function(p, g, x, o)
  local shape = { x.width }
  local centred = x - g:unpool(g:pool(x, "mean") * p:weight("mean_scale", shape, "ones"))
  local scale = p:weight("weight", shape, "ones") / (g:pool(centred ^ 2, "mean") + o.eps):sqrt()
  return centred * g:unpool(scale) + p:weight("bias", shape, "zeros")
end)
