-- The `gnn` of those who train from Lua, at the prompt or in a Lua of their own.
local arguments = require "language.arguments"
local context = require "model.context"
local dataset = require "train.dataset"
local errors = require "util.errors"
local model = require "model.definition"
local native = require "native"
local new_fit = require "repl.fit"
local new_gnn = require "model.gnn"
local options = require "util.options"
local origin = require "model.origin"
local outputs = require "run.outputs"
local run = require "run.training"
local saved = require "model.saved"
local script = require "model.script"
local task = require "model.task"
local trace = require "language.trace"

local interactive = {
  data = nil, ---@type any the dataset that was opened last
  defaults = { seed = 0, split_seed = 0 }, ---@type { seed: integer, split_seed: integer, script: string? }
  keep = nil, ---@type (fun(fit: any): string)? takes a fit that was stopped or not written, and says where it is
}

---@param owner string
---@return Source
local function latest(owner)
  return dataset.state(interactive.data) or errors.fail('%s needs a dataset: start with gnn.dataset "cora"', owner)
end

---@param owner string
local function refuse_in_formula(owner)
  if trace.current then errors.fail("%s has no place in a formula", owner) end
end

---@return any
local function open(...)
  refuse_in_formula "gnn.dataset"
  interactive.data = dataset.new(dataset.open(...))
  return interactive.data
end

---Runs `f` as a command of its own, and then goes back to the prompt's.
---@param given table
---@param f function
---@return any
local function as_command(given, f, ...)
  local _ <close> = setmetatable({}, { __close = function()
    arguments.set {}
    native.read_weights(nil)
    native.options.script, native.options.explain, native.options.profile = interactive.defaults.script, false, false
  end })
  for key, value in pairs(interactive.defaults) do given[key] = given[key] or value end
  context.begin(given)
  return f(...)
end

---@param path string
---@param values table<string, string|number|boolean>?
---@return any model
local function load_script(path, values)
  refuse_in_formula "gnn.script"
  if type(path) ~= "string" or type(values or {}) ~= "table" then
    errors.fail 'gnn.script takes a file and its arguments, as in gnn.script("models/gcn.lua", { hidden = 64 })'
  end
  return native.unguarded(nil, as_command, { script = path }, function()
    arguments.set(values or {})
    local loaded = script.load(origin.of_script(path), latest "gnn.script")
    local described = model.state(loaded) --[[@as Model]]
    model.trace(described) -- its functions may read arguments too
    if not described.train.loop and not described.train.schedule then arguments.refuse_unread() end
    return loaded
  end)
end

---@return Rule
local function path_rule()
  return options.text "a file's name"
end

---@type Rules
local RULES = {
  epochs = options.integer(nil, 0), seed = options.integer(nil, 0), split_seed = options.integer(nil, 0),
  runs = options.integer(1, 1, 1 << 30), folds = options.integer(0, 2, 1 << 30),
  load = path_rule(), save = path_rule(), output = path_rule(), report = path_rule(),
  explain = options.boolean(false), profile = options.boolean(false), quiet = options.boolean(false),
  weights_only = options.boolean(false), partial = options.boolean(false), log = path_rule(),
  output_layer = options.text "a layer's name",
}

---@param chosen any a model
---@param data any
---@param settings table?
---@return any fit
local function train(chosen, data, settings)
  refuse_in_formula "gnn.train"
  local described = model.state(chosen)
    or errors.fail("gnn.train takes a model, from gnn.model or gnn.script, not %s", errors.show(chosen))
  if settings == nil and not dataset.state(data) then data, settings = interactive.data, data end
  if type(settings or {}) ~= "table" or getmetatable(settings) or (data and not dataset.state(data)) then
    errors.fail "gnn.train takes a model, a dataset from gnn.dataset, and options, as in gnn.train(model, { runs = 5 })"
  end
  local source, given = dataset.state(data) or latest "gnn.train", options.check("gnn.train", settings or {}, RULES)
  given.weights_only = given.weights_only or given.partial
  given.script = described.site and described.site.file
  return native.unguarded(nil, as_command, given, function()
    collectgarbage() -- earlier fits hold much that Lua does not count
    arguments.set(described.arguments or {}, described.arguments)
    context.use(source)
    saved.open()
    outputs.check()
    local trained = run.train(described, source)
    local fit = new_fit(trained, chosen, data or interactive.data)
    local failure = trained.failure
    if failure then
      native.fail(failure.status, failure.message .. (interactive.keep and interactive.keep(fit) or ""))
    end
    return fit
  end)
end

interactive.gnn = new_gnn(function()
  local facts = latest("gnn.classes").facts
  return task.likely_width(facts) or errors.fail("gnn.classes is unknown: %s has no targets", facts.name)
end, { dataset = native.public(open), script = native.public(load_script), train = native.public(train) })

return interactive
