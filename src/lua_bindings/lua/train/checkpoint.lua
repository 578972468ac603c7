-- Where a run stands, and that as the text of a checkpoint: a line `path=value` for each number or name.
local errors = require "util.errors"
local model = require "model.definition"
local native = require "native"
local progress = require "model.progress"
local saved = require "model.saved"

local dataset, options = native.dataset, native.options

local checkpoint = {}

local VERSION = 2 -- version 1 lacks `examples` and `partial`
local SECONDS_BETWEEN = 60

---A trial is one run on one fold.
---@class Standing
---@field outcomes Outcome[] of the trials that have ended
---@field best_trial integer?
---@field epoch integer the last that was trained in the present trial, which may not have been validated yet
---@field loss number? of that epoch
---@field partial PartialEpoch? what has been trained of the next
---@field best Validation?
---@field best_epoch integer
---@field factor number? on the learning rate, once gnn.plateau has lowered it
---@field lowered_at integer? the epoch after which it last did

---What a run must share with the checkpoint that it goes on from.
---@param compiled Compiled
---@return table<string, string>
local function identity(compiled)
  local split = options.folds == 0 and dataset.has_split and (dataset.uses_all_splits and "all" or dataset.split_name)
    or "seeded"
  return {
    seed = ("%d"):format(options.seed), ["split seed"] = ("%d"):format(options.split_seed), split = split,
    ["number of runs"] = tostring(options.runs), ["number of folds"] = tostring(options.folds),
    ["split of links"] = dataset.link_split,
    dtype = native.limits.dtype, ["batch size"] = tostring(compiled.batch_size),
    ["dataset size"] = ("%d nodes and %d edges"):format(dataset.nodes, dataset.edges),
  }
end

---Without the epochs, which may grow, and the script's lines, which comments move.
---@param compiled Compiled
---@return string
local function settings_of(compiled)
  local text = model.text(compiled.model):gsub(", at [^\n]-:%d+", ""):gsub("the layer of [^\n]-:%d+", "")
  return (text:gsub("epochs = %d+", ""):gsub("[%s,]+", ""):gsub("train={}", ""))
end

---@param lines string[]
---@param path string
---@param value any
local function add_lines(lines, path, value)
  if type(value) == "table" then
    for key, inner in pairs(value) do add_lines(lines, path .. key .. "/", inner) end
  else
    local text = math.type(value) == "float" and ("%a"):format(value) or tostring(value)
    lines[#lines + 1] = ("%s=%s%s"):format(path, type(value) == "string" and "'" or "", (text:gsub("\n", " ")))
  end
end

---@param text string
---@return table
local function parse(text)
  local root = {}
  for path, value in text:gmatch "([^=\n]*)=([^\n]*)" do
    local holder, key = { root }, 1 ---@type table, string|integer
    for part in path:gmatch "[^/]+" do
      if type(holder[key]) ~= "table" then holder[key] = {} end
      holder, key = holder[key], math.tointeger(tonumber(part)) or part
    end
    holder[key] = value:match "^'(.*)" or tonumber(value)
      or ({ inf = math.huge, ["-inf"] = -math.huge })[value] or 0 / 0
  end
  return root
end

---@return string? path where one goes when the run is stopped
function checkpoint.path()
  return options.checkpoint or options.save and options.save .. ".checkpoint"
end

local written_at, failure = 0, nil ---@type number, Failure?

---@class Described
---@field data integer? a checksum
---@field unchanged_data integer? in its place on ranks, which know only that of the data before the script's changes
---@field examples integer a checksum of the targets and the stored split
---@field kernels string

local described ---@type Described? this run, once that is needed

---@param compiled Compiled
---@return Described
local function describe(compiled)
  if not described then
    local data, kernels, is_changed, examples = compiled.trainer:describe_run()
    described = { [is_changed and "unchanged_data" or "data"] = data, kernels = kernels, examples = examples }
  end
  return described
end

---A checkpoint knows its run by the data of the first split, so call this before that is left.
---@param compiled Compiled
function checkpoint.note_data(compiled)
  if checkpoint.path() then describe(compiled) end
end

---@param compiled Compiled
---@param standing Standing
local function write(compiled, standing)
  local lines = {}
  add_lines(lines, "", {
    version = VERSION, identity = identity(compiled), settings = settings_of(compiled), epochs = compiled.epochs,
    standing = standing, run = describe(compiled),
  })
  table.sort(lines)
  compiled.trainer:write_checkpoint(checkpoint.path() --[[@as string]], table.concat(lines, "\n"),
    saved.about(compiled, false))
end

---A failure does not end the run, whose weights may yet be saved.
---@param compiled Compiled
---@param standing Standing
---@return boolean is_written
function checkpoint.write(compiled, standing)
  local has_failed = failure ~= nil
  failure, written_at = native.attempt(write, compiled, standing), native.clock()
  if failure and not has_failed then progress.warn(failure.message .. "; the run goes on") end
  return not failure
end

---@return Failure? failure of the last that was to be written
function checkpoint.failure()
  return failure
end

---Whether the one that the user named is to be written after this epoch.
---@param epoch integer
---@param epochs integer
---@return boolean
function checkpoint.is_due(epoch, epochs)
  if not options.checkpoint then return false end
  if epoch == epochs then return true end
  if options.checkpoint_every then return epoch % options.checkpoint_every == 0 end
  return native.clock() >= written_at + SECONDS_BETWEEN
end

---@param standing any
---@param trials integer
---@return boolean
local function is_sound(standing, trials)
  local function has_numbers(t, ...)
    for _, key in ipairs { ... } do
      if type(t) ~= "table" or type(t[key]) ~= "number" then return false end
    end
    return true
  end
  if not has_numbers(standing, "epoch", "best_epoch") or math.type(standing.epoch) ~= "integer" then return false end
  local partial = standing.partial
  if not partial and not has_numbers(standing, "loss") then return false end
  if partial and not (has_numbers(partial, "batches", "total", "examples") and partial.batches >= 0
    and partial.batches < 1 << 31) then return false end
  local is_lowered = standing.factor or standing.lowered_at
  if is_lowered and not has_numbers(standing, "factor", "lowered_at") then return false end
  standing.outcomes = standing.outcomes or {}
  for _, outcome in ipairs(type(standing.outcomes) == "table" and standing.outcomes or { false }) do
    if not has_numbers(outcome, "val_loss", "val", "test", "val_mean", "test_mean", "epoch") then return false end
  end
  return #standing.outcomes < trials and (not standing.best or has_numbers(standing.best, "val", "val_loss"))
    and (not standing.best_trial or standing.outcomes[standing.best_trial] ~= nil)
end

---Gives the trainer the checkpoint's weights and moments, after a reset.
---@param compiled Compiled
---@param trials integer
---@return Standing
function checkpoint.read(compiled, trials)
  local function refuse(format, ...) native.fail("data", options.resume .. " " .. format:format(...)) end
  local stored, own = parse(compiled.trainer:read_checkpoint(options.resume)), identity(compiled)
  if stored.version ~= 1 and stored.version ~= VERSION then
    refuse("has checkpoint version %s, and this gnnrun reads up to version %d", stored.version, VERSION)
  end
  for _, name in ipairs(errors.sorted_names(own)) do
    local was = type(stored.identity) == "table" and stored.identity[name]
    if was ~= own[name] then refuse("is of another run: its %s is %s, and this one's is %s", name, was, own[name]) end
  end
  local standing, was = stored.standing, type(stored.run) == "table" and stored.run or describe(compiled)
  for _, key in ipairs { "data", "unchanged_data" } do
    local now = describe(compiled)[key]
    if now and was[key] and was[key] ~= now then refuse "is of another run: its dataset has other edges or features" end
  end
  if was.examples and was.examples ~= describe(compiled).examples then
    refuse "is of another run: its dataset has other targets or another split"
  end
  if not is_sound(standing, trials) then refuse "is damaged: it does not say where its run stands" end
  local begun = standing.epoch + (standing.partial and 1 or 0)
  if begun > compiled.epochs or (standing.outcomes[1] and stored.epochs ~= compiled.epochs) then
    refuse("is from epoch %d of %s, so it cannot go on to %d%s", begun, stored.epochs, compiled.epochs,
      standing.outcomes[1] and ", since an earlier run or fold has ended at that length" or "")
  end
  if stored.settings ~= settings_of(compiled) then
    progress.warn(("the model's settings have changed since %s was written"):format(options.resume))
  end
  if was.kernels ~= describe(compiled).kernels then
    progress.warn(("%s is from other kernels or passes, so the last bits may differ from an unbroken run's")
      :format(options.resume))
  end
  return standing
end

---@return Standing
function checkpoint.start()
  written_at, described, failure = native.clock(), nil, nil
  return { outcomes = {}, epoch = 0, best_epoch = 0 }
end

return checkpoint
