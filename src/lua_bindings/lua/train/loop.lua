-- A script's own training loop, and the `run` that it is given.
local arguments = require "language.arguments"
local errors = require "util.errors"
local graph = require "language.graph"
local groups = require "train.groups"
local handle = require "util.handle"
local model = require "model.definition"
local native = require "native"
local optimizers = require "language.optimizers"
local options = require "util.options"
local scope = require "language.scope"
local step = require "train.step"
local step_trainers = require "train.step_trainers"
local task = require "model.task"
local tensor = require "language.tensor"
local trace = require "language.trace"
local train = require "train.epochs"

local dataset = native.dataset

local class = handle.class("a run", "run")

---@class Run
local Run = class.methods

---What steps run on. Without graphs, it is the whole dataset.
---@class Batch
---@field part "train"|"val"|"test"|"all"
---@field graphs integer[]?
---@field key string the same for any two that hold the same graphs

---@class Loop
---@field compiled Compiled
---@field trainers StepTrainers
---@field batch Batch
---@field whole table<string, Batch> for each part
---@field passes integer over the training graphs
---@field note_loss fun(loss: any)
---@field has_kept boolean?
---@field has_ended boolean?

local PARTS = { train = 0, val = 1, test = 2 }

---@type fun(run: Run): Loop
local loop_of = class.state

function class.fields.epochs(loop) return loop.compiled.epochs end

function class.fields.data(loop) return require("train.dataset").new(loop.compiled.source) end

function class.fields.model(loop)
  return function(g, x) return model.in_target_units(model.apply(loop.compiled.model, g, x)) end
end

---@param formula function of (g, x, ...)
---@param given table?
---@return any
function Run:compile(formula, given)
  if type(formula) ~= "function" then
    errors.fail("run:compile takes a function of (g, x, ...), not %s", errors.show(formula))
  end
  local rules = { optimizer = optimizers.rule(), training = options.boolean(), clip = options.positive() }
  local o = options.check("run:compile", options.of_call("run:compile", given), rules)
  local optimizer = optimizers.settings(o.optimizer)
  if o.training == nil then o.training = optimizer ~= nil end
  return step.new {
    loop = loop_of(self),
    formula = formula,
    site = errors.site_of_function(formula),
    optimizer = optimizer,
    grouping = optimizer and groups.assign(optimizer, loop_of(self).compiled.build),
    clip = o.clip,
    training = o.training,
    lr = optimizer and optimizer.lr or 0,
  }
end

-- ---- Inside a step's formula ----

---@param run Run
---@param method string
---@return Task
local function task_of(run, method)
  local compiled = loop_of(run).compiled
  return compiled.task or errors.fail("%s needs a model that can be scored, but %s", method, compiled.why_unscored)
end

---@param output Tensor
---@return Tensor
function Run:loss(output, ...)
  local chosen, trainer, value = task_of(self, "run:loss"), trace.program(), tensor.value(output, "run:loss")
  local misfit = task.misfit(chosen, trainer, value)
  if misfit then errors.fail("%s", misfit) end
  trace.active().build.step.uses_loss = true
  local own = loop_of(self).compiled.model.train.own_loss
  return tensor.new(trainer:loss(value, own and model.own_loss(own, chosen, graph.new(), output, ...)))
end

---@return Tensor
function Run:targets()
  local chosen = task.choose(loop_of(self).compiled.model)
  if dataset.targets == "none" then errors.fail("%s has no targets", dataset.name) end
  return tensor.new(trace.program():examples(chosen and chosen.kind == "classification" and "classes" or "targets"))
end

---@param part "train"|"val"|"test"
---@return Tensor
function Run:mask(part)
  task_of(self, "run:mask")
  options.value("run:mask", 1, part, options.required(options.one_of(nil, { "train", "val", "test" }), "a part"))
  return tensor.new(trace.program():examples "roles"):slice(PARTS[part], 1)
end

---@param name string as in a weights file
---@return Tensor
function Run:weight(name)
  local found = scope.find(loop_of(self).compiled.build, name)
  return tensor.new(trace.program():parameter(found.index), found.sizes)
end

-- ---- Between steps ----

---@param loop Loop
---@param part string
---@return fun(): Batch?, integer[]?
local function batches_of(loop, part)
  local size = loop.compiled.batch_size
  loop.passes = loop.passes + (part == "train" and 1 or 0)
  local shuffle = part == "train" and loop.passes or 0
  if not loop.compiled.task then part = "all" end
  local graphs, first = loop.compiled.trainer:list_graphs(part, shuffle), 1
  return function()
    if first > #graphs then return nil end
    local last = size == 0 and #graphs or math.min(first + size - 1, #graphs)
    local ids = table.move(graphs, first, last, 1, {})
    local batch = size == 0 and loop.whole[part] or { part = part, graphs = table.move(ids, 1, #ids, 1, {}) }
    first = last + 1
    for i = 1, size == 0 and dataset.graphs or 0 do ids[i] = i - 1 end
    table.sort(ids)
    batch.key = #ids == dataset.graphs and "" or table.concat(ids, " ")
    return batch, ids
  end
end

---For a `for`, which gets the ids of each batch's graphs.
---@param part "train"|"val"|"test"|"all"|nil
---@return function, nil, nil, table
function Run:batches(part)
  local loop = loop_of(self)
  step.check_running(loop, "run:batches")
  part = options.value("run:batches", 1, part, options.one_of("train", { "train", "val", "test", "all" }))
  if part == "val" or part == "test" then task_of(self, ('run:batches "%s"'):format(part)) end
  local outer, next_batch = loop.batch, batches_of(loop, part)
  local function advance()
    local batch, ids = next_batch()
    loop.batch = batch or outer
    return ids
  end
  return advance, nil, nil, setmetatable({}, { __close = function() loop.batch = outer end })
end

---@return number metric
---@return number loss
function Run:validate()
  step.check_running(loop_of(self), "run:validate")
  task_of(self, "run:validate")
  local val = train.evaluate(loop_of(self).compiled.trainer, false, nil)
  return val.metric, val.loss
end

function Run:keep()
  step.check_running(loop_of(self), "run:keep")
  loop_of(self).compiled.trainer:remember "epoch"
  loop_of(self).has_kept = true
end

---Leaves the model's trainer with the weights that the loop kept, or else its last.
---@param compiled Compiled
---@return number? loss of its last step that had an optimizer
---@return boolean was_stopped
return function(compiled)
  local whole, last_loss = {}, nil
  for _, part in ipairs { "train", "val", "test", "all" } do whole[part] = { part = part, key = "" } end
  ---@type Loop
  local loop = {
    compiled = compiled, trainers = step_trainers.new(compiled.trainer), whole = whole, passes = 0,
    batch = compiled.task and whole.train or whole.all,
    note_loss = function(loss)
      train.check_loss("loss", loss, nil)
      last_loss = loss
    end,
  }
  local has_finished, failure = pcall(native.confined, trace.handle_error, compiled.model.train.loop, class.new(loop))
  loop.has_ended = true
  -- Ranks may have been stopped at different steps, so they have no weights in common to keep.
  local may_keep = not has_finished and last_loss and not dataset.ranks and native.should_stop() == "stop"
  if not has_finished and not may_keep then error(failure, 0) end
  if has_finished then arguments.refuse_unread() end -- the loop has had its chance to read them
  if native.options.profile then loop.trainers:write_profiles() end
  loop.trainers:close()
  if loop.has_kept then compiled.trainer:recall "epoch" end
  if last_loss then train.check_weights(compiled.trainer, nil) end
  return last_loss, not has_finished
end
