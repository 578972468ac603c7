local layer = require "language.layer"
local options = require "util.options"

return layer.define("dropout", { options.fraction(0.5), on_types = "each" }, function(_, _, x, o)
  return x:dropout(o[1])
end)
