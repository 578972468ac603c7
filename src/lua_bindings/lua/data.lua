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

---Puts the dataset to use, as the model wants it.
---@param source Source
---@param described Model
---@return Source
function data.use(source, described)
  local links
  if described.train.link then
    context.use(source)
    local is_done, split = pcall(require("sampling").link_split, described.train.link)
    links = is_done and split or errors.fail_at(described.site, "link: %s", split)
  end
  if next(described.data) or links then
    local key = show.settings(described.data)
      .. (links and ("%d %a %a %d"):format(links.set, links.val, links.test, links.seed) or "")
    if not source.changed or source.changed.key ~= key then
      local is_done, box = pcall(native.change_dataset, source.box, data.for_native(described.data), links)
      if not is_done then errors.fail_at(described.site, "data: %s", box) end
      source.changed = { key = key, source = context.source(box) }
    end
    source = source.changed.source
  end
  context.use(source)
  return source
end

return data
