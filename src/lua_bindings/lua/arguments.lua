-- gnn.args: the command line's name=value pairs, and which names the script asks for.
local errors = require "errors"
local native = require "native"

local arguments = {}

local values = {} ---@type table<string, string|number|boolean>
local asked = {} ---@type table<any, true>

---@param given table<string, string|number|boolean>
---@param were_read boolean? by the script, when it ran earlier
function arguments.set(given, were_read)
  values, asked = given, {}
  for name in pairs(were_read and given or {}) do asked[name] = true end
end

---@param list string[] of the form name=value
---@return table<string, string|number|boolean>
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
    if not asked[name] then
      local hint = next(asked) and errors.suggest(name, asked) or "it takes no arguments"
      native.fail("usage", ("%s never reads the argument '%s'; %s"):format(native.options.script, name, hint))
    end
  end
end

return arguments
