-- Kipf and Welling's graph convolution, as PyG's GCNConv.
-- Output: b + aggregate over j → i of norm(j, i) W x[j]
-- Parameters: `lin.weight`, `bias`
local graph = require "language.graph"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("gcn", {
  options.width(),
  norm = options.one_of("sym", graph.NORMS),
  self_loops = options.boolean(true),
  loop_weight = options.real(1),
  aggregate = options.aggregate "sum",
  bias = options.boolean(true),
}, function(p, g, x, o)
  if o.self_loops then g = g:with_self_loops(o.loop_weight) end
  local messages = g:src(x:linear(p:weight("lin.weight", { o[1], x.width })))
  if o.norm ~= "none" or g.weighted then messages = messages * g:norm(o.norm) end
  local out = g[o.aggregate](g, messages)
  return o.bias and out + p:weight("bias", { o[1] }, "zeros") or out
end)
