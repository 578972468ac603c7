-- The splits that a run goes through: one, each fold, or each that is stored.
local native = require "native"

local dataset, options = native.dataset, native.options

---@class Split
---@field fold integer from 1
---@field folds integer 0 where the splits are stored, or there is one
---@field seed integer
---@field by_class boolean

local splits = {}

---@return integer
function splits.count()
  if not dataset.uses_all_splits then return math.max(1, options.folds) end
  if options.folds > 0 then native.fail("usage", "--folds draws its own splits, so it cannot go with --split all") end
  return dataset.splits
end

---@param chosen Task?
---@param fold integer
---@return Split
function splits.at(chosen, fold)
  local by_class = chosen ~= nil and (chosen.kind == "classification" or chosen.kind == "binary")
  return { fold = fold, folds = options.folds or 0, seed = options.split_seed or 0, by_class = by_class }
end

---The same, or nil where all rows are training rows.
---@param chosen Task?
---@param fold integer
---@return Split?
function splits.to_learn_from(chosen, fold)
  if chosen and chosen.kind == "link" or dataset.targets == "none" then return nil end
  return splits.at(chosen, fold)
end

return splits
