-- What a graph has on its edges, where a script has given it other weights or features, or has dropped some edges.
local errors = require "util.errors"
local native = require "native"
local tensor = require "language.tensor"
local trace = require "language.trace"

---Which of the dataset's edges a graph has, and what it has on them.
---@class Edges
---@field loop_weight number? of the self-loops that it adds
---@field relation integer? the only edge type that it keeps
---@field node_type NodeType? in place of any edges
---@field complete_type integer? the node type whose pairs it has, in place of the dataset's edges
---@field is_reversed boolean? so that each edge runs from its receiver
---@field is_pairs boolean? those to be scored, between the relation's types
---@field weights { on: Edges, values: Tensor|number }? and the graph that they were given to
---@field features Tensor?
---@field drop Drop? the last of them
---@field facts DatasetFacts? for a graph that is only looked at

---@class Drop
---@field on Edges the graph that it was made on
---@field rate number
---@field kept table<integer, Tensor> of each relation of a typed graph, and otherwise at 0

local edges = {}

---@param own Edges
---@param changes table
---@return Edges
function edges.with(own, changes)
  for key, value in pairs(own) do
    if changes[key] == nil and key ~= "facts" then changes[key] = value end
  end
  return changes
end

---@param own Edges
---@return Tensor
function edges.loops(own)
  return tensor.new(trace.program():loops(own))
end

---The edge rows of a graph that `own` is made from, as those of `own`.
---@param own Edges
---@param x Tensor
---@param owner string
---@return Tensor
function edges.carry(own, x, owner)
  return tensor.like(x, trace.program():edge_rows(tensor.value(x, owner), own))
end

---Also returns where the self-loops of `own` stand in for an edge that is gone, if they were added after the drop.
---@param own Edges
---@param drop Drop
---@return Tensor kept
---@return Tensor? replaced
local function kept_by(own, drop)
  local on, key = drop.on, native.dataset.is_typed and own.relation or 0
  if native.dataset.is_typed and not on.complete_type then
    on = { relation = own.relation, loop_weight = on.loop_weight and own.loop_weight }
  end
  local program = trace.program()
  if not drop.kept[key] then
    local ones = tensor.value(edges.loops(on):fill(1), "g:drop_edges")
    local drawn = drop.rate < 1 and tensor.new(program:apply("dropout", ones, nil, drop.rate))
    drop.kept[key] = drawn and drawn:greater(0) or edges.loops(on):fill(0)
  end
  local kept = edges.carry(own, drop.kept[key], "g:drop_edges")
  if not own.loop_weight or on.loop_weight then return kept end
  return kept:maximum(edges.loops(own)), edges.loops(own) * (1 - kept)
end

---A self-loop that was dropped and then added again is a new one, with `value` in place of its own row of x.
---@param own Edges
---@param x Tensor
---@param value number
---@return Tensor
function edges.renew_loops(own, x, value)
  local drop = own.drop
  while drop do
    local _, replaced = kept_by(own, drop)
    x, drop = replaced and tensor.where(replaced, value, x) or x, drop.on.drop
  end
  return x
end

---1 for each edge that is left, and 0 for one that was dropped; nil where all are left.
---@param own Edges
---@return Tensor?
function edges.kept(own)
  local drop, kept = own.drop, nil
  while drop do kept, drop = kept and kept * kept_by(own, drop) or kept_by(own, drop), drop.on.drop end
  return kept
end

---Adds a number to the rows of the dropped edges.
---@param own Edges
---@param x Tensor
---@param penalty number
---@return Tensor
function edges.penalize(own, x, penalty)
  local kept = edges.kept(own)
  return kept and x + tensor.where(kept, 0, penalty) or x
end

---@param own Edges
---@param x Tensor
---@return Tensor
local function sum(own, x)
  return tensor.like(x, trace.program():reduce("g:sum", tensor.value(x, "g:sum"), "sum", own))
end

---@param own Edges
---@return Tensor
function edges.degree(own)
  local kept, program = edges.kept(own), trace.program()
  if kept or own.is_reversed then return sum(own, kept or edges.loops(own):fill(1)) end
  local degree = program:graph_input("degree", own)
  if not own.complete_type then return tensor.new(degree) end
  return tensor.new(program:unpool("g:degree", program:graph_sizes(degree), own.complete_type))
end

---A dropped edge's message is still computed, and a count or a sum over the edges that are left may be 0 at its ends.
---Such zeros become ones on the dropped edges, so that a script's formula can divide by them.
---@param own Edges
---@param rows Tensor gathered from the nodes
---@return Tensor
function edges.guard_zeros(own, rows)
  local kept, drop = edges.kept(own) --[[@as Tensor]], own.drop
  while drop do
    for _, drawn in pairs(drop.kept) do
      if trace.program():depends_on(tensor.value(rows, "g:src"), tensor.value(drawn, "g:src")) then
        return tensor.where(rows:abs() + kept, rows, 1)
      end
    end
    drop = drop.on.drop
  end
  return rows
end

---Of dropped edges too. A number stands for the same on every edge.
---@param own Edges
---@return Tensor|number
local function weights_of(own)
  if not own.weights then
    return edges.renew_loops(own, tensor.new(trace.program():graph_input("none", own)), own.loop_weight or 1)
  end
  local on, values = own.weights.on, own.weights.values
  local has_new_loops = own.loop_weight and not on.loop_weight
  if type(values) ~= "number" then
    values = edges.carry(own, values, "g:with_weights")
  elseif values == own.loop_weight then
    return values
  end
  if not has_new_loops then return values end
  local is_old = edges.carry(own, edges.loops({ relation = own.relation }):fill(1), "g:with_weights")
  local weight = own.loop_weight --[[@as number]]
  return edges.renew_loops(own, tensor.where(is_old, values, weight), weight)
end

---A degree of 0 gives 0, and a negative one has no root.
---@param degree Tensor
---@param power number
---@return Tensor
local function inverse(degree, power)
  local is_positive = degree:detach():abs()
  return tensor.where(is_positive, tensor.where(is_positive, degree, 1) ^ -power, 0)
end

---The norms of a reversed graph, in terms of the graph itself.
local REVERSED = { sym = "out", both = "both", left = "right", right = "left", none = "none" }

---@param own Edges
---@param kind string
---@return Tensor
function edges.norm(own, kind)
  local program = trace.program()
  if not own.weights and not own.drop then
    return tensor.new(program:graph_input(own.is_reversed and REVERSED[kind] or kind, own))
  end
  local given, kept = weights_of(own), edges.kept(own)
  local weights = kept and kept * given or type(given) == "number" and edges.loops(own):fill(given) or given
  ---@cast weights Tensor
  local function factor(of_senders, by_outgoing, power)
    local counted = by_outgoing and edges.with(own, { is_reversed = not own.is_reversed }) or own
    local degree = type(given) == "number" and edges.degree(counted) * given or sum(counted, weights)
    local value = tensor.value(inverse(degree, power), "g:norm")
    return tensor.new(program:gather("g:norm", value, of_senders ~= (own.is_reversed or false), own))
  end
  if kind == "none" then return weights end
  if kind == "left" or kind == "right" then return weights * factor(kind == "left", kind == "left", 1) end
  return factor(true, kind == "both", 0.5) * weights * factor(false, false, 0.5)
end

---@param own Edges
---@param x Tensor
---@param owner string
function edges.check_rows(own, x, owner)
  local found = trace.program():edges_of(tensor.value(x, owner))
  if found and found.relation == own.relation and found.loop_weight == own.loop_weight
    and found.complete_type == own.complete_type then return end
  errors.fail("%s takes %s, but got %s", owner, (tostring(edges.loops(own)):gsub(" %a+ width 1$", "")), tostring(x))
end

return edges
