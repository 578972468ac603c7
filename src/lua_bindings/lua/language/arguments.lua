-- gnn.args: the command line's name=value pairs, and which names the script asks for.
local errors = require "util.errors"
local native = require "native"

local arguments = {}

---@alias Arguments table<string, string|number|boolean>

local values = {} ---@type Arguments
local asked = {} ---@type table<any, true>
local inherited = {} ---@type Arguments

---@param given Arguments
---@param were_read table<string, any>? those that need not be read, such as when the script has run already
---@param of_saved_model Arguments? those that were not typed
function arguments.set(given, were_read, of_saved_model)
  values, asked, inherited = given, {}, of_saved_model or {}
  for name in pairs(were_read or {}) do asked[name] = true end
end

---@return Arguments
function arguments.values()
  return values
end

---Calls `f` with other arguments.
---@param given Arguments
---@param f function
---@return boolean has_succeeded
---@return any result
function arguments.try_with(given, f)
  local own_values, own_asked = values, asked
  values, asked = given, {}
  local has_succeeded, result = pcall(f)
  values, asked = own_values, own_asked
  return has_succeeded, result
end

---The reverse of `parse`.
---@param given Arguments
---@return string[]
function arguments.list(given)
  local list = {}
  for i, name in ipairs(errors.sorted_names(given)) do
    local value, text = given[name], tostring(given[name])
    if math.type(value) == "float" and tonumber(text) ~= value then
      text = text:find "inf" and text:gsub("inf", "1e999") or ("%.17g"):format(value)
    end
    list[i] = name .. "=" .. text
  end
  return list
end

---Whether `parse` gives them back from their list. At the prompt, they may be any values.
---@param given Arguments
---@return boolean
function arguments.can_be_listed(given)
  local is_parsed, parsed = pcall(arguments.parse, arguments.list(given))
  for name, value in pairs(given) do
    if not is_parsed or parsed[name] ~= value then return false end
  end
  return true
end

---@param list string[] of the form name=value
---@return Arguments
function arguments.parse(list)
  local parsed = {}
  for _, argument in ipairs(list) do
    local name, text = argument:match "^([%a_][%w_]*)=(.*)$"
    if not name then native.fail("usage", ("'%s' is not of the form name=value"):format(argument)) end
    if parsed[name] ~= nil then native.fail("usage", ("the argument '%s' is given twice"):format(name)) end
    if text == "true" or text == "false" then
      parsed[name] = text == "true"
    else
      parsed[name] = tonumber(text) or text
    end
  end
  return parsed
end

arguments.table = setmetatable({}, {
  __metatable = "gnn.args",
  __index = function(_, name)
    asked[name] = true
    return values[name]
  end,
  __newindex = function() errors.fail "gnn.args cannot be changed" end,
  __pairs = function(args)
    local names, i = errors.sorted_names(values), 0
    return function()
      i = i + 1
      return names[i], names[i] and args[names[i]]
    end
  end,
})

function arguments.refuse_unread()
  for _, name in ipairs(errors.sorted_names(values)) do
    if not asked[name] and inherited[name] ~= nil then
      asked[name] = true
      native.write("progress", ("warning: the saved model has the argument '%s', which %s never reads"):format(name,
        native.options.script))
    elseif not asked[name] then
      local hint = next(asked) and errors.suggest(name, asked) or "it takes no arguments"
      native.fail("usage", ("%s never reads the argument '%s'; %s"):format(native.options.script, name, hint))
    end
  end
end

return arguments
