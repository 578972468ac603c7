-- Prints the options of built-in layers for tools/generate.py: list_layers.lua MODULES-FOLDER LAYER...
-- Each line has a layer, an option's key, type, default and placeholder, and whether it is required, with tabs between.
package.path = arg[1] .. "/?.lua"

-- Defining a layer needs next to nothing of the runtime.
local limits = setmetatable({}, { __index = function() return math.maxinteger end })
package.loaded.native = { limits = limits, tensor_methods = {}, dataset = {}, public = function(f) return f end }

local activations = require "language.activations"
local layer = require "language.layer"

---@param default any
---@return string
local function spell(default)
  for name, activation in pairs(activations) do
    if default == activation then return "gnn." .. name end
  end
  if type(default) == "table" and default[1] then return ('{ "%s" }'):format(table.concat(default, '", "')) end
  if default == nil or type(default) == "table" then return "" end
  return type(default) == "string" and ('"%s"'):format(default) or (tostring(default):gsub("e%-0", "e-"))
end

local define = layer.define
function layer.define(label, rules, ...)
  local constructor = define(label, rules, ...)
  for key, rule in pairs(rules) do
    print(label, key, assert(rule.type), spell(rule.default), rule.placeholder or "", rule.required and "yes" or "")
  end
  return constructor
end

for i = 2, #arg do require("layers." .. arg[i]) end
