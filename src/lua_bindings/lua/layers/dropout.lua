-- Dropout, at the given rate.
-- Output: In training, elements are set to 0 at random and the others are rescaled. In evaluation, it is x[i].
local layer = require "language.layer"
local options = require "util.options"

return layer.define("dropout", { options.fraction(0.5), on_types = "each" }, function(_, _, x, o)
  return x:dropout(o[1])
end)
