-- A dense layer, as torch.nn.Linear.
-- Output: W x[i] + b
-- Parameters: `weight`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("linear", {
  options.width(),
  bias = options.boolean(true),
  on_types = "each",
}, function(p, _, x, o)
  return formulas.linear(p, "", x, o[1], o.bias)
end)
