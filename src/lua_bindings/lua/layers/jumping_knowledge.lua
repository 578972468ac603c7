-- Xu and others' jumping knowledge, which runs the layers one after another.
-- Output: All of their outputs side by side, or their maximum with `mode = "max"`
-- Parameters: Those of the layers
-- List: layer gnn.Layer
local errors = require "util.errors"
local layer = require "language.layer"
local options = require "util.options"
local schema = require "language.schema"
local typed = require "language.typed"

---@param owner string
---@param o table
local function check_layers(owner, o)
  if #layer.list(owner, o) == 0 then errors.fail("%s needs at least one layer", owner) end
end

---@param earlier any a tensor or a table of node types, as x is
---@param x any
---@param mode string
---@return any
local function combine(earlier, x, mode)
  if typed.is(x) then
    return typed.map(x, function(rows, name)
      return combine(typed.rows_of(earlier, schema.node_type(name)), rows, mode)
    end)
  end
  if mode == "cat" then return earlier:concat(x) end
  if x.width ~= earlier.width then
    errors.fail('the mode "max" needs layers of one width, not %d and %d', earlier.width, x.width)
  end
  return earlier:maximum(x)
end

return layer.define("jumping_knowledge", {
  mode = options.one_of("cat", { "cat", "max" }),
  on_types = "together",
}, function(p, g, x, o)
  local combined
  for i, item in ipairs(o) do
    x = p:call(i - 1, item, g, x)
    combined = i == 1 and x or combine(combined, x, o.mode)
  end
  return combined
end, check_layers)
