-- Brody and others' GATv2, as PyG's GATv2Conv.
-- Output: With l = W_l x and r = W_r x, in each head: b + sum over j → i of softmax(a · leaky_relu(l[j] + r[i])) l[j].
--   The options are those of `gnn.gat`.
-- Parameters: `lin_l.*`, `lin_r.*`, `att`, `lin_edge.weight`, `res.weight`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"

return layer.define("gatv2", formulas.attention_rules(), function(p, g, x, o, third)
  g = formulas.loop_unless_dgl(p, g, o, "attn")
  local width = o.heads * o[1]
  local function project(name, rows)
    local bias = o.bias and p:weight(name .. ".bias", { width }, { uniform = 1 / math.sqrt(rows.width) }) or nil
    return rows:linear(p:weight(name .. ".weight", { width, rows.width }), bias):heads(o.heads)
  end
  local receivers = formulas.receivers(g, x, third)
  local left, right = project("lin_l", x), project("lin_r", receivers)
  local att = p:weight("att", { 1, o.heads, o[1] }):heads(o.heads)
  local both = g:src(left) + g:dst(right)
  if o.edge_features then both = both + formulas.attention_edges(p, g, o) end
  return formulas.attend(p, g, both:leaky_relu(o.negative_slope):dot(att), left, receivers, o)
end)
