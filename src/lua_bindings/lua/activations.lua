-- Activations are plain functions of (g, x). Called with a setting, or with nothing, they return such a function.
local native = require "native"
local options = require "options"
local tensor = require "tensor"

local activations = {} ---@type table<string, AnyLayer>

local SETTINGS = { leaky_relu = options.real(), elu = options.positive() }

for _, name in ipairs { "relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh", "log_softmax" } do
  activations[name] = native.public(function(...)
    local first, x = ...
    if tensor.is(first) then x = first end
    if tensor.is(x) then return x[name](x) end
    local owner = "gnn." .. name
    local setting = options.check(owner, options.of_call(owner, ...), { SETTINGS[name] })[1]
    return setting and function(_, input) return input[name](input, setting) end or activations[name]
  end)
end

return activations
