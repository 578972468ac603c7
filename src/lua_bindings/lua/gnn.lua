-- The table `gnn` that a script sees.
local errors = require "errors"
local native = require "native"

local LAYERS = {
  "agnn", "appnp", "batch_norm", "dropout", "edge_conv", "embedding", "gat", "gatv2", "gcn", "gcnii", "gin", "gine",
  "jumping_knowledge", "layer_norm", "linear", "mlp", "normalize", "per_relation", "per_type", "pool", "rgcn", "sage",
  "sequential", "sgc",
}

local members = {
  args = require("arguments").table,
  gradient = native.public(require("tensor").gradient),
  layer = native.public(require("layer").from_formula),
  model = native.public(require("model").new),
  classes = true,
}
for _, name in ipairs(LAYERS) do members[name] = require("layers." .. name) end
for name, activation in pairs(require "activations") do members[name] = activation end
for name, make in pairs(require("optimizers").public) do members[name] = native.public(make) end

---@param classes fun(): integer called whenever the script reads gnn.classes
---@return table
return function(classes)
  return setmetatable({}, {
    __metatable = "gnn",
    __index = function(_, name)
      if name == "classes" then return classes() end
      return members[name] or errors.fail("gnn has no '%s'; %s", name, errors.suggest(name, members))
    end,
  })
end
