-- Brody and others' GATv2, as PyG's GATv2Conv.
-- Output: With l = W_l x and r = W_r x, in each head: b + sum over j → i of softmax(a · leaky_relu(l[j] + r[i])) l[j]
-- Parameters: `lin_l.*`, `lin_r.*`, `att`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"

return layer.define("gatv2", formulas.attention_rules(), function(p, g, x, o, third)
  if o.self_loops then g = g:with_self_loops() end
  local width = o.heads * o[1]
  local function project(name, rows)
    local bias = o.bias and p:weight(name .. ".bias", { width }, { uniform = 1 / math.sqrt(rows.width) }) or nil
    return rows:linear(p:weight(name .. ".weight", { width, rows.width }), bias):heads(o.heads)
  end
  local left, right = project("lin_l", x), project("lin_r", formulas.receivers(g, x, third))
  local att = p:weight("att", { 1, o.heads, o[1] }):heads(o.heads)
  return formulas.attend(p, g, (g:src(left) + g:dst(right)):leaky_relu(o.negative_slope):dot(att), left, o)
end)
