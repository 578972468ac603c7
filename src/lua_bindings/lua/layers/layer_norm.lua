-- Layer normalization, as torch.nn.LayerNorm. With `mode = "graph"`, it is PyG's LayerNorm, called with `batch`.
-- Output: x[i], normalized along its last axis, or over all the numbers of its graph
-- Parameters: `weight`, `bias`
local layer = require "language.layer"
local options = require "util.options"

return layer.define("layer_norm", {
  eps = options.positive(1e-5),
  affine = options.boolean(true),
  mode = options.one_of("node", { "node", "graph" }),
  on_types = "each",
}, function(p, g, x, o)
  local function mean(rows) return o.mode == "graph" and g:unpool(g:pool(rows:mean(), "mean")) or rows:mean() end
  local centred = x - mean(x)
  local scaled = centred / (mean(centred ^ 2) + o.eps):sqrt()
  if not o.affine then return scaled end
  return scaled * p:weight("weight", { x.width }, "ones") + p:weight("bias", { x.width }, "zeros")
end)
