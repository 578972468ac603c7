-- Li and others' generalized convolution of DeeperGCN, as PyG's GENConv.
-- Output: A perceptron with batch norm, of x[i] + the aggregate over j → i of m = relu(x[j] + e) + eps. `"softmax"` is
--   the sum of softmax(t m) m, in each column. e is 0 without `edge_features`. An x or e of another width first goes
--   through a linear layer.
-- Parameters: `mlp.K.*`, `lin_src.*`, `lin_dst.*`, `lin_edge.*`, `aggr_module.t`
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("gen", {
  options.width(),
  aggregate = options.one_of("softmax", { "softmax", "sum", "mean", "max", "min" }),
  t = options.real(1),
  learn_t = options.boolean(false),
  eps = options.not_negative(1e-7),
  layers = options.integer(2, 1, native.limits.hops),
  expansion = options.integer(2, 1, 64),
  edge_features = options.boolean(false),
  bias = options.boolean(false),
}, function(p, g, x, o, third)
  local function fit(name, rows) return rows.width == o[1] and rows or formulas.linear(p, name, rows, o[1], o.bias) end
  local sent = g:src(fit("lin_src.", x))
  if o.edge_features then sent = sent + fit("lin_edge.", g:edge_features()) end
  sent = sent:relu() + o.eps
  local t = o.learn_t and p:weight("aggr_module.t", { 1 }, o.t) or o.t
  local out = o.aggregate == "softmax" and g:sum(g:softmax(sent * t) * sent) or g[o.aggregate](g, sent)
  out = out + fit("lin_dst.", formulas.receivers(g, x, third))
  for i = 0, o.layers - 2 do
    out = formulas.linear(p, ("mlp.%d."):format(4 * i), out, o[1] * o.expansion, o.bias)
    out = formulas.batch_norm(p, ("mlp.%d."):format(4 * i + 1), out, g.training, formulas.BATCH_NORM_DEFAULTS):relu()
  end
  return formulas.linear(p, ("mlp.%d."):format(4 * o.layers - 4), out, o[1], o.bias)
end)
