-- The training loop of one run.
local arguments = require "arguments"
local errors = require "errors"
local native = require "native"
local progress = require "progress"
local trace = require "trace"

local train = {}

---@class Validation
---@field val_loss number
---@field val number the metric

---@class Outcome: Validation
---@field test number
---@field val_mean number the accuracy, or the mean absolute error
---@field test_mean number
---@field loss number? of the last epoch
---@field epoch integer whose weights were kept
---@field stopped_at integer?

---@param compiled Compiled
---@param new Validation
---@param best Validation?
---@return boolean
function train.is_better(compiled, new, best)
  if not best or (best.val_loss ~= best.val_loss and new.val_loss == new.val_loss) then return true end
  local is_undecided = new.val == best.val or new.val ~= new.val or best.val ~= best.val
  if compiled.model.train.select == "loss" or is_undecided then return new.val_loss < best.val_loss end
  if compiled.task.classifies then return new.val > best.val end
  return new.val < best.val
end

---@param compiled Compiled
---@param epoch integer
---@return number
local function learning_rate(compiled, epoch)
  local settings = compiled.model.train
  if not settings.schedule then return settings.optimizer.lr end
  local factor = native.confined(trace.handle_error, settings.schedule, epoch, compiled.epochs)
  if type(factor) ~= "number" or not (factor >= 0 and factor < math.huge) then
    errors.fail_at(compiled.model.site, "the schedule gave %s in epoch %d, not a factor on the learning rate",
      errors.show(factor), epoch)
  end
  if epoch == 1 then arguments.refuse_unread() end -- the schedule has had its chance to read them
  return settings.optimizer.lr * factor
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

---@param session Session
---@param with_test boolean
---@param epoch integer?
---@return Evaluation val
---@return Evaluation test
function train.evaluate(session, with_test, epoch)
  local val, test, nan_example = session:evaluate(with_test)
  if nan_example then
    diverged(("the output for %s %d is NaN"):format(native.dataset.per_graph and "graph" or "node", nan_example), epoch)
  end
  return val, test
end

---@param session Session
---@param epoch integer?
function train.check_weights(session, epoch)
  local broken = session:not_finite()
  if broken then diverged(("%s became NaN or infinite"):format(broken), epoch) end
end

---Of the weights as they are.
---@param session Session
---@param loss number?
---@param epoch integer?
---@return Outcome
function train.outcome(session, loss, epoch)
  local val, test = train.evaluate(session, true, epoch)
  return {
    val_loss = val.loss, val = val.metric, test = test.metric, val_mean = val.mean, test_mean = test.mean, loss = loss,
    epoch = epoch or 0,
  }
end

---@param compiled Compiled
---@param has_validation boolean
---@param epoch_seconds number[] each epoch's time is added to this
---@return Outcome
function train.run(compiled, has_validation, epoch_seconds)
  local session, settings, epochs = compiled.session, compiled.model.train, compiled.epochs
  local every = has_validation and settings.eval_every or 0
  local keeps_best = every > 0 and settings.select ~= "last"
  local best, best_epoch, last_epoch, loss = nil, 0, 0, nil
  for epoch = 1, epochs do
    local rate, start = learning_rate(compiled, epoch), native.clock()
    loss, last_epoch = session:train_epoch(epoch, rate), epoch
    epoch_seconds[#epoch_seconds + 1] = native.clock() - start
    train.check_loss("loss", loss, epoch)
    local now ---@type Validation?
    if every > 0 and (epoch % every == 0 or epoch == epochs) then
      local val = train.evaluate(session, false, epoch)
      train.check_loss("validation loss", val.loss, epoch)
      now = { val_loss = val.loss, val = val.metric }
      if train.is_better(compiled, now, best) then
        best, best_epoch = now, epoch
        if keeps_best then session:remember "epoch" end
      end
    end
    progress.epoch(compiled, epoch, loss, now and now.val)
    if now and settings.patience and epoch - best_epoch >= settings.patience then break end
  end
  if keeps_best and best then session:recall "epoch" end
  if epochs > 0 then train.check_weights(session, last_epoch) end
  local outcome = train.outcome(session, loss, last_epoch)
  if keeps_best then outcome.epoch = best_epoch end
  if last_epoch < epochs then outcome.stopped_at = last_epoch end
  return outcome
end

return train
