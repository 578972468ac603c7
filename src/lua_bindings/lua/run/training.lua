-- Trains a model: every run on every fold, then the figures and the files.
local checkpoint = require "train.checkpoint"
local compile = require "train.compile"
local data = require "model.data"
local native = require "native"
local optimizers = require "language.optimizers"
local outputs = require "run.outputs"
local progress = require "model.progress"
local splits = require "model.splits"
local task = require "model.task"
local train = require "train.epochs"

local options = native.options

---@class Trained
---@field compiled Compiled whose trainer has the weights of the trial that validated best
---@field figures table<string, number|string|nil> the fields of gnn_run_result
---@field curves table[]? of that trial
---@field epoch_log EpochLog?
---@field outcome Outcome?
---@field stop string? where it was stopped
---@field can_resume boolean? nil for a run that has no checkpoints
---@field failure Failure? a stop, or a file that was not written

---@param compiled Compiled
---@return number? loss
---@return boolean was_stopped
local function run_own_loop(compiled)
  return require "train.loop" (compiled)
end

---The mean of the outcomes that have the figure, and their standard deviation, as NumPy's std.
---@param outcomes Outcome[]
---@param key string
---@return number? mean
---@return number? deviation
local function summarize(outcomes, key)
  local values, sum, squares = {}, 0, 0
  for _, outcome in ipairs(outcomes) do
    if outcome[key] and outcome[key] == outcome[key] then values[#values + 1] = outcome[key] end
  end
  if #values == 0 then return nil end
  for _, value in ipairs(values) do sum = sum + value end
  for _, value in ipairs(values) do squares = squares + (value - sum / #values) ^ 2 end
  return sum / #values, math.sqrt(squares / #values)
end

---@param outcomes Outcome[]
---@param metric string
local function warn_of_undefined(outcomes, metric)
  for _, part in ipairs { { "val", "the loss chose the epoch" }, { "test", "the mean is over the others" } } do
    local count = 0
    for _, outcome in ipairs(outcomes) do
      local has_examples = outcome[part[1] .. "_mean"] == outcome[part[1] .. "_mean"]
      if has_examples and outcome[part[1]] ~= outcome[part[1]] then count = count + 1 end
    end
    if count > 0 then
      progress.warn(("%s %s is undefined in %d of %d runs, where that set has %s; %s"):format(part[1], metric,
        count, #outcomes, metric:find "^hits" and "too few negatives"
        or metric == "r2" and "only one value" or "only one class", part[2]))
    end
  end
end

---@param values number[]
---@return number
local function median(values)
  table.sort(values)
  return (values[#values // 2 + 1] + values[(#values + 1) // 2]) / 2
end

---@param compiled Compiled
local function explain(compiled)
  if options.explain then native.write("report", compiled.trainer:explain()) end
end

---@param compiled Compiled
---@param fold integer
local function fit_column_scales(compiled, fold)
  if not compiled.column_scales[1] then return end
  require "train.column_statistics" (compiled, splits.to_learn_from(compiled.task or task.choose(compiled.model), fold))
end

---Any link is among the best K of fewer pairs. Each held-out link has one negative.
---@param compiled Compiled
---@param test_size integer
local function check_negatives(compiled, test_size)
  local k = tonumber(compiled.task.metric:match "^hits@(%d+)")
  if not k or compiled.link_batches.is_ranked or test_size == 0 or test_size >= k then return end
  native.fail("data", ("hits@%d needs at least %d negative pairs, and the test set has %d; lower K, or hold out more "
    .. "with link = { test = ... }"):format(k, k, test_size))
end

---@param compiled Compiled
---@param fold integer
---@param is_first boolean
---@return boolean has_validation
local function split(compiled, fold, is_first)
  local wanted = splits.at(compiled.task, fold)
  local train_size, val_size, test_size, kept, withheld = compiled.trainer:split(wanted)
  if is_first then
    progress.split(compiled.task, train_size, val_size, test_size)
    progress.seen(compiled.task, val_size + test_size, kept, withheld)
    progress.link_batches(compiled)
    check_negatives(compiled, test_size)
  end
  if wanted.by_class and compiled.epochs > 0 then progress.untrained(compiled.trainer:untrained_classes(), fold) end
  fit_column_scales(compiled, fold)
  if train_size == 0 and compiled.epochs > 0 then
    native.fail("data", native.dataset.name .. " has nothing to train on: "
      .. (compiled.model.train.link and "it has no links" or "no training example has a target"))
  end
  local settings = compiled.model.train
  local watcher = settings.patience and "patience" or optimizers.plateau(settings.schedule) and "gnn.plateau"
  if is_first and val_size == 0 and watcher and compiled.epochs > 0 then
    progress.warn(("there is no validation set, so %s has no effect"):format(watcher))
  end
  return val_size > 0
end

---@param compiled Compiled
---@param outcomes Outcome[]
---@param epoch_seconds number[]
---@return table<string, number|string|nil>
local function figures_of(compiled, outcomes, epoch_seconds)
  warn_of_undefined(outcomes, compiled.task.metric)
  local figures = { runs = #outcomes, loss = summarize(outcomes, "loss"), metric = compiled.task.metric }
  figures.epoch_ms = epoch_seconds[1] and 1000 * median(epoch_seconds)
  for name, suffix in pairs { metric = "", [compiled.task.classifies and "accuracy" or "mae"] = "_mean" } do
    for _, part in ipairs { "val", "test" } do
      local key = part .. "_" .. name
      figures[key], figures[key .. "_std"] = summarize(outcomes, part .. suffix)
    end
  end
  for _, part in ipairs { "val", "test" } do
    figures[part .. "_baseline"] = summarize(outcomes, part .. "_baseline")
    if compiled.task.classifies then
      figures[part .. "_accuracy_baseline"] = summarize(outcomes, part .. "_mean_baseline")
    end
  end
  if figures.metric == "force_mae" then
    figures.val_force_mae, figures.test_force_mae = figures.val_metric, figures.test_metric
  end
  return figures
end

---@param trial integer
---@return integer fold
---@return integer run
local function place_of(trial)
  return (trial - 1) // options.runs + 1, (trial - 1) % options.runs + 1
end

---@param standing Standing
---@return string
local function place_in(standing)
  return standing.partial and "in epoch " .. standing.epoch + 1 or "after epoch " .. standing.epoch
end

---@param compiled Compiled
---@param standing Standing
local function resume(compiled, standing)
  for _, outcome in ipairs(standing.outcomes) do train.skip_epochs(compiled, outcome.stopped_at or compiled.epochs) end
  train.skip_epochs(compiled, standing.epoch)
  compiled.trainer:set_seed(options.seed + select(2, place_of(#standing.outcomes + 1)) - 1)
  progress.say("resuming %s", place_in(standing))
end

---Each split has its own encoding of a table's columns, and then needs a trainer of its own.
---@param compiled Compiled
---@param given Source as the run got it
---@param fold integer
---@return Compiled
local function compile_for(compiled, given, fold)
  local source = data.use(given, compiled.model, fold)
  if source == compiled.source then return compiled end
  checkpoint.note_data(compiled)
  local own = progress.silently(compile, compiled.model, source)
  own.trainer:take_snapshot(compiled.trainer)
  compiled.trainer:close()
  return own
end

---@param compiled Compiled
---@param given Source
---@return Trained
local function run_all(compiled, given)
  local trainer, standing, trials = compiled.trainer, checkpoint.start(), splits.count() * options.runs
  local log = { trial = 1, trials = trials, epoch_seconds = {}, has_validation = split(compiled, 1, true) } ---@type Log
  local present_fold, curves = 1, nil
  local function move_to(fold)
    if fold == present_fold then return end
    compiled = compile_for(compiled, given, fold)
    trainer, present_fold, log.has_validation = compiled.trainer, fold, split(compiled, fold, false)
  end
  explain(compiled)
  if options.resume then
    trainer:reset(options.seed)
    standing = checkpoint.read(compiled, trials)
    move_to((place_of(#standing.outcomes + 1)))
    if present_fold > 1 then
      trainer:reset(options.seed)
      trainer:read_checkpoint(options.resume)
    end
    resume(compiled, standing)
  end
  local outcomes = standing.outcomes
  log.file = options.log and require("train.epoch_log").open(compiled.task.metric, function(run, fold, epoch)
    local trial = (fold - 1) * options.runs + run
    return trial <= #outcomes or trial == #outcomes + 1 and epoch <= standing.epoch
  end)
  while #outcomes < trials and not log.was_stopped do
    log.trial, log.curves = #outcomes + 1, options.report and {}
    local fold, run = place_of(log.trial)
    log.place = ("%d,%d,"):format(run, fold)
    move_to(fold)
    if standing.epoch == 0 and not standing.partial then trainer:reset(options.seed + run - 1) end
    trainer:agree()
    local outcome
    if compiled.model.train.loop then
      local loss, was_stopped = run_own_loop(compiled)
      outcome, log.was_stopped = train.outcome(trainer, loss)
      log.was_stopped = log.was_stopped or was_stopped
    else
      outcome = train.run(compiled, standing, log)
    end
    outcomes[log.trial] = outcome
    progress.outcome(compiled.task, run, fold, outcome)
    if train.is_better(compiled, outcome, outcomes[standing.best_trial]) then
      standing.best_trial, curves = log.trial, log.curves
      if trials > 1 then trainer:remember "run" end
    end
    if not log.was_stopped then
      standing.epoch, standing.best_epoch = 0, 0
      standing.loss, standing.best, standing.factor, standing.lowered_at = nil, nil, nil, nil
    end
    if compiled.epochs == 0 and (log.was_stopped or log.trial < trials and train.should_stop()) then
      native.fail("stopped", "stopped")
    end
  end
  progress.traffic(log)
  local best_fold = place_of(standing.best_trial)
  if best_fold ~= present_fold then
    progress.silently(move_to, best_fold)
    trainer:reset(options.seed)
  end
  trainer:recall "run"
  local has_begun = standing.epoch > 0 or standing.partial
  return {
    compiled = compiled, figures = figures_of(compiled, outcomes, log.epoch_seconds), curves = curves,
    outcome = outcomes[standing.best_trial], can_resume = log.can_resume or false, epoch_log = log.file,
    stop = log.was_stopped and (has_begun and "stopped " .. place_in(standing) or "stopped") or nil,
  }
end

---Nothing can rank these runs, so the trainer is left with the weights of the first.
---@param compiled Compiled
---@return Trained
local function run_loops_unscored(compiled)
  if options.folds > 0 then
    native.fail("usage", "--folds needs a model that can be scored, but " .. compiled.why_unscored)
  end
  local outcomes, was_stopped = {}, false
  while #outcomes < options.runs and not was_stopped do
    local outcome = {}
    compiled.trainer:reset(options.seed + #outcomes)
    compiled.trainer:agree()
    outcome.loss, was_stopped = run_own_loop(compiled)
    outcomes[#outcomes + 1] = outcome
    if #outcomes == 1 then compiled.trainer:remember "run" end
  end
  compiled.trainer:recall "run"
  local figures = { runs = #outcomes, loss = summarize(outcomes, "loss") }
  return { compiled = compiled, figures = figures, stop = was_stopped and "stopped" or nil }
end

---@param compiled Compiled
---@return Trained
local function run_unscored(compiled)
  compiled.trainer:split()
  fit_column_scales(compiled, 1)
  explain(compiled)
  if compiled.model.train.loop then return run_loops_unscored(compiled) end
  compiled.trainer:reset(options.seed)
  if not options.output then compiled.trainer:evaluate(false) end
  return { compiled = compiled, figures = { runs = 1 } }
end

local run = {}

---@param described Model
---@param source Source
---@return Trained
function run.train(described, source)
  local compiled = compile(described, data.use(source, described))
  if (options.checkpoint or options.resume) and (described.train.loop or compiled.epochs == 0) then
    native.fail("usage", described.train.loop and "a script's own loop has no checkpoints; --load starts from weights"
      or "a run of 0 epochs has no checkpoints; --load evaluates weights")
  end
  if options.log and (described.train.loop or compiled.epochs == 0) then
    native.fail("usage", described.train.loop and "a script's own loop has no log; it can print what it wants"
      or "a run of 0 epochs has no log")
  end
  outputs.check_model(compiled)
  progress.dataset(compiled)
  local trained = compiled.task and run_all(compiled, source) or run_unscored(compiled)
  compiled = trained.compiled
  trained.figures.parameters = compiled.parameters
  local profile -- before the output and the report add their own steps to it
  local unprofiled = options.profile and native.attempt(function() profile = compiled.trainer:profile() end)
  trained.failure = outputs.write(trained) or unprofiled or nil
  if profile then native.write("report", profile) end
  return trained
end

return run
