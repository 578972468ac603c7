-- Shi and others' graph transformer, as PyG's TransformerConv.
-- Output: W x[i] + in each head, the sum over j → i of softmax(q[i] · (k[j] + e) / √width) (v[j] + e). e is a linear
--   layer of the edge's features, or 0 without `edge_features`. With `beta`, a learned gate mixes the two terms.
-- Parameters: `lin_query.*`, `lin_key.*`, `lin_value.*`, `lin_edge.weight`, `lin_skip.*`, `lin_beta.weight`
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("transformer", {
  options.width(),
  heads = options.integer(1, 1, native.limits.heads),
  concat = options.boolean(true),
  beta = options.boolean(false),
  dropout = options.fraction(0),
  edge_features = options.boolean(false),
  root_weight = options.boolean(true),
  bias = options.boolean(true),
}, function(p, g, x, o, third)
  local function project(name, rows, has_bias)
    return formulas.linear(p, name, rows, o.heads * o[1], has_bias):heads(o.heads)
  end
  local own = formulas.receivers(g, x, third)
  local queries = g:dst(project("lin_query.", own, o.bias) / math.sqrt(o[1]))
  local keys, values = g:src(project("lin_key.", x, o.bias)), g:src(project("lin_value.", x, o.bias))
  if o.edge_features then
    local e = project("lin_edge.", g:edge_features(), false)
    keys, values = keys + e, values + e
  end
  local heads = g:sum(g:softmax(queries:dot(keys)):dropout(o.dropout) * values)
  local out = o.concat and heads:flatten() or heads:mean_heads()
  if not o.root_weight then return out end
  local skip = formulas.linear(p, "lin_skip.", own, out.width, o.bias)
  if not o.beta then return out + skip end
  return out + formulas.linear(p, "lin_beta.", out:concat(skip, out - skip), 1, false):sigmoid() * (skip - out)
end)
