-- Du and others' topology adaptive convolution, as PyG's TAGConv.
-- Output: b + the sum over k from 0 to `hops` of W_k (A^k x)[i]. A is the matrix of `gnn.gcn` without added
--   self-loops, or the edge weights as they are without `normalize`.
-- Parameters: `lins.K.weight`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("tag", {
  options.width(),
  hops = options.integer(3, 0, native.limits.hops),
  normalize = options.boolean(true),
  bias = options.boolean(true),
}, function(p, g, x, o)
  local out = formulas.linear(p, "lins.0.", x, o[1], false)
  for k = 1, o.hops do
    x = g:sum(g:norm(o.normalize and "sym" or "none") * g:src(x))
    out = out + formulas.linear(p, ("lins.%d."):format(k), x, o[1], false)
  end
  return formulas.add_bias(p, out, o.bias)
end)
