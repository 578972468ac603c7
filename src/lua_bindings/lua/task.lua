-- What is to be learnt: the dataset's targets, read as the script's `task` and `loss` say.
local errors = require "errors"
local native = require "native"

local dataset = native.dataset

---@class Task
---@field loss string
---@field classifies boolean
---@field width integer of the output that it calls for

local task = {}

local UNDECIDED = {
  none = "has no targets: give it an array y, or only run the model with --epochs 0",
  whole_float = 'has whole numbers stored as floats in y, which may be classes or amounts: '
    .. 'say train = { task = "classification" } or "regression"',
  multi_label = 'has several columns of 0 and 1 in y, a multi-label task, for which there is no loss: '
    .. 'store one class for each row, or say train = { task = "regression" }',
}

---The output width that the dataset suggests before the script has spoken.
---@return integer?
function task.likely_width()
  if dataset.targets == "none" then return nil end
  local may_be_classes = dataset.classes > 0 and dataset.classes <= native.limits.width
  return may_be_classes and dataset.classes or dataset.target_width
end

---Returns the task, or nil and why there is none.
---@param described Model
---@return Task?
---@return string?
function task.choose(described)
  local train = described.train
  local by_loss = train.loss and (train.loss == "cross_entropy" and "classification" or "regression")
  if train.task and by_loss and train.task ~= by_loss then
    errors.fail_at(described.site, 'train: the loss "%s" is for %s, not for %s', train.loss, by_loss, train.task)
  end
  local kind = train.task or by_loss or ({ integer = "classification", real = "regression" })[dataset.targets]
  if dataset.targets == "none" or not kind then return nil, dataset.name .. " " .. UNDECIDED[dataset.targets] end
  if kind == "regression" then
    return { loss = train.loss or "mse", classifies = false, width = dataset.target_width }
  end
  if dataset.targets ~= "integer" and dataset.targets ~= "whole_float" then
    errors.fail_at(described.site, "classification needs one whole number in each row of y, which %s does not have",
      dataset.name)
  end
  if dataset.classes == 0 then return nil, ("%s has no labels: every y is negative"):format(dataset.name) end
  if dataset.classes > native.limits.width then
    errors.fail_at(described.site, '%s has labels up to %d, over the limit of %d; is the task "regression"?',
      dataset.name, dataset.classes - 1, native.limits.width)
  end
  return { loss = "cross_entropy", classifies = true, width = dataset.classes }
end

---Returns why the model's output cannot be held against the targets, or nil if it can.
---@param chosen Task
---@param rows string?
---@param width integer
---@return string?
function task.misfit(chosen, rows, width)
  if dataset.per_graph and rows ~= "graphs" then
    return dataset.name .. ' has a target for each graph, but the model gives node rows; add gnn.pool "sum"'
  elseif not dataset.per_graph and rows ~= "nodes" then
    return ("%s has a target for each node, but the model pools them into graphs"):format(dataset.name)
  elseif width < chosen.width or (width > chosen.width and not chosen.classifies) then
    return ("the model's output has width %d, but %s has %d %s; give the last layer the width gnn.classes"):format(
      width, dataset.name, chosen.width, chosen.classifies and "classes" or "target columns")
  end
end

return task
