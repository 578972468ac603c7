-- Kipf and Welling's graph convolution, as PyG's GCNConv.
-- Output: b + aggregate over j → i of norm(j, i) W x[j]. [Norms and self-loops](#norms-and-self-loops) explains the
--   options.
-- Parameters: `lin.weight`, `bias`
local errors = require "util.errors"
local formulas = require "language.formulas"
local graph = require "language.graph"
local layer = require "language.layer"
local options = require "util.options"
local scope = require "language.scope"

return layer.define("gcn", {
  options.width(),
  norm = options.one_of("sym", graph.NORMS),
  normalize = options.boolean(true),
  edge_weights = options.one_of("all", { "all", "messages", "none" }),
  self_loops = options.boolean(true),
  loop_weight = options.real(1),
  aggregate = options.aggregate "sum",
  bias = options.boolean(true),
}, function(p, g, x, o)
  local given = scope.state(p).layer.given
  if not given.edge_weights and g.weighted and formulas.is_loaded(p, "weight") then
    errors.fail('its weights may be DGL\'s, which takes edge weights otherwise than PyG does; set edge_weights = '
      .. '"messages" for DGL\'s GraphConv, "all" for PyG\'s GCNConv, or "none" if the layer was not given them')
  end
  local norm, counted = o.normalize and o.norm or "none", o.edge_weights == "all" and g or g:with_weights(1)
  if o.self_loops and (o.normalize or given.self_loops) then
    g = g:with_self_loops(o.loop_weight)
    counted = o.edge_weights == "messages" and g:with_weights(1) or counted:with_self_loops(o.loop_weight)
  end
  local messages = g:src(x:linear(p:weight("lin.weight", { o[1], x.width })))
  if norm ~= "none" or counted.weighted then messages = messages * counted:norm(norm) end
  if o.edge_weights == "messages" then messages = messages * g:weights() end
  local out = g[o.aggregate](g, messages)
  return formulas.add_bias(p, out, o.bias)
end)
