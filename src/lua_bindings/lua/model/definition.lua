-- gnn.model, and tracing a model into a trainer's program.
local data = require "model.data"
local errors = require "util.errors"
local graph = require "language.graph"
local handle = require "util.handle"
local layer = require "language.layer"
local native = require "native"
local optimizers = require "language.optimizers"
local options = require "util.options"
local show = require "util.show"
local tensor = require "language.tensor"
local trace = require "language.trace"
local typed = require "language.typed"

local class = handle.class("a model", "model")

---@class TrainOptions
---@field epochs integer
---@field loop fun(run: Run)?
---@field optimizer Optimizer
---@field schedule Schedule?
---@field patience integer?
---@field batch_size integer?
---@field eval_every integer
---@field select "metric"|"loss"|"last"
---@field task "classification"|"binary"|"multi_label"|"regression"|"link"|nil
---@field sample SampleOptions?
---@field link LinkOptions? set wherever the task is "link"
---@field loss "cross_entropy"|"binary_cross_entropy"|"mse"|"mae"|nil
---@field metric string?
---@field standardize boolean? by default, where the output is freely learnt

---@class Model
---@field layers AnyLayer[]
---@field train TrainOptions
---@field data DataOptions
---@field plan string its settings, as a list
---@field site Site?
---@field origin Origin? nil unless a script gives exactly this model
---@field arguments Arguments? what gnn.args held when its script ran
---@field classes integer? what gnn.classes was
---@field sections string[] its tables, as text

local model = {}

---@type fun(value: any): Model?
model.state = class.state

---@param value any
---@return boolean
local function is_lua_function(value)
  return type(value) == "function" and debug.getinfo(value, "S").what == "Lua"
end

---@param value any
---@return boolean
local function is_plain_table(value)
  return type(value) == "table" and not getmetatable(value)
end

local METRIC = options.one_of(nil, { "accuracy", "roc_auc", "f1", "macro_f1", "mae", "mrr" })

---@type Rules
local TRAIN_RULES = {
  epochs = options.integer(200, 0),
  optimizer = optimizers.rule(optimizers.public.adam(0.01)),
  schedule = {
    expects = "a schedule, such as gnn.step_decay(50), or a function of (epoch, epochs)",
    accepts = is_lua_function,
  },
  loop = { expects = "a function of (run)", accepts = is_lua_function },
  patience = options.integer(nil, 1),
  batch_size = options.integer(nil, 1),
  eval_every = options.integer(1, 0),
  select = options.one_of("metric", { "metric", "loss", "last" }),
  task = options.one_of(nil, { "classification", "binary", "multi_label", "regression", "link" }),
  sample = { expects = "a table, such as { fanout = { 15, 10 } }", accepts = is_plain_table },
  link = { expects = "a table, such as { negatives = 2 }", accepts = is_plain_table },
  loss = options.one_of(nil, { "cross_entropy", "binary_cross_entropy", "mse", "mae" }),
  standardize = options.boolean(),
  metric = {
    expects = METRIC.expects:gsub(" or", ', "hits@K" with a number for K, or'),
    accepts = function(v) return METRIC.accepts(v) or type(v) == "string" and v:find "^hits@[1-9]%d*$" and #v < 15 end,
  },
}

---The tables that a model may hold, beside its layers.
local SECTIONS = {
  { name = "train", example = "{ epochs = 200 }", rules = TRAIN_RULES },
  { name = "data", example = "{ mirror = true }", rules = data.RULES },
  { name = "plan", example = '{ tiling = "on" }', rules = native.plan_rules },
}

---@param given table
---@return string
local function list_settings(given)
  local settings, list = options.check("plan", given, native.plan_rules), {}
  for i, name in ipairs(errors.sorted_names(settings)) do list[i] = ("%s=%s"):format(name, settings[name]) end
  return table.concat(list, ",")
end

---@param train TrainOptions
local function check_sampling(train)
  local sampling = require "model.sampling"
  if train.sample and train.sample.fill and not train.sample.by then
    errors.fail_at(options.site_of "sample", 'sample: fill needs an array to fill, as in by = "edge_mask"')
  end
  train.sample = train.sample and options.check("sample", train.sample, sampling.RULES)
  if train.task ~= "link" then
    if train.link then errors.fail_at(options.site_of "link", 'train: link needs task = "link"') end
    return
  end
  if train.loop then errors.fail_at(options.site_of "loop", "train: links are predicted only by the built-in loop") end
  train.link = options.check("link", train.link or {}, sampling.LINK_RULES)
  if train.link.val + train.link.test >= 1 then
    errors.fail_at(options.site_of "link", "link: val and test leave nothing to train on")
  end
end

---gnn.model
---@return any
function model.new(...)
  local given, rules = options.of_call("gnn.model", ...), {}
  for _, section in ipairs(SECTIONS) do
    for _, name in ipairs(errors.sorted_names(section.rules)) do
      if given[name] ~= nil then
        errors.fail_at(options.site_of(name), "%s belongs in the %s table: %s = { %s = ... }", name, section.name,
          section.name, name)
      end
    end
    rules[section.name] = { expects = "a table, such as " .. section.example, default = {}, accepts = is_plain_table }
  end
  local checked = options.check("gnn.model", given, rules, true)
  local layers = layer.list("gnn.model", checked)
  if #layers == 0 then errors.fail "gnn.model needs at least one layer" end
  local train = options.check("train", checked.train, TRAIN_RULES)
  if train.patience and train.eval_every == 0 then
    errors.fail_at(options.site_of "patience", "train: patience needs evaluations, but eval_every is 0")
  end
  local built_in = { "optimizer", "schedule", "patience", "eval_every", "select", "sample", "standardize" }
  for _, name in ipairs(train.loop and built_in or {}) do
    if checked.train[name] ~= nil then
      errors.fail_at(options.site_of(name), "train: %s is for the built-in loop, and this model has its own", name)
    end
  end
  if train.sample or train.link or train.task == "link" then check_sampling(train) end
  train.optimizer = optimizers.settings(train.optimizer)
  local sections = {}
  for _, section in ipairs(SECTIONS) do
    local settings = checked[section.name]
    if next(settings) then sections[#sections + 1] = ("%s = %s"):format(section.name, show.value(settings)) end
  end
  return class.new {
    layers = layers, train = train, data = options.check("data", checked.data, data.RULES),
    plan = list_settings(checked.plan), site = errors.caller(), sections = sections,
  }
end

---@param described Model
---@return string
function model.text(described)
  local lines = {}
  for i, item in ipairs(described.layers) do lines[i] = ("%d  %s"):format(i - 1, show.value(item)) end
  table.move(described.sections, 1, #described.sections, #lines + 1, lines)
  return ("a model of %s:\n%s"):format(show.count(#described.layers, "layer"), show.indent(table.concat(lines, "\n")))
end

function class.meta.__tostring(self) return model.text(class.state(self)) end

---@param described Model
---@param owner string
---@param position any counted from 0, as in the names of weights
---@return integer index
local function index_of(described, owner, position)
  return 1 + options.value(owner, 1, position, options.required(options.integer(nil, 0, #described.layers - 1),
    "a layer's position"))
end

---@param position integer
---@return AnyLayer
function class.methods:layer(position)
  return class.state(self).layers[index_of(class.state(self), "model:layer", position)]
end

---@param position integer
---@param item AnyLayer
---@return any model a new one
function class.methods:replace(position, item)
  local copy = {}
  for key, value in pairs(class.state(self)) do copy[key] = value end
  copy.layers, copy.origin = table.move(copy.layers, 1, #copy.layers, 1, {}), nil
  copy.layers[index_of(copy, "model:replace", position)] =
    options.value("model:replace", 2, item, layer.rule(nil, "model:replace"))
  return class.new(copy)
end

---@class Traced
---@field output Value
---@field updates Value[]
---@field site Site? of the last layer
---@field embeddings Value? see Trace
---@field column_scales ColumnScale[]

---@param node_type NodeType
---@return Tensor
local function features_of(node_type)
  if node_type.features > 0 then return tensor.new(trace.program():features(node_type.number)) end
  if node_type.fault then return tensor.absent(node_type.fault) end
  if not node_type.name then
    return tensor.absent(native.dataset.name
      .. " has no node features: give it an array x, use --features degree or random:64, or start with gnn.embedding")
  end
  return tensor.absent(("the node type %s has no features: give it an array %s/x, or start with "
    .. "gnn.embedding { 64, keep_features = true }"):format(node_type.name, node_type.name))
end

---What a trace starts from.
---@return Graph
---@return any x a tensor, or a table of node types
function model.inputs()
  if not native.dataset.is_typed then return graph.new(), features_of(native.dataset.types[1]) end
  local x = typed.new()
  for _, node_type in ipairs(native.dataset.types) do x[node_type.name] = features_of(node_type) end
  return graph.new(), x
end

---Of several node types, the output is that of the one with the targets.
---@param described Model
---@param g Graph
---@param x any
---@return Tensor
function model.apply(described, g, x)
  local dataset = native.dataset
  layer.check_arguments(g, x)
  for i, item in ipairs(described.layers) do x = layer.call_at("", i - 1, item, g, x) end
  if typed.is(x) and (dataset.targets == "none" and not dataset.is_for_saved_model or dataset.per_graph) then
    errors.fail_at(layer.site_of(described.layers[#described.layers]), "the model ends with several node types; %s",
      dataset.per_graph and 'add gnn.pool "sum"' or "add a function of (g, x) that returns one, such as x."
      .. errors.sorted_names(x)[1])
  end
  return typed.rows_of(x, dataset.types[dataset.target_type + 1])
end

---Whether a regression from fresh weights would learn standardized targets.
---@param train TrainOptions
---@param trainer Trainer
---@param output Value
---@return boolean
function model.standardizes(train, trainer, output)
  if train.loop then return false end
  return train.standardize or train.standardize == nil and trainer:is_freely_learnt(output)
end

---A regression that was standardized gives its output in other units than the targets have.
---@param output Tensor
---@return Tensor
function model.in_target_units(output)
  return tensor.like(output, trace.program():in_target_units(tensor.value(output, "gnn.model")))
end

---@param active Trace
---@return Value[]
function model.updates_of(active)
  local trainer, updates = active.build.trainer, {}
  for i, buffer in ipairs(active.updated) do
    updates[i] = trainer:assign(trainer:parameter(buffer.index), tensor.value(active.updates[buffer], "p:update"))
  end
  return updates
end

---@param described Model
---@param build Build
---@param training boolean
---@return Traced
local function trace_unconfined(described, build, training)
  local active <close> = trace.begin(build, training, { site = described.site, label = "input" })
  local output = tensor.value(model.apply(described, model.inputs()), "gnn.model")
  local updates = model.updates_of(active)
  return {
    output = output, updates = updates, site = layer.site_of(described.layers[#described.layers]),
    embeddings = active.embeddings and tensor.value(active.embeddings, "gnn.model"),
    column_scales = active.column_scales,
  }
end

---@return Build
function model.new_build()
  return { trainer = native.trainer(), owners = {}, orders = {}, parameters = {}, shapes = {} }
end

---@param described Model
---@param build Build
---@param training boolean
---@return Traced
function model.trace_once(described, build, training)
  return native.confined(trace.handle_error, trace_unconfined, described, build, training)
end

---Traces the model in both modes, so that it has the same parameters whether or not it is trained.
---@param described Model
---@return Build
---@return Traced training
---@return Traced evaluation
function model.trace(described)
  local build = model.new_build()
  local training = model.trace_once(described, build, true)
  return build, training, model.trace_once(described, build, false)
end

return model
