-- A multilayer perceptron, as PyG's MLP.
-- Output: For each width: a linear layer, batch norm, the activation and dropout. With `plain_last`, the last width
--   gets only the linear layer.
-- Parameters: `lins.K.*`, `norms.K.module.*`
-- List: width integer
local activations = require "language.activations"
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

---@param owner string
---@param o table
local function check_widths(owner, o)
  local count = 1
  for key in pairs(o) do count = math.type(key) == "integer" and math.max(count, key) or count end
  for i = 1, count do o[i] = options.value(owner, i, o[i], options.width()) end
end

return layer.define("mlp", {
  batch_norm = options.boolean(true),
  activation = layer.rule(activations.relu, "gnn.mlp"),
  dropout = options.fraction(0),
  plain_last = options.boolean(true),
  bias = options.boolean(true),
  on_types = "each",
}, function(p, g, x, o)
  for i, width in ipairs(o) do
    x = formulas.linear(p, ("lins.%d."):format(i - 1), x, width, o.bias)
    if i == #o and o.plain_last then break end
    if o.batch_norm then
      x = formulas.batch_norm(p, ("norms.%d.module."):format(i - 1), x, g.training, formulas.BATCH_NORM_DEFAULTS)
    end
    x = p:call("act", o.activation, g, x):dropout(o.dropout)
  end
  return x
end, check_widths)
