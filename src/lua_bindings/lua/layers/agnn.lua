-- Thekumparampil and others' attention by cosines, as PyG's AGNNConv.
-- Output: The sum over j → i of softmax(β cos(x[i], x[j])) x[j]
-- Parameters: `beta`
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

return layer.define("agnn", {
  train_beta = options.boolean(true),
  self_loops = options.boolean(true),
}, function(p, g, x, o, third)
  if o.self_loops then g = g:with_self_loops() end
  local beta = o.train_beta and p:weight("beta", { 1 }, "ones") or p:buffer("beta", { 1 }, "ones")
  local unit, own = formulas.normalize(x, "l2"), formulas.normalize(formulas.receivers(g, x, third), "l2")
  return g:sum(g:softmax(beta * g:dst(own):dot(g:src(unit))) * g:src(x))
end)
