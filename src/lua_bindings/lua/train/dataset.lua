-- A dataset, as those who train from Lua hold it.
local array = require "train.array"
local context = require "model.context"
local data = require "model.data"
local errors = require "util.errors"
local graph = require "language.graph"
local handle = require "util.handle"
local native = require "native"
local options = require "util.options"
local show = require "util.show"

local class = handle.class("a dataset", "data")

local dataset = {}

---@type fun(source: Source): any
dataset.new = class.new

---@type fun(value: any): Source?
dataset.state = class.state

local RULES = {
  options.text("a dataset's name or path", true),
}
for name, rule in pairs(data.RULES) do RULES[name] = rule end
RULES.features = { expects = data.RULES.features.expects, accepts = RULES[1].accepts }

---@return Source
function dataset.open(...)
  local o = options.check("gnn.dataset", options.of_call("gnn.dataset", ...), RULES)
  return context.source(native.open_dataset(o[1], data.for_native(o)))
end

for _, name in ipairs { "name", "nodes", "edges", "classes", "graphs" } do
  class.fields[name] = function(source) return source.facts[name] end
end

---In a typed graph, of the type that has the targets.
function class.fields.features(source)
  return source.facts.types[source.facts.target_type + 1].features
end

function class.fields.graph(source)
  return graph.new { facts = source.facts }
end

---@param numbers Table
---@return Array|number
local function with_rows(numbers)
  return array.from { table = numbers, shape = { (select(2, numbers:size())) }, batch = "" }
end

function class.fields.x(source)
  if class.fields.features(source) == 0 then errors.fail("%s has no features", source.facts.name) end
  return with_rows(native.dataset_features(data.encoded(source).box))
end

function class.fields.y(source)
  if source.facts.targets == "none" then errors.fail("%s has no targets", source.facts.name) end
  return with_rows(native.dataset_targets(source.box))
end

function class.methods:sample(given) return require("model.subgraphs").sample(class.state(self), given) end

function class.methods:subgraph(nodes) return require("model.subgraphs").induce(class.state(self), nodes) end

function class.methods:edge_ids(senders, receivers, relation)
  return require("model.subgraphs").edge_ids(class.state(self), senders, receivers, relation)
end

function class.meta.__tostring(self)
  local facts = class.state(self).facts
  local parts = { show.count(facts.nodes, "node"), show.count(facts.edges, "edge") }
  if facts.is_set then table.insert(parts, 1, show.count(facts.graphs, "graph")) end
  parts[#parts + 1] = facts.is_typed and ("%s, %s"):format(show.count(#facts.types, "node type"),
    show.count(facts.relations, "relation")) or show.count(self.features, "feature")
  parts[#parts + 1] = facts.targets == "none" and "no targets"
    or facts.targets == "integer" and show.count(facts.classes, "class") or show.count(facts.target_width, "target")
  return ("the dataset %s: %s"):format(facts.name, table.concat(parts, ", "))
end

return dataset
