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

---@param source Source
---@param key string
---@param changes table
---@param links table?
---@return Source
local function derive(source, key, changes, links)
  if not source.changed or source.changed.key ~= key then
    source.changed = { key = key, source = context.source(native.change_dataset(source.box, changes, links)) }
  end
  return source.changed.source
end

---Its relation is named after the other changes, which may add relations.
---@param source Source
---@param link LinkOptions
---@return Source
local function split_links(source, link)
  context.use(source)
  local split = require("sampling").link_split(link)
  return derive(source, ("links %d %a %a %d"):format(split.set, split.val, split.test, split.seed), {}, split)
end

---Puts the dataset to use, as the model wants it.
---@param source Source
---@param described Model
---@return Source
function data.use(source, described)
  if next(described.data) then
    local is_done, changed = pcall(derive, source, show.settings(described.data), data.for_native(described.data))
    if not is_done then errors.fail_at(described.site, "data: %s", changed) end
    source = changed
  end
  if described.train.link then
    local is_done, changed = pcall(split_links, source, described.train.link)
    if not is_done then errors.fail_at(described.site, "link: %s", changed) end
    source = changed
  end
  context.use(source)
  return source
end

return data
