-- Checks the options that a script gives to a layer, an optimizer or the training loop.
local errors = require "util.errors"
local native = require "native"

local options = {}

---@class Rule
---@field expects string
---@field accepts fun(value: any): any
---@field default any
---@field required boolean?
---@field is_integer boolean?
---@field type string? as an annotation has it
---@field placeholder string? that stands for a positional option in the manual

---@alias Rules table<string|integer, Rule>

---@param default boolean?
---@return Rule
function options.boolean(default)
  local function accepts(v) return type(v) == "boolean" end
  return { expects = "true or false", default = default, accepts = accepts, type = "boolean" }
end

---@param default number?
---@param expects string
---@param test fun(value: number): boolean
---@return Rule
function options.number(default, expects, test)
  local function accepts(v) return type(v) == "number" and math.abs(v) < math.huge and test(v) end
  return { expects = expects, default = default, accepts = accepts, type = "number" }
end

---@param default number?
---@return Rule
function options.real(default)
  return options.number(default, "a finite number", function() return true end)
end

---@param default number?
---@return Rule
function options.positive(default)
  return options.number(default, "a positive number", function(v) return v > 0 end)
end

---@param default number?
---@return Rule
function options.not_negative(default)
  return options.number(default, "a number that is not negative", function(v) return v >= 0 end)
end

---@param default number?
---@return Rule
function options.fraction(default)
  return options.number(default, "a number from 0 to 1", function(v) return v >= 0 and v <= 1 end)
end

---@param default integer?
---@param least integer
---@param most integer?
---@return Rule
function options.integer(default, least, most)
  local expects = most and ("a whole number from %d to %d"):format(least, most)
    or ("a whole number, %d or more"):format(least)
  local rule = options.number(default, expects, function(v)
    return math.tointeger(v) ~= nil and v >= least and v <= (most or v)
  end)
  rule.is_integer, rule.type = true, "integer"
  return rule
end

---@param expects string
---@param required boolean?
---@return Rule
function options.text(expects, required)
  return { expects = expects, required = required, accepts = function(v) return type(v) == "string" end }
end

---@param default string?
---@param choices string[]
---@return Rule
function options.one_of(default, choices)
  local set = {}
  for _, choice in ipairs(choices) do set[choice] = true end
  local expects = ('"%s" or "%s"'):format(table.concat(choices, '", "', 1, #choices - 1), choices[#choices])
  local annotation = ('"%s"'):format(table.concat(choices, '"|"'))
  return { expects = expects, default = default, accepts = function(v) return set[v] end, type = annotation }
end

---@param rule Rule
---@param meaning string
---@return Rule
function options.required(rule, meaning)
  rule.required, rule.expects = true, ("%s (%s)"):format(meaning, rule.expects)
  return rule
end

---@return Rule
function options.width()
  local rule = options.required(options.integer(nil, 1, native.limits.width), "the output width")
  rule.placeholder = "width"
  return rule
end

---@param default string
---@return Rule
function options.aggregate(default)
  return options.one_of(default, { "sum", "mean", "max", "min" })
end

---@param value any
---@return boolean
function options.is_lua_function(value)
  return type(value) == "function" and debug.getinfo(value, "S").what == "Lua"
end

---@param value any
---@return boolean
function options.is_plain_table(value)
  return type(value) == "table" and not getmetatable(value)
end

---@param default any[]?
---@param item Rule
---@return Rule
function options.list_of(default, item)
  local function accepts(list)
    local count = 0
    for _, value in pairs(options.is_plain_table(list) and list or {}) do
      if not item.accepts(value) then return false end
      count = count + 1
    end
    return count > 0 and count == #list
  end
  local expects = "a list, of which each is " .. item.expects
  return { expects = expects, default = default, accepts = accepts, type = ("(%s)[]"):format(item.type) }
end

---The line on which the call in progress sets an option.
---@param key any
---@return Site?
function options.site_of(key)
  if type(key) ~= "string" or not key:find "^[%w_]+$" then return errors.caller() end
  return errors.caller_matching("%f[%w_]" .. key .. "%s*=")
end

---Returns the value, or the rule's default.
---@param owner string
---@param key string|integer
---@param value any
---@param rule Rule
---@return any
function options.value(owner, key, value, rule)
  if value == nil and not rule.required then return rule.default end
  if value == nil then errors.fail("%s needs %s", owner, rule.expects) end
  if not rule.accepts(value) then
    local subject = type(key) == "string" and ("%s: %s must be"):format(owner, key) or owner .. " takes"
    errors.fail_at(options.site_of(key), "%s %s, not %s", subject, rule.expects, errors.show(value))
  end
  return rule.is_integer and math.tointeger(value) or value
end

---A call's arguments as a table: f(16) is short for f { 16 }.
---@param owner string
---@return table
function options.of_call(owner, ...)
  if select("#", ...) > 1 then
    errors.fail("%s takes one value or one table, as in %s { ... }; input widths are inferred", owner, owner)
  end
  local given = ...
  return type(given) == "table" and not getmetatable(given) and given or { given }
end

---@param a string|integer
---@param b string|integer
---@return boolean
local function in_order(a, b)
  return tostring(a) < tostring(b)
end

---@param set table
---@return any[]
local function sorted_keys(set)
  local keys = {}
  for key in pairs(set) do keys[#keys + 1] = key end
  table.sort(keys, in_order)
  return keys
end

local keys_of_rules = setmetatable({}, { __mode = "k" }) ---@type table<Rules, any[]>

---Returns a new table with the defaults filled in.
---@param owner string
---@param given table
---@param rules Rules
---@param is_list boolean? whether it may hold any number of values without names, which the caller checks
---@return table
function options.check(owner, given, rules, is_list)
  local checked, unknown = {}, nil
  for key, value in pairs(given) do
    if is_list and math.type(key) == "integer" then
      checked[key] = value
    elseif not rules[key] and (unknown == nil or in_order(key, unknown)) then
      unknown = key
    end
  end
  if type(unknown) == "string" then
    errors.fail_at(options.site_of(unknown), "%s has no option '%s'; %s", owner, unknown,
      errors.suggest(unknown, rules))
  elseif unknown ~= nil then
    errors.fail("%s does not take %s without a name; %s", owner, errors.show(given[unknown]), errors.suggest("", rules))
  end
  keys_of_rules[rules] = keys_of_rules[rules] or sorted_keys(rules)
  for _, key in ipairs(keys_of_rules[rules]) do checked[key] = options.value(owner, key, given[key], rules[key]) end
  return checked
end

return options
