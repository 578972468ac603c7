-- The graph as a layer sees it: what carries rows between nodes, edges and graphs.
local errors = require "errors"
local handle = require "handle"
local native = require "native"
local options = require "options"
local shape = require "shape"
local tensor = require "tensor"
local trace = require "trace"

local class = handle("a graph", "g")

---@class Graph
---@field training boolean
---@field nodes integer in the whole dataset
---@field relations integer
---@field weighted boolean whether any edge's weight may differ from 1
local Graph = class.methods

---Which of the dataset's edges a graph has.
---@class Edges
---@field loop_weight number? of the self-loops that it adds
---@field relation integer? the only edge type that it keeps

local graph = {
  NORMS = { "sym", "both", "right", "left", "none" },
  arrays_used = {}, ---@type table<string, boolean> of the dataset's optional ones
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

---@type fun(g: Graph): Edges
local edges_of = class.state

---@param array "edge_attr"|"edge_type"
---@param size integer what the dataset has of it
---@return integer
local function require_array(array, size)
  graph.arrays_used[array] = true
  if size > 0 then return size end
  local lack = ("it has no array %s of %s"):format(array, array == "edge_type" and "whole numbers" or "numbers")
  return errors.fail("%s: %s", native.dataset.name, native.dataset[array .. "_fault"] or lack)
end

function class.fields.nodes()
  return native.dataset.nodes
end

function class.fields.relations()
  return require_array("edge_type", native.dataset.relations)
end

function class.fields.training()
  return trace.active().training
end

function class.fields.weighted(state)
  return native.dataset.weighted or (state.loop_weight or 1) ~= 1
end

---@param weight number?
---@return Graph
function Graph:with_self_loops(weight)
  weight = options.value("with_self_loops", 1, weight, options.real(1))
  local edges = edges_of(self)
  return edges.loop_weight and self or graph.new { loop_weight = weight, relation = edges.relation }
end

---@param number integer
---@return Graph
function Graph:relation(number)
  local rule = options.required(options.integer(nil, 0, self.relations - 1), "an edge type")
  if edges_of(self).relation then errors.fail "this graph is one relation already" end
  return graph.new { loop_weight = edges_of(self).loop_weight, relation = options.value("g:relation", 1, number, rule) }
end

---@return Tensor
function Graph:edge_features()
  require_array("edge_attr", native.dataset.edge_features)
  return tensor.new(trace.session():edge_features(edges_of(self)))
end

---@param matrix Tensor with a row for each of the dataset's nodes
---@return Tensor
function Graph:node_rows(matrix)
  if not tensor.is(matrix) then errors.fail("g:node_rows needs a weight, not %s", errors.show(matrix)) end
  local value = tensor.value(matrix, "g:node_rows")
  local text, _, rows, _, height = trace.session():describe(value)
  if #matrix.shape > 2 then text = "the shape " .. shape.text(matrix.shape) end
  if rows or height ~= self.nodes or #matrix.shape > 2 then
    errors.fail("g:node_rows needs a weight of shape { g.nodes, width }, with %d nodes, not %s", self.nodes, text)
  end
  return tensor.new(trace.session():node_rows(value))
end

---@param x Tensor
---@return Tensor
function Graph:src(x)
  return tensor.like(x, trace.session():gather("g:src", tensor.value(x, "g:src"), true, edges_of(self)))
end

---@param x Tensor
---@return Tensor
function Graph:dst(x)
  return tensor.like(x, trace.session():gather("g:dst", tensor.value(x, "g:dst"), false, edges_of(self)))
end

---@param g Graph
---@param method string
---@param messages Tensor
---@param reducer Reducer
---@return Tensor
local function reduce(g, method, messages, reducer)
  return tensor.like(messages, trace.session():reduce(method, tensor.value(messages, method), reducer, edges_of(g)))
end

---@param messages Tensor
---@return Tensor
function Graph:sum(messages) return reduce(self, "g:sum", messages, "sum") end

---@param messages Tensor
---@return Tensor
function Graph:max(messages) return reduce(self, "g:max", messages, "max") end

---@param messages Tensor
---@return Tensor
function Graph:min(messages) return reduce(self, "g:min", messages, "min") end

---@param messages Tensor
---@return Tensor
function Graph:mean(messages) return reduce(self, "g:mean", messages, "sum") / self:degree():clamp_min(1) end

---@param scores Tensor
---@param by "receiver"|"sender"|nil
---@return Tensor
function Graph:softmax(scores, by)
  by = options.value("g:softmax", 2, by, options.one_of("receiver", { "receiver", "sender" }))
  local value = tensor.value(scores, "g:softmax")
  return tensor.like(scores, trace.session():softmax("g:softmax", value, by == "sender", edges_of(self)))
end

---@return Tensor
function Graph:degree()
  return tensor.new(trace.session():graph_input("degree", edges_of(self)))
end

---@param kind string?
---@return Tensor
function Graph:norm(kind)
  kind = options.value("g:norm", 1, kind, options.one_of("sym", graph.NORMS))
  return tensor.new(trace.session():graph_input(kind, edges_of(self)))
end

---@return Tensor
function Graph:weights() return self:norm "none" end

---@param x Tensor
---@param aggregate string?
---@return Tensor
function Graph:pool(x, aggregate) -- luacheck: no self
  aggregate = options.value("g:pool", 1, aggregate, options.aggregate "sum")
  local session, reducer = trace.session(), aggregate == "mean" and "sum" or aggregate
  local pooled = tensor.like(x, session:pool("pooling", tensor.value(x, "g:pool"), reducer))
  return aggregate == "mean" and pooled / tensor.new(session:graph_sizes()):clamp_min(1) or pooled
end

return graph
