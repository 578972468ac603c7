-- Rampášek and others' GPS layer, as PyG's GPSConv.
-- Output: The given layer and attention among all the nodes of a graph, each with a skip connection and batch norm,
--   are added. A perceptron with a skip connection and batch norm follows. The width stays the same.
-- Parameters: `conv.*`, `attn.*`, `mlp.K.*`, `normK.module.*`
local errors = require "util.errors"
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

---torch.nn.MultiheadAttention
---@param p Scope
---@param all Graph
---@param x Tensor
---@param o table
---@return Tensor
local function attend(p, all, x, o)
  local width = x.width
  local projected = x:linear(p:weight("attn.in_proj_weight", { 3 * width, width }),
    p:weight("attn.in_proj_bias", { 3 * width }, "zeros"))
  local function part(k) return projected:slice(k * width, width):heads(o.heads) end
  local scores = all:dst(part(0) / math.sqrt(width // o.heads)):dot(all:src(part(1)))
  local mixed = all:sum(all:softmax(scores):dropout(o.attention_dropout) * all:src(part(2))):flatten()
  return formulas.linear(p, "attn.out_proj.", mixed, width, false) + p:weight("attn.out_proj.bias", { width }, "zeros")
end

return layer.define("gps", {
  layer.optional_rule "gnn.gps",
  heads = options.integer(1, 1, native.limits.heads),
  dropout = options.fraction(0),
  attention_dropout = options.fraction(0),
  batch_norm = options.boolean(true),
}, function(p, g, x, o)
  local function add_and_norm(k, h, skip)
    if h.width ~= skip.width then errors.fail("its layer must keep the width %d, but gives %d", skip.width, h.width) end
    h = h:dropout(o.dropout) + skip
    if not o.batch_norm then return h end
    return formulas.batch_norm(p, ("norm%d.module."):format(k), h, g.training, formulas.BATCH_NORM_DEFAULTS)
  end
  local near = o[1] and add_and_norm(1, p:call("conv", o[1], g, x), x)
  local far = add_and_norm(2, attend(p, g:complete(), x, o), x)
  local out = near and near + far or far
  local hidden = formulas.linear(p, "mlp.0.", out, 2 * x.width, true):relu():dropout(o.dropout)
  return add_and_norm(3, formulas.linear(p, "mlp.3.", hidden, x.width, true), out)
end)
