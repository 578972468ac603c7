-- An optimizer's groups: which weights each has, and its settings.
local errors = require "util.errors"
local native = require "native"
local scope = require "language.scope"

local groups = {}

local FROZEN = -1

---Whether a name fits a pattern, in which * stands for any text.
---@param name string
---@param pattern string
---@return boolean
local function fits(name, pattern)
  local parts = {}
  for part in (pattern .. "*"):gmatch "([^*]*)%*" do parts[#parts + 1] = part end
  if #parts == 1 then return name == pattern end
  if name:sub(1, #parts[1]) ~= parts[1] then return false end
  local place, last = #parts[1], parts[#parts]
  for i = 2, #parts - 1 do
    place = select(2, name:find(parts[i], place + 1, true))
    if not place then return false end
  end
  return #name - #last >= place and name:sub(#name - #last + 1) == last
end

---@class Grouping
---@field numbers table<integer, integer> of each parameter, by its index
---@field settings table[] of each group, from number 0: the options that it sets
---@field is_frozen boolean whether every weight is

---Where several patterns fit a weight, it gets all their options, and the longer pattern has the last word.
---@param optimizer Optimizer
---@param build Build
---@return Grouping
function groups.assign(optimizer, build)
  local patterns, weights = errors.sorted_names(optimizer.groups or {}), {}
  table.sort(patterns, function(a, b) return #a < #b or #a == #b and a < b end)
  for name, parameter in pairs(scope.parameters(build)) do
    weights[name] = parameter.kind == "weight" and parameter.index or nil
  end
  local names, matches = errors.sorted_names(weights), {}
  for i, pattern in ipairs(patterns) do
    local is_used = false
    for _, name in ipairs(names) do
      if fits(name, pattern) then is_used, matches[weights[name]] = true, (matches[weights[name]] or 0) | 1 << i end
    end
    if not is_used then
      errors.fail_at(optimizer.site, 'the group "%s" fits no weight; %s', pattern, errors.suggest(pattern, weights))
    end
  end
  local grouping, known = { numbers = {}, settings = { {} }, is_frozen = true }, { [0] = 0 }
  for _, name in ipairs(names) do
    local match, own = matches[weights[name]] or 0, {}
    for i, pattern in ipairs(patterns) do
      for key, value in pairs(match >> i & 1 == 1 and optimizer.groups[pattern] or {}) do own[key] = value end
    end
    known[match] = known[match] or own.lr == 0 and FROZEN or #grouping.settings
    if known[match] == #grouping.settings then table.insert(grouping.settings, own) end
    grouping.numbers[weights[name]] = known[match]
    grouping.is_frozen = grouping.is_frozen and known[match] == FROZEN
  end
  if #grouping.settings > native.limits.groups + 1 then
    errors.fail_at(optimizer.site, "the groups overlap in so many ways that they make %d, over the limit of %d",
      #grouping.settings - 1, native.limits.groups)
  end
  return grouping
end

---@param trainer Trainer
---@param optimizer Optimizer
---@param grouping Grouping
---@param rate number of the weights whose group sets none
---@param factor number on the rate that a group sets
function groups.send(trainer, optimizer, grouping, rate, factor)
  local list = {}
  for i, own in ipairs(grouping.settings) do
    local betas = own.betas or optimizer.betas or {}
    list[i] = { lr = own.lr and own.lr * factor or rate, beta1 = betas[1], beta2 = betas[2] }
    for _, key in ipairs { "weight_decay", "momentum", "nesterov", "eps", "decoupled" } do
      if own[key] == nil then list[i][key] = optimizer[key] else list[i][key] = own[key] end
    end
  end
  trainer:set_optimizers(list)
end

return groups
