-- Layer normalization, as torch.nn.LayerNorm.
-- Output: x[i], normalized along its last axis
-- Parameters: `weight`, `bias`
local layer = require "language.layer"
local options = require "util.options"

return layer.define("layer_norm", {
  eps = options.positive(1e-5),
  affine = options.boolean(true),
  on_types = "each",
}, function(p, _, x, o)
  local centred = x - x:mean()
  local scaled = centred / ((centred ^ 2):mean() + o.eps):sqrt()
  if not o.affine then return scaled end
  return scaled * p:weight("weight", { x.width }, "ones") + p:weight("bias", { x.width }, "zeros")
end)
