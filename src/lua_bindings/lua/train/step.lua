-- A step of a script's own loop: a formula that is traced and planned at its first call, on the model's weights.
local array = require "train.array"
local errors = require "util.errors"
local groups = require "train.groups"
local handle = require "util.handle"
local model = require "model.definition"
local native = require "native"
local options = require "util.options"
local shape = require "language.shape"
local step_trainers = require "train.step_trainers"
local tensor = require "language.tensor"
local trace = require "language.trace"

local class = handle.class("a step", "step")

---@class Step
---@field loop Loop
---@field formula function
---@field site Site?
---@field optimizer Optimizer?
---@field grouping Grouping?
---@field clip number?
---@field training boolean
---@field lr number
---@field planned Planned?
---@field batch Batch? that its trainer has selected

---@class Planned
---@field trainer Trainer
---@field arguments { value: Value, held: Held }[]
---@field results { shape: Shape, has_rows: boolean }[]
---@field uses_loss boolean?

local step = {}

---@type fun(state: Step): any
step.new = class.new

---@param self Step
---@param trainer Trainer
---@param loss Value
---@param added Tensor?
local function check_loss(self, trainer, loss, added)
  local text, width, rows, learns, height = trainer:describe(loss)
  if rows or width * height > 1 then
    errors.fail_at(self.site, "a step with an optimizer returns its loss first, as one number, not %s", text)
  end
  if not learns and not added then errors.fail_at(self.site, "this step's loss depends on no weight") end
end

---@param self Step
---@param planned Planned
---@param given Held[]
---@return Value[] results
---@return Value[] updates
local function trace_formula(self, planned, given)
  local trainer, shared = planned.trainer, self.loop.compiled.build
  ---@type Build
  local build = {
    trainer = trainer, parameters = shared.parameters, owners = shared.owners, orders = {}, shapes = {}, step = planned,
    has_classes = shared.has_classes,
  }
  local active <close> = trace.begin(build, self.training, { site = self.site, label = "step" })
  local g, x = model.inputs()
  local inputs, values = {}, {}
  for i, held in ipairs(given) do
    planned.arguments[i] = { value = trace.program():add_argument(i, held.table), held = held }
    inputs[i] = tensor.new(planned.arguments[i].value, held.shape)
  end
  local returned = table.pack(self.formula(g, x, table.unpack(inputs)))
  if returned.n == 0 then errors.fail_at(self.site, "this step returns nothing, so is a 'return' missing?") end
  for i = 1, returned.n do
    local result = returned[i]
    if not tensor.is(result) then
      errors.fail_at(self.site, "result %d of this step is %s; each must be a tensor", i, errors.show(result))
    end
    values[i] = tensor.value(result, "a step")
    planned.results[i] = { shape = result.shape, has_rows = select(3, trainer:describe(values[i])) ~= nil }
  end
  if self.optimizer then
    check_loss(self, trainer, values[1], active.added_loss)
    values[1] = tensor.value(active.added_loss and returned[1] + active.added_loss or returned[1], "a step")
  end
  return values, model.updates_of(active)
end

---@param self Step
---@param given Held[]
---@return Planned
local function plan(self, given)
  local loop = self.loop
  local trainer = loop.trainers:add()
  local planned = { trainer = trainer, arguments = {}, results = {} }
  local results, updates = trace_formula(self, planned, given)
  trainer:compile {
    [(self.training or self.optimizer or updates[1]) and "training" or "evaluation"] = results,
    optimizer = self.optimizer,
    groups = self.grouping and self.grouping.numbers,
    clip = self.clip,
    updates = updates,
    evaluates_often = true,
    batch_size = loop.batch.graphs and loop.compiled.batch_size or 0,
    shares_parameters = true,
    settings = loop.compiled.model.plan,
    profiling = native.options.profile,
  }
  return planned
end

---@param planned Planned
---@param given Held[]
---@param batch Batch
local function send_arguments(planned, given, batch)
  if #given ~= #planned.arguments then
    errors.fail("this step was first called with %d arguments, and cannot take %d", #planned.arguments, #given)
  end
  for i, argument in ipairs(planned.arguments) do
    local first = argument.held
    if not given[i].table:is_like(first.table) or shape.text(given[i].shape) ~= shape.text(first.shape) then
      errors.fail("argument %d needs the rows and the shape that it had in this step's first call", i)
    end
    if (given[i].batch or batch.key) ~= batch.key then errors.fail("argument %d has the rows of another batch", i) end
    planned.trainer:send(argument.value, given[i].table)
    argument.held = given[i] -- so that the earlier one can be freed
  end
end

---@param self Step
---@param planned Planned
local function select_batch(self, planned)
  local batch = self.loop.batch
  if planned.uses_loss and (batch.part == "all" or native.dataset.examples == "graph" and not batch.graphs) then
    errors.fail 'run:loss needs the examples of one part, so call this step inside: for _ in run:batches "train" do'
  end
  if self.batch == batch then return end
  self.batch = nil
  planned.trainer:select(batch.part, batch.graphs)
  self.batch = batch
end

---@param planned Planned
---@param batch Batch
---@return any ...
function step.results(planned, batch)
  local results = {}
  for i, result in ipairs(planned.results) do
    local key = result.has_rows and batch.key or nil
    results[i] = array.from { table = planned.trainer:result(i), shape = result.shape, batch = key }
  end
  return table.unpack(results)
end

---Runs a formula on the whole dataset, in evaluation mode, with a trained model's weights.
---@param compiled Compiled
---@param formula function
---@param read fun(planned: Planned, batch: Batch): ...
---@return any ... what `read` returns
function step.once(compiled, formula, read)
  local batch = { part = "all", key = "" }
  local trainers <close> = step_trainers.new(compiled.trainer)
  local loop = {
    compiled = compiled, trainers = trainers, batch = batch, whole = {}, passes = 0, note_loss = function() end,
  }
  ---@type Step
  local once = { loop = loop, formula = formula, site = errors.site_of_function(formula), training = false, lr = 0 }
  local planned = plan(once, {})
  select_batch(once, planned)
  planned.trainer:run_step()
  return read(planned, batch)
end

class.meta.__call = native.public(function(called, ...)
  local self, given = class.state(called), {} ---@type Step, Held[]
  step.check_running(self.loop, "a step")
  if select("#", ...) > native.limits.arguments then
    errors.fail("a step takes at most %d arguments", native.limits.arguments)
  end
  for i = 1, select("#", ...) do given[i] = array.hold(select(i, ...), "argument " .. i) end
  if self.optimizer and self.loop.compiled.epochs == 0 then
    errors.fail "a run of 0 epochs only evaluates, but this step has an optimizer"
  end
  local is_first = not self.planned
  local planned = self.planned or plan(self, given)
  self.planned = planned
  select_batch(self, planned)
  send_arguments(planned, given, self.batch)
  if is_first and native.options.explain then native.write("report", planned.trainer:explain()) end
  if self.optimizer then
    local factor = self.optimizer.lr > 0 and self.lr / self.optimizer.lr or 1
    groups.send(planned.trainer, self.optimizer, self.grouping --[[@as Grouping]], self.lr, factor)
  end
  planned.trainer:run_step()
  local results = { step.results(planned, self.batch) }
  if self.optimizer then self.loop.note_loss(results[1]) end
  return table.unpack(results)
end)

---@param loop Loop
---@param what string
function step.check_running(loop, what)
  if trace.current then errors.fail("%s computes numbers, so it belongs in the loop, not in a formula", what) end
  if loop.has_ended then errors.fail("%s belongs to a run that has ended", what) end
end

---@param lr number
function class.methods:set_lr(lr)
  if not class.state(self).optimizer then errors.fail "this step has no optimizer" end
  class.state(self).lr = options.value("step:set_lr", 1, lr, options.required(options.not_negative(), "a rate"))
end

return step
