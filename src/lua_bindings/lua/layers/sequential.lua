-- One layer after another.
-- Output: The last layer's
-- Parameters: Those of the layers
-- List: layer gnn.Layer
local layer = require "language.layer"

return layer.define("sequential", { on_types = "together" }, function(p, g, x, o, ...)
  for i, item in ipairs(o) do x = i == 1 and p:call(0, item, g, x, ...) or p:call(i - 1, item, g, x) end
  return x
end, layer.list)
