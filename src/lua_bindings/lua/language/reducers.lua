-- From edge rows to node rows, over one set of edges or across several relations.
local errors = require "util.errors"
local native = require "native"
local on_edges = require "language.edges"
local schema = require "language.schema"
local tensor = require "language.tensor"
local trace = require "language.trace"

local reducers = {}

---@class Reduced
---@field edges Edges
---@field rows Tensor
---@field extreme Tensor? the reduction, which is infinite where all of a node's edges were dropped
---@field position integer

local degree = on_edges.degree

---Each set of edge rows with its edges, in the order of the relations.
---@param method string
---@param messages any a tensor, or a list of them
---@param own fun(may_be_all: boolean?): Edges those of a single tensor
---@return Reduced[]
local function list_parts(method, messages, own)
  local is_list, parts, whole = type(messages) == "table" and not getmetatable(messages), {}, own(true)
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
    if is_list then edges.is_reversed, edges.drop = whole.is_reversed, whole.drop end
    if edges.drop then on_edges.check_rows(edges, sent, method) end
    parts[i] = { edges = edges, position = i, rows = sent }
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
---@param op Reducer
---@param edges Edges
---@param sent Tensor
---@return Tensor
local function reduce(method, op, edges, sent)
  local kept = on_edges.kept(edges)
  if kept and op == "sum" then sent = sent * kept end
  if kept and op ~= "sum" then sent = on_edges.penalize(edges, sent, op == "max" and -math.huge or math.huge) end
  return tensor.like(sent, trace.program():reduce(method, tensor.value(sent, method), op, edges))
end

---Each set of messages by itself.
---@param method string
---@param op Reducer
---@param messages any
---@param own fun(may_be_all: boolean?): Edges
---@return Reduced[]
local function reduce_each(method, op, messages, own)
  local parts = list_parts(method, messages, own)
  for _, part in ipairs(parts) do
    local rows, may_be_empty = reduce(method, op, part.edges, part.rows), op ~= "sum" and part.edges.drop
    part.extreme, part.rows = rows, may_be_empty and tensor.where(degree(part.edges), rows, 0) or rows
  end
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
  local program, extreme, relation = trace.program(), tensor.value(part.extreme, "g:argmax"), part.edges.relation
  local found = {
    node = tensor.like(part.rows, program:argmax(extreme, true)),
    edge = tensor.like(part.rows, program:argmax(extreme, false)),
  }
  if part.edges.drop then
    for _, key in ipairs { "node", "edge" } do found[key] = tensor.where(degree(part.edges), found[key], -1) end
  end
  if relation then
    found.relation = tensor.where(found.node + 1, relation, -1)
    found.node_type = tensor.where(found.node + 1, schema.ends_of(part.edges).number, -1)
  end
  return found
end

---Ids are held as reals, so those that a real cannot tell apart are refused.
---@param ids table<string, Tensor>
---@param edges Edges
local function refuse_inexact(ids, edges)
  local senders = schema.ends_of(edges).nodes
  if edges.complete_type then
    ids.edge = tensor.absent "the pairs of g:complete() have no ids"
    return
  end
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

---A softmax over each receiver's edges of all the relations. Those of a node are all 0 where all are masked.
---@param scores Tensor[]
---@param own fun(may_be_all: boolean?): Edges
---@return Tensor[]
function reducers.softmax(scores, own)
  local parts, program = list_parts("g:softmax", scores, own), trace.program()
  local function spread(part, x)
    return tensor.like(x, program:gather("g:softmax", tensor.value(x, "g:softmax"), part.edges.is_reversed or false,
      part.edges))
  end
  local top, total, shares = reducers.extreme("max", scores, own):detach():clamp_min(-native.limits.largest), nil, {}
  for _, part in ipairs(parts) do
    part.rows = (on_edges.penalize(part.edges, part.rows, -math.huge) - spread(part, top)):exp()
    local sum = reduce("g:softmax", "sum", part.edges, part.rows)
    total = total and total + sum or sum
  end
  for _, part in ipairs(parts) do shares[part.position] = part.rows / spread(part, total:clamp_min(1)) end
  return shares
end

return reducers
