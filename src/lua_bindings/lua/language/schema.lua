-- The dataset's node types and relations, as a script names them.
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"

local dataset = native.dataset

local schema = {}

local types_by_name = {} ---@type table<string, NodeType>
-- A relation also goes by its middle name, unless another has the same.
local relations_by_name = {} ---@type table<string, integer|false>

function schema.index_names()
  types_by_name, relations_by_name = {}, {}
  for _, node_type in ipairs(dataset.is_typed and dataset.types or {}) do types_by_name[node_type.name] = node_type end
  for i, set in ipairs(dataset.is_typed and dataset.edge_sets or {}) do
    local short = set.name:match "/(.*)/"
    relations_by_name[short] = relations_by_name[short] == nil and i - 1
    relations_by_name[set.name] = i - 1
  end
end

---@param name any
---@return NodeType
function schema.node_type(name)
  if not dataset.is_typed then errors.fail("%s has no node types", dataset.name) end
  return types_by_name[name]
    or errors.fail("%s has no node type %s; %s", dataset.name, errors.show(name), errors.suggest(name, types_by_name))
end

---@param owner string
---@param key any its number, or in a typed graph its name
---@return integer
function schema.relation(owner, key)
  if key == nil and dataset.is_typed then
    errors.fail("%s needs a relation, such as %s", owner, dataset.edge_sets[1].name)
  end
  if type(key) ~= "string" or not dataset.is_typed then
    local rule = options.required(options.integer(nil, 0, dataset.relations - 1), "an edge type")
    return options.value(owner, 1, key, rule)
  end
  if relations_by_name[key] == false then
    errors.fail('several relations are called "%s"; name it with its types, as in "sender/%s/receiver"', key, key)
  end
  return relations_by_name[key]
    or errors.fail('%s has no relation "%s"; %s', dataset.name, key, errors.suggest(key, relations_by_name))
end

---The edges that a relation's ids count among.
---@param relation integer?
---@return EdgeSet
function schema.edge_set(relation)
  return dataset.edge_sets[dataset.is_typed and relation + 1 or 1]
end

---@param relation integer?
---@return NodeType senders
---@return NodeType receivers
function schema.ends(relation)
  local set = schema.edge_set(relation)
  return dataset.types[set.senders + 1], dataset.types[set.receivers + 1]
end

---@param edges Edges
---@return NodeType senders
---@return NodeType receivers
function schema.ends_of(edges)
  local alike = edges.complete_type and dataset.types[edges.complete_type + 1]
  if alike then return alike, alike end
  local senders, receivers = schema.ends(edges.relation)
  if edges.is_reversed then return receivers, senders end
  return senders, receivers
end

return schema
