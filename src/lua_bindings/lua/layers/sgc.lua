-- Wu and others' simple graph convolution, as PyG's SGConv.
-- Output: W (A^hops x)[i] + b, where A is the matrix of `gnn.gcn`
-- Parameters: `lin.weight`, `lin.bias`
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("sgc", {
  options.width(),
  hops = options.integer(1, 0, native.limits.hops),
  self_loops = options.boolean(true),
  bias = options.boolean(true),
}, function(p, g, x, o)
  g = formulas.loop_unless_dgl(p, g, o, "fc.weight")
  for _ = 1, o.hops do x = g:sum(g:norm "sym" * g:src(x)) end
  return formulas.linear(p, "lin.", x, o[1], o.bias)
end)
