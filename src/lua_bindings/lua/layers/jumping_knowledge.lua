-- Xu and others' jumping knowledge: runs the layers one after another, and combines all of their outputs.
local errors = require "errors"
local layer = require "layer"
local options = require "options"

---@param owner string
---@param o table
local function check_layers(owner, o)
  if #layer.list(owner, o) == 0 then errors.fail("%s needs at least one layer", owner) end
end

return layer.define("jumping_knowledge", { mode = options.one_of("cat", { "cat", "max" }) }, function(p, g, x, o)
  local combined ---@type Tensor
  for i, item in ipairs(o) do
    x = p:call(i - 1, item, g, x)
    if i > 1 and o.mode == "max" and x.width ~= combined.width then
      errors.fail('the mode "max" needs layers of one width, not %d and %d', combined.width, x.width)
    end
    combined = i == 1 and x or o.mode == "cat" and combined:concat(x) or combined:maximum(x)
  end
  return combined
end, check_layers)
