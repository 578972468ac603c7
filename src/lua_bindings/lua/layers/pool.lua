local layer = require "layer"
local options = require "options"

return layer.define("pool", { options.aggregate "sum" }, function(_, g, x, o)
  return g:pool(x, o[1])
end)
