-- Without a dataset or a schema, input widths are inferred from the shapes of the saved weights. The model is traced
-- with distinct marker sizes, and the parameters that have those sizes are looked up in the file.
local context = require "model.context"
local errors = require "util.errors"
local graph = require "language.graph"
local model = require "model.definition"
local native = require "native"
local script = require "model.script"

---@class Sizes
---@field features integer?
---@field edge_features integer?
---@field classes integer?
---@field nodes integer?
---@field relations integer?
---@field weighted boolean?
---@field origin Origin? of the script that they are for

local sizes = {}

-- Primes that no script picks by chance. Relations are too costly to trace by the thousand.
local NAMES, PROBES = { "features", "edge_features", "classes", "nodes" },
  { features = 1009, edge_features = 1013, classes = 1019, nodes = 1021 }

---@param name string
---@return string
function sizes.advice(name)
  return ("%s, so set `%s` in gnn_model_options"):format(
    native.options.load and "the weights do not tell it" or "there are no weights to tell it", name)
end

---Puts a graph with these sizes to use.
---@param known Sizes
---@return Source
function sizes.use(known)
  local source = context.source(native.outline(known, native.options.saved ~= nil))
  local facts = source.facts
  facts.may_be_weighted = true
  if not facts.is_typed then
    facts.types[1].fault = "the width of the features is unknown: " .. sizes.advice "features"
    facts.edge_sets[1].fault = "the width of its edge features is unknown: " .. sizes.advice "edge_features"
    facts.edge_type_fault = "its number of relations is unknown: " .. sizes.advice "relations"
  end
  graph.arrays_used = {}
  context.use(source)
  return source
end

---Runs the script. Some features that its data table asks for have a width of their own.
---@param known Sizes
---@param classes integer?
---@return Loaded
function sizes.run_script(known, classes)
  local loaded = script.run(known.origin, classes, sizes.advice "classes")
  local kind, size = (loaded.described.data.features or ""):match "^(%a+):?(%d*)"
  size = size and math.tointeger(tonumber(size))
  if native.options.saved then return loaded end -- which knows the width
  if loaded.described.train.task == "energy" then known.features = 1 end -- the atomic number
  known.features = kind == "constant" and (size or 1) or kind == "degree" and size and size + 1 or known.features
  return loaded
end

---@param known Sizes
---@param relations integer
---@return Build
---@return Sizes probes that the model may have read
local function probe(known, relations)
  local loaded, probes = sizes.run_script(known, known.classes or PROBES.classes), {}
  local tried = { relations = relations, weighted = known.weighted }
  for name, prime in pairs(PROBES) do
    tried[name], probes[name] = known[name] or prime, not known[name] and prime or nil
  end
  sizes.use(tried)
  local build = model.new_build(loaded.described)
  local is_done, failure = pcall(model.trace_once, loaded.described, build, false)
  build.trainer:close()
  if not is_done then
    for _, name in ipairs(NAMES) do
      if probes[name] and tostring(failure):find("%f[%d]" .. probes[name] .. "%f[%D]") then
        native.fail("usage", ("%s: %s; %d stands for a size that is unknown: %s"):format(native.options.script,
          tostring(failure):gsub("^.-:%d+: ", ""), probes[name], sizes.advice(name)))
      end
    end
    if tostring(failure):find "g:relation" and not known.relations then
      error(("%s; the number of relations is unknown: %s"):format(failure, sizes.advice "relations"), 0)
    end
    error(failure, 0)
  end
  if not loaded.reads_classes then probes.classes = nil end
  if not graph.arrays_used.edge_attr then probes.edge_features = nil end
  if not graph.arrays_used.nodes then probes.nodes = nil end
  return build, probes
end

---An axis tells a size if it is a multiple of that probe alone or, for the last probe, a multiple and a constant.
---@param traced integer
---@param stored integer
---@param probes Sizes
---@return string? name
---@return integer? size
local function solve(traced, stored, probes)
  local only, count = nil, 0
  for _, name in ipairs(NAMES) do
    if probes[name] and traced % probes[name] == 0 then only, count = name, count + 1 end
  end
  if count == 0 and not next(probes, next(probes)) then only, count = next(probes), 1 end
  if count ~= 1 or traced < probes[only] or traced == stored then return nil end
  local size = math.tointeger((stored - traced % probes[only]) / (traced // probes[only]))
  return size and size > 0 and only or nil, size
end

---Calls `visit` on each axis of at least this size that the weights have too.
---@param build Build
---@param least integer
---@param visit fun(traced: integer, stored: integer, parameter: integer, axis: integer)
local function each_axis(build, least, visit)
  for i, parameter in ipairs(build.shapes) do
    local stored = math.max(0, table.unpack(parameter.shape)) >= least and native.stored_shape(parameter.name) or {}
    for axis, traced in ipairs(#stored == #parameter.shape and parameter.shape or {}) do
      visit(traced, stored[axis], i, axis)
    end
  end
end

---Where each relation has layers of its own, a name with 0 for a part is followed by the same with 1.
---@param of_one Build
---@param of_two Build
---@return integer?
local function count_names(of_one, of_two)
  for _, parameter in ipairs(of_one.shapes) do
    for place in ("." .. parameter.name):gmatch "()%.0%f[.]" do
      local function name(n) return parameter.name:sub(1, place - 1) .. n .. parameter.name:sub(place + 1) end
      if of_two.owners[name(1)] and not of_one.owners[name(1)] then
        local count = 1
        while native.stored_shape(name(count))[1] do count = count + 1 end
        return count
      end
    end
  end
end

---@param known Sizes
---@param of_one Build traced with one relation
---@return integer?
local function count_relations(known, of_one)
  local found = of_one.relations
  if found or not native.options.load then return found end
  local of_two = probe(known, 2)
  each_axis(of_two, 2, function(traced, stored, parameter, axis)
    local before = of_one.shapes[parameter] and of_one.shapes[parameter].shape[axis]
    if traced == 2 and before == 1 then found = found or stored end
  end)
  return found or count_names(of_one, of_two)
end

---How many axes differ from the weights', with this size.
---@param known Sizes
---@param name string
---@param size integer
---@return number
local function count_misfits(known, name, size)
  local tried, count = { [name] = size }, 0
  for key, value in pairs(known) do tried[key] = value end
  local is_traced, build = pcall(probe, tried, known.relations or 1)
  if size < 1 or not is_traced then return math.huge end
  each_axis(build, 0, function(traced, stored) count = count + (traced == stored and 0 or 1) end)
  return count
end

---A script may round or clip a size, so a doubtful one must fit better than all others, and than its neighbours.
---@param known Sizes
---@param name string
---@param candidates table<integer, true>
---@return integer?
local function confirm(known, name, candidates)
  local misfits, best = {}, nil
  for size in pairs(candidates) do
    for near = size - 1, size + 1 do misfits[near] = misfits[near] or count_misfits(known, name, near) end
    if not best or misfits[size] < misfits[best] then best = size end
  end
  for size, count in pairs(misfits) do
    if size ~= best and count <= misfits[best] then return nil end
  end
  return best
end

---Fills in those that the model asks for and the weights tell.
---@param known Sizes
function sizes.infer(known)
  local reads_nodes
  repeat
    local build, probes = probe(known, known.relations or 1)
    reads_nodes = graph.arrays_used.nodes
    if graph.arrays_used.edge_type and not known.relations then known.relations = count_relations(known, build) end
    local candidates, is_doubtful, left, found = {}, {}, 0, 0
    each_axis(build, PROBES.features, function(traced, stored)
      local name, size = solve(traced, stored, probes)
      if not name or not size then return end
      is_doubtful[name] = is_doubtful[name] or traced % probes[name] ~= 0
        or candidates[name] and not candidates[name][size]
      candidates[name] = candidates[name] or {}
      candidates[name][size] = true
    end)
    for _, name in ipairs(NAMES) do
      if is_doubtful[name] then
        known[name] = confirm(known, name, candidates[name])
      elseif candidates[name] then
        known[name] = next(candidates[name])
      end
      if probes[name] and known[name] then found = found + 1 elseif probes[name] then left = left + 1 end
    end
  until left == 0 or found == 0
  if reads_nodes and not known.nodes then
    errors.fail_at(nil, "the model reads g.nodes, which is unknown: %s", sizes.advice "nodes")
  end
end

return sizes
