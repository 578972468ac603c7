-- A model that a C program loads, runs on its own graphs and trains. A state has one.
local arguments = require "arguments"
local context = require "context"
local data = require "data"
local errors = require "errors"
local graph = require "graph"
local model = require "model"
local native = require "native"
local sizes = require "sizes"

local options = native.options

---@class Wanted
---@field text string? of the script
---@field of_features boolean its gradient
---@field of_edge_features boolean

local hosted = {}

local kept ---@type { described: Model, session: Session, outline: Source, known: Sizes }

---Only a script that asks for the mode can have other parameters in training, and so needs both traced.
---@param described Model
---@return Build
---@return Traced
local function trace_evaluation(described)
  local build = model.new_build()
  local evaluation = model.trace_once(described, build, false)
  if not build.reads_mode then return build, evaluation end
  build.session:close()
  local both, _, second = model.trace(described)
  return both, second
end

---@param session Session
---@param traced Traced
local function check_output(session, traced)
  local text, _, rows = session:describe(traced.output)
  if not rows or next(session:edges_of(traced.output) or {}) then
    errors.fail_at(traced.site, "the model's output is %s; it needs a row for each node, edge or graph of the caller's",
      text)
  end
end

---@param session Session
---@param output Value
---@param wanted Wanted
---@param made string? the features that the script makes
---@param known Sizes
---@return Value[]? results the output, and then its gradients
local function add_gradients(session, output, wanted, made, known)
  if not wanted.of_features and not wanted.of_edge_features then return nil end
  if wanted.of_features and (made or not known.features) or wanted.of_edge_features and not graph.arrays_used.edge_attr
  then
    native.fail("usage", options.script .. " does not take the input whose gradient is asked for")
  end
  session:set_site(options.script:match "[^/]*$" .. " gradient")
  local results, weighted = { output }, session:apply("multiply", output, native.argument_like(session, output))
  if wanted.of_features then table.insert(results, session:gradient(weighted, session:features(0))) end
  if wanted.of_edge_features then table.insert(results, session:gradient(weighted, session:edge_features {})) end
  return results
end

---Other encodings depend on the whole of a dataset, so the caller passes those.
---@param described Model
---@param known Sizes
---@return string?
local function made_features(described, known)
  local kind = (described.data.features or ""):match "^%a+"
  if kind == "constant" then return described.data.features end
  return kind == "degree" and known.features and "degree:" .. known.features - 1 or nil
end

---@param given RunOptions
---@param wanted Wanted
---@param known Sizes
function hosted.load(given, wanted, known)
  context.begin(given)
  errors.texts[options.script] = wanted.text
  local values = arguments.parse(options.arguments)
  arguments.set(values)
  native.read_weights(options.load)
  sizes.infer(known)
  local described = sizes.run_script(known, known.classes).described
  local outline = sizes.use(known)
  local build, evaluation = trace_evaluation(described)
  local session, made = build.session, made_features(described, known)
  described.arguments = values
  if not described.train.loop and not described.train.schedule then arguments.refuse_unread() end
  check_output(session, evaluation)
  local renamed = options.load and session:match_weights(options.load)
  if renamed then native.write("progress", "weights: " .. renamed) end
  session:compile {
    output = evaluation.output, results = add_gradients(session, evaluation.output, wanted, made, known),
    batch_size = 1, settings = described.plan,
  }
  local changes = data.for_native(described.data)
  changes.features, changes.nodes = made, graph.arrays_used.nodes and known.nodes
  changes.relations = graph.arrays_used.edge_type and known.relations
  changes.reads_weighted, described.data.features = graph.arrays_used.weighted, made or described.data.features
  native.adopt(session, changes)
  native.read_weights(nil)
  if not changes.reads_weighted then known.weighted = nil end
  kept = { described = described, session = session, outline = outline, known = known }
end

---@param facts DatasetFacts
local function check_fit(facts)
  if facts.is_typed then native.fail("usage", facts.name .. " has node types, which a loaded model cannot take") end
  if kept.known.weighted ~= nil and kept.known.weighted ~= facts.weighted then
    native.fail("data", ("the script reads g.weighted, which was %s when it was loaded, and is not in %s"):format(
      kept.known.weighted, facts.name))
  end
  if facts.targets == "integer" and facts.classes > math.max(2, kept.known.classes or math.huge)
    and kept.described.train.task ~= "regression" and not kept.described.train.link then
    native.fail("data", ("the model is for %d classes, and %s has %d")
      :format(kept.known.classes, facts.name, facts.classes))
  end
  local found = { features = facts.types[1].features, edge_features = facts.edge_sets[1].features, nodes = facts.nodes }
  for _, name in ipairs { "features", "edge_features", "nodes" } do
    if kept.known[name] and kept.known[name] ~= found[name] then
      native.fail("data", ("the model is for %d %s, and %s has %d"):format(kept.known[name], name:gsub("_", " "),
        facts.name, found[name]))
    end
  end
end

---@param given RunOptions
---@param source Source
---@return table<string, number|string|nil> figures
function hosted.train(given, source)
  local _ <close> = setmetatable({}, { __close = function()
    native.read_weights(nil)
    context.use(kept.outline) -- so that nothing holds on to the dataset
  end })
  local run = require "run"
  context.begin(given)
  arguments.set(kept.described.arguments, true)
  check_fit(data.use(source, kept.described).facts)
  run.check_files()
  native.offer_parameters()
  options.load = source.facts.name
  local trained = run.train(kept.described, source)
  native.take_parameters(trained.compiled.session)
  if trained.stop then native.fail("stopped", trained.stop) end
  return trained.figures
end

return hosted
