-- A fit: a model that has been trained, with its figures.
local arguments = require "language.arguments"
local array = require "train.array"
local context = require "model.context"
local errors = require "util.errors"
local handle = require "util.handle"
local native = require "native"
local scope = require "language.scope"
local shape = require "language.shape"
local trace = require "language.trace"

local class = handle.class("a fit", "fit")

---@class Fit: Trained
---@field model any
---@field data any

local FIGURES = {
  "runs", "parameters", "loss", "epoch_ms", "metric", "val_metric", "val_metric_std", "test_metric", "test_metric_std",
  "val_accuracy", "test_accuracy", "test_accuracy_std", "val_mae", "test_mae", "test_mae_std",
  "val_force_mae", "test_force_mae",
  "test_baseline", "val_baseline", "test_accuracy_baseline", "val_accuracy_baseline",
}
for _, name in ipairs(FIGURES) do
  class.fields[name] = function(state) return state.figures[name] end
end

function class.fields.model(state) return state.model end

function class.fields.data(state) return state.data end

function class.fields.weights(state)
  local shapes = {}
  for name, parameter in pairs(scope.parameters(state.compiled.build)) do shapes[name] = shape.copy(parameter.sizes) end
  return shapes
end

---@param self any
---@return Compiled
local function enter(self)
  if trace.current then errors.fail "a fit computes numbers, so it has no place in a formula" end
  local compiled = class.state(self).compiled
  context.use(compiled.source)
  arguments.set(compiled.model.arguments or {}, compiled.model.arguments) -- its functions may read them
  return compiled
end

---@param self any
---@param formula function
---@return any ...
local function compute(self, formula)
  local step = require "train.step"
  return native.stoppable(trace.handle_error, step.once, enter(self), formula, step.results)
end

---@param formula fun(g: Graph, x: any): ...
---@return any ...
function class.methods:compute(formula)
  if type(formula) ~= "function" then
    errors.fail("fit:compute takes a function of (g, x), not %s", errors.show(formula))
  end
  return compute(self, formula)
end

---@param which any a layer, its name or its position; nil for the model
---@return Array
function class.methods:output(which)
  return compute(self, require("report.inspect").output(class.state(self).compiled, which))
end

---@param name string
---@return Array|number
function class.methods:weight(name)
  local compiled = enter(self)
  local found = scope.find(compiled.build, name)
  return array.from { table = compiled.trainer:get_parameter(found.index), shape = found.sizes }
end

---@param path string
function class.methods:save(path)
  if type(path) ~= "string" then errors.fail("fit:save takes a file's name, not %s", errors.show(path)) end
  enter(self)
  native.check_files { save = path }
  require("run.outputs").save(class.state(self), path)
end

---@return string
function class.methods:explain()
  return enter(self).trainer:explain()
end

function class.meta.__tostring(self)
  local state = class.state(self)
  local figures, parts = state.figures, {}
  for _, part in ipairs { "val", "test" } do
    local value, spread = figures[part .. "_metric"], figures[part .. "_metric_std"]
    local scale, format = 100, figures.runs > 1 and "%s %s %.2f%% +- %.2f" or "%s %s %.2f%%"
    if state.compiled.task and not state.compiled.task.classifies then
      scale, format = 1, figures.runs > 1 and "%s %s %.4g +- %.2g" or "%s %s %.4g"
    end
    if value then parts[#parts + 1] = format:format(part, figures.metric, scale * value, scale * spread) end
  end
  if figures.loss then parts[#parts + 1] = ("loss %.4f"):format(figures.loss) end
  parts[#parts + 1] = ("%d parameters"):format(figures.parameters)
  return ("a fit on %s: %s"):format(state.compiled.source.facts.name, table.concat(parts, ", "))
end

---@param trained Trained
---@param model any
---@param data any
---@return any
return function(trained, model, data)
  return class.new {
    compiled = trained.compiled, figures = trained.figures, stop = trained.stop, model = model, data = data,
  }
end
