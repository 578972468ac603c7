-- Activations are plain functions of (g, x). Called with a setting, or with nothing, they return such a function.
local native = require "native"
local options = require "util.options"
local show = require "util.show"
local tensor = require "language.tensor"
local typed = require "language.typed"

local activations = {} ---@type table<string, AnyLayer>

---@param name string
---@param x any
---@param setting number?
---@return any
local function activate(name, x, setting)
  if typed.is(x) then
    return typed.map(x, function(rows) return tensor.is_absent(rows) and rows or activate(name, rows, setting) end)
  end
  return setting and x[name](x, setting) or x[name](x)
end

local SETTINGS = { leaky_relu = options.real(), elu = options.positive() }

for _, name in ipairs { "relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh", "log_softmax" } do
  activations[name] = native.public(function(...)
    local first, x = ...
    if tensor.is(first) then x = first end
    if tensor.is(x) or typed.is(x) then return activate(name, x) end
    local owner = "gnn." .. name
    local setting = options.check(owner, options.of_call(owner, ...), { SETTINGS[name] })[1]
    if not setting then return activations[name] end
    local function with_setting(_, input) return activate(name, input, setting) end
    show.names[with_setting] = ("%s(%s)"):format(owner, setting)
    return with_setting
  end)
end

return activations
