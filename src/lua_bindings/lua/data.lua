-- A model's `data` table: the changes that it wants made to the dataset.
local context = require "context"
local errors = require "errors"
local native = require "native"
local options = require "options"
local show = require "show"

---@class DataOptions
---@field drop_loops boolean?
---@field mirror boolean?
---@field merge boolean?
---@field features string?
---@field split string|integer|nil

local data = {}

---@type Rules
data.RULES = {
  drop_loops = options.boolean(),
  mirror = options.boolean(),
  merge = options.boolean(),
  features = {
    expects = 'a string such as "degree", "constant", "one-hot" or "random:64"',
    accepts = function(v) return type(v) == "string" and v ~= "attributes" end,
  },
  split = {
    expects = 'the name or the number of a stored split, or "seeded"',
    accepts = function(v) return type(v) == "string" or math.type(v) == "integer" end,
  },
}

---@param wanted DataOptions
---@return table
function data.for_native(wanted)
  return {
    drop_loops = wanted.drop_loops, mirror = wanted.mirror, merge = wanted.merge, features = wanted.features,
    split = wanted.split and tostring(wanted.split),
  }
end

---@param source Source
---@param key string
---@param change fun(box: DatasetBox, ...): DatasetBox
---@return Source
local function derive(source, key, change, ...)
  if not source.changed or source.changed.key ~= key then
    source.changed = { key = key, source = context.source(change(source.box, ...)) }
  end
  return source.changed.source
end

---Its relation is named after the other changes, which may add relations.
---@param source Source
---@param link LinkOptions
---@return Source
local function split_links(source, link)
  context.use(source)
  local split = require("sampling").link_split(link)
  if native.options.is_predicting then split.val, split.test = 0, 0 end
  local key = ("links %d %a %a %d"):format(split.set, split.val, split.test, split.seed)
  return derive(source, key, native.change_dataset, {}, split)
end

local commands = 0 -- that have loaded a model, whose file may have changed in between

---Brings it into the form of the loaded model's data.
---@param source Source
---@param described Model
---@return Source
local function conform(source, described)
  local run = native.options
  local trains = (run.epochs or described.train.epochs) > 0
  local purpose = run.is_predicting and "predict" or trains and "train" or "evaluate"
  if not run.loaded.number then commands, run.loaded.number = commands + 1, commands + 1 end
  local key = ("model %d %s %s"):format(run.loaded.number, purpose, show.settings(described.data))
  local failure = native.attempt(derive, source, key, native.conform_dataset, data.for_native(described.data),
    run.saved and purpose)
  if not failure then return source.changed.source end
  if failure.status ~= "data" or not run.saved then native.fail(failure.status, failure.message) end
  return native.fail("data", ("%s does not fit the %s %s: %s%s"):format(source.facts.name,
    run.load and "model" or "checkpoint", run.load or run.resume, failure.message,
    run.load and not (run.is_predicting or run.is_hosted) and "; --weights-only would take its weights by shape alone"
    or ""))
end

---Puts the dataset to use, as the model wants it.
---@param source Source
---@param described Model
---@return Source
function data.use(source, described)
  if native.options.loaded then
    source = conform(source, described)
  elseif next(described.data) then
    local is_done, changed = pcall(derive, source, show.settings(described.data), native.change_dataset,
      data.for_native(described.data))
    if not is_done then errors.fail_at(described.site, "data: %s", changed) end
    source = changed
  end
  if described.train.link then
    local is_done, changed = pcall(split_links, source, described.train.link)
    if not is_done then errors.fail_at(described.site, "link: %s", changed) end
    source = changed
  end
  context.use(source)
  return source
end

return data
