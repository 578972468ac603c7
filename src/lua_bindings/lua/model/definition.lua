-- gnn.model, and tracing a model into a trainer's program.
local data = require "model.data"
local errors = require "util.errors"
local graph = require "language.graph"
local handle = require "util.handle"
local layer = require "language.layer"
local losses = require "language.losses"
local native = require "native"
local optimizers = require "language.optimizers"
local options = require "util.options"
local scope = require "language.scope"
local show = require "util.show"
local task = require "model.task"
local tensor = require "language.tensor"
local trace = require "language.trace"
local typed = require "language.typed"

local class = handle.class("a model", "model")

---@class TrainOptions
---@field epochs integer
---@field loop fun(run: Run)?
---@field optimizer Optimizer
---@field schedule any a Schedule, or what gnn.plateau made
---@field patience integer?
---@field batch_size integer?
---@field eval_every integer
---@field select "metric"|"loss"|"last"
---@field task "classification"|"binary"|"multi_label"|"regression"|"link"|"energy"|nil
---@field loss_weights LossWeights? set wherever the task is "energy"
---@field sample SampleOptions?
---@field link LinkOptions? set wherever the task is "link"
---@field loss "cross_entropy"|"binary_cross_entropy"|"mse"|"mae"|"huber"|"bpr"|nil
---@field cross_entropy CrossEntropy?
---@field own_loss (fun(out: Tensor, y: Tensor, g: Graph, ...: any): any)?
---@field clip number?
---@field metric string|string[]|nil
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

local is_lua_function, is_plain_table = options.is_lua_function, options.is_plain_table

local METRIC = options.one_of(nil, {
  "accuracy", "roc_auc", "average_precision", "f1", "macro_f1", "mae", "rmse", "r2", "force_mae", "mrr", "filtered_mrr",
})
local METRICS_AT_K = { hits = true, filtered_hits = true, recall = true, ndcg = true }

---@param v any
---@return boolean
local function is_metric(v)
  return METRIC.accepts(v) or type(v) == "string" and METRICS_AT_K[v:match "^(.*)@[1-9]%d*$"] and #v:match "%d+$" < 10
    or false
end

---@param v any
---@return boolean
local function are_metrics(v)
  if not is_plain_table(v) then return is_metric(v) end
  for key, name in pairs(v) do
    if math.type(key) ~= "integer" or not is_metric(name) then return false end
  end
  return #v > 0
end

---@type Rules
local TRAIN_RULES = {
  epochs = options.integer(200, 0),
  optimizer = optimizers.rule(optimizers.public.adam(0.01)),
  schedule = {
    expects = "a schedule, such as gnn.step_decay(50), or a function of (epoch, epochs)",
    accepts = function(v) return is_lua_function(v) or optimizers.plateau(v) end,
  },
  loop = { expects = "a function of (run)", accepts = is_lua_function },
  patience = options.integer(nil, 1),
  batch_size = options.integer(nil, 1),
  eval_every = options.integer(1, 0),
  select = options.one_of("metric", { "metric", "loss", "last" }),
  task = options.one_of(nil, { "classification", "binary", "multi_label", "regression", "link", "energy" }),
  loss_weights = { expects = "a table, such as { energy = 1, forces = 10 }", accepts = is_plain_table },
  sample = { expects = "a table, such as { fanout = { 15, 10 } }", accepts = is_plain_table },
  link = { expects = "a table, such as { negatives = 2 }", accepts = is_plain_table },
  loss = losses.RULE,
  clip = options.positive(),
  standardize = options.boolean(),
  metric = {
    expects = METRIC.expects:gsub(" or", ",")
      .. ', "recall@K", "ndcg@K", "filtered_hits@K" or "hits@K" with a number for K, or a list of those',
    accepts = are_metrics,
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
  if train.task == "link" then return require("model.links").check(train) end
  if train.link then errors.fail_at(options.site_of "link", 'train: link needs task = "link"') end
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
  local watcher = train.patience and "patience" or optimizers.plateau(train.schedule) and "schedule"
  if watcher and train.eval_every == 0 then
    errors.fail_at(options.site_of(watcher), "train: %s needs evaluations, but eval_every is 0",
      train.patience and "patience" or "gnn.plateau")
  end
  losses.read(train)
  local built_in = { "optimizer", "schedule", "clip", "patience", "eval_every", "select", "sample", "standardize" }
  for _, name in ipairs(train.loop and built_in or {}) do
    if checked.train[name] ~= nil then
      errors.fail_at(options.site_of(name), "train: %s is for the built-in loop, and this model has its own", name)
    end
  end
  if train.sample or train.link or train.task == "link" then check_sampling(train) end
  local wanted = options.check("data", checked.data, data.RULES)
  if wanted.half and (wanted.nearest or not wanted.radius) then
    errors.fail_at(options.site_of "half", "data: half goes with radius alone, whose neighbours are mutual")
  end
  if train.task == "energy" or train.loss_weights then require("model.energy").check(train, wanted) end
  train.optimizer = optimizers.settings(train.optimizer)
  local sections = {}
  for _, section in ipairs(SECTIONS) do
    local settings = checked[section.name]
    if next(settings) then sections[#sections + 1] = ("%s = %s"):format(section.name, show.value(settings)) end
  end
  return class.new {
    layers = layers, train = train, data = wanted,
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
---@field own_loss Value? of each example
---@field added_loss Value?
---@field derivatives Value[]? of a force field: the forces, and the derivative by a strain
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
---@return Tensor, any ... the output, and what else the layers have returned
function model.apply(described, g, x)
  local dataset = native.dataset
  layer.check_arguments(g, x)
  local results = table.pack(layer.chain("", described.layers, g, x))
  x = results[1]
  local level = dataset.examples
  if typed.is(x) and (dataset.targets == "none" and not dataset.is_for_saved_model or level ~= "node") then
    errors.fail_at(layer.site_of(described.layers[#described.layers]), "the model ends with several node types; %s",
      level == "edge" and "add a function of (g, x) that returns the edge rows of g:relation(g.target_relation)"
      or level == "graph" and 'add gnn.pool "sum"' or "add a function of (g, x) that returns one, such as x."
      .. errors.sorted_names(x)[1])
  end
  return typed.rows_of(x, dataset.types[dataset.target_type + 1]), table.unpack(results, 2, results.n)
end

---Whether a regression from fresh weights would learn standardized targets.
---@param train TrainOptions
---@param trainer Trainer
---@param output Value
---@return boolean
function model.standardizes(train, trainer, output)
  if train.loop then return false end
  if train.task == "energy" then return train.standardize ~= false end
  return train.standardize or train.standardize == nil and not train.own_loss and trainer:is_freely_learnt(output)
end

---A regression that was standardized gives its output in other units than the targets have.
---@param output Tensor
---@return Tensor, any ...
function model.in_target_units(output, ...)
  return tensor.like(output, trace.program():in_target_units(tensor.value(output, "gnn.model"))), ...
end

---The targets that a script's loss gets. It may carry them along the edges, so it sees only those that it is taken on.
---@param chosen Task
---@return Tensor
local function targets_for_loss(chosen)
  local active, program = trace.active(), trace.program()
  if chosen.kind == "link" then return tensor.new(program:of_pairs("labels", graph.pairs())) end
  local kind = chosen.kind == "classification" and "classes" or "targets"
  local y = tensor.new(program:examples(active.training and "training_" .. kind or kind))
  local function has_role(first, count) return tensor.new(program:examples "roles"):slice(first, count):sum() end
  if not active.training then return active.build.step and y or tensor.where(has_role(0, 2), y, 0) end
  if native.dataset.examples ~= "edge" then return y end
  -- The other edges are computed too. A target of 0 could make their gradients NaN, though they count for nothing.
  return tensor.where(has_role(0, 1), y, y:sum_rows() / has_role(0, 1):sum_rows())
end

---Calls the script's loss.
---@param own function
---@param chosen Task
---@param g Graph
---@param output Tensor in the targets' units
---@return Value
function model.own_loss(own, chosen, g, output, ...)
  local site, y = errors.site_of_function(own), targets_for_loss(chosen)
  local frame = { site = site, label = "loss", named_prefix = "", unnamed_prefix = "loss." }
  local each = trace.enter(frame, own, output, y, g, ...)
  if not tensor.is(each) then
    errors.fail_at(site, "the loss returned %s, and not a tensor", each == nil and "nothing" or errors.show(each))
  end
  local has_gaps, width = native.dataset.has_target_gaps, chosen.kind == "classification" and 1 or chosen.width
  local function fits(wanted) return tostring(each) == tostring(output:fill(0, wanted)) end
  if not fits(width) and (has_gaps or not fits(1)) then
    errors.fail_at(site, "the loss must give %s, as %s, but gives %s%s", has_gaps
      and "a number for each target, since some are missing" or "a number for each example",
      tostring(output:fill(0, has_gaps and width or 1)), tostring(each),
      fits(each.width) and "; x:sum() or x:mean() makes one of each row" or "; gnnrun takes the mean itself")
  end
  return tensor.value(each, "the loss")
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
---@param chosen Task?
---@param g Graph
---@param output Tensor in the targets' units
---@return Value? own_loss
---@return Value[]? derivatives
local function trace_loss(described, chosen, g, output, ...)
  local train = described.train
  if train.task ~= "energy" then
    return chosen and train.own_loss and model.own_loss(train.own_loss, chosen, g, output, ...)
  end
  local energy = require "model.energy"
  local forces, strain_derivative = energy.derivatives(output, layer.site_of(described.layers[#described.layers]))
  local own = chosen and (train.own_loss or energy.loss(train.loss_weights, chosen.loss, strain_derivative))
  return chosen and own and model.own_loss(own, chosen, g, output, forces, energy.known_forces(), ...),
    { tensor.value(forces, "gnn.model"), tensor.value(strain_derivative, "gnn.model") }
end

---@param described Model
---@param build Build
---@param training boolean
---@param with_loss { task: Task? }?
---@return Traced
local function trace_unconfined(described, build, training, with_loss)
  local active <close> = trace.begin(build, training, { site = described.site, label = "input" })
  local g, x = model.inputs()
  local results = table.pack(model.apply(described, g, x))
    local output, own_loss, derivatives = tensor.value(results[1], "gnn.model"), nil, nil
  if with_loss then
    own_loss, derivatives = trace_loss(described, with_loss.task, g,
      model.in_target_units(table.unpack(results, 1, results.n)))
  end
local updates = model.updates_of(active)
  return {
    output = output, updates = updates, site = layer.site_of(described.layers[#described.layers]),
    embeddings = active.embeddings and tensor.value(active.embeddings, "gnn.model"),
    column_scales = active.column_scales, own_loss = own_loss, derivatives = derivatives,
    added_loss = active.added_loss and tensor.value(active.added_loss, "p:add_loss"),
  }
end

---@param described Model
---@return Build
function model.new_build(described)
  local function has_classes() return (task.choose(described) or {}).kind == "classification" end
  return {
    trainer = native.trainer(), owners = {}, orders = {}, parameters = {}, shapes = {}, has_classes = has_classes,
    is_force_field = described.train.task == "energy",
  }
end

---@param described Model
---@param build Build
---@param training boolean
---@param with_loss { task: Task? }? so that a script's own loss is traced too, and a force field's derivatives
---@return Traced
function model.trace_once(described, build, training, with_loss)
  return native.confined(trace.handle_error, trace_unconfined, described, build, training, with_loss)
end

---Traces the model in both modes, so that it has the same parameters whether or not it is trained.
---@param described Model
---@return Build
---@return Traced training
---@return Traced evaluation
function model.trace(described)
  local build = model.new_build(described)
  local training = model.trace_once(described, build, true)
  return build, training, model.trace_once(described, build, false)
end

---Traces it again, now with the script's own loss.
---@param described Model
---@param build Build
---@param chosen Task?
---@return Traced training
---@return Traced evaluation
function model.trace_with_loss(described, build, chosen)
  local known = scope.parameters(build)
  local training, evaluation = model.trace_once(described, build, true, { task = chosen }),
    model.trace_once(described, build, false, { task = chosen })
  for _, name in ipairs(errors.sorted_names(scope.parameters(build))) do
    if not known[name] then
      errors.fail_at(errors.site_of_function(described.train.own_loss --[[@as function]]),
        "the loss has the weight %s of its own; a layer can return what the loss needs, after its output", name)
    end
  end
  return training, evaluation
end

return model
