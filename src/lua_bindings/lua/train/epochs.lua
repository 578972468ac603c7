-- The training loop of one run.
local arguments = require "language.arguments"
local checkpoint = require "train.checkpoint"
local errors = require "util.errors"
local groups = require "train.groups"
local native = require "native"
local optimizers = require "language.optimizers"
local progress = require "model.progress"
local trace = require "language.trace"

local train = {}

---@class Validation
---@field val_loss number
---@field val number the metric

---@class Outcome: Validation
---@field test number
---@field val_mean number the accuracy, or the mean absolute error
---@field test_mean number
---@field val_baseline number? these four are of the best constant answer
---@field test_baseline number?
---@field val_mean_baseline number?
---@field test_mean_baseline number?
---@field loss number? of the last epoch
---@field epoch integer whose weights were kept
---@field stopped_at integer? for lack of patience

---@param compiled Compiled
---@param new Validation
---@param best Validation?
---@return boolean
function train.is_better(compiled, new, best)
  if not best or (best.val_loss ~= best.val_loss and new.val_loss == new.val_loss) then return true end
  local is_undecided = new.val == best.val or new.val ~= new.val or best.val ~= best.val
  if compiled.model.train.select == "loss" or is_undecided then return new.val_loss < best.val_loss end
  if compiled.task.classifies or compiled.task.metric == "r2" then return new.val > best.val end
  return new.val < best.val
end

---@param compiled Compiled
---@param epoch integer
---@return number
local function scheduled_factor(compiled, epoch)
  local settings = compiled.model.train
  if type(settings.schedule) ~= "function" then return 1 end
  -- A stop waits for a place where there is a checkpoint to write.
  local factor = native.limited(trace.handle_error, settings.schedule, epoch, compiled.epochs)
  if type(factor) ~= "number" or not (factor >= 0 and factor < math.huge) then
    errors.fail_at(compiled.model.site, "the schedule gave %s in epoch %d, not a factor on the learning rate",
      errors.show(factor), epoch)
  end
  if epoch == 1 then arguments.refuse_unread() end -- the schedule has had its chance to read them
  return factor
end

---A schedule may have state of its own, so a resumed run asks it for the epochs that it skips.
---@param compiled Compiled
---@param epochs integer
function train.skip_epochs(compiled, epochs)
  for epoch = 1, compiled.model.train.schedule and epochs or 0 do scheduled_factor(compiled, epoch) end
end

---@param what string
---@param epoch integer? nil in a script's own loop
local function diverged(what, epoch)
  local cause = "training diverged, so try a lower learning rate, or normalize the features"
  if native.dataset.has_infinite_features then
    cause = native.dataset.name .. " has infinite features"
  elseif not epoch then
    cause = "a formula overflows or divides by 0, or the learning rate is too high"
  elseif epoch <= 1 then
    cause = "the model overflows, divides by 0 or takes the logarithm or root of a negative number"
      .. (epoch == 1 and ", or the learning rate is far too high" or "")
  end
  native.fail("numeric", ("%s%s: %s"):format(what, epoch and epoch > 0 and " in epoch " .. epoch or "", cause))
end

---@param which string
---@param loss number
---@param epoch integer?
function train.check_loss(which, loss, epoch)
  if loss ~= loss then diverged(("the %s is NaN"):format(which), epoch) end
  if math.abs(loss) == math.huge then diverged(("the %s is infinite"):format(which), epoch) end
end

---@param trainer Trainer
---@param with_test boolean
---@param epoch integer?
---@param may_stop boolean? if it is long; it then gives nothing
---@return Evaluation val
---@return Evaluation test
function train.evaluate(trainer, with_test, epoch, may_stop)
  local val, test, nan_example = trainer:evaluate(with_test, may_stop)
  if nan_example then
    diverged(("the output for %s %d is NaN"):format(native.dataset.examples, nan_example), epoch)
  end
  return val, test
end

---@param trainer Trainer
---@param epoch integer?
function train.check_weights(trainer, epoch)
  local broken = trainer:not_finite()
  if broken then diverged(("%s became NaN or infinite"):format(broken), epoch) end
end

local UNKNOWN = { loss = 0 / 0, metric = 0 / 0, mean = 0 / 0 }

---Of the weights as they are.
---@param trainer Trainer
---@param loss number?
---@param epoch integer?
---@return Outcome
---@return boolean was_stopped so that its scores are NaN
function train.outcome(trainer, loss, epoch)
  local val, test = train.evaluate(trainer, true, epoch, true)
  local was_stopped = not val
  if was_stopped then val, test = UNKNOWN, UNKNOWN end
  local val_baseline, test_baseline = trainer:baselines()
  return {
    val_loss = val.loss, val = val.metric, test = test.metric, val_mean = val.mean, test_mean = test.mean, loss = loss,
    epoch = epoch or 0, val_baseline = val_baseline.metric, test_baseline = test_baseline.metric,
    val_mean_baseline = val_baseline.mean, test_mean_baseline = test_baseline.mean,
  }, was_stopped
end

---@class Curves: { [integer]: { epoch: integer, loss: number, val_loss: number?, val: number? } }
---@field spacing integer? in epochs

---What a trial notes beside its outcome.
---@class Log
---@field trial integer
---@field trials integer
---@field has_validation boolean
---@field epoch_seconds number[] of all trials
---@field curves Curves? for a report
---@field file EpochLog?
---@field place string? the trial's run and fold, as that file has them
---@field rate number? the learning rate of the last epoch
---@field seconds number? that it took
---@field epoch_bytes integer? that this rank sent in the last epoch
---@field was_stopped boolean?
---@field can_resume boolean? from where it was stopped

---All ranks stop when one is asked to.
---@return "stop"|"abandon"|nil
function train.should_stop()
  local urgency = ({ stop = 1, abandon = 2 })[native.should_stop() or ""] or 0
  return ({ "stop", "abandon" })[native.over_ranks("max", urgency)]
end

---@param compiled Compiled
---@param standing Standing
---@param log Log
local function stop(compiled, standing, log)
  if train.should_stop() == "abandon" then native.fail("stopped", "stopped") end
  log.was_stopped = true
  log.can_resume = checkpoint.path() ~= nil and checkpoint.write(compiled, standing)
end

---Checkpoints come before the validation, which at the last epoch is one that a longer run may not have.
---@param compiled Compiled
---@param standing Standing
---@param log Log
local function train_epoch(compiled, standing, log)
  local epoch, is_whole = standing.epoch + 1, not standing.partial
  local optimizer, factor = compiled.model.train.optimizer, standing.factor or scheduled_factor(compiled, epoch)
  log.rate = optimizer.lr * factor
  groups.send(compiled.trainer, optimizer, compiled.grouping --[[@as Grouping]], log.rate, factor)
  local start, sent = native.clock(), native.sent_bytes()
  local loss, partial = compiled.trainer:train_epoch(epoch, standing.partial)
  standing.partial = partial
  if partial then return stop(compiled, standing, log) end
  standing.loss, standing.epoch = loss, epoch
  log.seconds = native.clock() - start
  if is_whole then table.insert(log.epoch_seconds, log.seconds) end
  log.epoch_bytes = native.sent_bytes() - sent
  train.check_loss("loss", loss, epoch)
  if train.should_stop() then return stop(compiled, standing, log) end
  if checkpoint.is_due(epoch, compiled.epochs) then checkpoint.write(compiled, standing) end
end

---@param compiled Compiled
---@param standing Standing
---@param log Log
---@param keeps_best boolean
---@return Validation? now nil if it was stopped
local function validate(compiled, standing, log, keeps_best)
  local val = train.evaluate(compiled.trainer, false, standing.epoch, true)
  if not val and not log.was_stopped then stop(compiled, standing, log) end
  if not val then return nil end
  -- The square of one outlier's error may overflow, though the model is sound.
  train.check_loss("validation loss", compiled.task.classifies and val.loss or val.mean, standing.epoch)
  local now = { val_loss = val.loss, val = val.metric }
  if train.is_better(compiled, now, standing.best) then
    standing.best, standing.best_epoch = now, standing.epoch
    if keeps_best then compiled.trainer:remember "epoch" end
  end
  local plateau = optimizers.plateau(compiled.model.train.schedule)
  if plateau and standing.epoch - math.max(standing.best_epoch, standing.lowered_at or 0) > plateau.patience then
    standing.factor = math.max((standing.factor or 1) * plateau.factor, plateau.least)
    standing.lowered_at = standing.epoch
  end
  return now
end

local MOST_POINTS = 1024

---A long run keeps only some of its epochs, evenly spaced.
---@param curves Curves
---@param point { epoch: integer, loss: number, val_loss: number?, val: number? }
local function add_point(curves, point)
  local last = curves[#curves]
  if #curves > 1 and last.epoch - curves[#curves - 1].epoch < (curves.spacing or 1) then
    point.val_loss, point.val = point.val_loss or last.val_loss, point.val or last.val
    curves[#curves] = nil
  end
  table.insert(curves, point)
  if #curves <= MOST_POINTS then return end
  for i = 2, #curves do
    local kept, dropped = curves[2 * i - 1], curves[2 * i - 2]
    if kept and not kept.val then kept.val_loss, kept.val = dropped.val_loss, dropped.val end
    curves[i] = kept
  end
  curves.spacing = 2 * (curves.spacing or 1)
end

---Trains the present trial from where it stands.
---@param compiled Compiled
---@param standing Standing
---@param log Log
---@return Outcome
function train.run(compiled, standing, log)
  local trainer, settings, epochs = compiled.trainer, compiled.model.train, compiled.epochs
  local every = log.has_validation and settings.eval_every or 0
  local keeps_best = every > 0 and settings.select ~= "last"
  for epoch = standing.partial and standing.epoch + 1 or math.max(standing.epoch, 1), epochs do
    if epoch > standing.epoch then train_epoch(compiled, standing, log) end
    if standing.partial then break end
    local is_due = every > 0 and (epoch % every == 0 or epoch == epochs or log.was_stopped)
    local now = is_due and validate(compiled, standing, log, keeps_best) or {}
    progress.epoch(compiled, log, epoch, standing.loss, now)
    if log.file then
      require("train.epoch_log").add(log.file, log.place .. epoch, standing.loss, log.rate, now.val_loss, now.val,
        log.seconds)
    end
    if log.curves then
      add_point(log.curves, { epoch = epoch, loss = standing.loss, val_loss = now.val_loss, val = now.val })
    end
    -- The host may have decided on seeing this epoch.
    if not log.was_stopped and epoch < epochs and train.should_stop() then stop(compiled, standing, log) end
    if log.was_stopped then break end
    if is_due and settings.patience and epoch - standing.best_epoch >= settings.patience then
      if native.options.checkpoint and epoch < epochs then checkpoint.write(compiled, standing) end
      break
    end
  end
  if keeps_best and standing.best then trainer:recall "epoch" end
  if epochs > 0 then train.check_weights(trainer, standing.epoch) end
  local outcome, was_stopped = train.outcome(trainer, standing.loss, standing.epoch)
  if keeps_best then outcome.epoch = standing.best_epoch end
  if standing.epoch < epochs and not log.was_stopped then outcome.stopped_at = standing.epoch end
  if was_stopped and train.should_stop() == "abandon" then native.fail("stopped", "stopped") end
  if was_stopped and standing.best then outcome.val, outcome.val_loss = standing.best.val, standing.best.val_loss end
  log.was_stopped = log.was_stopped or was_stopped
  return outcome
end

return train
