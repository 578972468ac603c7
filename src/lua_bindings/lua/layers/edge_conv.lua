-- Wang and others' edge convolution, as PyG's EdgeConv.
-- Output: The aggregate over j → i of network(x[i] beside x[j] - x[i])
-- Parameters: `nn.*`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("edge_conv", {
  layer.rule(nil, "gnn.edge_conv"),
  aggregate = options.aggregate "max",
}, function(p, g, x, o, third)
  local own = g:dst(formulas.receivers(g, x, third))
  return g[o.aggregate](g, p:call("nn", o[1], g, own:concat(g:src(x) - own)))
end)
