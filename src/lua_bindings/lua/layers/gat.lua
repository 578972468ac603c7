-- Veličković and others' graph attention, as PyG's GATConv.
-- Output: With z = W x, in each head: b + sum over j → i of softmax(leaky_relu(a_src · z[j] + a_dst · z[i])) z[j].
--   The heads stand side by side with `concat`, and are otherwise averaged. `edge_features` adds a term for the edge
--   to each score, and `residual` adds a linear layer of x[i].
-- Parameters: `lin.weight`, `att_src`, `att_dst`, `lin_edge.weight`, `att_edge`, `res.weight`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"

return layer.define("gat", formulas.attention_rules(), function(p, g, x, o, third)
  g = formulas.loop_unless_dgl(p, g, o, "attn_l")
  local function project(name, rows)
    return rows:linear(p:weight(name, { o.heads * o[1], rows.width })):heads(o.heads)
  end
  local receivers, is_pair = formulas.receivers(g, x, third), g.name and third
  local has_two = is_pair and not formulas.is_loaded(p, "lin.weight") -- PyG may use one weight for both ends
  local z = project(has_two and "lin_src.weight" or "lin.weight", x)
  local own = is_pair and project(has_two and "lin_dst.weight" or "lin.weight", receivers) or z
  local function score(name, rows) return rows:dot(p:weight(name, { 1, o.heads, o[1] }):heads(o.heads)) end
  local sent, received = score("att_src", z), score("att_dst", own)
  local scores = g:src(sent) + g:dst(received)
  if o.edge_features then scores = scores + score("att_edge", formulas.attention_edges(p, g, o)) end
  return formulas.attend(p, g, scores:leaky_relu(o.negative_slope), z, receivers, o)
end)
