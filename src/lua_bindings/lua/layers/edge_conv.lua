-- Wang and others' edge convolution, as PyG's EdgeConv:
--   out[i] = aggregate over edges j -> i of network(x[i] beside x[j] - x[i])
local layer = require "layer"
local options = require "options"

return layer.define("edge_conv", {
  layer.rule(nil, "gnn.edge_conv"),
  aggregate = options.aggregate "max",
}, function(p, g, x, o)
  return g[o.aggregate](g, p:call("nn", o[1], g, g:dst(x):concat(g:src(x) - g:dst(x))))
end)
