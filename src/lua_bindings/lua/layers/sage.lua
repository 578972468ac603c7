-- Hamilton and others' GraphSAGE, as PyG's SAGEConv.
-- Output: W_l (aggregate over j → i of x[j]) + b + W_r x[i]
-- Parameters: `lin_l.weight`, `lin_l.bias`, `lin_r.weight`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("sage", {
  options.width(),
  aggregate = options.aggregate "mean",
  root_weight = options.boolean(true),
  normalize = options.boolean(false),
  bias = options.boolean(true),
}, function(p, g, x, o, third)
  local out = formulas.linear(p, "lin_l.", g[o.aggregate](g, g:src(x)), o[1], o.bias)
  if o.root_weight then out = out + formulas.linear(p, "lin_r.", formulas.receivers(g, x, third), o[1], false) end
  return o.normalize and formulas.normalize(out, "l2") or out
end)
