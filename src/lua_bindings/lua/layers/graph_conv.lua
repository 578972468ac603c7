-- Morris and others' graph convolution, as PyG's GraphConv.
-- Output: W_rel (aggregate over j → i of w x[j]) + b + W_root x[i], where w is the edge weight
-- Parameters: `lin_rel.*`, `lin_root.weight`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("graph_conv", {
  options.width(),
  aggregate = options.aggregate "sum",
  bias = options.boolean(true),
}, function(p, g, x, o, third)
  return formulas.linear(p, "lin_rel.", formulas.weighted(g, o.aggregate, x), o[1], o.bias)
    + formulas.linear(p, "lin_root.", formulas.receivers(g, x, third), o[1], false)
end)
