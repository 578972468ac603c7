-- Gives each relation a layer with weights of its own, as PyG's HeteroConv.
-- Output: The aggregate, over the [relations](typed-graphs.md#models) that end at the type of node i, of each one's
--   layer. `relations` gives other layers by name.
-- Parameters: Those of the layers
local errors = require "util.errors"
local graph = require "language.graph"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"
local schema = require "language.schema"
local typed = require "language.typed"

---@param outputs Tensor[]
---@param aggregate string
---@return Tensor
local function combine(outputs, aggregate)
  local total = aggregate == "min" and -outputs[1] or outputs[1]
  for i = 2, #outputs do
    if outputs[i].width ~= total.width then
      errors.fail("relations that end at one type need one output width, not %d and %d", total.width, outputs[i].width)
    end
    if aggregate == "max" or aggregate == "min" then
      total = total:maximum(aggregate == "min" and -outputs[i] or outputs[i])
    else
      total = total + outputs[i]
    end
  end
  return aggregate == "min" and -total or aggregate == "mean" and total / #outputs or total
end

---@param g Graph
---@param o table
---@return table<integer, AnyLayer>
local function layers_by_number(g, o)
  local chosen = {}
  for key, own in pairs(g.relations and o.relations) do
    local r = schema.relation("relations", key)
    if chosen[r] then errors.fail("relations names the relation %d twice", r) end
    chosen[r] = own
  end
  if not o[1] and not next(chosen) then errors.fail "it needs a layer for all relations, or relations = { ... }" end
  return chosen
end

return layer.define("per_relation", {
  layer.optional_rule "gnn.per_relation",
  relations = layer.table_rule "gnn.per_relation",
  aggregate = options.aggregate "sum",
  on_types = "together",
}, function(p, g, x, o)
  local is_typed, chosen, outputs = native.dataset.is_typed, layers_by_number(g, o), {}
  if is_typed and not typed.is(x) then errors.fail("it needs a table of node types, not %s", errors.show(x)) end
  for r = 0, g.relations - 1 do
    local own, relation = chosen[r] or o[1], g:relation(r)
    local senders, receivers = graph.ends(relation)
    if own then
      local key = "convs." .. (is_typed and "<" .. relation.name:gsub("/", "___") .. ">" or r)
      local third = { is_typed and typed.rows_of(x, receivers) or nil }
      outputs[receivers] = outputs[receivers] or {}
      local sent = layer.call_copy(p, key, own, relation, typed.rows_of(x, senders), table.unpack(third))
      table.insert(outputs[receivers], sent)
    end
  end
  if not is_typed then return combine(outputs[native.dataset.types[1]], o.aggregate) end
  return typed.map(x, function(rows, name)
    local received = outputs[schema.node_type(name)]
    return received and combine(received, o.aggregate) or rows
  end)
end)
