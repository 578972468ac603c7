-- Gasteiger and others' personalized PageRank, as PyG's APPNP.
-- Output: h = (1 - α) A h + α x, repeated `hops` times. A is the matrix of `gnn.gcn`, and the dropout is on its
--   entries.
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("appnp", {
  hops = options.integer(10, 0, native.limits.hops),
  alpha = options.fraction(0.1),
  dropout = options.fraction(0),
  self_loops = options.boolean(true),
}, function(_, g, x, o)
  if o.self_loops then g = g:with_self_loops() end
  local h = x
  for _ = 1, o.hops do h = g:sum(g:norm("sym"):dropout(o.dropout) * g:src(h)) * (1 - o.alpha) + x * o.alpha end
  return h
end)
