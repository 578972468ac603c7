-- A model's `data` table: the changes that it wants made to the dataset.
local context = require "model.context"
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"
local show = require "util.show"
local splits = require "model.splits"
local task = require "model.task"

---@class DataOptions
---@field drop_loops boolean?
---@field mirror boolean?
---@field merge boolean?
---@field radius number?
---@field nearest integer?
---@field half boolean?
---@field features string?
---@field split string|integer|nil
---@field positive string|integer|boolean|nil
---@field decimal string?
---@field bipartite boolean?

local data = {}

---@param value any
---@return boolean
local function is_name(value)
  return type(value) == "string" or math.type(value) == "integer"
end

---@param value any
---@return boolean
local function are_names(value)
  if type(value) ~= "table" or getmetatable(value) then return is_name(value) end
  for key, item in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 or key > #value or not is_name(item) then return false end
  end
  return true
end

local COLUMN = { expects = "a column's name", accepts = is_name }
local NAMES = { expects = "a name, or a list of them", accepts = are_names }

---How the tables are read.
---@type Rules
local TABLE_RULES = {
  label = NAMES, drop = NAMES, keep = NAMES, categories = NAMES, unknown = NAMES,
  id = COLUMN, sender = COLUMN, receiver = COLUMN, weight = COLUMN, relation = COLUMN,
  dates = options.one_of(nil, { "day-first", "month-first" }), decimal = options.one_of(nil, { ".", "," }),
  bipartite = options.boolean(),
}

---@type Rules
data.RULES = {
  drop_loops = options.boolean(),
  mirror = options.boolean(),
  merge = options.boolean(),
  radius = options.positive(),
  nearest = options.integer(nil, 1, native.limits.nearest),
  half = options.boolean(),
  features = {
    expects = 'a string such as "degree", "constant", "one-hot" or "random:64"',
    accepts = function(v) return type(v) == "string" and v ~= "attributes" end,
  },
  split = {
    expects = 'the name or the number of a stored split, "all" or "seeded"',
    accepts = is_name,
  },
  positive = { expects = "a class", accepts = function(v) return is_name(v) or type(v) == "boolean" end },
}
for name, rule in pairs(TABLE_RULES) do data.RULES[name] = rule end

---@param wanted DataOptions
---@param train { task: string? }?
---@return table
function data.for_native(wanted, train)
  local plain = {
    radius = wanted.radius, nearest = wanted.nearest, half = wanted.half,
    wants_force_field = train and train.task == "energy",
    drop_loops = wanted.drop_loops, mirror = wanted.mirror, merge = wanted.merge, features = wanted.features,
    split = wanted.split and tostring(wanted.split), positive = wanted.positive ~= nil and tostring(wanted.positive),
  }
  for name in pairs(TABLE_RULES) do
    local value = (wanted --[[@as table]])[name]
    plain[name] = type(value) == "table" and table.concat(value, ",") or value and tostring(value)
  end
  return plain
end

---@param source Source
---@param key string
---@param make fun(box: DatasetBox, ...): DatasetBox
---@return Source
local function derive(source, key, make, ...)
  if not source.changed or source.changed.key ~= key then
    source.changed = { key = key, source = context.source(make(source.box, ...)) }
  end
  return source.changed.source
end

---Its relation is named after the other changes, which may add relations.
---@param source Source
---@param train TrainOptions
---@param metric string
---@return Source
local function split_links(source, train, metric)
  context.use(source)
  local split = require("model.links").split(train, metric)
  local key = ("links %a %a %s"):format(split.val, split.test, show.settings(split))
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
  local has_many_splits = run.folds > 0 or source.facts.uses_all_splits or described.data.split == "all"
  if run.resume and not run.load and has_many_splits then
    purpose = "resume_splits"
  end
  if not run.loaded.number then commands, run.loaded.number = commands + 1, commands + 1 end
  local key = ("model %d %s %s %s"):format(run.loaded.number, purpose, described.train.task,
    show.settings(described.data))
  local failure = native.attempt(derive, source, key, native.conform_dataset,
    data.for_native(described.data, described.train), run.saved and purpose)
  if not failure then return source.changed.source end
  if failure.status ~= "data" or not run.saved then native.fail(failure.status, failure.message) end
  local advice = described.train.task == "energy" and "; --partial would fit the elements' energies anew"
    or "; --weights-only would take its weights by shape alone"
  return native.fail("data", ("%s does not fit the %s %s: %s%s"):format(source.facts.name,
    run.load and "model" or "checkpoint", run.load or run.resume, failure.message,
    run.load and not (run.is_predicting or run.is_hosted) and advice or ""))
end

---Reads the tables again, where the script says more about them than is known, or bare weights need them plain.
---@param source Source
---@param described Model
---@return Source
local function reread(source, described)
  local run, wanted, chosen = native.options, data.for_native(described.data, described.train), {}
  local is_plain = (run.resume or run.load and not run.is_fresh) and not run.loaded and not run.weights_only
  for name in pairs(TABLE_RULES) do chosen[name] = wanted[name] or nil end
  chosen.time = source.facts.has_tables and described.train.link and described.train.link.time or nil
  local key = show.settings(chosen) .. (is_plain and "plain" or "")
  if not source.reread or source.reread.key ~= key then
    -- A saved model finds its columns in arrays too.
    local box = (source.facts.has_tables or not run.loaded) and native.reread_dataset(source.box, chosen, is_plain)
    source.reread = { key = key, source = box and context.source(box) or source }
  end
  source = source.reread.source
  if source.facts.fault then native.fail("data", source.facts.fault) end
  return source
end

---@param source Source
---@param described Model
---@return Source
local function change(source, described)
  local wanted, kind, facts = data.for_native(described.data, described.train), task.stated(described), source.facts
  wanted.wants_amounts = kind == "regression" and facts.class_names[1] ~= nil
  wanted.wants_classes = (kind == "classification" or kind == "binary") and facts.targets == "real"
  if not (next(described.data) or wanted.wants_amounts or wanted.wants_classes) then return source end
  local is_done, changed = pcall(derive, source, show.settings(described.data) .. (described.train.task or kind or ""),
    native.change_dataset, wanted)
  if not is_done then errors.fail_at(described.site, "data: %s", changed) end
  return changed
end

---Encodes a table's columns by the training rows of one split, unless a saved model has done so.
---@param source Source in use
---@param described Model
---@param fold integer
---@return Source
local function fit(source, described, fold)
  local facts, run = source.facts, native.options
  local is_settled = not facts.needs_fitting or facts.is_conformed and not (run.resume and not run.load)
  if is_settled and not facts.uses_all_splits then return source end
  local split = splits.to_learn_from(task.choose(described), fold)
  return derive(source, "fit " .. show.settings(split or {}), native.fit_dataset, split)
end

---With all its rows as training rows, for those who only look at it.
---@param source Source
---@return Source
function data.encoded(source)
  return source.facts.needs_fitting and context.source(native.fit_dataset(source.box)) or source
end

---Puts the dataset to use, as the model wants it.
---@param source Source
---@param described Model
---@param fold integer? of those that the run goes through
---@return Source
function data.use(source, described, fold)
  source = reread(source, described)
  source = (native.options.loaded and conform or change)(source, described)
  if described.train.link then
    local chosen = task.choose(described) --[[@as Task]]
    local is_done, changed = pcall(split_links, source, described.train, chosen.metric)
    if not is_done then errors.fail_at(described.site, "link: %s", changed) end
    source = changed
  end
  context.use(source)
  source = fit(source, described, fold or 1)
  context.use(source)
  return source
end

return data
