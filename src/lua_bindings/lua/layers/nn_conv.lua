-- Gilmer and others' edge network, as PyG's NNConv.
-- Output: W x[i] + b + the aggregate over j → i of x[j] M. The network makes the matrix M of the edge's features, so
--   its width is the input's times the layer's.
-- Parameters: `nn.*`, `lin.weight`, `bias`
local errors = require "util.errors"
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("nn_conv", {
  options.width(),
  layer.rule(nil, "gnn.nn_conv"),
  aggregate = options.aggregate "sum",
  root_weight = options.boolean(true),
  bias = options.boolean(true),
}, function(p, g, x, o, third)
  local matrix = p:call("nn", o[2], g, g:edge_features())
  if matrix.width ~= x.width * o[1] then
    errors.fail("its network must give %d x %d = %d numbers, not %d", x.width, o[1], x.width * o[1], matrix.width)
  end
  local out = g[o.aggregate](g, g:src(x):matmul(matrix:reshape { x.width, o[1] }))
  if o.root_weight then out = out + formulas.linear(p, "lin.", formulas.receivers(g, x, third), o[1], false) end
  return formulas.add_bias(p, out, o.bias)
end)
