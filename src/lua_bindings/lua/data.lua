-- A model's `data` table: the changes that it wants made to the dataset.
local errors = require "errors"
local native = require "native"
local options = require "options"
local schema = require "schema"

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

---Other modules hold native.dataset, so its fields are replaced and not the table.
---@param wanted DataOptions
---@param site Site?
function data.apply(wanted, site)
  if not next(wanted) then return end
  local is_done, changed = pcall(native.change_dataset, wanted.drop_loops, wanted.mirror, wanted.merge, wanted.features,
    wanted.split)
  if not is_done then errors.fail_at(site, "data: %s", changed) end
  for key in pairs(native.dataset) do native.dataset[key] = nil end
  for key, value in pairs(changed) do native.dataset[key] = value end
  schema.index_names()
end

return data
