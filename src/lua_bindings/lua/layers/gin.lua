-- Xu and others' graph isomorphism layer, as PyG's GINConv.
-- Output: network((1 + eps) x[i] + aggregate over j → i of x[j])
-- Parameters: `eps`, `nn.*`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("gin", {
  layer.rule(nil, "gnn.gin"),
  eps = options.real(0),
  train_eps = options.boolean(false),
  aggregate = options.aggregate "sum",
}, function(p, g, x, o, third)
  local eps = o.train_eps and p:weight("eps", { 1 }, o.eps) or p:buffer("eps", { 1 }, o.eps)
  return p:call("nn", o[1], g, g[o.aggregate](g, g:src(x)) + formulas.receivers(g, x, third) * (eps + 1))
end)
