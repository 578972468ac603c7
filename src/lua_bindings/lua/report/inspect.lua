-- Formulas that look inside a trained model.
local errors = require "util.errors"
local layer = require "language.layer"
local model = require "model.definition"
local native = require "native"
local task = require "model.task"
local tensor = require "language.tensor"
local trace = require "language.trace"
local typed = require "language.typed"

local inspect = {}

---Of several node types, the rows of the one with the targets.
---@param compiled Compiled
---@param x any
---@return Tensor
local function target_rows(compiled, x)
  local facts = compiled.source.facts
  return typed.rows_of(x, facts.types[facts.target_type + 1])
end

---@param compiled Compiled
---@param g Graph
---@param x any
---@return Tensor output
---@return table[] seen as in Trace
local function watch_layers(compiled, g, x)
  local seen = {}
  trace.active().seen = seen
  return (model.apply(compiled.model, g, x)), seen
end

---@param compiled Compiled
---@param which any a layer, its name, its position in the model, or nil for the whole
---@return fun(g: Graph, x: any): Tensor
function inspect.output(compiled, which)
  local count = #compiled.model.layers
  if type(which) == "number" then
    local item = compiled.model.layers[which + 1]
      or errors.fail("the model's layers have the positions 0 to %d, not %s", count - 1, which)
    which = (layer.state(item) or {}).name or ("%d"):format(which)
  end
  return function(g, x)
    local output, seen = watch_layers(compiled, g, x)
    if which == nil then
      return compiled.model.train.link and trace.active().embeddings or (model.in_target_units(output))
    end
    local names = {}
    for _, ended in ipairs(seen) do
      if ended.name == which or ended.layer == (layer.state(which) or which) then
        return target_rows(compiled, ended.output)
      end
      names[ended.name] = true
    end
    if type(which) ~= "string" then errors.fail("the model does not call %s", errors.show(which)) end
    return errors.fail("the model has no layer named %s; %s", errors.show(which), errors.suggest(which, names))
  end
end

---Fails unless the layer gives rows that can be written.
---@param compiled Compiled
---@param name string
function inspect.check_output(compiled, name)
  local build = model.new_build(compiled.model)
  local _ <close> = setmetatable({}, { __close = function() build.trainer:close() end })
  native.confined(trace.handle_error, function()
    local _ <close> = trace.begin(build, false, { site = compiled.model.site, label = "input" })
    local rows = inspect.output(compiled, name)(model.inputs())
    task.check_rows(build.trainer, tensor.value(rows, "--output-layer"), compiled.model.site)
  end)
end

---What goes into the last layer that has weights, where that is learnt and has the output's rows. Otherwise the output.
---@param compiled Compiled
---@param note fun(name: string?) told of that layer
---@return fun(g: Graph, x: any): Tensor
function inspect.embeddings(compiled, note)
  local function describe(x) return trace.program():describe(tensor.value(x, "the report")) end
  return function(g, x)
    local output, seen = watch_layers(compiled, g, x)
    for i = #seen, 1, -1 do
      local _, parameters = next(compiled.build.parameters[seen[i].layer] or {})
      if next(parameters or {}) then
        local found, input = pcall(target_rows, compiled, seen[i].input)
        if not found or tensor.is_absent(input) then break end
        local _, _, rows, learns = describe(input)
        if not learns or rows ~= select(3, describe(output)) then break end
        note(seen[i].name)
        return input
      end
    end
    note(nil)
    return output
  end
end

return inspect
