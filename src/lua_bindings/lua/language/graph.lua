-- The graph as a layer sees it: what carries rows between nodes, edges and graphs.
local errors = require "util.errors"
local handle = require "util.handle"
local native = require "native"
local on_edges = require "language.edges"
local options = require "util.options"
local reducers = require "language.reducers"
local schema = require "language.schema"
local shape = require "language.shape"
local show = require "util.show"
local tensor = require "language.tensor"
local trace = require "language.trace"
local typed = require "language.typed"

local dataset = native.dataset

local class = handle.class("a graph", "g")

---@class Graph
---@field training boolean
---@field nodes integer in the whole dataset
---@field relations integer
---@field types string[]
---@field target_type string? the node type that has the targets
---@field target_relation string? or the relation whose edges have them
---@field name string? of a typed graph's relation
---@field senders string? its node types
---@field receivers string?
---@field weighted boolean whether any edge's weight may differ from 1
local Graph = class.methods

local graph = {
  NORMS = { "sym", "both", "right", "left", "none" },
  arrays_used = {}, ---@type table<string, boolean> of the dataset's optional ones, and `nodes` and `weighted`
}

---@param edges Edges?
---@return Graph
function graph.new(edges)
  return class.new(edges or {})
end

---@param g any
---@return boolean
function graph.is(g)
  return class.state(g) ~= nil
end

---@param g Graph
---@return Edges
local function edges_of(g)
  local edges = class.state(g)
  if edges.is_pairs then errors.fail "pairs are not edges, and have only src, dst and relation_rows" end
  if edges.relation or edges.complete_type or not dataset.is_typed then return edges end
  if edges.node_type then errors.fail("this graph is the node type %s, which has no edges", edges.node_type.name) end
  return errors.fail("%s has node types, so its edges are those of a relation: take g:relation(name), "
    .. "or wrap the layer in gnn.per_relation { ... }", dataset.name)
end

---@param g Graph
---@return NodeType senders
---@return NodeType receivers
function graph.ends(g)
  return schema.ends_of(edges_of(g))
end

---Whose rows its reducers give.
---@param edges Edges
---@return NodeType
local function node_type_of(edges)
  if edges.node_type then return edges.node_type end
  if edges.relation or edges.complete_type or not dataset.is_typed then return (select(2, schema.ends_of(edges))) end
  return errors.fail("%s has node types, so take one with g:type(name)", dataset.name)
end

---@param array "edge_attr"|"edge_type"|"pos"
---@param size integer what the dataset has of it
---@param fault string?
---@param holder string?
---@return integer
local function require_array(array, size, fault, holder)
  graph.arrays_used[holder and holder .. "/" .. array or array] = true
  if size > 0 then return size end
  local lack = ("it has no array %s of %s"):format(array, array == "edge_type" and "whole numbers" or "numbers")
  return errors.fail("%s: %s%s", dataset.name, holder and holder .. ": " or "", fault or lack)
end

function class.meta.__tostring(g)
  local edges = class.state(g)
  local facts = edges.facts or dataset
  if edges.node_type then return ("a graph of the %d %s nodes"):format(edges.node_type.nodes, edges.node_type.name) end
  if edges.complete_type then return "a graph of all pairs of nodes" end
  local loops = edges.loop_weight and ", with a self-loop at each node" or ""
  if edges.relation then return ("a graph of the relation %s%s"):format(g.name or edges.relation, loops) end
  return ("a graph of %s and %s, %s%s"):format(show.count(facts.nodes, "node"),
    show.count(facts.edges, facts.weighted and "weighted edge" or "edge"),
    facts.symmetric and "each with a reverse" or "directed", loops)
end

function class.fields.nodes(edges)
  graph.arrays_used.nodes = true
  return (edges.facts or node_type_of(edges)).nodes
end

function class.fields.relations(edges)
  if edges.is_pairs and not (dataset.has_triples or dataset.is_outline) then
    errors.fail "pairs have relations only under link = { triples = true }"
  elseif edges.is_pairs then
    graph.arrays_used.edge_type = dataset.relations > 0
    return 2 * math.max(dataset.relations, 1)
  end
  return require_array("edge_type", dataset.relations, dataset.edge_type_fault)
end

function class.fields.types()
  local names = {}
  for i, node_type in ipairs(dataset.types) do names[i] = node_type.name end
  return names
end

function class.fields.target_relation()
  return dataset.learnt_examples == "edge" and dataset.edge_sets[dataset.target_set + 1].name or nil
end

function class.fields.target_type()
  return dataset.types[dataset.target_type + 1].name
end

function class.fields.name(edges)
  return edges.relation and schema.edge_set(edges.relation).name
end

function class.fields.senders(edges)
  return edges.relation and schema.ends_of(edges).name
end

function class.fields.receivers(edges)
  return edges.relation and select(2, schema.ends_of(edges)).name
end

function class.fields.training()
  if errors.caller(trace.enter) then trace.active().build.reads_mode = true end
  return trace.active().training
end

function class.fields.weighted(state)
  if (state.loop_weight or 1) ~= 1 then return true end
  if state.weights or state.complete_type then return state.weights ~= nil and state.weights.values ~= 1 end
  -- Built-in layers compute the same either way, but a script may not.
  if not errors.caller(trace.enter) then return dataset.weighted or dataset.may_be_weighted or false end
  graph.arrays_used.weighted = true
  return dataset.weighted
end

---@param weight number?
---@return Graph
function Graph:with_self_loops(weight)
  weight = options.value("with_self_loops", 1, weight, options.real(1))
  local edges = class.state(self)
  if edges.is_pairs then edges_of(self) end
  if edges.loop_weight or edges.complete_type or self.senders ~= self.receivers then return self end
  return graph.new(on_edges.with(edges, { loop_weight = weight }))
end

---Its edge rows are the same ones.
---@return Graph
function Graph:reverse()
  local edges = class.state(self)
  if edges.is_pairs or edges.node_type then edges_of(self) end
  return graph.new(on_edges.with(edges, { is_reversed = not edges.is_reversed }))
end

---@return Graph
function Graph:complete()
  return graph.new { complete_type = node_type_of(class.state(self)).number }
end

---@param weights Tensor|number
---@return Graph
function Graph:with_weights(weights)
  local edges = class.state(self)
  if type(weights) == "number" then
    options.value("g:with_weights", 1, weights, options.not_negative())
  else
    on_edges.check_rows(edges_of(self), weights, "g:with_weights")
    if shape.count(weights.shape) > 1 then
      errors.fail("g:with_weights takes one number for each edge, not the shape %s", shape.text(weights.shape))
    end
    weights = weights:flatten()
  end
  return graph.new(on_edges.with(edges, { weights = { on = edges, values = weights } }))
end

---@param features Tensor
---@return Graph
function Graph:with_edge_features(features)
  on_edges.check_rows(edges_of(self), features, "g:with_edge_features")
  return graph.new(on_edges.with(edges_of(self), { features = features }))
end

---@param rate number?
---@return Graph
function Graph:drop_edges(rate)
  rate = options.value("g:drop_edges", 1, rate, options.fraction(0.5))
  local edges = class.state(self)
  if edges.is_pairs or edges.node_type then edges_of(self) end
  if rate == 0 or not trace.active().training then return self end
  return graph.new(on_edges.with(edges, { drop = { on = edges, rate = rate, kept = {} } }))
end

---@param x Tensor
---@return Tensor
function Graph:edge_rows(x) return on_edges.carry(edges_of(self), x, "g:edge_rows") end

---@return Tensor
function Graph:loops() return on_edges.loops(edges_of(self)) end

---@param what "features"|"edge_features"|"edge_types"|"positions"|"graph_targets"|"edge_targets"
---@return boolean
function Graph:has(what)
  what = options.value("g:has", 1, what, options.required(options.one_of(nil,
    { "features", "edge_features", "edge_types", "positions", "graph_targets", "edge_targets" }), "a part of the data"))
  if what:find "targets" then return dataset.learnt_examples .. "_targets" == what end
  if what == "positions" then return node_type_of(class.state(self)).dimensions > 0 end
  if what == "edge_types" then return dataset.relations > 0 end
  if what == "features" then return node_type_of(class.state(self)).features > 0 end
  local edges = edges_of(self)
  if edges.features or edges.complete_type then return edges.features ~= nil end
  local set = schema.edge_set(edges.relation)
  return set.features > 0 or set.fault ~= nil
end

---@param key integer|string
---@return Graph
function Graph:relation(key)
  local edges = class.state(self)
  if edges.relation then errors.fail "this graph is one relation already" end
  if edges.complete_type then errors.fail "g:complete() has no relations" end
  local relation = graph.new {
    relation = self.relations and schema.relation("g:relation", key), is_reversed = edges.is_reversed,
    weights = edges.weights, features = edges.features, drop = edges.drop,
  }
  return edges.loop_weight and relation:with_self_loops(edges.loop_weight) or relation
end

---@param messages Tensor
---@param weights Tensor
---@return Tensor
function Graph:matmul_by_type(messages, weights)
  local edges, owner = edges_of(self), "g:matmul_by_type"
  if dataset.is_typed or edges.loop_weight or edges.complete_type then
    errors.fail("%s needs a graph whose edges all have an edge_type, without node types or added self-loops", owner)
  end
  on_edges.check_rows(edges, messages, owner)
  local w = tensor.shaped(weights or false, owner)
  if w.has_rows or #w.shape ~= 3 or w.shape[1] < self.relations or w.shape[1] > native.limits.relations
    or w.shape[2] ~= messages.width then
    errors.fail("%s needs a weight of shape { %d, %d, outputs }, not %s", owner, self.relations, messages.width,
      shape.text(w.shape))
  end
  local stacked = tensor.value(weights:reshape { w.shape[1] * w.shape[2], w.shape[3] }, owner)
  return tensor.new(trace.program():apply("matmul_by_type", tensor.plain_value(messages, owner), stacked))
end

---@return Edges
function graph.pairs()
  if not dataset.link_set then errors.fail 'there are pairs to score only under train = { task = "link" }' end
  return { is_pairs = true, relation = dataset.is_typed and dataset.link_set or nil }
end

---@return Graph
function Graph:pairs() -- luacheck: no self
  return graph.new(graph.pairs())
end

---The graph whose edges are the training links.
---@return Graph
function Graph:links()
  local relation = graph.pairs().relation
  return relation and self:relation(relation) or self
end

---@param weight Tensor with a row for each relation, and then for each one's reverse
---@return Tensor
function Graph:relation_rows(weight)
  local edges, owner = class.state(self), "pairs:relation_rows"
  if not edges.is_pairs then errors.fail "relation_rows is for g:pairs(); edges have g:matmul_by_type" end
  local w, count = tensor.shaped(weight or false, owner), self.relations
  if w.has_rows or #w.shape ~= 2 or w.shape[1] ~= count then
    errors.fail("%s needs a weight of shape { pairs.relations, width }, with %d relations, not %s", owner, count,
      shape.text(w.shape))
  end
  local program = trace.program()
  return tensor.new(program:apply("lookup", program:of_pairs("types", edges), tensor.value(weight, owner)))
end

---@param name string
---@return Graph
function Graph:type(name) -- luacheck: no self
  return graph.new { node_type = schema.node_type(name) }
end

---@return Tensor
function Graph:edge_features()
  local edges = edges_of(self)
  if edges.features then return on_edges.carry(edges, edges.features, "g:edge_features") end
  if edges.complete_type then errors.fail "g:complete() has no edge features; g:with_edge_features gives it some" end
  local set = schema.edge_set(edges.relation)
  require_array("edge_attr", set.features, set.fault, set.name)
  return on_edges.renew_loops(edges, tensor.new(trace.program():edge_features(edges)), 0)
end

---@return Tensor
function Graph:positions()
  local own = node_type_of(class.state(self))
  if trace.active().build.is_force_field then
    errors.fail "a force field sees its atoms only through g:vectors(), which its forces and its stress come from"
  end
  if dataset.is_outline then errors.fail "g:positions needs a dataset's pos, which the graph of a context has not" end
  require_array("pos", own.dimensions, own.positions_fault, own.name)
  return tensor.new(trace.program():positions(own.number))
end

---@return Tensor
function Graph:vectors()
  local edges, is_force_field = edges_of(self), trace.active().build.is_force_field
  local function difference()
    local senders, receivers = schema.ends_of(edges)
    return self:src(graph.new({ node_type = senders }):positions())
      - self:dst(graph.new({ node_type = receivers }):positions())
  end
  if not (is_force_field or dataset.is_periodic) then return difference() end
  if edges.complete_type or not (is_force_field or dataset.has_vectors) then
    errors.fail("%s, so only the edges that data = { radius } or { nearest } makes have vectors, and no others",
      is_force_field and "this is a force field" or dataset.name .. " has a periodic cell")
  end
  graph.arrays_used.pos = true
  local vectors = on_edges.carry(edges, tensor.new(trace.program():of_atoms "vectors"), "g:vectors")
  if edges.is_reversed then vectors = -vectors end
  -- The added zeros let a gradient reach the positions.
  return is_force_field and vectors or vectors + (difference() - difference():detach())
end

---@param part "train"
---@return Tensor
function Graph:targets(part) -- luacheck: no self
  if part ~= "train" then
    errors.fail('g:targets takes "train", not %s; a model that read other labels could not be scored on them',
      errors.show(part))
  end
  local build = trace.active().build
  if dataset.is_outline then errors.fail "g:targets needs a dataset's labels, which the graph of a context has not" end
  if dataset.targets == "none" or dataset.link_set then
    errors.fail("g:targets needs the training labels, and %s has none", dataset.name)
  end
  build.reads_targets = true
  return tensor.new(trace.program():examples(build.has_classes() and "training_classes" or "training_targets"))
end

---@param matrix Tensor with a row for each of the dataset's nodes
---@return Tensor
function Graph:node_rows(matrix)
  if not tensor.is(matrix) then errors.fail("g:node_rows needs a weight, not %s", errors.show(matrix)) end
  local value = tensor.value(matrix, "g:node_rows")
  local text, _, rows, _, height = trace.program():describe(value)
  if #matrix.shape > 2 then text = "the shape " .. shape.text(matrix.shape) end
  if rows or height ~= math.max(self.nodes, 1) or #matrix.shape > 2 then
    errors.fail("g:node_rows needs a weight of shape { g.nodes, width }, with %d nodes, not %s", self.nodes, text)
  end
  return tensor.new(trace.program():node_rows(value, node_type_of(class.state(self)).number))
end

---@param g Graph
---@param method "g:src"|"g:dst"
---@param x any a tensor, or a table of node types
---@return Tensor
local function gather(g, method, x)
  local edges, at_sender = class.state(g).is_pairs and class.state(g) or edges_of(g), method == "g:src"
  x = typed.rows_of(x, (select(at_sender and 1 or 2, schema.ends_of(edges))))
  at_sender = at_sender ~= (edges.is_reversed or false)
  if edges.is_pairs and not at_sender then trace.active().embeddings = trace.active().embeddings or x end
  local rows = tensor.like(x, trace.program():gather(method, tensor.value(x, method), at_sender, edges))
  return edges.drop and errors.caller(trace.enter) and on_edges.guard_zeros(edges, rows) or rows
end

---@param x Tensor
---@return Tensor
function Graph:src(x) return gather(self, "g:src", x) end

---@param x Tensor
---@return Tensor
function Graph:dst(x) return gather(self, "g:dst", x) end

---@alias Messages Tensor|Tensor[] edge rows, or those of several relations

---@param g Graph
---@return fun(may_be_all: boolean?): Edges
local function own_edges(g)
  return function(may_be_all) return may_be_all and class.state(g) or edges_of(g) end
end

---@param messages Messages
---@return Tensor
function Graph:sum(messages) return reducers.sum("g:sum", messages, own_edges(self)) end

---@param messages Messages
---@return Tensor
function Graph:mean(messages) return reducers.sum("g:mean", messages, own_edges(self)) end

---@param messages Messages
---@return Tensor
function Graph:max(messages) return reducers.extreme("max", messages, own_edges(self)) end

---@param messages Messages
---@return Tensor
function Graph:min(messages) return reducers.extreme("min", messages, own_edges(self)) end

---@param messages Messages
---@return Argmax
function Graph:argmax(messages) return reducers.argmax("max", messages, own_edges(self)) end

---@param messages Messages
---@return Argmax
function Graph:argmin(messages) return reducers.argmax("min", messages, own_edges(self)) end

---@param g Graph
---@param scores Tensor
---@return Tensor
local function softmax_in_graphs(g, scores)
  local text, _, rows, _, _, number = trace.program():describe(tensor.value(scores, "g:softmax"))
  if rows ~= "nodes" then errors.fail('g:softmax(s, "graph") takes node rows, but got %s', text) end
  local own = graph.new { node_type = dataset.types[number + 1] }
  local powers = (scores - own:unpool(g:pool(scores:detach(), "max"):clamp_min(-native.limits.largest))):exp()
  return powers / own:unpool(g:pool(powers, "sum"):clamp_min(1))
end

---@param scores Tensor|Tensor[]
---@param by "receiver"|"sender"|"graph"|nil
---@return any
function Graph:softmax(scores, by)
  by = options.value("g:softmax", 2, by, options.one_of("receiver", { "receiver", "sender", "graph" }))
  if by == "graph" then return softmax_in_graphs(self, scores) end
  local g = by == "sender" and self:reverse() or self
  if type(scores) == "table" and not getmetatable(scores) then return reducers.softmax(scores, own_edges(g)) end
  local edges = edges_of(g)
  if edges.drop then on_edges.check_rows(edges, scores, "g:softmax") end
  local value = tensor.value(on_edges.penalize(edges, scores, -math.huge), "g:softmax")
  return tensor.like(scores, trace.program():softmax("g:softmax", value, edges.is_reversed or false, edges))
end

---@return Tensor
function Graph:degree()
  return on_edges.degree(edges_of(self))
end

---@param kind string?
---@return Tensor
function Graph:norm(kind)
  kind = options.value("g:norm", 1, kind, options.one_of("sym", graph.NORMS))
  if kind == "sym" and self.senders ~= self.receivers then
    errors.fail('the norm "sym" needs one node type at both ends, unlike %s; a layer with a `norm` takes "both"',
      self.name)
  end
  return on_edges.norm(edges_of(self), kind)
end

---@return Tensor
function Graph:weights() return self:norm "none" end

---@param x Tensor
---@param aggregate string?
---@return Tensor
function Graph:pool(x, aggregate) -- luacheck: no self
  aggregate = options.value("g:pool", 1, aggregate, options.aggregate "sum")
  local program, reducer = trace.program(), aggregate == "mean" and "sum" or aggregate
  local value = tensor.value(x, "g:pool")
  local pooled = tensor.like(x, program:pool("pooling", value, reducer))
  return aggregate == "mean" and pooled / tensor.new(program:graph_sizes(value)):clamp_min(1) or pooled
end

---@param x Tensor
---@return Tensor
function Graph:unpool(x)
  local value = tensor.value(x, "g:unpool")
  return tensor.like(x, trace.program():unpool("g:unpool", value, node_type_of(class.state(self)).number))
end

return graph
