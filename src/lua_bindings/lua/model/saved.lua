-- What a run takes from a saved model beside its weights, and what it tells the model that it saves.
local arguments = require "language.arguments"
local errors = require "util.errors"
local model = require "model.definition"
local native = require "native"
local progress = require "model.progress"
local script = require "model.script"
local show = require "util.show"

local options = native.options

local saved = {}

---Takes the schema of the weights that have been read, or of the checkpoint.
function saved.adopt()
  local found = native.saved_model()
  options.loaded = found
  options.has_unknown_past = found and found.has_unknown_past or not found and options.load and not options.is_fresh
  options.saved = not options.weights_only and found or nil
  if found and options.split_seed == 0 then options.split_seed = found.split_seed end
end

---Reads options.load, and finds options.resume.
function saved.open()
  native.read_weights(options.load)
  options.resume = options.resume and native.locate_checkpoint(options.resume)
  saved.adopt()
end

---Sets gnn.args: the saved model's arguments, and over them those that were typed.
function saved.set_arguments()
  local values, inherited = arguments.parse(options.arguments), {}
  for name, value in pairs(arguments.parse(options.saved and options.saved.arguments or {})) do
    if values[name] == nil then values[name], inherited[name] = value, value end
  end
  if next(inherited) then
    progress.say("arguments of %s: %s", options.load or options.resume, table.concat(arguments.list(inherited), " "))
  end
  arguments.set(values, nil, inherited)
end

---What the model computes from the data in use, when it is not training.
---@param described Model
---@return string
local function fingerprint(described)
  local build = model.new_build(described)
  local _ <close> = setmetatable({}, { __close = function() build.trainer:close() end })
  return build.trainer:checksum(model.trace_once(described, build, false).output) .. show.settings(described.data)
end

---Weights that were trained under other arguments would give a wrong output without a sign of it.
---@param described Model
---@param trains boolean so that the weights can adapt
function saved.check_arguments(described, trains)
  if options.is_hosted or not (options.saved and options.load and described.origin) then return end
  local first = native.stored_files()[1]
  if first and first.text ~= described.origin.files[1].text then
    progress.say("note: %s was saved with another script; `gnnrun predict` runs that one", options.load)
  end
  local stored, own, changes = arguments.parse(options.saved.arguments), described.arguments or {}, {}
  for _, names in ipairs { stored, own } do
    for name in pairs(names) do changes[name] = stored[name] ~= own[name] or nil end
  end
  if not next(changes) then return end
  local is_traced, was = arguments.try_with(stored, function()
    return fingerprint(script.run(described.origin, described.classes, "").described)
  end)
  if not is_traced or was == fingerprint(described) then return end
  local list = {}
  for i, name in ipairs(errors.sorted_names(changes)) do
    list[i] = stored[name] == nil and "no " .. name or arguments.list { [name] = stored[name] }[1]
  end
  local cause = ("%s was trained with %s, and this run's arguments change what the model computes"):format(
    options.load, table.concat(list, " and "))
  if trains then return progress.warn(cause) end
  native.fail("usage", cause .. "; leave them out, or add --weights-only")
end

---Gives the trainer the weights of options.load.
---@param trainer Trainer
---@return Match
function saved.match(trainer)
  local match, split = trainer:match_weights(options.load, options.saved ~= nil, options.partial),
    native.dataset.link_split
  if match.link_split and split and match.link_split ~= split and not options.loaded then
    progress.warn(("the weights were trained on another split of links (%s), and may have seen those held out here")
      :format(match.link_split))
  end
  if match.renamed then progress.say("weights: %s", match.renamed) end
  if match.new_ids > 0 then
    progress.warn(("%s has no embedding for %s; each gets the mean of its rows"):format(options.load,
      show.count(match.new_ids, "new id")))
  end
  if match.absent_ids > 0 and options.save then
    if native.attempt(native.protect_file, options.save, options.load) then
      native.fail("usage", ("the data lacks %d of the ids in %s, whose rows would be lost; --save to another file")
        :format(match.absent_ids, options.load))
    end
    progress.warn(("the data lacks %d of the ids in %s, so %s will have no rows for them"):format(match.absent_ids,
      options.load, options.save))
  end
  return match
end

---@class Savable
---@field model Model
---@field output Value in evaluation
---@field task Task?
---@field reads_weighted boolean?
---@field split_seed integer?
---@field has_unknown_past boolean?

---What the schema needs to know of a run.
---@param run Savable
---@param is_trained boolean on the split that its trainer has
---@return About
function saved.about(run, is_trained)
  local from, values = run.model.origin, run.model.arguments or {}
  local can_run_again = from and arguments.can_be_listed(values)
  return {
    files = can_run_again and from and from.files or {}, arguments = can_run_again and arguments.list(values) or {},
    classes = run.model.classes, seed = from and from.seed, split_seed = run.split_seed, output = run.output,
    task = run.task and run.task.kind, reads_weighted = run.reads_weighted, is_trained = is_trained,
    has_unknown_past = run.has_unknown_past,
  }
end

return saved
