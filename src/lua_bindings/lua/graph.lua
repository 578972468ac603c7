-- The graph as a layer sees it: what carries rows between nodes, edges and graphs.
local handle = require "handle"
local native = require "native"
local options = require "options"
local tensor = require "tensor"
local trace = require "trace"

local class = handle("a graph", "g")

---@class Graph
---@field training boolean
---@field weighted boolean whether any edge's weight may differ from 1
local Graph = class.methods

local graph = { NORMS = { "sym", "both", "right", "left", "none" } }

---@param loop_weight number? of the self-loops that it adds
---@return Graph
function graph.new(loop_weight)
  return class.new { loop_weight = loop_weight }
end

---@param g any
---@return boolean
function graph.is(g)
  return class.state(g) ~= nil
end

---@param g Graph
---@return number?
local function loops_of(g)
  return class.state(g).loop_weight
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
  return loops_of(self) and self or graph.new(weight)
end

---@param x Tensor
---@return Tensor
function Graph:src(x)
  return tensor.new(trace.session():gather("g:src", tensor.value(x, "g:src"), true, loops_of(self)))
end

---@param x Tensor
---@return Tensor
function Graph:dst(x)
  return tensor.new(trace.session():gather("g:dst", tensor.value(x, "g:dst"), false, loops_of(self)))
end

---@param g Graph
---@param method string
---@param messages Tensor
---@param reducer Reducer
---@return Tensor
local function reduce(g, method, messages, reducer)
  return tensor.new(trace.session():reduce(method, tensor.value(messages, method), reducer, loops_of(g)))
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

---@return Tensor
function Graph:degree()
  return tensor.new(trace.session():graph_input("degree", loops_of(self)))
end

---@param kind string?
---@return Tensor
function Graph:norm(kind)
  kind = options.value("g:norm", 1, kind, options.one_of("sym", graph.NORMS))
  return tensor.new(trace.session():graph_input(kind, loops_of(self)))
end

---@return Tensor
function Graph:weights() return self:norm "none" end

---@param x Tensor
---@param aggregate string?
---@return Tensor
function Graph:pool(x, aggregate) -- luacheck: no self
  aggregate = options.value("g:pool", 1, aggregate, options.aggregate "sum")
  local session, reducer = trace.session(), aggregate == "mean" and "sum" or aggregate
  local pooled = tensor.new(session:pool("pooling", tensor.value(x, "g:pool"), reducer))
  return aggregate == "mean" and pooled / tensor.new(session:graph_sizes()):clamp_min(1) or pooled
end

return graph
