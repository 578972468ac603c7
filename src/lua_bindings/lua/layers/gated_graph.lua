-- Li and others' gated graph convolution, as PyG's GatedGraphConv.
-- Output: h starts as x with zeros up to the width. In each of the `steps`, a GRU updates h[i] by the aggregate over
--   j → i of w h[j] W, where w is the edge weight and each step has its own W.
-- Parameters: `weight`, `rnn.*`
local errors = require "util.errors"
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("gated_graph", {
  options.width(),
  steps = options.required(options.integer(nil, 1, native.limits.hops), "the number of steps"),
  aggregate = options.aggregate "sum",
}, function(p, g, x, o)
  local width = o[1]
  if x.width > width then errors.fail("its input has width %d, which is more than its own %d", x.width, width) end
  if x.width < width then x = x:concat(x:fill(0, width - x.width)) end
  local weights = p:weight("weight", { o.steps, width, width }, { uniform = 1 / math.sqrt(width) })
  local side_by_side = weights:reshape { o.steps * width, width }:transpose()
  for step = 0, o.steps - 1 do
    local received = formulas.weighted(g, o.aggregate, x:linear(side_by_side:slice(step * width, width)))
    local new, old = formulas.recurrent_gates(p, "rnn.%s_%s", 3, received, x)
    local proposal = (new[3] + (new[1] + old[1]):sigmoid() * old[3]):tanh()
    x = proposal + (new[2] + old[2]):sigmoid() * (x - proposal)
  end
  return x
end)
