-- Defferrard and others' Chebyshev convolution, as PyG's ChebConv.
-- Output: b + the sum over the first `k` Chebyshev polynomials T of W_T (T(-A) x)[i]. A has the edge weights without
--   any loops, over the root of both ends' out-degrees.
-- Parameters: `lins.K.weight`, `bias`
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"
local tensor = require "language.tensor"

return layer.define("cheb", {
  options.width(),
  k = options.required(options.integer(nil, 1, native.limits.hops), "the number of polynomials, k"),
  bias = options.boolean(true),
}, function(p, g, x, o)
  local function project(k, rows) return rows:linear(p:weight(("lins.%d.weight"):format(k), { o[1], x.width })) end
  local laplacian = -g:with_weights(tensor.where(g:loops(), 0, g:weights())):reverse():norm "sym"
  local out, last, before = project(0, x), x, nil
  for k = 1, o.k - 1 do
    local spread = g:sum(laplacian * g:src(last))
    last, before = before and spread * 2 - before or spread, last
    out = out + project(k, last)
  end
  return formulas.add_bias(p, out, o.bias)
end)
