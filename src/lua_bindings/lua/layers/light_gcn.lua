-- He and others' LightGCN, as PyG's LGConv.
-- Output: (A x)[i], where A is the matrix of `gnn.gcn` without added self-loops, or the edge weights as they are
--   without `normalize`
local layer = require "language.layer"
local options = require "util.options"

return layer.define("light_gcn", { normalize = options.boolean(true) }, function(_, g, x, o)
  local norm = not o.normalize and "none" or g.senders == g.receivers and "sym" or "both"
  return g:sum(g:norm(norm) * g:src(x))
end)
