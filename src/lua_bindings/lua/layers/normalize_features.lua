-- PyG's transform NormalizeFeatures.
-- Output: x[i] less the least number in its graph, and over its sum if that is above 1. For features of 0 and 1,
--   `gnn.normalize "l1"` gives the same, and keeps them sparse.
local layer = require "language.layer"

return layer.needs_no_call(layer.define("normalize_features", { on_types = "each" }, function(_, g, x)
  local shifted = x - g:unpool(g:pool(x:min(), "min"))
  return shifted / shifted:sum():clamp_min(1)
end))
