local layer = require "layer"

return layer.define("sequential", {}, function(p, g, x, o)
  for i, item in ipairs(o) do x = p:call(i - 1, item, g, x) end
  return x
end, layer.list)
