-- Schlichtkrull and others' relational GCN, as PyG's RGCNConv:
--   out[i] = x[i] W_root + bias + sum over edge types r of (aggregate over r's edges j -> i of x[j]) W_r
-- With bases, each W_r is a mixture of that many shared matrices.
local errors = require "errors"
local layer = require "layer"
local options = require "options"

return layer.define("rgcn", {
  options.width(),
  relations = options.integer(nil, 1),
  bases = options.integer(nil, 1),
  aggregate = options.aggregate "mean",
  root_weight = options.boolean(true),
  bias = options.boolean(true),
}, function(p, g, x, o)
  local relations, inputs = o.relations or g.relations, x.width
  if relations < g.relations then errors.fail("it has %d relations, but the dataset has %d", relations, g.relations) end
  local weights = p:weight("weight", { o.bases or relations, inputs, o[1] })
  if o.bases then
    weights = p:weight("comp", { relations, o.bases }):linear(weights:reshape { o.bases, inputs * o[1] }:transpose())
  end
  local side_by_side = weights:reshape { relations * inputs, o[1] }:transpose()
  local out = o.root_weight and x:linear(p:weight("root", { inputs, o[1] }):transpose()) or nil
  for r = 0, g.relations - 1 do
    local typed = g:relation(r)
    local term = typed[o.aggregate](typed, typed:src(x)):linear(side_by_side:slice(r * inputs, inputs))
    out = out and out + term or term
  end
  ---@cast out Tensor
  return o.bias and out + p:weight("bias", { o[1] }, "zeros") or out
end)
