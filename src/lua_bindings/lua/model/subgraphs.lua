-- A dataset's samples, subgraphs and edge ids, as plain lists.
local context = require "model.context"
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"
local sampling = require "model.sampling"
local schema = require "language.schema"
local show = require "util.show"
local trace = require "language.trace"

local subgraphs = {}

---@param meaning string
---@return Rule
local function list_rule(meaning)
  return { expects = meaning .. ", as a list of whole numbers", required = true, accepts = function(list)
    if type(list) ~= "table" or getmetatable(list) then return false end
    local count = 0
    for _ in pairs(list) do
      count = count + 1
      if not (math.type(list[count]) and math.tointeger(list[count])) then return false end
    end
    return true
  end }
end

local SAMPLE_RULES = { list_rule "the seeds", type = options.text "a node type's name", seed = options.integer(0, 0) }
for name, rule in pairs(sampling.RULES) do SAMPLE_RULES[name] = rule end

---Puts the dataset to use. Setting a sampler up takes a pass over the edges, so the last one is kept.
---@param source Source
---@param settings SampleOptions?
---@return Sampler
local function sampler_for(source, settings)
  if trace.current then errors.fail "a sample has no place in a formula; train.sample trains on samples" end
  context.use(source)
  if not settings and source.sampler then return source.sampler.own end
  local how = sampling.resolve(settings or { fanout = {} })
  local key = ("%s %s %s %s"):format(table.concat(how.fanouts, " "), how.layers, how.replace,
    show.value { how.by or "", how.fill })
  if not source.sampler or source.sampler.key ~= key then
    if source.sampler then source.sampler.own:close() end
    source.sampler = nil
    if source.facts.is_in_parts then
      source.joined = source.joined or native.change_dataset(source.box, { joins = true })
    end
    source.sampler = { key = key, own = native.sampler(source.joined or source.box, how) }
  end
  return source.sampler.own
end

---@param ids integer[]
---@param name string?
---@param all integer[] that it appends the ids to
---@param types integer[] and their type
local function append_nodes(ids, name, all, types)
  local number = name and schema.node_type(name).number or native.dataset.target_type
  for _, id in ipairs(ids) do all[#all + 1], types[#all + 1] = id, number end
end

---@param list any[]?
---@param count integer
---@return any[]?
local function prefix(list, count)
  return list and table.move(list, 1, count, 1, {})
end

---@param drawn table as gnn_sample
---@param layer integer from 1
---@return table
local function block_of(drawn, layer)
  local edges, receivers = drawn.edges_within[layer], {}
  for place = 1, drawn.nodes_within[layer] do
    for e = drawn.starts[place] + 1, drawn.starts[place + 1] do receivers[e] = place - 1 end
  end
  local nodes = drawn.nodes_within[layer + 1]
  return {
    nodes = prefix(drawn.nodes, nodes), types = prefix(drawn.types, nodes), receiver_count = drawn.nodes_within[layer],
    senders = prefix(drawn.senders, edges), receivers = receivers, edges = prefix(drawn.edges, edges),
    relations = prefix(drawn.relations, edges),
  }
end

---@param drawn table
---@return table
local function with_names(drawn)
  local facts = native.dataset
  for i, number in ipairs(drawn.types or {}) do drawn.types[i] = facts.types[number + 1].name end
  for e, number in ipairs(facts.is_typed and drawn.relations or {}) do
    drawn.relations[e] = facts.edge_sets[number + 1].name
  end
  return drawn
end

---@param source Source
---@param given any
---@return table
function subgraphs.sample(source, given)
  local o, seeds, types = options.check("data:sample", options.of_call("data:sample", given), SAMPLE_RULES), {}, {}
  local sampler = sampler_for(source, o)
  append_nodes(o[1], o.type, seeds, types)
  local drawn, blocks = with_names(sampler:draw(seeds, types, o.seed)), {}
  for layer = 1, #drawn.edges_within do blocks[layer] = block_of(drawn, layer) end
  local layer_ids, layer_sizes = native.by_layer(drawn.hops, #blocks + 1, drawn.nodes)
  return {
    nodes = drawn.nodes, types = drawn.types, hops = drawn.hops, blocks = blocks,
    layer_ids = layer_ids, layer_sizes = layer_sizes,
  }
end

---@param source Source
---@param given any a list, or one for each node type
---@return table
function subgraphs.induce(source, given)
  local sampler, nodes, types = sampler_for(source), {}, {}
  local names = type(given) == "table" and errors.sorted_names(given) or {}
  for _, name in ipairs(names) do
    append_nodes(options.value("data:subgraph", name, given[name], list_rule "nodes"), name, nodes, types)
  end
  if #names == 0 or #given > 0 then
    append_nodes(options.value("data:subgraph", 1, given, list_rule "the nodes"), nil, nodes, types)
  end
  return block_of(with_names(sampler:draw(nodes, types)), 1)
end

---@param source Source
---@param senders any
---@param receivers any
---@param relation any
---@return integer[]
function subgraphs.edge_ids(source, senders, receivers, relation)
  local sampler, owner = sampler_for(source), "data:edge_ids"
  options.value(owner, 1, senders, list_rule "senders")
  options.value(owner, 2, receivers, list_rule "receivers")
  if #senders ~= #receivers then
    errors.fail("%s has %d senders and %d receivers", owner, #senders, #receivers)
  end
  local number = (relation or native.dataset.is_typed) and schema.relation(owner, relation) or -1
  return sampler:find_edges(senders, receivers, number)
end

---gnn.compact
---@param ids any
---@return integer[] compact
---@return integer[] distinct
function subgraphs.compact(ids)
  return native.compact(options.value("gnn.compact", 1, ids, list_rule "ids"))
end

---gnn.ids_by_layer
---@param layer_of any
---@param layers any
---@return integer[][]
---@return integer[] sizes
function subgraphs.ids_by_layer(layer_of, layers)
  return native.by_layer(options.value("gnn.ids_by_layer", 1, layer_of, list_rule "each vertex's layer"),
    options.value("gnn.ids_by_layer", 2, layers,
      options.required(options.integer(nil, 0, 1 << 20), "a count of layers")))
end

return subgraphs
