-- Gives each node type a layer with weights of its own, as PyG's to_hetero does.
-- Output: The layer of the [type](typed-graphs.md#models) of node i. `types` gives other layers by name.
-- Parameters: Those of the layers
local errors = require "util.errors"
local layer = require "language.layer"
local schema = require "language.schema"
local typed = require "language.typed"

return layer.define("per_type", {
  layer.optional_rule "gnn.per_type",
  types = layer.table_rule "gnn.per_type",
  on_types = "together",
}, function(p, g, x, o)
  if not typed.is(x) then errors.fail("it needs a table of node types, not %s", errors.show(x)) end
  for _, name in ipairs(errors.sorted_names(o.types)) do schema.node_type(name) end
  return typed.map(x, function(rows, name)
    local own = o.types[name] or o[1]
    return own and layer.call_copy(p, name, own, g:type(name), rows) or rows
  end)
end)
