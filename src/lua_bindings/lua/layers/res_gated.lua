-- Bresson and Laurent's residual gated convolution, as PyG's ResGatedGraphConv.
-- Output: W x[i] + b + the sum over j → i of sigmoid(key(x[i]) + query(x[j])) value(x[j]). With `edge_features`, those
--   three linear layers also take the edge's.
-- Parameters: `lin_key.*`, `lin_query.*`, `lin_value.*`, `lin_skip.weight`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("res_gated", {
  options.width(),
  edge_features = options.boolean(false),
  root_weight = options.boolean(true),
  bias = options.boolean(true),
}, function(p, g, x, o, third)
  local own = formulas.receivers(g, x, third)
  local function project(name, ends)
    return formulas.linear(p, name, o.edge_features and ends:concat(g:edge_features()) or ends, o[1], true)
  end
  local gate = (project("lin_key.", g:dst(own)) + project("lin_query.", g:src(x))):sigmoid()
  local out = g:sum(gate * project("lin_value.", g:src(x)))
  if o.root_weight then out = out + formulas.linear(p, "lin_skip.", own, o[1], false) end
  return formulas.add_bias(p, out, o.bias)
end)
