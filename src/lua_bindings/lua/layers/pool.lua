-- Turns node rows into graph rows, as PyG's global pools do.
-- Output: The aggregate over the nodes of graph i
local layer = require "language.layer"
local options = require "util.options"
local typed = require "language.typed"

return layer.define("pool", { options.aggregate "sum", on_types = "together" }, function(_, g, x, o)
  if not typed.is(x) then return g:pool(x, o[1]) end
  local joined ---@type Tensor
  for _, pooled in pairs(typed.map(x, function(rows) return g:pool(rows, o[1]) end)) do
    joined = joined and joined:concat(pooled) or pooled
  end
  return joined
end)
