-- From edge rows to node rows, over one set of edges or across several relations.
local errors = require "util.errors"
local native = require "native"
local schema = require "language.schema"
local tensor = require "language.tensor"
local trace = require "language.trace"

local reducers = {}

---@class Reduced
---@field edges Edges
---@field rows Tensor
---@field position integer

---@param edges Edges
---@return Tensor
local function degree(edges)
  local program = trace.program()
  local received = tensor.new(program:graph_input("degree", edges))
  if not edges.is_reversed then return received end
  local ones = program:gather("g:degree", tensor.value(received * 0 + 1, "g:degree"), false, edges)
  return tensor.new(program:reduce("g:degree", ones, "sum", edges))
end
reducers.degree = degree

---Each set of messages by itself, in the order of the relations.
---@param method string
---@param op Reducer
---@param messages any a tensor, or a list of them
---@param own fun(may_be_all: boolean?): Edges those of a single tensor
---@return Reduced[]
local function reduce_each(method, op, messages, own)
  local is_list, parts = type(messages) == "table" and not getmetatable(messages), {}
  local is_reversed = own(true).is_reversed
  for key in pairs(is_list and messages or {}) do
    if math.type(key) ~= "integer" or key < 1 or key > #messages then
      errors.fail("%s takes edge rows, or a list of those of several relations", method)
    end
  end
  for i = 1, is_list and math.max(1, #messages) or 1 do
    local sent = messages
    if is_list then sent = messages[i] end
    local value = tensor.value(sent, method)
    local edges = not is_list and own() or trace.program():edges_of(value)
      or errors.fail("%s takes edge rows, but item %d is %s", method, i, tostring(sent))
    if is_list then edges.is_reversed = is_reversed end
    if edges.is_reversed and op ~= "sum" then errors.fail("a reversed graph has sum and mean, but no %s", method) end
    local rows = tensor.like(sent, trace.program():reduce(method, value, op, edges))
    parts[i] = { edges = edges, position = i, rows = rows }
    if select(2, schema.ends_of(edges)) ~= select(2, schema.ends_of(parts[1].edges)) then
      errors.fail("%s needs relations that end at one node type, but %s and %s do not", method,
        schema.edge_set(parts[1].edges.relation).name, schema.edge_set(edges.relation).name)
    end
  end
  table.sort(parts, function(a, b)
    if a.edges.relation == b.edges.relation then return a.position < b.position end
    return (a.edges.relation or -1) < (b.edges.relation or -1)
  end)
  return parts
end

---@param method string
---@param messages any
---@param own fun(): Edges
---@return Tensor
function reducers.sum(method, messages, own)
  local total, count
  for _, part in ipairs(reduce_each(method, "sum", messages, own)) do
    total = total and total + part.rows or part.rows
    if method == "g:mean" then count = count and count + degree(part.edges) or degree(part.edges) end
  end
  return count and total / count:clamp_min(1) or total
end

---A relation takes part only at the nodes that it has edges to.
---@param op "max"|"min"
---@param parts Reduced[]
---@return Tensor best
---@return Tensor[] leads for each later part, positive where it takes the lead
local function compete(op, parts)
  local best, leads = parts[1].rows, {}
  if #parts == 1 then return best, leads end
  local had = degree(parts[1].edges)
  if op == "min" then best = -best end
  for i = 2, #parts do
    local has, rival = degree(parts[i].edges), op == "min" and -parts[i].rows or parts[i].rows
    leads[i] = tensor.where(has, tensor.where(had, rival - best, 1), 0)
    best = tensor.where(had, best, rival):maximum(tensor.where(has, rival, best))
    had = had + has
  end
  return op == "min" and 0 - best or best, leads
end

---@param op "max"|"min"
---@param messages any
---@param own fun(): Edges
---@return Tensor
function reducers.extreme(op, messages, own)
  return (compete(op, reduce_each("g:" .. op, op, messages, own)))
end

---@class Argmax
---@field node Tensor
---@field edge Tensor
---@field relation Tensor?
---@field node_type Tensor?

---@param part Reduced
---@return table<string, Tensor>
local function ids_of_argmax(part)
  local program, extreme, relation = trace.program(), tensor.value(part.rows, "g:argmax"), part.edges.relation
  local found = {
    node = tensor.like(part.rows, program:argmax(extreme, true)),
    edge = tensor.like(part.rows, program:argmax(extreme, false)),
  }
  if relation then
    found.relation = tensor.where(found.node + 1, relation, -1)
    found.node_type = tensor.where(found.node + 1, schema.ends(relation).number, -1)
  end
  return found
end

---Ids are held as reals, so those that a real cannot tell apart are refused.
---@param ids table<string, Tensor>
---@param edges Edges
local function refuse_inexact(ids, edges)
  local senders = schema.ends(edges.relation).nodes
  local counts = { node = senders, edge = schema.edge_set(edges.relation).edges + (edges.loop_weight and senders or 0) }
  for key, count in pairs(counts) do
    if count > native.limits.exact_ids then
      ids[key] = tensor.absent(("a float32 cannot hold the ids of %d %ss; use --dtype f64"):format(count, key))
    end
  end
end

---@param op "max"|"min"
---@param messages any
---@param own fun(): Edges
---@return Argmax
function reducers.argmax(op, messages, own)
  local parts = reduce_each("g:arg" .. op, op, messages, own)
  local _, leads = compete(op, parts)
  local ids = ids_of_argmax(parts[1])
  for i = 2, #parts do
    local rivals = ids_of_argmax(parts[i])
    for _, key in ipairs { "node", "edge", "relation", "node_type" } do
      ids[key] = ids[key] and tensor.where(leads[i], rivals[key], ids[key])
    end
  end
  for _, part in ipairs(parts) do refuse_inexact(ids, part.edges) end
  return ids
end

return reducers
