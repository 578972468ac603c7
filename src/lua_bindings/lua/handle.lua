-- The objects that a script holds (tensors, graphs, parameter scopes) are empty, read-only tables whose
-- state is kept here, so a script's mistakes cannot reach it.
local errors = require "errors"
local native = require "native"

local COUNTS = { "no arguments", "one argument", "two arguments", "three arguments", "four arguments" }

---@class HandleClass
---@field new fun(state: any): any
---@field state fun(handle: any): any nil for a value of another class
---@field methods table<string, function> each receives the handle, already checked
---@field fields table<string, fun(state: any): any>
---@field meta table

---@param noun string such as "a tensor"
---@param variable string what such a value is usually called
---@return HandleClass
return function(noun, variable)
  local states = setmetatable({}, { __mode = "k" })
  local class = { methods = {}, fields = {}, meta = { __metatable = noun } }
  local bound = {}

  function class.new(state)
    local handle = setmetatable({}, class.meta)
    states[handle] = state
    return handle
  end

  function class.state(handle)
    return states[handle]
  end

  function class.meta.__index(handle, key)
    if class.fields[key] then return class.fields[key](states[handle]) end
    local method = class.methods[key]
    if not method then
      local known = {}
      for name in pairs(class.methods) do known[name] = true end
      for name in pairs(class.fields) do known[name] = true end
      errors.fail("%s has no '%s'; %s", noun, key, errors.suggest(key, known))
    end
    bound[key] = bound[key] or native.public(function(self, ...)
      if not states[self] then errors.fail("call it with a colon: %s:%s(...)", variable, key) end
      local takes = debug.getinfo(method, "u")
      if not takes.isvararg and select("#", ...) >= takes.nparams then
        errors.fail("%s:%s takes %s, not %d", variable, key, COUNTS[takes.nparams], select("#", ...))
      end
      return method(self, ...)
    end)
    return bound[key]
  end

  function class.meta.__newindex()
    errors.fail("%s cannot be changed", noun)
  end

  function class.meta.__tostring()
    return noun
  end

  return class
end
