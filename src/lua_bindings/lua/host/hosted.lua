-- A model that a C program loads, runs on its own graphs and trains. A state has one.
local arguments = require "language.arguments"
local context = require "model.context"
local data = require "model.data"
local errors = require "util.errors"
local graph = require "language.graph"
local model = require "model.definition"
local native = require "native"
local origin = require "model.origin"
local saved = require "model.saved"
local sizes = require "model.sizes"
local tensor = require "language.tensor"
local trace = require "language.trace"

local options = native.options

---@class Wanted
---@field text string? of the script
---@field is_stored boolean whether the script is the one in the weights
---@field of_features boolean its gradient
---@field of_edge_features boolean

local hosted = {}

local kept ---@type { described: Model, trainer: Trainer, outline: Source, known: Sizes, reads_nodes: boolean? }

---Only a script that asks for the mode can have other parameters in training, and so needs both traced.
---@param described Model
---@return Build
---@return Traced
local function trace_evaluation(described)
  local build = model.new_build(described)
  local evaluation = model.trace_once(described, build, false)
  if not build.reads_mode then return build, evaluation end
  build.trainer:close()
  local both, _, second = model.trace(described)
  return both, second
end

---@param trainer Trainer
---@param traced Traced
local function check_output(trainer, traced)
  local text, _, rows = trainer:describe(traced.output)
  if not rows or next(trainer:edges_of(traced.output) or {}) then
    errors.fail_at(traced.site, "the model's output is %s; it needs a row for each node, edge or graph of the caller's",
      text)
  end
end

---@param trainer Trainer
---@param output Value
---@param wanted Wanted
---@param made string? the features that the script makes
---@return Value[]? results the output, and then its gradients
local function add_gradients(trainer, output, wanted, made)
  if not wanted.of_features and not wanted.of_edge_features then return nil end
  if native.dataset.is_typed then native.fail("usage", "a model with node types has no gradients of its inputs") end
  if wanted.of_features and (made or native.dataset.types[1].features == 0)
    or wanted.of_edge_features and not graph.arrays_used.edge_attr then
    native.fail("usage", options.script .. " does not take the input whose gradient is asked for")
  end
  trainer:set_site(options.script:match "[^/]*$" .. " gradient")
  local results, weighted = { output }, trainer:apply("multiply", output, native.argument_like(trainer, output))
  if wanted.of_features then table.insert(results, trainer:gradient(weighted, trainer:features(0))) end
  if wanted.of_edge_features then table.insert(results, trainer:gradient(weighted, trainer:edge_features {})) end
  return results
end

---A force field's derivative by each edge's vector.
---@param build Build
---@param output Value
---@param site Site?
---@return Value
local function pull_of(build, output, site)
  return native.confined(trace.handle_error, function()
    local _ <close> = trace.begin(build, false, { site = site, label = "forces" })
    return tensor.value(require("model.energy").differentiate(tensor.new(output), site), "gnn.model")
  end)
end

---Other encodings depend on the whole of a dataset, so the caller passes those.
---@param described Model
---@param is_stored boolean so that the command line's choice counts too
---@return string?
local function made_features(described, is_stored)
  local kind, width = (described.data.features or ""):match "^%a+", native.dataset.types[1].features
  if options.saved then kind = (is_stored or kind == options.saved.features) and options.saved.features or nil end
  if native.dataset.is_typed then return (kind == "constant" or kind == "degree") and kind or nil end
  if width == 0 then return nil end
  return kind == "constant" and "constant:" .. width or kind == "degree" and "degree:" .. width - 1 or nil
end

---Without weights, it may yet be trained for a regression that is standardized.
---@param trainer Trainer
---@param train TrainOptions
---@param output Value
---@return boolean
local function may_be_scaled(trainer, train, output)
  if options.load then return options.saved ~= nil and options.saved.is_scaled end
  return (train.task or "regression") == "regression" and model.standardizes(train, trainer, output)
end

---@param given RunOptions
---@param wanted Wanted
---@param known Sizes
function hosted.load(given, wanted, known)
  context.begin(given)
  saved.open()
  known.origin = wanted.is_stored and origin.of_saved_model() or origin.of_script(options.script, wanted.text)
  options.script = known.origin.folder .. known.origin.files[1].name
  saved.set_arguments()
  if options.saved then known.classes = known.classes or options.saved.classes else sizes.infer(known) end
  local described = sizes.run_script(known, known.classes).described
  local outline = sizes.use(known)
  saved.check_arguments(described, false)
  local build, evaluation = trace_evaluation(described)
  local trainer, made, used = build.trainer, made_features(described, wanted.is_stored), graph.arrays_used
  if not described.train.loop and not described.train.schedule then arguments.refuse_unread() end
  check_output(trainer, evaluation)
  if may_be_scaled(trainer, described.train, evaluation.output) then
    trainer:add_target_scale(select(2, trainer:describe(evaluation.output)), false)
  end
  local renamed = options.load and trainer:match_weights(options.load, false).renamed
  if renamed then native.write("progress", "weights: " .. renamed) end
  local output = trainer:in_target_units(evaluation.output)
  trainer:compile {
    evaluation = { output, build.is_force_field and pull_of(build, output, evaluation.site) or nil },
    gradients = add_gradients(trainer, output, wanted, made), batch_size = 1, settings = described.plan,
  }
  local inputs = data.for_native(described.data, described.train)
  inputs.features, inputs.reads_edge_types = made, used.edge_type
  inputs.reads_nodes, inputs.reads_weighted = used.nodes, used.weighted
  native.adopt(trainer, inputs, saved.about({
    model = described, output = evaluation.output, reads_weighted = used.weighted,
    has_unknown_past = options.has_unknown_past,
  }, false))
  if not options.saved then described.data.features = made or described.data.features end
  native.read_weights(nil)
  known.weighted = nil
  if used.weighted then known.weighted = outline.facts.weighted end
  kept = { described = described, trainer = trainer, outline = outline, known = known, reads_nodes = used.nodes }
end

---@param facts DatasetFacts
---@return string
local function names_of_types(facts)
  local names = {}
  for _, list in ipairs { facts.types, facts.edge_sets } do
    for _, each in ipairs(list) do names[#names + 1] = each.name end
  end
  return table.concat(names, "\0")
end

---@param facts DatasetFacts
local function check_fit(facts)
  local outline = kept.outline.facts
  if names_of_types(facts) ~= names_of_types(outline) then
    native.fail("usage", facts.name .. " has other node types or relations than the model was loaded with")
  end
  for t, own in ipairs(kept.reads_nodes and outline.types or {}) do
    if own.nodes ~= facts.types[t].nodes then
      native.fail("data", ("the model is for %d nodes, and %s has %d"):format(own.nodes, facts.name,
        facts.types[t].nodes))
    end
  end
  if kept.known.weighted ~= nil and kept.known.weighted ~= facts.weighted then
    native.fail("data", ("the script reads g.weighted, which was %s when it was loaded, and is not in %s"):format(
      kept.known.weighted, facts.name))
  end
  if facts.targets == "integer" and facts.classes > math.max(2, kept.known.classes or math.huge)
    and kept.described.train.task ~= "regression" and not kept.described.train.link then
    native.fail("data", ("the model is for %d classes, and %s has %d")
      :format(kept.known.classes, facts.name, facts.classes))
  end
  local found = { features = facts.types[1].features, edge_features = facts.edge_sets[1].features }
  for _, name in ipairs { "features", "edge_features" } do
    if kept.known[name] and kept.known[name] ~= found[name] then
      native.fail("data", ("the model is for %d %s, and %s has %d"):format(kept.known[name], name:gsub("_", " "),
        facts.name, found[name]))
    end
  end
end

---@param given RunOptions
---@param source Source
---@return table<string, number|string|nil> figures
---@return Failure?
function hosted.train(given, source)
  local _ <close> = setmetatable({}, { __close = function()
    native.read_weights(nil)
    context.use(kept.outline) -- so that nothing holds on to the dataset
  end })
  context.begin(given)
  context.use(source)
  require("run.outputs").check()
  native.read_weights(nil)
  options.is_hosted, options.is_fresh = true, native.offer_parameters()
  options.resume = options.resume and native.locate_checkpoint(options.resume)
  options.load = options.script or "the loaded model"
  saved.adopt()
  arguments.set(kept.described.arguments, kept.described.arguments)
  check_fit(data.use(source, kept.described).facts)
  local trained = require("run.training").train(kept.described, source)
  native.take_parameters(trained.compiled.trainer, saved.about(trained.compiled, true))
  return trained.figures, trained.failure
end

return hosted
