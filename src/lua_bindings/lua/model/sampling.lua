-- The settings of sampling: a model's train.sample.
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"
local schema = require "language.schema"

local dataset = native.dataset

---@class SampleOptions
---@field fanout table a list, and under a relation's name another
---@field replace boolean
---@field by string?
---@field fill number

---@class Sampling as the core takes it
---@field layers integer
---@field fanouts integer[]
---@field per_relation boolean?
---@field replace boolean?
---@field by string?
---@field fill number?

local sampling = {}

---@param list any
---@param may_have_names boolean?
---@return boolean
local function is_fanout(list, may_have_names)
  if type(list) ~= "table" or getmetatable(list) or #list > native.limits.layers then return false end
  for key, value in pairs(list) do
    local count = math.type(value) and math.tointeger(value)
    local is_count = math.type(key) == "integer" and key >= 1 and key <= #list
      and count and count >= -1 and count < 1 << 31
    if not is_count and not (may_have_names and type(key) == "string" and is_fanout(value)) then return false end
  end
  return true
end

---@type Rules
sampling.RULES = {
  fanout = {
    expects = ("a fanout: up to %d counts of edges, or -1 for all, as in { 15, 10 }"):format(native.limits.layers),
    required = true,
    accepts = function(value) return is_fanout(value, true) end,
  },
  replace = options.boolean(false),
  by = options.one_of(nil, { "edge_mask", "edge_prob", "edge_weight" }),
  fill = options.not_negative(1),
}

---For the dataset in use. Edge types have their numbers for names.
---@param given SampleOptions
---@return Sampling
function sampling.resolve(given)
  local lists, layers = {}, #given.fanout
  for _, name in ipairs(errors.sorted_names(given.fanout)) do
    if dataset.relations == 0 then errors.fail("fanout: %s has no relations, such as '%s'", dataset.name, name) end
    local own = given.fanout[name]
    lists[schema.relation("fanout", not dataset.is_typed and tonumber(name) or name)] = own
    if layers > 0 and #own ~= layers then
      errors.fail("fanout: '%s' has %d layers, and others have %d", name, #own, layers)
    end
    layers = #own
  end
  local fanouts, per_relation = {}, next(lists) ~= nil
  for layer = 1, layers do
    for relation = 0, per_relation and dataset.relations - 1 or 0 do
      fanouts[#fanouts + 1] = math.tointeger((lists[relation] or given.fanout)[layer]
        or errors.fail("fanout: the relation %s has none; counts without a name are for all that have none",
          schema.edge_set(relation).name or relation))
    end
  end
  return {
    layers = layers, fanouts = fanouts, per_relation = per_relation,
    replace = given.replace, by = given.by, fill = given.fill,
  }
end

---@param described Model
---@param hops integer that the model looks
---@return Sampling
function sampling.for_model(described, hops)
  local given = described.train.sample or { fanout = {} }
  if hops > native.limits.layers then
    errors.fail_at(described.site, "the model looks %d hops away, and a sample has at most %d",
      hops, native.limits.layers)
  end
  for layer = 1, described.train.sample and 0 or hops do given.fanout[layer] = -1 end
  local is_resolved, resolved = pcall(sampling.resolve, given)
  if not is_resolved then errors.fail_at(described.site, "sample: %s", resolved) end
  if resolved.layers ~= hops then
    errors.fail_at(described.site, "sample: the model looks %d hop%s away, so the fanout needs as many counts, not %d",
      hops, hops == 1 and "" or "s", resolved.layers)
  end
  return resolved
end

return sampling
