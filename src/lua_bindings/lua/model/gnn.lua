-- The table `gnn` that a script sees.
local errors = require "util.errors"
local handle = require "util.handle"
local native = require "native"
local show = require "util.show"

---@type table<string, any>
local members = {
  gradient = native.public(require("language.tensor").gradient),
  where = native.public(require("language.tensor").where),
  constant = native.public(require("language.matrices").constant),
  cross_entropy = native.public(require("language.losses").cross_entropy),
  compact = native.public(function(ids) return require("model.subgraphs").compact(ids) end),
  ids_by_layer = native.public(function(...) return require("model.subgraphs").ids_by_layer(...) end),
  layer = native.public(require("language.layer").from_formula),
  model = native.public(require("model.definition").new),
}
for name, activation in pairs(require "language.activations") do members[name] = activation end
for name, make in pairs(require("language.optimizers").public) do members[name] = native.public(make) end
for name, member in pairs(members) do show.names[member] = "gnn." .. name end
members.host = setmetatable(native.host_functions, { __metatable = "gnn.host", __index = function(lent, name)
  errors.fail("the program that runs this script has no function '%s'%s", name,
    next(lent) and "; " .. errors.suggest(name, lent) or ", nor any other")
end })
members.args, members.classes = require("language.arguments").table, true
for _, name in ipairs(native.layers) do members[name] = true end -- compiled at their first use

---@param classes fun(): integer called whenever the script reads gnn.classes
---@param more table<string, function>? members for those who train from Lua
---@return table
return function(classes, more)
  local known = {}
  for name, member in pairs(members) do known[name] = member end
  for name, member in pairs(more or {}) do known[name], show.names[member] = member, "gnn." .. name end
  local function find(_, name)
    if name == "classes" then return classes() end
    if known[name] == true then return require("layers." .. name) end
    return known[name] or errors.fail("gnn has no '%s'; %s", name, errors.suggest(name, known))
  end
  local gnn = setmetatable({}, { __metatable = "gnn", __index = find, __tostring = function()
    return "gnn, with " .. table.concat(errors.sorted_names(known), ", ")
  end })
  handle.members[gnn] = known
  return gnn
end
