-- Divides each row by its norm.
-- Output: x[i] over the sum of its absolute values for `"l1"`, or over its length for `"l2"`. A row of zeros stays as
--   it is.
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

local norm = options.required(options.one_of(nil, { "l1", "l2" }), "a norm")

return layer.define("normalize", { norm, on_types = "each" }, function(_, _, x, o)
  return formulas.normalize(x, o[1])
end)
