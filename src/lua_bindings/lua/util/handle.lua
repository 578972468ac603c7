-- The objects that a script holds (tensors, graphs, parameter scopes) are empty, read-only tables whose
-- state is kept here, so a script's mistakes cannot reach it.
local errors = require "util.errors"
local native = require "native"

local COUNTS = { "no arguments", "one argument", "two arguments", "three arguments", "four arguments" }

---@class HandleClass
---@field new fun(state: any): any
---@field state fun(handle: any): any nil for a value of another class
---@field methods table<string, function> each receives the handle, already checked
---@field fields table<string, fun(state: any): any>
---@field meta table
---@field variable string

local handle = {}

---The names that each such object answers to, for a prompt to complete.
handle.members = setmetatable({}, { __mode = "k" }) ---@type table<table, table<string, any>>

local classes = {} ---@type table<string, HandleClass> by their nouns

---@param object any
---@return table<string, any>? fields
---@return table<string, any>? methods
---@return string? variable what it is usually called
function handle.names_of(object)
  local class = classes[getmetatable(object)]
  if class then return class.fields, class.methods, class.variable end
  return handle.members[object]
end

---@param noun string such as "a tensor"
---@param variable string what such a value is usually called
---@return HandleClass
function handle.class(noun, variable)
  local states = setmetatable({}, { __mode = "k" })
  local class = { methods = {}, fields = {}, meta = { __metatable = noun }, variable = variable }
  classes[noun] = class
  local bound = {}

  function class.new(state)
    local object = setmetatable({}, class.meta)
    states[object] = state
    return object
  end

  function class.state(object)
    return states[object]
  end

  function class.meta.__index(object, key)
    if class.fields[key] then return class.fields[key](states[object]) end
    local method = class.methods[key]
    if not method then
      local known = {}
      for name in pairs(class.methods) do known[name] = true end
      for name in pairs(class.fields) do known[name] = true end
      errors.fail("%s has no '%s'; %s", noun, key, errors.suggest(key, known))
    end
    if bound[key] then return bound[key] end
    local takes = debug.getinfo(method, "u")
    bound[key] = native.public(function(self, ...)
      if not states[self] then errors.fail("call it with a colon: %s:%s(...)", variable, key) end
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

return handle
