-- Brody and others' GATv2, as PyG's GATv2Conv. With l = W_l x and r = W_r x, in each head:
--   out[i] = bias + sum over edges j -> i of softmax(a . leaky_relu(l[j] + r[i])) l[j]
local formulas = require "layers.formulas"
local layer = require "layer"

return layer.define("gatv2", formulas.attention_rules(), function(p, g, x, o)
  if o.self_loops then g = g:with_self_loops() end
  local width = o.heads * o[1]
  local function project(name)
    local bias = o.bias and p:weight(name .. ".bias", { width }, { uniform = 1 / math.sqrt(x.width) }) or nil
    return x:linear(p:weight(name .. ".weight", { width, x.width }), bias):heads(o.heads)
  end
  local left, right = project "lin_l", project "lin_r"
  local att = p:weight("att", { 1, o.heads, o[1] }):heads(o.heads)
  return formulas.attend(p, g, (g:src(left) + g:dst(right)):leaky_relu(o.negative_slope):dot(att), left, o)
end)
