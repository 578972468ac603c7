-- One layer after another.
-- Output: The last layer's
-- Parameters: Those of the layers
-- List: layer gnn.Layer
local layer = require "language.layer"
local scope = require "language.scope"

return layer.define("sequential", { on_types = "together" }, function(p, g, x, o, ...)
  return layer.chain(scope.state(p).prefix, o, g, x, ...)
end, layer.list)
