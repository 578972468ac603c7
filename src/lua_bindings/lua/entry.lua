-- What the C side calls.
local context = require "model.context"
local model = require "model.definition"
local native = require "native"
local origin = require "model.origin"
local script = require "model.script"

local entry = {}

---What the prompt's variables are yet to be set to.
---@class Handover
---@field source Source?
---@field model any
---@field trained Trained?
---@field has_run boolean?

local lent ---@type Source?
local handover = {} ---@type Handover

---@param box DatasetBox
function entry.lend(box)
  lent = context.source(box)
  handover.source = lent
end

---@param options RunOptions
---@return table<string, number|string|nil> figures
---@return Failure?
function entry.run(options)
  if not lent then native.fail("usage", "this shell has no dataset to run a script on") end
  ---@cast lent Source
  -- The last run's trainer then passes on its prepared graph.
  local has_run = handover.has_run
  handover = { source = lent, has_run = true }
  if has_run then collectgarbage() end
  context.begin(options)
  context.use(lent)
  local saved = require "model.saved"
  saved.open()
  require("run.outputs").check()
  saved.set_arguments()
  handover.model = script.load(origin.of_script(options.script, options.script_text), lent)
  local trained = require("run.training").train(model.state(handover.model) --[[@as Model]], lent)
  handover.trained = trained
  return trained.figures, trained.failure
end

---Ends a call whose figures have been taken.
---@param failure Failure?
function entry.raise(failure)
  if failure then native.fail(failure.status, failure.message) end
end

---@param options RunOptions
---@param top integer
---@param pair_file string?
---@return integer rows
---@return integer new_ids
function entry.predict(options, top, pair_file)
  return require "run.predict" (options, lent --[[@as Source]], top, pair_file)
end

---@return Prompt
local function prompt()
  local typed = require "repl.prompt"
  typed.take(handover)
  handover = { has_run = true }
  return typed
end

---@param options RunOptions
---@param text string
---@param may_wait boolean
---@return boolean is_unfinished
function entry.eval(options, text, may_wait)
  return prompt().eval(options, text, may_wait)
end

---@param text string
---@return string[]
function entry.complete(text)
  return prompt().complete(text)
end

---@param options RunOptions
---@param wanted Wanted
---@param sizes Sizes
function entry.load_model(options, wanted, sizes)
  require("host.hosted").load(options, wanted, sizes)
end

---@param options RunOptions
---@param box DatasetBox
---@return table<string, number|string|nil> figures
---@return Failure?
function entry.train_model(options, box)
  return require("host.hosted").train(options, context.source(box))
end

---@return table gnn for another program's Lua
function entry.module()
  return require("repl.interactive").gnn
end

return entry
