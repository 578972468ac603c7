-- Chen and others' GCNII, as PyG's GCN2Conv. It is called as layer(g, x, x0).
-- Output: With h = (1 - α) A x + α x0: (1 - β) h + β h W. A is the matrix of `gnn.gcn`. β is log(theta / depth + 1),
--   or 1 without those options.
-- Parameters: `weight1`
local errors = require "util.errors"
local layer = require "language.layer"
local options = require "util.options"
local tensor = require "language.tensor"

return layer.define("gcnii", {
  alpha = options.fraction(0.1),
  theta = options.positive(),
  depth = options.integer(nil, 1),
  self_loops = options.boolean(true),
}, function(p, g, x, o, x0)
  if not tensor.is(x0) then errors.fail "it also needs the first layer's output, so call it as layer(g, x, x0)" end
  if (o.theta == nil) ~= (o.depth == nil) then errors.fail "give it both theta and depth, or neither" end
  if o.self_loops then g = g:with_self_loops() end
  local beta = o.theta and math.log(o.theta / o.depth + 1) or 1
  local h = g:sum(g:norm "sym" * g:src(x)) * (1 - o.alpha) + x0 * o.alpha
  return h * (1 - beta) + h:linear(p:weight("weight1", { x.width, x.width }):transpose() * beta)
end)
