-- Veličković and others' graph attention, as PyG's GATConv.
-- Output: With z = W x, in each head: b + sum over j → i of softmax(leaky_relu(a_src · z[j] + a_dst · z[i])) z[j].
--   The heads stand side by side with `concat`, and are otherwise averaged.
-- Parameters: `lin.weight`, `att_src`, `att_dst`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"

return layer.define("gat", formulas.attention_rules(), function(p, g, x, o, third)
  if o.self_loops then g = g:with_self_loops() end
  local function project(name, rows)
    return rows:linear(p:weight(name, { o.heads * o[1], rows.width })):heads(o.heads)
  end
  local receivers, has_two = formulas.receivers(g, x, third), g.name and third
  local z = project(has_two and "lin_src.weight" or "lin.weight", x)
  local own = has_two and project("lin_dst.weight", receivers) or z
  local sent = z:dot(p:weight("att_src", { 1, o.heads, o[1] }):heads(o.heads))
  local received = own:dot(p:weight("att_dst", { 1, o.heads, o[1] }):heads(o.heads))
  return formulas.attend(p, g, (g:src(sent) + g:dst(received)):leaky_relu(o.negative_slope), z, o)
end)
