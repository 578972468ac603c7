-- From a script's file to its model.
local arguments = require "language.arguments"
local context = require "model.context"
local data = require "model.data"
local errors = require "util.errors"
local model = require "model.definition"
local native = require "native"
local new_gnn = require "model.gnn"
local sandbox = require "model.sandbox"
local task = require "model.task"

local dataset, options = native.dataset, native.options

local PROBE_WIDTH = 7919 -- a prime that no script picks by chance

---@class Loaded
---@field model any the script's gnn.model
---@field described Model
---@field reads_classes boolean

local script = {}

---Runs the script once, with the arguments that are set.
---@param from Origin
---@param classes integer?
---@param why_unknown string for where it reads gnn.classes without them
---@return Loaded
function script.run(from, classes, why_unknown)
  local reads_classes = false
  local returned = sandbox.run(from, new_gnn(function()
    reads_classes = true
    return classes or errors.fail("gnn.classes is unknown: %s", why_unknown)
  end))
  local described = model.state(returned)
  if described then
    described.origin, described.arguments = from, arguments.values()
    described.classes = classes ~= PROBE_WIDTH and classes or nil
    return { model = returned, described = described, reads_classes = reads_classes }
  end
  local path, lines = from.folder .. from.files[1].name, 0
  for _ in errors.lines_of(path) do lines = lines + 1 end
  error(errors.locate({ file = path, line = math.max(lines, 1) },
    ("the script returns %s; it must end with 'return gnn.model { ... }'"):format(
      returned == nil and "nothing" or errors.show(returned))), 0)
end

---@param from Origin
---@param classes integer?
---@return Loaded
local function load_model(from, classes)
  if dataset.class_fault then return script.run(from, classes, ("%s: %s"):format(dataset.name, dataset.class_fault)) end
  return script.run(from, classes, ("%s has no targets, and no weights were loaded%s"):format(dataset.name,
    dataset.types[1].features == 0 and "; --features random:64 makes up features and labels" or ""))
end

---Traces the model with a marker for gnn.classes, to see which size in the weights file stands for it.
---@param probe Loaded
---@return integer?
local function width_from_weights(probe)
  for _, parameter in ipairs(model.trace(probe.described).shapes) do
    local stored = native.stored_shape(parameter.name)
    for axis, size in ipairs(parameter.shape) do
      if size % PROBE_WIDTH == 0 and stored[axis] then return math.max(1, stored[axis] // (size // PROBE_WIDTH)) end
    end
  end
end

---gnn.classes is a plain number, so where it turns out to be another, the script runs again.
---@param from Origin
---@param source Source
---@return any model
function script.load(from, source)
  context.use(source)
  local saved = options.saved and options.saved.classes
  local guess = saved or task.likely_width(dataset) or (options.load or dataset.has_tables) and PROBE_WIDTH or nil
  local first = load_model(from, guess)
  data.use(source, first.described)
  local chosen, why_not = task.choose(first.described)
  if not chosen and not options.load then
    if first.reads_classes then errors.fail_at(first.described.site, "%s", why_not) end
    return first.model
  end
  local width = chosen and chosen.width or saved
    or width_from_weights(guess == PROBE_WIDTH and first or load_model(from, PROBE_WIDTH))
    or 1 -- the weights then fail to match, with a list of what is missing
  return (width == guess and first or load_model(from, width)).model
end

return script
