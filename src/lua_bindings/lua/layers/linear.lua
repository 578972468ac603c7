local formulas = require "layers.formulas"
local layer = require "layer"
local options = require "options"

return layer.define("linear", {
  options.width(),
  bias = options.boolean(true),
  on_types = "each",
}, function(p, _, x, o)
  return formulas.linear(p, "", x, o[1], o.bias)
end)
