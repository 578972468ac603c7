-- Li and others' attention pooling, as PyG's AttentionalAggregation.
-- Output: The sum over the nodes j of graph i of softmax(network(x[j])) x[j]. `values` is a layer that the second x[j]
--   goes through.
-- Parameters: `gate_nn.*`, `nn.*`
local layer = require "language.layer"

return layer.define("attention_pool", {
  layer.rule(nil, "gnn.attention_pool"),
  values = layer.optional_rule "gnn.attention_pool",
}, function(p, g, x, o)
  local shares = g:softmax(p:call("gate_nn", o[1], g, x), "graph")
  return g:pool(shares * (o.values and p:call("nn", o.values, g, x) or x), "sum")
end)
