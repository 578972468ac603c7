-- Hu and others' GIN with edge features, as PyG's GINEConv with edge_dim.
-- Output: network((1 + eps) x[i] + sum over j → i of relu(x[j] + W e + b)), where e is the edge's features
-- Parameters: `eps`, `lin.*`, `nn.*`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("gine", {
  layer.rule(nil, "gnn.gine"),
  eps = options.real(0),
  train_eps = options.boolean(false),
  project_edges = options.boolean(true),
}, function(p, g, x, o, third)
  local eps = o.train_eps and p:weight("eps", { 1 }, o.eps) or p:buffer("eps", { 1 }, o.eps)
  local edges = g:edge_features()
  if o.project_edges then edges = formulas.linear(p, "lin.", edges, x.width, true) end
  return p:call("nn", o[1], g, g:sum((g:src(x) + edges):relu()) + formulas.receivers(g, x, third) * (eps + 1))
end)
